use std::fmt::{self, Display};

use dvfs::published::Method;
use dvfs::{Mapping, Plan, Processor, Schedule, TaskGraph, check, map_and_scale, min_energy};
use loadplan_core::solver::{Figure, guard};
use loadplan_core::{Budget, Solution};

use super::scaling::GraphShape;
use super::{graph_edits, no_search};
use crate::{Error, Family, Problem, Scheduler};

/// Map a task graph and run it on the least energy by a deadline.
#[derive(Clone, Debug, PartialEq)]
pub struct Energy {
    /// It holds the graph and the processors, and gives the deadline a scale.
    heft: Mapping,
    deadline: f64,
}

impl Energy {
    /// An instance, with its deadline in seconds.
    ///
    /// # Errors
    /// If the deadline is negative or not finite, or the number of processors is out of range.
    pub fn new(graph: &TaskGraph, processors: &[Processor], deadline: f64) -> Result<Self, Error> {
        let heft = graph_edits::by_heft(graph, processors)?;
        Ok(Self { heft, deadline: guard::non_negative("deadline", deadline, "time")? })
    }

    /// The graph.
    pub fn graph(&self) -> &TaskGraph {
        self.heft.graph()
    }

    /// The processors.
    pub fn processors(&self) -> &[Processor] {
        self.heft.processors()
    }

    /// The deadline, in seconds.
    pub fn deadline(&self) -> f64 {
        self.deadline
    }

    /// Graphs of about this many tasks, with a deadline of `stretch` times HEFT's makespan.
    pub fn generated(
        shape: GraphShape,
        tasks: usize,
        processors: &[Processor],
        stretch: f64,
    ) -> Family<Self> {
        let processors = processors.to_vec();
        Family::new(format!("{shape:?}"), move |seed| {
            let stretch = guard::positive("stretch", stretch, "number")?;
            Ok(Self::stretched(&shape.draw(tasks, seed)?, &processors, stretch)?)
        })
    }

    fn stretched(graph: &TaskGraph, processors: &[Processor], stretch: f64) -> Result<Self, Error> {
        let problem = Self::new(graph, processors, 0.0)?;
        Ok(Self {
            deadline: guard::non_negative("deadline", stretch * problem.heft.makespan(), "time")?,
            ..problem
        })
    }

    fn stretch(&self) -> f64 {
        if self.heft.makespan() > 0.0 { self.deadline / self.heft.makespan() } else { 1.0 }
    }
}

answers!(Energy: Plan, Schedule => |p: &Energy, answer| check(p.graph(), p.processors(), p.deadline, answer).map(|energy| energy.joules()));

impl Display for Energy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, on {} processors within {} s",
            self.graph(),
            self.processors().len(),
            Figure(self.deadline)
        )
    }
}

impl Problem for Energy {
    fn to_rust(&self) -> String {
        format!("lab::Energy::new({}, {:?})?", graph_edits::in_rust(&self.heft), self.deadline)
    }

    fn bound(&self) -> Option<f64> {
        self.bound_within(&no_search())
    }

    fn bound_within(&self, budget: &Budget) -> Option<f64> {
        map_and_scale(self.graph(), self.processors(), self.deadline, budget)
            .as_ref()
            .map(Solution::bound)
            .ok()
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        let default = |p: &Self| {
            Ok(map_and_scale(p.graph(), p.processors(), p.deadline, &Budget::default())?)
        };
        let scaled = dvfs::Scheduler::all().map(|rule| {
            let plan = move |p: &Self| {
                Ok(min_energy(
                    &rule.map(p.graph(), p.processors())?,
                    p.deadline,
                    &Budget::default(),
                )?)
            };
            Scheduler::new(format!("{rule} + min_energy"), plan)
        });
        let by_task = Method::all().map(|method| {
            let plan = move |p: &Self| {
                Ok(method
                    .plan(&dvfs::Scheduler::Heft.map(p.graph(), p.processors())?, p.deadline)?)
            };
            Scheduler::new(format!("HEFT + {method}"), plan)
        });
        std::iter::once(Scheduler::proving("map_and_scale", default))
            .chain(scaled)
            .chain(by_task)
            .collect()
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        let fewer = graph_edits::on_fewer_processors(&self.heft)
            .flat_map(|(graph, rest, _)| Self::stretched(&graph, &rest, self.stretch()));
        graph_edits::smaller(&self.heft)
            .flat_map(|mapping| {
                Self::stretched(mapping.graph(), mapping.processors(), self.stretch())
            })
            .chain(fewer)
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        let changed = graph_edits::with_numbers(&self.heft, change)?;
        Self::stretched(changed.graph(), changed.processors(), change(self.stretch())).ok()
    }
}
