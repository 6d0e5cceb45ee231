//! The problem on shared links, as every stage of the search reads it.

use itertools::Itertools;

use crate::Network;
use crate::graph::flat::Flat;
use crate::makespan::bound::links::floor_with_sharing;
use crate::makespan::bound::paths::Paths;
use crate::makespan::neighbours::Neighbours;
use crate::makespan::platform::{Arrangement, Platform};

pub(super) struct Cluster<'a> {
    pub platform: &'a Platform,
    pub network: &'a Network,
    pub neighbours: Neighbours<'a>,
    pub flat: Flat,
    /// A floor on the makespan, and the heads and tails that it comes from.
    pub floor: f64,
    pub paths: Paths,
    /// By node: its hosts, in the order of the platform.
    pub hosts: Vec<Vec<usize>>,
    /// By node: the sum of its hosts' speeds. Only the ratios between nodes matter.
    pub node_speeds: Vec<f64>,
    /// All nodes, from the fastest down.
    pub fastest_nodes: Vec<usize>,
}

impl<'a> Cluster<'a> {
    pub fn new(platform: &'a Platform, network: &'a Network) -> Self {
        let (neighbours, flat) = (Neighbours::new(platform), Flat::of_instance(&platform.instance));
        let (floor, paths) = floor_with_sharing(&neighbours, &flat);
        let mut hosts = vec![Vec::new(); platform.instance.nodes()];
        (0..platform.hosts()).for_each(|host| hosts[platform.node(host)].push(host));
        let class_speeds =
            platform.classes.iter().map(|class| speed_of(platform, class.first_host)).collect_vec();
        let node_speed = |hosts: &Vec<usize>| {
            hosts.iter().map(|&host| class_speeds[platform.class_of[host]]).sum::<f64>()
        };
        let node_speeds = hosts.iter().map(node_speed).collect_vec();
        let faster = |&a: &usize, &b: &usize| {
            node_speeds[b].total_cmp(&node_speeds[a]).then(hosts[a][0].cmp(&hosts[b][0]))
        };
        let fastest_nodes = (0..hosts.len()).sorted_by(faster).collect();
        Self {
            platform,
            network,
            neighbours,
            flat,
            floor,
            paths,
            hosts,
            node_speeds,
            fastest_nodes,
        }
    }

    /// The time for the plan's bytes on the busiest way in or out of a node. It is a floor on the plan's makespan.
    pub fn busiest_way_seconds(&self, plan: &Arrangement) -> f64 {
        let (flat, node_of) = (&self.flat, |task: usize| self.platform.node(plan.host(task)));
        // By node: the seconds of its way out and its way in, and the last file that it has received.
        let mut seconds = vec![[0.0; 2]; flat.nodes()];
        let mut last_files = vec![None; flat.nodes()];
        for file in 0..flat.files() {
            let from = node_of(flat.writer(file));
            for to in flat.readers(file).iter().map(|&reader| node_of(reader as usize)) {
                if to != from && last_files[to].replace(file) != Some(file) {
                    seconds[from][0] += flat.bytes(file) / flat.way_out(from);
                    seconds[to][1] += flat.bytes(file) / flat.way_in(to);
                }
            }
        }
        seconds.into_iter().flatten().fold(0.0, f64::max)
    }

    /// A platform of one node for each different kind of node, the fastest first. It is `None` for a node that cannot run
    /// every task.
    pub fn single_nodes(&self) -> impl Iterator<Item = Option<Platform>> {
        let (platform, instance) = (self.platform, &self.platform.instance);
        let host_classes = move |&&node: &&usize| {
            self.hosts[node].iter().map(|&host| platform.class_of[host]).collect_vec()
        };
        self.fastest_nodes.iter().unique_by(host_classes).map(move |&node| {
            let processors = self.hosts[node].iter().map(|&host| platform.processor(host));
            let at_full_speed =
                |index: usize| (index, instance.processors[index].full_speed_hertz());
            Platform::at(instance, &processors.map(at_full_speed).collect_vec())
        })
    }
}

/// The host's speed, on the tasks that it can run.
fn speed_of(platform: &Platform, host: usize) -> f64 {
    if platform.uniform_cycles().is_some() {
        return platform.cycles_per_second(host);
    }
    let times = (0..platform.tasks()).map(|task| platform.seconds(task, host));
    let (count, seconds) = times
        .filter(|seconds| seconds.is_finite())
        .fold((0.0, 0.0), |sums, seconds| (sums.0 + 1.0, sums.1 + seconds));
    count / f64::max(seconds, f64::MIN_POSITIVE)
}
