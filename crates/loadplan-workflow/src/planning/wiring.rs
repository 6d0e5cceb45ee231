//! The nodes and their links as tables.

use dvfs::flat::Flat;

/// Up to this many nodes, the link of each pair counts as a resource of its own.
const MOST_NODES_WITH_PAIRS: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Wiring {
    pub nodes: usize,
 pub is_shared: bool,
    /// By processor.
    pub node_of: Vec<usize>,
    /// By file: the longest fixed delay of its readers.
    pub delays: Vec<f64>,
    /// By source and then by target, for a lone transfer.
    seconds_per_byte: Vec<f64>,
    pub mean_seconds_per_byte: f64,
    /// By node, for its way out and its way in.
    way_seconds_per_byte: Vec<[f64; 2]>,
}

impl Wiring {
    pub fn new(flat: &Flat) -> Self {
        let nodes = flat.nodes();
        let mut delays = vec![0.0_f64; flat.files()];
        for input in (0..flat.tasks()).flat_map(|task| flat.inputs(task)) {
            delays[input.file as usize] = delays[input.file as usize].max(input.delay);
        }
        let pairs = itertools::iproduct!(0..nodes, 0..nodes);
        let seconds_per_byte =
            Vec::from_iter(pairs.map(|(from, to)| 1.0 / flat.bytes_per_second(from, to)));
        let ways = |node| [1.0 / flat.way_out(node), 1.0 / flat.way_in(node)];
        Self { nodes, is_shared: flat.is_shared() && nodes > 1,
            node_of: (0..flat.processors()).map(|processor| flat.node_of(processor)).collect(),
            delays,
            mean_seconds_per_byte: seconds_per_byte.iter().sum::<f64>()
                / (nodes * (nodes - 1)).max(1) as f64,
            seconds_per_byte,
            way_seconds_per_byte: (0..nodes).map(ways).collect(),
        }
    }

    #[inline]
    pub fn seconds_per_byte(&self, from: usize, to: usize) -> f64 {
        self.seconds_per_byte[from * self.nodes + to]
    }

    /// The time for a lone transfer with a fixed delay, which is 0 within a node.
    #[inline]
    pub fn lone_seconds(&self, bytes: f64, delay: f64, from: usize, to: usize) -> f64 {
        if from == to { 0.0 } else { delay + bytes * self.seconds_per_byte(from, to) }
    }

    /// The number of *channels*, which are the resources that transfers share: ways out, ways in, and links of pairs.
    pub fn channels(&self) -> usize {
        2 * self.nodes
            + if self.nodes <= MOST_NODES_WITH_PAIRS { self.nodes * self.nodes } else { 0 }
    }

    /// Each channel that a transfer uses, with its seconds per byte. A pair's link that is as fast as one of the two
    /// ways never fills up before that way, and is left out.
    #[inline]
    pub fn route(&self, from: usize, to: usize) -> impl Iterator<Item = (usize, f64)> {
        let (out, into) = (self.way_seconds_per_byte[from][0], self.way_seconds_per_byte[to][1]);
        let pair = self.seconds_per_byte(from, to);
        let counts_pair = pair > out && pair > into && self.nodes <= MOST_NODES_WITH_PAIRS;
        [(from, out), (self.nodes + to, into), ((2 + from) * self.nodes + to, pair)]
            .into_iter()
            .take(2 + usize::from(counts_pair))
    }
}
