use std::ops::Range;

use loadplan_core::RELATIVE_TOLERANCE;

/// Even a record without weight takes some time, so it counts as this part of the mean.
const LEAST_WEIGHT: f64 = 1e-6;

/// A block is heavy above this many mean blocks, and above this part of a worker's equal share.
const HEAVY_BLOCKS: f64 = 1.5;
const HEAVY_SHARE: f64 = 1.0 / 64.0;

/// Turns records into load and back, in whole blocks.
pub(crate) struct Scale {
    /// The records of the job or, while its end is unknown, those that have been read.
    pub records: u64,
    pub block: u64,
    /// The weight before each record, and last the total. Empty if all weigh 1.
    before: Vec<f64>,
}

impl Scale {
    pub fn new(records: u64, block: u64, weights: Option<Vec<f64>>) -> Self {
        let mut before = weights.unwrap_or_default();
        let total: f64 = before.iter().sum();
        let least = if total > 0.0 { LEAST_WEIGHT * total / records as f64 } else { 1.0 };
        let mut sum = 0.0;
        for weight in &mut before {
            sum += std::mem::replace(weight, sum).max(least);
        }
        before.extend((!before.is_empty()).then_some(sum));
        Self { records, block, before }
    }

    pub fn total(&self) -> f64 {
        self.load(&(0..self.records))
    }

    pub fn load(&self, range: &Range<u64>) -> f64 {
        if self.before.is_empty() {
            (range.end - range.start) as f64
        } else {
            self.before[range.end as usize] - self.before[range.start as usize]
        }
    }

    /// The load of so many records of mean weight.
    pub fn mean_load(&self, records: u64) -> f64 {
        records as f64 * if self.is_weighted() { self.total() / self.records as f64 } else { 1.0 }
    }

    pub fn is_weighted(&self) -> bool {
        !self.before.is_empty()
    }

    /// The start of `range` within `load`, in whole blocks, and at least one block.
    pub fn head(&self, range: &Range<u64>, load: f64) -> Range<u64> {
        let count = if self.before.is_empty() {
            load as u64
        } else {
            let (first, load) =
                (self.before[range.start as usize], load * (1.0 + RELATIVE_TOLERANCE));
            self.before[range.start as usize + 1..].partition_point(|&sum| sum - first <= load)
                as u64
        };
        self.first_records(range, count)
    }

    /// Up to `count` records from the start of `range`, in whole blocks, and at least one block.
    pub fn first_records(&self, range: &Range<u64>, count: u64) -> Range<u64> {
        if count >= range.end - range.start {
            return range.clone();
        }
        let count = self.block_start(count).max(self.block);
        range.start..range.end.min(range.start.saturating_add(count))
    }

    pub fn block_start(&self, record: u64) -> u64 {
        record - record % self.block
    }

    pub fn block_around(&self, record: u64) -> Range<u64> {
        self.first_records(&(self.block_start(record)..self.records), 0)
    }

    pub fn is_one_block(&self, range: &Range<u64>) -> bool {
        range.end - range.start <= self.block
    }

    pub fn heaviest_block(&self) -> f64 {
        self.blocks().map(|block| self.load(&block)).fold(0.0, f64::max)
    }

    /// The blocks that could hold up the end if they came late, the heaviest first.
    pub fn heavy_blocks(&self, workers: usize) -> Vec<Range<u64>> {
        let least = f64::max(
            HEAVY_BLOCKS * self.mean_load(self.block),
            HEAVY_SHARE * self.total() / workers as f64,
        );
        let mut heavy = Vec::from_iter(self.blocks().filter(|block| self.load(block) > least));
        heavy.sort_by(|a, b| self.load(b).total_cmp(&self.load(a)));
        heavy
    }

    /// Without weights all blocks are alike, so only the first is given.
    fn blocks(&self) -> impl Iterator<Item = Range<u64>> + '_ {
        let starts = (0..self.records).step_by(self.block.try_into().unwrap_or(usize::MAX));
        starts.map(|start| self.block_around(start)).take(self.before.len().max(1))
    }
}
