//! Schedules the amounts that senders owe to receivers in the least time, as a sequence of matchings between them.
//!
//! Times are whole ticks, so nothing is lost to rounding and every step uses up an edge. Idle edges
//! and idle nodes pad the graph until every node is busy all the time. Such a graph always has a
//! perfect matching, and that is all that Algorithm 5.1 asks of its set of transfers.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use itertools::Itertools;
use loadplan_core::solver::Meter;
use petgraph::stable_graph::{EdgeIndex, NodeIndex, StableDiGraph};
use petgraph::visit::EdgeRef;

const TICKS: f64 = (1_u64 << 56) as f64;

/// A stretch in which one of the amounts is being sent.
pub(crate) struct Piece {
    pub amount: usize,
    pub time: [f64; 2],
    /// The fraction of the amount that has been sent at the start of the piece, and at the end.
    pub part: [f64; 2],
}

/// The least time for `amounts`, given as ((sender, receiver), time).
pub(crate) fn least_time(amounts: &[((usize, usize), f64)], channels: usize) -> f64 {
    let busiest = |machine: fn((usize, usize)) -> usize| {
        let by_machine = amounts.iter().map(|&(pair, time)| (machine(pair), time));
        let sorted = by_machine.sorted_by_key(|entry| entry.0);
        let sums =
            sorted.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
        sums.map(|sum| sum.1).fold(0.0, f64::max)
    };
    let total: f64 = amounts.iter().map(|amount| amount.1).sum();
    busiest(|pair| pair.0).max(busiest(|pair| pair.1)).max(total / channels as f64)
}

/// The pieces by start, and the time that they fill. An amount of 0 gets none. If the meter stops, pieces are missing.
pub(crate) fn decompose(
    amounts: &[((usize, usize), f64)],
    channels: usize,
    meter: &mut Meter,
) -> (Vec<Piece>, f64) {
    let length = least_time(amounts, channels);
    if length == 0.0 {
        return (Vec::new(), 0.0);
    }
    let ticks: Vec<u64> =
        amounts.iter().map(|amount| (amount.1 / length * TICKS).ceil() as u64).collect();
    let (graph, senders, horizon) = padded_graph(amounts, &ticks, channels);
    let mut stretches = Matching::new(graph).run(senders, meter);
    stretches.sort_by_key(|&(_, start, _)| start);
    let mut sent = vec![0; amounts.len()];
    let piece = |(amount, start, end): (usize, u64, u64)| {
        let before = sent[amount];
        sent[amount] += end - start;
        let time = [start, end].map(|tick| tick as f64 / horizon as f64 * length);
        Piece {
            amount,
            time,
            part: [before, sent[amount]].map(|done| done as f64 / ticks[amount] as f64),
        }
    };
    (stretches.into_iter().map(piece).collect(), length)
}

struct Edge {
    /// `None` for padding.
    amount: Option<usize>,
    ticks_left: u64,
}

/// Edges run from the sending side to the receiving side.
type Graph = StableDiGraph<(), Edge>;

/// The padded graph, the nodes on its sending side, and the ticks to which every node's edges add up.
fn padded_graph(
    amounts: &[((usize, usize), f64)],
    ticks: &[u64],
    channels: usize,
) -> (Graph, Vec<NodeIndex>, u64) {
    let names = |side: fn((usize, usize)) -> usize| -> Vec<usize> {
        amounts.iter().map(|amount| side(amount.0)).sorted_unstable().dedup().collect()
    };
    let (sender_names, receiver_names) = (names(|pair| pair.0), names(|pair| pair.1));
    let channels = channels.min(sender_names.len()).min(receiver_names.len());
    let mut graph = Graph::default();
    let mut nodes = |count: usize| (0..count).map(|_| (graph.add_node(()), 0_u64)).collect_vec();
    // At any time the idle nodes are matched to all but `channels` real nodes of the other side: the channel limit.
    let [mut senders, mut receivers] = [sender_names.len(), receiver_names.len()].map(&mut nodes);
    let [mut idle_senders, mut idle_receivers] =
        [receivers.len(), senders.len()].map(|real| nodes(real - channels));

    for (amount, (&((sender, receiver), _), &ticks_left)) in amounts.iter().zip(ticks).enumerate() {
        let sender = &mut senders[sender_names.partition_point(|&name| name < sender)];
        let receiver = &mut receivers[receiver_names.partition_point(|&name| name < receiver)];
        if ticks_left > 0 {
            graph.add_edge(sender.0, receiver.0, Edge { amount: Some(amount), ticks_left });
            (sender.1, receiver.1) = (sender.1 + ticks_left, receiver.1 + ticks_left);
        }
    }
    let total: u128 = ticks.iter().map(|&ticks| u128::from(ticks)).sum();
    let by_channels = total.div_ceil(channels as u128) as u64;
    let horizon = senders.iter().chain(&receivers).map(|node| node.1).fold(by_channels, u64::max);

    // Adds up to `most` ticks of idle edges between nodes, given as (node, ticks so far), that are below `horizon`.
    let mut pad = |from: &mut [(NodeIndex, u64)], to: &mut [(NodeIndex, u64)], mut most: u128| {
        let (mut i, mut j) = (0, 0);
        while i < from.len() && j < to.len() && most > 0 {
            let ticks_left = u128::from(horizon - from[i].1.max(to[j].1)).min(most) as u64;
            if ticks_left > 0 {
                graph.add_edge(from[i].0, to[j].0, Edge { amount: None, ticks_left });
            }
            (from[i].1, to[j].1) = (from[i].1 + ticks_left, to[j].1 + ticks_left);
            most -= u128::from(ticks_left);
            (i, j) = (i + usize::from(from[i].1 == horizon), j + usize::from(to[j].1 == horizon));
        }
    };
    pad(&mut senders, &mut receivers, channels as u128 * u128::from(horizon) - total);
    pad(&mut senders, &mut idle_receivers, u128::MAX);
    pad(&mut idle_senders, &mut receivers, u128::MAX);
    (graph, senders.iter().chain(&idle_senders).map(|node| node.0).collect(), horizon)
}

/// A perfect matching that is mended whenever one of its edges is used up.
struct Matching {
    graph: Graph,
    now: u64,
    /// For each matched node, its edge in the matching and the tick at which that edge was taken.
    held: Vec<Option<(EdgeIndex, u64)>>,
    /// When a sender's edge will be used up, unless it lets go sooner.
    expiries: BinaryHeap<Reverse<(u64, NodeIndex)>>,
    /// The finished stretches of sending, as (index of the amount, start, end).
    stretches: Vec<(usize, u64, u64)>,
    /// For each receiver, the search that reached it last, and by which edge from which sender.
    reached: Vec<(usize, EdgeIndex, NodeIndex)>,
    searches: usize,
}

impl Matching {
    fn new(graph: Graph) -> Self {
        let nodes = graph.node_count();
        Self {
            graph,
            now: 0,
            held: vec![None; nodes],
            expiries: BinaryHeap::new(),
            stretches: Vec::new(),
            reached: vec![Default::default(); nodes],
            searches: 0,
        }
    }

    fn run(mut self, mut free: Vec<NodeIndex>, meter: &mut Meter) -> Vec<(usize, u64, u64)> {
        loop {
            for sender in free.drain(..) {
                if !meter.spend(self.graph.node_count()) {
                    return self.stretches;
                }
                self.augment(sender);
            }
            let Some(&Reverse((next, _))) = self.expiries.peek() else { return self.stretches };
            self.now = next;
            while let Some(&Reverse((time, sender))) = self.expiries.peek()
                && time == next
            {
                self.expiries.pop();
                if let Some((edge, since)) = self.held[sender.index()]
                    && since + self.graph[edge].ticks_left == next
                {
                    self.release(sender);
                    self.graph.remove_edge(edge);
                    free.push(sender);
                }
            }
        }
    }

    /// Frees a sender, and returns the receiver that it held.
    fn release(&mut self, sender: NodeIndex) -> Option<NodeIndex> {
        let (edge, since) = self.held[sender.index()].take()?;
        let receiver = self.graph.edge_endpoints(edge)?.1;
        self.held[receiver.index()] = None;
        self.graph[edge].ticks_left -= self.now - since;
        let amount = self.graph[edge].amount.filter(|_| self.now > since);
        self.stretches.extend(amount.map(|amount| (amount, since, self.now)));
        Some(receiver)
    }

    /// Matches `root` along a shortest alternating path, which interrupts the fewest transfers.
    fn augment(&mut self, root: NodeIndex) {
        let mut next = self.search(root);
        while let Some(receiver) = next {
            let (_, edge, sender) = self.reached[receiver.index()];
            next = self.release(sender);
            for node in [sender, receiver] {
                self.held[node.index()] = Some((edge, self.now));
            }
            self.expiries.push(Reverse((self.now + self.graph[edge].ticks_left, sender)));
        }
    }

    /// The nearest free receiver. There is one unless all edges are used up.
    fn search(&mut self, root: NodeIndex) -> Option<NodeIndex> {
        self.searches += 1;
        let mut queue = VecDeque::from([root]);
        while let Some(sender) = queue.pop_front() {
            for edge in self.graph.edges(sender) {
                let receiver = edge.target();
                if self.reached[receiver.index()].0 == self.searches {
                    continue;
                }
                self.reached[receiver.index()] = (self.searches, edge.id(), sender);
                let Some((held, _)) = self.held[receiver.index()] else { return Some(receiver) };
                queue.extend(self.graph.edge_endpoints(held).map(|ends| ends.0));
            }
        }
        None
    }
}

/// The transfers, and when they end. If the meter stops, transfers are missing.
pub(crate) fn time_amounts(
    amounts: &[((usize, usize), f64)],
    channels: usize,
    rate: f64,
    meter: &mut Meter,
) -> (Vec<crate::Transfer>, f64) {
    let (pieces, length) = decompose(amounts, channels, meter);
    let transfer = |piece: Piece| {
        let (pair, bytes) = amounts[piece.amount];
        crate::Transfer::new(pair, bytes * (piece.part[1] - piece.part[0]))
            .starting_at(piece.time[0] * rate)
    };
    (pieces.into_iter().map(transfer).collect(), length * rate)
}
