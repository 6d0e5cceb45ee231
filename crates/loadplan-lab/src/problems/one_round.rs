use std::fmt::{self, Display};

use dlt_star::generate::{UniformWorkers, data_centre};
use dlt_star::{
    MAX_WORKERS, Plan, Schedule, Worker, baseline, check, check_by_deadline, check_one_round,
    max_load, min_makespan, published,
};
use loadplan_core::solver::{Figure, guard};
use loadplan_core::{Budget, Solution};

use super::worker_edits::changed_machine;
use super::{list, no_search, shorter};
use crate::problem::Change;
use crate::{Error, Family, Outcome, Problem, Scheduler};

/// The accuracy of the approximation schemes.
const EPSILON: f64 = 0.01;

/// End a load soonest, with at most one chunk for each worker.
#[derive(Clone, Debug, PartialEq)]
pub struct OneRound {
    workers: Vec<Worker>,
    load: f64,
}

/// Do the most load by a deadline, with at most one chunk for each worker.
#[derive(Clone, Debug, PartialEq)]
pub struct OneRoundByDeadline {
    workers: Vec<Worker>,
    deadline: f64,
}

/// The two problems differ only in what their number means.
macro_rules! shared {
    ($problem:ident, $number:ident, $check:ident) => {
        impl $problem {
            /// An instance.
            ///
            /// # Errors
            /// If there is no worker, or the number is not finite and above 0.
            pub fn new(workers: impl Into<Vec<Worker>>, $number: f64) -> Result<Self, Error> {
                let (workers, $number) = (workers.into(), guard::positive(stringify!($number), $number, "number")?);
                guard::worker_count(workers.len(), MAX_WORKERS)?;
                Ok(Self { workers, $number })
            }

            /// The workers.
            pub fn workers(&self) -> &[Worker] {
                &self.workers
            }

            #[doc = concat!("The ", stringify!($number), ".")]
            pub fn $number(&self) -> f64 {
                self.$number
            }

            /// The first family of Berlińska 2011, section 2.5.1: [`UniformWorkers::slow_links`].
            pub fn slow_links(workers: usize, $number: f64) -> Family<Self> {
                Self::uniform(UniformWorkers::slow_links(), workers, $number).with_name("slow links")
            }

            /// The second family of that section: [`UniformWorkers::fast_links`].
            pub fn fast_links(workers: usize, $number: f64) -> Family<Self> {
                Self::uniform(UniformWorkers::fast_links(), workers, $number).with_name("fast links")
            }

            /// Workers from any uniform ranges.
            pub fn uniform(ranges: UniformWorkers, workers: usize, $number: f64) -> Family<Self> {
                Family::new("uniform", move |seed| Ok(Self::new(ranges.draw(workers, seed)?, $number)?))
            }

            /// Workers of [`data_centre`], in bytes and seconds.
            pub fn data_centre(workers: usize, $number: f64) -> Family<Self> {
                Family::new("data centre", move |seed| Ok(Self::new(data_centre(workers, seed)?, $number)?))
            }

            fn fewer_workers(&self) -> impl Iterator<Item = Self> {
                shorter(&self.workers).flat_map(|workers| Self::new(workers, self.$number))
            }

            fn changed(&self, change: Change) -> Option<Self> {
                let workers = self.workers.iter().map(|worker| changed_machine(worker, change));
                Self::new(workers.collect::<Option<Vec<_>>>()?, change(stringify!($number), self.$number)).ok()
            }

            fn in_rust(&self) -> String {
                let workers = list(self.workers.iter().map(worker_in_rust));
                format!("lab::{}::new({workers}, {:?})?", stringify!($problem), self.$number)
            }

            fn has_free_transfers(&self) -> bool {
                self.workers.iter().all(|worker| worker.transfer_rate() == 0.0)
            }
        }

        impl Display for $problem {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "a {} of {} for {} workers", stringify!($number), Figure(self.$number), self.workers.len())
            }
        }

        answers!($problem: Plan, Schedule => |problem: &$problem, answer: &Self| -> Outcome<f64> {
            let objective = $check(&problem.workers, problem.$number, answer)?;
            check_one_round(answer)?;
            Ok(objective)
        });
    };
}
shared!(OneRound, load, check);
shared!(OneRoundByDeadline, deadline, check_by_deadline);

impl Problem for OneRound {
    fn bound(&self) -> Option<f64> {
        self.bound_within(&no_search())
    }

    fn bound_within(&self, budget: &Budget) -> Option<f64> {
        min_makespan(&self.workers, self.load, budget).as_ref().map(Solution::bound).ok()
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        vec![
            Scheduler::proving("min_makespan", |p: &Self| {
                Ok(min_makespan(&p.workers, p.load, &Budget::default())?)
            }),
            Scheduler::new("FPTAS", |p: &Self| {
                Ok(published::fptas_min_makespan(&p.workers, p.load, EPSILON)?)
            })
            .only_where(Self::has_free_transfers),
            Scheduler::new("single worker", |p: &Self| {
                Ok(published::single_worker_min_makespan(&p.workers, p.load)?)
            }),
            Scheduler::new("equal split", |p: &Self| {
                Ok(baseline::equal_split(&p.workers, p.load)?)
            }),
            Scheduler::new("proportional split", |p: &Self| {
                Ok(baseline::proportional_split(&p.workers, p.load)?)
            }),
        ]
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        self.fewer_workers()
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        self.with_named_numbers(&mut |_, number| change(number))
    }

    fn with_named_numbers(&self, change: Change) -> Option<Self> {
        self.changed(change)
    }

    fn to_rust(&self) -> String {
        self.in_rust()
    }
}

impl Problem for OneRoundByDeadline {
    const IS_MAXIMISED: bool = true;

    fn bound(&self) -> Option<f64> {
        self.bound_within(&no_search())
    }

    fn bound_within(&self, budget: &Budget) -> Option<f64> {
        max_load(&self.workers, self.deadline, budget).as_ref().map(Solution::bound).ok()
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        let three = |p: &Self| {
            Ok(published::short_sequence_max_load(&p.workers, p.deadline, 3, &Budget::default())?)
        };
        vec![
            Scheduler::proving("max_load", |p: &Self| {
                Ok(max_load(&p.workers, p.deadline, &Budget::default())?)
            }),
            Scheduler::new("FPTAS", |p: &Self| {
                Ok(published::fptas_max_load(&p.workers, p.deadline, EPSILON)?)
            })
            .only_where(Self::has_free_transfers),
            // It may overrun its deadline by ε.
            Scheduler::new("dual", |p: &Self| {
                Ok(published::dual_max_load(&p.workers, p.deadline / (1.0 + EPSILON), EPSILON)?)
            })
            .only_where(Self::has_free_transfers),
            Scheduler::new("single worker", |p: &Self| {
                Ok(published::single_worker_max_load(&p.workers, p.deadline)?)
            }),
            Scheduler::new("greedy", |p: &Self| {
                Ok(published::greedy_max_load(&p.workers, p.deadline)?)
            }),
            Scheduler::new("best three", three),
        ]
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        self.fewer_workers()
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        self.with_named_numbers(&mut |_, number| change(number))
    }

    fn with_named_numbers(&self, change: Change) -> Option<Self> {
        self.changed(change)
    }

    fn to_rust(&self) -> String {
        self.in_rust()
    }
}

pub(super) fn worker_in_rust(worker: &Worker) -> String {
    let (startup, transfer, compute) =
        (worker.startup(), worker.transfer_rate(), worker.compute_rate());
    let name = worker.name().map_or(String::new(), |name| format!(".name({name:?})"));
    format!(
        "star::Worker::builder(){name}.startup({startup:?}).transfer_rate({transfer:?}).compute_rate({compute:?}).build()?"
    )
}
