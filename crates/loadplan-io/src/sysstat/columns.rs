//! The columns after the time in a table of `sar` or `sadf -d`, and the samples in its rows.

use std::ops::Range;

use super::clock::Stamp;
use super::collector::{Collector, KILOBYTE, Shares};
use crate::error::{Error, excerpt, malformed};

const IDLE: &str = "%idle";
/// The columns of received and of sent traffic, and the bytes in their unit.
const RATES: [(&str, &str, f64); 2] = [("rxkB/s", "txkB/s", KILOBYTE), ("rxbyt/s", "txbyt/s", 1.0)];
/// `sadf -h` puts this after columns that a row repeats for each CPU or device.
const REPEATS: &str = "[...]";

/// Whether a column of this name marks a table that is read: that of the CPU or of the network.
pub(super) fn is_wanted(name: &str) -> bool {
    [IDLE, RATES[0].0, RATES[1].0].iter().any(|wanted| name.eq_ignore_ascii_case(wanted))
}

/// The columns of the latest header, for a row that needs them.
pub(super) fn latest<'c, 'a>(columns: &'c Option<Columns<'a>>) -> Result<&'c Columns<'a>, Error> {
    let message = "this row comes before any header; keep the line that names the columns";
    columns.as_ref().ok_or_else(|| malformed(message))
}

pub(super) struct Columns<'a> {
    names: Vec<&'a str>,
    pub cpu: Option<CpuColumns>,
    pub network: Option<NetworkColumns>,
    repeated: Option<Range<usize>>,
}

pub(super) struct CpuColumns {
    number: Option<usize>,
    idle: usize,
    iowait: Option<usize>,
    others: Vec<usize>,
}

pub(super) struct NetworkColumns {
    interface: usize,
    rates: [usize; 2],
    unit: f64,
}

impl<'a> Columns<'a> {
    pub fn new(written: &[&'a str]) -> Result<Self, Error> {
        let names: Vec<_> = written.iter().map(|name| name.trim_end_matches(REPEATS)).collect();
        let find = |wanted: &str| names.iter().position(|name| name.eq_ignore_ascii_case(wanted));
        // The table of NUMA nodes has the same shares as that of CPUs.
        let idle = find(IDLE).filter(|_| find("CPU").is_some() || find("NODE").is_none());
        let cpu = idle.map(|idle| {
            let iowait = find("%iowait").or(find("%wio"));
            let is_other =
                |&column: &usize| names[column].starts_with('%') && Some(column) != iowait;
            let number = find("CPU").filter(|&number| number < idle);
            CpuColumns { number, idle, iowait, others: (0..idle).filter(is_other).collect() }
        });
        let received = RATES.iter().find_map(|&(name, sent, unit)| Some((find(name)?, sent, unit)));
        let network = received.map(|(received, sent, unit)| match (find("IFACE"), find(sent)) {
            (Some(interface), Some(sent)) => {
                Ok(NetworkColumns { interface, rates: [received, sent], unit })
            }
            _ => Err(malformed(format!("the network table lacks `IFACE` or `{sent}`"))),
        });
        let mut columns = Self { cpu, network: network.transpose()?, names, repeated: None };
        if columns.is_wanted() {
            columns.repeated = columns.repeated_columns(written)?;
        }
        Ok(columns)
    }

    pub fn is_wanted(&self) -> bool {
        self.cpu.is_some() || self.network.is_some()
    }

    fn repeated_columns(&self, written: &[&str]) -> Result<Option<Range<usize>>, Error> {
        let mut ends = (0..written.len()).filter(|&column| written[column].ends_with(REPEATS));
        let start = match (&self.cpu, &self.network) {
            (Some(cpu), None) => cpu.number,
            (None, Some(network)) => Some(network.interface),
            _ => None,
        };
        match (start, ends.next(), ends.next()) {
            (_, None, _) => Ok(None),
            (Some(start), Some(end), None) if start < end => Ok(Some(start..end + 1)),
            _ => Err(malformed(
                "`sadf -h` has put several lists on one line, and nothing shows where each ends; \
                 run `sadf -d` without `-h`",
            )),
        }
    }

    pub fn read_row(
        &self,
        cells: &[&str],
        stamp: Stamp,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        if let Some(repeated) = &self.repeated
            && let Some(extra) = cells.len().checked_sub(self.names.len())
            && extra.is_multiple_of(repeated.len())
        {
            let mut shifts = (0..=extra).step_by(repeated.len());
            return shifts.try_for_each(|shift| self.read_item(&cells[shift..], stamp, collector));
        }
        if cells.len() == self.names.len() {
            return self.read_item(cells, stamp, collector);
        }
        if let Some(whole) = self.with_guest_nice(cells) {
            return self.read_item(&whole, stamp, collector);
        }
        let (named, found) = (self.names.len(), cells.len());
        Err(malformed(format!(
            "the header names {named} columns after the time, but this row has {found}; it is cut short or damaged"
        )))
    }

    /// Puts back the `%gnice` cell, which some versions leave out for a CPU that is tickless or offline.
    /// Such a row is all zeros but for `%idle`.
    fn with_guest_nice<'c>(&self, cells: &[&'c str]) -> Option<Vec<&'c str>> {
        let cpu = self.cpu.as_ref().filter(|_| cells.len() + 1 == self.names.len())?;
        let missing = self.names[..cpu.idle].iter().position(|name| *name == "%gnice")?;
        let mut whole = cells.to_vec();
        whole.insert(missing, "0");
        let is_all_zeros = whole[cpu.number?].parse::<u32>().is_ok()
            && cpu.others.iter().chain(&cpu.iowait).all(|&i| number(whole[i]) == Some(0.0))
            && matches!(number(whole[cpu.idle]), Some(0.0 | 100.0));
        is_all_zeros.then_some(whole)
    }

    fn read_item(
        &self,
        cells: &[&str],
        stamp: Stamp,
        collector: &mut Collector,
    ) -> Result<(), Error> {
        let value = |column: usize| {
            number(cells[column]).ok_or_else(|| {
                let [name, cell] = [self.names[column], cells[column]].map(excerpt);
                let has_unit = cell.ends_with(['B', 'k', 'M', 'G', 'T']);
                let flag = if has_unit { ", without `--human`" } else { "" };
                malformed(format!("`{name}` is {cell:?}; give a plain number{flag}"))
            })
        };
        if let Some(cpu) = &self.cpu {
            let shares = Shares {
                idle: value(cpu.idle)?,
                iowait: cpu.iowait.map_or(Ok(0.0), value)?,
                others: cpu.others.iter().map(|&i| number(cells[i]).unwrap_or(f64::NAN)),
            };
            collector.add_cpu(stamp, cpu.number.map_or("all", |column| cells[column]), shares)?;
        }
        if let Some(&NetworkColumns { interface, rates: [received, sent], unit }) =
            self.network.as_ref()
        {
            let rates = [unit * value(received)?, unit * value(sent)?];
            collector.add_network(stamp, cells[interface], rates)?;
        }
        Ok(())
    }
}

/// A comma is always a decimal mark, since sysstat puts none between thousands.
pub(super) fn number(cell: &str) -> Option<f64> {
    let digits = cell.trim_end_matches('%');
    let number = digits.parse().or_else(|_| digits.replace(',', ".").parse());
    number.ok().filter(|number: &f64| number.is_finite())
}
