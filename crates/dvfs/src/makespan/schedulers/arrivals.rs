//! When the inputs of a task have reached a host, or its earliest start if that is later. The time is infinite while a
//! parent of the task is not placed.

use crate::graph::adjacency::Link;
use crate::makespan::platform::Platform;

/// Where a task was placed, and when it ends. A task that is not placed ends at infinity.
#[derive(Clone, Copy)]
pub(super) struct Output {
    pub host: usize,
    pub end: f64,
}

/// When all the inputs of one task have arrived, for each host that the task might get.
#[derive(Clone)]
pub(super) enum Arrivals {
    /// With equal links there are only two times. `host` is where the last input to arrive comes from. All inputs have
    /// reached that host at the time `there`, and any other host at the time `elsewhere`.
    Uniform {
        host: usize,
        there: f64,
        elsewhere: f64,
    },
    ByHost(Box<[f64]>),
}

impl Arrivals {
    pub fn new(platform: &Platform, outputs: &[Output], task: usize) -> Self {
        let on = |host| arrival_on(platform, outputs, task, host);
        if !platform.has_uniform_links() {
            // Hosts of one node mostly stand together, and get their inputs at the same time.
            let mut times = Vec::with_capacity(platform.hosts());
            for host in 0..platform.hosts() {
                let is_on_same_node = host > 0 && platform.node(host) == platform.node(host - 1);
                times.push(if is_on_same_node { times[host - 1] } else { on(host) });
            }
            return Self::ByHost(times.into());
        }
        let with_delay = platform.graph().parents(task).iter().map(|link| {
            let Output { host, end } = outputs[link.task as usize];
            (host, end + link.delay)
        });
        let (host, elsewhere) = with_delay.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        let elsewhere = elsewhere.max(platform.graph().index.earliest_start(task));
        Self::Uniform { host, there: on(host), elsewhere }
    }

    #[inline]
    pub fn on(&self, candidate: usize) -> f64 {
        match self {
            Self::Uniform { host, there, .. } if *host == candidate => *there,
            Self::Uniform { elsewhere, .. } => *elsewhere,
            Self::ByHost(times) => times[candidate],
        }
    }
}

/// The time for one host, which is quicker to find if few hosts are tried.
pub(super) fn arrival_on(platform: &Platform, outputs: &[Output], task: usize, host: usize) -> f64 {
    let arrival = |link: &Link| {
        let parent = outputs[link.task as usize];
        parent.end + platform.delay(link, parent.host, host)
    };
    let graph = platform.graph();
    graph.parents(task).iter().map(arrival).fold(graph.index.earliest_start(task), f64::max)
}
