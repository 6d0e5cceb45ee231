use std::cmp::Reverse;
use std::collections::BinaryHeap;

use loadplan_core::InputError;

use ordered_float::OrderedFloat;

use crate::model::{Message, Node, Timer};
use crate::tolerance::MEMORY_TOLERANCE;
use crate::{Error, MAX_MESSAGES, Plan, Ranges};

/// Rounding that delays the plan by less than this share is not worth a second try.
const NEGLIGIBLE_DELAY: f64 = 1e-4;

impl Plan {
    /// Turns the plan into ranges that cover `0..records`, taking its load as that many equal
    /// records. Each range goes out as soon as the sender is free and the receiver has room.
    ///
    /// No range overfills a memory. Records that rounding squeezes out of full chunks move to later
    /// ones, or to extra messages at the end. [`Ranges::makespan`] shows the cost, which is least
    /// when each memory is an even number of records.
    ///
    /// # Errors
    /// If there are records but the plan holds no load, or no worker of the plan can hold one.
    ///
    /// # Example
    /// ```
    /// # use dlt_memory::{Plan, Schedule, Worker};
    /// let workers = [Worker::new(dlt_star::Worker::builder().compute_rate(1.0).build()?, 2.5)?];
    /// let plan = Plan::from_schedule(&workers, Schedule::new([(0, 2.5), (0, 2.5)]))?;
    /// assert_eq!(plan.ranges(5)?.as_slice(), [(0, 0..2), (0, 2..4), (0, 4..5)]);
    /// # Ok::<(), dlt_memory::Error>(())
    /// ```
    pub fn ranges(&self, records: u64) -> Result<Ranges, Error> {
        self.aligned_ranges(records, 1)
    }

    /// As [`ranges`](Self::ranges), in whole blocks: every range starts at a multiple of `block`,
    /// and only the last may end elsewhere.
    ///
    /// # Errors
    /// As [`ranges`](Self::ranges), or if `block` is 0.
    pub fn aligned_ranges(&self, records: u64, block: u64) -> Result<Ranges, Error> {
        Ranges::check_request(self.load(), records, block)?;
        let messages = self.pattern().messages;
        let round = |most_extra| self.round(&messages, records, block, most_extra);
        let (mut best, mut extra) = round(u64::MAX)?;
        // Records that do not fit their chunk can be spread over more messages, which shortens the
        // computing but costs start-ups.
        while extra > block
            && best.makespan() > self.makespan() * (1.0 + NEGLIGIBLE_DELAY)
            && let Ok(wider) = round((extra / block).div_ceil(4) * block)
            && wider.0.makespan() < best.makespan()
        {
            (best, extra) = wider;
        }
        Ok(best)
    }

    /// Rounds the plan so that no message takes more than `most_extra` records that were meant for
    /// other workers. Also returns the most that any message did take.
    fn round(
        &self,
        messages: &[Message],
        records: u64,
        block: u64,
        most_extra: u64,
    ) -> Result<(Ranges, u64), Error> {
        let nodes: Vec<_> = self.workers().iter().map(Node::from).collect();
        let record_load = self.load() / records as f64;
        let mut timer = Timer::new(&nodes);
        let (mut entries, mut start) = (Vec::new(), 0_u64);
        // Sends as many of the next `wanted` records as fit in `room`, and returns how many were sent.
        let mut send = |timer: &mut Timer, worker: usize, wanted: u64, room: f64| {
            let fitting =
                ((room + 0.5 * MEMORY_TOLERANCE * nodes[worker].memory) / record_load) as u64;
            let end = start.saturating_add(wanted.min(fitting));
            let end = if end >= records { records } else { end - end % block };
            let count = end - start;
            if count > 0 {
                timer.send(worker, count as f64 * record_load);
                entries.push((worker, std::mem::replace(&mut start, end)..end));
            }
            count
        };
        let mut last_positions = vec![None; nodes.len()];
        for (position, message) in messages.iter().enumerate() {
            last_positions[message.worker] = Some(position);
        }
        // A worker's later chunks make up for the rounding of its earlier ones. Only what its last
        // chunk leaves over is passed on to other workers.
        let mut owed = vec![0.0; nodes.len()];
        let (mut passed_on, mut left, mut largest_extra) = (0.0_f64, records, 0);
        for (position, (chunk, &Message { worker, depth })) in
            self.chunks().iter().zip(messages).enumerate()
        {
            owed[worker] += chunk.load() / record_load;
            let is_last = last_positions[worker] == Some(position);
            let extra = if is_last { passed_on.min(most_extra as f64) } else { 0.0 };
            let mut wanted = (owed[worker] + extra + 0.5 * block as f64) as u64;
            if position + 1 == messages.len() && passed_on <= most_extra as f64 {
                wanted = left;
            }
            let room = timer.room_beside(worker, depth);
            let count = send(&mut timer, worker, wanted, room);
            (left, owed[worker]) = (left - count, owed[worker] - count as f64);
            if is_last {
                passed_on += owed[worker];
                largest_extra = largest_extra.max(-owed[worker] as u64);
            }
        }
        // The records that are still left go in extra messages, each to the worker that would end it soonest.
        let wanted = left.min(most_extra);
        let ending = |timer: &Timer, worker: usize| {
            let (node, load) = (&nodes[worker], wanted as f64 * record_load);
            let start = timer.done_at(worker).max(timer.clock());
            Reverse((OrderedFloat(start + node.sending(load) + node.compute * load), worker))
        };
        let used = (0..nodes.len()).filter(|&worker| last_positions[worker].is_some());
        let mut soonest: BinaryHeap<_> = used.map(|worker| ending(&timer, worker)).collect();
        for _ in 0..MAX_MESSAGES {
            if left == 0 {
                return Ok((Ranges::from_parts(entries, timer.makespan()), largest_extra));
            }
            let Some(Reverse((_, worker))) = soonest.pop() else {
                let remedy = "no worker of the plan can hold one block of records this large";
                return Err(InputError::new("records", records, remedy).into());
            };
            let count = send(&mut timer, worker, wanted, nodes[worker].memory);
            (left, largest_extra) = (left - count, largest_extra.max(count));
            if count > 0 {
                soonest.push(ending(&timer, worker));
            }
        }
        Err(Error::TooManyMessages { limit: MAX_MESSAGES })
    }
}
