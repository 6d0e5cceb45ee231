//! The priorities of HEFT, CPOP and PEFT.

use loadplan_core::InputError;

use crate::graph::adjacency::Link;
use crate::graph::limits::MAX_TIMES;
use crate::makespan::platform::{Class, Platform};

/// For each task, the longest path from its start to the end of the graph, at these times and delays.
pub(crate) fn upward_ranks(
    platform: &Platform,
    seconds: &[f64],
    delay: impl Fn(&Link) -> f64,
) -> Vec<f64> {
    let mut ranks = vec![0.0_f64; platform.tasks()];
    for &task in platform.graph().topological_order().iter().rev() {
        ranks[task] += seconds[task];
        for link in platform.graph().parents(task) {
            ranks[link.task as usize] = ranks[link.task as usize].max(delay(link) + ranks[task]);
        }
    }
    ranks
}

/// For CPOP, by task: the longest path through it, and the host that it must have. The tasks of one critical path must
/// have the host that runs them all in the least time, if any host can run them all.
pub(super) fn critical_path(platform: &Platform) -> (Vec<f64>, Vec<Option<usize>>) {
    let (seconds, delay) = (platform.mean_seconds(), platform.mean_delays());
    let mut priorities = upward_ranks(platform, &seconds, &delay);
    // By task: (the length of the longest path before the task, its parent on that path).
    let mut before = vec![(0.0, None); seconds.len()];
    for &task in platform.graph().topological_order().iter() {
        for link in platform.graph().parents(task) {
            let parent = link.task as usize;
            let arrival = before[parent].0 + seconds[parent] + delay(link);
            if before[task].1.is_none() || arrival > before[task].0 {
                before[task] = (arrival, Some(parent));
            }
        }
        priorities[task] += before[task].0;
    }
    let end = |&task: &usize| before[task].0 + seconds[task];
    let last = (0..seconds.len()).rev().max_by(|a, b| end(a).total_cmp(&end(b)));
    let path = Vec::from_iter(std::iter::successors(last, |&task| before[task].1));
    let path_seconds =
        |&host: &usize| path.iter().map(|&task| platform.seconds(task, host)).sum::<f64>();
    let hosts =
        platform.classes.iter().map(|class| (path_seconds(&class.first_host), class.first_host));
    let best = hosts.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0.is_finite());
    let mut required_hosts = vec![None; seconds.len()];
    path.iter().for_each(|&task| required_hosts[task] = best.map(|best| best.1));
    (priorities, required_hosts)
}

/// PEFT's table: the least time that follows a task on a class of hosts, if every host were free.
pub(super) struct OptimisticCosts<'a> {
    platform: &'a Platform,
    costs: Vec<f64>,
}

impl<'a> OptimisticCosts<'a> {
    pub fn new(platform: &'a Platform) -> Result<Self, InputError> {
        let (classes, delay) = (platform.classes.len(), platform.mean_delays());
        if classes * platform.tasks() > MAX_TIMES {
            let remedy =
                format!("PEFT takes at most {} with this many tasks", MAX_TIMES / platform.tasks());
            let value = format!("a list of {classes} distinct ones");
            return Err(InputError::new("processors", value, remedy));
        }
        let (mut costs, mut from_start) =
            (vec![0.0_f64; classes * platform.tasks()], vec![0.0; classes]);
        for &task in platform.graph().topological_order().iter().rev() {
            for (class, &Class { first_host: host, .. }) in platform.classes.iter().enumerate() {
                from_start[class] = costs[task * classes + class] + platform.seconds(task, host);
            }
            let least = from_start.iter().copied().fold(f64::INFINITY, f64::min);
            for link in platform.graph().parents(task) {
                let row = &mut costs[link.task as usize * classes..][..classes];
                row.iter_mut()
                    .zip(&from_start)
                    .for_each(|(cost, here)| *cost = cost.max(here.min(least + delay(link))));
            }
        }
        Ok(Self { platform, costs })
    }

    /// The least time from the end of a task on this host to the end of the graph.
    pub fn after(&self, task: usize, host: usize) -> f64 {
        self.costs[task * self.platform.classes.len() + self.platform.class_of[host]]
    }

    /// The mean of [`after`](Self::after) over all hosts, which is the task's priority.
    pub fn mean(&self, task: usize) -> f64 {
        let weighted = self
            .platform
            .classes
            .iter()
            .map(|class| class.count as f64 * self.after(task, class.first_host));
        weighted.sum::<f64>() / self.platform.hosts() as f64
    }
}
