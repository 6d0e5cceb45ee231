//! A graph on processors that run at fixed speeds: all that mapping needs to know.
//!
//! A *host* is a processor that a scheduler may use. Hosts are numbered from 0, but not as the caller numbers the
//! processors: the hosts may be only some of the processors, and in another order. Hosts on which every task takes the
//! same time, and that are free from the same time, form a *class*.

use std::collections::HashMap;
use std::sync::OnceLock;

use itertools::{Either, Itertools};
use ordered_float::OrderedFloat;

use crate::graph::adjacency::Link;
use crate::graph::instance::Instance;
use crate::{Error, Mapping, Processor, TaskGraph};

#[derive(Clone, Copy)]
struct Host {
    processor: usize,
    /// The tasks' cycles that it does in a second.
    cycles_per_second: f64,
    /// The host's highest frequency divided by the frequency that it runs at.
    slowdown: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Class {
    pub first_host: usize,
    pub count: usize,
}

pub(crate) struct Platform {
    pub instance: Instance,
    hosts: Vec<Host>,
    /// By processor.
    host_of: Vec<Option<usize>>,
    pub classes: Vec<Class>,
    /// By host.
    pub class_of: Vec<usize>,
    /// The result of [`mean_link`](Self::mean_link), which takes time in the square of the nodes.
    mean_link: OnceLock<[f64; 3]>,
}

impl Platform {
    /// All the processors. Schedulers break ties by the lowest host, so the hosts are sorted by speed and then by their
    /// links. A makespan therefore does not depend on the order in which the caller lists the processors.
    pub fn at_full_speed(graph: &TaskGraph, processors: &[Processor]) -> Result<Self, Error> {
        let instance = Instance::new(graph, processors)?;
        instance.refuse_numbered_kinds()?;
        let node_ranks = node_ranks(&instance);
        let in_order = (0..processors.len()).sorted_by_key(|&processor| {
            (instance.timings[processor], node_ranks[graph.node_of(processor)])
        });
        let speeds =
            in_order.map(|processor| (processor, processors[processor].full_speed_hertz()));
        Ok(Self::new(instance, &speeds.collect_vec()))
    }

    /// Only the processors in `speeds`, as if they ran at those hertz. `None` if some task needs another processor.
    pub fn at(instance: &Instance, speeds: &[(usize, f64)]) -> Option<Self> {
        let platform = Self::new(instance.clone(), speeds);
        let can_run = |task| platform.times_of(task).next().is_some();
        (platform.uniform_cycles().is_some() || (0..platform.tasks()).all(can_run))
            .then_some(platform)
    }

    fn new(instance: Instance, speeds: &[(usize, f64)]) -> Self {
        let (mut hosts, mut host_of) = (Vec::new(), vec![None; instance.processors.len()]);
        let (mut classes, mut class_of, mut known) =
            (Vec::<Class>::new(), Vec::new(), HashMap::new());
        for (host, &(processor, hertz)) in speeds.iter().enumerate() {
            let settings = &instance.processors[processor];
            let slowdown = settings.full_speed_hertz() / hertz;
            hosts.push(Host {
                processor,
                cycles_per_second: hertz * settings.work_per_cycle(),
                slowdown,
            });
            host_of[processor] = Some(host);
            let class = *known
                .entry((instance.timings[processor], slowdown.to_bits()))
                .or_insert(classes.len());
            classes.resize(known.len(), Class { first_host: host, count: 0 });
            classes[class].count += 1;
            class_of.push(class);
        }
        Self { instance, hosts, host_of, classes, class_of, mean_link: OnceLock::new() }
    }

    pub fn graph(&self) -> &TaskGraph {
        &self.instance.graph
    }

    pub fn tasks(&self) -> usize {
        self.graph().tasks().len()
    }

    pub fn hosts(&self) -> usize {
        self.hosts.len()
    }

    /// The host's index in the caller's list of processors.
    pub fn processor(&self, host: usize) -> usize {
        self.hosts[host].processor
    }

    /// The host of a processor, unless the processor does not exist or may not be used.
    #[inline]
    pub fn host(&self, processor: usize) -> Option<usize> {
        *self.host_of.get(processor)?
    }

    pub fn is_at_full_speed(&self) -> bool {
        self.hosts.iter().all(|host| host.slowdown == 1.0)
    }

    pub fn has_uniform_links(&self) -> bool {
        self.graph().has_uniform_links()
    }

    /// The host's node. Without a network, that is its processor.
    #[inline]
    pub fn node(&self, host: usize) -> usize {
        self.graph().node_of(self.processor(host))
    }

    /// Whether [`release`](Self::release) is ever above 0.
    pub fn has_releases(&self) -> bool {
        self.instance.has_releases
    }

    /// The time before which the task cannot start on the host, whatever the other tasks do.
    #[inline]
    pub fn release(&self, task: usize, host: usize) -> f64 {
        if self.has_releases() { self.instance.release(task, self.processor(host)) } else { 0.0 }
    }

    /// The task's least release on a host that can run it.
    pub fn least_release(&self, task: usize) -> f64 {
        let hosts = self.classes.iter().map(|class| class.first_host);
        let usable = hosts.filter(|&host| self.seconds(task, host).is_finite());
        usable.map(|host| self.release(task, host)).fold(f64::INFINITY, f64::min)
    }

    pub fn free_from(&self, host: usize) -> f64 {
        self.instance.processors[self.processor(host)].free_from()
    }

    /// Each task's cycles, if every task can run on every host and takes its cycles divided by the host's speed.
    pub fn uniform_cycles(&self) -> Option<&[f64]> {
        self.instance.uniform_cycles.as_deref()
    }

    pub fn cycles_per_second(&self, host: usize) -> f64 {
        self.hosts[host].cycles_per_second
    }

    /// The hosts that a task is pinned to, if it is pinned.
    pub fn pinned_hosts(&self, task: usize) -> Option<impl Iterator<Item = usize> + '_> {
        let pins = self.uniform_cycles().is_none().then(|| self.graph().tasks()[task].pins())??;
        Some(pins.iter().filter_map(|&processor| self.host_of[processor]))
    }

    /// The task's time on the host. It is infinite where the task may not run.
    #[inline]
    pub fn seconds(&self, task: usize, host: usize) -> f64 {
        let host = &self.hosts[host];
        match self.uniform_cycles() {
            Some(cycles) => cycles[task] / host.cycles_per_second,
            None => self.instance.seconds(task, host.processor) * host.slowdown,
        }
    }

    /// Each time that the task can take, with the number of hosts on which it takes that time.
    fn times_of(&self, task: usize) -> impl Iterator<Item = (f64, usize)> + '_ {
        let hosts = match self.pinned_hosts(task) {
            Some(pinned) => Either::Left(pinned.map(|host| (host, 1))),
            None => Either::Right(self.classes.iter().map(|class| (class.first_host, class.count))),
        };
        hosts
            .map(move |(host, count)| (self.seconds(task, host), count))
            .filter(|time| time.0.is_finite())
    }

    /// By task: its mean time over the hosts that can run it.
    pub fn mean_seconds(&self) -> Vec<f64> {
        if let Some(cycles) = self.uniform_cycles() {
            let per_cycle = self.hosts.iter().map(|host| 1.0 / host.cycles_per_second).sum::<f64>()
                / self.hosts() as f64;
            return cycles.iter().map(|cycles| cycles * per_cycle).collect();
        }
        let mean = |task: usize| {
            let add = |(sum, hosts), (seconds, count): (f64, usize)| {
                (sum + seconds * count as f64, hosts + count)
            };
            let (sum, hosts) = self.times_of(task).fold((0.0, 0), add);
            sum / hosts as f64
        };
        (0..self.tasks()).map(mean).collect()
    }

    /// By task: its time on the host that is quickest for it.
    pub fn least_seconds(&self) -> Vec<f64> {
        if let Some(cycles) = self.uniform_cycles() {
            let fastest = self.hosts.iter().map(|host| host.cycles_per_second).fold(0.0, f64::max);
            return cycles.iter().map(|cycles| cycles / fastest).collect();
        }
        let least = |task| self.times_of(task).map(|time| time.0).fold(f64::INFINITY, f64::min);
        (0..self.tasks()).map(least).collect()
    }

    /// An edge's delay from a parent on one host to a child on another.
    #[inline]
    pub fn delay(&self, link: &Link, from: usize, to: usize) -> f64 {
        if from == to {
            0.0
        } else {
            self.graph().delay(link, self.processor(from), self.processor(to))
        }
    }

    /// An edge's mean delay over the pairs of different hosts.
    pub fn mean_delays(&self) -> impl Fn(&Link) -> f64 + '_ {
        let means =
            (!self.has_uniform_links()).then(|| *self.mean_link.get_or_init(|| self.mean_link()));
        move |link| match means {
            Some([remote_share, latency, per_byte]) => {
                let bytes = self.graph().bytes(link);
                remote_share * link.delay
                    + if bytes > 0.0 { latency + per_byte * bytes } else { 0.0 }
            }
            None => link.delay,
        }
    }

    /// Over the pairs of different hosts: the share that are on different nodes, the mean latency, and the mean seconds per
    /// byte.
    fn mean_link(&self) -> [f64; 3] {
        if self.hosts() == 1 {
            return [1.0, 0.0, 0.0];
        }
        let nodes = (0..self.hosts()).map(|host| self.node(host)).dedup_with_count().collect_vec();
        let (mut remote_pairs, mut latency, mut seconds_per_byte) = (0.0, 0.0, 0.0);
        for (&(senders, from), &(receivers, to)) in nodes.iter().cartesian_product(&nodes) {
            let pairs = if from == to { 0.0 } else { (senders * receivers) as f64 };
            remote_pairs += pairs;
            latency += pairs * self.graph().latency(from, to);
            seconds_per_byte += pairs / self.graph().speed_between_nodes(from, to);
        }
        [remote_pairs, latency, seconds_per_byte]
            .map(|sum| sum / (self.hosts() * (self.hosts() - 1)) as f64)
    }

    pub fn mapping(&self, arrangement: &Arrangement) -> Result<Mapping, Error> {
        Mapping::of_orders(&self.instance, self.orders(arrangement))
    }

    /// By processor: its tasks in turn.
    pub fn orders(&self, arrangement: &Arrangement) -> Vec<Vec<usize>> {
        let mut orders = vec![Vec::new(); self.instance.processors.len()];
        for task in arrangement.sequence.iter().map(|&task| task as usize) {
            orders[self.processor(arrangement.host(task))].push(task);
        }
        orders
    }

    /// An arrangement of a platform that has only some of these hosts.
    pub fn adopt(&self, smaller: &Self, mut arrangement: Arrangement) -> Arrangement {
        for host in &mut arrangement.hosts {
            *host = self.host_of[smaller.processor(*host as usize)].unwrap_or(0) as u32;
        }
        arrangement
    }

    /// A mapping of this platform's graph, whose processors must all be hosts.
    pub fn arrangement(&self, mapping: &Mapping) -> Arrangement {
        let host = |&processor: &usize| self.host_of[processor].unwrap_or(0) as u32;
        Arrangement {
            hosts: mapping.assignment().iter().map(host).collect(),
            sequence: mapping.sequence.iter().map(|&task| task as u32).collect(),
        }
    }

    /// Fills in each task's end if all run as early as they can and no transfers meet, and returns the makespan.
    pub fn time(&self, arrangement: &Arrangement, ends: &mut [f64]) -> f64 {
        let mut free = vec![0.0; self.hosts()];
        for task in arrangement.sequence.iter().map(|&task| task as usize) {
            let host = arrangement.host(task);
            let arrival = |link: &Link| {
                let parent = link.task as usize;
                ends[parent] + self.delay(link, arrangement.host(parent), host)
            };
            let ready = self.release(task, host).max(free[host]);
            let start = self.graph().parents(task).iter().map(arrival).fold(ready, f64::max);
            ends[task] = start + self.seconds(task, host);
            free[host] = ends[task];
        }
        free.into_iter().fold(0.0, f64::max)
    }

    /// About the steps of one pass over the graph.
    pub fn pass_steps(&self) -> usize {
        50 + 4 * self.tasks() + 2 * self.graph().edges().len() + self.hosts()
    }
}

/// By node: its position if the nodes are sorted by their links, the fastest first.
fn node_ranks(instance: &Instance) -> Vec<usize> {
    let (graph, count) = (&instance.graph, instance.nodes());
    let seconds_per_byte = |&node: &usize| {
        let others = (0..count).take_while(|_| !graph.has_uniform_links());
        let both_ways = others.flat_map(|other| [(other, node), (node, other)]);
        let times =
            both_ways.map(|(from, to)| OrderedFloat(1.0 / graph.speed_between_nodes(from, to)));
        let times = times.sorted_unstable().collect_vec();
        (times.iter().sum::<OrderedFloat<f64>>(), times)
    };
    let mut ranks = vec![0; count];
    for (rank, node) in (0..count).sorted_by_cached_key(seconds_per_byte).enumerate() {
        ranks[node] = rank;
    }
    ranks
}

/// A mapping as the searches hold it. Each host runs its tasks in the order that they have in the sequence.
#[derive(Clone, Default)]
pub(crate) struct Arrangement {
    /// By task.
    pub hosts: Vec<u32>,
    /// All tasks, ordered so that each comes after its parents.
    pub sequence: Vec<u32>,
}

impl Arrangement {
    #[inline]
    pub fn host(&self, task: usize) -> usize {
        self.hosts[task] as usize
    }
}
