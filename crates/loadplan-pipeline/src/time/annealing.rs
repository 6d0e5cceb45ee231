//! Improves an order by swapping passes that are neighbours on a GPU.
//!
//! A *sweep* times all passes in one direction. The sweep before it went the other way, and left each pass the time from
//! there to the end of the step. The longest path through any two neighbours is therefore known at once, for both of their
//! orders, and one sweep tries every swap.
//!
//! A pipeline has many paths that are nearly the longest, so no single swap shortens the makespan. Paths are therefore
//! joined by a smooth maximum, which also rewards a swap for shortening the second longest.

use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::operations::{FROM_END, FROM_START, Operations, Sequence};
use crate::tuning::Heat;

/// About the steps that a sweep takes for each pass.
pub(crate) const STEPS_PER_PASS: usize = 10;

/// How often the passes are sorted by their times. It is odd, so that both directions get their turn.
const SWEEPS_BETWEEN_SORTS: usize = 9;

/// A pass, with all that a sweep needs of it. Arrays of two are by direction.
#[derive(Clone, Copy)]
struct Node {
    seconds: f64,
    /// The passes that it waits for, and their delays. An unused entry has the node that stands for no pass.
    awaited: [[u32; 2]; 2],
    delays: [[f64; 2]; 2],
    memory: i64,
    operation: u32,
    gpu: u32,
    /// The next pass on its GPU, in the direction of the coming sweep.
    next: u32,
    /// The last sweep that timed it.
    timed_in: u32,
    smooth_end: [f64; 2],
    true_end: f64,
}

/// What a sweep has put on a GPU so far.
#[derive(Clone, Copy)]
struct Front {
    last: u32,
    smooth_end: f64,
    true_end: f64,
    room: i64,
}

pub(crate) struct Annealer<'a> {
    operations: &'a Operations,
    /// By pass, and then one that stands for no pass.
    nodes: Vec<Node>,
    no_pass: u32,
    fronts: Vec<Front>,
    /// The passes in the order in which the last sweep timed them.
    timed: Vec<u32>,
    /// The same of the sweep before.
    previous: Vec<u32>,
    sweeps: u32,
    mean_seconds: f64,
    smoothing: f64,
}

impl<'a> Annealer<'a> {
    /// The passes take these `seconds`, whatever their operations take.
    pub fn new(operations: &'a Operations, seconds: &[f64]) -> Self {
        let no_pass = seconds.len() as u32;
        let blank = Node {
            seconds: 0.0,
            awaited: [[no_pass; 2]; 2],
            delays: [[f64::NEG_INFINITY; 2]; 2],
            memory: 0,
            operation: u32::MAX,
            gpu: 0,
            next: no_pass,
            timed_in: u32::MAX,
            smooth_end: [0.0; 2],
            true_end: 0.0,
        };
        let node = |pass: u32| {
            let (index, microbatch) = operations.split(pass);
            let operation = &operations.all[index];
            let mut node = Node {
                seconds: seconds[pass as usize],
                memory: operation.memory,
                operation: index as u32,
                gpu: operation.gpu as u32,
                timed_in: 0,
                ..blank
            };
            for (direction, waits) in operation.waits.iter().enumerate() {
                for (slot, &(awaited, delay)) in waits.iter().enumerate() {
                    node.awaited[direction][slot] = operations.number(awaited, microbatch) as u32;
                    node.delays[direction][slot] = delay;
                }
            }
            node
        };
        Self {
            operations,
            nodes: (0..no_pass).map(node).chain([blank]).collect(),
            no_pass,
            fronts: Vec::new(),
            timed: Vec::new(),
            previous: Vec::new(),
            sweeps: 0,
            mean_seconds: seconds.iter().sum::<f64>() / seconds.len() as f64,
            smoothing: 0.0,
        }
    }

    /// Anneals `start` for a number of sweeps, or until the makespan is at most `enough`. Returns the shortest sequence met
    /// after the start and its makespan, unless the meter allows no sweep.
    pub fn run(
        &mut self,
        start: &[u32],
        (heat, sweeps): (Heat, usize),
        enough: f64,
        random: &mut Xoshiro256PlusPlus,
        meter: &mut Meter,
    ) -> Option<(Sequence, f64)> {
        self.smoothing = heat.smoothing * self.mean_seconds;
        self.begin_sweep();
        start.iter().for_each(|&pass| self.time::<FROM_START>(pass));
        let (mut best, mut shortest) = (Vec::new(), f64::INFINITY);
        for sweep in 0..sweeps {
            if shortest <= enough || !meter.afford(STEPS_PER_PASS * start.len()) {
                break;
            }
            let scale = self.mean_seconds * (1.0 - sweep as f64 / sweeps as f64);
            self.smoothing = heat.smoothing * scale;
            let direction = [FROM_END, FROM_START][sweep % 2];
            match direction {
                FROM_START => self.sweep::<FROM_START>(heat.temperature * scale, random),
                _ => self.sweep::<FROM_END>(heat.temperature * scale, random),
            }
            // A swap is tried only if both passes are ready, which is likeliest where passes are met in order of time.
            if sweep % SWEEPS_BETWEEN_SORTS == 0 {
                let end = |&pass: &u32| self.nodes[pass as usize].true_end;
                self.timed.sort_by(|a, b| end(a).total_cmp(&end(b)));
            }
            let makespan = self.fronts.iter().map(|front| front.true_end).fold(0.0, f64::max);
            if makespan < shortest {
                shortest = makespan;
                best.clone_from(&self.timed);
                if direction == FROM_END {
                    best.reverse();
                }
            }
        }
        (!best.is_empty()).then_some((best, shortest))
    }

    fn begin_sweep(&mut self) {
        self.sweeps += 1;
        std::mem::swap(&mut self.timed, &mut self.previous);
        self.timed.clear();
        let empty =
            |&room: &i64| Front { last: self.no_pass, smooth_end: 0.0, true_end: 0.0, room };
        self.fronts.clear();
        self.fronts.extend(self.operations.room.iter().map(empty));
    }

    fn sweep<const DIRECTION: usize>(&mut self, temperature: f64, random: &mut Xoshiro256PlusPlus) {
        self.begin_sweep();
        for turn in (0..self.previous.len()).rev() {
            let pass = self.previous[turn];
            if self.nodes[pass as usize].timed_in == self.sweeps {
                continue;
            }
            let mut rival = self.nodes[pass as usize].next;
            while self.may_overtake::<DIRECTION>(rival, pass)
                && self.cost_of_swap::<DIRECTION>(pass, rival)
                    <= temperature * random.random::<f64>()
            {
                let after_rival = self.nodes[rival as usize].next;
                self.time::<DIRECTION>(rival);
                rival = after_rival;
            }
            self.time::<DIRECTION>(pass);
        }
    }

    #[inline]
    fn may_overtake<const DIRECTION: usize>(&self, rival: u32, pass: u32) -> bool {
        let (node, overtaken) = (&self.nodes[rival as usize], &self.nodes[pass as usize]);
        let is_timed = |awaited: u32| self.nodes[awaited as usize].timed_in >= self.sweeps;
        rival != self.no_pass
            && node.operation != overtaken.operation
            && is_timed(node.awaited[DIRECTION][0])
            && is_timed(node.awaited[DIRECTION][1])
            && memory_taken::<DIRECTION>(node) <= self.fronts[node.gpu as usize].room
    }

    /// By how much the longest path through the two passes grows if `rival` goes first.
    #[inline]
    fn cost_of_swap<const DIRECTION: usize>(&self, pass: u32, rival: u32) -> f64 {
        let (pass, rival) = (&self.nodes[pass as usize], &self.nodes[rival as usize]);
        let free_at = self.fronts[pass.gpu as usize].smooth_end;
        let rest_of_gpu = self.nodes[rival.next as usize].smooth_end[1 - DIRECTION];
        let [pass, rival] = [pass, rival].map(|node| {
            (
                self.smooth_arrival(node, DIRECTION),
                node.seconds,
                self.smooth_arrival(node, 1 - DIRECTION),
            )
        });
        let longest_path = |(arrival, seconds, tail): (f64, f64, f64), second: (f64, f64, f64)| {
            let (second_arrival, second_seconds, second_tail) = second;
            let end = self.smooth_max(free_at, arrival) + seconds;
            let second_end = self.smooth_max(end, second_arrival) + second_seconds;
            self.smooth_max(second_end + self.smooth_max(rest_of_gpu, second_tail), end + tail)
        };
        longest_path(rival, pass) - longest_path(pass, rival)
    }

    /// Puts a pass next on its GPU.
    #[inline]
    fn time<const DIRECTION: usize>(&mut self, pass: u32) {
        let node = &self.nodes[pass as usize];
        let (gpu, front) = (node.gpu as usize, self.fronts[node.gpu as usize]);
        let smooth_end =
            self.smooth_max(front.smooth_end, self.smooth_arrival(node, DIRECTION)) + node.seconds;
        let true_arrival = self.arrival(node, DIRECTION, |awaited| awaited.true_end);
        let true_end = larger(front.true_end, true_arrival) + node.seconds;
        let room = front.room - memory_taken::<DIRECTION>(node);
        self.fronts[gpu] = Front { last: pass, smooth_end, true_end, room };
        let node = &mut self.nodes[pass as usize];
        (node.smooth_end[DIRECTION], node.true_end) = (smooth_end, true_end);
        (node.next, node.timed_in) = (front.last, self.sweeps);
        self.timed.push(pass);
    }

    #[inline]
    fn smooth_arrival(&self, node: &Node, direction: usize) -> f64 {
        self.arrival(node, direction, |awaited| awaited.smooth_end[direction])
    }

    /// Minus infinity for a pass that waits for nothing.
    #[inline]
    fn arrival(&self, node: &Node, direction: usize, end: impl Fn(&Node) -> f64) -> f64 {
        let from = |slot: usize| {
            end(&self.nodes[node.awaited[direction][slot] as usize]) + node.delays[direction][slot]
        };
        // From the start, no pass waits for two.
        if direction == FROM_START { from(0) } else { larger(from(0), from(1)) }
    }

    /// The maximum, with its corner rounded by a parabola.
    #[inline]
    fn smooth_max(&self, a: f64, b: f64) -> f64 {
        let closeness = larger(self.smoothing - (a - b).abs(), 0.0);
        larger(a, b) + closeness * closeness * (0.25 / (self.smoothing + f64::MIN_POSITIVE))
    }
}

#[inline]
fn memory_taken<const DIRECTION: usize>(node: &Node) -> i64 {
    if DIRECTION == FROM_START { node.memory } else { -node.memory }
}

/// Quicker than `f64::max`, which has to look out for NaN.
#[inline]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
