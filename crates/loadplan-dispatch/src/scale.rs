use std::collections::VecDeque;
use std::ops::Range;

/// Turns records into load and back, in whole blocks.
pub(crate) struct Scale {
    pub records: u64,
    pub block: u64,
    /// The weight before each record, and last the total. Empty if all weigh 1.
    before: Vec<f64>,
}

impl Scale {
    pub fn new(records: u64, block: u64, weights: Option<Vec<f64>>) -> Self {
        let mut before = weights.unwrap_or_default();
        let total: f64 = before.iter().sum();
        // Even a record without weight takes some time.
        let least = if total > 0.0 { 1e-6 * total / records as f64 } else { 1.0 };
        let mut sum = 0.0;
        for weight in &mut before {
            sum += std::mem::replace(weight, sum).max(least);
        }
        before.extend((!before.is_empty()).then_some(sum));
        Self { records, block, before }
    }

    /// The load before a record.
    pub fn position(&self, record: u64) -> f64 {
        if self.before.is_empty() { record as f64 } else { self.before[record as usize] }
    }

    pub fn total(&self) -> f64 {
        self.position(self.records)
    }

    pub fn load(&self, range: &Range<u64>) -> f64 {
        if self.before.is_empty() {
            (range.end - range.start) as f64
        } else {
            self.position(range.end) - self.position(range.start)
        }
    }

    /// The start of the block at a position.
    pub fn block_at(&self, position: f64) -> u64 {
        self.head(&(0..self.records), position).end
    }

    /// The longest start of `range` within `load`, in whole blocks; it may be empty.
    pub fn head(&self, range: &Range<u64>, load: f64) -> Range<u64> {
        let count = if self.before.is_empty() {
            load as u64
        } else {
            let first = self.position(range.start);
            self.before[range.start as usize + 1..]
                .partition_point(|&sum| sum - first <= load * (1.0 + 1e-12)) as u64
        };
        if count >= range.end - range.start {
            range.clone()
        } else {
            range.start..range.start + count / self.block * self.block
        }
    }

    pub fn first_block(&self, range: &Range<u64>) -> Range<u64> {
        range.start..range.end.min(range.start.saturating_add(self.block))
    }

    /// The load of the average block.
    pub fn usual_block(&self) -> f64 {
        self.total() * (self.block as f64 / self.records as f64).min(1.0)
    }

    pub fn heaviest_block(&self) -> f64 {
        self.blocks().map(|block| self.load(&block)).fold(0.0, f64::max)
    }

    /// Above this load, a block could hold up the end if it came late.
    pub fn heavy_load(&self, workers: usize) -> f64 {
        (1.5 * self.usual_block()).max(self.total() / (64 * workers) as f64)
    }

    /// The blocks above that load, the heaviest first.
    pub fn heavy_blocks(&self, workers: usize) -> VecDeque<Range<u64>> {
        let least = self.heavy_load(workers);
        let mut heavy = Vec::from_iter(self.blocks().filter(|block| self.load(block) > least));
        heavy.sort_by(|a, b| self.load(b).total_cmp(&self.load(a)));
        heavy.into()
    }

    /// Without weights, only the first.
    fn blocks(&self) -> impl Iterator<Item = Range<u64>> + '_ {
        let starts = (0..self.records).step_by(self.block.try_into().unwrap_or(usize::MAX));
        starts.map(|start| self.first_block(&(start..self.records))).take(self.before.len().max(1))
    }
}
