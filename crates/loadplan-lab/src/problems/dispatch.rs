use loadplan_dispatch::policy::Queue;
use loadplan_dispatch::{Report, Scenario};

use crate::{Answer, Outcome, Problem, Scheduler};

/// End a simulated run soonest. A scheduler returns the report of [`Scenario::run`].
impl Problem for Scenario {
    fn bound(&self) -> Option<f64> {
        Some(self.floor())
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        let queue = |name: &'static str, queue: Queue| {
            Scheduler::new(name, move |p: &Self| Ok(p.run(p.job().with_policy(queue.clone()))?))
        };
        vec![
            Scheduler::new("dispatcher", |p: &Self| Ok(p.run(p.job().with_repeats())?)),
            queue("fixed chunks", Queue::fixed(16).with_prefetch()),
            queue("guided", Queue::guided()),
            queue("factoring", Queue::factoring()),
            queue("adaptive weighted factoring", Queue::adaptive_weighted_factoring()),
        ]
    }
}

impl Answer<Scenario> for Report {
    fn check(&self, scenario: &Scenario) -> Outcome<f64> {
        match self.records_done() {
            done if done == scenario.records() => Ok(self.seconds()),
            done => Err(format!("{done} of the {} records are done", scenario.records()).into()),
        }
    }
}
