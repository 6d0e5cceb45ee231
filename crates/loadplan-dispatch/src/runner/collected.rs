use std::ops::Range;

use loadplan_core::InputError;

use super::outcome::Outcome;
use crate::checkpoint::Checkpoint;
use crate::error::Error;
use crate::job::Job;
use crate::report::Report;

/// The results of `map`, which are lost if the run ends early.
pub(super) struct Collected<T> {
    results: Vec<T>,
    /// The first record of each result, unless they come in order.
    starts: Option<Vec<u64>>,
    first_checkpoint: Checkpoint,
}

impl<T> Collected<T> {
    pub fn new(job: &Job) -> Result<Self, InputError> {
        if let Some(path) = &job.journal {
            let remedy =
                "`map` keeps its results only in memory, so use `write_to` or `try_for_each`";
            return Err(InputError::new("journal", path.display(), remedy));
        }
        Ok(Self {
            results: Vec::new(),
            starts: (!job.is_open_ended).then(Vec::new),
            first_checkpoint: job.first_checkpoint(),
        })
    }

    pub fn push(&mut self, records: Range<u64>, result: T) -> Outcome<()> {
        self.starts.iter_mut().for_each(|starts| starts.push(records.start));
        self.results.push(result);
        Ok(())
    }

    pub fn finish(self, outcome: Result<Report, Error>) -> Result<(Vec<T>, Report), Error> {
        let report = outcome.map_err(|error| error.with_checkpoint(self.first_checkpoint))?;
        let Some(starts) = self.starts else { return Ok((self.results, report)) };
        let mut results = Vec::from_iter(starts.into_iter().zip(self.results));
        results.sort_unstable_by_key(|&(start, _)| start);
        Ok((results.into_iter().map(|(_, result)| result).collect(), report))
    }
}
