use dvfs::Mapping;
use loadplan_core::Budget;
use loadplan_workflow::policy::{Adaptive, Dmdas, Policy, ReplannedHeft};
use loadplan_workflow::{Report, Scenario};

use super::graph_code::in_rust;
use super::graph_edits::Draft;
use crate::problem::Change;
use crate::{Answer, Outcome, Problem, Scheduler};

/// The thinking of the built-in "adaptive". Its default budget depends on the unit of time, which generated graphs
/// choose freely.
const STEPS_PER_TASK: u64 = 50_000;

/// End a simulated run of a task graph soonest. A scheduler returns the report of [`Scenario::run`], or a mapping, which
/// is then [followed](Scenario::follow).
impl Problem for Scenario {
    fn bound(&self) -> Option<f64> {
        Some(self.floor())
    }

    fn built_in() -> Vec<Scheduler<Self>> {
        let adaptive = |scenario: &Self| {
            let steps = STEPS_PER_TASK * scenario.graph().tasks().len() as u64;
            let policy = Adaptive::default().with_budget(Budget::default().with_work_limit(steps));
            Ok(scenario.run(scenario.job().with_policy(policy))?)
        };
        vec![
            Scheduler::new("adaptive", adaptive),
            Scheduler::of_policy("dmdas", Dmdas::default()),
            Scheduler::of_policy("HEFT replanned", ReplannedHeft::default()),
        ]
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        let drafts = Draft::new(self.graph(), self.processors()).smaller();
        drafts.filter_map(|draft| with_same_troubles(self, draft))
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        self.with_named_numbers(&mut |_, number| change(number))
    }

    fn with_named_numbers(&self, change: Change) -> Option<Self> {
        with_same_troubles(self, Draft::new(self.graph(), self.processors()).with_numbers(change)?)
    }

    fn rewired(&self, choose: &mut dyn FnMut(usize) -> usize) -> Option<Self> {
        with_same_troubles(self, Draft::new(self.graph(), self.processors()).rewired(choose)?)
    }

    fn to_rust(&self) -> String {
        let arguments = in_rust(self.graph(), self.processors());
        format!("workflow::Scenario::new({arguments})?{}", self.troubles_as_rust())
    }
}

fn with_same_troubles(scenario: &Scenario, draft: Draft) -> Option<Scenario> {
    draft.build(|graph, processors| scenario.for_graph(graph, processors))
}

impl Scheduler<Scenario> {
    /// Wraps a run-time scheduler of task graphs. Each run gets a fresh clone of it.
    pub fn of_policy(name: impl AsRef<str>, policy: impl Policy + Clone + Sync + 'static) -> Self {
        Self::new(name, move |scenario: &Scenario| {
            Ok(scenario.run(scenario.job().with_policy(policy.clone()))?)
        })
    }
}

impl Answer<Scenario> for Report {
    fn check(&self, scenario: &Scenario) -> Outcome<f64> {
        if !scenario.has_made(self) {
            let cause = "the report is not that of a whole run of this scenario";
            return Err(format!("{cause}; return what `Scenario::run` gives").into());
        }
        Ok(self.seconds())
    }
}

impl Answer<Scenario> for Mapping {
    fn check(&self, scenario: &Scenario) -> Outcome<f64> {
        Ok(scenario.follow(self)?.seconds())
    }
}

#[cfg(test)]
mod tests {
    use dvfs::generate::lu_graph;
    use dvfs::{Processor, Scheduler};

    use super::*;

    #[test]
    fn a_mapping_is_followed_and_a_report_must_be_of_the_same_scenario() {
        let (graph, processors) = (lu_graph(6, 1).unwrap(), vec![Processor::xscale(); 3]);
        let exact = Scenario::new(&graph, &processors).unwrap();
        let noisy = exact.clone().with_noise(0.3, 1).unwrap();
        let mapping = Scheduler::Heft.map(&graph, &processors).unwrap();
        assert!((mapping.check(&exact).unwrap() / mapping.makespan() - 1.0).abs() < 1e-12);
        assert_ne!(mapping.check(&noisy).unwrap(), mapping.check(&exact).unwrap());

        let report = exact.run(exact.job()).unwrap();
        assert_eq!(report.check(&exact.clone()).unwrap(), report.seconds());
        assert!(report.check(&noisy).is_err());
    }
}
