//! When transfers arrive if they share the ways and links, max-min fair.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use itertools::Itertools;
use ordered_float::OrderedFloat;

use crate::Network;

/// Bytes that start to move between two different nodes.
#[derive(Clone, Copy)]
pub(super) struct Flow {
    pub from: usize,
    pub to: usize,
    pub start: f64,
    pub bytes: f64,
}

/// The flows that are under way between one pair of nodes. They all get the same rate.
#[derive(Default)]
struct Pair {
    rate: f64,
    /// The bytes that each flow has got since the pair was last empty.
    moved: f64,
    /// Each flow as (the value of `moved` at which it is complete, its index).
    flows: BinaryHeap<Reverse<(OrderedFloat<f64>, usize)>>,
}

impl Pair {
    fn seconds_to_first_arrival(&self) -> f64 {
        self.flows.peek().map_or(f64::INFINITY, |first| (first.0.0.0 - self.moved) / self.rate)
    }
}

/// When each flow arrives.
pub(super) fn arrivals(network: &Network, flows: &[Flow]) -> Vec<f64> {
    let mut arrivals = flows.iter().map(|flow| flow.start).collect_vec();
    let takes_time = |flow: &Flow| flow.bytes / network.bytes_per_second(flow.from, flow.to) > 0.0;
    let by_start = |&a: &usize, &b: &usize| flows[a].start.total_cmp(&flows[b].start);
    let mut waiting = flows.iter().positions(takes_time).sorted_by(by_start).peekable();
    let (mut pairs, mut now) = (BTreeMap::<(usize, usize), Pair>::new(), 0.0_f64);
    let mut ways = vec![Way::default(); 2 * network.nodes().len()];
    while waiting.peek().is_some() || !pairs.is_empty() {
        let to_start = waiting.peek().map_or(f64::INFINITY, |&next| flows[next].start - now);
        let seconds = pairs.values().map(Pair::seconds_to_first_arrival).fold(to_start, f64::min);
        now = match waiting.peek() {
            Some(&next) if seconds == to_start => flows[next].start,
            _ => now + seconds,
        };
        pairs.retain(|_, pair| {
            // Going by the time, not the bytes, makes sure that rounding cannot keep the first flow from arriving.
            pair.moved = match pair.flows.peek() {
                Some(first) if pair.seconds_to_first_arrival() <= seconds => first.0.0.0,
                _ => pair.moved + pair.rate * seconds,
            };
            while let Some(&Reverse((complete_at, flow))) = pair.flows.peek()
                && complete_at.0 <= pair.moved
            {
                arrivals[flow] = now;
                pair.flows.pop();
            }
            !pair.flows.is_empty()
        });
        while let Some(index) = waiting.next_if(|&next| flows[next].start <= now) {
            let pair = pairs.entry((flows[index].from, flows[index].to)).or_default();
            pair.flows.push(Reverse((OrderedFloat(pair.moved + flows[index].bytes), index)));
        }
        set_rates(network, &mut pairs, &mut ways);
    }
    arrivals
}

/// A node's way out or way in, while rates are set.
#[derive(Clone, Copy, Default)]
struct Way {
    spare_speed: f64,
    /// The flows that have no rate yet.
    flows: f64,
    /// What each of those flows would get of the spare speed.
    share: f64,
    /// Whether one of those flows is held below the share by something else.
    has_slower_flow: bool,
}

/// Works in rounds. A way's share can only rise from round to round, so a flow's rate is final once the least of its three
/// shares is that of its link, or that of a way on which no flow is slower.
fn set_rates(network: &Network, pairs: &mut BTreeMap<(usize, usize), Pair>, ways: &mut [Way]) {
    let mut open = Vec::with_capacity(pairs.len());
    for (&(from, to), pair) in pairs {
        let own_ways = [2 * from, 2 * to + 1];
        for way in own_ways {
            ways[way].spare_speed = network.way_speeds[way / 2][way % 2];
            ways[way].flows += pair.flows.len() as f64;
        }
        open.push((own_ways, network.bytes_per_second(from, to) / pair.flows.len() as f64, pair));
    }
    while !open.is_empty() {
        for &way in open.iter().flat_map(|(own_ways, ..)| own_ways) {
            (ways[way].share, ways[way].has_slower_flow) =
                (ways[way].spare_speed / ways[way].flows, false);
        }
        for (own_ways, link_share, pair) in &mut open {
            pair.rate = own_ways.iter().map(|&way| ways[way].share).fold(*link_share, f64::min);
            own_ways
                .iter()
                .for_each(|&way| ways[way].has_slower_flow |= pair.rate < ways[way].share);
        }
        open.retain(|(own_ways, link_share, pair)| {
            let is_final =
                pair.rate == *link_share || own_ways.iter().any(|&way| !ways[way].has_slower_flow);
            for &way in own_ways.iter().filter(|_| is_final) {
                ways[way].spare_speed -= pair.rate * pair.flows.len() as f64;
                ways[way].flows -= pair.flows.len() as f64;
            }
            !is_final
        });
    }
}
