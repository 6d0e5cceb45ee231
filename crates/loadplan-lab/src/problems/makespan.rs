use std::fmt::{self, Display};
use std::ops::Deref;

use dvfs::{Costs, Mapping, Plan, Processor, Schedule, TaskGraph, check_makespan, min_makespan};
use loadplan_core::{Budget, InputError, Solution};

use super::graph_edits;
use super::scaling::GraphShape;
use crate::{Error, Family, Problem, Scheduler};

/// Map a task graph so that it ends soonest.
///
/// It dereferences to its [`Costs`], so a list scheduler that takes `&Costs` takes `&Makespan` too.
#[derive(Clone, Debug, PartialEq)]
pub struct Makespan {
    /// It holds the graph and the processors.
    heft: Mapping,
    costs: Costs,
}

impl Deref for Makespan {
    type Target = Costs;

    fn deref(&self) -> &Costs {
        &self.costs
    }
}

impl Makespan {
    /// An instance.
    ///
    /// # Errors
    /// If the processors do not fit the graph, as for [`dvfs::Scheduler::map`].
    pub fn new(graph: &TaskGraph, processors: &[Processor]) -> Result<Self, Error> {
        Ok(Self::checked(graph, processors)?)
    }

    fn checked(graph: &TaskGraph, processors: &[Processor]) -> Result<Self, InputError> {
        let costs = Costs::new(graph, processors).map_err(graph_edits::input_error)?;
        Ok(Self { heft: graph_edits::by_heft(graph, processors)?, costs })
    }

    /// The graph.
    pub fn graph(&self) -> &TaskGraph {
        self.heft.graph()
    }

    /// The processors.
    pub fn processors(&self) -> &[Processor] {
        self.heft.processors()
    }

    /// Graphs of about this many tasks.
    pub fn generated(shape: GraphShape, tasks: usize, processors: &[Processor]) -> Family<Self> {
        let processors = processors.to_vec();
        Family::new(format!("{shape:?}"), move |seed| {
            Ok(Self::new(&shape.draw(tasks, seed)?, &processors)?)
        })
    }

    /// Your own graphs with their names, such as those of your files, all on the same processors.
    ///
    /// # Errors
    /// As [`new`](Self::new), with the graph's name.
    pub fn of_graphs(
        graphs: impl IntoIterator<Item = (impl Into<String>, TaskGraph)>,
        processors: &[Processor],
    ) -> Result<Family<Self>, Error> {
        let instance = |(name, graph): (String, TaskGraph)| match Self::checked(&graph, processors)
        {
            Ok(problem) => Ok((name, problem)),
            Err(error) => {
                let subject =
                    error.subject().map_or(name.clone(), |task| format!("{name}, {task}"));
                Err(error.about(subject))
            }
        };
        let named = graphs.into_iter().map(|(name, graph)| instance((name.into(), graph)));
        Ok(Family::named("graphs", named.collect::<Result<Vec<_>, _>>()?))
    }
}

answers!(Makespan: Plan, Schedule => |p: &Makespan, answer| check_makespan(p.graph(), p.processors(), answer, 0.0));
answers!(Makespan: Mapping => |p: &Makespan, answer: &Mapping| check_makespan(p.graph(), p.processors(), answer.schedule(), 0.0));

impl Display for Makespan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} tasks with {} edges on {} processors",
            self.graph().tasks().len(),
            self.graph().edges().len(),
            self.processors().len()
        )
    }
}

impl Problem for Makespan {
    fn to_rust(&self) -> String {
        format!("lab::Makespan::new({})?", graph_edits::in_rust(&self.heft))
    }

    fn bound(&self) -> Option<f64> {
        dvfs::makespan_bound(self.graph(), self.processors()).ok()
    }

    fn bound_within(&self, budget: &Budget) -> Option<f64> {
        min_makespan(self.graph(), self.processors(), budget).as_ref().map(Solution::bound).ok()
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        let default = |p: &Self| Ok(min_makespan(p.graph(), p.processors(), &Budget::default())?);
        let rules = dvfs::Scheduler::all()
            .map(|rule| Scheduler::new(rule.to_string(), move |p: &Self| Ok(rule.map_costs(p)?)));
        std::iter::once(Scheduler::proving("min_makespan", default)).chain(rules).collect()
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        let fewer = graph_edits::on_fewer_processors(&self.heft)
            .flat_map(|(graph, rest, _)| Self::new(&graph, &rest));
        graph_edits::smaller(&self.heft)
            .flat_map(|mapping| Self::new(mapping.graph(), mapping.processors()))
            .chain(fewer)
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        let changed = graph_edits::with_numbers(&self.heft, change)?;
        Self::new(changed.graph(), changed.processors()).ok()
    }
}
