use std::fmt::{self, Display};

use dvfs::published::Method;
use dvfs::{Mapping, Plan, Processor, Schedule, TaskGraph, check, map_and_scale, min_energy};
use loadplan_core::solver::{Figure, guard};
use loadplan_core::{Budget, Solution};

use super::graph_code::in_rust;
use super::graph_edits::{Draft, input_error};
use super::scaling::GraphShape;
use crate::problem::Change;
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
        let heft = dvfs::Scheduler::Heft.map(graph, processors).map_err(input_error)?;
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

    fn draft(&self) -> Draft {
        Draft::new(self.graph(), self.processors())
    }

    fn of_draft(draft: Draft, stretch: f64) -> Option<Self> {
        draft.build(|graph, processors| Self::stretched(graph, processors, stretch))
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
        format!(
            "lab::Energy::new({}, {:?})?",
            in_rust(self.graph(), self.processors()),
            self.deadline
        )
    }

    fn bound(&self) -> Option<f64> {
        dvfs::energy_bound(self.graph(), self.processors(), self.deadline).ok()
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
        self.draft().smaller().filter_map(|draft| Self::of_draft(draft, self.stretch()))
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        self.with_named_numbers(&mut |_, number| change(number))
    }

    fn with_named_numbers(&self, change: Change) -> Option<Self> {
        Self::of_draft(self.draft().with_numbers(change)?, change("stretch", self.stretch()))
    }

    fn rewired(&self, choose: &mut dyn FnMut(usize) -> usize) -> Option<Self> {
        Self::of_draft(self.draft().rewired(choose)?, self.stretch())
    }
}
