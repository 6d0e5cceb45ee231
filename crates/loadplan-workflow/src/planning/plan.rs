//! A processor for each open task, and one sequence of them all.
//!
//! Each queue follows the sequence, and the sequence has each task after the tasks that it waits for. So the queues can
//! never wait for each other in a circle. The *near* tasks are the front of the sequence, which repairs rearrange. The
//! *far* tasks stay as they were planned, so their paths to the end of the run are worked out only once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use dvfs::Mapping;
use itertools::Itertools;

use super::topology::Topology;
use crate::error::Error;
use crate::event::Event;
use crate::state::ledger::Stage;
use crate::state::view::State;

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub topology: Topology,
    /// Whether the plan only spreads the load, and no scheduler has arranged it yet.
    pub is_rough: bool,
    /// By task.
    pub processors: Vec<usize>,
    priorities: Vec<f64>,
    near: Vec<usize>,
    /// By task: its position among the near tasks.
    turns: Vec<Option<u32>>,
    /// The far tasks from last to first, all together and by processor. Both may hold tasks that are no longer far.
    far: Vec<usize>,
    far_by_processor: Vec<Vec<usize>>,
    /// By far task, as of the time when it was planned: its seconds, and its *tail*, which is the longest path from its
    /// start to the end of the run.
    planned_seconds: Vec<f64>,
    pub tails: Vec<f64>,
    /// By shared channel, from last to first: each far task that sends a file through the channel, with that transfer's
    /// tail. The tail allows for the channel's later transfers.
    far_by_channel: Vec<Vec<(usize, f64)>>,
}

impl Plan {
    /// A plan that only spreads the load.
    pub fn rough(state: &State) -> Self {
        let mut plan = Self::empty(state, vec![usize::MAX; state.flat().tasks()]);
        plan.rebuild_in_order(state, state.flat().graph().topological_order());
        Self { is_rough: true, ..plan }
    }

    /// # Errors
    /// If the mapping is for other tasks or processors.
    pub fn of_mapping(state: &State, mapping: &Mapping) -> Result<Self, Error> {
        // This checks the orders against the job's own graph, and times them by its estimates.
        let mapping = Mapping::new(
            state.flat().graph(),
            state.processors(),
            mapping.orders().iter().cloned(),
        )?;
        let (starts, processors) = (mapping.full_speed_starts(), mapping.assignment());
        let times = |task: usize| [starts[task], state.flat().seconds(task, processors[task])];
        let mut order = mapping.orders().concat();
        order
            .sort_by(|&a, &b| times(a).partial_cmp(&times(b)).unwrap_or(std::cmp::Ordering::Equal));
        let mut plan = Self::empty(state, processors.to_vec());
        plan.rebuild_in_order(state, &order);
        Ok(plan)
    }

    fn empty(state: &State, processors: Vec<usize>) -> Self {
        let (flat, tasks) = (state.flat(), processors.len());
        Self {
            topology: Topology::new(flat),
            is_rough: false,
            processors,
            priorities: vec![0.0; tasks],
            near: Vec::new(),
            turns: vec![None; tasks],
            far: Vec::new(),
            far_by_processor: vec![Vec::new(); flat.processors()],
            planned_seconds: vec![0.0; tasks],
            tails: vec![0.0; tasks],
            far_by_channel: Vec::new(),
        }
    }

    /// The near tasks, in order.
    pub fn near(&self) -> &[usize] {
        &self.near
    }

    /// The task's position among the near tasks.
    #[inline]
    pub fn turn(&self, task: usize) -> Option<usize> {
        self.turns[task].map(|turn| turn as usize)
    }

    pub fn priority(&self, task: usize) -> f64 {
        self.priorities[task]
    }

    /// The time that the far tasks needed when they were planned.
    pub fn longest_tail(&self) -> f64 {
        self.far.iter().map(|&task| self.tails[task]).fold(0.0, f64::max)
    }

    /// The first far task of the processor, as of the last call of [`advance`](Self::advance).
    pub fn first_far_task(&self, processor: usize) -> Option<usize> {
        self.far_by_processor[processor].last().copied()
    }

    /// By node on which far tasks wait for the file to be made: the longest of their tails.
    pub fn far_reader_tails(&self, state: &State, file: usize) -> BTreeMap<usize, f64> {
        let mut tails = BTreeMap::<usize, f64>::new();
        let readers = state.flat().readers(file).iter().map(|&reader| reader as usize);
        for reader in
            readers.filter(|&reader| state.source(file).is_none() && self.is_far(state, reader))
        {
            let tail = tails.entry(self.topology.node_of[self.processors[reader]]).or_default();
            *tail = tail.max(self.tails[reader]);
        }
        tails
    }

    /// By shared channel: the tail of the first transfer of a far task's output.
    pub fn channel_tails(&self) -> impl Iterator<Item = f64> + '_ {
        self.far_by_channel.iter().map(|senders| senders.last().map_or(0.0, |&(_, tail)| tail))
    }

    /// The median of the [drifts](Self::drifts).
    pub fn typical_drift(&self, state: &State) -> f64 {
        let drifts = self.drifts(state).sorted_by(f64::total_cmp).collect_vec();
        drifts.get(drifts.len() / 2).copied().unwrap_or(1.0)
    }

    /// The largest [drift](Self::drifts) over the least, with a drift of 1 counted among them.
    pub fn drift_spread(&self, state: &State) -> f64 {
        let widen = |(least, most): (f64, f64), drift| (least.min(drift), most.max(drift));
        let (least, most) = self.drifts(state).fold((1.0, 1.0), widen);
        most / least
    }

    /// The *drift* of each processor: the expected seconds of its first far task, over the planned seconds.
    fn drifts(&self, state: &State) -> impl Iterator<Item = f64> {
        let firsts = self.far_by_processor.iter().filter_map(|tasks| tasks.last());
        let drift = |&task: &usize| {
            state.expected_seconds(task, self.processors[task]) / self.planned_seconds[task]
        };
        firsts.map(drift).filter(|drift| drift.is_normal())
    }

    /// Drops the tasks that have ended, and puts the running ones first. Then it makes the first far tasks near, until
    /// `waiting` near tasks wait.
    pub fn advance(&mut self, state: &State, waiting: usize) {
        let mut near = Vec::from_iter((0..self.topology.node_of.len()).filter_map(|processor| {
            let (task, _) = state.running_on(processor)?;
            (state.stage(task) == Stage::Running(processor)).then_some(task)
        }));
        let wanted = waiting.saturating_add(near.len());
        near.extend(self.near.iter().filter(|&&task| state.stage(task) == Stage::Waiting));
        while near.len() < wanted
            && let Some(task) = self.far.pop()
        {
            near.extend(self.is_far(state, task).then_some(task));
        }
        self.set_near(near);
        for processor in 0..self.far_by_processor.len() {
            while self.first_far_task(processor).is_some_and(|task| !self.is_far(state, task)) {
                self.far_by_processor[processor].pop();
            }
        }
        for channel in 0..self.far_by_channel.len() {
            while self.far_by_channel[channel]
                .last()
                .is_some_and(|&(task, _)| !self.is_far(state, task))
            {
                self.far_by_channel[channel].pop();
            }
        }
    }

    /// Gives the near tasks a new order and new processors, as (task, processor). A running task that gets another
    /// processor is taken back.
    pub fn adopt(&mut self, state: &mut State, near: Vec<(usize, usize)>) -> Result<(), Error> {
        for (turn, &(task, processor)) in near.iter().enumerate() {
            if matches!(state.stage(task), Stage::Running(other) if other != processor) {
                state.take_back(task)?;
            }
            self.processors[task] = processor;
            self.priorities[task] = (self.far.len() + near.len() - turn) as f64;
        }
        self.set_near(near.into_iter().map(|(task, _)| task).collect());
        self.is_rough = false;
        Ok(())
    }

    /// Puts a task whose inputs exist ahead of all others on the processor, and queues it. A running task is taken back.
    pub fn put_first(
        &mut self,
        state: &mut State,
        task: usize,
        processor: usize,
    ) -> Result<(), Error> {
        let others = self.near.iter().copied().filter(|&other| other != task);
        self.set_near([task].into_iter().chain(others).collect());
        (self.processors[task], self.priorities[task]) = (processor, f64::INFINITY);
        state.queue(task, processor, f64::INFINITY)
    }

    /// Makes the plan valid again after a loss: tasks that run again come first, and tasks without a processor get one.
    /// All tasks are far afterwards.
    pub fn rebuild(&mut self, state: &State) {
        let far = self.far.iter().rev().filter(|&&task| self.turns[task].is_none());
        let order = self.near.iter().chain(far).copied().collect_vec();
        self.rebuild_in_order(state, &order);
    }

    /// Keeps the plan valid after losses and failures. A failed task is queued again. If it must avoid its processor,
    /// it moves to the one where it is quickest. Returns whether there was a loss, after which all tasks must be queued again.
    pub fn note_events(&mut self, events: &[Event], state: &mut State) -> Result<bool, Error> {
        if events.iter().any(|event| matches!(event, Event::Lost { .. })) {
            self.rebuild(state);
            return Ok(true);
        }
        for event in events {
            let &Event::Failed { task, .. } = event else { continue };
            if state.expected_seconds(task, self.processors[task]).is_infinite() {
                let times = (0..self.topology.node_of.len())
                    .map(|processor| state.expected_seconds(task, processor));
                self.processors[task] = times.position_min_by(f64::total_cmp).unwrap_or(0);
            }
            self.queue(state, task)?;
        }
        Ok(false)
    }

    /// Puts the task into its place in its processor's queue, if it waits.
    pub fn queue(&self, state: &mut State, task: usize) -> Result<(), Error> {
        match state.stage(task) {
            Stage::Waiting => state.queue(task, self.processors[task], self.priorities[task]),
            _ => Ok(()),
        }
    }

    /// Queues every task that waits.
    pub fn queue_all(&self, state: &mut State) -> Result<(), Error> {
        self.near.iter().chain(self.far.iter().rev()).try_for_each(|&task| self.queue(state, task))
    }

    /// Whether the task waits and is not near.
    pub fn is_far(&self, state: &State, task: usize) -> bool {
        self.turns[task].is_none() && state.stage(task) == Stage::Waiting
    }

    fn set_near(&mut self, near: Vec<usize>) {
        self.near.iter().for_each(|&task| self.turns[task] = None);
        near.iter().zip(0..).for_each(|(&task, turn)| self.turns[task] = Some(turn));
        self.near = near;
    }

    fn rebuild_in_order(&mut self, state: &State, preferred_order: &[usize]) {
        let sequence = open_tasks_in_order(state, preferred_order);
        let count = self.topology.node_of.len();
        let mut loads = Vec::from_iter(
            (0..count).map(|processor| state.flat().free_from(processor).max(state.now())),
        );
        for &task in &sequence {
            let (own, seconds) =
                (self.processors[task], |other| state.expected_seconds(task, other));
            if let Stage::Running(processor) = state.stage(task) {
                self.processors[task] = processor;
            } else if own >= count || seconds(own).is_infinite() {
                let ends = (0..count).map(|processor| loads[processor] + seconds(processor));
                self.processors[task] = ends.position_min_by(f64::total_cmp).unwrap_or(0);
            }
            let seconds = seconds(self.processors[task]);
            self.planned_seconds[task] = if seconds.is_finite() { seconds } else { 0.0 };
            loads[self.processors[task]] += self.planned_seconds[task];
        }
        self.set_near(Vec::new());
        self.far = sequence.into_iter().rev().collect();
        self.work_out_tails(state);
    }

    fn work_out_tails(&mut self, state: &State) {
        let (flat, topology) = (state.flat(), &self.topology);
        self.far_by_processor.iter_mut().for_each(Vec::clear);
        self.far_by_channel = vec![Vec::new(); topology.channels()];
        for (position, &task) in self.far.iter().enumerate() {
            let processor = self.processors[task];
            let (node, next) =
                (topology.node_of[processor], self.far_by_processor[processor].last());
            let mut longest = next.map_or(0.0, |&next| self.tails[next]);
            for file in flat.outputs(task).iter().map(|&file| file as usize) {
                let bytes = flat.bytes(file);
                for (target, tail) in self.far_reader_tails(state, file) {
                    longest = longest.max(
                        topology.lone_seconds(bytes, topology.delays[file], node, target) + tail,
                    );
                    for (channel, per_byte) in topology.route(node, target) {
                        let senders = &mut self.far_by_channel[channel];
                        let later = senders.last().map_or(0.0, |&(_, later)| later);
                        senders.push((task, bytes * per_byte + later.max(tail)));
                    }
                }
            }
            self.tails[task] = self.planned_seconds[task] + longest;
            self.far_by_processor[processor].push(task);
            self.priorities[task] = position as f64;
        }
    }
}

/// The open tasks, each after its open parents and otherwise in the preferred order. Tasks that are not in that order come first.
fn open_tasks_in_order(state: &State, preferred_order: &[usize]) -> Vec<usize> {
    let flat = state.flat();
    let mut ranks = vec![0; flat.tasks()];
    preferred_order.iter().zip(1..).for_each(|(&task, rank)| ranks[task] = rank);
    let is_open = |task: usize| state.stage(task).is_open();
    let open_parents = |task| {
        flat.inputs(task).iter().filter(|input| is_open(flat.writer(input.file as usize))).count()
    };
    let mut waits = Vec::from_iter((0..flat.tasks()).map(open_parents));
    let free = (0..flat.tasks()).filter(|&task| is_open(task) && waits[task] == 0);
    let mut free = BinaryHeap::from_iter(free.map(|task| Reverse((ranks[task], task))));
    let mut sequence = Vec::with_capacity(state.open_tasks());
    while let Some(Reverse((_, task))) = free.pop() {
        sequence.push(task);
        for reader in flat.children(task) {
            waits[reader] -= 1;
            if waits[reader] == 0 && is_open(reader) {
                free.push(Reverse((ranks[reader], reader)));
            }
        }
    }
    sequence
}
