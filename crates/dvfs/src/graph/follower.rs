//! Times a mapping on shared links, by following it from event to event.
//!
//! A file leaves its writer's node as soon as it is written, once for each other node on which a task reads it.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

use super::flat::Flat;
use super::links::Links;
use crate::Transfer;

/// Which task a free processor takes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Turns {
    /// Its next in the sequence, even if it must wait for the inputs.
    Kept,
    /// The first in the sequence whose inputs have arrived, of all tasks in its *pool*. A pool is the processors of one
    /// node that are alike.
    Overtaking,
}

/// When everything happens.
#[derive(Clone, Default)]
pub(crate) struct Times {
    /// By task.
    pub starts: Vec<f64>,
    pub ends: Vec<f64>,
    pub processors: Vec<u32>,
    /// By task: the task that it waited for last, for its data or for its processor.
    pub causes: Vec<Option<u32>>,
    /// The tasks in the order in which their processors took them. Keeping these turns gives the same times.
    pub sequence: Vec<u32>,
    /// By start.
    pub deliveries: Vec<Delivery>,
    pub makespan: f64,
}

/// A file on its way to a node.
#[derive(Clone, Copy)]
pub(crate) struct Delivery {
    pub file: usize,
    pub node: usize,
    pub start: f64,
    pub end: f64,
    /// The head of its list in [`Follower::waiting_readers`].
    last_reader: Option<u32>,
}

impl Delivery {
    pub fn transfer(&self, flat: &Flat) -> Transfer {
        let transfer = flat.transfer(self.file).to_node(self.node);
        transfer.starting_at(self.start).lasting(self.end - self.start)
    }
}

#[derive(Clone, Copy)]
struct TaskState {
    processor: u32,
    node: u32,
    /// Its position in the sequence.
    turn: u32,
    missing_inputs: u32,
    /// The task after it on its processor.
    next: Option<u32>,
    /// The least start that its inputs so far allow.
    ready: f64,
}

#[derive(Clone, Copy)]
struct ProcessorState {
    is_busy: bool,
    free: f64,
    latest_task: Option<u32>,
    /// With kept turns: the task that it takes next.
    next: Option<u32>,
}

#[derive(Clone, Default)]
struct Pool {
    idle_processors: Vec<u32>,
    /// Each (turn, task) whose inputs have arrived.
    ready: BinaryHeap<Reverse<(u32, u32)>>,
}

/// Times one mapping after another, and reuses its allocations.
pub(crate) struct Follower<'a> {
    flat: &'a Flat,
    links: Links,
    turns: Turns,
    tasks: Vec<TaskState>,
    processors: Vec<ProcessorState>,
    pools: Vec<Pool>,
    /// By processor.
    pool_of: Vec<usize>,
    /// The processors to look at next, since they or their pools may be able to take a task.
    woken: Vec<u32>,
    /// Each (end, task) that has been taken and has not ended.
    running: BinaryHeap<Reverse<(OrderedFloat<f64>, u32)>>,
    /// A linked list for each delivery, of (reader, its fixed delay, the entry before).
    waiting_readers: Vec<(u32, f64, Option<u32>)>,
    /// By node: the latest delivery to it.
    latest_deliveries: Vec<Option<usize>>,
    steps: usize,
    /// The result of the last call.
    pub times: Times,
}

impl<'a> Follower<'a> {
    pub fn new(flat: &'a Flat) -> Self {
        let mut known = HashMap::new();
        let pool = |processor| {
            let (key, next) =
                ((flat.node_of(processor), flat.instance.timings[processor]), known.len());
            *known.entry(key).or_insert(next)
        };
        let pool_of = (0..flat.processors()).map(pool).collect();
        Self {
            flat,
            links: flat.links(),
            turns: Turns::Kept,
            tasks: Vec::new(),
            processors: Vec::new(),
            pools: vec![Pool::default(); known.len()],
            pool_of,
            woken: Vec::new(),
            running: BinaryHeap::new(),
            waiting_readers: Vec::new(),
            latest_deliveries: vec![None; flat.nodes()],
            steps: 0,
            times: Times::default(),
        }
    }

    /// Fills in [`times`](Self::times), and returns the makespan. `sequence` has all tasks, parents first.
    ///
    /// It gives up with `None` once the meter is cut short, or `is_too_late` holds for a task and its end.
    pub fn follow(
        &mut self,
        processor_of: impl Fn(usize) -> usize,
        sequence: &[u32],
        turns: Turns,
        is_too_late: impl Fn(usize, f64) -> bool,
        meter: &mut Meter,
    ) -> Option<f64> {
        self.reset(processor_of, sequence, turns);
        let mut now = 0.0;
        loop {
            while let Some(processor) = self.woken.pop() {
                while let Some((task, processor)) = self.next_task(processor as usize) {
                    if is_too_late(task, self.start(task, processor)) {
                        return None;
                    }
                }
            }
            let steps = std::mem::take(&mut self.steps) + self.links.take_steps();
            if !meter.spend(steps) && meter.is_cut_short() {
                return None;
            }
            match self.running.peek() {
                // The links are not asked while tasks end at one instant, which saves sharing them out for each.
                Some(&Reverse((OrderedFloat(end), task)))
                    if end <= now || end <= self.links.next_event() =>
                {
                    self.running.pop();
                    now = end;
                    self.finish(task as usize, now);
                }
                first => {
                    let next_end = first.map(|first| first.0.0.0);
                    if let Some((time, delivery)) =
                        self.links.arrival_by(next_end.unwrap_or(f64::INFINITY))
                    {
                        now = time;
                        self.deliver(delivery, now);
                    } else if next_end.is_none() {
                        return Some(self.times.makespan);
                    }
                }
            }
        }
    }

    fn reset(&mut self, processor_of: impl Fn(usize) -> usize, sequence: &[u32], turns: Turns) {
        let (flat, count) = (self.flat, sequence.len());
        self.turns = turns;
        self.links.clear();
        self.running.clear();
        self.waiting_readers.clear();
        self.latest_deliveries.fill(None);
        self.times.starts.resize(count, 0.0);
        self.times.ends.resize(count, 0.0);
        self.times.processors.resize(count, 0);
        self.times.causes.clear();
        self.times.causes.resize(count, None);
        self.times.sequence.clear();
        self.times.deliveries.clear();
        self.times.makespan = 0.0;
        self.processors.clear();
        self.processors.extend((0..flat.processors()).map(|index| ProcessorState {
            is_busy: false,
            free: flat.free_from(index),
            latest_task: None,
            next: None,
        }));
        for pool in &mut self.pools {
            pool.idle_processors.clear();
            pool.ready.clear();
        }
        for (processor, &pool) in self.pool_of.iter().enumerate().rev() {
            self.pools[pool].idle_processors.push(processor as u32);
        }
        self.tasks.clear();
        self.tasks.extend((0..count).map(|task| TaskState {
            processor: processor_of(task) as u32,
            node: flat.node_of(processor_of(task)) as u32,
            turn: 0,
            missing_inputs: flat.inputs(task).len() as u32,
            next: None,
            ready: flat.earliest_start(task),
        }));
        self.woken.clear();
        for (turn, &task) in sequence.iter().enumerate().rev() {
            let state = &mut self.tasks[task as usize];
            state.turn = turn as u32;
            state.next = self.processors[state.processor as usize].next.replace(task);
            if state.missing_inputs == 0 {
                self.offer(task);
            }
        }
        self.steps += 50 + 3 * count + self.processors.len();
    }

    /// Tells the task's processor that all of its inputs have arrived.
    fn offer(&mut self, task: u32) {
        let TaskState { processor, turn, .. } = self.tasks[task as usize];
        if self.turns == Turns::Overtaking {
            self.pools[self.pool_of[processor as usize]].ready.push(Reverse((turn, task)));
        }
        self.woken.push(processor);
    }

    /// A task that the processor, or another in its pool, can take now, with the processor that takes it.
    fn next_task(&mut self, index: usize) -> Option<(usize, usize)> {
        if self.turns == Turns::Kept {
            let ProcessorState { is_busy, next, .. } = self.processors[index];
            let task =
                next.filter(|&task| !is_busy && self.tasks[task as usize].missing_inputs == 0)?;
            return Some((task as usize, index));
        }
        let pool = &mut self.pools[self.pool_of[index]];
        let &Reverse((_, task)) = pool.ready.peek()?;
        let processor = pool.idle_processors.pop()?;
        pool.ready.pop();
        Some((task as usize, processor as usize))
    }

    /// Gives the task its processor, and returns its end. It may start later than now, as after a fixed delay.
    fn start(&mut self, task: usize, index: usize) -> f64 {
        let (TaskState { ready, next, .. }, before) = (self.tasks[task], self.processors[index]);
        let start = ready.max(before.free);
        let end = start + self.flat.seconds(task, index);
        if before.free > ready {
            self.times.causes[task] = before.latest_task;
        }
        self.processors[index] =
            ProcessorState { is_busy: true, free: end, latest_task: Some(task as u32), next };
        (self.times.starts[task], self.times.ends[task]) = (start, end);
        self.times.processors[task] = index as u32;
        self.times.sequence.push(task as u32);
        self.running.push(Reverse((OrderedFloat(end), task as u32)));
        end
    }

    fn finish(&mut self, task: usize, now: f64) {
        let (flat, processor, source) =
            (self.flat, self.times.processors[task], self.tasks[task].node);
        self.times.makespan = now;
        self.processors[processor as usize].is_busy = false;
        if self.turns == Turns::Overtaking {
            self.pools[self.pool_of[processor as usize]].idle_processors.push(processor);
        }
        self.woken.push(processor);
        self.steps += 15;
        for file in flat.outputs(task).iter().map(|&file| file as usize) {
            self.steps += 2 + 2 * flat.readers(file).len();
            for (&reader, &delay) in flat.readers(file).iter().zip(flat.delays(file)) {
                match self.tasks[reader as usize].node {
                    node if node == source => self.receive(reader, task, now),
                    _ if flat.bytes(file) == 0.0 => self.receive(reader, task, now + delay),
                    node => {
                        let delivery = self.delivery(file, source as usize, node as usize, now);
                        let last = &mut self.times.deliveries[delivery].last_reader;
                        let before = last.replace(self.waiting_readers.len() as u32);
                        self.waiting_readers.push((reader, delay, before));
                    }
                }
            }
        }
    }

    /// The index of the file's delivery to `node`, which starts now unless another reader has started it.
    fn delivery(&mut self, file: usize, source: usize, node: usize, now: f64) -> usize {
        let deliveries = &mut self.times.deliveries;
        let started = self.latest_deliveries[node].filter(|&index| deliveries[index].file == file);
        started.unwrap_or_else(|| {
            let index = deliveries.len();
            deliveries.push(Delivery { file, node, start: now, end: now, last_reader: None });
            self.latest_deliveries[node] = Some(index);
            self.links.send(now, index, source, node, self.flat.bytes(file));
            index
        })
    }

    fn deliver(&mut self, delivery: usize, now: f64) {
        self.times.deliveries[delivery].end = now;
        self.steps += 10;
        let writer = self.flat.writer(self.times.deliveries[delivery].file);
        let mut entry = self.times.deliveries[delivery].last_reader;
        while let Some(index) = entry {
            let (reader, delay, before) = self.waiting_readers[index as usize];
            self.receive(reader, writer, now + delay);
            entry = before;
        }
    }

    fn receive(&mut self, reader: u32, writer: usize, time: f64) {
        let state = &mut self.tasks[reader as usize];
        state.missing_inputs -= 1;
        if time >= state.ready {
            (state.ready, self.times.causes[reader as usize]) = (time, Some(writer as u32));
        }
        if state.missing_inputs == 0 {
            self.offer(reader);
        }
    }
}
