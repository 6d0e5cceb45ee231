//! A problem that the lab has never seen, with and without a bound.

use std::fmt::{self, Display};

use loadplan_core::{Solution, StopReason};
use loadplan_lab::{
    Answer, Experiment, FailureKind, Family, Outcome, Problem, Scheduler, WeakSpotSearch,
};

/// Pick the most valuable item.
#[derive(Clone, Debug, PartialEq)]
struct Pick {
    values: Vec<f64>,
    bound: Option<f64>,
}

impl Display for Pick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} items", self.values.len())
    }
}

impl Problem for Pick {
    const IS_MAXIMISED: bool = true;

    fn bound(&self) -> Option<f64> {
        self.bound
    }

    fn smaller(&self) -> impl Iterator<Item = Self> {
        let without = |item: usize| [&self.values[..item], &self.values[item + 1..]].concat();
        (0..self.values.len()).map(move |item| Self { values: without(item), ..*self })
    }

    fn with_numbers(&self, change: &mut dyn FnMut(f64) -> f64) -> Option<Self> {
        Some(Self { values: self.values.iter().map(|&value| change(value)).collect(), ..*self })
    }
}

impl Answer<Pick> for usize {
    fn check(&self, problem: &Pick) -> Outcome<f64> {
        Ok(*problem.values.get(*self).ok_or("no such item")?)
    }
}

fn first() -> Scheduler<Pick> {
    Scheduler::new("first", |_: &Pick| Ok(0))
}

fn best() -> Scheduler<Pick> {
    Scheduler::new("best", |pick: &Pick| {
        let items = pick.values.iter().enumerate();
        let (item, &value) = items.max_by(|a, b| a.1.total_cmp(b.1)).ok_or("nothing to pick")?;
        Ok(Solution::maximizing(item, value, value, StopReason::TargetReached)?)
    })
}

fn experiment(bound: Option<f64>) -> Experiment<Pick> {
    let pick = |values: &[f64]| Pick { values: values.to_vec(), bound };
    let instances = [("=easy", pick(&[4.0, 1.0])), ("hard", pick(&[2.0, 1.5, 4.0, 0.5]))];
    Experiment::new(Family::named("shelves", instances)).with_schedulers([first(), best()])
}

#[test]
fn it_gets_statistics_and_charts() {
    for (bound, reference) in [(Some(4.0), "bound"), (None, "best")] {
        let report = experiment(bound).run().unwrap();
        let first = report.summary("first").unwrap();
        assert_eq!(first.from_best().map(|gaps| gaps.mean()), Some(0.5));
        assert_eq!(first.from_bound().map(|gaps| gaps.worst()), bound.map(|_| 1.0));
        let svg = report.quality_chart().to_svg().unwrap();
        assert!(svg.contains(&format!("ratio to the {reference}")) && svg.contains("first"));
        assert!(!svg.contains("Not shown"));
    }
}

#[test]
fn names_reach_the_files() {
    let report = experiment(None).run().unwrap();
    let csv = report.to_csv();
    let lines: Vec<_> = csv.lines().collect();
    assert!(lines[0] == report.records()[0].csv_header() && lines[0].ends_with(",instance"));
    assert!(lines[1].starts_with("2,") && lines[1].ends_with(r#","'=easy""#), "{csv}");
    assert!(report.records()[2].to_json().ends_with(r#""instance":"hard"}"#));
}

#[test]
fn without_a_bound_it_shrinks_against_the_best() {
    experiment(None).assert_within(1.0);
    let found = experiment(None).find_counterexample(0.9).unwrap().unwrap();
    assert_eq!(found.instance().values, [0.0, 1.0]);
    assert!(found.to_string().contains("from the best\non this, shrunk from instance 1 (hard)"));
}

#[test]
fn a_false_bound_does_not_pass_for_success() {
    for (bound, complaint) in [(3.0, "\"first\" beats its bound of 3"), (f64::NAN, "bound is NaN")]
    {
        let error = experiment(Some(bound)).find_counterexample(0.1).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn an_answer_past_the_bound_is_no_win() {
    let report = experiment(Some(3.0)).run().unwrap();
    let best = report.summary("best").unwrap();
    assert_eq!((best.wins(), best.failures()), (0, 2));
    assert!(report.to_string().contains("objective of 4 beats the bound of 3"), "{report}");
}

#[test]
fn an_objective_that_is_no_amount_is_a_failure() {
    for value in [f64::NAN, -1.0, f64::INFINITY] {
        let failure = first().evaluate(&Pick { values: vec![value], bound: None }).unwrap_err();
        assert_eq!(failure.kind(), FailureKind::Invalid);
    }
}

#[test]
fn a_weak_spot_needs_numbers_to_vary() {
    let family = Family::of("one", [Pick { values: vec![1.0, 1.0], bound: None }]);
    let spot = WeakSpotSearch::new(family).run(&first(), &best()).unwrap();
    assert_eq!(spot.instance().values, [0.1, 10.0]);

    #[derive(Clone, Debug, PartialEq)]
    struct Fixed;
    impl Display for Fixed {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("fixed")
        }
    }
    impl Problem for Fixed {}
    impl Answer<Fixed> for () {
        fn check(&self, _: &Fixed) -> Outcome<f64> {
            Ok(1.0)
        }
    }
    let only = Scheduler::new("only", |_: &Fixed| Ok(()));
    let error = WeakSpotSearch::new(Family::of("one", [Fixed])).run(&only, &only).unwrap_err();
    assert!(error.to_string().contains("no numbers to vary"), "{error}");
}
