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
struct Pair {
    /// The indices of its ways and shared links, and the speed of the link that it has to itself.
    channels: Vec<usize>,
    own_speed: f64,
    rate: f64,
    /// The bytes that each flow has got since the pair was last empty.
    moved: f64,
    /// Each flow as (the value of `moved` at which it is complete, its index).
    flows: BinaryHeap<Reverse<(OrderedFloat<f64>, usize)>>,
}

impl Pair {
    fn new(network: &Network, from: usize, to: usize) -> Self {
        let (route, first_link) = (network.routes.between(from, to), 2 * network.nodes().len());
        let mut channels = vec![2 * from, 2 * to + 1];
        channels.extend(route.shared_links.iter().map(|link| first_link + link));
        Self {
            channels,
            own_speed: route.own_speed,
            rate: 0.0,
            moved: 0.0,
            flows: BinaryHeap::new(),
        }
    }

    fn count(&self) -> f64 {
        self.flows.len() as f64
    }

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
    let mut channels = Vec::new();
    for node in &*network.way_speeds {
        channels.extend(node.map(Channel::of_speed));
    }
    channels.extend(network.routes.shared_speeds().iter().copied().map(Channel::of_speed));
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
            let Flow { from, to, bytes, .. } = flows[index];
            let pair = pairs.entry((from, to)).or_insert_with(|| Pair::new(network, from, to));
            pair.flows.push(Reverse((OrderedFloat(pair.moved + bytes), index)));
        }
        set_rates(&mut pairs, &mut channels);
    }
    arrivals
}

/// A node's way out or way in, or a link that several pairs share.
struct Channel {
    speed: f64,
    /// While rates are set: the speed that is left, the flows that have no rate yet, and what each of those would get.
    spare_speed: f64,
    flows: f64,
    share: f64,
    /// Whether one of those flows is held below the share by something else.
    has_slower_flow: bool,
}

impl Channel {
    fn of_speed(speed: f64) -> Self {
        Self { speed, spare_speed: speed, flows: 0.0, share: 0.0, has_slower_flow: false }
    }
}

/// Sets max-min fair rates, in rounds. In each round a flow gets the least share of its links, and shares only rise. So its
/// rate is final once it is limited by its own link, or by a channel on which no flow is slower.
fn set_rates(pairs: &mut BTreeMap<(usize, usize), Pair>, channels: &mut [Channel]) {
    let mut open = pairs.values_mut().collect_vec();
    for pair in &open {
        for &index in &pair.channels {
            channels[index].spare_speed = channels[index].speed;
            channels[index].flows += pair.count();
        }
    }
    while !open.is_empty() {
        for &index in open.iter().flat_map(|pair| &pair.channels) {
            let channel = &mut channels[index];
            (channel.share, channel.has_slower_flow) = (channel.spare_speed / channel.flows, false);
        }
        for pair in &mut open {
            let shares = pair.channels.iter().map(|&index| channels[index].share);
            pair.rate = shares.fold(pair.own_speed / pair.count(), f64::min);
            for &index in &pair.channels {
                channels[index].has_slower_flow |= pair.rate < channels[index].share;
            }
        }
        open.retain(|pair| {
            let is_final = pair.rate == pair.own_speed / pair.count()
                || pair.channels.iter().any(|&index| !channels[index].has_slower_flow);
            for &index in pair.channels.iter().filter(|_| is_final) {
                channels[index].spare_speed -= pair.rate * pair.count();
                channels[index].flows -= pair.count();
            }
            !is_final
        });
    }
}
