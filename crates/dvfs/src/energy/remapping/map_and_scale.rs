use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Incumbent, Meter, Sense, guard};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::floors::Floors;
use super::trials::trials;
use crate::energy::hardware::{self, Planner};
use crate::energy::switching::plan_steps;
use crate::energy::trade_off::TradeOff;
use crate::energy::workload::Workload;
use crate::graph::instance::Instance;
use crate::graph::mapping::valid_deadline;
use crate::makespan::first_plan::first_plan_meter;
use crate::makespan::neighbours::Neighbours;
use crate::makespan::platform::Platform;
use crate::makespan::search;
use crate::{Budget, Error, Mapping, Plan, Processor, Scheduler, Solution, TaskGraph, min_energy};

/// About a second. A large graph gets more, for a few trials.
const DEFAULT_WORK: u64 = 200_000_000;

/// A move counts as a success if it saves this share of the energy.
const LEAST_GAIN: f64 = 1e-7;

/// Finds a mapping and frequencies that run `graph` on little energy by `deadline`, in seconds.
///
/// It tries the list schedulers, HEFT on fewer processors and at lower speeds, and the search of
/// [`min_makespan`](crate::min_makespan). Then it moves single tasks until the budget ends or many moves gain nothing.
/// Unused processors still draw their idle power.
///
/// # Returns
/// A plan that is never worse than HEFT followed by [`min_energy`], which is done first and takes
/// none of the limit on work. The bound holds for **every** mapping, so it can be well below the
/// best plan. For the bound of the mapping that was chosen, call [`min_energy`] on it.
///
/// # Errors
/// [`Error::Infeasible`], with the shortest makespan found, if no mapping meets the deadline. [`Error::Input`] as for
/// [`Scheduler::map`], or if a task without a profile could run on a processor without a table of whole powers.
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
    let tasks = graph.tasks().len();
    let mut meter = Meter::in_rounds(budget, DEFAULT_WORK + 2_000 * tasks as u64)?;
    let mut first_meter = first_plan_meter(tasks * processors.len(), &meter);
    first_meter.clock.reserve(200 * tasks);
    let platform = Platform::at_full_speed(graph, processors)?;
    require_powers(&platform.instance)?;
    let mapping = Scheduler::Heft.run(&platform, &mut first_meter)?.into_mapping()?;

    let neighbours = Neighbours::new(&platform);
    let mut floors = Floors::new(&neighbours, deadline);
    let least_makespan = floors.least_makespan;
    let infeasible = |makespan| Error::Infeasible { deadline, makespan, bound: least_makespan };
    valid_deadline("deadline", deadline, least_makespan)
        .map_err(|_| infeasible(mapping.makespan()))?;

    let plan = match min_energy(&mapping, deadline, &meter.clock.budget()) {
        Ok(first) => Some(Rc::new(first.into_plan())),
        Err(Error::Infeasible { .. }) => None,
        Err(error) => return Err(error),
    };
    let mut best = Incumbent::empty(Sense::Minimize);
    let floor_steps = (tasks + Workload::most_steps(&mapping)) * processors.len();
    best.prove(floors.quick(&mut first_plan_meter(floor_steps, &meter)), &mut meter);
    if let Some(plan) = &plan {
        best.offer(plan.energy().joules(), || Some(plan.clone()), &mut meter);
    }
    let current = Candidate { mapping, plan, urgency: vec![0.0; tasks] };
    let mut search = Search {
        instance: &platform.instance,
        neighbours: &neighbours,
        deadline,
        meter,
        best,
        current,
    };
    search.run(&mut floors)?;

    let Search { mut meter, best, current, .. } = search;
    let plan = best.plan().clone().ok_or_else(|| infeasible(current.mapping.makespan()))?;
    let joules = best.objective();
    // Once the other owners of the plan are dropped, it is moved out and not copied.
    drop(current);
    Ok(best.finish(&mut meter, |shared| {
        drop(shared);
        (Rc::unwrap_or_clone(plan), joules)
    }))
}

/// A floor on the joules of every plan that ends by `deadline`, found without a search.
///
/// # Errors
/// As [`map_and_scale`], but it does not look for a plan that meets the deadline.
pub fn energy_bound(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: f64,
) -> Result<f64, Error> {
    let deadline = guard::non_negative("deadline", deadline, "time")?;
    let platform = Platform::at_full_speed(graph, processors)?;
    require_powers(&platform.instance)?;
    let neighbours = Neighbours::new(&platform);
    let floors = Floors::new(&neighbours, deadline);
    valid_deadline("deadline", deadline, floors.least_makespan)?;
    Ok(floors.quick(&mut Meter::limited_to(u64::MAX)).max(0.0))
}

/// Accepts an instance whose timing is plain, and in which the power of every task is known wherever it may be put.
fn require_powers(instance: &Instance) -> Result<(), InputError> {
    instance.require_plain_timing()?;
    let lacks_powers = |host: &Processor| !host.has_table() || host.idle_warning().is_some();
    let lacking = instance.processors.iter().positions(lacks_powers);
    let unlike = BTreeMap::from_iter(lacking.rev().map(|index| (instance.timings[index], index)));
    let tasks = instance.graph.tasks().iter().positions(|task| task.profile().is_none());
    (tasks.cartesian_product(unlike.values().copied()))
        .filter(|&(task, processor)| instance.seconds(task, processor).is_finite())
        .try_for_each(|(task, processor)| instance.require_power(task, processor))
}

struct Candidate {
    mapping: Mapping,
    /// `None` if the mapping misses the deadline.
    plan: Option<Rc<Plan>>,
    /// By task: how much the task holds the others up, as the price of its time or, in a late mapping, as the length of
    /// the longest path through the task.
    urgency: Vec<f64>,
}

impl Candidate {
    /// (false, joules) for a mapping that is on time, and (true, makespan) for a late one, so on time compares as less.
    fn cost(&self) -> (bool, f64) {
        match &self.plan {
            Some(plan) => (false, plan.energy().joules()),
            None => (true, self.mapping.makespan()),
        }
    }

    fn starts(&self) -> Vec<f64> {
        let Some(plan) = &self.plan else { return self.mapping.full_speed_starts().to_vec() };
        plan.spells().iter().dedup_by(|a, b| a.task == b.task).map(|spell| spell.start).collect()
    }
}

struct Search<'a> {
    instance: &'a Instance,
    neighbours: &'a Neighbours<'a>,
    deadline: f64,
    meter: Meter,
    best: Incumbent<Option<Rc<Plan>>>,
    /// The mapping that the next move starts from: the best so far and, of equally good ones, the latest.
    current: Candidate,
}

impl Search<'_> {
    /// Each round gives a third of its work to the floors, and a third of the rest to the trials. It then searches for
    /// a shorter makespan, and ends by moving single tasks.
    fn run(&mut self, floors: &mut Floors) -> Result<(), Error> {
        let mut trials = trials(&self.instance.processors).into_iter().peekable();
        let (mut rng, mut has_floor) = (Xoshiro256PlusPlus::seed_from_u64(1), false);
        loop {
            if !has_floor {
                let mut part = self.meter.part(self.meter.remaining() / 3);
                let (floor, is_finished) = floors.thorough(&mut part);
                has_floor = is_finished;
                self.best.prove(floor, &mut self.meter);
                self.meter.spend_part(&part);
            }
            let until = self.meter.spent() + self.meter.remaining() / 3;
            while self.meter.running()
                && let Some((scheduler, speeds)) = trials.next_if(|_| self.meter.spent() < until)
            {
                self.try_scheduler(scheduler, &speeds)?;
            }
            if !has_floor || trials.peek().is_some() {
                self.meter.skip_stage();
            }
            self.shorten()?;
            self.move_tasks(&mut rng);
            if !self.meter.next_round() {
                return Ok(());
            }
        }
    }

    /// Chooses a mapping's frequencies, and makes it the current mapping if it is no worse. Returns whether it is
    /// better by more than `LEAST_GAIN`.
    fn offer(&mut self, mapping: Mapping) -> bool {
        let size =
            mapping.sequence.len() + mapping.graph().edges().len() + mapping.processors().len();
        self.meter.spend(200 + 15 * size);
        let Some(candidate) = self.scale(mapping) else { return false };
        let ((is_late, cost), to_beat) = (candidate.cost(), self.current.cost());
        if (is_late, cost) <= to_beat {
            if candidate.plan.is_some() {
                self.best.offer(cost, || candidate.plan.clone(), &mut self.meter);
            }
            self.current = candidate;
        }
        (is_late, cost * (1.0 + LEAST_GAIN)) < to_beat
    }

    /// Chooses the frequencies for a mapping, unless the mapping is late. `None` if the meter stops first.
    fn scale(&mut self, mapping: Mapping) -> Option<Candidate> {
        self.meter.has_time_for(plan_steps(&mapping)).then_some(())?;
        if valid_deadline("deadline", self.deadline, mapping.makespan()).is_err() {
            let ends = mapping.latest_ends(0.0, |task| mapping.least_seconds(task));
            let longest_path_through =
                |(task, start)| start + mapping.least_seconds(task) - ends[task];
            let urgency =
                mapping.full_speed_starts().iter().enumerate().map(longest_path_through).collect();
            return Some(Candidate { mapping, plan: None, urgency });
        }
        let end = self.deadline.max(mapping.makespan());
        let relaxed = Workload::new(&hardware::relaxed(&mapping), &mut self.meter).ok()??;
        let durations = TradeOff::new(&relaxed).solve(end, &mut self.meter)?;
        let planner = Planner { mapping: &mapping, deadline: self.deadline };
        let plan = planner.plan(&relaxed, &durations, &mut self.meter)?;
        Some(Candidate { mapping, plan: Some(Rc::new(plan)), urgency: durations.prices })
    }

    fn try_scheduler(
        &mut self,
        scheduler: Scheduler,
        speeds: &[(usize, f64)],
    ) -> Result<(), Error> {
        let steps = self.instance.graph.tasks().len() * (20 + 2 * speeds.len());
        if steps as u64 >= self.meter.remaining() {
            self.meter.end_round();
        } else if self.meter.has_time_for(steps + plan_steps(&self.current.mapping))
            && let Some(platform) = Platform::at(self.instance, speeds)
        {
            let mapping = scheduler.run(&platform, &mut self.meter)?.into_mapping()?;
            self.offer(mapping);
        }
        Ok(())
    }

    /// Tries the search for a short makespan, since a shorter one leaves more time to run slowly in.
    fn shorten(&mut self) -> Result<(), Error> {
        let (platform, scaling_steps) =
            (self.neighbours.platform, plan_steps(&self.current.mapping));
        let steps = platform.tasks() * (100 + 2 * platform.hosts());
        if 8 * steps as u64 > self.meter.remaining() {
            self.meter.skip_stage();
        } else if self.meter.running() && self.meter.has_time_for(steps + scaling_steps) {
            let work = (self.meter.remaining() / 2).min(5_000 * (platform.tasks() as u64).pow(2));
            let mut part = self.meter.part(work);
            part.clock.reserve(scaling_steps);
            let first = Scheduler::Heft.run(platform, &mut part)?;
            let mut search = search::Search::new(self.neighbours, first, part);
            search.shorten();
            if self.meter.spend_part(&search.meter) {
                self.offer(platform.mapping(search.best.plan())?);
            }
        }
        Ok(())
    }

    /// Tries random moves until many in a row have failed. Each move draws a task, with a preference for urgent ones.
    /// The task goes to a random processor, or just before or after a task that starts at about the same time, or swaps
    /// places with such a task.
    fn move_tasks(&mut self, rng: &mut Xoshiro256PlusPlus) {
        let (tasks, processors) =
            (self.instance.graph.tasks().len(), self.instance.processors.len());
        let mut below = |count: usize| (rng.random::<u64>() % count as u64) as usize;
        let patience = 30 * tasks * processors.min(8);
        let mut failures = 0;
        while failures < patience
            && self.meter.spend(10 * tasks)
            && self.meter.has_time_for(plan_steps(&self.current.mapping))
        {
            let (mut assignment, mut starts) =
                (self.current.mapping.assignment().to_vec(), self.current.starts());
            let by_start =
                (0..tasks).sorted_by(|&a, &b| starts[a].total_cmp(&starts[b])).collect_vec();
            let urgency = |&rank: &usize| self.current.urgency[by_start[rank]];
            let drawn = (0..=below(4)).map(|_| below(tasks));
            let rank = drawn.max_by(|a, b| urgency(a).total_cmp(&urgency(b))).unwrap_or(0);
            let reach = 2 * self.current.mapping.processors_used();
            let near = rank.saturating_sub(reach)..tasks.min(rank + reach + 1);
            let (task, other) = (by_start[rank], by_start[near.start + below(near.len())]);
            match below(4) {
                0 => assignment[task] = below(processors),
                side @ (1 | 2) => {
                    assignment[task] = assignment[other];
                    starts[task] =
                        if side == 1 { starts[other].next_down() } else { starts[other].next_up() };
                }
                _ => {
                    assignment.swap(task, other);
                    starts.swap(task, other);
                }
            }
            let sequence = self.instance.graph.order_by(|task| starts[task]);
            // This fails if a task is barred from its new processor.
            let moved = Mapping::in_sequence(self.instance, &assignment, &sequence);
            failures = if moved.is_ok_and(|moved| self.offer(moved)) { 0 } else { failures + 1 };
        }
    }
}
