use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use dlt_star::generate::UniformWorkers;
use dvfs::Processor;
use loadplan_dispatch::Scenario;
use loadplan_lab::{
    Energy, Experiment, Family, GraphShape, Makespan, ManyRounds, MapReduce, OneRound,
    OneRoundByDeadline, Problem, Report, Scaling, Scheduler,
};

/// Only chapter 4's first method may fail, for it ignores the channel limit.
#[track_caller]
fn assert_all_run<P: Problem>(family: Family<P>, count: usize, left_out: usize) {
    let report =
        Experiment::new(family).with_built_in().with_count(count).with_threads(2).run().unwrap();
    assert_eq!(
        report.summaries().len() + left_out,
        Scheduler::<P>::all_built_in().len(),
        "{report}"
    );
    for record in report.records() {
        assert!(
            record.gap().map_or(record.scheduler() == "first method", |gap| gap >= 0.0),
            "{record:?}"
        );
    }
}

#[test]
fn every_built_in_scheduler_is_valid_and_respects_the_bound() {
    assert_all_run(OneRound::uniform(UniformWorkers::free_transfers(), 8, 9.0), 9, 0);
    assert_all_run(OneRound::data_centre(8, 1e9), 9, 1);
    assert_all_run(OneRoundByDeadline::uniform(UniformWorkers::free_transfers(), 8, 2.0), 9, 0);
    assert_all_run(OneRoundByDeadline::fast_links(8, 2.0), 9, 2);
    assert_all_run(ManyRounds::data_centre(1, 1.5e10), 2, 0);
    assert_all_run(ManyRounds::thesis(Some(6.0)), 2, 2);
    assert_all_run(Family::new("scenarios", |seed| Ok(Scenario::random(6, seed)?)), 9, 0);
    assert_all_run(MapReduce::random(3), 9, 0);
    assert_all_run(MapReduce::reference_chain(&[1, 5]), 9, 0);
    assert_all_run(
        Makespan::generated(GraphShape::Lu, 10, &[Processor::crusoe(), Processor::xscale()]),
        5,
        0,
    );
    assert_all_run(Scaling::thesis(GraphShape::GaussJordan), 1, 0);
    assert_all_run(
        Energy::generated(GraphShape::Random, 8, &vec![Processor::crusoe(); 2], 2.0),
        2,
        0,
    );
    assert!(
        Scheduler::<ManyRounds>::built_in("BR9x").unwrap_err().to_string().contains("GA, exact")
    );
}

fn results(report: &Report) -> Vec<impl PartialEq + std::fmt::Debug> {
    report
        .records()
        .iter()
        .map(|record| (record.index(), record.scheduler(), record.objective(), record.bound()))
        .collect()
}

#[test]
fn one_thread_and_two_give_the_same_results() {
    let experiment =
        Experiment::new(OneRoundByDeadline::slow_links(12, 5.0)).with_built_in().with_repeats(1);
    let (mut seen, one) = (Vec::new(), experiment.run().unwrap());
    let two = experiment
        .with_threads(2)
        .run_with(|record, share| seen.push((record.clone(), share)))
        .unwrap();
    assert_eq!(results(&one), results(&two));
    assert!(seen.len() == 120 && seen.iter().all(|observed| two.records().contains(&observed.0)));
    assert!(seen.is_sorted_by(|a, b| a.1 < b.1) && seen[119].1 == 1.0 && !two.was_cancelled());
}

#[test]
fn a_cancelled_run_keeps_what_it_has() {
    let (flag, experiment) = (
        Arc::new(AtomicBool::new(false)),
        Experiment::new(OneRound::slow_links(4, 5.0)).with_built_in(),
    );
    let whole = experiment.run().unwrap();
    let cut = experiment
        .with_cancel_flag(flag.clone())
        .run_with(|record, _| flag.store(record.index() == 2, Ordering::Relaxed))
        .unwrap();
    assert!(cut.was_cancelled());
    assert_eq!(results(&cut), results(&whole)[..8]);
    assert!(cut.summaries().iter().all(|summary| summary.runs() == 2));
    assert_eq!((cut.unfinished_records().len(), cut.to_csv().lines().count()), (1, 10));
}

#[test]
fn bad_settings_are_refused() {
    let experiment = || Experiment::new(OneRound::slow_links(4, 5.0));
    let of = |family| Experiment::<OneRound>::new(family).with_built_in();
    for (experiment, complaint) in [
        (
            experiment().with_scheduler(Scheduler::built_in("FPTAS").unwrap()),
            "no scheduler applies",
        ),
        (experiment(), "`schedulers.len()` is 0"),
        (experiment().with_built_in().with_built_in(), "\"FPTAS\" twice"),
        (experiment().with_built_in().with_count(usize::MAX), "give at most 10000000"),
        (experiment().with_built_in().with_threads(0), "`threads` is 0"),
        (
            of(OneRound::slow_links(4, f64::NAN)).with_threads(2),
            "\"slow links\" has no instance 0: `load` is NaN",
        ),
        (of(Family::of("none", [])), "`count` is 0"),
        (of(Family::sweep("size", [f64::NAN], |_, _| Err("unused".into()))), "`size` is NaN"),
    ] {
        let message = experiment.run().unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn a_family_a_seed_and_an_index_name_an_instance_for_good() {
    fn digest<P: Problem>(family: Family<P>) -> u32 {
        let code = family.instance(7, 3).unwrap().to_rust();
        let numbers = code
            .split(|c: char| !(c.is_ascii_digit() || ".e-".contains(c)))
            .flat_map(str::parse::<f64>);
        numbers.fold(0, |sum: u64, number| {
            (sum ^ number.to_bits()).wrapping_mul(0x100_0000_01b3).rotate_left(29)
        }) as u32
    }
    let digests = [
        digest(OneRound::slow_links(5, 1.0)),
        digest(OneRoundByDeadline::fast_links(5, 1.0)),
        digest(OneRound::data_centre(5, 1.0)),
        digest(ManyRounds::thesis(None)),
        digest(ManyRounds::data_centre(5, 1.0)),
        digest(MapReduce::random(5)),
        digest(Scaling::thesis(GraphShape::Lu)),
        digest(Energy::generated(GraphShape::Random, 9, &[Processor::xscale()], 1.5)),
    ];
    assert_eq!(
        digests,
        [
            3430191901, 3257482281, 874756726, 3009393345, 437105372, 1561863501, 3136306639,
            4279923942
        ]
    );
}

#[test]
fn an_instance_that_cannot_be_made_loses_nothing_else() {
    let family = Family::sweep("load", [1.0, 0.0, 2.0], |load, seed| {
        Ok(OneRound::slow_links(2, load).instance(seed, 0)?)
    });
    let report = Experiment::new(family).with_built_in().with_count(2).run().unwrap();
    assert_eq!(Vec::from_iter(report.missing_instances().iter().map(|missing| missing.0)), [1, 4]);
    assert!(report.summaries()[0].runs() == 4 && report.to_string().contains("`load` is 0"));
}

#[test]
fn a_cancelled_assertion_neither_goes_on_nor_passes() {
    let experiment = Experiment::new(OneRound::slow_links(4, 5.0)).with_built_in();
    let cancelled = experiment.with_cancel_flag(Arc::new(AtomicBool::new(true)));
    let message = cancelled.find_counterexample(100.0).unwrap_err().to_string();
    assert_eq!(message, "`cancel_flag` is raised; the test stopped at instance 0");
}
