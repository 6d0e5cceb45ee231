//! The hosts of each node, and the nodes from the fastest down.

use itertools::Itertools;

use crate::makespan::platform::Platform;

pub(super) struct Nodes {
    /// By node, in the order of the platform.
    pub hosts: Vec<Vec<usize>>,
    /// By node: how many tasks of a mean length its hosts get through in a second, or a multiple of that.
    pub speeds: Vec<f64>,
    pub fastest_first: Vec<usize>,
}

impl Nodes {
    pub fn new(platform: &Platform) -> Self {
        let mut hosts = vec![Vec::new(); platform.instance.nodes()];
        (0..platform.hosts()).for_each(|host| hosts[platform.node(host)].push(host));
        let speed_of = |host| {
            if platform.uniform_cycles().is_some() {
                return platform.cycles_per_second(host);
            }
            let times = (0..platform.tasks()).map(|task| platform.seconds(task, host));
            let (count, seconds) = times
                .filter(|seconds| seconds.is_finite())
                .fold((0.0, 0.0), |sums, seconds| (sums.0 + 1.0, sums.1 + seconds));
            count / f64::max(seconds, f64::MIN_POSITIVE)
        };
        let class_speeds =
            platform.classes.iter().map(|class| speed_of(class.first_host)).collect_vec();
        let node_speed = |hosts: &Vec<usize>| {
            hosts.iter().map(|&host| class_speeds[platform.class_of[host]]).sum::<f64>()
        };
        let speeds = hosts.iter().map(node_speed).collect_vec();
        let faster = |&a: &usize, &b: &usize| {
            speeds[b].total_cmp(&speeds[a]).then(hosts[a][0].cmp(&hosts[b][0]))
        };
        Self { fastest_first: (0..hosts.len()).sorted_by(faster).collect(), hosts, speeds }
    }

    /// For each make-up of hosts, a platform of only the first such node, if that can run every task.
    pub fn single_platforms<'a>(
        &'a self,
        platform: &'a Platform,
    ) -> impl Iterator<Item = Option<Platform>> + 'a {
        let make_up = |&&node: &&usize| {
            self.hosts[node].iter().map(|&host| platform.class_of[host]).collect_vec()
        };
        self.fastest_first.iter().unique_by(make_up).map(|&node| {
            let processors = self.hosts[node].iter().map(|&host| platform.processor(host));
            let at_full_speed =
                |index: usize| (index, platform.instance.processors[index].full_speed_hertz());
            Platform::at(&platform.instance, &processors.map(at_full_speed).collect_vec())
        })
    }
}
