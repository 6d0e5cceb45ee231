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

/// HEFT's priorities.
pub(crate) fn mean_upward_ranks(platform: &Platform) -> Vec<f64> {
    upward_ranks(platform, &platform.mean_seconds(), platform.mean_delays())
}

pub(super) fn static_levels(platform: &Platform) -> Vec<f64> {
    upward_ranks(platform, &platform.mean_seconds(), |_| 0.0)
}

/// The tasks by falling priority, but each after its parents.
pub(crate) fn highest_first(platform: &Platform, priorities: &[f64]) -> Vec<usize> {
    platform.graph().order_by(|task| -priorities[task])
}

/// By task: (the length of the longest path before the task, its parent on that path).
pub(super) fn paths_before(
    platform: &Platform,
    seconds: &[f64],
    delay: impl Fn(&Link) -> f64,
) -> Vec<(f64, Option<usize>)> {
    let mut before = vec![(0.0, None); seconds.len()];
    for &task in platform.graph().topological_order() {
        for link in platform.graph().parents(task) {
            let parent = link.task as usize;
            let arrival = before[parent].0 + seconds[parent] + delay(link);
            if before[task].1.is_none() || arrival > before[task].0 {
                before[task] = (arrival, Some(parent));
            }
        }
    }
    before
}

/// For CPOP, by task: the longest path through it, and the processor that it must have. The tasks of one critical path
/// must have the processor that runs them all in the least time, if any processor can run them all.
pub(super) fn critical_path(platform: &Platform) -> (Vec<f64>, Vec<Option<usize>>) {
    let (seconds, delay) = (platform.mean_seconds(), platform.mean_delays());
    let before = paths_before(platform, &seconds, &delay);
    let mut priorities = upward_ranks(platform, &seconds, &delay);
    priorities.iter_mut().zip(&before).for_each(|(priority, path)| *priority += path.0);
    let end = |&task: &usize| before[task].0 + seconds[task];
    let last = (0..seconds.len()).rev().max_by(|a, b| end(a).total_cmp(&end(b)));
    let path = Vec::from_iter(std::iter::successors(last, |&task| before[task].1));
    let path_seconds =
        |&host: &usize| path.iter().map(|&task| platform.seconds(task, host)).sum::<f64>();
    let hosts =
        platform.classes.iter().map(|class| (path_seconds(&class.first_host), class.first_host));
    let best = hosts.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0.is_finite());
    let mut required = vec![None; seconds.len()];
    path.iter().for_each(|&task| required[task] = best.map(|best| platform.processor(best.1)));
    (priorities, required)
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

    /// The least time from the end of a task on this processor to the end of the graph.
    pub fn after(&self, task: usize, processor: usize) -> f64 {
        let on = |host: usize| self.row(task)[self.platform.class_of[host]];
        self.platform.host(processor).map_or(f64::INFINITY, on)
    }

    fn row(&self, task: usize) -> &[f64] {
        &self.costs[task * self.platform.classes.len()..][..self.platform.classes.len()]
    }

    /// The mean of [`after`](Self::after) over all hosts, which is the task's priority.
    pub fn mean(&self, task: usize) -> f64 {
        let weighted = self
            .platform
            .classes
            .iter()
            .zip(self.row(task))
            .map(|(class, cost)| class.count as f64 * cost);
        weighted.sum::<f64>() / self.platform.hosts() as f64
    }
}
