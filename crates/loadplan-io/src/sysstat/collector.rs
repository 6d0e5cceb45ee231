//! The rules for samples, whichever form of report they come from.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::clock::{DAY, Stamp};
use super::report::{CpuSample, NetworkSample, Sysstat};
use crate::error::{Error, check_limit, excerpt, invalid, malformed};

/// A real report within the limit on a file's size holds fewer samples than this.
const MAX_SAMPLES: usize = 10_000_000;

/// The bytes in sysstat's kB.
pub(super) const KILOBYTE: f64 = 1_024.0;

#[derive(Default)]
pub(super) struct Collector {
    pub report: Sysstat,
    host: Option<String>,
    /// Each name, which its samples share, with its number.
    interfaces: HashMap<Arc<str>, u32>,
    /// Each sample's source and the second at which it ends, to find times that come twice.
    seen: HashSet<(Source, i64)>,
    latest: HashMap<Source, Stamp>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Source {
    AllCpus,
    Cpu(u32),
    Interface(u32),
}

/// A row of the CPU table, in percent.
pub(super) struct Shares<Others> {
    pub idle: f64,
    pub iowait: f64,
    /// The shares of running: `%user`, `%system` and so on.
    pub others: Others,
}

impl Collector {
    pub fn set_host(&mut self, host: &str) -> Result<(), Error> {
        let first = self.host.get_or_insert_with(|| host.into());
        if first == host {
            return Ok(());
        }
        let [first, host] = [first, host].map(excerpt);
        Err(malformed(format!(
            "the report is about several hosts, {first:?} and {host:?}; give each a file of its own"
        )))
    }

    pub fn add_restart(&mut self) {
        self.report.restarts += 1;
    }

    pub fn add_cpu(
        &mut self,
        stamp: Stamp,
        cpu: &str,
        Shares { idle, iowait, others }: Shares<impl Iterator<Item = f64>>,
    ) -> Result<(), Error> {
        if let Some(share) = [idle, iowait].iter().find(|share| !(0.0..=100.0).contains(*share)) {
            return Err(invalid(format!("a share of CPU time is {share}; give 0 to 100")));
        }
        // sysstat prints a CPU that is offline as all zeros, which is not a busy one.
        let mut others = others.peekable();
        if idle == 0.0 && iowait == 0.0 && others.peek().is_some() && others.all(|s| s == 0.0) {
            return Ok(());
        }
        let source = match cpu.parse::<u32>() {
            Ok(number) => Source::Cpu(number),
            // sysstat translates `all`, so any word stands for all CPUs.
            _ if cpu == "-1" || cpu.chars().all(char::is_alphabetic) => Source::AllCpus,
            _ => {
                let message = format!("the CPU is {:?}; give `all` or a number", excerpt(cpu));
                return Err(invalid(message));
            }
        };
        self.admit(source, stamp)?;
        self.check_order(source, stamp)?;
        let sample = CpuSample { when: stamp.when, busy: 100.0 - idle, iowait };
        match source {
            Source::Cpu(number) => self.report.per_cpu.push((number, sample)),
            _ => self.report.cpu.push(sample),
        }
        Ok(())
    }

    /// Rates are in bytes per second.
    pub fn add_network(
        &mut self,
        stamp: Stamp,
        interface: &str,
        [received, sent]: [f64; 2],
    ) -> Result<(), Error> {
        if let Some(rate) = [received, sent].iter().find(|rate| !(0.0..1e60).contains(*rate)) {
            return Err(invalid(format!(
                "a rate of traffic is {rate:e}; give a number from 0 to 1e60"
            )));
        }
        let next = self.interfaces.len() as u32;
        let entry = self.interfaces.entry(interface.into());
        let (interface, number) = (entry.key().clone(), *entry.or_insert(next));
        self.admit(Source::Interface(number), stamp)?;
        self.report.network.push(NetworkSample { when: stamp.when, interface, received, sent });
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.samples() == 0
    }

    fn samples(&self) -> usize {
        self.report.cpu.len() + self.report.per_cpu.len() + self.report.network.len()
    }

    /// A CPU's samples make a series, whereas traffic is only summed.
    fn check_order(&mut self, source: Source, stamp: Stamp) -> Result<(), Error> {
        let is_in_order = self.latest.insert(source, stamp).is_none_or(|earlier| {
            stamp.day.may_follow(earlier.day, earlier.when.time_of_day <= stamp.when.time_of_day)
        });
        let message = "this sample is older than the one before it; sort the rows by time, or join the reports in order";
        is_in_order.then_some(()).ok_or_else(|| malformed(message))
    }

    fn admit(&mut self, source: Source, Stamp { day, when }: Stamp) -> Result<(), Error> {
        check_limit("the report", self.samples() + 1, MAX_SAMPLES, "samples")?;
        let time = when.time_of_day;
        // A sample with an interval of 0 cannot overlap another.
        if when.interval == 0
            || self.seen.insert((source, day.likeliest() * i64::from(DAY) + i64::from(time)))
        {
            return Ok(());
        }
        Err(malformed(format!(
            "the report covers the same time twice, at {:02}:{:02}:{:02}; keep one table of each \
             kind or, if these are different days, the lines that give their dates",
            time / 3_600,
            time / 60 % 60,
            time % 60
        )))
    }
}
