//! The output of `sadf -d`, whose rows have a host, an interval and a date.

use super::clock::{Stamp, timestamp};
use super::collector::Collector;
use super::columns::{self, Columns};
use super::report::When;
use crate::error::{Error, excerpt, malformed};

pub(super) fn read_line<'a>(
    line: &'a str,
    columns: &mut Option<Columns<'a>>,
    collector: &mut Collector,
) -> Result<(), Error> {
    // A spreadsheet pads every row to the widest, and may put quotes around cells.
    let cells = line.trim_end_matches([';', ' ']).split(';');
    let cells: Vec<_> = cells.map(|cell| cell.trim().trim_matches('"')).collect();
    let [host, interval, stamp, rest @ ..] = &cells[..] else {
        let is_padding = cells.len() == 1;
        return if is_padding { Ok(()) } else { Err(malformed("the row is cut short")) };
    };
    if *interval == "interval" {
        *columns = Some(Columns::new(rest)?);
        return Ok(());
    }
    collector.set_host(host)?;
    if *interval == "-1" {
        if rest.first().is_some_and(|cell| cell.starts_with("LINUX-RESTART")) {
            collector.add_restart();
        }
        return Ok(());
    }
    let interval = interval.parse().map_err(|_| {
        malformed(format!("the interval is {:?}; give whole seconds", excerpt(interval)))
    })?;
    let (date, time) = stamp.split_once([' ', 'T']).unwrap_or(("", stamp));
    let (day, time_of_day) = timestamp("the timestamp", date, time.trim_start())?;
    let stamp = Stamp { day: day.unwrap_or_default(), when: When { time_of_day, interval } };
    let columns = columns::latest(columns)?;
    if columns.is_wanted() { columns.read_row(rest, stamp, collector) } else { Ok(()) }
}
