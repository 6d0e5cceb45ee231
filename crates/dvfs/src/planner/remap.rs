//! Chooses the mapping as well as the frequencies.

use itertools::Itertools;
use loadplan_core::solver::{Meter, Sense, guard};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::{floors, idle_watts, min_energy, scale};
use crate::model::valid_deadline;
use crate::{Budget, Error, Mapping, Plan, Processor, Scheduler, Solution, TaskGraph};

/// A second or two. A large graph gets more, for a few trials.
const DEFAULT_WORK: u64 = 100_000_000;

/// Finds a mapping and frequencies that run `graph` on little energy by `deadline`, in seconds.
///
/// It tries every [`Scheduler`], and HEFT on fewer processors and at lower speeds. Then it moves
/// single tasks for as long as the budget lasts. Unused processors still draw their idle power.
///
/// # Returns
/// A plan that is never worse than HEFT followed by [`min_energy`], which is done first and takes
/// none of the limit on work. The bound holds for **every** mapping, so it can be well below the
/// best plan. For the bound of the mapping that was chosen, call [`min_energy`] on it.
///
/// # Errors
/// [`Error::Infeasible`], with the shortest makespan found, if no mapping meets the deadline.
///
/// # Example
/// ```
/// # use dvfs::*;
/// let big = Processor::from_hertz_and_watts([(2e9, 8.0)])?;
/// let little = Processor::from_hertz_and_watts([(0.5e9, 0.5)])?;
/// let graph = TaskGraph::new([Task::new(1e9)], [])?;
/// let best = map_and_scale(&graph, &[big, little], 2.0, &Budget::default())?;
/// assert_eq!((best.plan().mapping().assignment(), best.objective()), (&[1][..], 1.0));
/// # Ok::<(), Error>(())
/// ```
pub fn map_and_scale(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    let deadline = guard::non_negative("deadline", deadline, "time")?;
    let mut meter = Meter::start(budget, DEFAULT_WORK + 1_500 * graph.tasks().len() as u64)?;
    let mapping = Scheduler::Heft.map(graph, processors)?;
    let least_makespan = floors::least_makespan(graph, processors);
    let infeasible = |makespan| Error::Infeasible { deadline, makespan, bound: least_makespan };
    valid_deadline("deadline", deadline, least_makespan)
        .map_err(|_| infeasible(mapping.makespan()))?;

    let first = min_energy(&mapping, deadline, &meter.budget_for_another()).ok();
    let mut part = meter.part(meter.remaining() / 3);
    let floor = floors::for_any_mapping(graph, processors, deadline, &mut part);
    meter.spend(part.spent() as usize);
    let floor = (floor + idle_watts(processors) * deadline).max(0.0);
    let urgency = vec![0.0; graph.tasks().len()];
    let best = Candidate { mapping, plan: first.map(Solution::into_plan), urgency };
    let mut search = Search { graph, processors, deadline, floor, meter, best };
    search.record();
    search.try_schedulers()?;
    search.move_tasks()?;

    let Search { meter, best, .. } = search;
    let plan = best.plan.ok_or_else(|| infeasible(best.mapping.makespan()))?;
    let joules = plan.energy().joules();
    Ok(meter.finish(plan, Sense::Minimize, joules, floor))
}

struct Candidate {
    mapping: Mapping,
    /// `None` if the mapping misses the deadline.
    plan: Option<Plan>,
    /// By task: how much it holds the others up.
    urgency: Vec<f64>,
}

impl Candidate {
    /// Meeting the deadline comes first.
    fn cost(&self) -> (bool, f64) {
        match &self.plan {
            Some(plan) => (false, plan.energy().joules()),
            None => (true, self.mapping.makespan()),
        }
    }

    fn starts(&self) -> Vec<f64> {
        let starts = self.mapping.full_speed_starts();
        match &self.plan {
            Some(plan) => {
                plan.spells().iter().dedup_by(|a, b| a.task == b.task).map(|s| s.start).collect()
            }
            None => starts.to_vec(),
        }
    }
}

struct Search<'a> {
    graph: &'a TaskGraph,
    processors: &'a [Processor],
    deadline: f64,
    floor: f64,
    meter: Meter,
    best: Candidate,
}

impl Search<'_> {
    fn record(&mut self) {
        if let Some(plan) = &self.best.plan {
            self.meter.record(Sense::Minimize, plan.energy().joules(), self.floor);
        }
    }

    /// Keeps a mapping that is no worse than the best, and says whether it is clearly better.
    fn offer(&mut self, mapping: Mapping) -> bool {
        let size = self.graph.tasks().len() + self.graph.edges().len() + self.processors.len();
        self.meter.spend(200 + 15 * size);
        let candidate = if valid_deadline("deadline", self.deadline, mapping.makespan()).is_ok() {
            let (plan, timing) = scale(&mapping, self.deadline, &mut self.meter);
            Candidate { mapping, plan: Some(plan), urgency: timing.prices }
        } else {
            let ends = mapping.latest_ends(0.0, |task| mapping.least_seconds(task));
            let lateness = |(task, start)| start + mapping.least_seconds(task) - ends[task];
            let urgency = mapping.full_speed_starts().iter().enumerate().map(lateness).collect();
            Candidate { mapping, plan: None, urgency }
        };
        let ((is_late, cost), best) = (candidate.cost(), self.best.cost());
        if (is_late, cost) <= best {
            self.best = candidate;
            self.record();
        }
        (is_late, cost * (1.0 + 1e-7)) < best
    }

    fn try_schedulers(&mut self) -> Result<(), Error> {
        let (graph, processors) = (self.graph, self.processors);
        let highest = processors.iter().map(|p| p.hull.highest_price()).fold(0.0, f64::max);
        // At one price on time, unlike processors run at the speeds that they would in a plan.
        let at_price = |price: f64, order: &[usize]| {
            order.iter().map(|&p| (p, processors[p].hull.point_at_price(price).hertz)).collect_vec()
        };
        let by = |key: &dyn Fn(&Processor) -> f64| {
            let places = 0..processors.len();
            places
                .sorted_by(|&a, &b| key(&processors[a]).total_cmp(&key(&processors[b])))
                .collect_vec()
        };
        let thrifty = by(&|p| p.hull.joules_per_cycle(p.hull.points()[0]));
        let fast = by(&|p| -p.fastest().hertz);
        let prices = [f64::INFINITY, highest / 3.0, highest / 10.0, highest / 30.0, 0.0];

        let mut trials = prices.map(|price| (Scheduler::Heft, at_price(price, &thrifty))).to_vec();
        let all = at_price(f64::INFINITY, &fast);
        trials.extend(Scheduler::all().map(|scheduler| (scheduler, all.clone())));
        let fewer = std::iter::successors(Some(processors.len()), |count| Some(count * 3 / 4));
        let counts = fewer.skip(1).take_while(|&count| count > 0).collect_vec();
        for (price, &count, order) in itertools::iproduct!(prices, &counts, [&thrifty, &fast]) {
            trials.push((Scheduler::Heft, at_price(price, &order[..count])));
        }
        let until = self.meter.spent() + self.meter.remaining() / 4 * 3;
        for (index, (scheduler, speeds)) in trials.iter().enumerate() {
            if self.meter.spent() < until
                && !trials[..index].contains(&trials[index])
                && self.meter.spend(graph.tasks().len() * (20 + 2 * speeds.len()))
            {
                self.offer(scheduler.map_at(graph, processors, speeds)?);
            }
        }
        Ok(())
    }

    /// Gives an urgent task to another processor, or trades it for one that starts at about the
    /// same time, or changes its turn.
    fn move_tasks(&mut self) -> Result<(), Error> {
        let (tasks, processors) = (self.graph.tasks().len(), self.processors.len());
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut below = |count: usize| (rng.random::<u64>() % count as u64) as usize;
        let patience = 30 * tasks * processors.min(8);
        let mut failures = 0;
        while failures < patience && self.meter.spend(10 * tasks) {
            let (mut hosts, mut starts) =
                (self.best.mapping.assignment().to_vec(), self.best.starts());
            let by_start =
                (0..tasks).sorted_by(|&a, &b| starts[a].total_cmp(&starts[b])).collect_vec();
            let urgency = |&place: &usize| self.best.urgency[by_start[place]];
            let drawn = (0..=below(4)).map(|_| below(tasks));
            let place = drawn.max_by(|a, b| urgency(a).total_cmp(&urgency(b))).unwrap_or(0);
            let reach = 2 * self.best.mapping.processors_used();
            let near = place.saturating_sub(reach)..tasks.min(place + reach + 1);
            let (task, other) = (by_start[place], by_start[near.start + below(near.len())]);
            match below(4) {
                0 => hosts[task] = below(processors),
                1 => (hosts[task], starts[task]) = (hosts[other], starts[other].next_down()),
                2 => (hosts[task], starts[task]) = (hosts[other], starts[other].next_up()),
                _ => {
                    hosts.swap(task, other);
                    starts.swap(task, other);
                }
            }
            let sequence = self.graph.links.by_least_key(|task| starts[task]);
            let moved = Mapping::in_sequence(
                self.graph,
                self.processors,
                &hosts,
                &sequence.unwrap_or_default(),
            )?;
            failures = if self.offer(moved) { 0 } else { failures + 1 };
        }
        Ok(())
    }
}
