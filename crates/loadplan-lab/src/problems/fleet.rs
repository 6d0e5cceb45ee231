use std::fmt::{self, Display};

use dlt_fleet::generate::mixed_workers;
use dlt_fleet::{Plan, Schedule, Source, Worker, baseline, check, min_makespan};
use loadplan_core::solver::{Figure, guard};
use loadplan_core::{Budget, Solution};

use super::one_round::worker_in_rust;
use super::worker_edits::{changed_fleet, smaller_fleets};
use super::{list, no_search};
use crate::problem::Change;
use crate::{Error, Family, Problem, Scheduler};

/// End a load soonest on machines that start late, share a source, and may return results.
#[derive(Clone, Debug, PartialEq)]
pub struct Fleet {
    fleet: dlt_fleet::Fleet,
    load: f64,
}

impl Fleet {
    /// An instance.
    ///
    /// # Errors
    /// If the load is not finite and above 0.
    pub fn new(fleet: dlt_fleet::Fleet, load: f64) -> Result<Self, Error> {
        Ok(Self { fleet, load: guard::positive("load", load, "number")? })
    }

    /// The workers, their source and their results.
    pub fn fleet(&self) -> &dlt_fleet::Fleet {
        &self.fleet
    }

    /// The load.
    pub fn load(&self) -> f64 {
        self.load
    }

    /// Workers of [`mixed_workers`] on this source, without results.
    pub fn mixed(workers: usize, source: Source, load: f64) -> Family<Self> {
        Family::new("mixed", move |seed| {
            let fleet = dlt_fleet::Fleet::new(mixed_workers(workers, seed)?)?;
            Ok(Self::new(fleet.with_source(source)?, load)?)
        })
    }
}

answers!(Fleet: Plan, Schedule => |problem: &Fleet, answer| {
    check(&problem.fleet, problem.load, answer).map(|totals| totals.makespan())
});

impl Display for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a load of {} for {}", Figure(self.load), self.fleet)
    }
}

impl Problem for Fleet {
    fn bound(&self) -> Option<f64> {
        self.bound_within(&no_search())
    }

    fn bound_within(&self, budget: &Budget) -> Option<f64> {
        min_makespan(&self.fleet, self.load, budget).as_ref().map(Solution::bound).ok()
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        vec![
            Scheduler::proving("min_makespan", |p: &Self| {
                Ok(min_makespan(&p.fleet, p.load, &Budget::default())?)
            }),
            Scheduler::new("equal split", |p: &Self| Ok(baseline::equal_split(&p.fleet, p.load)?)),
            Scheduler::new("proportional split", |p: &Self| {
                Ok(baseline::proportional_split(&p.fleet, p.load)?)
            }),
            Scheduler::new("greedy", |p: &Self| Ok(baseline::greedy_split(&p.fleet, p.load)?)),
        ]
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        smaller_fleets(&self.fleet).map(|fleet| Self { fleet, load: self.load })
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        self.with_named_numbers(&mut |_, number| change(number))
    }

    fn with_named_numbers(&self, change: Change) -> Option<Self> {
        Self::new(changed_fleet(&self.fleet, change)?, change("load", self.load)).ok()
    }

    fn to_rust(&self) -> String {
        let in_rust = |worker: &Worker| {
            let unless_zero = |time: f64| (time > 0.0).then_some(time);
            let terms = [
                ("available_at", unless_zero(worker.available_at())),
                ("compute_startup", unless_zero(worker.compute_startup())),
                ("largest_batch", worker.largest_batch()),
                ("largest_load", worker.largest_load()),
                ("batch_overhead", unless_zero(worker.batch_overhead())),
                ("price", worker.price()),
                ("billing_step", unless_zero(worker.billing_step())),
            ];
            let set = terms.into_iter().filter_map(|(name, value)| Some((name, value?)));
            let setters: String =
                set.map(|(name, value)| format!(".with_{name}({value:?})?")).collect();
            format!("fleet::Worker::new({}){setters}", worker_in_rust(worker.machine()))
        };
        format!(
            "lab::Fleet::new(fleet::Fleet::new({})?\n.with_source(fleet::Source::{:?})?.with_result_ratio({:?})?, {:?})?",
            list(self.fleet.workers().iter().map(in_rust)),
            self.fleet.source(),
            self.fleet.result_ratio(),
            self.load
        )
    }
}
