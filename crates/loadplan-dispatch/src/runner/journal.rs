//! The file from which a run that was killed goes on.
//!
//! After a header with the format's version, each line is an entry: the whole state at one time, with a checksum.
//! Every entry stays true, so a reader takes the last line that is whole, whatever has happened to the others.

use std::fmt::{self, Display};
use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

use xxhash_rust::xxh64::xxh64;

use super::outcome::Outcome;
use super::tuning;

const NAME: &str = "loadplan journal ";
const HEADER: &str = "loadplan journal 1\n";

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    /// The records of a job of ranges; `None` for a job of items.
    pub records: Option<u64>,
    /// The hash of the job's weights, or of the items that are done.
    pub input: u64,
    /// What the sink has accepted, together with the bad records that were skipped.
    pub done: Vec<Range<u64>>,
    pub skipped: Vec<Range<u64>>,
    /// The length and the hash of the output file, if the run writes one.
    pub output: Option<(u64, u64)>,
    pub is_finished: bool,
}

pub(super) struct Journal {
    file: File,
    /// Where the last whole entry ends.
    end: u64,
}

impl Journal {
    /// Opens or creates a journal, locks it until it is dropped, and reads its last entry. It changes nothing in
    /// a file that exists.
    pub fn open(path: &Path) -> Outcome<(Self, Option<Entry>)> {
        let mut file =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        if !file.metadata()?.is_file() {
            return Err("it is not a regular file".into());
        }
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Err("another run is using it".into()),
            other => other?,
        }
        let mut bytes = Vec::new();
        (&file).take(HEADER.len() as u64).read_to_end(&mut bytes)?;
        if !HEADER.as_bytes().starts_with(&bytes) {
            let is_newer = bytes.starts_with(NAME.as_bytes());
            let cause = if is_newer {
                "its header is damaged, or of a newer release"
            } else {
                "it is some other file"
            };
            return Err(cause.into());
        }
        bytes.clear();
        file.read_to_end(&mut bytes)?;
        let (mut offset, mut last) = (HEADER.len(), None);
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            offset += line.len();
            last = Entry::read(line).map(|entry| (offset as u64, entry)).or(last);
        }
        match last {
            Some((end, entry)) => Ok((Self { file, end }, Some(entry))),
            None if bytes.contains(&b'\n') => Err("all of its entries are damaged".into()),
            None => Ok((Self { file, end: 0 }, None)),
        }
    }

    pub fn write(&mut self, entry: &Entry) -> io::Result<()> {
        let fields = entry.to_string();
        let line = format!("{fields} check={:016x}\n", xxh64(fields.as_bytes(), 0));
        // A long journal is overwritten from its start. Its last entry lies beyond, and goes only once the new one
        // is safe. Replacing the file instead would lose the lock.
        let starts_over = self.end == 0 || self.end > tuning::JOURNAL_ENTRIES * line.len() as u64;
        let (start, text) =
            if starts_over { (0, HEADER.to_owned() + &line) } else { (self.end, line) };
        self.file.seek(SeekFrom::Start(start))?;
        self.file.write_all(text.as_bytes())?;
        if starts_over || entry.is_finished {
            self.file.sync_data()?;
        }
        self.end = start + text.len() as u64;
        self.file.set_len(self.end)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        // Closing the file would leave the lock with a child process that is just being started.
        _ = self.file.unlock();
    }
}

impl Entry {
    /// `None` if the line is torn or damaged.
    fn read(line: &[u8]) -> Option<Self> {
        let (fields, check) =
            str::from_utf8(line).ok()?.strip_suffix('\n')?.split_once(" check=")?;
        let hex = |text| u64::from_str_radix(text, 16).ok();
        if hex(check)? != xxh64(fields.as_bytes(), 0) {
            return None;
        }
        let mut fields = fields.split(' ');
        let mut field = |name: &str| fields.next()?.strip_prefix(name)?.strip_prefix('=');
        let ranges = |text: &str| {
            let range = |text: &str| {
                let (start, end) = text.split_once("..")?;
                Some(start.parse().ok()?..end.parse().ok()?)
            };
            text.split_terminator(',').map(range).collect::<Option<Vec<_>>>()
        };
        Some(Self {
            records: match field("records")? {
                "items" => None,
                count => Some(count.parse().ok()?),
            },
            input: hex(field("input")?)?,
            done: ranges(field("done")?)?,
            skipped: ranges(field("skipped")?)?,
            output: match field("output")?.split_once(':') {
                Some((length, hash)) => Some((length.parse().ok()?, hex(hash)?)),
                None => None,
            },
            is_finished: field("finished")?.parse().ok()?,
        })
    }
}

impl Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ranges = |ranges: &[Range<u64>]| {
            Vec::from_iter(ranges.iter().map(|range| format!("{range:?}"))).join(",")
        };
        write!(
            f,
            "records={} input={:016x} done={} skipped={} output={} finished={}",
            self.records.map_or("items".to_owned(), |count| count.to_string()),
            self.input,
            ranges(&self.done),
            ranges(&self.skipped),
            self.output.map_or("none".to_owned(), |(length, hash)| format!("{length}:{hash:016x}")),
            self.is_finished
        )
    }
}
