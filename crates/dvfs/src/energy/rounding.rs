//! One frequency for each task, by a beam search near the best mixed plan.
//!
//! Tasks are decided in the order in which they start. A partial plan is known by its energy so far and by when each
//! waiting task can start. The mixed plan's prices say what those times are worth, and hold only near its own times, so
//! straying from them costs more.

use std::mem::swap;

use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::single_task::Window;
use super::switching::{follow_durations, target_end};
use super::trade_off::PricedDurations;
use super::workload::Workload;
use crate::Plan;
use crate::graph::packed_lists::PackedLists;

/// The most steps of the whole search: about half a second.
const WORK: usize = 150_000_000;

const WIDEST: usize = 4_096;

/// The options of a task that are always tried: those that are cheapest at its price.
const SHORTLIST: usize = 8;

/// What straying by one mean task costs, in mean prices of such a task. Which is best differs from graph to graph.
const CAUTIONS: [f64; 4] = [1.0, 4.0, 0.25, 16.0];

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
    if setup > WORK || !meter.afford(setup) {
        return;
    }
    let beam = Beam::new(workload, deadline, durations);
    let steps = tasks * (60 + beam.slots / 4) + 2 * SHORTLIST * (tasks + edges);
    let (mut left, mut width) = (WORK, 4);
    while width <= WIDEST {
        for caution in CAUTIONS {
            let Some(rest) = left.checked_sub(steps * width) else { return };
            if !meter.afford(steps * width) {
                return;
            }
            left = rest;
            if let Some(plan) =
                follow_durations(workload, deadline, &beam.durations(width, caution), meter)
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

/// What it is worth that a task can start at some time, by the waits that are decided so far.
#[derive(Clone, Copy, Default)]
struct Worth {
    price: f64,
    /// The mixed plan has it between these.
    early: f64,
    late: f64,
}

impl Worth {
    fn at(&self, ready: f64, stiffness: f64) -> f64 {
        let astray = (self.early - ready).max(ready - self.late).max(0.0);
        self.price * ready + stiffness * astray * astray
    }
}

/// A task that waits for the one being decided. A partial plan keeps its earliest start in `slot`.
struct Follower {
    slot: usize,
    delay: f64,
    /// `None` if the slot has yet to be filled.
    before: Option<Worth>,
    after: Worth,
}

struct Step {
    task: usize,
    /// Its own slot, unless it waits for nothing.
    own: Option<(usize, Worth)>,
    /// Full speed from here on still meets the deadline.
    latest_end: f64,
    /// From the quickest on, each cheaper than the last.
    choices: Vec<Choice>,
    shortlist: Vec<usize>,
    followers: Vec<Follower>,
}

struct Beam {
    steps: Vec<Step>,
    slots: usize,
    /// The mean price over the mean duration.
    stiffness: f64,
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

        let mut waiting: Vec<Option<(usize, Worth)>> = vec![None; seconds.len()];
        // The first slot has the end of the job, for which the platform pays.
        let (mut slots, mut free) = (1, Vec::new());
        let finish =
            Worth { price: mapping.graph().platform_watts(), early: 0.0, late: f64::INFINITY };
        let mut step = |task: usize| {
            let own = waiting[task];
            // Edges in parallel count as one.
            let merged = followers.of(task).iter().copied().coalesce(|a, b| {
                if a.0 == b.0 { Ok((a.0, f64::max(a.1, b.1), a.2 + b.2)) } else { Err((a, b)) }
            });
            let mut follower = |(next, delay, price): (usize, f64, f64)| {
                let (before, late) =
                    (waiting[next].map(|known| known.1), late_ends[next] - seconds[next]);
                let slot =
                    waiting[next].map(|known| known.0).or_else(|| free.pop()).unwrap_or(slots);
                slots = slots.max(slot + 1);
                let price = price + before.map_or(0.0, |worth| worth.price);
                let after =
                    Worth { price, early: if price > 0.0 { starts[next] } else { 0.0 }, late };
                waiting[next] = Some((slot, after));
                Follower { slot, delay, before, after }
            };
            let mut followers = merged.map(&mut follower).collect_vec();
            if followers.is_empty() {
                followers.push(Follower {
                    slot: 0,
                    delay: 0.0,
                    before: Some(finish),
                    after: finish,
                });
            }
            free.extend(own.map(|own| own.0));
            let choices = choices(workload, task, seconds[task]);
            let cost =
                |&place: &usize| choices[place].joules + prices[task] * choices[place].seconds;
            let shortlist = (0..choices.len())
                .k_smallest_by(SHORTLIST, |a, b| cost(a).total_cmp(&cost(b)))
                .collect();
            Step {
                task,
                own,
                latest_end: latest_ends[task] + 1e-13 * deadline,
                choices,
                shortlist,
                followers,
            }
        };
        let in_turn =
            mapping.sequence.iter().copied().sorted_by(|&a, &b| starts[a].total_cmp(&starts[b]));
        let steps = in_turn.map(&mut step).collect();
        let stiffness =
            prices.iter().sum::<f64>() / seconds.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        Self { steps, slots, stiffness }
    }

    /// By task, from the best of `width` partial plans that are kept at each step.
    fn durations(&self, width: usize, caution: f64) -> Vec<f64> {
        let (slots, stiffness) = (self.slots, caution * self.stiffness);
        let (mut costs, mut times, mut next_times) = (vec![0.0], vec![0.0; slots], Vec::new());
        // Each (cost, partial plan, choice); and by step, the last two of those that were kept.
        let (mut candidates, mut history) = (Vec::new(), Vec::with_capacity(self.steps.len()));
        for step in &self.steps {
            candidates.clear();
            for (plan, &cost) in costs.iter().enumerate() {
                step.extend(&times[plan * slots..][..slots], stiffness, |choice, more| {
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
            // Only the differences matter, and they stay exact if the costs stay small.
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
        self.own.map_or(0.0, |(slot, _)| times[slot])
    }

    /// Gives each choice that is worth trying after a partial plan, with what it adds to the cost.
    fn extend(&self, times: &[f64], stiffness: f64, mut give: impl FnMut(usize, f64)) {
        let start = self.start(times);
        let earlier =
            self.followers.iter().filter_map(|follower| Some((follower.slot, follower.before?)));
        let released: f64 =
            earlier.chain(self.own).map(|(slot, worth)| worth.at(times[slot], stiffness)).sum();
        let slowest = self
            .choices
            .partition_point(|choice| start + choice.seconds <= self.latest_end)
            .saturating_sub(1);
        for place in
            self.shortlist.iter().copied().filter(|&place| place < slowest).chain([slowest])
        {
            let Choice { seconds, joules } = self.choices[place];
            let worth = |follower: &Follower| {
                follower.after.at(follower.ready(times, start + seconds), stiffness)
            };
            give(place, joules + self.followers.iter().map(worth).sum::<f64>() - released);
        }
    }
}

/// Plans that differ only in the order of their choices cost the same, and one of them is enough.
fn keep_cheapest(candidates: &mut Vec<(f64, u32, u32)>, width: usize) {
    if candidates.len() > 2 * width {
        candidates.select_nth_unstable_by(2 * width, |a, b| a.0.total_cmp(&b.0));
        candidates.truncate(2 * width);
    }
    candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let spread = candidates[candidates.len() - 1].0 - candidates[0].0;
    candidates.dedup_by(|a, b| a.0 - b.0 <= 1e-8 * spread);
    candidates.truncate(width);
}

/// Where mixing is allowed, the mixed plan's own `seconds` are a choice too.
fn choices(workload: &Workload, task: usize, seconds: f64) -> Vec<Choice> {
    let (table, window) = (
        workload.table(task).processor,
        Window::of_seconds(seconds).with_cycles(workload.cycles[task]),
    );
    let mixed = (!table.has_one_frequency_per_task()).then(|| table.hull.mix(window));
    let all = table.points().iter().map(|&point| window.at(point)).chain(mixed).map(|mix| Choice {
        seconds: mix.parts().iter().map(|part| part.1).sum(),
        joules: mix.joules_above_idle(table),
    });
    let by_time =
        all.sorted_by(|a, b| a.seconds.total_cmp(&b.seconds).then(a.joules.total_cmp(&b.joules)));
    by_time
        .coalesce(
            |quicker, slower| {
                if slower.joules < quicker.joules { Err((quicker, slower)) } else { Ok(quicker) }
            },
        )
        .collect()
}
