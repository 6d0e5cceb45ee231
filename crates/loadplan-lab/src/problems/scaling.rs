use std::fmt::{self, Display};

use dvfs::generate::{gauss_jordan_graph, lu_graph, random_graph, thesis_mapping};
use dvfs::published::Method;
use dvfs::{Mapping, Plan, Schedule, TaskGraph, check_mapping, min_energy};
use loadplan_core::solver::{Figure, guard};
use loadplan_core::{Budget, Solution};

use super::graph_code::in_rust;
use super::graph_edits::Draft;
use super::no_search;
use crate::problem::Change;
use crate::{Error, Family, Problem, Scheduler};

/// Run a mapped graph on the least energy by a deadline. The mapping must be kept.
#[derive(Clone, Debug, PartialEq)]
pub struct Scaling {
    mapping: Mapping,
    deadline: f64,
}

/// A kind of generated task graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum GraphShape {
    /// [`random_graph`].
    Random,
    /// [`lu_graph`].
    Lu,
    /// [`gauss_jordan_graph`].
    GaussJordan,
}

impl GraphShape {
    /// A graph of about this many tasks.
    pub(super) fn draw(self, tasks: usize, seed: u64) -> Result<TaskGraph, dvfs::Error> {
        match self {
            Self::Random => random_graph(tasks, seed),
            Self::Lu => lu_graph(tasks.saturating_mul(2).isqrt(), seed),
            Self::GaussJordan => gauss_jordan_graph(tasks.saturating_mul(2).isqrt(), seed),
        }
    }
}

impl Scaling {
    /// An instance, with its deadline in seconds.
    ///
    /// # Errors
    /// If the deadline is not finite, or below the mapping's makespan.
    pub fn new(mapping: Mapping, deadline: f64) -> Result<Self, Error> {
        if guard::non_negative("deadline", deadline, "time")? < mapping.makespan() {
            return Err(guard::refuse(
                "deadline",
                deadline,
                format!("the mapping needs {}", mapping.makespan()),
            )
            .into());
        }
        Ok(Self { mapping, deadline })
    }

    /// The graph, the processors, and who runs what.
    pub fn mapping(&self) -> &Mapping {
        &self.mapping
    }

    /// The deadline, in seconds.
    pub fn deadline(&self) -> f64 {
        self.deadline
    }

    /// Rizvandi 2013, Table 3-2: a sweep over 2 to 32 processors, with the rest drawn by
    /// [`thesis_mapping`]. The deadline is the makespan at full speed.
    pub fn thesis(shape: GraphShape) -> Family<Self> {
        Family::sweep("processors", [2.0, 4.0, 8.0, 16.0, 32.0], move |processors, seed| {
            let mapping =
                thesis_mapping(|tasks, seed| shape.draw(tasks, seed), processors as usize, seed)?;
            Ok(Self { deadline: mapping.makespan(), mapping })
        })
    }

    fn of_draft(draft: Draft, stretch: f64) -> Option<Self> {
        let mapping = draft.into_mapping()?;
        let deadline = stretch.max(1.0) * mapping.makespan();
        Self::new(mapping, deadline).ok()
    }

    /// The deadline over the makespan, which edits keep.
    fn stretch(&self) -> f64 {
        (self.deadline / self.mapping.makespan()).max(1.0)
    }
}

answers!(Scaling: Plan, Schedule => |problem: &Scaling, answer| {
    check_mapping(&problem.mapping, problem.deadline, answer).map(|energy| energy.joules())
});

impl Display for Scaling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, and have {} s", self.mapping, Figure(self.deadline))
    }
}

impl Problem for Scaling {
    fn to_rust(&self) -> String {
        let orders: String =
            self.mapping.orders().iter().map(|order| format!("vec!{order:?}, ")).collect();
        let parts = in_rust(self.mapping.graph(), self.mapping.processors());
        format!(
            "lab::Scaling::new(dvfs::Mapping::new({parts}, [{}])?, {:?})?",
            orders.trim_end_matches([',', ' ']),
            self.deadline
        )
    }

    fn bound(&self) -> Option<f64> {
        self.bound_within(&no_search())
    }

    fn bound_within(&self, budget: &Budget) -> Option<f64> {
        min_energy(&self.mapping, self.deadline, budget).as_ref().map(Solution::bound).ok()
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        let mut all = vec![
            Scheduler::proving("min_energy", |p: &Self| {
                Ok(min_energy(&p.mapping, p.deadline, &Budget::default())?)
            }),
            Scheduler::new("full speed", |p: &Self| {
                Ok(Plan::at_full_speed(&p.mapping, p.deadline)?)
            }),
        ];
        all.extend(Method::all().map(|method| {
            Scheduler::new(method.to_string(), move |p: &Self| {
                Ok(method.plan(&p.mapping, p.deadline)?)
            })
        }));
        all
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        Draft::of_mapping(&self.mapping)
            .smaller()
            .filter_map(|draft| Self::of_draft(draft, self.stretch()))
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        self.with_named_numbers(&mut |_, number| change(number))
    }

    fn with_named_numbers(&self, change: Change) -> Option<Self> {
        Self::of_draft(
            Draft::of_mapping(&self.mapping).with_numbers(change)?,
            change("stretch", self.stretch()),
        )
    }

    fn rewired(&self, choose: &mut dyn FnMut(usize) -> usize) -> Option<Self> {
        Self::of_draft(Draft::of_mapping(&self.mapping).rewired(choose)?, self.stretch())
    }
}
