//! Replays a schedule and follows each memory. It shares only the data types with the planners.

use std::collections::VecDeque;

use loadplan_core::RELATIVE_TOLERANCE;

use crate::{Chunk, Error, Schedule, Violation, Worker};

/// Replays a [`Schedule`] or a [`Plan`](crate::Plan) that should process `load`, and returns its
/// makespan.
///
/// A chunk without a send time waits until the sender is free and the receiver has room. A chunk with a send time must
/// find room at that time. Every chunk of a plan has a send time, so to try a plan on slower workers, call
/// [`Plan::replayed_on`](crate::Plan::replayed_on) first.
///
/// # Errors
/// [`Error::InvalidSchedule`] with every violation, or [`Error::Input`] for no workers or a load
/// that is negative or not finite.
///
/// # Example
/// ```
/// # use dlt_memory::{Chunk, Schedule, Worker, check};
/// let machine = dlt_star::Worker::builder().startup(1.0).compute_rate(1.0).build()?;
/// let workers = [Worker::new(machine, 3.0)?];
/// assert_eq!(check(&workers, 4.0, Schedule::new([(0, 2.0), (0, 2.0)]))?, 6.0);
///
/// let hasty = Schedule::new([Chunk::new(0, 2.0), Chunk::new(0, 2.0).sent_at(1.0)]);
/// assert_eq!(
///     check(&workers, 4.0, hasty).unwrap_err().to_string(),
///     "the schedule is invalid: chunk 1 makes worker 0 hold 4 at time 1, but its memory is 3"
/// );
/// # Ok::<(), dlt_memory::Error>(())
/// ```
pub fn check(workers: &[Worker], load: f64, schedule: impl AsRef<Schedule>) -> Result<f64, Error> {
    replay(workers, schedule.as_ref(), |machines, timed| dlt_star::check(machines, load, timed))
}

pub(crate) fn check_rules(workers: &[Worker], schedule: &Schedule) -> Result<(), Error> {
    replay(workers, schedule, dlt_star::Plan::from_schedule).map(drop)
}

/// Follows the memories, fixes the time of each chunk that has to wait, and leaves the other rules
/// to `general`, one of dlt-star's checks.
fn replay<T>(
    workers: &[Worker],
    schedule: &Schedule,
    general: impl FnOnce(&[dlt_star::Worker], Schedule) -> Result<T, dlt_star::Error>,
) -> Result<T, Error> {
    crate::model::check_workers(workers)?;
    let mut memories = vec![Memory::default(); workers.len()];
    let mut overfull = Vec::new();
    let mut clock = 0.0_f64;
    let mut follow = |(position, chunk): (usize, &Chunk)| {
        let (index, load) = (chunk.worker(), chunk.load());
        let Some(worker) = workers.get(index).filter(|_| load.is_finite() && load >= 0.0) else {
            return *chunk;
        };
        let (state, memory) = (&mut memories[index], worker.memory().unwrap_or(f64::INFINITY));
        clock = clock.max(chunk.send_time().unwrap_or(0.0));
        // Until when the chunk may wait for room. A fixed send time allows only for rounding.
        let latest =
            chunk.send_time().map_or(f64::INFINITY, |_| clock * (1.0 + RELATIVE_TOLERANCE));
        let fits = |held: f64| held + load <= memory * (1.0 + RELATIVE_TOLERANCE);
        while let Some(&(done, _)) = state.blocks.front()
            && (done <= clock || (done <= latest && !fits(state.held())))
        {
            clock = clock.max(done);
            state.release();
        }
        if !fits(state.held()) {
            let held = state.held() + load;
            overfull.push(Violation::Overfull {
                chunk: position,
                worker: index,
                time: clock,
                held,
                memory,
            });
        }
        // A send time that is too early is left unchanged, so that `general` reports it.
        let too_early = chunk
            .send_time()
            .is_some_and(|time| time.is_nan() || time < clock * (1.0 - 2.0 * RELATIVE_TOLERANCE));
        let timed = if too_early { *chunk } else { chunk.sent_at(clock) };
        let machine = worker.machine();
        clock += machine.startup();
        clock += load * machine.transfer_rate();
        state.busy_until = state.busy_until.max(clock) + load * machine.compute_rate();
        state.take(load);
        timed
    };
    let timed: Schedule = schedule.chunks().iter().enumerate().map(&mut follow).collect();
    let machines: Vec<_> = workers.iter().map(|worker| worker.machine().clone()).collect();
    match general(&machines, timed) {
        Ok(result) if overfull.is_empty() => Ok(result),
        Ok(_) => Err(Error::InvalidSchedule(overfull)),
        Err(dlt_star::Error::InvalidSchedule(others)) => {
            overfull.extend(others.into_iter().map(Violation::General));
            Err(Error::InvalidSchedule(overfull))
        }
        Err(other) => Err(other.into()),
    }
}

#[derive(Clone, Default)]
struct Memory {
    /// The chunks in memory as (release time, size), oldest first.
    blocks: VecDeque<(f64, f64)>,
    running_total: f64,
    busy_until: f64,
}

impl Memory {
    /// A running total drifts over millions of blocks, so a short list is summed afresh.
    fn held(&self) -> f64 {
        if self.blocks.len() > 8 {
            self.running_total
        } else {
            self.blocks.iter().map(|block| block.1).sum()
        }
    }

    fn take(&mut self, size: f64) {
        self.running_total = self.held() + size;
        self.blocks.push_back((self.busy_until, size));
    }

    fn release(&mut self) {
        self.running_total -= self.blocks.pop_front().map_or(0.0, |block| block.1);
    }
}
