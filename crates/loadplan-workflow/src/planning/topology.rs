//! The nodes and their links as tables.

use dvfs::flat::Flat;
use itertools::{Itertools, iproduct};

/// Up to this many nodes, the link of each pair counts as a channel of its own.
const MOST_NODES_WITH_PAIRS: usize = 32;

/// A *channel* is anything that transfers share. Node n has its way out at 2n and its way in at 2n + 1. The network's
/// shared links follow, and then those links of pairs that are slower than the rest of their routes.
#[derive(Clone, Debug)]
pub(crate) struct Topology {
    pub nodes: usize,
    pub is_shared: bool,
    /// By processor.
    pub node_of: Vec<usize>,
    /// By file: the longest fixed delay of its readers.
    pub delays: Vec<f64>,
    /// By source and then by target.
    links: Vec<Link>,
    /// Over the pairs of different nodes.
    pub mean_seconds_per_byte: f64,
    pub mean_latency: f64,
    /// By channel.
    channel_seconds_per_byte: Vec<f64>,
    /// The channels of all routes, one route after another.
    route_channels: Vec<u32>,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    /// For a lone transfer.
    seconds_per_byte: f64,
    latency: f64,
    /// Where the route's channels start and end in `route_channels`.
    route: [u32; 2],
}

impl Topology {
    pub fn new(flat: &Flat) -> Self {
        let nodes = flat.nodes();
        let is_shared =
            flat.is_shared() && nodes > 1 && (0..flat.files()).any(|file| flat.bytes(file) > 0.0);
        let mut delays = vec![0.0_f64; flat.files()];
        for input in (0..flat.tasks()).flat_map(|task| flat.inputs(task)) {
            delays[input.file as usize] = delays[input.file as usize].max(input.delay);
        }
        let mut speeds = flat.channel_speeds().take_while(|_| is_shared).collect_vec();
        let (mut links, mut route_channels) = (Vec::with_capacity(nodes * nodes), Vec::new());
        for (from, to) in iproduct!(0..nodes, 0..nodes) {
            let (speed, first) = (flat.bytes_per_second(from, to), route_channels.len());
            if is_shared && from != to {
                let limiting =
                    flat.channels(from, to).filter(|&channel| speeds[channel].is_finite());
                route_channels.extend(limiting.map(|channel| channel as u32));
                let is_own_link_slowest =
                    route_channels[first..].iter().all(|&channel| speed < speeds[channel as usize]);
                if is_own_link_slowest && speed.is_finite() && nodes <= MOST_NODES_WITH_PAIRS {
                    route_channels.push(speeds.len() as u32);
                    speeds.push(speed);
                }
            }
            let route = [first as u32, route_channels.len() as u32];
            links.push(Link {
                seconds_per_byte: 1.0 / speed,
                latency: flat.latency(from, to),
                route,
            });
        }
        let mean = |value: fn(&Link) -> f64| {
            links.iter().map(value).sum::<f64>() / (nodes * (nodes - 1)).max(1) as f64
        };
        Self {
            nodes,
            is_shared,
            node_of: (0..flat.processors()).map(|processor| flat.node_of(processor)).collect(),
            delays,
            mean_seconds_per_byte: mean(|link| link.seconds_per_byte),
            mean_latency: mean(|link| link.latency),
            links,
            channel_seconds_per_byte: speeds.into_iter().map(f64::recip).collect(),
            route_channels,
        }
    }

    #[inline]
    pub fn seconds_per_byte(&self, from: usize, to: usize) -> f64 {
        self.links[from * self.nodes + to].seconds_per_byte
    }

    #[inline]
    pub fn latency(&self, from: usize, to: usize) -> f64 {
        self.links[from * self.nodes + to].latency
    }

    /// The time for a lone transfer with a fixed delay, which is 0 within a node.
    #[inline]
    pub fn lone_seconds(&self, bytes: f64, delay: f64, from: usize, to: usize) -> f64 {
        let link = &self.links[from * self.nodes + to];
        let latency = if bytes > 0.0 { link.latency } else { 0.0 };
        if from == to { 0.0 } else { delay + latency + bytes * link.seconds_per_byte }
    }

    /// The number of channels, which is 0 unless the links are shared.
    pub fn channels(&self) -> usize {
        self.channel_seconds_per_byte.len()
    }

    /// Each channel that a transfer uses, with its seconds per byte.
    #[inline]
    pub fn route(&self, from: usize, to: usize) -> impl Iterator<Item = (usize, f64)> + '_ {
        let [first, end] = self.links[from * self.nodes + to].route;
        let channels = self.route_channels[first as usize..end as usize].iter();
        channels.map(|&channel| (channel as usize, self.channel_seconds_per_byte[channel as usize]))
    }

    pub fn way_in(node: usize) -> usize {
        2 * node + 1
    }
}
