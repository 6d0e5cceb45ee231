use std::fmt::{self, Display};
use std::str::FromStr;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::Meter;

use super::costs::Costs;
use super::greedy::{self, Pick};
use super::in_order::place_in_order;
use super::partial_schedule::PartialSchedule;
use super::ranks::{self, highest_first};
use crate::makespan::platform::Platform;
use crate::{Error, Mapping, Processor, TaskGraph};

/// A rule that takes the ready tasks in some order, and gives each a processor: unless it says otherwise, the
/// one on which the task ends first.
///
/// Of equal tasks, the one with the lowest index goes first. Of equally good processors the fastest is taken, so the
/// order in which the processors are listed does not change the makespan.
///
/// The rules choose as if transfers never met, as they were published. On a [`Network`](crate::Network) with sharing, the
/// mapping is then timed with the sharing, and can be far slower than the rule expected.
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
    /// As HEFT, but a task's priority is the least time that must follow it, averaged over the processors. The task
    /// goes to the processor on which its end plus the time that must follow there is least.
    Peft,
    /// The task that can start first; of equals, the one with the longest path to the end. Of the processors that it can
    /// start on then, it takes the one on which it ends first.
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
    /// links, or a task can run on none. If a task has no time, or an edge has bytes and the graph no speed for them.
    /// PEFT takes at most 50 million tasks times distinct
    /// processors.
    ///
    /// # Complexity
    /// O(e + n·p·log n) for e edges, n tasks and p processors, and e·p for PEFT or with links by pair. ETF, MinMin
    /// and MaxMin take O(n·w·p), where up to w tasks are ready at once.
    pub fn map(self, graph: &TaskGraph, processors: &[Processor]) -> Result<Mapping, Error> {
        self.run(&Platform::at_full_speed(graph, processors)?, &mut Meter::limited_to(u64::MAX))?
            .into_mapping()
    }

    /// As [`map`](Self::map), for costs that you have already.
    ///
    /// # Errors
    /// If PEFT gets more than its limit.
    pub fn map_costs(self, costs: &Costs) -> Result<Mapping, Error> {
        self.run(&costs.platform, &mut Meter::limited_to(u64::MAX))?.into_mapping()
    }

    /// Once the meter is cut short, each remaining task is tried on only a few hosts.
    pub(crate) fn run<'a>(
        self,
        platform: &'a Platform,
        meter: &mut Meter,
    ) -> Result<PartialSchedule<'a>, Error> {
        let graph = platform.graph();
        let lengths =
            || platform.uniform_cycles().map_or_else(|| platform.mean_seconds(), Vec::from);
        let no_penalty = |_, _| 0.0;
        let mut schedule = PartialSchedule::new(platform, self.fills_gaps());
        match self {
            Self::List => {
                place_in_order(&mut schedule, graph.topological_order(), no_penalty, meter)
            }
            Self::Lpt => place_in_order(
                &mut schedule,
                &highest_first(platform, &lengths()),
                no_penalty,
                meter,
            ),
            Self::Spt => {
                let lengths = lengths();
                place_in_order(
                    &mut schedule,
                    &graph.order_by(|task| lengths[task]),
                    no_penalty,
                    meter,
                )
            }
            Self::Heft => {
                let order = highest_first(platform, &ranks::mean_upward_ranks(platform));
                place_in_order(&mut schedule, &order, no_penalty, meter)
            }
            Self::Cpop => {
                let (priorities, required) = ranks::critical_path(platform);
                let penalty = |task: usize, processor| match required[task] {
                    Some(required) if required != processor => f64::INFINITY,
                    _ => 0.0,
                };
                place_in_order(&mut schedule, &highest_first(platform, &priorities), penalty, meter)
            }
            Self::Peft => {
                let costs = ranks::OptimisticCosts::new(platform)?;
                let order = graph.order_by(|task| -costs.mean(task));
                place_in_order(
                    &mut schedule,
                    &order,
                    |task, processor| costs.after(task, processor),
                    meter,
                )
            }
            Self::Etf => greedy::place_all(Pick::EarliestStart, &mut schedule, meter),
            Self::MinMin => greedy::place_all(Pick::EarliestEnd, &mut schedule, meter),
            Self::MaxMin => greedy::place_all(Pick::LatestEnd, &mut schedule, meter),
        }?;
        Ok(schedule)
    }

    /// Whether a task may go into an idle stretch before its processor's last task.
    fn fills_gaps(self) -> bool {
        matches!(self, Self::Heft | Self::Cpop | Self::Peft)
    }

    /// Whether the scheduler compares all ready tasks at each turn, which is slow on a wide graph.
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
