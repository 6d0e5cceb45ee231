//! Replays a schedule. It shares only the data types with the planners, so that a wrong formula
//! cannot approve itself.

use std::collections::HashSet;

use loadplan_core::RELATIVE_TOLERANCE;

use crate::{Error, Schedule, Violation, Worker, input};

// Far above any plan for accepted input, and low enough that no time overflows.
const LARGEST_NUMBER: f64 = 1e200;

/// Replays a [`Schedule`] or a [`Plan`](crate::Plan) that should process `load`, and returns its
/// makespan.
///
/// # Errors
/// [`Error::InvalidSchedule`] with every violation, or [`Error::Input`] for no workers or a load
/// that is negative or not finite.
///
/// # Example
/// ```
/// # use dlt_star::{Schedule, Worker, check};
/// let workers = [Worker::builder().startup(1.0).transfer_rate(1.0).compute_rate(2.0).build()?];
/// // The second chunk arrives at 4, just as the first is done.
/// assert_eq!(check(&workers, 2.0, Schedule::new([(0, 1.0), (0, 1.0)]))?, 6.0);
///
/// let error = check(&workers, 2.0, Schedule::new([(3, 1.0)])).unwrap_err();
/// assert_eq!(
///     error.to_string(),
///     "the schedule is invalid: chunk 0 goes to worker 3, who does not exist; \
///      the chunks add up to 1, but the load is 2"
/// );
/// # Ok::<(), dlt_star::Error>(())
/// ```
pub fn check(workers: &[Worker], load: f64, schedule: impl AsRef<Schedule>) -> Result<f64, Error> {
    // A plan for a deadline can hold more load than a planner accepts as input, so the range here is wider.
    if !is_amount(load) {
        input::load(load)?;
    }
    let mut replay = Replay::run(workers, schedule.as_ref(), f64::INFINITY)?;
    if (replay.sent - load).abs() > load * RELATIVE_TOLERANCE {
        replay.violations.push(Violation::WrongTotal { sent: replay.sent, load });
    }
    Ok(replay.verdict()?.makespan)
}

/// Replays a [`Schedule`] or a [`Plan`](crate::Plan) that should end by `deadline`, and returns
/// the load that it processes.
///
/// # Errors
/// As [`check()`].
pub fn check_by_deadline(
    workers: &[Worker],
    deadline: f64,
    schedule: impl AsRef<Schedule>,
) -> Result<f64, Error> {
    if !is_amount(deadline) {
        input::deadline(deadline)?;
    }
    Ok(Replay::run(workers, schedule.as_ref(), deadline)?.verdict()?.sent)
}

/// Checks that no worker gets load twice, which [`check()`] allows. The planners' bounds hold only
/// for such schedules.
///
/// # Errors
/// [`Error::InvalidSchedule`] with each further chunk.
///
/// # Example
/// ```
/// # use dlt_star::{Schedule, check_one_round};
/// assert!(check_one_round(Schedule::new([(0, 1.0), (1, 1.0), (0, 0.0)])).is_ok());
/// assert!(check_one_round(Schedule::new([(0, 1.0), (1, 1.0), (0, 1.0)])).is_err());
/// ```
pub fn check_one_round(schedule: impl AsRef<Schedule>) -> Result<(), Error> {
    let mut served = HashSet::new();
    let violations: Vec<_> = (schedule.as_ref().chunks().iter().enumerate())
        .filter(|(_, message)| message.load() > 0.0 && !served.insert(message.worker()))
        .map(|(chunk, message)| Violation::SecondChunk { chunk, worker: message.worker() })
        .collect();
    if violations.is_empty() { Ok(()) } else { Err(Error::InvalidSchedule(violations)) }
}

pub(crate) fn check_rules(workers: &[Worker], schedule: &Schedule) -> Result<(), Error> {
    Replay::run(workers, schedule, f64::INFINITY)?.verdict().map(drop)
}

fn is_amount(number: f64) -> bool {
    (0.0..=LARGEST_NUMBER).contains(&number)
}

#[derive(Default)]
struct Replay {
    makespan: f64,
    sent: f64,
    violations: Vec<Violation>,
}

impl Replay {
    fn run(workers: &[Worker], schedule: &Schedule, deadline: f64) -> Result<Self, Error> {
        input::workers(workers)?;
        let mut replay = Self::default();
        let mut clock = 0.0;
        let mut busy_until = vec![0.0_f64; workers.len()];
        for (chunk, message) in schedule.chunks().iter().enumerate() {
            let mut report = |violation| replay.violations.push(violation);
            let (worker, mut load) = (message.worker(), message.load());
            if !is_amount(load) {
                report(Violation::BadLoad { chunk, load });
                load = 0.0;
            }
            match message.send_time() {
                Some(time) if !is_amount(time) => report(Violation::BadSendTime { chunk, time }),
                Some(time) if time < clock * (1.0 - RELATIVE_TOLERANCE) => {
                    report(Violation::SenderBusy { chunk, time, free: clock });
                }
                // The clock never goes back, or the forgiven rounding errors of many chunks would add up.
                Some(time) => clock = time.max(clock),
                None => {}
            }
            replay.sent += load;
            let Some(receiver) = workers.get(worker) else {
                report(Violation::UnknownWorker { chunk, worker });
                continue;
            };
            clock += receiver.startup();
            clock += load * receiver.transfer_rate();
            let end = busy_until[worker].max(clock) + load * receiver.compute_rate();
            if end > deadline * (1.0 + RELATIVE_TOLERANCE) {
                report(Violation::Late { chunk, end, deadline });
            }
            busy_until[worker] = end;
            replay.makespan = replay.makespan.max(end);
        }
        Ok(replay)
    }

    fn verdict(self) -> Result<Self, Error> {
        if self.violations.is_empty() {
            Ok(self)
        } else {
            Err(Error::InvalidSchedule(self.violations))
        }
    }
}
