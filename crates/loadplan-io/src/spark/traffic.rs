//! The data that tasks read and write.

use std::ops::Add;

use super::events::Metrics;

/// One task of a stage, with all its attempts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Task {
    /// For how many milliseconds it held a slot.
    pub length: u64,
    /// What it read from the input, the cache or a shuffle.
    pub bytes: u64,
}

/// The data of one task or of several. All but `records` are bytes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Traffic {
    /// Spark counts reads of its cache as input too.
    pub input: u64,
    pub records: u64,
    pub shuffle_read: u64,
    pub shuffle_written: u64,
    pub output: u64,
    pub spilled: u64,
}

impl Traffic {
    pub fn of_task(metrics: &Metrics) -> Self {
        let amount = |amount: Option<i64>| amount.unwrap_or(0).max(0) as u64;
        let (input, shuffle_read) = (metrics.input.as_ref(), metrics.shuffle_read.as_ref());
        Self {
            input: amount(input.map(|input| input.bytes)),
            records: amount(input.map(|input| input.records)),
            shuffle_read: amount(shuffle_read.map(|read| read.local.saturating_add(read.remote))),
            shuffle_written: amount(metrics.shuffle_write.as_ref().map(|write| write.bytes)),
            output: amount(metrics.output.as_ref().map(|output| output.bytes)),
            spilled: amount(Some(metrics.spilled)),
        }
    }

    pub fn bytes_read(&self) -> u64 {
        self.input.saturating_add(self.shuffle_read)
    }

    /// All that was read and written. A record that was made and not read counts as one byte.
    pub fn bytes_moved(&self) -> f64 {
        let parts =
            [self.input.max(self.records), self.shuffle_read, self.shuffle_written, self.output];
        parts.into_iter().map(|bytes| bytes as f64).sum()
    }
}

impl Add for Traffic {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            input: self.input.saturating_add(other.input),
            records: self.records.saturating_add(other.records),
            shuffle_read: self.shuffle_read.saturating_add(other.shuffle_read),
            shuffle_written: self.shuffle_written.saturating_add(other.shuffle_written),
            output: self.output.saturating_add(other.output),
            spilled: self.spilled.saturating_add(other.spilled),
        }
    }
}
