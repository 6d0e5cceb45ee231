//! Arcs with convex costs and their flows, as a search for shortest paths sees them.
//!
//! The flow on an arc is the price of a second on that arc. Each arc has a curve of duration against price, which falls
//! in steps at its breakpoints. An arc gives two *residual arcs*: one from its tail, which raises its flow, and one from
//! its head, which lowers it. A residual arc is known by its position in the graph's list.

use std::ops::Range;

/// A *tick* is the integer unit of time. About this many ticks pass from the first event to the last.
pub(super) const TOTAL_TICKS: i64 = 1 << 56;

/// The `least_gap` of a residual arc that no flow can take.
const CLOSED: i64 = -(1 << 61);

/// A search never finds a distance this long, except over a residual arc that no flow can take.
pub(super) const UNREACHED: i64 = 1 << 60;

/// The values of `SIGN`, which is the direction of a search: outwards from surpluses, or inwards to shortfalls. A search
/// inwards goes against the flow, so it sees each residual arc with the gap and the room of the reverse arc.
pub(super) const OUTWARDS: i64 = 1;
pub(super) const INWARDS: i64 = -1;

/// From the price `from` on, an arc takes `ticks` for each unit of its size.
#[derive(Clone, Copy)]
pub(super) struct Breakpoint {
    pub from: i64,
    pub ticks: f64,
}

#[derive(Clone, Copy)]
pub(super) struct Arc {
    pub tail: u32,
    pub head: u32,
    pub curve: u32,
    pub size: f64,
}

#[derive(Clone, Copy, Default)]
pub(super) struct ResidualArc {
    pub to: u32,
    /// The position of the residual arc that leads back.
    pub reverse: u32,
    /// The least ticks by which `to` must follow the node that the arc leaves, or precede it in a search inwards. Flow
    /// passes at no cost when the gap between the two times equals this.
    least_gap: i64,
}

pub(super) struct ResidualGraph {
    curves: Vec<Vec<Breakpoint>>,
    arcs: Vec<Arc>,
    flows: Vec<i64>,
    /// The residual arcs that leave node v have the positions from `first_position[v]` to `first_position[v + 1]`.
    first_position: Vec<u32>,
    /// By position. Each direction has its own copy, since the time of a search goes into cache misses.
    outwards: Vec<ResidualArc>,
    inwards: Vec<ResidualArc>,
    /// By position: twice the index of the arc, plus 1 if the residual arc leaves the arc's head.
    ids: Vec<u32>,
}

impl Breakpoint {
    pub fn ticks_for(self, arc: &Arc) -> i64 {
        ((self.ticks * arc.size) as i64).min(4 * TOTAL_TICKS)
    }
}

impl ResidualArc {
    /// By how many ticks the gap between the times of the arc's two nodes exceeds the least gap.
    pub fn cost<const SIGN: i64>(&self, from_time: i64, to_time: i64) -> i64 {
        SIGN * to_time.wrapping_sub(from_time) - self.least_gap
    }
}

impl ResidualGraph {
    /// Gives each arc the lowest price at which its duration fits between the `times` of its nodes.
    pub fn new(curves: Vec<Vec<Breakpoint>>, arcs: Vec<Arc>, times: &[i64]) -> Self {
        let mut first_position = vec![0_u32; times.len() + 1];
        for node in arcs.iter().flat_map(|arc| [arc.tail, arc.head]) {
            first_position[node as usize] += 1;
        }
        for node in 0..times.len() {
            first_position[node + 1] += first_position[node];
        }
        let mut graph = Self {
            curves,
            flows: vec![0; arcs.len()],
            first_position,
            outwards: vec![ResidualArc::default(); 2 * arcs.len()],
            inwards: vec![ResidualArc::default(); 2 * arcs.len()],
            ids: vec![0; 2 * arcs.len()],
            arcs,
        };
        for index in 0..graph.arcs.len() {
            let arc = graph.arcs[index];
            // Each node's positions are filled from their end, which leaves `first_position` at their start.
            let [forward, backward] = [arc.tail, arc.head].map(|node| {
                graph.first_position[node as usize] -= 1;
                graph.first_position[node as usize]
            });
            for (position, to, reverse, id) in [
                (forward, arc.head, backward, 2 * index),
                (backward, arc.tail, forward, 2 * index + 1),
            ] {
                let residual = ResidualArc { to, reverse, least_gap: CLOSED };
                graph.outwards[position as usize] = residual;
                graph.inwards[position as usize] = residual;
                graph.ids[position as usize] = id as u32;
            }
            let gap = times[arc.head as usize] - times[arc.tail as usize];
            let curve = &graph.curves[arc.curve as usize];
            let too_long = curve.partition_point(|breakpoint| breakpoint.ticks_for(&arc) > gap);
            graph.push::<OUTWARDS>(forward, curve.get(too_long).map_or(0, |fits| fits.from));
        }
        graph
    }

    /// Each arc with its flow.
    pub fn arcs(&self) -> impl ExactSizeIterator<Item = (&Arc, i64)> {
        self.arcs.iter().zip(self.flows.iter().copied())
    }

    /// All residual arcs, by position.
    pub fn residuals<const SIGN: i64>(&self) -> &[ResidualArc] {
        if SIGN == OUTWARDS { &self.outwards } else { &self.inwards }
    }

    /// The positions of the residual arcs that leave `node`.
    pub fn positions_from(&self, node: u32) -> Range<usize> {
        self.first_position[node as usize] as usize..self.first_position[node as usize + 1] as usize
    }

    /// The flow that can pass along a residual arc before the arc's price reaches the next breakpoint.
    pub fn room<const SIGN: i64>(&self, position: u32) -> i64 {
        let id = self.ids[position as usize] as usize;
        let (curve, flow) = (&self.curves[self.arcs[id / 2].curve as usize], self.flows[id / 2]);
        if id.is_multiple_of(2) == (SIGN == OUTWARDS) {
            curve.get(count_up_to(curve, flow)).map_or(i64::MAX, |next| next.from - flow)
        } else {
            curve[..count_up_to(curve, flow - 1)].last().map_or(0, |last| flow - last.from)
        }
    }

    /// Sends `amount` along a residual arc, and sets the least gaps of the arc from its new price.
    pub fn push<const SIGN: i64>(&mut self, position: u32, amount: i64) {
        let id = self.ids[position as usize] as usize;
        let reverse = self.residuals::<SIGN>()[position as usize].reverse;
        let (forward, backward, change) = match id % 2 {
            0 => (position as usize, reverse as usize, SIGN * amount),
            _ => (reverse as usize, position as usize, -SIGN * amount),
        };
        self.flows[id / 2] += change;
        let (arc, flow) = (&self.arcs[id / 2], self.flows[id / 2]);
        let curve = &self.curves[arc.curve as usize];
        let ticks_at =
            |price: i64| curve[..count_up_to(curve, price)].last().map(|last| last.ticks_for(arc));
        let to_raise = ticks_at(flow).unwrap_or(CLOSED);
        let to_lower = ticks_at(flow - 1).map_or(CLOSED, |ticks| -ticks);
        (self.outwards[forward].least_gap, self.outwards[backward].least_gap) =
            (to_raise, to_lower);
        (self.inwards[forward].least_gap, self.inwards[backward].least_gap) = (to_lower, to_raise);
    }
}

/// How many breakpoints of a curve are at or below a price.
fn count_up_to(curve: &[Breakpoint], price: i64) -> usize {
    curve.partition_point(|breakpoint| breakpoint.from <= price)
}
