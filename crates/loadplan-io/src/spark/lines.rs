//! The lines of an event log, from one file or a rolled folder, as a stream.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::{Error, ErrorKind};

/// A query's plan is one line, and can take tens of megabytes.
const MAX_LINE_BYTES: u64 = 128 << 20;
const MAX_LOG_BYTES: u64 = 64 << 30;

/// A file may grow by this factor when it is decompressed, or to one line's limit. Real logs grow by 10 to 50.
const MAX_GROWTH: u64 = 400;

/// Whether every line was whole.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Whole,
    CutShort,
}

pub(super) fn for_each(
    path: &Path,
    mut visit: impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<Ending, Error> {
    let parts = if path.is_dir() {
        parts(path).map_err(|error| error.in_file(path))?
    } else {
        vec![path.to_owned()]
    };
    let (mut left, mut ending) = (MAX_LOG_BYTES, Ending::Whole);
    for (index, part) in parts.iter().enumerate() {
        ending = read_part(part, &mut left, &mut visit).map_err(|error| error.in_file(part))?;
        if ending == Ending::CutShort && index + 1 < parts.len() {
            return Err(Error::new(
                ErrorKind::Format,
                "this part is cut short, but others follow; copy it again",
            )
            .in_file(part));
        }
    }
    Ok(ending)
}

fn failure(error: io::Error) -> Error {
    Error::new(ErrorKind::Io(error.kind()), error)
}

/// The files `events_1_…`, `events_2_…` and so on, in order.
fn parts(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let mut parts = Vec::new();
    for entry in folder.read_dir().map_err(failure)? {
        let path = entry.map_err(failure)?.path();
        let number = path.file_name().and_then(|name| {
            name.to_str()?.strip_prefix("events_")?.split('_').next()?.parse::<usize>().ok()
        });
        parts.extend(number.map(|number| (number, path)));
    }
    parts.sort();
    let message = match (1..).zip(&parts).find(|(expected, part)| part.0 != *expected) {
        _ if parts.is_empty() => {
            "it has no file `events_1_…`; give one log, or a folder `eventlog_v2_…`".into()
        }
        _ if parts.iter().any(|part| part.1.extension().is_some_and(|end| end == "compact")) => {
            "the history server has compacted this log, which drops its tasks".into()
        }
        Some((expected, part)) if part.0 < expected => {
            format!("part {} is there twice; keep one", part.0)
        }
        Some((expected, _)) => format!("part {expected} is missing"),
        None => return Ok(parts.into_iter().map(|part| part.1).collect()),
    };
    Err(Error::new(ErrorKind::Format, message))
}

fn read_part(
    path: &Path,
    left: &mut u64,
    visit: &mut impl FnMut(&[u8]) -> Result<(), Error>,
) -> Result<Ending, Error> {
    let file = File::open(path).map_err(failure)?;
    let size = file.metadata().map_err(failure)?.len();
    let too_large =
        |what: String| Error::new(ErrorKind::TooLarge, format!("{what} is past the limit"));
    let whole_log = || too_large(format!("a log of over {} GiB", MAX_LOG_BYTES >> 30));
    if size > *left {
        return Err(whole_log());
    }
    let (mut text, mut line) = (decompressed(path, BufReader::new(file))?, Vec::new());
    // A pipe has no size.
    let mut room = if size == 0 { u64::MAX } else { MAX_LINE_BYTES + MAX_GROWTH * size };
    for number in 1.. {
        line.clear();
        let length = match text.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line) {
            Ok(0) => break,
            Ok(length) => length as u64,
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                return Ok(Ending::CutShort);
            }
            Err(error) => {
                return Err(Error::new(ErrorKind::Format, format!("it cannot be read: {error}"))
                    .on_line(number));
            }
        };
        if length > MAX_LINE_BYTES {
            return Err(
                too_large(format!("a line of over {} MiB", MAX_LINE_BYTES >> 20)).on_line(number)
            );
        }
        *left = left.checked_sub(length).ok_or_else(whole_log)?;
        room = room.checked_sub(length).ok_or_else(|| {
            too_large(format!("a file that grows over {MAX_GROWTH} times when decompressed"))
        })?;
        let event = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        match if event.is_empty() { Ok(()) } else { visit(event) } {
            Err(error)
                if error.kind() == ErrorKind::Format && number > 1 && !line.ends_with(b"\n") =>
            {
                return Ok(Ending::CutShort);
            }
            other => other.map_err(|error| error.on_line(number))?,
        }
    }
    Ok(Ending::Whole)
}

/// By the ending of its name, as Spark goes.
fn decompressed(path: &Path, file: BufReader<File>) -> Result<Box<dyn BufRead>, Error> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    Ok(match name.trim_end_matches(".inprogress").rsplit('.').next().unwrap_or_default() {
        "gz" => Box::new(BufReader::new(MultiGzDecoder::new(file))),
        "zstd" | "zst" => Box::new(BufReader::new(Frames { file, frame: FrameDecoder::new() })),
        codec @ ("lz4" | "lzf" | "snappy" | "zip") => {
            let message = format!(
                "{codec} is not read; unpack the log, or set `spark.eventLog.compression.codec` to zstd"
            );
            return Err(Error::new(ErrorKind::Format, message));
        }
        _ => Box::new(file),
    })
}

/// Spark ends a frame at each flush, and ruzstd's own reader stops after the first.
struct Frames {
    file: BufReader<File>,
    frame: FrameDecoder,
}

impl Read for Frames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            let step = match self.frame.is_finished() {
                true if self.file.fill_buf()?.is_empty() => return Ok(0),
                true => self.frame.reset(&mut self.file),
                false => self
                    .frame
                    .decode_blocks(&mut self.file, BlockDecodingStrategy::UptoBlocks(1))
                    .map(drop),
            };
            if let Err(error) = step {
                let kind = if self.file.fill_buf()?.is_empty() {
                    io::ErrorKind::UnexpectedEof
                } else {
                    io::ErrorKind::InvalidData
                };
                return Err(io::Error::new(kind, error));
            }
        }
        self.frame.read(buffer)
    }
}
