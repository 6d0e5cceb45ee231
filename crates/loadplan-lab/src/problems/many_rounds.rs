use std::fmt::{self, Display};

use dlt_memory::generate::{data_centre, short_thesis_job};
use dlt_memory::published::{Evolution, Genetic, Heuristic, branch_and_bound, coupled};
use dlt_memory::{
    CappedSolution, MAX_WORKERS, Plan, Schedule, Worker, check, exact_min_makespan, min_makespan,
};
use loadplan_core::solver::{Figure, guard};
use loadplan_core::{Budget, Solution};

use super::one_round::worker_in_rust;
use super::worker_edits::changed_machine;
use super::{list, shorter};
use crate::problem::Change;
use crate::{Error, Family, Problem, Scheduler};

/// The cap of the two exact searches, which their names state.
const FEW_MESSAGES: usize = 5;

/// End a load soonest, in any number of chunks, within each worker's memory.
#[derive(Clone, Debug, PartialEq)]
pub struct ManyRounds {
    workers: Vec<Worker>,
    load: f64,
}

impl ManyRounds {
    /// An instance.
    ///
    /// # Errors
    /// If there is no worker, or the load is not finite and above 0.
    pub fn new(workers: impl Into<Vec<Worker>>, load: f64) -> Result<Self, Error> {
        let (workers, load) = (workers.into(), guard::positive("load", load, "number")?);
        guard::worker_count(workers.len(), MAX_WORKERS)?;
        Ok(Self { workers, load })
    }

    /// The workers.
    pub fn workers(&self) -> &[Worker] {
        &self.workers
    }

    /// The load.
    pub fn load(&self) -> f64 {
        self.load
    }

    /// The jobs of Berlińska 2011, sections 3.4 and 3.6, from [`short_thesis_job`]. Without a
    /// `load`, that is drawn too.
    pub fn thesis(load: Option<f64>) -> Family<Self> {
        Family::new("thesis", move |seed| {
            let (workers, load) = short_thesis_job(load, seed)?;
            Ok(Self::new(workers, load)?)
        })
    }

    /// Workers of [`data_centre`], in bytes and seconds.
    pub fn data_centre(workers: usize, load: f64) -> Family<Self> {
        Family::new("data centre", move |seed| Ok(Self::new(data_centre(workers, seed)?, load)?))
    }

    fn is_short(&self) -> bool {
        self.workers.len() <= 10
            && self.workers.iter().any(|worker| {
                worker.memory().is_none_or(|room| room * FEW_MESSAGES as f64 >= self.load)
            })
    }
}

answers!(ManyRounds: Plan, Schedule => |problem: &ManyRounds, answer| check(&problem.workers, problem.load, answer));
answers!(ManyRounds: CappedSolution, Evolution => |problem: &ManyRounds, answer: &Self| {
    check(&problem.workers, problem.load, answer.plan())
});

impl Display for ManyRounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a load of {} for {} workers", Figure(self.load), self.workers.len())
    }
}

impl Problem for ManyRounds {
    fn to_rust(&self) -> String {
        let worker = |worker: &Worker| match worker.memory() {
            Some(memory) => {
                format!("memory::Worker::new({}, {memory:?})?", worker_in_rust(worker.machine()))
            }
            None => format!("memory::Worker::unlimited({})", worker_in_rust(worker.machine())),
        };
        format!("lab::ManyRounds::new({}, {:?})?", list(self.workers.iter().map(worker)), self.load)
    }

    fn bound(&self) -> Option<f64> {
        dlt_memory::makespan_bound(&self.workers, self.load).ok()
    }

    fn bound_within(&self, budget: &Budget) -> Option<f64> {
        min_makespan(&self.workers, self.load, budget).as_ref().map(Solution::bound).ok()
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        let mut all = vec![
            Scheduler::proving("min_makespan", |p: &Self| {
                Ok(min_makespan(&p.workers, p.load, &Budget::default())?)
            }),
            Scheduler::new("GA", |p: &Self| {
                Ok(Genetic::default().run(&p.workers, p.load, &Budget::default())?)
            }),
            Scheduler::new("exact in 5", |p: &Self| {
                Ok(exact_min_makespan(&p.workers, p.load, FEW_MESSAGES, &Budget::default())?)
            })
            .only_where(Self::is_short),
            Scheduler::new("branch and bound in 5", |p: &Self| {
                Ok(branch_and_bound(&p.workers, p.load, FEW_MESSAGES, &Budget::default())?)
            })
            .only_where(Self::is_short),
            Scheduler::new("coupled", |p: &Self| Ok(coupled(&p.workers[0], p.load)?))
                .only_where(|p| p.workers.len() == 1),
        ];
        // A random heuristic's seed comes from the instance, so that a run repeats.
        let seed = |p: &Self| p.workers[0].machine().compute_rate().to_bits();
        all.extend(Heuristic::all().map(|heuristic| {
            Scheduler::new(heuristic.to_string(), move |p: &Self| {
                Ok(heuristic.plan(&p.workers, p.load, seed(p))?)
            })
        }));
        all
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        let lighter =
            Self::new(self.workers.clone(), self.load / 2.0).ok().filter(|_| !self.is_short());
        shorter(&self.workers)
            .flat_map(|workers| Self::new(workers, self.load))
            .chain(lighter.filter(|_| self.workers.len() <= 10))
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        self.with_named_numbers(&mut |_, number| change(number))
    }

    fn with_named_numbers(&self, change: Change) -> Option<Self> {
        let workers = self.workers.iter().map(|worker| {
            match (changed_machine(worker.machine(), change)?, worker.memory()) {
                (machine, Some(memory)) => Worker::new(machine, change("memory", memory)).ok(),
                (machine, None) => Some(Worker::unlimited(machine)),
            }
        });
        Self::new(workers.collect::<Option<Vec<_>>>()?, change("load", self.load)).ok()
    }
}
