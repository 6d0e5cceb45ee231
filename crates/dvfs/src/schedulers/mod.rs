//! List schedulers, which map a graph for a short makespan at full speed.

mod gaps;

use std::fmt::{self, Display};
use std::str::FromStr;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::Meter;

use crate::model::valid_processors;
use crate::{Error, Mapping, Processor, TaskGraph};
use gaps::Gaps;

/// The processors that a task is tried on once the time is up.
const CHOICES_WHEN_OUT_OF_TIME: usize = 16;

/// A rule that takes the ready tasks in some order, and puts each where it ends first.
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
/// Rizvandi 2013, section 3.4. HEFT is by Topcuoglu, Hariri and Wu (2002).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scheduler {
    /// By index.
    List,
    /// The most cycles first.
    Lpt,
    /// The fewest cycles first.
    Spt,
    /// The longest path to the end first, and into an earlier gap where one is long enough.
    #[default]
    Heft,
}

impl Scheduler {
    /// Every scheduler.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::List, Self::Lpt, Self::Spt, Self::Heft].into_iter()
    }

    /// Maps `graph` onto `processors`.
    ///
    /// # Errors
    /// If there are no processors, or over [`MAX_PROCESSORS`](crate::MAX_PROCESSORS).
    ///
    /// # Complexity
    /// O(e + n·p·log n) for e edges, n tasks and p processors.
    pub fn map(self, graph: &TaskGraph, processors: &[Processor]) -> Result<Mapping, Error> {
        self.map_metered(graph, processors, &mut Meter::limited_to(u64::MAX))
    }

    /// Once the meter cuts it short, each remaining task is tried on only a few processors.
    pub(crate) fn map_metered(
        self,
        graph: &TaskGraph,
        processors: &[Processor],
        meter: &mut Meter,
    ) -> Result<Mapping, Error> {
        valid_processors(processors)?;
        let speeds = processors.iter().map(|processor| processor.fastest().hertz).enumerate();
        self.map_at(graph, processors, &speeds.collect_vec(), meter)
    }

    /// Uses only the processors in `speeds`, as if they ran at those hertz.
    pub(crate) fn map_at(
        self,
        graph: &TaskGraph,
        processors: &[Processor],
        speeds: &[(usize, f64)],
        meter: &mut Meter,
    ) -> Result<Mapping, Error> {
        let sequence = self.sequence(graph, speeds);
        let fewest_cycles = graph.adjacency.cycles.iter().copied().fold(f64::MAX, f64::min);
        let gaps = |&(_, hertz): &(usize, f64)| match self {
            Self::Heft => Gaps::new(fewest_cycles / hertz),
            _ => Gaps::new(f64::INFINITY),
        };
        let mut timetables = speeds.iter().map(gaps).collect_vec();
        // By task: its place in `speeds`, and its end.
        let mut placed = vec![(0, 0.0_f64); sequence.len()];
        let mut orders = vec![Vec::new(); processors.len()];
        for (turn, &task) in sequence.iter().enumerate() {
            // The last result to arrive holds up every processor but its own.
            let arrivals = || {
                graph.adjacency.parents.of(task).iter().map(|&(parent, delay)| {
                    let (place, end) = placed[parent as usize];
                    (place, end, end + delay)
                })
            };
            let (last_place, _, last) =
                arrivals().max_by(|a, b| a.2.total_cmp(&b.2)).unwrap_or_default();
            let ready_there = (arrivals())
                .map(|(place, end, arrival)| if place == last_place { end } else { arrival })
                .fold(0.0, f64::max);
            let mut best: Option<(f64, _, _, _)> = None;
            meter.spend(20 + 2 * speeds.len());
            let mut places = 0..speeds.len();
            if meter.is_cut_short() {
                places.start = turn % speeds.len().div_ceil(CHOICES_WHEN_OUT_OF_TIME)
                    * CHOICES_WHEN_OUT_OF_TIME;
                places.end = places.end.min(places.start + CHOICES_WHEN_OUT_OF_TIME);
            }
            let choices = timetables[places.clone()].iter().zip(&speeds[places.clone()]);
            for (place, (timetable, &(_, hertz))) in places.zip(choices) {
                let ready = if place == last_place { ready_there } else { last };
                let seconds = graph.cycles(task) / hertz;
                let beats = |end: f64| best.is_none_or(|(soonest, ..)| end < soonest);
                if beats(ready + seconds)
                    && let slot = timetable.earliest(ready, seconds)
                    && beats(slot.start + seconds)
                {
                    best = Some((slot.start + seconds, place, slot, seconds));
                }
            }
            if let Some((end, place, slot, seconds)) = best {
                timetables[place].book(slot, seconds);
                placed[task] = (place, end);
                orders[speeds[place].0].push((slot.start, task));
            }
        }
        let by_time = |mut order: Vec<(f64, usize)>| {
            // Stable, so that empty tasks at one instant stay after their parents.
            order.sort_by(|a, b| {
                a.0.total_cmp(&b.0).then_with(|| placed[a.1].1.total_cmp(&placed[b.1].1))
            });
            order.into_iter().map(|(_, task)| task).collect_vec()
        };
        if speeds.iter().any(|&(processor, hertz)| hertz != processors[processor].fastest().hertz) {
            return Mapping::new(graph, processors, orders.into_iter().map(by_time));
        }
        let mut starts = vec![0.0; placed.len()];
        orders.iter().flatten().for_each(|&(start, task)| starts[task] = start);
        let makespan = placed.iter().map(|place| place.1).fold(0.0, f64::max);
        Mapping::timed(graph, processors, orders.into_iter().map(by_time), starts, makespan)
    }

    fn sequence(self, graph: &TaskGraph, speeds: &[(usize, f64)]) -> Vec<usize> {
        let by = |key: &dyn Fn(usize) -> f64| {
            graph.adjacency.order_by_least_key(key).unwrap_or_default()
        };
        match self {
            Self::List => graph.sequence.to_vec(),
            Self::Lpt => by(&|task| -graph.cycles(task)),
            Self::Spt => by(&|task| graph.cycles(task)),
            Self::Heft => {
                let ranks = upward_ranks(graph, speeds);
                by(&|task| -ranks[task])
            }
        }
    }
}

/// For each task, the longest path from its start to the end, at the mean time per cycle.
fn upward_ranks(graph: &TaskGraph, speeds: &[(usize, f64)]) -> Vec<f64> {
    let per_cycle = speeds.iter().map(|speed| 1.0 / speed.1).sum::<f64>() / speeds.len() as f64;
    let mut ranks = vec![0.0_f64; graph.tasks().len()];
    for &task in graph.sequence.iter().rev() {
        ranks[task] += graph.cycles(task) * per_cycle;
        for &(parent, delay) in graph.adjacency.parents.of(task) {
            ranks[parent as usize] = ranks[parent as usize].max(delay + ranks[task]);
        }
    }
    ranks
}

impl Display for Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::List => "list",
            Self::Lpt => "LPT",
            Self::Spt => "SPT",
            Self::Heft => "HEFT",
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
