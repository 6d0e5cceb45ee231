use std::cmp::Reverse;
use std::collections::BinaryHeap;

use loadplan_core::InputError;

use crate::job::Node;
use crate::timer::{SLACK, Timer};
use crate::{Error, MAX_MESSAGES, Plan, Ranges};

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
    /// let plan = Plan::new(&workers, Schedule::new([(0, 2.5), (0, 2.5)]))?;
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
        let load = self.load();
        Ranges::check_request(load, records, block)?;
        let nodes: Vec<_> = self.workers().iter().map(Node::from).collect();
        let record_load = load / records as f64;
        let mut timer = Timer::new(&nodes);
        let (mut entries, mut start) = (Vec::new(), 0_u64);
        // Sends what fits in `room` of the records up to `wanted`, and says how far it got.
        let mut send = |timer: &mut Timer, worker: usize, wanted: u64, room: f64| {
            let fitting = ((room + 0.5 * SLACK * nodes[worker].memory) / record_load) as u64;
            let end = wanted.min(start.saturating_add(fitting));
            let end = if end >= records { records } else { end - end % block };
            if end > start {
                timer.send(worker, (end - start) as f64 * record_load);
                entries.push((worker, std::mem::replace(&mut start, end)..end));
            }
            start
        };
        let (mut planned, mut reached) = (0.0, 0);
        let messages = self.pattern().messages;
        for (place, (chunk, message)) in self.chunks().iter().zip(&messages).enumerate() {
            planned += chunk.load();
            let nearest = (planned / record_load + 0.5 * block as f64) as u64;
            let wanted = if place + 1 == messages.len() { records } else { nearest };
            let room = timer.room_beside(chunk.worker(), message.depth);
            reached = send(&mut timer, chunk.worker(), wanted, room);
        }
        let mut used: Vec<_> = messages.iter().map(|message| message.worker).collect();
        used.sort_unstable();
        used.dedup();
        let mut free: BinaryHeap<_> = used
            .into_iter()
            .map(|worker| Reverse((timer.done_at(worker).to_bits(), worker)))
            .collect();
        for _ in 0..MAX_MESSAGES {
            if reached == records {
                return Ok(Ranges::from_parts(entries, timer.makespan()));
            }
            let Some(Reverse((_, worker))) = free.pop() else {
                let remedy = "no worker of the plan can hold one block of records this large";
                return Err(InputError::new("records", records, remedy).into());
            };
            let before = std::mem::replace(
                &mut reached,
                send(&mut timer, worker, records, nodes[worker].memory),
            );
            if reached > before {
                free.push(Reverse((timer.done_at(worker).to_bits(), worker)));
            }
        }
        Err(Error::TooManyMessages { limit: MAX_MESSAGES })
    }
}
