use std::fmt::{self, Display};
use std::ops::Range;

use loadplan_cluster::Fleet;
use loadplan_core::InputError;

use crate::wording::counted;

/// What a run has done and learned so far. With the feature `serde` it can be stored.
///
/// Store it together with the results that it counts as done, or after them.
#[derive(Clone, Debug, PartialEq)]
pub struct Checkpoint {
    /// The records of the job or, if its end was not known, those that had been read.
    pub(crate) records: u64,
    pub(crate) is_open_ended: bool,
    pub(crate) done: Vec<Range<u64>>,
    pub(crate) learned: Option<Fleet>,
    /// A hash of the job's weights; `None` if the checkpoint was not made by a run.
    pub(crate) weights_hash: Option<u32>,
}

impl Checkpoint {
    /// For a job of `records` of which you have the results of `done`, in any order, as after a crash.
    ///
    /// # Errors
    /// If a range is empty, overlaps another or ends after the records.
    pub fn new(
        records: u64,
        done: impl IntoIterator<Item = Range<u64>>,
    ) -> Result<Self, InputError> {
        let mut done = Vec::from_iter(done);
        done.sort_unstable_by_key(|range| range.start);
        done.iter().try_fold(0, |next, range| {
            if next <= range.start && range.start < range.end && range.end <= records {
                return Ok(range.end);
            }
            let remedy = format!("give ranges that are apart, not empty, and within 0..{records}");
            Err(InputError::new("done", format_args!("a list with {range:?}"), remedy))
        })?;
        done.dedup_by(|next, kept| {
            let is_joined = kept.end == next.start;
            kept.end = if is_joined { next.end } else { kept.end };
            is_joined
        });
        Ok(Self { records, is_open_ended: false, done, learned: None, weights_hash: None })
    }

    /// As [`new`](Self::new), for a job whose length is not known.
    ///
    /// # Errors
    /// If a range is empty or overlaps another.
    pub fn open_ended(done: impl IntoIterator<Item = Range<u64>>) -> Result<Self, InputError> {
        let checkpoint = Self { is_open_ended: true, ..Self::new(u64::MAX, done)? };
        Ok(checkpoint.with_done(checkpoint.done.clone()))
    }

    /// A checkpoint of the same job with other records done. An open-ended job is known only to reach their end.
    pub(crate) fn with_done(&self, done: Vec<Range<u64>>) -> Self {
        let end = done.last().map_or(0, |last| last.end);
        Self { records: if self.is_open_ended { end } else { self.records }, done, ..self.clone() }
    }

    /// Refuses a job of a length that the checkpoint's job cannot have had.
    pub(crate) fn check_length(&self, records: u64) -> Result<(), InputError> {
        if records == self.records || (self.is_open_ended && records > self.records) {
            return Ok(());
        }
        let at_least = if self.is_open_ended { "at least " } else { "" };
        let remedy = format!("resume it with a job of that size, not of {records}");
        Err(InputError::new(
            "checkpoint",
            format_args!("of {at_least}{} records", self.records),
            remedy,
        ))
    }

    /// The records whose results were kept, in order.
    pub fn done(&self) -> &[Range<u64>] {
        &self.done
    }
}

impl Display for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let done: u64 = self.done.iter().map(|range| range.end - range.start).sum();
        if self.is_open_ended {
            write!(f, "{} done", counted(done, "record"))
        } else {
            write!(f, "{done} of {} done", counted(self.records, "record"))
        }
    }
}
