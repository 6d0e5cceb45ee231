//! List schedulers, which map a graph for a short makespan at full speed.

mod board;
mod gaps;
mod greedy;
mod ranks;

use std::fmt::{self, Display};
use std::str::FromStr;

pub(super) use board::Board;
use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::Meter;
pub(super) use ranks::upward_ranks;

use super::platform::Platform;
use crate::{Error, Mapping, Processor, TaskGraph};

/// A rule that takes the ready tasks in some order, and gives each a processor: unless it says otherwise, the
/// one on which the task ends first.
///
/// Ties go to the lowest index, of tasks and of processors.
///
/// # Example
/// ```
/// # use dvfs::{Edge, Processor, Scheduler, Task, TaskGraph};
/// let edges = [1, 2].map(|child| Edge::new(0, child).with_delay_seconds(2.0));
/// let graph = TaskGraph::new([4e9, 9e9, 8e9, 6e9].map(Task::new), edges)?;
/// let processors = vec![Processor::xscale(); 2];
/// // The second processor waits 6 s for task 2, and only HEFT puts task 3 into that gap.
/// assert_eq!(Scheduler::Heft.map(&graph, &processors)?.makespan(), 14.0);
/// assert_eq!(Scheduler::List.map(&graph, &processors)?.makespan(), 19.0);
/// # Ok::<(), dvfs::Error>(())
/// ```
///
/// # References
/// Rizvandi 2013, section 3.4. HEFT and CPOP are by Topcuoglu, Hariri and Wu (2002), PEFT by Arabnejad and
/// Barbosa (2014), ETF by Hwang, Chow, Anger and Lee (1989), and MinMin and MaxMin by Ibarra and Kim (1977).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheduler {
    /// By index.
    List,
    /// The longest first, by the mean time.
    Lpt,
    /// The shortest first.
    Spt,
    /// The longest path to the end first, and into an earlier gap where one is long enough.
    #[default]
    Heft,
    /// The longest path through a task first, and into gaps. One critical path stays on its best processor.
    Cpop,
    /// As HEFT, but by the least time that must follow on each processor, which also counts in the choice.
    Peft,
    /// The task and the processor that can start first; of equals, the task with the longest path to the end.
    Etf,
    /// The ready task that can end first.
    MinMin,
    /// The ready task whose soonest end is the latest.
    MaxMin,
}

impl Scheduler {
    /// Every scheduler.
    pub fn all() -> impl Iterator<Item = Self> {
        use Scheduler::*;
        [List, Lpt, Spt, Heft, Cpop, Peft, Etf, MinMin, MaxMin].into_iter()
    }

    /// Maps `graph` onto `processors`.
    ///
    /// # Errors
    /// If there are no processors or over [`MAX_PROCESSORS`](crate::MAX_PROCESSORS), they do not fit the graph's
    /// links, or a task can run on none. PEFT takes at most [`MAX_TIMES`](crate::MAX_TIMES) tasks times distinct
    /// processors.
    ///
    /// # Complexity
    /// O(e + n·p·log n) for e edges, n tasks and p processors, and e·p for PEFT or with links by pair. ETF, MinMin
    /// and MaxMin take O(n·w·p), where up to w tasks are ready at once.
    pub fn map(self, graph: &TaskGraph, processors: &[Processor]) -> Result<Mapping, Error> {
        self.run(&Platform::at_full_speed(graph, processors)?, &mut Meter::limited_to(u64::MAX))?
            .into_mapping()
    }

    /// Once the meter cuts it short, it places the remaining tasks in haste.
    pub(crate) fn run<'a>(
        self,
        platform: &'a Platform<'a>,
        meter: &mut Meter,
    ) -> Result<Board<'a>, Error> {
        let graph = platform.graph;
        let by = |key: &dyn Fn(usize) -> f64| {
            graph.adjacency.order_by_least_key(key).unwrap_or_default()
        };
        let lengths = if graph.times.is_empty() {
            graph.adjacency.cycles.clone()
        } else {
            platform.mean_seconds()
        };
        let mut board = Board::new(platform, matches!(self, Self::Heft | Self::Cpop | Self::Peft));
        let no_surcharge = |_, _| 0.0;
        match self {
            Self::List => board.place_all(&graph.sequence, no_surcharge, meter),
            Self::Lpt => board.place_all(&by(&|task| -lengths[task]), no_surcharge, meter),
            Self::Spt => board.place_all(&by(&|task| lengths[task]), no_surcharge, meter),
            Self::Heft => {
                let ranks =
                    upward_ranks(platform, &platform.mean_seconds(), platform.mean_delays());
                board.place_all(&by(&|task| -ranks[task]), no_surcharge, meter);
            }
            Self::Cpop => {
                let (priorities, pinned) = ranks::critical_path(platform);
                let surcharge = |task: usize, place| {
                    if pinned[task].is_none_or(|own| own == place) { 0.0 } else { f64::INFINITY }
                };
                board.place_all(&by(&|task| -priorities[task]), surcharge, meter);
            }
            Self::Peft => {
                let costs = ranks::OptimisticCosts::new(platform)?;
                board.place_all(
                    &by(&|task| -costs.mean(task)),
                    |task, place| costs.after(task, place),
                    meter,
                );
            }
            Self::Etf | Self::MinMin | Self::MaxMin => greedy::place_all(self, &mut board, meter),
        }
        Ok(board)
    }

    /// Whether its time grows with the tasks that are ready at once.
    pub(crate) fn compares_all_ready(self) -> bool {
        matches!(self, Self::Etf | Self::MinMin | Self::MaxMin)
    }
}

impl Display for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::List => "list",
            Self::Lpt => "LPT",
            Self::Spt => "SPT",
            Self::Heft => "HEFT",
            Self::Cpop => "CPOP",
            Self::Peft => "PEFT",
            Self::Etf => "ETF",
            Self::MinMin => "MinMin",
            Self::MaxMin => "MaxMin",
        })
    }
}

impl FromStr for Scheduler {
    type Err = Error;

    /// Takes the name as it prints, in any letter case.
    fn from_str(name: &str) -> Result<Self, Error> {
        Self::all().find(|rule| rule.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let remedy = format!("give one of {}", Self::all().format(", "));
            InputError::new("scheduler", format!("{name:?}"), remedy).into()
        })
    }
}
