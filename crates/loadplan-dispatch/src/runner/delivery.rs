//! Keeps account of what the sink has accepted, so that checkpoints and the journal claim nothing else.
//!
//! A result passes three stages. It is *accepted* when the sink has returned. It is *flushed* once its bytes, if
//! any, are in the output file; a checkpoint counts it from then on. It is *saved* once the journal has it.

use std::fmt::{self, Debug};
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
    /// The checkpoint of this job with nothing done.
    blank: Checkpoint,
    is_in_order: bool,
    journal: Option<(PathBuf, Journal)>,
    output: Option<(PathBuf, Output)>,

    /// What has been accepted since the last flush: the records, the bad ones among them, and the output. The
    /// output after `whole_bytes` belongs to a result that has not been accepted.
    accepted: Vec<Range<u64>>,
    skipped: Vec<Range<u64>>,
    bytes: Vec<u8>,
    whole_bytes: usize,
    /// The hash of all items that have been accepted, in this run or before.
    pub(super) items_hash: Xxh64,

    flushed: Entry,
    is_saved: bool,
    next_save: f64,
    /// How many of the skipped ranges are from earlier runs.
    skipped_before: usize,
}

impl Delivery {
    /// Takes the job's journal, if it has one, and makes the job resume it. With `output`, the results go in order
    /// to that file.
    pub fn open(job: &mut Job, output: Option<&Path>) -> Result<Self, Error> {
        let mut delivery = Self::new(job, output.is_some())?;
        let mut earlier = None;
        if let Some(path) = job.journal.take() {
            job.longest_chunk = Some(tuning::JOURNALLED_CHUNK);
            let (journal, entry) = delivery.open_journal(&path, job, output).map_err(|cause| {
                Error::Journal { path: path.clone(), cause: message(cause), checkpoint: None }
            })?;
            (delivery.journal, earlier) = (Some((path, journal)), entry);
        }
        let is_resumed = earlier.is_some();
        if let Some(entry) = earlier {
            let most_bad_blocks = &mut job.tolerance.most_bad_blocks;
            *most_bad_blocks = most_bad_blocks.saturating_sub(entry.skipped.len());
            (delivery.skipped_before, delivery.flushed) = (entry.skipped.len(), entry);
        }
        if let Some(path) = output {
            delivery.open_output(path)?;
        }
        if delivery.journal.is_some() && !is_resumed {
            // A journal that cannot be written must show before any work is done.
            delivery.is_saved = false;
            delivery.save()?;
        }
        Ok(delivery)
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
    pub fn skip(&mut self, records: Range<u64>) -> Result<(), Error> {
        self.skipped.push(records.clone());
        self.accept(records)
    }

    /// Flushes the output, and writes the journal if that is due.
    pub fn tick(&mut self, now: f64) -> Result<(), Error> {
        self.flush()?;
        if !self.is_saved && now >= self.next_save {
            self.next_save = now + tuning::JOURNAL_INTERVAL;
            self.save()?;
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
            .map_err(|error| error.keeping_only(self.checkpoint().done))?;
        for records in &self.flushed.skipped[..self.skipped_before] {
            report.done -= records.end - records.start;
            report.resumed -= records.end - records.start;
            report.bad_records.push((records.clone(), "it was bad in an earlier run".to_owned()));
        }
        report.bad_records.sort_by_key(|(records, _)| records.start);
        Ok(report)
    }

    /// The items of earlier runs have been read again and hashed. Refuses a journal of other items.
    pub(super) fn check_items(&self) -> Result<(), Error> {
        if self.journal.is_none() || self.items_hash.digest() == self.flushed.input {
            return Ok(());
        }
        Err(self.other_input("differs in the items that are done"))
    }

    pub(super) fn was_finished(&self) -> bool {
        self.flushed.is_finished
    }

    /// The error for an input that is not that of the earlier run.
    pub(super) fn other_input(&self, difference: &str) -> Error {
        let cause = format!("it is of another job, since this input {difference}");
        match &self.journal {
            Some((path, _)) => Error::Journal { path: path.clone(), cause, checkpoint: None },
            None => InputError::new("checkpoint", self.checkpoint(), cause).into(),
        }
    }

    /// What has been flushed. A job without order can try its bad records again, so they are not done.
    pub(super) fn checkpoint(&self) -> Box<Checkpoint> {
        let Entry { done, skipped, .. } = &self.flushed;
        let records = self.blank.records.max(done.last().map_or(0, |last| last.end));
        let mut missing = without(0..records, done.clone());
        missing.extend(skipped.iter().filter(|_| !self.is_in_order).cloned());
        Box::new(Checkpoint { records, done: without(0..records, missing), ..self.blank.clone() })
    }

    fn new(job: &mut Job, has_output: bool) -> Result<Self, InputError> {
        if job.journal.is_some() && job.resumed.is_some() {
            let remedy = "a job with a journal resumes by itself, so give only one of the two";
            return Err(InputError::new("checkpoint", "given", remedy));
        }
        if has_output && !job.is_open_ended && job.tolerance.most_bad_blocks > 0 {
            let remedy = "the file would not show the gaps, so use `try_for_each` or items";
            return Err(InputError::new("skipping_bad_records", "set", remedy));
        }
        let done = job.resumed.as_ref().map_or(Vec::new(), |earlier| earlier.done.clone());
        if has_output && done.iter().any(|records| records.start > 0) {
            let remedy = "give one of a run that wrote this file";
            return Err(InputError::new("checkpoint", "one with gaps", remedy));
        }
        job.is_in_order |= has_output;
        let (items_hash, weights_hash) = (Xxh64::new(0), job.weights_hash());
        let records = (!job.is_open_ended).then_some(job.records);
        let input = if job.is_open_ended { items_hash.digest() } else { weights_hash.into() };
        let mut blank = Checkpoint::new(job.records, [])?;
        (blank.is_open_ended, blank.weights_hash) = (job.is_open_ended, Some(weights_hash));
        Ok(Self {
            blank,
            is_in_order: job.is_in_order,
            journal: None,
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

    fn open_journal(
        &self,
        path: &Path,
        job: &mut Job,
        output: Option<&Path>,
    ) -> Outcome<(Journal, Option<Entry>)> {
        let (journal, entry) = Journal::open(path)?;
        if output.and_then(|output| output.canonicalize().ok()) == Some(path.canonicalize()?) {
            return Err("it is the output file too".into());
        }
        let Some(earlier) = &entry else { return Ok((journal, None)) };
        let size = |records: Option<u64>| {
            records.map_or("items".into(), |count| format!("{count} records"))
        };
        if earlier.records != self.flushed.records {
            let (theirs, ours) = (size(earlier.records), size(self.flushed.records));
            return Err(format!("it is of another job: one of {theirs}, and not of {ours}").into());
        }
        if earlier.records.is_some() && earlier.input != self.flushed.input {
            return Err("it is of another job: one with other weights".into());
        }
        if earlier.output.is_some() != output.is_some() {
            return Err("it is of another job: only one of the two writes with `write_to`".into());
        }
        let done = earlier.done.iter().cloned();
        job.resumed = Some(match earlier.records {
            Some(records) => Checkpoint::new(records, done)?,
            None => Checkpoint::open_ended(done)?,
        });
        Ok((journal, entry))
    }

    fn open_output(&mut self, path: &Path) -> Result<(), Error> {
        let expected = self.flushed.output.filter(|_| !self.flushed.done.is_empty());
        let opened = match expected {
            Some((length, _)) => Output::resume(path, length),
            None if self.flushed.done.is_empty() => Output::create(path),
            None => Output::append(path),
        };
        let found = opened.as_ref().ok().map(Output::length_and_hash);
        if let Some((journal, _)) =
            self.journal.as_ref().filter(|_| expected.is_some() && found != expected)
        {
            let why =
                opened.err().map_or("has other contents".into(), |error| format!("gave: {error}"));
            let cause =
                format!("the results that it counts are not in {}, which {why}", path.display());
            return Err(Error::Journal { path: journal.clone(), cause, checkpoint: None });
        }
        let output =
            opened.map_err(|error| InputError::new("output", path.display(), error.to_string()))?;
        (self.flushed.output, self.output) = (found, Some((path.to_owned(), output)));
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        if self.accepted.is_empty() { Ok(()) } else { self.write_out() }
    }

    /// After an error, what had been accepted but not flushed counts as not done.
    fn write_out(&mut self) -> Result<(), Error> {
        let (accepted, skipped) =
            (std::mem::take(&mut self.accepted), std::mem::take(&mut self.skipped));
        if let Some((path, output)) = &mut self.output {
            let written = output.write(&self.bytes[..std::mem::take(&mut self.whole_bytes)]);
            self.bytes.clear();
            if let Err(error) = written {
                let cause = format!("{}: {error}", path.display());
                return Err(self.sink_error(cause.into()));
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
        let Some((path, journal)) = self.journal.as_mut().filter(|_| !self.is_saved) else {
            return Ok(());
        };
        let synced = self.output.iter().try_for_each(|(_, output)| output.sync());
        if let Err(error) = synced.and_then(|()| journal.write(&self.flushed)) {
            let (path, cause) = (path.clone(), error.to_string());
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
