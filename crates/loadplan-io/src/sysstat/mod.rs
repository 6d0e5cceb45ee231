//! Reports of sysstat.

mod json;
mod report;
mod text;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use crate::{Error, ErrorKind, file};
pub use report::{CpuSample, NetworkSample, Sysstat};

/// Reads a report of sysstat, as [`parse_sysstat`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than
/// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse_sysstat`].
pub fn read_sysstat(path: impl AsRef<Path>) -> Result<Sysstat, Error> {
    file::read(path.as_ref(), parse_sysstat)
}

/// Reads the CPU and network figures from the output of `sar`, `sadf -d` or `sadf -j`.
///
/// Clocks may have 12 or 24 hours, and numbers a decimal comma. Averages, comments and other
/// tables are passed over.
///
/// # Errors
/// If it has neither figure, a row is damaged, the clock goes back, or it is about several hosts.
///
/// # Example
/// ```
/// let report = loadplan_io::parse_sysstat(
///     "11:59:58 AM CPU %user %iowait %idle
///      11:59:59 AM all 12,25 0,25 87,50
///      12:00:00 PM all 40,00 0,00 60,00",
/// )?;
/// assert_eq!(report.busy_percent()?, [12.5, 40.0]);
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_sysstat(text: &str) -> Result<Sysstat, Error> {
    let text = text.trim_start_matches('\u{feff}');
    let report =
        if text.trim_start().starts_with('{') { json::parse(text) } else { text::parse(text) }?;
    if report.cpu().is_empty() && report.per_cpu().is_empty() && report.network().is_empty() {
        let message = "there is no sample of the CPU or the network; give the output of `sar -u -n DEV`, `sadf -d` or `sadf -j`";
        return Err(Error::new(ErrorKind::Format, message));
    }
    let (cpu, network) = (report.cpu().iter(), report.network().iter());
    let traffic = network.map(|own| (own.time_of_day(), own.interval(), own.interface()));
    if is_repeated(cpu.map(|own| (own.time_of_day(), own.interval(), ""))) || is_repeated(traffic) {
        return Err(Error::new(
            ErrorKind::Format,
            "the report covers the same time twice; keep one table of each kind",
        ));
    }
    Ok(report)
}

/// Whether samples of (time, interval, source) that span less than a day repeat an instant.
fn is_repeated<'a>(samples: impl Iterator<Item = (u32, u32, &'a str)>) -> bool {
    let (mut seen, mut spans) = (HashSet::new(), HashMap::new());
    samples.filter(|sample| sample.1 > 0).any(|(time, interval, source)| {
        let span: &mut u64 = spans.entry(source).or_default();
        *span += u64::from(interval);
        !seen.insert((time, source)) && *span < 86_400
    })
}

/// Seconds from midnight, for `13:20:19` with any marks between the numbers.
fn time_of_day(clock: &str) -> Option<u32> {
    let mut numbers = clock.split(|c: char| !c.is_ascii_digit()).filter(|part| !part.is_empty());
    let mut next = |most: u32| numbers.next()?.parse::<u32>().ok().filter(|&number| number <= most);
    let seconds = 3600 * next(23)? + 60 * next(59)? + next(60)?;
    (numbers.next().is_none() && clock.starts_with(|c: char| c.is_ascii_digit())).then_some(seconds)
}

const SEVERAL_HOSTS: &str = "the report is about several hosts; give each a file of its own";
