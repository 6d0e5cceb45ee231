//! A schedule that grows by one task at a time.

use std::cell::{Cell, OnceCell};
use std::fmt::{self, Debug};

use itertools::{Either, Itertools};
use loadplan_core::InputError;

use super::arrivals::{Arrivals, Output, arrival_on};
use super::costs::{Costs, host_of, require_task};
use super::frontier::Frontier;
use super::gaps::{Gaps, Opening};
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
    outputs: Vec<Output>,
    /// By task.
    starts: Vec<f64>,
    /// The tasks in the order of placing.
    order: Vec<usize>,
    makespan: f64,
    /// Made when first asked for, since keeping it would slow a scheduler with a fixed order by a fifth.
    frontier: OnceCell<Frontier>,
    /// The (task, host, opening) of the latest best slot. It is usually placed next, and need not be found again.
    latest_best: Cell<Option<(usize, usize, Opening)>>,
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
        Self {
            platform,
            timetables: shortest_tasks.into_iter().enumerate().map(gaps).collect(),
            outputs: vec![Output { host: 0, end: f64::INFINITY }; tasks],
            starts: vec![0.0; tasks],
            order: Vec::with_capacity(tasks),
            makespan: 0.0,
            frontier: OnceCell::new(),
            latest_best: Cell::new(None),
        }
    }

    /// The ready tasks, by rising index. There are none once every task is placed.
    pub fn ready_tasks(&self) -> Vec<usize> {
        self.frontier().ready.iter().copied().collect()
    }

    /// Whether the task is ready. One that does not exist is not.
    pub fn is_ready(&self, task: usize) -> bool {
        self.frontier().ready.contains(&task)
    }

    /// The task's earliest start and end on the processor.
    ///
    /// # Errors
    /// Unless the task is ready and may run on the processor.
    pub fn slot(&self, task: usize, processor: usize) -> Result<Slot, Error> {
        let (host, opening) = self.opening(task, processor)?;
        Ok(Slot {
            processor,
            start: opening.start,
            end: opening.start + self.platform.seconds(task, host),
        })
    }

    /// The task's slot on each processor that can run it. The fastest processor comes first, but a pinned task keeps the
    /// order of its pins.
    ///
    /// # Errors
    /// Unless the task is ready.
    pub fn slots(&self, task: usize) -> Result<impl Iterator<Item = Slot>, Error> {
        let arrivals = self.arrivals(task)?;
        let hosts = match self.platform.pinned_hosts(task) {
            Some(pinned) => Either::Left(pinned),
            None => Either::Right(0..self.platform.hosts()),
        };
        Ok(hosts
            .map(move |host| self.slot_after(&arrivals, task, host))
            .filter(|slot| slot.end.is_finite()))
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
        self.require_unplaced(task)?;
        if let Some(pinned) = self.platform.pinned_hosts(task) {
            return self.best_slot_among(task, pinned, penalty);
        }
        let arrivals = self.arrivals(task)?;
        self.cheapest_slot(task, 0..self.platform.hosts(), |host| arrivals.on(host), penalty)
    }

    /// Puts the task into its [`slot`](Self::slot) on the processor, and returns that slot.
    ///
    /// # Errors
    /// Unless the task is ready and may run on the processor.
    pub fn place(&mut self, task: usize, processor: usize) -> Result<Slot, Error> {
        let (host, opening) = match self.latest_best.take() {
            Some((best_task, host, opening))
                if (best_task, self.platform.processor(host)) == (task, processor) =>
            {
                (host, opening)
            }
            _ => self.opening(task, processor)?,
        };
        let seconds = self.platform.seconds(task, host);
        let (start, end) = (opening.start, opening.start + seconds);
        self.timetables[host].book(opening, seconds);
        (self.starts[task], self.outputs[task]) = (start, Output { host, end });
        self.order.push(task);
        self.makespan = self.makespan.max(end);
        if let Some(frontier) = self.frontier.get_mut() {
            frontier.place(self.platform.graph(), task);
        }
        Ok(Slot { processor, start, end })
    }

    /// The slot of a task that is placed, or `None` for any other.
    pub fn placed(&self, task: usize) -> Option<Slot> {
        let &Output { host, end } =
            self.outputs.get(task).filter(|output| output.end.is_finite())?;
        Some(Slot { processor: self.platform.processor(host), start: self.starts[task], end })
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
        if let Some(task) = self.outputs.iter().position(|output| output.end.is_infinite()) {
            let value = format!("without {}", instance.graph.describe(task));
            let remedy =
                format!("place all {} tasks, not {}", self.outputs.len(), self.order.len());
            return Err(InputError::new("the schedule", value, remedy).into());
        }
        let mut orders = vec![Vec::new(); instance.processors.len()];
        for &task in &self.order {
            orders[self.platform.processor(self.outputs[task].host)]
                .push((self.starts[task], task));
        }
        let orders = orders.into_iter().map(|order| self.by_time(order).collect_vec()).collect();
        match self.platform.is_at_full_speed() {
            true => Mapping::with_known_starts(instance, orders, self.starts, self.makespan),
            false => Mapping::of_orders(instance, orders),
        }
    }

    /// Every task must be placed.
    pub(crate) fn into_arrangement(self) -> Arrangement {
        let starts = self.order.iter().map(|&task| (self.starts[task], task)).collect();
        Arrangement {
            hosts: self.outputs.iter().map(|output| output.host as u32).collect(),
            sequence: self.by_time(starts).map(|task| task as u32).collect(),
        }
    }

    /// As [`best_slot_with`](Self::best_slot_with), on only a few hosts, for a task that exists and is not placed.
    pub(super) fn best_slot_among(
        &self,
        task: usize,
        hosts: impl Iterator<Item = usize>,
        penalty: impl Fn(usize) -> f64,
    ) -> Result<Slot, Error> {
        let arrival = |host| arrival_on(self.platform, &self.outputs, task, host);
        let best = self.cheapest_slot(task, hosts, arrival, penalty);
        best.map_err(|error| self.unplaced_parent(task).map_or(error, Error::from))
    }

    /// When the inputs of a ready task reach each host. That does not change while other tasks are placed.
    #[inline]
    pub(super) fn arrivals(&self, task: usize) -> Result<Arrivals, InputError> {
        self.require_unplaced(task)?;
        let arrivals = Arrivals::new(self.platform, &self.outputs, task);
        self.require_parents(task, arrivals.on(0))?;
        Ok(arrivals)
    }

    /// The slot ends at infinity where the task may not run.
    #[inline]
    pub(super) fn slot_after(&self, arrivals: &Arrivals, task: usize, host: usize) -> Slot {
        let seconds = self.platform.seconds(task, host);
        let start = self.timetables[host].earliest(arrivals.on(host), seconds).start;
        Slot { processor: self.platform.processor(host), start, end: start + seconds }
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
            let (arrival, seconds) = (arrival(host), self.platform.seconds(task, host));
            let penalty = penalty(self.platform.processor(host));
            // This saves the search for a gap on most hosts.
            if arrival + seconds + penalty >= least_cost {
                continue;
            }
            let opening = self.timetables[host].earliest(arrival, seconds);
            if opening.start + seconds + penalty < least_cost {
                (least_cost, best) = (opening.start + seconds + penalty, Some((host, opening)));
            } else if penalty.is_nan() && seconds.is_finite() {
                let value = format!("NaN on processor {}", self.platform.processor(host));
                return Err(self.refuse_penalty(task, value));
            }
        }
        let (host, opening) =
            best.ok_or_else(|| self.refuse_penalty(task, "infinite wherever it can run".into()))?;
        self.latest_best.set(Some((task, host, opening)));
        let end = opening.start + self.platform.seconds(task, host);
        Ok(Slot { processor: self.platform.processor(host), start: opening.start, end })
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

    /// The processor's host, and the task's earliest opening there.
    fn opening(&self, task: usize, processor: usize) -> Result<(usize, Opening), InputError> {
        self.require_unplaced(task)?;
        let host = host_of(self.platform, processor)?;
        let arrival = arrival_on(self.platform, &self.outputs, task, host);
        self.require_parents(task, arrival)?;
        let seconds = self.platform.seconds(task, host);
        if seconds.is_infinite() {
            let remedy = format!(
                "{}, so give it another",
                self.platform.instance.why_barred(task, processor)
            );
            return Err(InputError::new("processor", processor, remedy)
                .about(self.platform.graph().describe(task)));
        }
        Ok((host, self.timetables[host].earliest(arrival, seconds)))
    }

    fn frontier(&self) -> &Frontier {
        self.frontier.get_or_init(|| Frontier::new(self.platform.graph(), &self.order))
    }

    #[inline]
    fn require_unplaced(&self, task: usize) -> Result<(), InputError> {
        require_task(self.platform, task)?;
        match self.outputs[task].end.is_finite() {
            true => {
                Err(InputError::new("task", task, "it is placed already, and no task runs twice"))
            }
            false => Ok(()),
        }
    }

    /// An unplaced parent shows as an infinite `arrival` on any host, so the check needs no pass over the parents.
    #[inline]
    fn require_parents(&self, task: usize, arrival: f64) -> Result<(), InputError> {
        arrival.is_infinite().then(|| self.unplaced_parent(task)).flatten().map_or(Ok(()), Err)
    }

    #[cold]
    fn unplaced_parent(&self, task: usize) -> Option<InputError> {
        let graph = self.platform.graph();
        let mut parents = graph.parents(task).iter().map(|link| link.task as usize);
        let parent = parents.find(|&parent| self.placed(parent).is_none())?;
        Some(InputError::new(
            "task",
            task,
            format!("place its parent, {}, first", graph.describe(parent)),
        ))
    }

    /// The tasks by start and then by end. The sort is stable, so empty tasks at one instant stay after their parents.
    fn by_time(&self, mut starts: Vec<(f64, usize)>) -> impl Iterator<Item = usize> + use<> {
        let end = |task: usize| self.outputs[task].end;
        starts.sort_by(|a, b| a.0.total_cmp(&b.0).then_with(|| end(a.1).total_cmp(&end(b.1))));
        starts.into_iter().map(|(_, task)| task)
    }
}

impl Debug for PartialSchedule<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slots = self.order.iter().filter_map(|&task| Some((task, self.placed(task)?)));
        f.debug_map().entries(slots).finish()
    }
}
