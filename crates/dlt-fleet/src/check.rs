//! Replays a schedule. It shares only the data types with the planners, so that a wrong formula cannot
//! approve itself.

use std::fmt::{self, Display};

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::{Figure, guard};

use crate::{Chunk, Error, Fleet, Schedule, Source, Transfer, Violation, Worker};

// Far above any plan for accepted input, and low enough that no sum overflows.
const LARGEST_NUMBER: f64 = 1e250;

/// What a valid schedule achieves.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub(crate) load: f64,
    pub(crate) makespan: f64,
    pub(crate) cost: f64,
}

impl Totals {
    /// When the last worker has ended.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// The bills of all workers with a chunk. It is infinite if one of them has no price.
    pub fn cost(&self) -> f64 {
        self.cost
    }
}

impl Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [load, makespan, cost] = [self.load, self.makespan, self.cost].map(Figure);
        match self.cost.is_finite() {
            true => write!(f, "makespan {makespan} and cost {cost} for load {load}"),
            false => write!(f, "makespan {makespan} for load {load}"),
        }
    }
}

/// Replays a [`Schedule`] or a [`Plan`](crate::Plan) that should process `load`.
///
/// # Errors
/// [`Error::InvalidSchedule`] with the violations, or [`Error::Input`] for a load that is negative
/// or not finite.
///
/// # Example
/// ```
/// # use dlt_fleet::*;
/// let machine = dlt_star::Worker::builder().transfer_rate(1.0).compute_rate(2.0).build()?;
/// let fleet = Fleet::new([Worker::new(machine).with_available_at(5.0)?.with_price(2.0)?])?;
/// let during = |time| Schedule::new([Chunk::new(0, [Transfer::new(time, 3.0)])]);
/// let totals = check(&fleet, 3.0, during(5.0..8.0))?;
/// assert_eq!((totals.makespan(), totals.cost()), (14.0, 28.0));
/// assert_eq!(
///     check(&fleet, 3.0, during(4.0..7.0)).unwrap_err().to_string(),
///     "the schedule is invalid: worker 0 starts a message at 4, but is not ready until 5"
/// );
/// # Ok::<(), Error>(())
/// ```
pub fn check(fleet: &Fleet, load: f64, schedule: impl AsRef<Schedule>) -> Result<Totals, Error> {
    if !is_amount(load) {
        guard::non_negative("load", load, "amount")?;
    }
    let mut replay = Replay::run(fleet, schedule.as_ref());
    let sent = replay.totals.load;
    if differs(sent, load) {
        replay.violations.push(Violation::WrongTotal { sent, load });
    }
    replay.verdict()
}

pub(crate) fn check_rules(fleet: &Fleet, schedule: &Schedule) -> Result<Totals, Error> {
    Replay::run(fleet, schedule).verdict()
}

struct Replay<'a> {
    fleet: &'a Fleet,
    totals: Totals,
    violations: Vec<Violation>,
}

impl<'a> Replay<'a> {
    fn run(fleet: &'a Fleet, schedule: &Schedule) -> Self {
        let mut replay = Self { fleet, totals: Totals::default(), violations: Vec::new() };
        let mut is_served = vec![false; fleet.workers().len()];
        let mut well_formed = Vec::new();
        for chunk in schedule.chunks() {
            match malformation(fleet, chunk, &mut is_served) {
                Some(cause) => {
                    replay.violations.push(Violation::Malformed { worker: chunk.worker, cause });
                }
                None => {
                    replay.follow(chunk, &fleet.workers()[chunk.worker]);
                    well_formed.push(chunk);
                }
            }
        }
        match fleet.source() {
            Source::Unlimited => {}
            Source::Shared { transfer_rate } => replay.share_bandwidth(&well_formed, transfer_rate),
            _ => replay.take_turns(&well_formed),
        }
        replay
    }

    /// Replays one worker's download, computing and upload, and adds its load, end and bill to the totals.
    fn follow(&mut self, chunk: &Chunk, worker: &Worker) {
        if let Some(largest) = worker.largest_load()
            && chunk.load > largest * (1.0 + RELATIVE_TOLERANCE)
        {
            self.violations.push(Violation::TooLarge {
                worker: chunk.worker,
                load: chunk.load,
                largest,
            });
        }
        let arrived =
            self.message(chunk.worker, &chunk.download, chunk.load, worker.available_at());
        let batches = 1.0 + worker.largest_batch().map_or(0.0, |largest| chunk.load / largest);
        let fixed = worker.compute_startup() + worker.batch_overhead() * batches;
        let mut end = arrived + fixed + worker.machine().compute_rate() * chunk.load;
        if self.fleet.result_ratio() > 0.0 {
            let results = self.fleet.result_ratio() * chunk.load;
            end = self.message(chunk.worker, &chunk.upload, results, end);
        }
        let billed = match worker.billing_step() {
            0.0 => end,
            step => step * (end * (1.0 - RELATIVE_TOLERANCE) / step).ceil(),
        };
        self.totals.load += chunk.load;
        self.totals.makespan = self.totals.makespan.max(end);
        self.totals.cost += worker.price().map_or(f64::INFINITY, |price| price * billed);
    }

    /// Replays one message, and returns when it ends. A transfer that is too short by a rounding error is
    /// forgiven but delays the next, so that such errors cannot add up.
    fn message(&mut self, worker: usize, transfers: &[Transfer], owed: f64, ready: f64) -> f64 {
        let machine = self.fleet.workers()[worker].machine();
        let mut clock = ready + machine.startup();
        if let Some(first) = transfers.first().filter(|first| is_before(first.start, clock)) {
            let time = first.start - machine.startup();
            self.violations.push(Violation::TooEarly { worker, time, ready });
            clock = first.start;
        }
        for &Transfer { start, end, amount } in transfers {
            let needed = clock.max(start) + machine.transfer_rate() * amount;
            if is_before(end, needed) {
                self.violations.push(Violation::TooFast { worker, end, needed });
                clock = end;
            } else {
                clock = end.max(needed);
            }
        }
        let sent = transfers.iter().fold(0.0, |sum, transfer| sum + transfer.amount);
        if differs(sent, owed) {
            self.violations.push(Violation::WrongAmount { worker, sent, owed });
        }
        clock
    }

    /// Sweeps through time. The backlog is the work that the source was given beyond its bandwidth and has
    /// not yet made up for. It may be no more than a rounding error.
    fn share_bandwidth(&mut self, chunks: &[&Chunk], rate: f64) {
        // Each event is (time, change in the share of the source in use, work that did not fit the transfer).
        let mut events = Vec::new();
        for transfer in chunks.iter().flat_map(|chunk| chunk.download.iter().chain(&chunk.upload)) {
            let (needed, duration) = (rate * transfer.amount, transfer.end - transfer.start);
            let share = if needed < duration { needed / duration } else { 1.0 };
            events.push((transfer.start, share, 0.0));
            events.push((transfer.end, -share, (needed - duration).max(0.0)));
        }
        events.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut clock, mut share, mut backlog) = (0.0, 0.0, 0.0_f64);
        for (time, change, overflow) in events {
            backlog = (backlog + (share - 1.0) * (time - clock)).max(0.0) + overflow;
            if backlog > RELATIVE_TOLERANCE * time {
                return self.violations.push(Violation::SourceBusy { time: clock });
            }
            (clock, share) = (time, share + change);
        }
    }

    /// Checks a source that handles one message at a time: no messages overlap, and all downloads precede all results.
    fn take_turns(&mut self, chunks: &[&Chunk]) {
        let mut clock = 0.0_f64;
        let mut last_download = 0.0;
        for is_upload in [false, true] {
            let message = |chunk: &&Chunk| {
                let transfer = if is_upload { &chunk.upload } else { &chunk.download }.first()?;
                let machine = self.fleet.workers()[chunk.worker].machine();
                Some((*transfer, machine.startup(), chunk.worker))
            };
            let mut messages: Vec<_> = chunks.iter().filter_map(message).collect();
            // A message of no length may start together with a long one. Sorting by the middles puts it first.
            let middle = |(transfer, startup, _): &(Transfer, f64, _)| {
                transfer.start - startup + transfer.end
            };
            messages.sort_by(|a, b| middle(a).total_cmp(&middle(b)));
            for (Transfer { start, end, .. }, startup, worker) in messages {
                let time = start - startup;
                if is_before(start, last_download + startup) && is_upload {
                    self.violations.push(Violation::ResultsTooEarly { worker, time });
                } else if is_before(start, clock + startup) {
                    self.violations.push(Violation::SourceBusy { time });
                    clock = clock.max(end);
                } else {
                    clock = start.max(clock + startup) + (end - start);
                }
            }
            last_download = clock;
        }
    }

    fn verdict(self) -> Result<Totals, Error> {
        let Self { totals, violations, .. } = self;
        if violations.is_empty() { Ok(totals) } else { Err(Error::InvalidSchedule(violations)) }
    }
}

fn malformation(fleet: &Fleet, chunk: &Chunk, is_served: &mut [bool]) -> Option<&'static str> {
    let messages = [&chunk.download, &chunk.upload];
    let is_well_formed = |&Transfer { start, end, amount }: &Transfer| {
        [start, end, amount].into_iter().all(is_amount) && start <= end
    };
    let Some(was_served) = is_served.get_mut(chunk.worker) else {
        return Some("goes to a worker who does not exist");
    };
    Some(if std::mem::replace(was_served, true) {
        "is not its first"
    } else if !is_amount(chunk.load) || !messages.into_iter().flatten().all(is_well_formed) {
        "needs finite numbers of 0 or more, and no end before its start"
    } else if chunk.download.is_empty() {
        "has no download"
    } else if chunk.upload.is_empty() != (fleet.result_ratio() == 0.0) {
        "must have an upload if there are results, and only then"
    } else if fleet.source() == Source::OneAtATime && messages.iter().any(|all| all.len() > 1) {
        "has a message in several transfers, which this source cannot interrupt"
    } else {
        return None;
    })
}

fn is_amount(number: f64) -> bool {
    (0.0..=LARGEST_NUMBER).contains(&number)
}

fn is_before(time: f64, other: f64) -> bool {
    time < other * (1.0 - RELATIVE_TOLERANCE)
}

fn differs(amount: f64, expected: f64) -> bool {
    (amount - expected).abs() > RELATIVE_TOLERANCE * expected
}
