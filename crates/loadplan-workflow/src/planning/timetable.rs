//! Times a draft of a window, and judges it.
//!
//! On shared links each transfer takes the gaps that the transfers of earlier tasks leave in its channels. That is far
//! cheaper than following max-min fair rates, and is close to the run, since `fetching` holds less urgent transfers back.

use super::intervals::Intervals;
use super::topology::Topology;
use super::window::{Draft, File, OCCUPIED, Origin, Window};
use crate::tuning::*;

pub(super) struct Timetable<'a> {
    window: &'a Window<'a>,
    /// By task.
    pub ends: Vec<f64>,
    /// By processor, while a draft is timed.
    free: Vec<f64>,
    channels: Vec<Intervals>,
    /// By file and then by node: when a booked transfer arrives, or NaN. `booked` has the indices of those transfers.
    arrivals: Vec<f64>,
    booked: Vec<usize>,
    /// The time that the booked transfers would take if each were alone.
    traffic: f64,
    /// The end of the whole run, by the draft that was timed last.
    pub makespan: f64,
    pub steps: usize,
}

impl<'a> Timetable<'a> {
    pub fn new(window: &'a Window<'a>) -> Self {
        let channels = if window.is_shared { window.topology.channels() } else { 0 };
        Self {
            window,
            ends: vec![0.0; window.len()],
            free: window.free.clone(),
            channels: vec![Intervals::default(); channels],
            arrivals: vec![f64::NAN; window.transfers.len()],
            booked: Vec::new(),
            traffic: 0.0,
            makespan: 0.0,
            steps: 0,
        }
    }

    /// The cost of a draft in which nothing has changed before the turn `first`. It is infinite if the draft is invalid,
    /// or as soon as it is sure to exceed `most`.
    ///
    /// The cost is mostly the makespan. But the times will not hold, and many drafts have the same makespan. So the
    /// processors' mean end, the tasks' mean end and the traffic count too: they say how much room is left for repairs.
    pub fn cost(&mut self, draft: &Draft, first: usize, most: f64) -> f64 {
        let (window, node_of) = (self.window, &self.window.topology.node_of[..]);
        let first = if window.is_shared { 0 } else { first };
        self.clear_links();
        self.free.copy_from_slice(&window.free);
        let (mut longest, mut flow) = (0.0, 0.0);
        self.steps += 10 + 2 * self.free.len() + first;
        for (turn, &task) in draft.sequence.iter().enumerate() {
            let processor = draft.processors[task];
            if turn >= first {
                if window.running_on[task] == Some(processor) && self.free[processor] != OCCUPIED {
                    return f64::INFINITY;
                }
                let ready = self.book_inputs(task, processor, &draft.processors);
                self.set_start(task, processor, larger(ready, self.free[processor]));
            }
            let end = self.ends[task];
            self.free[processor] = end;
            flow += end * window.delay_costs[task];
            let tail = window.tail(task, node_of[processor]);
            longest =
                larger(longest, end + window.lateness * window.seconds(task, processor) + tail);
            if longest + flow > most {
                return f64::INFINITY;
            }
        }
        for &(file, node, tail) in &window.exports {
            longest = larger(longest, self.book(file, node, &draft.processors) + tail);
        }
        for (channel, tail) in self.channels.iter().zip(&window.channel_tails) {
            longest = larger(longest, channel.end() + tail);
        }
        let mut mean_free = 0.0;
        for ((&free, far_tail), share) in
            self.free.iter().zip(&window.far_tails).zip(&window.speed_shares)
        {
            longest = larger(longest, free + far_tail);
            mean_free += share * larger(free, 0.0);
        }
        self.makespan = longest;
        longest
            + LOAD_WEIGHT * mean_free
            + flow
            + TRAFFIC_WEIGHT * self.traffic / window.topology.nodes as f64
    }

    #[inline]
    pub fn set_start(&mut self, task: usize, processor: usize, start: f64) {
        self.ends[task] = start + self.window.seconds(task, processor);
    }

    /// Books the transfers that the task needs on the processor, and returns when it has all its inputs.
    #[inline]
    pub fn book_inputs(&mut self, task: usize, processor: usize, processors: &[usize]) -> f64 {
        let (window, node) = (self.window, self.window.topology.node_of[processor]);
        let mut ready = window.release(task, node);
        for &file in &window.inputs[task] {
            let arrival = if window.is_shared {
                self.book(file, node, processors)
            } else {
                let (written, source) = self.origin(file, processors);
                written + window.topology.lone_seconds(file.bytes, file.delay, source, node)
            };
            ready = larger(ready, arrival);
        }
        self.steps += 4 + 2 * window.inputs[task].len();
        ready
    }

    /// About when the task would have all its inputs on the node, and the traffic that it would cause. It books nothing.
    pub fn try_inputs(&mut self, task: usize, node: usize, processors: &[usize]) -> (f64, f64) {
        let (window, topology) = (self.window, self.window.topology);
        let (mut ready, mut traffic) = (window.release(task, node), 0.0);
        // The task's own transfers share the way into the node.
        let (mut first_sent, mut inflow_seconds) = (f64::INFINITY, 0.0);
        for &file in &window.inputs[task] {
            let (written, source) = self.origin(file, processors);
            if !window.is_shared || source == node {
                let seconds = topology.lone_seconds(file.bytes, file.delay, source, node);
                ready = larger(ready, written + seconds);
                continue;
            }
            let copy = file.index * topology.nodes + node;
            let Some(remainder) = window.transfers[copy] else { continue };
            let mut arrival = self.arrivals[copy];
            if arrival.is_nan() {
                let sent = written + remainder.latency(topology, source, node);
                arrival = sent + remainder.bytes * topology.seconds_per_byte(source, node);
                traffic += arrival - written;
                for (channel, per_byte) in topology.route(source, node) {
                    let seconds = remainder.bytes * per_byte;
                    arrival = larger(arrival, self.channels[channel].end_in_gaps(sent, seconds));
                    if channel == Topology::way_in(node) {
                        (first_sent, inflow_seconds) =
                            (first_sent.min(sent), inflow_seconds + seconds);
                    }
                }
                self.steps += 8;
            }
            ready = larger(ready, arrival + file.delay);
        }
        if inflow_seconds > 0.0 {
            let way_in = &self.channels[Topology::way_in(node)];
            ready = larger(ready, way_in.end_in_gaps(first_sent, inflow_seconds));
        }
        self.steps += 4 + 2 * window.inputs[task].len();
        (ready, traffic)
    }

    /// When and where the file can be fetched.
    #[inline]
    fn origin(&self, file: File, processors: &[usize]) -> (f64, usize) {
        match file.origin {
            Origin::Task(writer) => {
                (self.ends[writer], self.window.topology.node_of[processors[writer]])
            }
            Origin::Node(node) => (0.0, node),
        }
    }

    /// Books the file's transfer to the node on shared links, unless it needs none, and returns when it is there.
    #[inline]
    fn book(&mut self, file: File, node: usize, processors: &[usize]) -> f64 {
        let (topology, (written, source)) = (self.window.topology, self.origin(file, processors));
        let copy = file.index * topology.nodes + node;
        let Some(remainder) = self.window.transfers[copy].filter(|_| source != node) else {
            return written;
        };
        if self.arrivals[copy].is_nan() {
            let (sent, bytes) =
                (written + remainder.latency(topology, source, node), remainder.bytes);
            let mut arrival = sent + bytes * topology.seconds_per_byte(source, node);
            self.traffic += arrival - written;
            for (channel, per_byte) in topology.route(source, node).take_while(|_| bytes > 0.0) {
                arrival = larger(arrival, self.channels[channel].book(sent, bytes * per_byte));
            }
            self.arrivals[copy] = arrival;
            self.booked.push(copy);
            self.steps += 10;
        }
        self.arrivals[copy] + file.delay
    }

    pub fn clear_links(&mut self) {
        self.booked.drain(..).for_each(|copy| self.arrivals[copy] = f64::NAN);
        self.channels
            .iter_mut()
            .zip(&self.window.backlogs)
            .for_each(|(channel, &backlog)| channel.reset(backlog));
        self.steps += self.channels.len() / 2;
        self.traffic = 0.0;
    }

    /// Sorts a draft that was just timed by its tasks' starts. Each processor keeps its order.
    pub fn sort_by_start(&self, draft: &mut Draft) {
        let window = self.window;
        let mut starts = vec![0.0; window.len()];
        let mut free = vec![0.0; window.processors()];
        for &task in &draft.sequence {
            // Rounding must not put a task before one that it waits for.
            let processor = draft.processors[task];
            let start = self.ends[task] - window.seconds(task, processor);
            let earlier = window.parents[task].iter().map(|&parent| starts[parent]);
            starts[task] = earlier.fold(start.max(free[processor]), f64::max);
            free[processor] = starts[task];
        }
        draft.sequence.sort_by(|&a, &b| starts[a].total_cmp(&starts[b]));
    }
}

/// Quicker than `f64::max`, since there is no NaN to heed.
#[inline]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
