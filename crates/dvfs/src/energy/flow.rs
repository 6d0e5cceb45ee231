//! The time–cost trade-off, solved as its dual: a flow of least convex cost.
//!
//! Nodes are events with a time each. The flow on an arc is the price of a second on that arc, and the price sets how
//! far apart the arc's events may be. The times always agree with the prices, so the times are a valid plan at every
//! moment. The plan is optimal once what flows into each node also flows out. Times and flows are integers, so that
//! rounding can neither stall the search nor hide a tie.
//!
//! The method is primal–dual. A *sweep* finds the shortest paths from many surpluses at once, shifts the times so that
//! those paths cost nothing, and moves the shortfalls along them. The next sweep does the same from the shortfalls.
//! Searches from single surpluses then get as much work as the two sweeps took. The comments describe a search
//! outwards. In a search inwards, surpluses and shortfalls swap roles.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use loadplan_core::solver::Meter;

use super::residual_graph::{Arc, Breakpoint, INWARDS, OUTWARDS, ResidualGraph, UNREACHED};

/// A sweep starts only from the surpluses that are at least this share of their mean. Each shortfall moves to its
/// nearest source, so a small source would collect shortfalls that it cannot fill.
const LEAST_SOURCE_SHARE: f64 = 0.5;

/// The meter's steps for a visit to a node or an arc. The second figure is for a flow whose `size` is above
/// `MOST_IN_CACHE`, where most visits miss the cache.
const STEPS_PER_VISIT: [usize; 2] = [2, 4];
const MOST_IN_CACHE: usize = 50_000;

/// Marks that stand in place of a residual arc's position.
const NO_ARC: u32 = u32::MAX;
const SETTLED: u32 = u32::MAX - 1;

#[derive(Clone, Copy)]
#[repr(align(32))] // Keeps a node within one cache line.
struct Node {
    /// In ticks. It may overflow and wrap round, since only differences of times matter.
    time: i64,
    /// What flows in, less what flows out. A *shortfall* is a negative surplus.
    surplus: i64,
    /// From the nearest source of the current search.
    distance: i64,
    /// The residual arc that leads back towards that source, or `NO_ARC` at the source.
    to_parent: u32,
    /// What `to_parent` was in the last search that settled the node. It is `SETTLED` once the current search has
    /// settled the node.
    to_old_parent: u32,
}

/// At the nodes' times no residual arc has a negative cost, as Dijkstra's method needs.
pub(super) struct Flow {
    graph: ResidualGraph,
    nodes: Vec<Node>,
    /// Every node with a surplus or a shortfall. Until it is tidied, it may also list other nodes, and a node twice.
    unbalanced: Vec<u32>,
    /// The nodes whose distances are final, in order of distance.
    settled: Vec<u32>,
    /// The nodes that the search has reached at no further cost, and the others by distance.
    near: VecDeque<u32>,
    far: BinaryHeap<Reverse<(i64, u32)>>,
    /// The residual arcs of one path.
    path: Vec<u32>,
}

impl Flow {
    /// Each curve starts at the price 0, and `times` must give each arc at least its shortest duration.
    pub fn new(curves: Vec<Vec<Breakpoint>>, arcs: Vec<Arc>, times: &[i64]) -> Self {
        let graph = ResidualGraph::new(curves, arcs, times);
        let mut nodes = Vec::from_iter(times.iter().map(|&time| Node {
            time,
            surplus: 0,
            distance: UNREACHED,
            to_parent: NO_ARC,
            to_old_parent: NO_ARC,
        }));
        for (arc, amount) in graph.arcs() {
            nodes[arc.tail as usize].surplus -= amount;
            nodes[arc.head as usize].surplus += amount;
        }
        Self {
            graph,
            unbalanced: (0..nodes.len() as u32).collect(),
            nodes,
            settled: Vec::new(),
            near: VecDeque::new(),
            far: BinaryHeap::new(),
            path: Vec::new(),
        }
    }

    /// Makes `amount` flow from one node to another, whatever the arcs ask for: a price on the time between them.
    pub fn supply(&mut self, from: u32, to: u32, amount: i64) {
        self.nodes[from as usize].surplus += amount;
        self.nodes[to as usize].surplus -= amount;
        self.unbalanced.extend([from, to]);
    }

    /// The ticks from node 0.
    pub fn time(&self, node: usize) -> i64 {
        self.nodes[node].time.wrapping_sub(self.nodes[0].time)
    }

    /// Each arc with its flow.
    pub fn arcs(&self) -> impl Iterator<Item = (&Arc, i64)> {
        self.graph.arcs()
    }

    /// About the visits of one search through everything.
    pub fn size(&self) -> usize {
        2 * (self.nodes.len() + self.graph.arcs().len())
    }

    /// Routes every surplus, and says whether it finished. It pauses when the meter stops or has
    /// counted past `until`, and goes on from there when it is called again.
    pub fn balance(&mut self, meter: &mut Meter, until: u64) -> bool {
        while self.unbalanced.iter().any(|&node| self.nodes[node as usize].surplus != 0) {
            if !meter.running() || meter.spent() >= until {
                return false;
            }
            let before = meter.spent();
            self.sweep::<OUTWARDS>(meter);
            self.sweep::<INWARDS>(meter);
            self.route_one_by_one(meter.spent() - before, meter);
        }
        true
    }

    /// Of all the best times, takes the earliest. Tasks at one price are then grouped into fast ones followed by slow
    /// ones, instead of each mixing both speeds.
    pub fn move_to_earliest_times(&mut self) {
        self.start_from(0);
        while let Some(node) = self.next_to_settle() {
            self.settle::<OUTWARDS>(node);
        }
        self.end_search::<OUTWARDS>();
    }

    /// Searches from all the larger surpluses at once, until every shortfall is found.
    fn sweep<const SIGN: i64>(&mut self, meter: &mut Meter) {
        let mut sources = self.surplus_nodes::<SIGN>(meter);
        let surplus = |node: u32| SIGN * self.nodes[node as usize].surplus;
        // The shortfalls add up to the same total.
        let total: i64 = sources.iter().map(|&node| surplus(node)).sum();
        let mean = total as f64 / sources.len().max(1) as f64;
        sources.retain(|&node| surplus(node) as f64 >= LEAST_SOURCE_SHARE * mean);
        sources.into_iter().for_each(|node| self.start_from(node));
        self.search::<SIGN>(total, meter);
    }

    /// Searches from one surplus at a time to its nearest shortfall, for about `steps`. A surplus that must pass many
    /// breakpoints needs a search for each, and these searches are much shorter than sweeps.
    fn route_one_by_one(&mut self, steps: u64, meter: &mut Meter) {
        let until = meter.spent().saturating_add(steps);
        let mut sources = self.surplus_nodes::<OUTWARDS>(meter);
        // Reversing the bits scatters the nodes. Taking them in order would push an ever larger surplus along.
        sources.sort_unstable_by_key(|node| node.reverse_bits());
        for source in sources {
            while self.nodes[source as usize].surplus > 0 {
                if !meter.running() || meter.spent() >= until {
                    return;
                }
                self.start_from(source);
                self.search::<OUTWARDS>(1, meter);
            }
        }
    }

    /// Tidies `unbalanced`, and returns those of its nodes that have a surplus.
    fn surplus_nodes<const SIGN: i64>(&mut self, meter: &mut Meter) -> Vec<u32> {
        meter.spend(self.unbalanced.len());
        let surplus = |node: u32| SIGN * self.nodes[node as usize].surplus;
        self.unbalanced.retain(|&node| surplus(node) != 0);
        self.unbalanced.sort_unstable();
        self.unbalanced.dedup();
        self.unbalanced.iter().copied().filter(|&node| surplus(node) > 0).collect()
    }

    /// Runs Dijkstra's method until it has found `wanted` in shortfalls or the meter stops, and moves each shortfall
    /// towards its source. Every arc of a path has some room, so the total surplus falls with every whole search.
    fn search<const SIGN: i64>(&mut self, mut wanted: i64, meter: &mut Meter) {
        let steps_per_visit = STEPS_PER_VISIT[usize::from(self.size() > MOST_IN_CACHE)];
        while wanted > 0
            && let Some(node) = self.next_to_settle()
        {
            wanted -= self.shortfall::<SIGN>(node);
            wanted -= self.fetch_shortfall::<SIGN>(node);
            let visits = 2 * self.path.len() + self.settle::<SIGN>(node);
            if !meter.spend(steps_per_visit * visits) {
                break;
            }
        }
        self.end_search::<SIGN>();
    }

    fn start_from(&mut self, source: u32) {
        let node = &mut self.nodes[source as usize];
        (node.distance, node.to_parent) = (0, NO_ARC);
        self.near.push_back(source);
    }

    /// The nearest node whose distance is not yet final.
    #[inline]
    fn next_to_settle(&mut self) -> Option<u32> {
        loop {
            let node = self.near.pop_front().or_else(|| self.far.pop().map(|far| far.0.1))?;
            if self.nodes[node as usize].to_old_parent != SETTLED {
                return Some(node);
            }
        }
    }

    /// Makes a node's distance final, and reaches its neighbours. Returns the visits made.
    #[inline]
    fn settle<const SIGN: i64>(&mut self, node: u32) -> usize {
        self.nodes[node as usize].to_old_parent = SETTLED;
        self.settled.push(node);
        let Node { time, distance, .. } = self.nodes[node as usize];
        let residuals = &self.graph.residuals::<SIGN>()[self.graph.positions_from(node)];
        for residual in residuals {
            let next = &mut self.nodes[residual.to as usize];
            let cost = residual.cost::<SIGN>(time, next.time);
            if distance + cost < next.distance {
                (next.distance, next.to_parent) = (distance + cost, residual.reverse);
                match cost {
                    0 => self.near.push_back(residual.to),
                    _ => self.far.push(Reverse((next.distance, residual.to))),
                }
            }
        }
        2 + residuals.len()
    }

    /// Moves shortfall to `node` along the path that an earlier search found, as much as the path has room for. Returns
    /// the amount moved.
    ///
    /// A search alone reaches a large shortfall by one path, and the narrowest arc of that path would limit the whole
    /// sweep. Filling that arc before the search gets there makes the search go round it and find further paths.
    #[inline]
    fn fetch_shortfall<const SIGN: i64>(&mut self, node: u32) -> i64 {
        let end = self.follow_old_parents::<SIGN>(node);
        if self.path.is_empty() {
            return 0;
        }
        let shortfall = self.shortfall::<SIGN>(end);
        if shortfall == 0 {
            // The path leads nowhere, so it need not be followed again.
            for &position in &self.path {
                let on_path = self.graph.residuals::<SIGN>()[position as usize].to;
                self.nodes[on_path as usize].to_old_parent = NO_ARC;
            }
            return 0;
        }
        let rooms = self.path.iter().map(|&position| self.graph.room::<SIGN>(position));
        let amount = rooms.fold(shortfall, i64::min);
        self.path.iter().for_each(|&position| self.graph.push::<SIGN>(position, amount));
        self.nodes[end as usize].surplus += SIGN * amount;
        self.nodes[node as usize].surplus -= SIGN * amount;
        amount
    }

    /// Lists in `path` the arcs from `node` through its old parents, and returns the node at which they end. They end
    /// at the first shortfall, and before a settled node or an arc that has a cost.
    #[inline]
    fn follow_old_parents<const SIGN: i64>(&mut self, mut node: u32) -> u32 {
        self.path.clear();
        loop {
            let Node { time, to_old_parent, .. } = self.nodes[node as usize];
            if to_old_parent == NO_ARC {
                return node;
            }
            let residual = &self.graph.residuals::<SIGN>()[to_old_parent as usize];
            let next = &self.nodes[residual.to as usize];
            let cost = residual.cost::<SIGN>(time, next.time);
            if cost > 0 || next.to_old_parent == SETTLED {
                return node;
            }
            self.path.push(to_old_parent);
            node = residual.to;
            if self.shortfall::<SIGN>(node) > 0 {
                return node;
            }
        }
    }

    /// Shifts the times of the settled nodes by their distances, so that the search's paths cost nothing. From the
    /// farthest node to the nearest, each then hands its shortfall to its parent, as far as the arc has room.
    fn end_search<const SIGN: i64>(&mut self) {
        let reach = self.settled.last().map_or(0, |&node| self.nodes[node as usize].distance);
        while let Some(index) = self.settled.pop() {
            let shortfall = self.shortfall::<SIGN>(index);
            let node = &mut self.nodes[index as usize];
            node.time = node.time.wrapping_add(SIGN * (reach - node.distance));
            (node.distance, node.to_old_parent) = (UNREACHED, node.to_parent);
            if shortfall > 0 && node.to_parent != NO_ARC {
                let to_parent = self.graph.residuals::<SIGN>()[node.to_parent as usize];
                let amount = shortfall.min(self.graph.room::<SIGN>(to_parent.reverse));
                self.graph.push::<SIGN>(to_parent.reverse, amount);
                node.surplus += SIGN * amount;
                self.nodes[to_parent.to as usize].surplus -= SIGN * amount;
                if amount < shortfall {
                    self.unbalanced.push(index);
                }
            }
        }
        for node in self.near.drain(..).chain(self.far.drain().map(|far| far.0.1)) {
            self.nodes[node as usize].distance = UNREACHED;
        }
    }

    fn shortfall<const SIGN: i64>(&self, node: u32) -> i64 {
        (-SIGN * self.nodes[node as usize].surplus).max(0)
    }
}
