//! What a list scheduler needs to know, in the caller's numbers for tasks and processors.

use std::fmt::{self, Debug};
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::ranks;
use crate::graph::adjacency::Link;
use crate::graph::packed_lists::PackedLists;
use crate::makespan::neighbours::child_links;
use crate::makespan::platform::Platform;
use crate::{Error, Processor, TaskGraph};

/// The costs of a graph on its processors: the time of each task, the delay of each edge, and the ranks that follow
/// from them. A list scheduler reads these and fills a [`PartialSchedule`](crate::PartialSchedule).
///
/// Tasks and processors are indices into the lists that you gave, and times are seconds at full speed. Clones share
/// their data.
///
/// # Example
/// ```
/// # use dvfs::*;
/// let graph = TaskGraph::new([2.0, 6.0].map(Task::of_seconds), [Edge::new(0, 1).with_delay_seconds(1.0)])?;
/// let costs = Costs::new(&graph, &[Processor::of_speed(1.0)?, Processor::of_speed(2.0)?])?;
/// assert_eq!(costs.seconds(1, 1)?, 3.0);
/// assert!((costs.mean_seconds()[1] - 4.5).abs() < 1e-9);
/// assert!((costs.upward_ranks()[0] - (1.5 + 1.0 + 4.5)).abs() < 1e-9);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Costs {
    pub(super) platform: Arc<Platform>,
    children: Arc<PackedLists<Link>>,
    /// By edge.
    mean_delays: Arc<Vec<f64>>,
}

/// An edge of the graph, with its delays.
#[derive(Clone, Copy)]
pub struct Dependency<'a> {
    costs: &'a Costs,
    link: &'a Link,
    parent: usize,
    child: usize,
}

impl Costs {
    /// The costs of `graph` on `processors`.
    ///
    /// # Errors
    /// If the processors do not fit the graph, as for [`Scheduler::map`](crate::Scheduler::map).
    pub fn new(graph: &TaskGraph, processors: &[Processor]) -> Result<Self, Error> {
        let platform = Arc::new(Platform::at_full_speed(graph, processors)?);
        let (mut mean_delays, mean_delay) =
            (vec![0.0; graph.edges().len()], platform.mean_delays());
        for link in (0..platform.tasks()).flat_map(|task| graph.parents(task)) {
            mean_delays[link.edge as usize] = mean_delay(link);
        }
        Ok(Self {
            children: child_links(&platform).into(),
            mean_delays: mean_delays.into(),
            platform: platform.clone(),
        })
    }

    /// The graph.
    pub fn graph(&self) -> &TaskGraph {
        self.platform.graph()
    }

    /// The processors.
    pub fn processors(&self) -> &[Processor] {
        &self.platform.instance.processors
    }

    /// The task's time on the processor. It is infinite where the task may not run.
    ///
    /// # Errors
    /// If the task or the processor does not exist.
    #[inline]
    pub fn seconds(&self, task: usize, processor: usize) -> Result<f64, Error> {
        require_task(&self.platform, task)?;
        Ok(self.platform.seconds(task, host_of(&self.platform, processor)?))
    }

    /// The edges from the task's parents.
    ///
    /// # Errors
    /// If the task does not exist.
    pub fn parents(
        &self,
        task: usize,
    ) -> Result<impl ExactSizeIterator<Item = Dependency<'_>> + Clone, Error> {
        require_task(&self.platform, task)?;
        let links = self.graph().parents(task).iter();
        Ok(links.map(move |link| Dependency {
            costs: self,
            link,
            parent: link.task as usize,
            child: task,
        }))
    }

    /// The edges to the task's children.
    ///
    /// # Errors
    /// If the task does not exist.
    pub fn children(
        &self,
        task: usize,
    ) -> Result<impl ExactSizeIterator<Item = Dependency<'_>> + Clone, Error> {
        require_task(&self.platform, task)?;
        let links = self.children.of(task).iter();
        Ok(links.map(move |link| Dependency {
            costs: self,
            link,
            parent: task,
            child: link.task as usize,
        }))
    }

    /// For each task, its mean time over the processors that can run it.
    pub fn mean_seconds(&self) -> Vec<f64> {
        self.platform.mean_seconds()
    }

    /// For each task, the longest path from its start to the end of the graph, at mean times and mean delays. This is
    /// HEFT's priority.
    pub fn upward_ranks(&self) -> Vec<f64> {
        ranks::mean_upward_ranks(&self.platform)
    }

    /// For each task, the longest path from the start of the graph to the task's start, at mean times and mean delays.
    /// CPOP's priority is the sum of the two ranks.
    pub fn downward_ranks(&self) -> Vec<f64> {
        let (seconds, delay) = (self.mean_seconds(), self.platform.mean_delays());
        ranks::paths_before(&self.platform, &seconds, delay).iter().map(|path| path.0).collect()
    }

    /// For each task, its upward rank with all delays left out.
    pub fn static_levels(&self) -> Vec<f64> {
        ranks::static_levels(&self.platform)
    }

    /// All tasks in the order of a list scheduler: of those whose parents are listed, the one with the highest priority
    /// comes next. Ties go to the lowest index.
    ///
    /// # Errors
    /// Unless there is one priority for each task, and none is NaN.
    pub fn highest_first(&self, priorities: &[f64]) -> Result<Vec<usize>, Error> {
        let tasks = self.platform.tasks();
        guard::count("priorities.len()", priorities.len(), tasks..=tasks)?;
        match priorities.iter().position(|priority| priority.is_nan()) {
            Some(task) => {
                Err(InputError::new(format!("priorities[{task}]"), "NaN", "give a number").into())
            }
            None => Ok(ranks::highest_first(&self.platform, priorities)),
        }
    }
}

impl Dependency<'_> {
    /// The task that comes first.
    pub fn parent(&self) -> usize {
        self.parent
    }

    /// The task that waits.
    pub fn child(&self) -> usize {
        self.child
    }

    /// The delay if the parent runs on the processor `from` and the child on `to`. It is 0 within one processor or node,
    /// and leaves out any sharing of links.
    ///
    /// # Errors
    /// If a processor does not exist.
    #[inline]
    pub fn delay(&self, from: usize, to: usize) -> Result<f64, Error> {
        let platform = &self.costs.platform;
        Ok(platform.delay(self.link, host_of(platform, from)?, host_of(platform, to)?))
    }

    /// The mean delay over all pairs of different processors.
    pub fn mean_delay(&self) -> f64 {
        self.costs.mean_delays[self.link.edge as usize]
    }
}

#[inline]
pub(super) fn require_task(platform: &Platform, task: usize) -> Result<(), InputError> {
    if task < platform.tasks() { Ok(()) } else { Err(out_of_range("task", task, platform.tasks())) }
}

#[inline]
pub(super) fn host_of(platform: &Platform, processor: usize) -> Result<usize, InputError> {
    platform.host(processor).ok_or_else(|| out_of_range("processor", processor, platform.hosts()))
}

#[cold]
fn out_of_range(noun: &str, index: usize, count: usize) -> InputError {
    InputError::new(noun, index, format!("there are {count} {noun}s, which count from 0"))
}

impl PartialEq for Costs {
    fn eq(&self, other: &Self) -> bool {
        (self.graph(), self.processors()) == (other.graph(), other.processors())
    }
}

impl Debug for Costs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Costs")
            .field("graph", self.graph())
            .field("processors", &self.processors())
            .finish()
    }
}

impl Debug for Dependency<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Dependency")
            .field("parent", &self.parent)
            .field("child", &self.child)
            .finish()
    }
}
