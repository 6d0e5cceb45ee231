use std::fmt::{self, Display};
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::solver::{Figure, Meter, guard};
use loadplan_core::{InputError, Row, Span, Timeline};

use super::flat::Flat;
use super::follower::{Follower, Times, Turns};
use super::instance::Instance;
use super::labels::{processor_label, task_label, transfer_rows};
use super::limits::DEADLINE_TOLERANCE;
use super::task_graph::cycle_error;
use crate::{Error, Processor, Schedule, Spell, TaskGraph, Transfer};

/// A graph on its processors: which tasks each one runs, and in what order. Clones share their data.
///
/// Its times assume that data leaves for each node that needs it as soon as it is written.
#[derive(Clone, Debug)]
pub struct Mapping {
    pub(crate) instance: Instance,
    orders: Arc<[Vec<usize>]>,
    assignment: Arc<Vec<usize>>,
    /// All tasks, ordered so that each comes after the tasks that it waits for.
    pub(crate) sequence: Arc<Vec<usize>>,
    /// By task: the task before it on its processor.
    previous: Arc<Vec<Option<u32>>>,
    starts: Arc<Vec<f64>>,
    makespan: f64,
    /// The transfers, if they share links. Otherwise they follow from the starts.
    shared_transfers: Option<Arc<[Transfer]>>,
    /// Whether an edge keeps its delay even within one processor, as when a processor stands for several cores.
    delays_every_edge: bool,
}

impl PartialEq for Mapping {
    fn eq(&self, other: &Self) -> bool {
        (self.graph(), self.processors(), &self.orders)
            == (other.graph(), other.processors(), &other.orders)
    }
}

/// `after` starts at least `delay` after `before` has ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Wait {
    pub before: usize,
    pub after: usize,
    pub delay: f64,
}

impl Mapping {
    /// A mapping of your own: for each processor, its tasks in the order in which they run.
    ///
    /// # Errors
    /// [`Error::Input`] unless there is one list for each processor, and each task is listed once,
    /// for a processor that it can run on.
    /// [`Error::Cycle`] if the orders contradict the edges.
    ///
    /// # Example
    /// ```
    /// # use dvfs::{Edge, Mapping, Processor, Task, TaskGraph};
    /// let graph = TaskGraph::new([1e9, 2e9].map(Task::new), [Edge::new(0, 1).with_delay_seconds(0.5)])?;
    /// let processors = vec![Processor::xscale(); 2];
    /// assert_eq!(Mapping::new(&graph, &processors, [[0], [1]])?.makespan(), 3.5);
    /// assert_eq!(Mapping::new(&graph, &processors, [vec![0, 1], vec![]])?.makespan(), 3.0);
    /// # Ok::<(), dvfs::Error>(())
    /// ```
    pub fn new(
        graph: &TaskGraph,
        processors: &[Processor],
        orders: impl IntoIterator<Item = impl Into<Vec<usize>>>,
    ) -> Result<Self, Error> {
        let orders = orders.into_iter().take(processors.len() + 1).map(Into::into);
        Self::of_orders(&Instance::new(graph, processors)?, orders.collect())
    }

    /// A mapping from each task's processor. A processor runs its tasks by index, parents first.
    ///
    /// # Errors
    /// Unless each task has one processor, which exists and can run it.
    pub fn from_assignment(
        graph: &TaskGraph,
        processors: &[Processor],
        assignment: &[usize],
    ) -> Result<Self, Error> {
        let (instance, tasks) = (Instance::new(graph, processors)?, graph.tasks().len());
        guard::count("assignment.len()", assignment.len(), tasks..=tasks)?;
        if let Some(task) = assignment.iter().position(|&host| host >= processors.len()) {
            let field = format!("assignment[{task}]");
            guard::count(&field, assignment[task], 0..=processors.len() - 1)?;
        }
        Self::in_sequence(&instance, assignment, graph.topological_order())
    }

    /// Each processor runs its tasks in the order that they have in `sequence`.
    pub(crate) fn in_sequence(
        instance: &Instance,
        assignment: &[usize],
        sequence: &[usize],
    ) -> Result<Self, Error> {
        let mut orders = vec![Vec::new(); instance.processors.len()];
        sequence.iter().for_each(|&task| orders[assignment[task]].push(task));
        Self::of_orders(instance, orders)
    }

    pub(crate) fn of_orders(instance: &Instance, orders: Vec<Vec<usize>>) -> Result<Self, Error> {
        Ok(Self::without_starts(instance, orders)?.with_earliest_starts())
    }

    /// For a scheduler, which has worked out the times at full speed already, though without any sharing of links.
    pub(crate) fn with_known_starts(
        instance: &Instance,
        orders: Vec<Vec<usize>>,
        starts: Vec<f64>,
        makespan: f64,
    ) -> Result<Self, Error> {
        if instance.graph.shares_links() {
            return Self::of_orders(instance, orders);
        }
        Ok(Self { starts: starts.into(), makespan, ..Self::without_starts(instance, orders)? })
    }

    /// For a search that has followed these orders on the shared links already.
    pub(crate) fn with_known_times(
        flat: &Flat,
        orders: Vec<Vec<usize>>,
        times: Times,
    ) -> Result<Self, Error> {
        Ok(Self::without_starts(&flat.instance, orders)?.with_times(flat, times))
    }

    /// Each processor stands for all the cores on one clock, so an edge within it keeps its delay.
    pub(crate) fn on_clocks(instance: &Instance, orders: Vec<Vec<usize>>) -> Result<Self, Error> {
        Ok(Self { delays_every_edge: true, ..Self::without_starts(instance, orders)? }
            .with_earliest_starts())
    }

    /// The same times at other powers. The graph's tasks and edges, and the processors' speeds, must be as they were.
    pub(crate) fn with_powers(&self, graph: TaskGraph, processors: Vec<Processor>) -> Self {
        let mut mapping = self.clone();
        (mapping.instance.graph, mapping.instance.processors) = (graph, processors.into());
        mapping
    }

    fn without_starts(instance: &Instance, orders: Vec<Vec<usize>>) -> Result<Self, Error> {
        let (graph, count) = (&instance.graph, instance.processors.len());
        if orders.len() != count {
            let value = if orders.len() < count { "too short" } else { "too long" };
            let remedy = format!("give one list for each of the {count} processors");
            return Err(InputError::new("orders", value, remedy).into());
        }
        let assignment = assignment(&orders, graph.tasks().len())?;
        let is_barred = |&task: &usize| instance.seconds(task, assignment[task]).is_infinite();
        if let Some(task) =
            (0..assignment.len()).take_while(|_| instance.uniform_cycles.is_none()).find(is_barred)
        {
            let remedy =
                format!("{}, so give it another", instance.why_barred(task, assignment[task]));
            let error = InputError::new("its processor", assignment[task], remedy);
            return Err(error.about(graph.describe(task)).into());
        }
        let mut previous = vec![None; assignment.len()];
        for pair in orders.iter().flat_map(|order| order.windows(2)) {
            previous[pair[1]] = Some(pair[0] as u32);
        }
        let sequence = graph.adjacency.order_with_predecessors(&previous);
        Ok(Self {
            sequence: sequence.map_err(|cycle| cycle_error(graph.tasks(), cycle))?.into(),
            instance: instance.clone(),
            orders: orders.into(),
            assignment: assignment.into(),
            previous: previous.into(),
            starts: Arc::default(),
            makespan: 0.0,
            shared_transfers: None,
            delays_every_edge: false,
        })
    }

    fn with_times(self, flat: &Flat, times: Times) -> Self {
        let transfers = times.deliveries.iter().map(|delivery| delivery.transfer(flat));
        let shared_transfers = Some(transfers.collect());
        Self { starts: times.starts.into(), makespan: times.makespan, shared_transfers, ..self }
    }

    fn with_earliest_starts(self) -> Self {
        if self.graph().shares_links() {
            let flat = Flat::of_instance(&self.instance);
            let sequence = self.sequence.iter().map(|&task| task as u32).collect_vec();
            let (mut follower, meter) = (Follower::new(&flat), &mut Meter::limited_to(u64::MAX));
            follower.follow(
                |task| self.assignment[task],
                &sequence,
                Turns::Kept,
                |_, _| false,
                meter,
            );
            return self.with_times(&flat, follower.times);
        }
        let starts = self.earliest_starts(|task| self.least_seconds(task));
        let ends = starts.iter().enumerate().map(|(task, start)| start + self.least_seconds(task));
        Self { makespan: ends.fold(0.0, f64::max), starts: starts.into(), ..self }
    }

    /// The graph.
    pub fn graph(&self) -> &TaskGraph {
        &self.instance.graph
    }

    /// The processors, unused ones too.
    pub fn processors(&self) -> &[Processor] {
        &self.instance.processors
    }

    /// For each processor, its tasks in the order in which they run.
    pub fn orders(&self) -> &[Vec<usize>] {
        &self.orders
    }

    /// For each task, its processor.
    pub fn assignment(&self) -> &[usize] {
        &self.assignment
    }

    /// The number of processors that have a task.
    pub(crate) fn processors_used(&self) -> usize {
        self.orders.iter().filter(|order| !order.is_empty()).count()
    }

    /// For each task, when it starts if all run at full speed and as early as they can.
    pub fn full_speed_starts(&self) -> &[f64] {
        &self.starts
    }

    /// The seconds that the graph takes at full speed: the shortest deadline that it can meet.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// One spell for each task, in the tasks' order, at full speed and as early as it can run. On a
    /// [`Network`](crate::Network) it has the [transfers](Self::transfers) too.
    pub fn schedule(&self) -> Schedule {
        let spells = self.assignment.iter().enumerate().map(|(task, &processor)| Spell {
            task,
            processor,
            start: self.starts[task],
            seconds: self.least_seconds(task),
            hertz: self.instance.full_speed_hertz(task, processor),
        });
        Schedule::new(spells)
            .with_transfers(self.graph().network().map_or(Vec::new(), |_| self.transfers()))
    }

    /// All data that moves between nodes at full speed, by start. Without a network, each processor counts as a node.
    pub fn transfers(&self) -> Vec<Transfer> {
        if let Some(transfers) = &self.shared_transfers {
            return transfers.to_vec();
        }
        let (flat, mut transfers) = (Flat::of_instance(&self.instance), Vec::new());
        let node_of = |task: usize| flat.node_of(self.assignment[task]);
        for file in (0..flat.files()).filter(|&file| flat.bytes(file) > 0.0) {
            let (writer, from) = (flat.writer(file), node_of(flat.writer(file)));
            let sent =
                flat.transfer(file).starting_at(self.starts[writer] + self.least_seconds(writer));
            let targets = flat.readers(file).iter().map(|&reader| node_of(reader as usize));
            let targets = targets.filter(|&to| to != from).sorted_unstable().dedup();
            let transfer_to = |to| sent.to_node(to).lasting(flat.lone_seconds(file, from, to));
            transfers.extend(targets.map(transfer_to));
        }
        transfers.sort_by(|a, b| a.start.total_cmp(&b.start));
        transfers
    }

    /// A row for each processor at full speed, with a span for each task. The span's kind is the task's
    /// [type](crate::Task::with_type), or "compute" if it has none.
    pub fn timeline(&self) -> Timeline {
        let end = |task: usize| self.starts[task] + self.least_seconds(task);
        let kind = |task: usize| self.graph().tasks()[task].task_type().unwrap_or("compute");
        self.timeline_of(|task| [(kind(task).into(), self.starts[task]..end(task))])
    }

    /// The [`timeline`](Self::timeline), and below it a row for each node that receives data, with spans of the kind
    /// "transfer".
    pub fn timeline_with_transfers(&self) -> Timeline {
        let rows = transfer_rows(&self.instance, &self.transfers());
        Timeline::new(self.timeline().into_rows().into_iter().chain(rows))
    }

    /// `spans_of` gives the kind and the times of each span of a task. The times must be finite and in order.
    pub(crate) fn timeline_of<Spans: IntoIterator<Item = (String, Range<f64>)>>(
        &self,
        spans_of: impl Fn(usize) -> Spans,
    ) -> Timeline {
        let named_spans = |&task: &usize| {
            let name = task_label(self.graph(), task);
            let spans = spans_of(task).into_iter().flat_map(|(kind, times)| Span::new(kind, times));
            spans.map(move |span| span.with_name(name.clone()))
        };
        Timeline::new(self.orders.iter().enumerate().map(|(index, order)| {
            Row::new(processor_label(&self.instance, index))
                .with_spans(order.iter().flat_map(named_spans))
        }))
    }

    /// Accepts a mapping whose energy can be planned: its timing is plain, and the power of every task is known.
    pub(crate) fn require_powers(&self) -> Result<(), InputError> {
        self.instance.require_plain_timing()?;
        self.assignment
            .iter()
            .enumerate()
            .try_for_each(|(task, &processor)| self.instance.require_power(task, processor))
    }

    /// The processor that runs the task.
    pub(crate) fn host(&self, task: usize) -> &Processor {
        &self.processors()[self.assignment[task]]
    }

    /// The task's time at full speed.
    pub(crate) fn least_seconds(&self, task: usize) -> f64 {
        self.instance.seconds(task, self.assignment[task])
    }

    /// The time at one of its processor's frequencies, for a task without a profile.
    pub(crate) fn seconds_at(&self, task: usize, hertz: f64) -> f64 {
        self.least_seconds(task)
            * self.graph().tasks()[task].stretch(hertz, self.host(task).fastest().hertz)
    }

    /// What `after` waits for: its parents on other processors, and the task before it on its own. An edge within one
    /// processor needs no wait, since the processor's order already obeys it.
    pub(crate) fn waits_of(&self, after: usize) -> impl Iterator<Item = Wait> + '_ {
        let remote = self.graph().parents(after).iter().filter_map(move |link| {
            let (from, to) = (self.assignment[link.task as usize], self.assignment[after]);
            (from != to || self.delays_every_edge)
                .then(|| (link.task, self.graph().delay(link, from, to)))
        });
        let all = remote.chain(self.previous[after].map(|before| (before, 0.0)));
        all.map(move |(before, delay)| Wait { before: before as usize, after, delay })
    }

    /// When each task starts, if the tasks take these `seconds` and start as early as they can.
    pub(crate) fn earliest_starts(&self, seconds: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut starts = vec![0.0; self.assignment.len()];
        // Each entry holds the task's length until its start is known and added.
        let mut ends: Vec<_> = (0..starts.len()).map(seconds).collect();
        for &task in self.sequence.iter() {
            let release = self.instance.release(task, self.assignment[task]);
            starts[task] = self
                .waits_of(task)
                .map(|wait| ends[wait.before] + wait.delay)
                .fold(release, f64::max);
            ends[task] += starts[task];
        }
        starts
    }

    /// When the last task ends, if all start as early as they can.
    pub(crate) fn end_with(&self, seconds: &[f64]) -> f64 {
        let starts = self.earliest_starts(|task| seconds[task]);
        starts.iter().zip(seconds).map(|(start, seconds)| start + seconds).fold(0.0, f64::max)
    }

    /// When each task must end at the latest, if the tasks take these `seconds`.
    pub(crate) fn latest_ends(&self, deadline: f64, seconds: impl Fn(usize) -> f64) -> Vec<f64> {
        let mut ends = vec![deadline; self.assignment.len()];
        for &task in self.sequence.iter().rev() {
            let start = ends[task] - seconds(task);
            self.waits_of(task)
                .for_each(|wait| ends[wait.before] = ends[wait.before].min(start - wait.delay));
        }
        ends
    }

    /// For each task, when it must end so that no other has to start later than at full speed.
    pub(crate) fn window_ends(&self, deadline: f64) -> Vec<f64> {
        let (starts, mut ends) = (&self.starts, vec![deadline; self.starts.len()]);
        for wait in (0..starts.len()).flat_map(|task| self.waits_of(task)) {
            ends[wait.before] = ends[wait.before].min(starts[wait.after] - wait.delay);
        }
        ends
    }
}

impl Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (tasks, used, all) =
            (self.assignment.len(), self.processors_used(), self.processors().len());
        let makespan = Figure(self.makespan());
        write!(f, "{tasks} tasks on {used} of {all} processors take {makespan} s at full speed")
    }
}

/// For each task, the processor in whose order it stands.
fn assignment(orders: &[Vec<usize>], tasks: usize) -> Result<Vec<usize>, InputError> {
    const UNLISTED: usize = usize::MAX;
    let mut hosts = vec![UNLISTED; tasks];
    for (processor, order) in orders.iter().enumerate() {
        for (turn, &task) in order.iter().enumerate() {
            let remedy = match hosts.get_mut(task).map(|host| std::mem::replace(host, processor)) {
                Some(UNLISTED) => continue,
                Some(first) => format!("that task is already listed for processor {first}"),
                None => format!("there are {tasks} tasks, which count from 0"),
            };
            return Err(InputError::new(format!("orders[{processor}][{turn}]"), task, remedy));
        }
    }
    match hosts.iter().position(|&host| host == UNLISTED) {
        Some(task) => {
            Err(InputError::new("orders", format!("without task {task}"), "list every task"))
        }
        None => Ok(hosts),
    }
}

/// Accepts a deadline that work of `makespan` seconds meets, give or take rounding.
pub(crate) fn valid_deadline(field: &str, deadline: f64, makespan: f64) -> Result<f64, Error> {
    let deadline = guard::non_negative(field, deadline, "time")?;
    match makespan <= deadline * (1.0 + DEADLINE_TOLERANCE) {
        true => Ok(deadline),
        false => Err(Error::Infeasible { deadline, makespan, bound: makespan }),
    }
}
