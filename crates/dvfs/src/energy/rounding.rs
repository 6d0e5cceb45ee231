//! One frequency for each task, by a beam search near the best mixed plan.
//!
//! The *mixed plan* is the optimum in which tasks may mix frequencies. Tasks are decided in the order in which they start
//! there. A partial plan is known by its energy so far, and by the time at which each undecided task can start. The mixed
//! plan's prices turn those times into joules. The prices hold only near the mixed plan's own times, so straying from
//! those times adds a penalty that grows with the square of the distance.

use std::mem::swap;

use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::single_task::Window;
use super::switching::{follow_durations, target_end};
use super::trade_off::PricedDurations;
use super::workload::Workload;
use crate::Plan;
use crate::graph::limits::ROUNDING;
use crate::graph::packed_lists::PackedLists;

/// The most steps of the whole search: about half a second.
const MOST_STEPS: usize = 150_000_000;

/// The most partial plans that are kept at each step.
const WIDEST: usize = 4_096;

/// How many of a task's choices are tried, besides the slowest that is on time. They are the cheapest at its price.
const SHORTLIST: usize = 8;

/// Partial plans whose costs differ by less than this share of the spread of all costs count as the same.
const SAME_COST: f64 = 1e-8;

/// The penalty for straying by the duration of a mean task, as a multiple of the price of that duration. Which factor
/// works best differs from graph to graph, so each is tried.
const PENALTY_FACTORS: [f64; 4] = [1.0, 4.0, 0.25, 16.0];

pub(super) fn search(
    workload: &Workload,
    deadline: f64,
    durations: &PricedDurations,
    meter: &mut Meter,
    offer: &mut dyn FnMut(Plan, &mut Meter),
) {
    let (mapping, points) = (&workload.mapping, workload.most_points());
    let (tasks, edges) = (mapping.assignment().len(), mapping.graph().edges().len());
    let setup = tasks * (100 + 10 * points) + 20 * edges;
    if setup > MOST_STEPS || !meter.afford(setup) {
        return;
    }
    let beam = Beam::new(workload, deadline, durations);
    let steps = tasks * (60 + beam.slots / 4) + 2 * SHORTLIST * (tasks + edges);
    let (mut left, mut width) = (MOST_STEPS, 4);
    while width <= WIDEST {
        for penalty_factor in PENALTY_FACTORS {
            let Some(rest) = left.checked_sub(steps * width) else { return };
            if !meter.afford(steps * width) {
                return;
            }
            left = rest;
            if let Some(plan) =
                follow_durations(workload, deadline, &beam.durations(width, penalty_factor), meter)
            {
                offer(plan, meter);
            }
        }
        width *= 4;
    }
}

#[derive(Clone, Copy)]
struct Choice {
    seconds: f64,
    /// Above idling.
    joules: f64,
}

/// What a partial plan pays for an undecided task's earliest start, which is set by the decided tasks that it waits
/// for.
#[derive(Clone, Copy, Default)]
struct StartCost {
    price: f64,
    /// Between these times, which the mixed plan allows, there is no penalty.
    early: f64,
    late: f64,
}

impl StartCost {
    fn at(&self, ready: f64, penalty: f64) -> f64 {
        let astray = (self.early - ready).max(ready - self.late).max(0.0);
        self.price * ready + penalty * astray * astray
    }
}

/// A task that waits for the one being decided. A partial plan keeps its earliest start in `slot`.
struct Follower {
    slot: usize,
    delay: f64,
    /// The cost of the follower's start before this step, and after it. `before` is `None` if the follower waits for no
    /// task that was decided earlier.
    before: Option<StartCost>,
    after: StartCost,
}

/// The decision on one task's frequency.
struct Step {
    task: usize,
    /// The slot with the task's earliest start, and the cost of that start. `None` if it waits for nothing.
    start_slot: Option<(usize, StartCost)>,
    /// The latest end from which the remaining tasks, at full speed, still meet the deadline.
    latest_end: f64,
    /// From the quickest on, each cheaper than the last.
    choices: Vec<Choice>,
    shortlist: Vec<usize>,
    followers: Vec<Follower>,
}

struct Beam {
    steps: Vec<Step>,
    slots: usize,
    /// The penalty per squared second of straying, at a factor of 1: the mean price over the mean duration.
    penalty: f64,
}

impl Beam {
    fn new(workload: &Workload, deadline: f64, durations: &PricedDurations) -> Self {
        let mapping = &workload.mapping;
        let PricedDurations { seconds, prices, wait_prices, .. } = durations;
        let starts = mapping.earliest_starts(|task| seconds[task]);
        let late_ends =
            mapping.latest_ends(target_end(mapping, deadline, seconds), |task| seconds[task]);
        let deadline = deadline.max(mapping.makespan());
        let latest_ends = mapping.latest_ends(deadline, |task| mapping.least_seconds(task));
        let waits = mapping.sequence.iter().flat_map(|&task| mapping.waits_of(task)).enumerate();
        let waits = waits.map(|(index, wait)| {
            (wait.before, (wait.after, wait.delay, wait_prices.get(index).copied().unwrap_or(0.0)))
        });
        let followers = PackedLists::new(seconds.len(), waits.collect_vec().into_iter());

        let mut waiting: Vec<Option<(usize, StartCost)>> = vec![None; seconds.len()];
        // Slot 0 holds the end of the whole job, whose price is the power of the platform.
        let (mut slots, mut free) = (1, Vec::new());
        let finish =
            StartCost { price: mapping.graph().platform_watts(), early: 0.0, late: f64::INFINITY };
        let mut step = |task: usize| {
            let start_slot = waiting[task];
            // Each entry is (follower, delay, price). Parallel edges merge into one, with the longest delay and the sum
            // of the prices.
            let merged = followers.of(task).iter().copied().coalesce(|a, b| {
                if a.0 == b.0 { Ok((a.0, f64::max(a.1, b.1), a.2 + b.2)) } else { Err((a, b)) }
            });
            let mut follower = |(next, delay, price): (usize, f64, f64)| {
                let (before, late) =
                    (waiting[next].map(|known| known.1), late_ends[next] - seconds[next]);
                let slot =
                    waiting[next].map(|known| known.0).or_else(|| free.pop()).unwrap_or(slots);
                slots = slots.max(slot + 1);
                let price = price + before.map_or(0.0, |cost| cost.price);
                let after =
                    StartCost { price, early: if price > 0.0 { starts[next] } else { 0.0 }, late };
                waiting[next] = Some((slot, after));
                Follower { slot, delay, before, after }
            };
            let mut followers = merged.map(&mut follower).collect_vec();
            let end_of_job = Follower { slot: 0, delay: 0.0, before: Some(finish), after: finish };
            followers.extend(followers.is_empty().then_some(end_of_job));
            free.extend(start_slot.map(|(slot, _)| slot));
            let choices = choices(workload, task, seconds[task]);
            let cost =
                |&index: &usize| choices[index].joules + prices[task] * choices[index].seconds;
            let shortlist = (0..choices.len())
                .k_smallest_by(SHORTLIST, |a, b| cost(a).total_cmp(&cost(b)))
                .collect();
            let latest_end = latest_ends[task] + 0.1 * ROUNDING * deadline;
            Step { task, start_slot, latest_end, choices, shortlist, followers }
        };
        let in_turn =
            mapping.sequence.iter().copied().sorted_by(|&a, &b| starts[a].total_cmp(&starts[b]));
        let steps = in_turn.map(&mut step).collect();
        let penalty =
            prices.iter().sum::<f64>() / seconds.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Self { steps, slots, penalty }
    }

    /// The tasks' durations in the best plan, if `width` partial plans are kept at each step.
    fn durations(&self, width: usize, penalty_factor: f64) -> Vec<f64> {
        let (slots, penalty) = (self.slots, penalty_factor * self.penalty);
        let (mut costs, mut times, mut next_times) = (vec![0.0], vec![0.0; slots], Vec::new());
        // A candidate is (cost, partial plan, choice). The history has the (partial plan, choice) of the candidates
        // that were kept at each step.
        let (mut candidates, mut history) = (Vec::new(), Vec::with_capacity(self.steps.len()));
        for step in &self.steps {
            candidates.clear();
            for (plan, &cost) in costs.iter().enumerate() {
                step.extend(&times[plan * slots..][..slots], penalty, |choice, more| {
                    candidates.push((cost + more, plan as u32, choice as u32));
                });
            }
            keep_cheapest(&mut candidates, width);
            next_times.clear();
            for &(_, plan, choice) in &candidates {
                let from = next_times.len();
                next_times.extend_from_slice(&times[plan as usize * slots..][..slots]);
                let times = &mut next_times[from..];
                let end = step.start(times) + step.choices[choice as usize].seconds;
                step.followers
                    .iter()
                    .for_each(|follower| times[follower.slot] = follower.ready(times, end));
            }
            swap(&mut times, &mut next_times);
            // Only differences of costs matter. Subtracting the least cost keeps rounding from swamping them.
            costs = candidates.iter().map(|candidate| candidate.0 - candidates[0].0).collect();
            history.push(candidates.iter().map(|&(_, plan, choice)| (plan, choice)).collect_vec());
        }
        let (mut seconds, mut plan) = (vec![0.0; self.steps.len()], 0);
        for (step, kept) in self.steps.iter().zip(history).rev() {
            let choice = kept[plan];
            (plan, seconds[step.task]) =
                (choice.0 as usize, step.choices[choice.1 as usize].seconds);
        }
        seconds
    }
}

impl Follower {
    fn ready(&self, times: &[f64], end: f64) -> f64 {
        (end + self.delay).max(self.before.map_or(0.0, |_| times[self.slot]))
    }
}

impl Step {
    fn start(&self, times: &[f64]) -> f64 {
        self.start_slot.map_or(0.0, |(slot, _)| times[slot])
    }

    /// Gives each choice that is worth trying after a partial plan, with what it adds to the cost.
    fn extend(&self, times: &[f64], penalty: f64, mut give: impl FnMut(usize, f64)) {
        let start = self.start(times);
        let earlier =
            self.followers.iter().filter_map(|follower| Some((follower.slot, follower.before?)));
        // The partial plan's cost already has these start costs. This step drops or replaces them, so they are
        // subtracted.
        let released: f64 =
            earlier.chain(self.start_slot).map(|(slot, cost)| cost.at(times[slot], penalty)).sum();
        let slowest = self
            .choices
            .partition_point(|choice| start + choice.seconds <= self.latest_end)
            .saturating_sub(1);
        for index in
            self.shortlist.iter().copied().filter(|&index| index < slowest).chain([slowest])
        {
            let Choice { seconds, joules } = self.choices[index];
            let cost = |follower: &Follower| {
                follower.after.at(follower.ready(times, start + seconds), penalty)
            };
            give(index, joules + self.followers.iter().map(cost).sum::<f64>() - released);
        }
    }
}

/// Keeps up to `width` of the cheapest candidates, and only one of each cost, since plans that differ only in the order
/// of their choices cost the same.
fn keep_cheapest(candidates: &mut Vec<(f64, u32, u32)>, width: usize) {
    if candidates.len() > 2 * width {
        candidates.select_nth_unstable_by(2 * width, |a, b| a.0.total_cmp(&b.0));
        candidates.truncate(2 * width);
    }
    candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let spread = candidates[candidates.len() - 1].0 - candidates[0].0;
    candidates.dedup_by(|a, b| a.0 - b.0 <= SAME_COST * spread);
    candidates.truncate(width);
}

/// The ways to run a task, without those that are slower and no cheaper than another. Where mixing is allowed, the mixed plan's own `seconds` are a choice too.
fn choices(workload: &Workload, task: usize, seconds: f64) -> Vec<Choice> {
    let table = workload.table(task).processor;
    let window = Window::of_seconds(seconds).with_cycles(workload.cycles[task]);
    let mixed = (!table.has_one_frequency_per_task()).then(|| table.hull.mix(window));
    let all = table.points().iter().map(|&point| window.at(point)).chain(mixed).map(|mix| Choice {
        seconds: mix.parts().iter().map(|part| part.1).sum(),
        joules: mix.joules_above_idle(table),
    });
    let mut choices = all.collect_vec();
    choices.sort_by(|a, b| a.seconds.total_cmp(&b.seconds).then(a.joules.total_cmp(&b.joules)));
    choices.dedup_by(|slower, quicker| slower.joules >= quicker.joules);
    choices
}
