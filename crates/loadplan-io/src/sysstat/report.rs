//! The samples that a report holds.

use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::solver::list_briefly;

use crate::error::{Error, bad_option, excerpt, invalid};

/// What a report of sysstat says about the CPU and the network, in its order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sysstat {
    pub(super) cpu: Vec<CpuSample>,
    pub(super) per_cpu: Vec<(u32, CpuSample)>,
    pub(super) network: Vec<NetworkSample>,
    pub(super) restarts: usize,
}

/// The use of a CPU, or of all, over one interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CpuSample {
    pub(super) when: When,
    pub(super) busy: f64,
    pub(super) iowait: f64,
}

/// The traffic of one interface over one interval.
#[derive(Clone, Debug, PartialEq)]
pub struct NetworkSample {
    pub(super) when: When,
    pub(super) interface: Arc<str>,
    pub(super) received: f64,
    pub(super) sent: f64,
}

/// The interval of a sample: its end in seconds from midnight, and its length.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct When {
    pub time_of_day: u32,
    pub interval: u32,
}

impl Sysstat {
    /// The samples of all CPUs together.
    pub fn cpu(&self) -> &[CpuSample] {
        &self.cpu
    }

    /// The samples of single CPUs, each with its CPU's number.
    pub fn per_cpu(&self) -> &[(u32, CpuSample)] {
        &self.per_cpu
    }

    /// The samples of every interface, the loopback too.
    pub fn network(&self) -> &[NetworkSample] {
        &self.network
    }

    /// How often the report notes a restart.
    pub fn restarts(&self) -> usize {
        self.restarts
    }

    /// The series of CPU use, for matching.
    ///
    /// # Errors
    /// If there is no sample of all CPUs together.
    pub fn busy_percent(&self) -> Result<Vec<f64>, Error> {
        if self.cpu.is_empty() {
            return Err(invalid("the report has no row for all CPUs; make it with `sar -u`"));
        }
        Ok(self.cpu.iter().map(CpuSample::busy_percent).collect())
    }

    /// The bytes that an interface received and sent over the whole report.
    ///
    /// # Errors
    /// If it has no sample of that interface.
    pub fn total_bytes(&self, interface: &str) -> Result<f64, Error> {
        let samples = self.network.iter().filter(|sample| sample.interface() == interface);
        let bytes =
            samples.map(|sample| (sample.received + sample.sent) * f64::from(sample.when.interval));
        bytes.reduce(|sum, more| sum + more).ok_or_else(|| {
            let known = self.network.iter().map(|sample| excerpt(&sample.interface));
            let known = known.unique().sorted().collect_vec();
            let known = if known.is_empty() {
                "none; make it with `sar -n DEV`".into()
            } else {
                list_briefly(&known)
            };
            bad_option(format!("the report has no interface {:?}, but {known}", excerpt(interface)))
        })
    }
}

impl CpuSample {
    /// When the interval ended, in seconds from midnight by the report's clock.
    pub fn time_of_day(&self) -> u32 {
        self.when.time_of_day
    }

    /// The interval's length, in seconds.
    pub fn interval(&self) -> u32 {
        self.when.interval
    }

    /// 100 less `%idle`. Waiting for I/O counts as busy.
    pub fn busy_percent(&self) -> f64 {
        self.busy
    }

    /// The share of time spent waiting for I/O; 0 if the report has no such column.
    pub fn iowait_percent(&self) -> f64 {
        self.iowait
    }
}

impl NetworkSample {
    /// When the interval ended, in seconds from midnight by the report's clock.
    pub fn time_of_day(&self) -> u32 {
        self.when.time_of_day
    }

    /// The interval's length, in seconds.
    pub fn interval(&self) -> u32 {
        self.when.interval
    }

    /// The interface's name.
    pub fn interface(&self) -> &str {
        &self.interface
    }

    /// The rate inwards. sysstat's kB is 1,024 bytes.
    pub fn received_bytes_per_second(&self) -> f64 {
        self.received
    }

    /// The rate outwards.
    pub fn sent_bytes_per_second(&self) -> f64 {
        self.sent
    }
}
