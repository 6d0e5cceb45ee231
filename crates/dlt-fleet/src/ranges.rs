//! A plan in whole records.

use std::ops::Range;

use loadplan_core::solver::{Figure, Portion, guard, round_to_blocks};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};

use crate::model::Problem;
use crate::tight_rounding::records_within;
use crate::{Chunk, Error, Plan, Ranges, input, tight_rounding, timing};

/// Keeps the ranges within 240 MB.
const MOST_RANGES: u64 = 10_000_000;

impl Plan {
    /// Turns the plan into ranges that cover `0..records`, taking its load as that many equal records.
    ///
    /// They come in the order of the downloads. A worker gets one range, or one for each batch if it has a
    /// largest batch. Loads are rounded as in [`dlt_star::Plan::ranges`], except that a worker who ends
    /// exactly at the end of a billing step is rounded down, if the share of the cost that this saves is larger than
    /// the share of the time that it adds.
    ///
    /// # Errors
    /// If there are records but the plan holds no load, a record is larger than a worker's largest batch,
    /// whole records do not fit the largest loads of the workers that the plan uses, or there would be over 10 million batches.
    ///
    /// # Example
    /// ```
    /// # use dlt_fleet::{Budget, Fleet, Worker, min_makespan};
    /// let prompt = Worker::new(dlt_star::Worker::builder().compute_rate(1.0).build()?);
    /// let fleet = Fleet::new([prompt.clone(), prompt.with_available_at(4.0)?])?;
    /// let ranges = min_makespan(&fleet, 10.0, &Budget::default())?.plan().ranges(100)?;
    /// assert_eq!(ranges.as_slice(), [(0, 0..70), (1, 70..100)]);
    /// # Ok::<(), dlt_fleet::Error>(())
    /// ```
    pub fn ranges(&self, records: u64) -> Result<Ranges, Error> {
        self.aligned_ranges(records, 1)
    }

    /// As [`ranges`](Self::ranges), in whole blocks: every range starts at a multiple of `block`.
    ///
    /// # Errors
    /// As [`ranges`](Self::ranges), with a block in place of a record; and if `block` is 0.
    pub fn aligned_ranges(&self, records: u64, block: u64) -> Result<Ranges, Error> {
        Ranges::check_request(self.load(), records, block)?;
        let mut problem = Problem::new(self.fleet());
        let record_load = self.load() / records as f64;
        let mut shares = Vec::from_iter(self.round(&problem, records, block));
        let is_too_large = |(worker, range): &(usize, Range<u64>)| {
            range.end - range.start
                > records_within(problem.lines[*worker].largest_load, record_load)
        };
        if shares.iter().any(is_too_large) {
            shares = tight_rounding::round(&problem, self.chunks(), records, block)?;
        }
        let (mut batches, mut loads, mut template) = (Vec::new(), Vec::new(), self.chunks());
        for (worker, Range { start, end }) in shares {
            let size = self.batch_size(worker, end - start, record_load, block)?;
            let count = (end - start).div_ceil(size);
            if count > MOST_RANGES - batches.len() as u64 {
                let remedy = format!(
                    "that makes over {MOST_RANGES} batches, so plan a part of them at a time"
                );
                return Err(InputError::new("records", records, remedy).into());
            }
            let firsts = (0..count).map(|batch| start + batch * size);
            batches
                .extend(firsts.map(|first| (worker, first..end.min(first.saturating_add(size)))));
            loads.push((worker, (end - start) as f64 * record_load));
            if count > 1 && problem.shrink_batches(worker, size as f64 * record_load) {
                // The plan's own times leave too little room for the further batches.
                template = &[];
            }
        }
        let makespan = problem.makespan(&timing::following(&problem, &loads, template));
        Ok(Ranges::from_parts(batches, makespan))
    }

    /// One range for each worker whose load does not round to nothing.
    fn round(&self, problem: &Problem, records: u64, block: u64) -> Ranges {
        let chunks = self.chunks();
        // A worker is taken to wait for the source as long as in the plan.
        let end_with = |chunk: &Chunk, load: f64| {
            problem.end_of(chunk) + problem.lines[chunk.worker].rate * (load - chunk.load)
        };
        let fills_its_last_step = |chunk: &Chunk| {
            let (node, end) = (&problem.nodes[chunk.worker], problem.end_of(chunk));
            node.billing_step > 0.0 && node.bill(end * (1.0 + RELATIVE_TOLERANCE)) > node.bill(end)
        };
        let is_cost_at_stake = self.cost().is_finite() && chunks.iter().any(fills_its_last_step);
        let score = |loads: &[f64]| {
            let used = chunks.iter().zip(loads).filter(|&(_, &load)| load > 0.0);
            let (time, cost) = used.fold((0.0_f64, 0.0), |(time, cost), (chunk, &load)| {
                let end = end_with(chunk, load);
                (time.max(end), cost + problem.nodes[chunk.worker].bill(end))
            });
            if is_cost_at_stake { time * (cost / self.cost()) } else { time }
        };
        let round_sparing = |is_spared: &dyn Fn(&Chunk) -> bool| {
            let portion = |chunk: &Chunk| {
                // Leftover blocks go where they cause the least delay, so a huge rate keeps them from a spared worker.
                let rate =
                    if is_spared(chunk) { f64::MAX } else { problem.lines[chunk.worker].rate };
                Portion { worker: chunk.worker, load: chunk.load, rate }
            };
            let portions = Vec::from_iter(chunks.iter().map(portion));
            round_to_blocks(&portions, self.load(), records, block, score)
        };
        let plain = round_sparing(&|_| false);
        let thrifty = is_cost_at_stake.then(|| round_sparing(&fills_its_last_step));
        // `round_to_blocks` reports `score` as the makespan, so this compares the scores.
        thrifty.filter(|thrifty| thrifty.makespan() < plain.makespan()).unwrap_or(plain)
    }

    /// The records in each full batch of a worker who gets `records` in all.
    fn batch_size(
        &self,
        worker: usize,
        records: u64,
        record_load: f64,
        block: u64,
    ) -> Result<u64, InputError> {
        let Some(largest) = self.workers()[worker].largest_batch() else { return Ok(records) };
        let fitting = records_within(largest, record_load);
        if fitting >= records {
            return Ok(records);
        }
        if fitting < block {
            let needed = Figure(block as f64 * record_load);
            let remedy = format!(
                "a block of {block} records has a load of {needed}, so give smaller blocks or more records"
            );
            return Err(guard::refuse("largest_batch", largest, remedy)
                .about(input::label(self.fleet(), worker)));
        }
        Ok(fitting - fitting % block)
    }
}
