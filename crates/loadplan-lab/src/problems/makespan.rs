use std::fmt::{self, Display};
use std::ops::Deref;

use dvfs::generate::Generator;
use dvfs::{Costs, Mapping, Plan, Processor, Schedule, TaskGraph, check_makespan, min_makespan};
use loadplan_core::{Budget, InputError, Solution};

use super::graph_code::in_rust;
use super::graph_edits::{Draft, input_error};
use super::scaling::GraphShape;
use crate::problem::Change;
use crate::{Error, Family, Problem, Scheduler};

/// Map a task graph so that it ends soonest.
///
/// It dereferences to its [`Costs`], so a list scheduler that takes `&Costs` takes `&Makespan` too.
#[derive(Clone, Debug, PartialEq)]
pub struct Makespan {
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
        Ok(Self { costs: Costs::new(graph, processors).map_err(input_error)? })
    }

    /// The graph.
    pub fn graph(&self) -> &TaskGraph {
        self.costs.graph()
    }

    /// The processors.
    pub fn processors(&self) -> &[Processor] {
        self.costs.processors()
    }

    /// Graphs and processors from a generator. The family is named after the shape.
    pub fn drawn(generator: Generator) -> Family<Self> {
        Family::new(generator.shape().to_string(), move |seed| {
            Ok(Self { costs: generator.generate(seed)? })
        })
    }

    /// A [sweep](Family::sweep) of one knob, for which `generator` gives the generator at each value.
    ///
    /// # Example
    /// ```
    /// # use dvfs::generate::{Generator, Shape};
    /// # use loadplan_lab::Makespan;
    /// let by_size = Makespan::sweep("tasks", [10.0, 100.0], |tasks| Generator::new(Shape::InTree, tasks as usize));
    /// assert_eq!(by_size.instance(1, 1)?.graph().tasks().len(), 100);
    /// # Ok::<(), loadplan_lab::Error>(())
    /// ```
    pub fn sweep(
        knob: impl Into<String>,
        values: impl IntoIterator<Item = f64>,
        generator: impl Fn(f64) -> Generator + Send + Sync + 'static,
    ) -> Family<Self> {
        Family::sweep(knob, values, move |value, seed| {
            Ok(Self { costs: generator(value).generate(seed)? })
        })
    }

    /// Graphs of Rizvandi 2013 with about this many tasks, on your processors.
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

    fn draft(&self) -> Draft {
        Draft::new(self.graph(), self.processors())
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
        format!("lab::Makespan::new({})?", in_rust(self.graph(), self.processors()))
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
        self.draft().smaller().filter_map(|draft| draft.build(Self::new))
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        self.with_named_numbers(&mut |_, number| change(number))
    }

    fn with_named_numbers(&self, change: Change) -> Option<Self> {
        self.draft().with_numbers(change)?.build(Self::new)
    }

    fn rewired(&self, choose: &mut dyn FnMut(usize) -> usize) -> Option<Self> {
        self.draft().rewired(choose)?.build(Self::new)
    }
}
