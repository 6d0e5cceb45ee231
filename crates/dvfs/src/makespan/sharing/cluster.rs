//! All that the stages of the search on shared links know of the problem.

use itertools::Itertools;

use crate::Network;
use crate::graph::flat::Flat;
use crate::makespan::bound::links::floor_with_sharing;
use crate::makespan::bound::paths::Paths;
use crate::makespan::neighbours::Neighbours;
use crate::makespan::platform::Platform;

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
    /// By node: how many tasks of a mean length its hosts get through in a second, or a multiple of that.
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

    /// For each make-up of hosts, a platform of only the first such node, if that can run every task.
    pub fn single_nodes(&self) -> impl Iterator<Item = Option<Platform>> {
        let (platform, instance) = (self.platform, &self.platform.instance);
        let make_up = move |&&node: &&usize| {
            self.hosts[node].iter().map(|&host| platform.class_of[host]).collect_vec()
        };
        self.fastest_nodes.iter().unique_by(make_up).map(move |&node| {
            let processors = self.hosts[node].iter().map(|&host| platform.processor(host));
            let at_full_speed =
                |index: usize| (index, instance.processors[index].full_speed_hertz());
            Platform::at(instance, &processors.map(at_full_speed).collect_vec())
        })
    }
}

/// Only the tasks that the host can run count.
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
