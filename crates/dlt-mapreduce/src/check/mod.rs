//! Replays transfers against the rules. It shares only the data types with the planners.

mod booking;
mod violation;

use std::collections::HashMap;

use loadplan_core::RELATIVE_TOLERANCE;

use crate::limits::ROUNDING;
use crate::{Error, Job, Plan, Schedule, Split, Storage, Transfer};
use booking::Booking;
pub(crate) use booking::{Channels, Tolerance};
pub use violation::Violation;

const MOST_VIOLATIONS: usize = 1_000;

/// What [`check`] can replay: a [`Plan`] or a [`Schedule`].
pub trait Timetable {
    /// The split, and the transfers by layer and then by start.
    #[doc(hidden)]
    fn parts(&self) -> (&Split, impl Iterator<Item = Transfer>);
}

impl Timetable for Plan {
    fn parts(&self) -> (&Split, impl Iterator<Item = Transfer>) {
        (self.split(), self.transfers())
    }
}

impl Timetable for Schedule {
    fn parts(&self) -> (&Split, impl Iterator<Item = Transfer>) {
        (self.split(), self.transfers().iter().copied())
    }
}

/// Replays a [`Plan`] or a [`Schedule`], and returns its makespan.
///
/// # Errors
/// [`Error::InvalidSchedule`] with the violations, up to the first 1,000. [`Error::Input`] if the
/// split does not fit the job.
///
/// # Complexity
/// Near linear in the transfers. Amounts per pair are kept only for the senders that have not finished.
///
/// # Example
/// ```
/// # use dlt_mapreduce::*;
/// let job = Job::new(4.0, Mappers::equal(2, 1.0), [Reducers::new(1, 1.0)], Network::new(1.0))?;
/// let schedule = |second_start| {
///     let first = Transfer::new((0, 0), 2.0).starting_at(2.0);
///     let second = Transfer::new((1, 0), 2.0).starting_at(second_start);
///     Schedule::new(Split::equal(&job), [first, second])
/// };
/// assert_eq!(check(&job, &schedule(4.0))?, 14.0);
/// assert_eq!(
///     check(&job, &schedule(3.0)).unwrap_err().to_string(),
///     "the schedule is invalid: receiver 0 after layer 0 has two transfers at 3"
/// );
/// # Ok::<(), Error>(())
/// ```
pub fn check(job: &Job, timetable: &impl Timetable) -> Result<f64, Error> {
    let (split, transfers) = timetable.parts();
    let split = split.validated(job)?;
    let mut transfers = transfers.peekable();
    let mut violations = Vec::new();
    let (mut now, mut input) = (0.0, job.load());
    for layer in 0..=job.reducers().len() {
        let mut replay = Replay::new(job, &split, layer, now, input);
        while violations.len() < MOST_VIOLATIONS
            && let Some(transfer) = transfers.next_if(|transfer| transfer.layer == layer)
        {
            replay.run(transfer, &mut violations);
        }
        replay.check_amounts(&mut violations);
        (now, input) = (replay.end, replay.output);
    }
    let cause = "leaves a layer that does not exist";
    let strays = transfers.take(MOST_VIOLATIONS.saturating_sub(violations.len()));
    violations.extend(strays.map(|transfer| Violation::Malformed { transfer, cause }));
    violations.truncate(MOST_VIOLATIONS);
    if violations.is_empty() { Ok(now) } else { Err(Error::InvalidSchedule(violations)) }
}

/// Replays one layer of a plan, which starts at `start`, with its transfers as they are listed.
#[cfg(feature = "serde")]
pub(crate) fn check_layer(
    plan: &Plan,
    layer: usize,
    start: f64,
    transfers: &[Transfer],
) -> Result<(), Error> {
    let mut replay =
        Replay::new(plan.job(), plan.split(), layer, start, plan.job().volumes()[layer]);
    let mut violations = Vec::new();
    for transfer in transfers {
        replay.run(transfer.starting_at(start + transfer.start), &mut violations);
    }
    replay.check_amounts(&mut violations);
    if violations.is_empty() { Ok(()) } else { Err(Error::InvalidSchedule(violations)) }
}

#[derive(Clone, Default)]
struct Sender {
    ready: f64,
    output: f64,
    booking: Booking,
    sent: HashMap<usize, f64>,
    total_sent: f64,
    /// Every receiver has had its data, so `sent` has been emptied to save memory.
    is_done: bool,
}

/// One layer's shuffle.
struct Replay<'a> {
    layer: usize,
    transfer_rate: f64,
    senders: Vec<Sender>,
    shares: &'a [f64],
    /// The receivers whose share is above the tolerance.
    owed: Vec<usize>,
    /// Empty for a storage that takes many writers.
    receivers: Vec<Booking>,
    channels: Channels,
    tolerance: Tolerance,
    output: f64,
    end: f64,
}

impl<'a> Replay<'a> {
    fn new(job: &Job, split: &'a Split, layer: usize, start: f64, input: f64) -> Self {
        let (mut senders, startup, ratio) = match layer {
            0 => {
                let first_start = job.mappers().common_startup() + job.mappers().startup();
                (mappers(job, split), first_start, job.mappers().output_ratio())
            }
            _ => {
                let reducers = &job.reducers()[layer - 1];
                let sender = |(share, rate): (&f64, f64)| {
                    let bytes = share * input;
                    let sorting = rate * bytes * bytes.max(1.0).log2();
                    let ready = start + reducers.startup() + sorting;
                    Sender { ready, output: bytes * reducers.output_ratio(), ..Sender::default() }
                };
                let shares = &split.reducer_shares()[layer - 1];
                let senders = shares.iter().zip(reducers.rates()).map(sender).collect();
                (senders, reducers.startup(), reducers.output_ratio())
            }
        };
        let next = split.reducer_shares().get(layer);
        if next.is_none() && job.storage() == Storage::Local {
            senders.iter_mut().for_each(|sender| sender.output = 0.0);
        }
        let shares = next.map_or(&[1.0][..], Vec::as_slice);
        let takes_turns = next.is_some() || job.storage() == Storage::SingleFile;
        let transfer_rate = job.network().transfer_rate();
        let end = senders.iter().map(|sender| sender.ready).fold(start + startup, f64::max);
        let work = senders.iter().map(|sender| sender.output * transfer_rate).sum::<f64>();
        // Planners round a share that is very near 1 / lanes, which can overfill a receiver by about 1e-11 of the shuffle's
        // length. That length is at least the time of the busiest sender, of the busiest receiver, and of the channels.
        let shuffle = (senders.iter().map(|sender| sender.output * transfer_rate))
            .chain(next.into_iter().flatten().map(|share| share * work))
            .chain(job.network().channels().map(|channels| work / channels as f64))
            .fold(0.0, f64::max);
        let tolerance = Tolerance::spanning(end + work + 100.0 * shuffle);
        Self {
            layer,
            transfer_rate,
            end,
            senders,
            shares,
            owed: (0..shares.len()).filter(|&receiver| shares[receiver] > ROUNDING).collect(),
            receivers: vec![Booking::default(); if takes_turns { shares.len() } else { 0 }],
            channels: Channels::new(job, tolerance),
            tolerance,
            output: input * ratio,
        }
    }

    fn run(&mut self, transfer: Transfer, violations: &mut Vec<Violation>) {
        let Transfer { layer, sender, receiver, start: time, bytes } = transfer;
        let duration = bytes * self.transfer_rate;
        let faults = [
            (sender >= self.senders.len(), "names a sender that does not exist"),
            (receiver >= self.shares.len(), "names a receiver that does not exist"),
            (!(bytes >= 0.0 && duration.is_finite()), "needs a finite size of 0 or more"),
            (!(time >= 0.0 && (time + duration).is_finite()), "needs a finite start of 0 or more"),
        ];
        if let Some(&(_, cause)) = faults.iter().find(|fault| fault.0) {
            return violations.push(Violation::Malformed { transfer, cause });
        }
        let state = &mut self.senders[sender];
        if self.tolerance.is_before(time, state.ready) {
            violations.push(Violation::TooEarly { layer, sender, time, ready: state.ready });
        }
        if !self.tolerance.occupy(&mut state.booking, time, duration) {
            violations.push(Violation::SenderBusy { layer, sender, time });
        }
        if let Some(booking) = self.receivers.get_mut(receiver)
            && !self.tolerance.occupy(booking, time, duration)
        {
            violations.push(Violation::ReceiverBusy { layer, receiver, time });
        }
        if !self.channels.occupy(time, duration) {
            let channels = self.channels.limit();
            violations.push(Violation::TooManyChannels { layer, channels, time });
        }
        self.end = self.end.max(time + duration);

        *state.sent.entry(receiver).or_default() += bytes;
        let threshold = state.output * (1.0 - 10.0 * ROUNDING);
        let is_last = state.total_sent < threshold && state.total_sent + bytes >= threshold;
        state.total_sent += bytes;
        if is_last && self.wrong_amounts(sender).next().is_none() {
            let state = &mut self.senders[sender];
            (state.sent, state.is_done) = (HashMap::new(), true);
        }
    }

    fn check_amounts(&self, violations: &mut Vec<Violation>) {
        let wrong = (0..self.senders.len()).flat_map(|sender| self.wrong_amounts(sender));
        violations.extend(wrong.take(MOST_VIOLATIONS.saturating_sub(violations.len())));
    }

    fn wrong_amounts(&self, sender: usize) -> impl Iterator<Item = Violation> {
        let state = &self.senders[sender];
        let is_due = !state.is_done && state.output > 0.0;
        let mut receivers: Vec<usize> = state.sent.keys().copied().collect();
        receivers.extend(if is_due { &self.owed[..] } else { &[] });
        receivers.sort_unstable();
        receivers.dedup();
        receivers.into_iter().filter_map(move |receiver| {
            let owed = state.output * self.shares[receiver];
            let forgotten = if state.is_done { owed } else { 0.0 };
            let sent = forgotten + state.sent.get(&receiver).unwrap_or(&0.0);
            let slack = RELATIVE_TOLERANCE * owed + ROUNDING * state.output + f64::MIN_POSITIVE;
            let wrong = Violation::WrongAmount { layer: self.layer, sender, receiver, sent, owed };
            ((sent - owed).abs() > slack).then_some(wrong)
        })
    }
}

/// The mappers that have any load start one by one, fastest first.
fn mappers(job: &Job, split: &Split) -> Vec<Sender> {
    let (rates, loads): (Vec<f64>, _) = (job.mappers().rates().collect(), split.mapper_loads());
    let mut started: Vec<usize> = (0..rates.len()).filter(|&mapper| loads[mapper] > 0.0).collect();
    started.sort_by(|&a, &b| rates[a].total_cmp(&rates[b]));
    let mut senders = vec![Sender::default(); rates.len()];
    for (index, mapper) in (1_u32..).zip(started) {
        senders[mapper].ready = job.mappers().common_startup()
            + f64::from(index) * job.mappers().startup()
            + rates[mapper] * loads[mapper];
        senders[mapper].output = loads[mapper] * job.mappers().output_ratio();
    }
    senders
}
