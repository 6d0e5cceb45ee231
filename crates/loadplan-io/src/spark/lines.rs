//! The lines of an event log, as a stream.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use super::{codecs, parts};
use crate::error::{Error, io_error, malformed, too_large};

/// A query's plan is one line, and can take tens of megabytes.
const MAX_LINE_BYTES: u64 = 128 << 20;
const MAX_LOG_BYTES: u64 = 64 << 30;

/// A file may grow by this factor when it is decompressed, plus one line's limit. Real logs grow by
/// a factor of 10 to 50.
const MAX_GROWTH: u64 = 400;

/// Whether the files show that some of the log is missing at its end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Whole,
    CutShort,
}

/// Visits each line that is not blank.
pub(super) fn for_each(
    path: &Path,
    mut visit: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<Ending, Error> {
    let parts = parts::of(path).map_err(|error| error.in_file(path))?;
    let mut bytes_left = MAX_LOG_BYTES;
    for (index, part) in parts.iter().enumerate() {
        let ending =
            read_part(part, &mut bytes_left, &mut visit).map_err(|error| error.in_file(part))?;
        if index + 1 == parts.len() && (ending == Ending::CutShort || parts::is_dated(part)) {
            return Ok(Ending::CutShort);
        } else if ending == Ending::CutShort {
            let message = "this part is cut short, but others follow; copy it again";
            return Err(malformed(message).in_file(part));
        }
    }
    Ok(Ending::Whole)
}

fn read_part(
    path: &Path,
    log_bytes_left: &mut u64,
    visit: &mut impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<Ending, Error> {
    let file = File::open(path).map_err(io_error)?;
    let size = file.metadata().map_err(io_error)?.len();
    let past_limit = |what: String| too_large(format!("{what} is past the limit"));
    let log_too_large = || past_limit(format!("a log of over {} GiB", MAX_LOG_BYTES >> 30));
    if size > *log_bytes_left {
        return Err(log_too_large());
    }
    let mut text = codecs::decompressed(&parts::file_name(path), BufReader::new(file));
    // A pipe has no size.
    let mut part_bytes_left = if size == 0 { u64::MAX } else { MAX_LINE_BYTES + MAX_GROWTH * size };
    let mut line = Vec::new();
    for number in 1.. {
        line.clear();
        let length = match text.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line) {
            Ok(0) => break,
            Ok(length) => length as u64,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return Ok(Ending::CutShort);
            }
            Err(error) => {
                let message = format!("it cannot be read: {error}");
                return Err(malformed(message).on_line(number));
            }
        };
        if length > MAX_LINE_BYTES {
            let what = format!("a line of over {} MiB", MAX_LINE_BYTES >> 20);
            return Err(past_limit(what).on_line(number));
        }
        *log_bytes_left = log_bytes_left.checked_sub(length).ok_or_else(log_too_large)?;
        part_bytes_left = part_bytes_left.checked_sub(length).ok_or_else(|| {
            past_limit(format!("a file that grows over {MAX_GROWTH} times when decompressed"))
        })?;
        let event = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        if !line.ends_with(b"\n") && is_half_written(event) {
            return Ok(Ending::CutShort);
        } else if !event.is_empty() {
            visit(event).map_err(|error| error.on_line(number))?;
        }
    }
    Ok(Ending::Whole)
}

/// Whether this is the start of a JSON object, with nothing wrong but that it breaks off.
fn is_half_written(event: &[u8]) -> bool {
    let parsed = serde_json::from_slice::<serde::de::IgnoredAny>(event);
    event.starts_with(b"{") && parsed.is_err_and(|error| error.column() >= event.len())
}
