//! Tries every swap of two passes that are neighbours on a GPU, in one walk over the step.
//!
//! A *sweep* times all passes in one direction. The previous sweep went the other way, so it has worked out the time that follows
//! each pass. The longest path through two neighbours is therefore known at once, for both of their orders. A swap is made unless
//! it lengthens that path by more than a random share of the temperature.
//!
//! A pipeline has many paths that are nearly the longest, so no single swap shortens the makespan. Paths are therefore
//! joined by a smooth maximum, which also rewards a swap for shortening the second longest.

use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::operations::{FROM_END, FROM_START, Operations};
use super::sequence::Sequence;

/// How often the passes are sorted by their times. It is odd, so that both directions get their turn.
const SWEEPS_BETWEEN_SORTS: u32 = 9;

/// The number of sweeps that `effort` pays for. `None` if that is 0, or if there is no time to set up a [`Sweeper`].
pub(crate) fn sweep_count(effort: u64, sweep_effort: usize, meter: &mut Meter) -> Option<u64> {
    // A sweeper counts its sweeps in 32 bits.
    let sweeps = (effort / sweep_effort as u64).min(1 << 31);
    (sweeps > 0 && meter.has_time_for(4 * sweep_effort)).then_some(sweeps)
}

/// What a search wants of its sweeps.
pub(crate) trait Objective {
    /// At least the larger of two lengths, of which one may be minus infinity.
    fn smooth_max(&self, a: f64, b: f64) -> f64;

    /// The new time of a pass that now takes `seconds`. `around` gives the longest path through the pass, without the pass itself.
    fn retime(&self, _operation: usize, seconds: f64, _around: impl FnOnce() -> f64) -> f64 {
        seconds
    }
}

/// A pass, with all that a sweep needs of it. Arrays of two are by direction.
#[derive(Clone, Copy)]
struct Node {
    seconds: f64,
    /// The passes that it waits for. An unused entry is `no_pass`.
    awaited: [[u32; 2]; 2],
    /// The delay from the first awaited pass, which alone can be on another GPU. If both share a GPU, the delay is minus infinity,
    /// since the order on that GPU already makes one wait for the other.
    delay: [f64; 2],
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

pub(crate) struct Sweeper<'a> {
    operations: &'a Operations,
    /// By pass, followed by a blank node at the index `no_pass`.
    nodes: Vec<Node>,
    no_pass: u32,
    /// By GPU.
    fronts: Vec<Front>,
    /// The passes in the order in which the last sweep timed them.
    timed: Vec<u32>,
    /// The order of the sweep before that.
    previous: Vec<u32>,
    /// The sweeps so far. The odd ones go from the start.
    sweeps: u32,
}

impl<'a> Sweeper<'a> {
    /// Starts from a sequence, and from the `seconds` of each pass.
    pub fn new(
        operations: &'a Operations,
        start: &[u32],
        seconds: &[f64],
        objective: &impl Objective,
    ) -> Self {
        let no_pass = seconds.len() as u32;
        let blank = Node {
            seconds: 0.0,
            awaited: [[no_pass; 2]; 2],
            delay: [f64::NEG_INFINITY; 2],
            memory: 0,
            operation: u32::MAX,
            gpu: 0,
            next: no_pass,
            timed_in: u32::MAX,
            smooth_end: [0.0; 2],
            true_end: 0.0,
        };
        let node = |pass: u32| {
            let (index, microbatch) = operations.operation_and_microbatch(pass);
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
                // Seen from the end, an input gradient lists its weight gradient first, and then the previous stage.
                for (slot, &(awaited, delay)) in waits.iter().rev().enumerate() {
                    node.awaited[direction][slot] = operations.pass(awaited, microbatch) as u32;
                    if operations.all[awaited].gpu != operation.gpu {
                        node.delay[direction] = delay;
                    }
                }
            }
            node
        };
        let nodes = (0..no_pass).map(node).chain([blank]).collect();
        let (fronts, timed, previous) = Default::default();
        let mut sweeper = Self { operations, nodes, no_pass, fronts, timed, previous, sweeps: 0 };
        sweeper.begin_sweep();
        start.iter().for_each(|&pass| sweeper.time::<FROM_START>(pass, objective));
        sweeper
    }

    pub fn sweep(
        &mut self,
        objective: &impl Objective,
        temperature: f64,
        random: &mut Xoshiro256PlusPlus,
    ) {
        let threshold = || temperature * random.random::<f64>();
        self.begin_sweep();
        match self.direction() {
            FROM_START => self.swap_and_time::<FROM_START>(objective, threshold),
            _ => self.swap_and_time::<FROM_END>(objective, threshold),
        }
        // A swap is tried only if both passes are ready, which is likeliest where passes are met in order of time.
        if self.sweeps % SWEEPS_BETWEEN_SORTS == 2 {
            let end = |&pass: &u32| self.nodes[pass as usize].true_end;
            self.timed.sort_by(|a, b| end(a).total_cmp(&end(b)));
        }
    }

    pub fn makespan(&self) -> f64 {
        self.fronts.iter().map(|front| front.true_end).fold(0.0, f64::max)
    }

    pub fn smooth_makespan(&self) -> f64 {
        self.fronts.iter().map(|front| front.smooth_end).fold(0.0, f64::max)
    }

    pub fn sequence(&self) -> Sequence {
        match self.direction() {
            FROM_START => self.timed.clone(),
            _ => self.timed.iter().rev().copied().collect(),
        }
    }

    /// By pass.
    pub fn seconds(&self) -> Vec<f64> {
        self.nodes[..self.no_pass as usize].iter().map(|node| node.seconds).collect()
    }

    fn direction(&self) -> usize {
        if self.sweeps % 2 == 1 { FROM_START } else { FROM_END }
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

    fn swap_and_time<const DIRECTION: usize>(
        &mut self,
        objective: &impl Objective,
        mut threshold: impl FnMut() -> f64,
    ) {
        for turn in (0..self.previous.len()).rev() {
            let pass = self.previous[turn];
            if self.nodes[pass as usize].timed_in == self.sweeps {
                continue;
            }
            let mut rival = self.nodes[pass as usize].next;
            while self.may_overtake::<DIRECTION>(rival, pass)
                && let [before, after] = self.paths_through::<DIRECTION>(pass, rival, objective)
                && after - before <= threshold()
            {
                let after_rival = self.nodes[rival as usize].next;
                self.time::<DIRECTION>(rival, objective);
                rival = after_rival;
            }
            let node = &self.nodes[pass as usize];
            let around = || {
                self.smooth_start::<DIRECTION>(node, objective)
                    + self.smooth_tail::<DIRECTION>(node, rival, objective)
            };
            let seconds = objective.retime(node.operation as usize, node.seconds, around);
            self.nodes[pass as usize].seconds = seconds;
            self.time::<DIRECTION>(pass, objective);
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

    /// The longest path through two neighbours if `pass` goes first, and if `rival` does.
    #[inline]
    fn paths_through<const DIRECTION: usize>(
        &self,
        pass: u32,
        rival: u32,
        objective: &impl Objective,
    ) -> [f64; 2] {
        let (pass, rival) = (&self.nodes[pass as usize], &self.nodes[rival as usize]);
        let longest_path = |first: &Node, second: &Node| {
            let first_end = self.smooth_start::<DIRECTION>(first, objective) + first.seconds;
            let second_end = objective
                .smooth_max(first_end, self.smooth_arrival(second, DIRECTION))
                + second.seconds;
            let through_second =
                second_end + self.smooth_tail::<DIRECTION>(second, rival.next, objective);
            objective
                .smooth_max(through_second, first_end + self.smooth_arrival(first, 1 - DIRECTION))
        };
        [longest_path(pass, rival), longest_path(rival, pass)]
    }

    /// Puts a pass next on its GPU.
    #[inline]
    fn time<const DIRECTION: usize>(&mut self, pass: u32, objective: &impl Objective) {
        let node = &self.nodes[pass as usize];
        let (gpu, front) = (node.gpu as usize, self.fronts[node.gpu as usize]);
        let smooth_end = self.smooth_start::<DIRECTION>(node, objective) + node.seconds;
        let true_arrival =
            self.nodes[node.awaited[DIRECTION][0] as usize].true_end + node.delay[DIRECTION];
        let true_end = larger(front.true_end, true_arrival) + node.seconds;
        let room = front.room - memory_taken::<DIRECTION>(node);
        self.fronts[gpu] = Front { last: pass, smooth_end, true_end, room };
        let node = &mut self.nodes[pass as usize];
        (node.smooth_end[DIRECTION], node.true_end) = (smooth_end, true_end);
        (node.next, node.timed_in) = (front.last, self.sweeps);
        self.timed.push(pass);
    }

    /// When a pass starts if it is next on its GPU.
    #[inline]
    fn smooth_start<const DIRECTION: usize>(&self, node: &Node, objective: &impl Objective) -> f64 {
        objective.smooth_max(
            self.fronts[node.gpu as usize].smooth_end,
            self.smooth_arrival(node, DIRECTION),
        )
    }

    /// The time after a pass if `next` follows it on its GPU.
    #[inline]
    fn smooth_tail<const DIRECTION: usize>(
        &self,
        node: &Node,
        next: u32,
        objective: &impl Objective,
    ) -> f64 {
        objective.smooth_max(
            self.nodes[next as usize].smooth_end[1 - DIRECTION],
            self.smooth_arrival(node, 1 - DIRECTION),
        )
    }

    /// When the input from another GPU arrives. Minus infinity for a pass that has none.
    #[inline]
    fn smooth_arrival(&self, node: &Node, direction: usize) -> f64 {
        self.nodes[node.awaited[direction][0] as usize].smooth_end[direction]
            + node.delay[direction]
    }
}

#[inline]
fn memory_taken<const DIRECTION: usize>(node: &Node) -> i64 {
    if DIRECTION == FROM_START { node.memory } else { -node.memory }
}

/// Quicker than `f64::max`, which has to look out for NaN.
#[inline]
pub(crate) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}
