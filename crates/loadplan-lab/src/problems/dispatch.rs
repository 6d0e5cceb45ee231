use loadplan_dispatch::policy::{Adaptive, Policy, Queue};
use loadplan_dispatch::{Report, Scenario};

use super::worker_edits::{changed_fleet, smaller_fleets};
use crate::problem::Change;
use crate::{Answer, Outcome, Problem, Scheduler};

/// End a simulated run soonest. A scheduler returns the report of [`Scenario::run`].
impl Problem for Scenario {
    fn bound(&self) -> Option<f64> {
        Some(self.floor())
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        vec![
            under("dispatcher", Adaptive::default()),
            under("fixed chunks", Queue::fixed(16).with_prefetch()),
            under("guided", Queue::guided()),
            under("factoring", Queue::factoring()),
            under("adaptive weighted factoring", Queue::adaptive_weighted_factoring()),
        ]
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        smaller_fleets(self.fleet()).filter_map(|fleet| self.clone().with_fleet(fleet).ok())
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        self.with_named_numbers(&mut |_, number| change(number))
    }

    /// Only the workers' numbers change. The records and the troubles stay.
    fn with_named_numbers(&self, change: Change) -> Option<Self> {
        self.clone().with_fleet(changed_fleet(self.fleet(), change)?).ok()
    }
}

/// Every policy gets the same job, and so the same retries and repeats.
fn under(name: &'static str, policy: impl Policy + Clone + Sync + 'static) -> Scheduler<Scenario> {
    Scheduler::new(name, move |scenario: &Scenario| {
        Ok(scenario.run(scenario.job().with_policy(policy.clone()))?)
    })
}

impl Answer<Scenario> for Report {
    fn check(&self, scenario: &Scenario) -> Outcome<f64> {
        if !scenario.has_made(self) {
            return Err("the report is not that of a whole run of this scenario; \
                return what `Scenario::run` gives"
                .into());
        }
        match self.records_done() {
            done if done == scenario.records() => Ok(self.seconds()),
            done => Err(format!("{done} of the {} records are done", scenario.records()).into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use loadplan_dispatch::Checkpoint;

    use super::*;

    #[test]
    fn only_a_whole_run_of_the_same_scenario_is_an_answer() {
        let easy = Scenario::random(4, 1).unwrap();
        let hard = easy.clone().with_costs([2.0]).unwrap();
        let report = easy.run(easy.job()).unwrap();
        assert_eq!(report.check(&easy).unwrap(), report.seconds());
        assert!(report.check(&hard).is_err());

        let nearly_all = Checkpoint::new(easy.records(), std::iter::once(1..easy.records()));
        assert!(easy.run(easy.job().resuming(&nearly_all.unwrap())).unwrap().check(&easy).is_err());
    }
}
