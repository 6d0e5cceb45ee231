//! The file from which a run that was killed goes on.
//!
//! After a header with the format's version, each line is an entry: the whole state at one time, with a checksum.
//! Every entry stays true, so a reader takes the last line that is whole, whatever has happened to the others.
//! A skipped range is followed by a colon and its cause, unless the range before has the same cause.

use std::fmt::{self, Display};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use xxhash_rust::xxh64::xxh64;

use super::outcome::Outcome;
use super::tuning;

const NAME: &str = "loadplan journal ";
const HEADER: &str = "loadplan journal 1\n";
/// The characters that a cause must not have in an entry, and what stands for each.
const ESCAPES: [(&str, &str); 4] = [("%", "%25"), (" ", "%20"), (",", "%2C"), ("\n", "%0A")];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    /// The records of a job of ranges; `None` for a job of items.
    pub records: Option<u64>,
    /// The hash of the job's weights, or of the items that are done.
    pub input: u64,
    /// What the sink has accepted, together with the bad records that were skipped.
    pub done: Vec<Range<u64>>,
    /// The bad records, with the causes.
    pub skipped: Vec<(Range<u64>, String)>,
    /// The length and the hash of the output file, if the run writes one.
    pub output: Option<(u64, u64)>,
    pub is_finished: bool,
}

pub(super) struct Journal {
    pub path: PathBuf,
    file: File,
    /// The bytes of the last whole entry.
    last_entry: Option<Range<u64>>,
    /// Whether this run has created the file.
    is_new: bool,
}

impl Journal {
    /// Opens or creates a journal, locks it until it is dropped, and reads its last entry. It changes nothing in
    /// a file that exists, and a new file is removed again if it never gets an entry.
    pub fn open(path: &Path) -> Outcome<(Self, Option<Entry>)> {
        let is_new = path.symlink_metadata().is_err();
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
        let (mut start, mut last) = (HEADER.len() as u64, None);
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            let end = start + line.len() as u64;
            last = Entry::read(line).map(|entry| (start..end, entry)).or(last);
            start = end;
        }
        if last.is_none() && bytes.contains(&b'\n') {
            return Err("all of its entries are damaged".into());
        }
        let (last_entry, entry) = last.unzip();
        Ok((Self { path: path.to_owned(), file, last_entry, is_new }, entry))
    }

    pub fn write(&mut self, entry: &Entry) -> io::Result<()> {
        let fields = entry.to_string();
        let line = format!("{fields} check={:016x}\n", xxh64(fields.as_bytes(), 0));
        // A long journal is overwritten from its start, since replacing the file would lose the lock. The last entry
        // must lie beyond the overwritten bytes, and is cut off only once the new entry is on the disk.
        let least_start = tuning::JOURNAL_BYTES.max((HEADER.len() + line.len()) as u64);
        let (start, header) = match &self.last_entry {
            Some(last) if last.start < least_start => (last.end, ""),
            _ => (0, HEADER),
        };
        self.file.seek(SeekFrom::Start(start))?;
        self.file.write_all([header, &line].concat().as_bytes())?;
        if start == 0 || entry.is_finished {
            self.file.sync_data()?;
        }
        let end = start + (header.len() + line.len()) as u64;
        self.last_entry = Some(end - line.len() as u64..end);
        self.file.set_len(end)
    }
}

impl Drop for Journal {
    fn drop(&mut self) {
        if self.is_new && self.last_entry.is_none() {
            _ = fs::remove_file(&self.path);
        }
        // Closing the file would leave the lock with a child process that is just being started.
        _ = self.file.unlock();
    }
}

impl Entry {
    /// Refuses an entry of an earlier run that cannot be of the same job as this one.
    pub fn check_same_job(&self, earlier: &Self, has_output: bool) -> Outcome<()> {
        let size =
            |entry: &Self| entry.records.map_or("items".into(), |count| format!("{count} records"));
        let difference = if earlier.records != self.records {
            format!("one of {}, and not of {}", size(earlier), size(self))
        } else if earlier.records.is_some() && earlier.input != self.input {
            "one with other weights".to_owned()
        } else if earlier.output.is_some() != has_output {
            "only one of the two writes with `write_to`".to_owned()
        } else {
            return Ok(());
        };
        Err(format!("it is of another job: {difference}").into())
    }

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
        let range = |text: &str| {
            let (start, end) = text.split_once("..")?;
            Some(start.parse().ok()?..end.parse().ok()?)
        };
        let mut cause = String::new();
        let with_cause = |text: &str| {
            if let Some((_, escaped)) = text.split_once(':') {
                cause = ESCAPES
                    .iter()
                    .rfold(escaped.into(), |text, (raw, code)| text.replace(code, raw));
            }
            Some((range(text.split(':').next()?)?, cause.clone()))
        };
        Some(Self {
            records: match field("records")? {
                "items" => None,
                count => Some(count.parse().ok()?),
            },
            input: hex(field("input")?)?,
            done: field("done")?.split_terminator(',').map(range).collect::<Option<_>>()?,
            skipped: field("skipped")?
                .split_terminator(',')
                .map(with_cause)
                .collect::<Option<_>>()?,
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
        let mut previous = "";
        let with_cause = |index: usize| {
            let (range, cause) = &self.skipped[index];
            if std::mem::replace(&mut previous, cause) == cause {
                return format!("{range:?}");
            }
            let escaped =
                ESCAPES.iter().fold(cause.clone(), |text, (raw, code)| text.replace(raw, code));
            format!("{range:?}:{escaped}")
        };
        write!(
            f,
            "records={} input={:016x} done={} skipped={} output={} finished={}",
            self.records.map_or("items".to_owned(), |count| count.to_string()),
            self.input,
            Vec::from_iter(self.done.iter().map(|range| format!("{range:?}"))).join(","),
            Vec::from_iter((0..self.skipped.len()).map(with_cause)).join(","),
            self.output.map_or("none".to_owned(), |(length, hash)| format!("{length}:{hash:016x}")),
            self.is_finished
        )
    }
}
