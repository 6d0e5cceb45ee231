//! A schedule that grows by one task at a time.

use std::cell::OnceCell;
use std::fmt::{self, Debug};

use itertools::{Either, Itertools};
use loadplan_core::InputError;

use super::arrivals::{Arrivals, Output, arrival_on};
use super::costs::{Costs, host_of, require_task};
use super::gaps::Gaps;
use crate::makespan::platform::{Arrangement, Platform};
use crate::{Error, Mapping};

/// The tasks that a list scheduler has placed so far. A task is *ready* if all its parents are placed and it is not.
///
/// A call that fails changes nothing. To look ahead, clone the schedule and place tasks in the clone.
///
/// Its times are those of transfers that never meet. On a [`Network`](crate::Network) with sharing, only the finished
/// [`Mapping`] has the true times.
///
/// # Example
/// This is HEFT.
/// ```
/// # use dvfs::*;
/// # let (graph, processors) = (generate::random_graph(50, 1)?, [Processor::crusoe(), Processor::xscale()]);
/// let costs = Costs::new(&graph, &processors)?;
/// let mut schedule = PartialSchedule::filling_gaps(&costs);
/// for task in costs.highest_first(&costs.upward_ranks())? {
///     let slot = schedule.best_slot(task)?;
///     schedule.place(task, slot.processor())?;
/// }
/// assert_eq!(schedule.into_mapping()?, Scheduler::Heft.map(&graph, &processors)?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct PartialSchedule<'a> {
    pub(super) platform: &'a Platform,
    /// By host.
    timetables: Vec<Gaps>,
    /// By task.
    states: Vec<State>,
    /// By task. An entry means something only once the task is placed.
    outputs: Vec<Output>,
    /// In no particular order.
    ready: Vec<ReadyTask>,
    /// Each (start, task), in the order of placing.
    starts: Vec<(f64, usize)>,
    makespan: f64,
}

#[derive(Clone, Copy)]
enum State {
    Waiting {
        unplaced_parents: u32,
    },
    /// `position` is the task's index in `ready`.
    Ready {
        position: u32,
    },
    /// `turn` is the task's index in `starts`.
    Placed {
        turn: u32,
    },
}

#[derive(Clone)]
struct ReadyTask {
    task: usize,
    /// Worked out when first needed, since a table for every ready task and host may not fit in memory.
    arrivals: OnceCell<Arrivals>,
}

/// Where and when a task runs, or would run if it were placed next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    processor: usize,
    start: f64,
    end: f64,
}

impl Slot {
    /// The processor.
    pub fn processor(&self) -> usize {
        self.processor
    }

    /// The earliest time at which the task's inputs have arrived and the processor is free for long enough.
    pub fn start(&self) -> f64 {
        self.start
    }

    /// The start plus the task's time on the processor.
    pub fn end(&self) -> f64 {
        self.end
    }
}

impl<'a> PartialSchedule<'a> {
    /// An empty schedule in which a task goes into the first idle gap of its processor that is long enough.
    pub fn filling_gaps(costs: &'a Costs) -> Self {
        Self::new(&costs.platform, true)
    }

    /// An empty schedule in which a task always goes after the last task of its processor.
    pub fn appending(costs: &'a Costs) -> Self {
        Self::new(&costs.platform, false)
    }

    pub(crate) fn new(platform: &'a Platform, fills_gaps: bool) -> Self {
        let least = |values: &[f64]| values.iter().copied().fold(f64::INFINITY, f64::min);
        let (hosts, tasks) = (0..platform.hosts(), platform.tasks());
        let shortest_tasks = match platform.uniform_cycles().map(least) {
            _ if !fills_gaps => vec![f64::INFINITY; hosts.len()],
            Some(cycles) => hosts.map(|host| cycles / platform.cycles_per_second(host)).collect(),
            None => vec![least(&platform.least_seconds()); hosts.len()],
        };
        let gaps = |(host, shortest_task)| Gaps::new(platform.free_from(host), shortest_task);
        let mut ready = Vec::new();
        let state = |task| state_of(task, platform.graph().parents(task).len() as u32, &mut ready);
        Self {
            platform,
            timetables: shortest_tasks.into_iter().enumerate().map(gaps).collect(),
            states: (0..tasks).map(state).collect(),
            outputs: vec![Output::default(); tasks],
            ready,
            starts: Vec::with_capacity(tasks),
            makespan: 0.0,
        }
    }

    /// The ready tasks, by rising index. There are none once every task is placed.
    pub fn ready_tasks(&self) -> Vec<usize> {
        self.ready.iter().map(|ready| ready.task).sorted_unstable().collect()
    }

    /// Whether the task is ready. One that does not exist is not.
    pub fn is_ready(&self, task: usize) -> bool {
        matches!(self.states.get(task), Some(State::Ready { .. }))
    }

    /// The task's earliest start and end on the processor.
    ///
    /// # Errors
    /// Unless the task is ready and may run on the processor.
    pub fn slot(&self, task: usize, processor: usize) -> Result<Slot, Error> {
        let (position, host) = (self.position(task)?, self.usable_host(task, processor)?);
        Ok(self.slot_from(self.arrival(position, host), task, host))
    }

    /// The task's slot on each processor that can run it. The fastest processor comes first, but a pinned task keeps the
    /// order of its pins.
    ///
    /// # Errors
    /// Unless the task is ready.
    pub fn slots(&self, task: usize) -> Result<impl Iterator<Item = Slot>, Error> {
        let position = self.position(task)?;
        let slots = match self.platform.pinned_hosts(task) {
            Some(pinned) => Either::Left(
                pinned.map(move |host| self.slot_from(self.arrival(position, host), task, host)),
            ),
            None => Either::Right((0..self.platform.hosts()).map(self.slot_by_host(task)?)),
        };
        Ok(slots.filter(|slot| slot.end.is_finite()))
    }

    /// The first of the task's [`slots`](Self::slots) that ends soonest.
    ///
    /// # Errors
    /// Unless the task is ready.
    pub fn best_slot(&self, task: usize) -> Result<Slot, Error> {
        self.best_slot_with(task, |_| 0.0)
    }

    /// The first of the task's [`slots`](Self::slots) whose end plus `penalty(processor)` is least. An infinite penalty
    /// rules a processor out.
    ///
    /// # Errors
    /// If the task is not ready, a penalty is NaN, or every processor is ruled out.
    pub fn best_slot_with(
        &self,
        task: usize,
        penalty: impl Fn(usize) -> f64,
    ) -> Result<Slot, Error> {
        let position = self.position(task)?;
        if let Some(pinned) = self.platform.pinned_hosts(task) {
            return self.best_slot_among(task, pinned, penalty);
        }
        let arrivals = self.arrivals(position);
        self.cheapest_slot(task, 0..self.platform.hosts(), |host| arrivals.on(host), penalty)
    }

    /// Puts the task into its [`slot`](Self::slot) on the processor, and returns that slot.
    ///
    /// # Errors
    /// Unless the task is ready and may run on the processor.
    pub fn place(&mut self, task: usize, processor: usize) -> Result<Slot, Error> {
        let (position, host) = (self.position(task)?, self.usable_host(task, processor)?);
        let seconds = self.platform.seconds(task, host);
        let opening = self.timetables[host].earliest(self.arrival(position, host), seconds);
        let (start, end) = (opening.start, opening.start + seconds);
        self.timetables[host].book(opening, seconds);
        self.outputs[task] = Output { host, end };
        self.makespan = self.makespan.max(end);

        self.states[task] = State::Placed { turn: self.starts.len() as u32 };
        self.starts.push((start, task));
        self.ready.swap_remove(position);
        if let Some(moved) = self.ready.get(position) {
            self.states[moved.task] = State::Ready { position: position as u32 };
        }
        for child in
            self.platform.graph().adjacency.children.of(task).iter().map(|&child| child as usize)
        {
            if let State::Waiting { unplaced_parents } = self.states[child] {
                self.states[child] = state_of(child, unplaced_parents - 1, &mut self.ready);
            }
        }
        Ok(Slot { processor, start, end })
    }

    /// The slot of a task that is placed, or `None` for any other.
    pub fn placed(&self, task: usize) -> Option<Slot> {
        let State::Placed { turn } = *self.states.get(task)? else { return None };
        let (Output { host, end }, (start, _)) = (self.outputs[task], self.starts[turn as usize]);
        Some(Slot { processor: self.platform.processor(host), start, end })
    }

    /// The time from which the processor has nothing more to do.
    ///
    /// # Errors
    /// If the processor does not exist.
    pub fn free_from(&self, processor: usize) -> Result<f64, Error> {
        Ok(self.timetables[host_of(self.platform, processor)?].free_from)
    }

    /// The latest end of a placed task.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// The finished mapping.
    ///
    /// # Errors
    /// If a task is not placed.
    pub fn into_mapping(self) -> Result<Mapping, Error> {
        let instance = &self.platform.instance;
        if let Some(task) = self.ready.iter().map(|ready| ready.task).min() {
            let value = format!("without {}", instance.graph.describe(task));
            let remedy =
                format!("place all {} tasks, not {}", self.states.len(), self.starts.len());
            return Err(InputError::new("the schedule", value, remedy).into());
        }
        let (mut orders, mut starts) =
            (vec![Vec::new(); instance.processors.len()], vec![0.0; self.outputs.len()]);
        for &(start, task) in &self.starts {
            orders[self.platform.processor(self.outputs[task].host)].push((start, task));
            starts[task] = start;
        }
        let orders = orders.into_iter().map(|order| self.by_time(order).collect_vec()).collect();
        match self.platform.is_at_full_speed() {
            true => Mapping::with_known_starts(instance, orders, starts, self.makespan),
            false => Mapping::of_orders(instance, orders),
        }
    }

    /// Every task must be placed.
    pub(crate) fn into_arrangement(mut self) -> Arrangement {
        let starts = std::mem::take(&mut self.starts);
        Arrangement {
            hosts: self.outputs.iter().map(|output| output.host as u32).collect(),
            sequence: self.by_time(starts).map(|task| task as u32).collect(),
        }
    }

    /// As [`best_slot_with`](Self::best_slot_with), on only a few hosts.
    pub(super) fn best_slot_among(
        &self,
        task: usize,
        hosts: impl Iterator<Item = usize>,
        penalty: impl Fn(usize) -> f64,
    ) -> Result<Slot, Error> {
        let position = self.position(task)?;
        self.cheapest_slot(task, hosts, |host| self.arrival(position, host), penalty)
    }

    /// Gives the task's slot on any host. The slot ends at infinity where the task may not run.
    #[inline]
    pub(super) fn slot_by_host(&self, task: usize) -> Result<impl Fn(usize) -> Slot, InputError> {
        let arrivals = self.arrivals(self.position(task)?);
        Ok(move |host| self.slot_from(arrivals.on(host), task, host))
    }

    #[inline]
    fn cheapest_slot(
        &self,
        task: usize,
        hosts: impl Iterator<Item = usize>,
        arrival: impl Fn(usize) -> f64,
        penalty: impl Fn(usize) -> f64,
    ) -> Result<Slot, Error> {
        let (mut least_cost, mut best) = (f64::INFINITY, None);
        for host in hosts {
            let (processor, seconds) =
                (self.platform.processor(host), self.platform.seconds(task, host));
            if seconds == f64::INFINITY {
                continue;
            }
            let (arrival, penalty) = (arrival(host), penalty(processor));
            if penalty.is_nan() {
                return Err(self.refuse_penalty(task, format!("NaN on processor {processor}")));
            }
            // The first test saves the search for a gap on most hosts.
            if arrival + seconds + penalty < least_cost
                && let start = self.timetables[host].earliest(arrival, seconds).start
                && start + seconds + penalty < least_cost
            {
                least_cost = start + seconds + penalty;
                best = Some(Slot { processor, start, end: start + seconds });
            }
        }
        best.ok_or_else(|| self.refuse_penalty(task, "infinite wherever it can run".into()))
    }

    #[cold]
    fn refuse_penalty(&self, task: usize, value: String) -> Error {
        let error = InputError::new(
            "penalty",
            value,
            "give a finite one for some processor, and never NaN",
        );
        error.about(self.platform.graph().describe(task)).into()
    }

    #[inline]
    fn slot_from(&self, arrival: f64, task: usize, host: usize) -> Slot {
        let seconds = self.platform.seconds(task, host);
        let start = self.timetables[host].earliest(arrival, seconds).start;
        Slot { processor: self.platform.processor(host), start, end: start + seconds }
    }

    #[inline]
    fn arrivals(&self, position: usize) -> &Arrivals {
        let ReadyTask { task, arrivals } = &self.ready[position];
        arrivals.get_or_init(|| Arrivals::new(self.platform, &self.outputs, *task))
    }

    /// The arrival on one host, without working out those on all the others.
    #[inline]
    fn arrival(&self, position: usize, host: usize) -> f64 {
        let ReadyTask { task, arrivals } = &self.ready[position];
        match arrivals.get() {
            Some(arrivals) => arrivals.on(host),
            None => arrival_on(self.platform, &self.outputs, *task, host),
        }
    }

    /// The task's index in `ready`, or why it is not ready.
    #[inline]
    fn position(&self, task: usize) -> Result<usize, InputError> {
        match self.states.get(task) {
            Some(&State::Ready { position }) => Ok(position as usize),
            _ => require_task(self.platform, task).and_then(|()| Err(self.why_not_ready(task))),
        }
    }

    #[cold]
    fn why_not_ready(&self, task: usize) -> InputError {
        let graph = self.platform.graph();
        let mut parents = graph.parents(task).iter().map(|link| link.task as usize);
        let remedy = match parents.find(|&parent| self.placed(parent).is_none()) {
            Some(parent) => format!("place its parent, {}, first", graph.describe(parent)),
            None => "it is placed already, and no task runs twice".into(),
        };
        InputError::new("task", task, remedy)
    }

    #[inline]
    fn usable_host(&self, task: usize, processor: usize) -> Result<usize, InputError> {
        let host = host_of(self.platform, processor)?;
        if self.platform.seconds(task, host).is_finite() {
            return Ok(host);
        }
        let remedy =
            format!("{}, so give it another", self.platform.instance.why_barred(task, processor));
        Err(InputError::new("processor", processor, remedy)
            .about(self.platform.graph().describe(task)))
    }

    /// The tasks by start and then by end. The sort is stable, so empty tasks at one instant stay after their parents.
    fn by_time(&self, mut starts: Vec<(f64, usize)>) -> impl Iterator<Item = usize> + use<> {
        let end = |task: usize| self.outputs[task].end;
        starts.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| end(a.1).total_cmp(&end(b.1))));
        starts.into_iter().map(|(_, task)| task)
    }
}

/// The state of a task that is not placed. A task that waits for no parent joins `ready`.
#[inline]
fn state_of(task: usize, unplaced_parents: u32, ready: &mut Vec<ReadyTask>) -> State {
    if unplaced_parents > 0 {
        return State::Waiting { unplaced_parents };
    }
    ready.push(ReadyTask { task, arrivals: OnceCell::new() });
    State::Ready { position: ready.len() as u32 - 1 }
}

impl Debug for PartialSchedule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slots = self.starts.iter().filter_map(|&(_, task)| Some((task, self.placed(task)?)));
        f.debug_map().entries(slots).finish()
    }
}
