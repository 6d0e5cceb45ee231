//! The bound is quick unless more is asked for, and the report says which it is.

use dvfs::Processor;
use dvfs::generate::{Generator, Shape};
use loadplan_core::Budget;
use loadplan_lab::{
    Energy, Experiment, Family, Fleet, GraphShape, Makespan, ManyRounds, MapReduce, OneRound,
    OneRoundByDeadline, Problem, Report, Scaling, Scheduler,
};

fn heft() -> Experiment<Makespan> {
    let graphs = Makespan::generated(GraphShape::Random, 7, &vec![Processor::xscale(); 2]);
    Experiment::new(graphs).with_scheduler(Scheduler::built_in("HEFT").unwrap()).with_count(3)
}

fn bounds(report: &Report) -> Vec<f64> {
    let records = report.records().iter().filter(|record| record.scheduler() == "HEFT");
    records.filter_map(|record| record.bound()).collect()
}

#[test]
fn the_bound_is_quick_or_searched_for_or_left_out() {
    let planner = Scheduler::built_in("min_makespan").unwrap();
    let [quick, searched, proven, omitted] = [
        (heft(), "The bound is the quick one"),
        (heft().with_bound_budget(Budget::default()), "a search with the default limit on work."),
        (heft().with_scheduler(planner.clone()), "The bound is that of min_makespan"),
        (heft().with_scheduler(planner).without_bound(), "The bound was left out."),
    ]
    .map(|(experiment, sentence)| {
        let report = experiment.run().unwrap();
        assert!(report.to_string().contains(sentence), "{report}");
        assert_eq!(bounds(&report), bounds(&experiment.run().unwrap()));
        bounds(&report)
    });
    assert!(quick.len() == 3 && quick.iter().zip(&searched).all(|(quick, tight)| quick <= tight));
    assert!(quick != searched && searched == proven && omitted.is_empty());
    let limited = heft().with_bound_budget(Budget::default().with_work_limit(500)).run().unwrap();
    assert!(limited.to_string().contains("a limit of 500 steps"), "{limited}");
}

#[test]
fn an_assertion_is_not_failed_by_the_quick_bound() {
    let worst = |experiment: Experiment<Makespan>| {
        experiment.run().unwrap().summaries()[0].from_bound().unwrap().worst()
    };
    let from_tight_bound = worst(heft().with_bound_budget(Budget::default()));
    assert!(worst(heft()) > from_tight_bound);
    heft().assert_within(from_tight_bound);
    heft().without_bound().assert_within(0.0);
}

#[test]
fn every_problem_has_a_quick_bound_that_is_no_tighter_than_the_planners() {
    #[track_caller]
    fn check<P: Problem>(family: Family<P>) {
        let problem = family.instance(1, 0).unwrap();
        let (quick, searched) =
            (problem.bound().unwrap(), problem.bound_within(&Budget::default()).unwrap());
        let looseness = if P::IS_MAXIMISED { quick / searched } else { searched / quick };
        assert!((1.0 - 1e-9..3.0).contains(&looseness), "{quick} for {searched}");
    }
    check(OneRound::slow_links(8, 50.0));
    check(OneRoundByDeadline::fast_links(8, 2.0));
    check(ManyRounds::data_centre(2, 1.5e10));
    check(Fleet::mixed(4, dlt_fleet::Source::OneAtATime, 1e9));
    check(MapReduce::random(3));
    check(Scaling::thesis(GraphShape::Lu));
    check(Energy::generated(GraphShape::Random, 5, &[Processor::xscale()], 1.5));
}

#[test]
fn a_budget_or_a_count_of_repeats_out_of_range_is_refused() {
    for (experiment, complaint) in [
        (heft().with_bound_budget(Budget::default().with_target_gap(5.0)), "`target_gap` is 5"),
        (heft().with_repeats(0), "`repeats` is 0"),
    ] {
        assert!(experiment.run().unwrap_err().to_string().contains(complaint));
        assert!(experiment.find_counterexample(0.1).unwrap_err().to_string().contains(complaint));
    }
}

#[test]
fn a_sweep_measures_from_the_best_where_the_quick_bound_is_too_loose() {
    let reference = |ccr: f64, names: &[&str]| {
        let graphs = Generator::new(Shape::Layered, 30);
        let family = Makespan::sweep("CCR", [ccr], move |ccr| graphs.with_ccr(ccr));
        let schedulers = names.iter().map(|name| Scheduler::built_in(name).unwrap());
        let experiment = Experiment::new(family).with_schedulers(schedulers).with_count(4);
        experiment.with_repeats(1).run().unwrap().sweep_table().unwrap().to_string()
    };
    assert!(reference(10.0, &["HEFT", "PEFT"]).contains("Distances from the best"));
    assert!(reference(10.0, &["HEFT"]).contains("Distances from the bound"));
    assert!(reference(0.01, &["HEFT", "PEFT"]).contains("Distances from the bound"));
}
