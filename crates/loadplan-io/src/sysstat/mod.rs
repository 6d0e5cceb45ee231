//! Reports of sysstat. Each form has a reader, and all of them feed one collector.

mod clock;
mod collector;
mod columns;
mod json;
mod report;
mod sadf;
mod sar;
mod text;

use std::path::Path;

use crate::error::{Error, malformed};
use crate::file;
use collector::Collector;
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
/// Clocks may have 12 or 24 hours, and numbers a decimal comma. Averages, comments, offline CPUs
/// and other tables are passed over. Reports of several days may be joined, with their dates.
///
/// # Errors
/// If it has neither figure, a row is damaged, a time is not understood or comes twice, the clock
/// of `sar` goes back, or it is about several hosts.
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
    let mut collector = Collector::default();
    match text.trim_start().starts_with('{') {
        true => json::read(text, &mut collector),
        false => text::read(text, &mut collector),
    }?;
    if collector.is_empty() {
        let message = "there is no sample of the CPU or the network; give the output of `sar -u -n DEV`, `sadf -d` or `sadf -j`";
        return Err(malformed(message));
    }
    Ok(collector.report)
}
