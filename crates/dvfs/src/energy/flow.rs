//! The time–cost trade-off, solved as its dual: a flow of least convex cost.
//!
//! Nodes are events with a time each. The flow on an arc is the price of a second on that arc, and the price sets how
//! far apart the arc's events may be. The times always agree with the prices, so the times are a valid plan at every
//! moment. The plan is optimal once what flows into each node also flows out. Times and flows are integers, so that
//! rounding can neither stall the search nor hide a tie.
//!
//! Each arc has a curve of duration against price, which falls in steps at its breakpoints. Surplus is
//! routed along shortest paths in the residual graph, after which the times are shifted by the
//! distances, as in the method of successive shortest paths. See `docs/methods.md`.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use loadplan_core::solver::Meter;

/// A *tick* is the integer unit of time. About this many ticks pass from the first event to the last.
pub(super) const TOTAL_TICKS: i64 = 1 << 56;

/// The `least_gap` of a residual arc that no flow can take.
const CLOSED: i64 = -(1 << 61);

/// In a flow whose `size` is above this, a node or an arc is seldom in the cache, and a visit counts as two of the
/// meter's steps.
const MOST_IN_CACHE: usize = 50_000;

const NO_ARC: u32 = u32::MAX;

/// The two directions of a search: outwards from a surplus, or inwards to a shortfall.
const OUTWARDS: i64 = 1;
const INWARDS: i64 = -1;

/// The first sweep is made once searches from single nodes have taken as long as this many sweeps.
const SWEEPS_OF_LOCAL_WORK: usize = 5;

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

/// An arc as one of its nodes sees it.
#[derive(Clone, Copy, Default)]
struct ResidualArc {
    to: u32,
    /// Twice the arc's index, plus 1 if the residual arc runs from the arc's head to its tail.
    id: u32,
    /// The least ticks by which `to` must follow this node. Flow passes at no cost when the gap between the two times
    /// equals this.
    least_gap: i64,
}

#[derive(Clone, Copy, Default)]
struct Node {
    /// In ticks. It may overflow and wrap round, since only differences of times matter.
    time: i64,
    /// What flows in, less what flows out.
    surplus: i64,
    distance: i64,
    /// Twice the number of the search that last reached it, plus 1 once its distance in that search is final.
    seen: u64,
    /// The id of the residual arc by which that search came here, or `NO_ARC` at a source of the search.
    reached_by: u32,
}

/// On every open residual arc, `time[to] - time[from] >= least_gap`. The amount by which the gap exceeds `least_gap` is
/// the arc's cost, so no cost is negative, as Dijkstra's method needs.
pub(super) struct Flow {
    curves: Vec<Vec<Breakpoint>>,
    arcs: Vec<Arc>,
    flows: Vec<i64>,
    nodes: Vec<Node>,
    /// Node v has `residuals[first_residual[v]..first_residual[v + 1]]`.
    first_residual: Vec<u32>,
    residuals: Vec<ResidualArc>,
    /// By the id of a residual arc: its position in `residuals`.
    positions: Vec<u32>,
    /// Counts through the nodes to balance. The node is this number with its bits reversed.
    turn: u32,
    /// The steps that local searches may take before the next sweep.
    steps_before_sweep: usize,
    searches: u64,
    settled: Vec<u32>,
    /// The nodes that a search has reached at no further cost, and the others by distance.
    near: VecDeque<u32>,
    far: BinaryHeap<Reverse<(i64, u32)>>,
}

impl Breakpoint {
    pub fn ticks_for(self, arc: &Arc) -> i64 {
        ((self.ticks * arc.size) as i64).min(4 * TOTAL_TICKS)
    }
}

impl Flow {
    /// Each curve starts at the price 0, and `times` must give each arc at least its shortest duration.
    pub fn new(curves: Vec<Vec<Breakpoint>>, arcs: Vec<Arc>, times: &[i64]) -> Self {
        let mut first_residual = vec![0_u32; times.len() + 1];
        arcs.iter()
            .flat_map(|arc| [arc.tail, arc.head])
            .for_each(|v| first_residual[v as usize] += 1);
        for node in 0..times.len() {
            first_residual[node + 1] += first_residual[node];
        }
        let (mut residuals, mut positions) =
            (vec![ResidualArc::default(); 2 * arcs.len()], Vec::new());
        for (from, to) in arcs.iter().flat_map(|arc| [(arc.tail, arc.head), (arc.head, arc.tail)]) {
            let position = &mut first_residual[from as usize];
            *position -= 1;
            residuals[*position as usize] =
                ResidualArc { to, id: positions.len() as u32, least_gap: 0 };
            positions.push(*position);
        }
        let mut flow = Self {
            turn: 0,
            steps_before_sweep: SWEEPS_OF_LOCAL_WORK * 2 * (times.len() + arcs.len()),
            curves,
            flows: vec![0; arcs.len()],
            arcs,
            nodes: times.iter().map(|&time| Node { time, ..Node::default() }).collect(),
            first_residual,
            residuals,
            positions,
            searches: 0,
            settled: Vec::new(),
            near: VecDeque::new(),
            far: BinaryHeap::new(),
        };
        for index in 0..flow.arcs.len() {
            let arc = flow.arcs[index];
            let gap = times[arc.head as usize] - times[arc.tail as usize];
            let curve = &flow.curves[arc.curve as usize];
            // Each arc starts at the lowest price at which its duration fits between the given times.
            let too_long = curve.partition_point(|breakpoint| breakpoint.ticks_for(&arc) > gap);
            let price = curve.get(too_long).map_or(0, |breakpoint| breakpoint.from);
            flow.push(2 * index as u32, price);
            flow.nodes[arc.tail as usize].surplus -= price;
            flow.nodes[arc.head as usize].surplus += price;
        }
        flow
    }

    /// Makes `amount` flow from one node to another, whatever the arcs ask for: a price on the time between them.
    pub fn supply(&mut self, from: u32, to: u32, amount: i64) {
        self.nodes[from as usize].surplus += amount;
        self.nodes[to as usize].surplus -= amount;
    }

    /// The ticks from node 0.
    pub fn time(&self, node: usize) -> i64 {
        self.nodes[node].time.wrapping_sub(self.nodes[0].time)
    }

    pub fn arcs(&self) -> impl Iterator<Item = (&Arc, i64)> {
        self.arcs.iter().zip(self.flows.iter().copied())
    }

    /// About the steps of one search through everything.
    pub fn size(&self) -> usize {
        2 * self.nodes.len() + self.residuals.len()
    }

    /// Routes every surplus, and says whether it finished. It pauses when the meter stops or has
    /// counted to `until`, and goes on from there when it is called again.
    pub fn balance(&mut self, meter: &mut Meter, until: u64) -> bool {
        let count = self.nodes.len().next_power_of_two() as u32;
        let steps_per_visit = if self.size() > MOST_IN_CACHE { 2 } else { 1 };
        while self.turn > 0 || self.nodes.iter().any(|node| node.surplus > 0) {
            // Reversing the bits scatters the nodes. Taking them in order would push an ever larger surplus along.
            let node = self.turn.reverse_bits() >> (count.leading_zeros() + 1);
            while self.nodes.get(node as usize).is_some_and(|node| node.surplus > 0) {
                if !meter.running() || meter.spent() >= until {
                    return false;
                }
                let steps = self.route(node);
                self.steps_before_sweep = self.steps_before_sweep.saturating_sub(steps);
                meter.spend(steps_per_visit * steps);
                // On a wide graph, searches from one node stop being local.
                if self.steps_before_sweep == 0 && meter.has_time_for(12 * self.size()) {
                    self.sweep::<OUTWARDS>();
                    self.sweep::<INWARDS>();
                    meter.spend(steps_per_visit * 3 * self.size());
                    self.steps_before_sweep = self.size();
                }
            }
            self.turn = (self.turn + 1) % count;
        }
        true
    }

    /// Of all the best times, takes the earliest. Tasks at one price are then grouped into fast ones followed by slow
    /// ones, instead of each mixing both speeds.
    pub fn move_to_earliest_times(&mut self) {
        self.begin([0]);
        while let Some(node) = self.settle_next() {
            self.relax::<OUTWARDS>(node);
        }
        self.shift::<OUTWARDS>();
    }

    /// Searches from `source` for shortfalls, by Dijkstra's method. Returns the steps taken.
    fn route(&mut self, source: u32) -> usize {
        let mut steps = 10;
        self.begin([source]);
        while let Some(node) = self.settle_next() {
            if self.nodes[node as usize].surplus < 0 && !self.augment(source, node, &mut steps) {
                break;
            }
            steps += self.relax::<OUTWARDS>(node);
        }
        self.shift::<OUTWARDS>();
        steps
    }

    /// Searches from every surplus at once, and moves each shortfall towards the nearest surplus, as far as the arcs
    /// have room. Inwards, surpluses and shortfalls swap roles.
    fn sweep<const SIGN: i64>(&mut self) {
        let is_source = |&node: &u32| SIGN * self.nodes[node as usize].surplus > 0;
        self.begin((0..self.nodes.len() as u32).filter(is_source).collect::<Vec<_>>());
        let mut wanted = self.nodes.iter().filter(|node| SIGN * node.surplus < 0).count();
        while wanted > 0
            && let Some(node) = self.settle_next()
        {
            wanted -= usize::from(SIGN * self.nodes[node as usize].surplus < 0);
            self.relax::<SIGN>(node);
        }
        self.shift::<SIGN>();
        while let Some(node) = self.settled.pop() {
            let Node { surplus, reached_by, .. } = self.nodes[node as usize];
            if reached_by != NO_ARC && SIGN * surplus < 0 {
                let (id, nearer) =
                    (reached_by ^ u32::from(SIGN == INWARDS), self.origin(reached_by));
                let amount = surplus.abs().min(self.room(id));
                self.push(id, amount);
                self.nodes[node as usize].surplus += SIGN * amount;
                self.nodes[nearer as usize].surplus -= SIGN * amount;
            }
        }
    }

    fn begin(&mut self, sources: impl IntoIterator<Item = u32>) {
        self.searches += 1;
        self.settled.clear();
        self.near.clear();
        self.far.clear();
        for source in sources {
            let node = &mut self.nodes[source as usize];
            (node.seen, node.distance, node.reached_by) = (2 * self.searches, 0, NO_ARC);
            self.near.push_back(source);
        }
    }

    /// The nearest node whose distance is not yet final.
    #[inline]
    fn settle_next(&mut self) -> Option<u32> {
        let settled = 2 * self.searches + 1;
        loop {
            let node = self.near.pop_front().or_else(|| self.far.pop().map(|far| far.0.1))?;
            if std::mem::replace(&mut self.nodes[node as usize].seen, settled) != settled {
                self.settled.push(node);
                return Some(node);
            }
        }
    }

    /// Reaches the neighbours of a settled node. Returns the steps taken.
    #[inline]
    fn relax<const SIGN: i64>(&mut self, node: u32) -> usize {
        let (reached, Node { time, distance, .. }) = (2 * self.searches, self.nodes[node as usize]);
        let residuals = self.first_residual[node as usize] as usize
            ..self.first_residual[node as usize + 1] as usize;
        for residual in &self.residuals[residuals.clone()] {
            let least_gap = match SIGN {
                OUTWARDS => residual.least_gap,
                _ => self.residuals[self.positions[residual.id as usize ^ 1] as usize].least_gap,
            };
            if least_gap == CLOSED {
                continue;
            }
            let next = &mut self.nodes[residual.to as usize];
            let cost = SIGN * next.time.wrapping_sub(time) - least_gap;
            if next.seen < reached || distance + cost < next.distance {
                (next.seen, next.distance, next.reached_by) =
                    (reached, distance + cost, residual.id);
                match cost {
                    0 => self.near.push_back(residual.to),
                    _ => self.far.push(Reverse((next.distance, residual.to))),
                }
            }
        }
        2 + residuals.len()
    }

    /// Shifts the times of the settled nodes by their distances, so that the search's paths cost nothing.
    fn shift<const SIGN: i64>(&mut self) {
        let reach = self.settled.last().map_or(0, |&node| self.nodes[node as usize].distance);
        for &index in &self.settled {
            let node = &mut self.nodes[index as usize];
            node.time = node.time.wrapping_add(SIGN * (reach - node.distance));
        }
    }

    /// Sends as much as it can along the search's path to `sink`. Returns whether the source has surplus left and the
    /// path still has room, so that the search can go on.
    fn augment(&mut self, source: u32, sink: u32, steps: &mut usize) -> bool {
        let wanted = -self.nodes[sink as usize].surplus;
        let (mut most, mut node) = (self.nodes[source as usize].surplus, sink);
        while node != source {
            let id = self.nodes[node as usize].reached_by;
            (most, node) = (most.min(self.room(id)), self.origin(id));
            *steps += 6;
        }
        let (amount, mut node) = (most.min(wanted), sink);
        while node != source {
            let id = self.nodes[node as usize].reached_by;
            self.push(id, amount);
            node = self.origin(id);
        }
        self.nodes[source as usize].surplus -= amount;
        self.nodes[sink as usize].surplus += amount;
        wanted < most
    }

    fn origin(&self, id: u32) -> u32 {
        let arc = &self.arcs[id as usize / 2];
        [arc.tail, arc.head][id as usize % 2]
    }

    /// The flow that can pass along a residual arc before the arc's price reaches the next breakpoint.
    fn room(&self, id: u32) -> i64 {
        let flow = self.flows[id as usize / 2];
        let curve = &self.curves[self.arcs[id as usize / 2].curve as usize];
        match id % 2 {
            0 => curve.get(count_up_to(curve, flow)).map_or(i64::MAX, |next| next.from - flow),
            _ => curve[..count_up_to(curve, flow - 1)].last().map_or(0, |last| flow - last.from),
        }
    }

    /// Sends `amount` along a residual arc, and sets `least_gap` in both directions from the arc's new price.
    fn push(&mut self, id: u32, amount: i64) {
        let index = id as usize / 2;
        self.flows[index] += [amount, -amount][id as usize % 2];
        let (arc, flow) = (&self.arcs[index], self.flows[index]);
        let curve = &self.curves[arc.curve as usize];
        let ticks_at =
            |price: i64| curve[..count_up_to(curve, price)].last().map(|last| last.ticks_for(arc));
        let (above, below) =
            (ticks_at(flow).unwrap_or(CLOSED), ticks_at(flow - 1).map_or(CLOSED, |ticks| -ticks));
        self.residuals[self.positions[2 * index] as usize].least_gap = above;
        self.residuals[self.positions[2 * index + 1] as usize].least_gap = below;
    }
}

/// How many breakpoints of a curve are at or below a price.
fn count_up_to(curve: &[Breakpoint], price: i64) -> usize {
    curve.partition_point(|breakpoint| breakpoint.from <= price)
}
