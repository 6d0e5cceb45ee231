//! Static schedulers of task graphs, scored by how their plans fare when times are not as estimated.

use std::any::Any;

use dvfs::{Mapping, Plan, Schedule};
use itertools::Itertools;
use loadplan_core::Solution;
use loadplan_workflow::Scenario;

use super::Makespan;
use crate::{Answer, Experiment, Outcome, Scheduler};

impl Experiment<Makespan> {
    /// Sweeps the [noise](Scenario::with_noise) on the same instances. Each scheduler plans from the
    /// estimates, and its mapping is then [simulated](Scheduler::simulated). On one instance all
    /// schedulers meet the same noise, which only grows from one level to the next.
    ///
    /// [`with_built_in`](Self::with_built_in) then adds the run-time schedulers. If the family is a
    /// sweep already, its instances take its values in turn, and the count is that of those instances.
    pub fn under_noise(self, levels: impl IntoIterator<Item = f64>) -> Experiment<Scenario> {
        let noisy = |problem: Makespan, noise, seed| {
            Ok(Scenario::new(problem.graph(), problem.processors())?.with_noise(noise, seed)?)
        };
        let family = self.family.clone().swept("noise", Vec::from_iter(levels), noisy);
        self.converted(family, Scheduler::simulated)
    }
}

impl Scheduler<Makespan> {
    /// The same scheduler for simulated runs. It sees only the estimates, and the run keeps to the
    /// processors and the orders of its `Mapping`, `Schedule` or `Plan`.
    pub fn simulated(self) -> Scheduler<Scenario> {
        self.converted(
            |scenario: &Scenario| Ok(Makespan::new(scenario.graph(), scenario.processors())?),
            |estimates, answer| StaticPlan { estimates, answer },
        )
    }
}

struct StaticPlan {
    estimates: Makespan,
    answer: Box<dyn Answer<Makespan>>,
}

impl Answer<Scenario> for StaticPlan {
    fn check(&self, scenario: &Scenario) -> Outcome<f64> {
        self.answer.check(&self.estimates)?;
        let answer: &dyn Any = &*self.answer;
        if let Some(mapping) = held::<Mapping>(answer).or(held::<Plan>(answer).map(Plan::mapping)) {
            return mapping.check(scenario);
        }
        let schedule = held::<Schedule>(answer)
            .ok_or("only a `Mapping`, a `Schedule` or a `Plan` can be simulated")?;
        mapping_of(schedule, &self.estimates)?.check(scenario)
    }
}

/// The answer if it is a `T`, or the plan if the answer is a solution that holds a `T`.
fn held<T: 'static>(answer: &dyn Any) -> Option<&T> {
    answer.downcast_ref().or(answer.downcast_ref::<Solution<T>>().map(Solution::plan))
}

/// The processors and the orders of a valid schedule.
fn mapping_of(schedule: &Schedule, problem: &Makespan) -> Outcome<Mapping> {
    let tasks = problem.graph().tasks().len();
    let (mut assignment, mut priorities) = (vec![0; tasks], vec![0.0; tasks]);
    for spell in schedule.spells() {
        // Going by the middle puts an empty task before a long one that starts at the same time.
        priorities[spell.task()] = -spell.start().midpoint(spell.end());
        assignment[spell.task()] = spell.processor();
    }
    let mut orders = problem.processors().iter().map(|_| Vec::new()).collect_vec();
    for task in problem.highest_first(&priorities)? {
        orders[assignment[task]].push(task);
    }
    Ok(Mapping::new(problem.graph(), problem.processors(), orders)?)
}
