//! Keeps account of what the sink has accepted, so that checkpoints and the journal claim nothing else.
//!
//! A result passes three stages. It is *accepted* when the sink has returned. It is *flushed* once its bytes, if
//! any, are in the output file; a checkpoint counts it from then on. It is *saved* once the journal has it.

use std::fmt::{self, Debug, Display};
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use loadplan_core::InputError;
use xxhash_rust::xxh64::Xxh64;

use super::journal::{Entry, Journal};
use super::outcome::{BoxedError, Outcome, message};
use super::output::Output;
use super::tuning;
use crate::checkpoint::Checkpoint;
use crate::error::Error;
use crate::job::Job;
use crate::range_set::{RangeSet, without};
use crate::report::Report;

/// What the sink has accepted. It is public only for `loadplan-mpi` and `dispatch_json`.
#[doc(hidden)]
pub struct Delivery {
    /// The checkpoint from which the run has started.
    start: Checkpoint,
    is_in_order: bool,
    journal: Option<Journal>,
    output_path: Option<PathBuf>,
    /// `None` until the run begins, and without an output path.
    output: Option<Output>,

    /// The records that have been accepted since the last flush, and the bad ones among them.
    accepted: Vec<Range<u64>>,
    skipped: Vec<(Range<u64>, String)>,
    /// The output since the last flush. Any bytes after `whole_bytes` belong to a result that is not yet accepted.
    bytes: Vec<u8>,
    whole_bytes: usize,
    /// The hash of all items that have been accepted, in this run or before.
    pub(super) items_hash: Xxh64,

    /// All that has been flushed, and whether the journal has that entry.
    flushed: Entry,
    is_saved: bool,
    next_save: f64,
    /// How many of the skipped ranges are from earlier runs.
    skipped_before: usize,
}

impl Delivery {
    /// Takes the job's journal, if it has one, and makes the job resume it. With `output`, the results go in order
    /// to that file. No file changes before [`begin`](Self::begin).
    pub fn open(job: &mut Job, output: Option<&Path>) -> Result<Self, Error> {
        let mut delivery = Self::new(job, output)?;
        if let Some(path) = job.journal.take() {
            job.longest_chunk = Some(tuning::JOURNALLED_CHUNK);
            let opened = delivery.open_journal(&path, job);
            opened.map_err(|cause| Error::Journal {
                path,
                cause: message(cause),
                checkpoint: None,
            })?;
        }
        Ok(delivery)
    }

    /// Opens the output and writes a new journal's first entry, so that a file that cannot be written shows before
    /// any work is done. Call this once nothing else can refuse the job, since it replaces the output.
    pub fn begin(&mut self) -> Result<(), Error> {
        if let Some(path) = self.output_path.clone() {
            self.open_output(&path)?;
        }
        self.is_saved = !self.flushed.done.is_empty() || self.flushed.is_finished;
        self.save()
    }

    /// Where the sink of `write_to` puts a result.
    pub fn output(&mut self) -> &mut dyn Write {
        &mut self.bytes
    }

    /// Notes that the sink has returned from the result of these records.
    #[inline]
    pub fn accept(&mut self, records: Range<u64>) -> Result<(), Error> {
        match self.accepted.last_mut() {
            Some(last) if last.end == records.start => last.end = records.end,
            _ => self.accepted.push(records),
        }
        self.whole_bytes = self.bytes.len();
        if self.whole_bytes >= tuning::OUTPUT_BUFFER { self.flush() } else { Ok(()) }
    }

    /// Notes that these records are bad, and that the job has gone past them.
    pub fn skip(&mut self, records: Range<u64>, mut cause: String) -> Result<(), Error> {
        cause.truncate(cause.floor_char_boundary(tuning::LONGEST_CAUSE));
        self.skipped.push((records.clone(), cause));
        self.accept(records)
    }

    /// Flushes the output, and writes the journal if that is due.
    pub fn tick(&mut self, now: f64) -> Result<(), Error> {
        self.flush()?;
        if !self.is_saved && now >= self.next_save {
            // The interval counts from the end of the save, so that a slow disk leaves time for results.
            let started = std::time::Instant::now();
            self.save()?;
            self.next_save = now + started.elapsed().as_secs_f64() + tuning::JOURNAL_INTERVAL;
        }
        Ok(())
    }

    /// The error for a sink that has failed. [`finish`](Self::finish) completes its checkpoint.
    pub fn sink_error(&self, cause: BoxedError) -> Error {
        Error::Sink { cause: message(cause), checkpoint: self.checkpoint() }
    }

    /// Saves all that was accepted and releases the files. An error gets a checkpoint of exactly that.
    pub fn finish(&mut self, outcome: Result<Report, Error>) -> Result<Report, Error> {
        let is_newly_finished = outcome.is_ok() && !self.flushed.is_finished;
        // Even with nothing to add, the output of a resumed run may have to be cut back.
        let flushed = if is_newly_finished { self.write_out() } else { self.flush() };
        if is_newly_finished && flushed.is_ok() {
            self.flushed.is_finished = true;
        }
        let saved = self.save();
        (self.journal, self.output) = (None, None);
        let mut report = outcome
            .and_then(|report| flushed.and(saved).map(|()| report))
            .map_err(|error| error.with_checkpoint(*self.checkpoint()))?;
        for (records, cause) in &self.flushed.skipped[..self.skipped_before] {
            report.done -= records.end - records.start;
            report.resumed -= records.end - records.start;
            report.bad_records.push((records.clone(), cause.clone()));
        }
        report.bad_records.sort_by_key(|(records, _)| records.start);
        Ok(report)
    }

    /// The items of earlier runs have been read again and hashed. Refuses a journal of other items.
    pub(super) fn check_items(&self) -> Result<(), Error> {
        if self.journal.is_none() || self.items_hash.digest() == self.flushed.input {
            return Ok(());
        }
        Err(self.other_input("the finished items have changed"))
    }

    pub(super) fn was_finished(&self) -> bool {
        self.flushed.is_finished
    }

    /// The error for an input that is not that of the earlier run.
    pub(super) fn other_input(&self, difference: &str) -> Error {
        let Some(journal) = &self.journal else {
            return InputError::new("checkpoint", self.checkpoint(), difference).into();
        };
        let cause = format!("{difference}; delete the journal to start over");
        Error::Journal { path: journal.path.clone(), cause, checkpoint: None }
    }

    /// What has been flushed. A job without order can try its bad records again, so they are not done.
    pub(super) fn checkpoint(&self) -> Box<Checkpoint> {
        let Entry { done, skipped, .. } = &self.flushed;
        let end = done.last().map_or(0, |last| last.end);
        let mut missing = without(0..end, done.clone());
        missing
            .extend(skipped.iter().filter(|_| !self.is_in_order).map(|(block, _)| block.clone()));
        Box::new(self.start.with_done(without(0..end, missing)))
    }

    fn new(job: &mut Job, output: Option<&Path>) -> Result<Self, InputError> {
        let (has_output, start) = (output.is_some(), job.first_checkpoint());
        if job.journal.is_some() && job.resumed.is_some() {
            let remedy = "a job with a journal resumes by itself, so give only one of the two";
            return Err(InputError::new("checkpoint", "given", remedy));
        }
        if has_output && !job.is_open_ended && job.tolerance.most_bad_blocks > 0 {
            let remedy = "the file would not show the gaps, so use `try_for_each` or items";
            return Err(InputError::new("skipping_bad_records", "set", remedy));
        }
        let done = start.done.clone();
        if has_output && done.iter().any(|records| records.start > 0) {
            let remedy = "give one of a run that wrote this file";
            return Err(InputError::new("checkpoint", "one with gaps", remedy));
        }
        job.is_in_order |= has_output;
        let items_hash = Xxh64::new(0);
        let records = (!job.is_open_ended).then_some(job.records);
        let input = if job.is_open_ended { items_hash.digest() } else { job.weights_hash().into() };
        Ok(Self {
            start,
            is_in_order: job.is_in_order,
            journal: None,
            output_path: output.map(Path::to_owned),
            output: None,
            accepted: Vec::new(),
            skipped: Vec::new(),
            bytes: Vec::new(),
            whole_bytes: 0,
            items_hash,
            flushed: Entry {
                records,
                input,
                done,
                skipped: Vec::new(),
                output: None,
                is_finished: false,
            },
            is_saved: true,
            next_save: 0.0,
            skipped_before: 0,
        })
    }

    fn open_journal(&mut self, path: &Path, job: &mut Job) -> Outcome<()> {
        let (journal, earlier) = Journal::open(path)?;
        let output = self.output_path.as_ref();
        if output.and_then(|output| output.canonicalize().ok()) == Some(path.canonicalize()?) {
            return Err("it is the output file too".into());
        }
        self.journal = Some(journal);
        let Some(earlier) = earlier else { return Ok(()) };
        self.flushed.check_same_job(&earlier, output.is_some())?;
        let done = earlier.done.iter().cloned();
        job.resumed = Some(match earlier.records {
            Some(records) => Checkpoint::new(records, done)?,
            None => Checkpoint::open_ended(done)?,
        });
        let most_bad_blocks = &mut job.tolerance.most_bad_blocks;
        *most_bad_blocks = most_bad_blocks.saturating_sub(earlier.skipped.len());
        (self.skipped_before, self.flushed) = (earlier.skipped.len(), earlier);
        Ok(())
    }

    fn open_output(&mut self, path: &Path) -> Result<(), Error> {
        let expected = self.flushed.output.filter(|_| !self.flushed.done.is_empty());
        let opened = match expected {
            Some((length, _)) => Output::resume(path, length),
            None if self.flushed.done.is_empty() => Output::create(path),
            None => Output::append(path),
        };
        let found = opened.as_ref().ok().map(Output::length_and_hash);
        if let Some(journal) =
            self.journal.as_ref().filter(|_| expected.is_some() && found != expected)
        {
            let why =
                opened.err().map_or("has other contents".into(), |error| format!("gave: {error}"));
            let cause =
                format!("the results that it counts are not in {}, which {why}", path.display());
            return Err(Error::Journal { path: journal.path.clone(), cause, checkpoint: None });
        }
        let output =
            opened.map_err(|error| InputError::new("output", path.display(), error.to_string()))?;
        (self.flushed.output, self.output) = (found, Some(output));
        Ok(())
    }

    fn output_error(&self, cause: impl Display) -> Error {
        let path = self.output_path.clone().unwrap_or_default();
        self.sink_error(format!("{}: {cause}", path.display()).into())
    }

    fn flush(&mut self) -> Result<(), Error> {
        if self.accepted.is_empty() { Ok(()) } else { self.write_out() }
    }

    /// After an error, what had been accepted but not flushed counts as not done.
    fn write_out(&mut self) -> Result<(), Error> {
        let (accepted, skipped) =
            (std::mem::take(&mut self.accepted), std::mem::take(&mut self.skipped));
        if let Some(output) = &mut self.output {
            let written = output.write(&self.bytes[..std::mem::take(&mut self.whole_bytes)]);
            self.bytes.clear();
            if let Err(error) = written {
                return Err(self.output_error(error));
            }
            self.flushed.output = Some(output.length_and_hash());
        }
        let mut done = RangeSet::default();
        self.flushed.done.drain(..).chain(accepted).for_each(|records| done.insert(records));
        self.flushed.done.extend(done.starting_at(0));
        self.flushed.skipped.extend(skipped);
        if self.flushed.records.is_none() {
            self.flushed.input = self.items_hash.digest();
        }
        self.is_saved = false;
        Ok(())
    }

    /// The output reaches the disk first, so that no entry claims more than a power cut leaves.
    fn save(&mut self) -> Result<(), Error> {
        let Some(journal) = self.journal.as_mut().filter(|_| !self.is_saved) else { return Ok(()) };
        if let Err(error) = self.output.iter().try_for_each(Output::sync) {
            return Err(
                self.output_error(format!("a journal needs it to be synced, which gave: {error}"))
            );
        }
        if let Err(error) = journal.write(&self.flushed) {
            let (path, cause) = (journal.path.clone(), error.to_string());
            return Err(Error::Journal { path, cause, checkpoint: Some(self.checkpoint()) });
        }
        self.is_saved = true;
        Ok(())
    }
}

impl Drop for Delivery {
    /// A stream that is dropped, or a sink that panics, loses nothing that was accepted.
    fn drop(&mut self) {
        _ = self.flush();
        _ = self.save();
    }
}

impl Debug for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Delivery").field("flushed", &self.flushed).finish_non_exhaustive()
    }
}
