//! Chooses the mapping as well as the frequencies.
//!
//! Each candidate mapping is scaled optimally, and the prices that this gives show which tasks hold
//! the others up. Those are moved most often. A mapping on time always beats a late one, and a move
//! is kept if it is no worse. See `docs/methods.md`.

use std::collections::BTreeMap;
use std::rc::Rc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Incumbent, Meter, Sense, guard};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::bounds;
use super::hardware::{self, Planner};
use super::min_energy::min_energy;
use super::switching::plan_steps;
use super::trade_off::TradeOff;
use super::workload::Workload;
use crate::graph::instance::Instance;
use crate::graph::mapping::valid_deadline;
use crate::makespan::bound::{self, Branching, Paths};
use crate::makespan::first_plan::first_plan_meter;
use crate::makespan::neighbours::Neighbours;
use crate::makespan::platform::Platform;
use crate::makespan::search;
use crate::{Budget, Error, Mapping, Plan, Processor, Scheduler, Solution, TaskGraph};

/// About a second. A large graph gets more, for a few trials.
const DEFAULT_WORK: u64 = 200_000_000;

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
/// [`Scheduler::map`], or if a task without a profile could run on a processor without a table of powers.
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
    let paths = Paths::new(&neighbours);
    let least_makespan = paths.floor(&platform);
    let infeasible = |makespan| Error::Infeasible { deadline, makespan, bound: least_makespan };
    valid_deadline("deadline", deadline, least_makespan)
        .map_err(|_| infeasible(mapping.makespan()))?;

    let plan = match min_energy(&mapping, deadline, &meter.clock.budget()) {
        Ok(first) => Some(Rc::new(first.into_plan())),
        Err(Error::Infeasible { .. }) => None,
        Err(error) => return Err(error),
    };
    let mut best = Incumbent::empty(Sense::Minimize);
    // The floors leave out the platform, and let every processor wait on its least power.
    let relaxed = &*hardware::relaxed_processors(processors);
    let platform_joules = graph.platform_watts() * least_makespan * (1.0 - 1e-8);
    let instance = &platform.instance;
    let floor = match can_pool_cycles(instance) {
        true => bounds::pooled(graph, relaxed, deadline, &paths.margins),
        false => {
            let steps =
                tasks * processors.len() + Workload::most_steps(&mapping) * processors.len();
            bounds::by_groups(
                instance,
                relaxed,
                deadline,
                &paths,
                1,
                &mut first_plan_meter(steps, &meter),
            )
        }
    };
    best.prove(floor + platform_joules, &mut meter);
    if let Some(plan) = &plan {
        best.offer(plan.energy().joules(), || Some(plan.clone()), &mut meter);
    }
    let current = Candidate { mapping, plan, urgency: vec![0.0; tasks] };
    let mut search = Search {
        graph,
        processors,
        relaxed,
        platform_joules,
        deadline,
        neighbours: &neighbours,
        paths,
        meter,
        best,
        current,
    };
    search.run()?;

    let Search { mut meter, best, current, .. } = search;
    let plan = best.plan().clone().ok_or_else(|| infeasible(current.mapping.makespan()))?;
    let joules = best.objective();
    drop(current);
    Ok(best.finish(&mut meter, |shared| {
        drop(shared);
        (Rc::unwrap_or_clone(plan), joules)
    }))
}

/// Accepts processors on which the power of every task is known, wherever it may be put.
fn require_powers(instance: &Instance) -> Result<(), InputError> {
    let without_table = (0..instance.processors.len())
        .filter(|&processor| !instance.processors[processor].has_table());
    let unlike = BTreeMap::from_iter(
        without_table.rev().map(|processor| (instance.timings[processor], processor)),
    );
    let tasks = instance.graph.tasks().iter().positions(|task| task.profile().is_none());
    (tasks.cartesian_product(unlike.values().copied()))
        .filter(|&(task, processor)| instance.seconds(task, processor).is_finite())
        .try_for_each(|(task, processor)| instance.require_power(task, processor))
}

/// Whether all tasks are only so many cycles, which any processor can do at any of its operating points.
fn can_pool_cycles(instance: &Instance) -> bool {
    instance.uniform_cycles.is_some()
        && instance.graph.index.all_follow_the_clock()
        && instance.processors.iter().all(Processor::has_table)
}

struct Candidate {
    mapping: Mapping,
    /// `None` if the mapping misses the deadline.
    plan: Option<Rc<Plan>>,
    /// By task: its price or, in a late mapping, the longest path through it.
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
    relaxed: &'a [Processor],
    platform_joules: f64,
    deadline: f64,
    neighbours: &'a Neighbours<'a>,
    paths: Paths,
    meter: Meter,
    best: Incumbent<Option<Rc<Plan>>>,
    /// Where the moves go on from: the latest mapping that is as good as any.
    current: Candidate,
}

impl Search<'_> {
    fn run(&mut self) -> Result<(), Error> {
        let (mut trials, mut has_floor) = (self.trials().into_iter().peekable(), false);
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        loop {
            has_floor = has_floor || self.raise_floor();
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

    /// Proves the floors that take some work, and says whether a third of the round was enough.
    fn raise_floor(&mut self) -> bool {
        let Self { graph, relaxed: processors, platform_joules, deadline, .. } = *self;
        let (platform, mut part) =
            (self.neighbours.platform, self.meter.part(self.meter.remaining() / 3));
        if bound::can_branch(platform)
            && part.afford(2 * platform.pass_steps() * platform.hosts())
            && let Some(margins) = Branching::new(self.neighbours).margins(deadline * (1.0 + 1e-8))
        {
            self.paths.margins = margins;
            if can_pool_cycles(&platform.instance) {
                self.best.prove(
                    bounds::pooled(graph, processors, deadline, &self.paths.margins)
                        + platform_joules,
                    &mut self.meter,
                );
            }
        }
        let floor = match can_pool_cycles(&platform.instance) {
            true => bounds::by_paths(graph, processors, deadline, &mut part),
            false => part.running().then(|| {
                bounds::by_groups(
                    &platform.instance,
                    processors,
                    deadline,
                    &self.paths,
                    60,
                    &mut part,
                )
            }),
        };
        floor.iter().for_each(|&floor| self.best.prove(floor + platform_joules, &mut self.meter));
        self.meter.spend_part(&part);
        floor.is_some()
    }

    /// Goes on from a mapping that is no worse than the best, and says whether it is clearly better.
    fn offer(&mut self, mapping: Mapping) -> bool {
        let size = self.graph.tasks().len() + self.graph.edges().len() + self.processors.len();
        self.meter.spend(200 + 15 * size);
        let Some(candidate) = self.scale(mapping) else { return false };
        let ((is_late, cost), to_beat) = (candidate.cost(), self.current.cost());
        if (is_late, cost) <= to_beat {
            if candidate.plan.is_some() {
                self.best.offer(cost, || candidate.plan.clone(), &mut self.meter);
            }
            self.current = candidate;
        }
        (is_late, cost * (1.0 + 1e-7)) < to_beat
    }

    /// `None` if the meter stops first.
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
        let horizon = self.deadline.max(mapping.makespan());
        let relaxed = Workload::new(&hardware::relaxed(&mapping), &mut self.meter).ok()??;
        let durations = TradeOff::new(&relaxed).solve(horizon, &mut self.meter)?;
        let plan = Planner { mapping: &mapping, deadline: self.deadline }.plan(
            &relaxed,
            &durations,
            &mut self.meter,
        )?;
        Some(Candidate { mapping, plan: Some(Rc::new(plan)), urgency: durations.prices })
    }

    fn try_scheduler(
        &mut self,
        scheduler: Scheduler,
        speeds: &[(usize, f64)],
    ) -> Result<(), Error> {
        let steps = self.graph.tasks().len() * (20 + 2 * speeds.len());
        if steps as u64 >= self.meter.remaining() {
            self.meter.end_round();
        } else if self.meter.has_time_for(steps + plan_steps(&self.current.mapping))
            && let Some(platform) = Platform::at(&self.neighbours.platform.instance, speeds)
        {
            let mapping = scheduler.run(&platform, &mut self.meter)?.into_mapping()?;
            self.offer(mapping);
        }
        Ok(())
    }

    /// A shorter makespan leaves more time to run slowly in.
    fn shorten(&mut self) -> Result<(), Error> {
        let (platform, scaling_steps) =
            (self.neighbours.platform, plan_steps(&self.current.mapping));
        let steps = platform.tasks() * (100 + 2 * platform.hosts());
        if 8 * steps as u64 > self.meter.remaining() {
            self.meter.skip_stage();
        } else if self.meter.running() && self.meter.has_time_for(steps + scaling_steps) {
            let mut part = self
                .meter
                .part((self.meter.remaining() / 2).min(5_000 * (platform.tasks() as u64).pow(2)));
            part.clock.reserve(scaling_steps);
            let mut search = search::Search::new(
                self.neighbours,
                Scheduler::Heft.run(platform, &mut part)?,
                part,
            );
            search.shorten();
            if self.meter.spend_part(&search.meter) {
                self.offer(platform.mapping(search.best.plan())?);
            }
        }
        Ok(())
    }

    /// Each scheduler to try, with the processors that it may use and their hertz.
    fn trials(&self) -> Vec<(Scheduler, Vec<(usize, f64)>)> {
        let processors = self.processors;
        let highest = processors.iter().map(|p| p.hull.highest_price()).fold(0.0, f64::max);
        // At one price on time, unlike processors run at the speeds that they would in a plan.
        let at_price = |price: f64, order: &[usize]| {
            let hertz = |host: &Processor| {
                host.hull.point_at_price(price).map_or(host.full_speed_hertz(), |point| point.hertz)
            };
            order.iter().map(|&index| (index, hertz(&processors[index]))).collect_vec()
        };
        let by = |key: &dyn Fn(&Processor) -> f64| {
            let places = 0..processors.len();
            places
                .sorted_by(|&a, &b| key(&processors[a]).total_cmp(&key(&processors[b])))
                .collect_vec()
        };
        let thrifty = by(&|p| {
            p.hull.points().first().map_or(0.0, |&point| p.hull.joules_per_cycle(point))
                / p.work_per_cycle()
        });
        let fast = by(&|p| -p.cycles_per_second());
        let prices = [f64::INFINITY, highest / 3.0, highest / 10.0, highest / 30.0, 0.0];

        let mut trials = prices.map(|price| (Scheduler::Heft, at_price(price, &thrifty))).to_vec();
        let all = at_price(f64::INFINITY, &fast);
        trials.extend(
            [Scheduler::List, Scheduler::Lpt, Scheduler::Spt, Scheduler::Heft, Scheduler::Cpop]
                .map(|scheduler| (scheduler, all.clone())),
        );
        let fewer = std::iter::successors(Some(processors.len()), |count| Some(count * 3 / 4));
        let counts = fewer.skip(1).take_while(|&count| count > 0).collect_vec();
        for (price, &count, order) in itertools::iproduct!(prices, &counts, [&thrifty, &fast]) {
            trials.push((Scheduler::Heft, at_price(price, &order[..count])));
        }
        let mut distinct = Vec::new();
        for trial in trials {
            if !distinct.contains(&trial) {
                distinct.push(trial);
            }
        }
        distinct
    }

    /// Gives an urgent task to another processor, or trades it for one that starts at about the
    /// same time, or changes its turn.
    fn move_tasks(&mut self, rng: &mut Xoshiro256PlusPlus) {
        let (tasks, processors) = (self.graph.tasks().len(), self.processors.len());
        let mut below = |count: usize| (rng.random::<u64>() % count as u64) as usize;
        let patience = 30 * tasks * processors.min(8);
        let mut failures = 0;
        while failures < patience
            && self.meter.spend(10 * tasks)
            && self.meter.has_time_for(plan_steps(&self.current.mapping))
        {
            let (mut hosts, mut starts) =
                (self.current.mapping.assignment().to_vec(), self.current.starts());
            let by_start =
                (0..tasks).sorted_by(|&a, &b| starts[a].total_cmp(&starts[b])).collect_vec();
            let urgency = |&place: &usize| self.current.urgency[by_start[place]];
            let drawn = (0..=below(4)).map(|_| below(tasks));
            let place = drawn.max_by(|a, b| urgency(a).total_cmp(&urgency(b))).unwrap_or(0);
            let reach = 2 * self.current.mapping.processors_used();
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
            let sequence = self.graph.order_by(|task| starts[task]);
            // This fails if a task is barred from its new processor.
            let moved = Mapping::in_sequence(&self.neighbours.platform.instance, &hosts, &sequence);
            failures = if moved.is_ok_and(|moved| self.offer(moved)) { 0 } else { failures + 1 };
        }
    }
}
