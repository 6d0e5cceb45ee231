use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter::Cloned;
use std::ops::Range;
use std::{slice, vec};

use loadplan_core::InputError;
use ordered_float::OrderedFloat;

use super::plan::makespan;
use crate::{Chunk, Error, Plan};

type Entry = (usize, Range<u64>);

/// A plan in whole records: (worker, range) in sending order, covering every record once.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(try_from = "crate::stored::StoredRanges"))]
#[cfg_attr(feature = "serde", serde(into = "crate::stored::StoredRanges"))]
pub struct Ranges {
    entries: Vec<Entry>,
    makespan: f64,
}

impl Ranges {
    /// For the other loadplan crates.
    #[doc(hidden)]
    pub fn from_parts(entries: Vec<Entry>, makespan: f64) -> Self {
        Self { entries, makespan }
    }

    /// For the other loadplan crates: whether a plan for `load` can cover these records.
    #[doc(hidden)]
    pub fn check_request(load: f64, records: u64, block: u64) -> Result<(), InputError> {
        if block == 0 {
            return Err(InputError::new("block", 0, "give a size of 1 record or more"));
        }
        if load == 0.0 && records > 0 {
            let remedy = "an empty plan covers no records, so plan for a load or a later deadline";
            return Err(InputError::new("records", records, remedy));
        }
        Ok(())
    }

    /// The makespan after rounding.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// The (worker, range) pairs in sending order. No range is empty.
    pub fn as_slice(&self) -> &[(usize, Range<u64>)] {
        &self.entries
    }

    /// The same pairs, one by one.
    pub fn iter(&self) -> Cloned<slice::Iter<'_, (usize, Range<u64>)>> {
        self.entries.iter().cloned()
    }
}

impl IntoIterator for Ranges {
    type Item = (usize, Range<u64>);
    type IntoIter = vec::IntoIter<Self::Item>;

    fn into_iter(self) -> Self::IntoIter {
        self.entries.into_iter()
    }
}

impl<'a> IntoIterator for &'a Ranges {
    type Item = (usize, Range<u64>);
    type IntoIter = Cloned<slice::Iter<'a, Self::Item>>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl Plan {
    /// Turns the plan into ranges that cover `0..records`, taking its load as that many equal
    /// records.
    ///
    /// Each chunk is rounded down, and the records left over go where they end soonest. A chunk
    /// stays within one record of its share, unless giving a fast worker several of the leftovers
    /// shortens the makespan. A chunk that rounds to nothing is not sent.
    ///
    /// # Errors
    /// If there are records but the plan holds no load.
    ///
    /// # Example
    /// ```
    /// # use dlt_star::{Budget, Worker, min_makespan};
    /// let workers = vec![Worker::builder().compute_rate(1.0).build()?; 3];
    /// let ranges = min_makespan(&workers, 10.0, &Budget::default())?.plan().ranges(10)?;
    /// assert_eq!(ranges.as_slice(), [(0, 0..4), (1, 4..7), (2, 7..10)]);
    /// assert_eq!(ranges.makespan(), 4.0);
    /// # Ok::<(), dlt_star::Error>(())
    /// ```
    pub fn ranges(&self, records: u64) -> Result<Ranges, Error> {
        self.aligned_ranges(records, 1)
    }

    /// As [`ranges`](Self::ranges), in whole blocks: every range starts at a multiple of `block`,
    /// and only the one that ends at `records` may end elsewhere. That one need not be sent last.
    ///
    /// # Errors
    /// If `block` is 0, or there are records but the plan holds no load.
    pub fn aligned_ranges(&self, records: u64, block: u64) -> Result<Ranges, Error> {
        Ranges::check_request(self.load(), records, block)?;
        if records == 0 {
            return Ok(Ranges { entries: Vec::new(), makespan: 0.0 });
        }
        let quotas = self.quotas(records, block);
        let [near, soon] = [false, true].map(|several_each| {
            let mut sizes = self.hand_out(&quotas, records / block, several_each);
            sizes.iter_mut().for_each(|size| *size *= block);
            let short = self.place_short_block(&mut sizes, records % block, records);
            self.lay_out(&sizes, short, records)
        });
        Ok(if soon.makespan < near.makespan { soon } else { near })
    }

    /// Each chunk's share in blocks, as (whole, fraction). In integers, since an `f64` cannot
    /// count to `u64::MAX`.
    fn quotas(&self, records: u64, block: u64) -> Vec<(u64, f64)> {
        let load = self.load();
        let weight = |chunk: &Chunk| (chunk.load() / load * (1_u64 << 62) as f64) as u128;
        let per_block = self.chunks().iter().map(weight).sum::<u128>() * u128::from(block);
        let quota = |chunk| {
            let share = weight(chunk) * u128::from(records);
            ((share / per_block) as u64, (share % per_block) as f64 / per_block as f64)
        };
        self.chunks().iter().map(quota).collect()
    }

    /// Gives each leftover block to the chunk that it delays least beyond its planned end.
    fn hand_out(&self, quotas: &[(u64, f64)], total: u64, several_each: bool) -> Vec<u64> {
        let mut blocks: Vec<u64> = quotas.iter().map(|quota| quota.0).collect();
        let bid = |index: usize, extra: u64| {
            let worker = &self.workers()[self.chunks()[index].worker()];
            let excess = extra as f64 - quotas[index].1;
            let delay = excess * (worker.transfer_rate() + worker.compute_rate());
            Reverse((OrderedFloat(delay), index, extra))
        };
        let mut bids: BinaryHeap<_> = (0..quotas.len()).map(|index| bid(index, 1)).collect();
        let mut left = total - blocks.iter().sum::<u64>();
        while left > 0
            && let Some(Reverse((_, index, extra))) = bids.pop()
        {
            blocks[index] += 1;
            left -= 1;
            if several_each {
                bids.push(bid(index, extra + 1));
            }
        }
        blocks
    }

    /// Adds the `extra` records that fill no block to the chunk that then ends soonest.
    fn place_short_block(&self, sizes: &mut [u64], extra: u64, records: u64) -> Option<usize> {
        let record_load = self.load() / records as f64;
        let delay = |index: usize| {
            let (chunk, size) = (self.chunks()[index], sizes[index] + extra);
            let worker = &self.workers()[chunk.worker()];
            let excess = size as f64 * record_load - chunk.load();
            excess * (worker.transfer_rate() + worker.compute_rate())
        };
        let candidates = (0..sizes.len()).rev().filter(|_| extra > 0);
        let short = candidates.min_by(|&a, &b| delay(a).total_cmp(&delay(b)))?;
        sizes[short] += extra;
        Some(short)
    }

    /// The chunk `short` takes the last records, so that every range starts on a block.
    fn lay_out(&self, sizes: &[u64], short: Option<usize>, records: u64) -> Ranges {
        let record_load = self.load() / records as f64;
        let (mut entries, mut rounded, mut next) = (Vec::new(), Vec::new(), 0);
        for (index, (chunk, &size)) in self.chunks().iter().zip(sizes).enumerate() {
            if size == 0 {
                continue;
            }
            let start = if short == Some(index) { records - size } else { next };
            next += if short == Some(index) { 0 } else { size };
            entries.push((chunk.worker(), start..start + size));
            let whole = Chunk::new(chunk.worker(), size as f64 * record_load);
            rounded.push(chunk.send_time().map_or(whole, |time| whole.sent_at(time)));
        }
        Ranges { entries, makespan: makespan(self.workers(), rounded.into_iter()) }
    }
}
