//! Static and run-time schedulers under the same noise.

use dvfs::generate::lu_graph;
use dvfs::{Mapping, Processor, Schedule};
use loadplan_lab::{Experiment, FailureKind, Family, GraphShape, Makespan, Report, Scheduler};

fn processors() -> Vec<Processor> {
    vec![Processor::xscale(), Processor::xscale(), Processor::crusoe()]
}

fn heft(problem: &Makespan) -> Result<Mapping, dvfs::Error> {
    dvfs::Scheduler::Heft.map(problem.graph(), problem.processors())
}

fn experiment() -> Experiment<Makespan> {
    let graphs = Makespan::generated(GraphShape::Random, 12, &processors());
    let as_schedule =
        Scheduler::new("as a schedule", |problem: &Makespan| Ok(heft(problem)?.schedule()));
    let schedulers = [Scheduler::built_in("HEFT").unwrap(), as_schedule];
    Experiment::new(graphs).with_schedulers(schedulers).with_count(4).with_seed(7).with_repeats(1)
}

fn makespans(report: &Report, scheduler: &str) -> Vec<f64> {
    let records = report.records().iter().filter(|record| record.scheduler() == scheduler);
    records.map(|record| record.objective().unwrap()).collect()
}

#[test]
fn without_noise_a_plan_takes_as_long_as_planned_and_with_noise_all_meet_the_same() {
    let planned = makespans(&experiment().run().unwrap(), "HEFT");
    let report = experiment().under_noise([0.0, 1e-4, 0.5]).with_built_in().run().unwrap();
    assert!(
        report.summaries().len() > 3 && report.summaries().iter().all(|it| it.failures() == 0),
        "{report}"
    );
    for (noise, changes) in [(0.0, 0.0..1e-9), (1e-4, 1e-9..1e-3), (0.5, 1e-3..9.0)] {
        let simulated = makespans(&report.at(noise).unwrap(), "HEFT");
        assert_eq!(simulated.len(), planned.len());
        assert!(
            simulated.iter().zip(&planned).all(|(a, b)| changes.contains(&(a / b - 1.0).abs()))
        );
    }
    assert_eq!(makespans(&report, "HEFT"), makespans(&report, "as a schedule"));
    assert!(report.sweep_table().unwrap().to_string().contains("dmdas"));
}

#[test]
fn a_plan_that_is_invalid_for_the_estimates_is_not_repaired_by_the_simulation() {
    let early = Scheduler::new("early", |problem: &Makespan| {
        Ok(Schedule::new(
            heft(problem)?.schedule().spells().iter().map(|spell| spell.starting_at(0.0)),
        ))
    });
    let never =
        Scheduler::new("never", |problem: &Makespan| Ok(heft(problem)?)).only_where(|_| false);
    let report = experiment().with_schedulers([early, never]).under_noise([0.1]).run().unwrap();
    let failures = Vec::from_iter(report.records().iter().filter_map(|record| record.failure()));
    assert!(failures.len() == 4 && failures.iter().all(|it| it.kind() == FailureKind::Invalid));
    assert!(report.summary("never").is_none());
}

#[test]
fn named_graphs_keep_their_names_and_a_sweep_keeps_all_its_values() {
    let names = |family: Family<Makespan>| {
        let experiment =
            Experiment::new(family).with_scheduler(Scheduler::built_in("HEFT").unwrap());
        let report = experiment.under_noise([0.0, 0.1]).run().unwrap();
        Vec::from_iter(report.records().iter().map(|it| it.instance_name().unwrap_or("-")))
            .join(" ")
    };
    let graph = |size| lu_graph(size, 1).unwrap();
    let files = Makespan::of_graphs([("a", graph(3)), ("b", graph(4))], &processors()).unwrap();
    assert_eq!(names(files), "a a b b");
    let sizes = Family::sweep("size", [3.0, 4.0, 5.0], move |size, _| {
        Ok(Makespan::new(&graph(size as usize), &processors())?)
    });
    assert_eq!(names(sizes.with_limit(1)), "- - - - - -");
}

#[test]
fn noise_out_of_range_is_named() {
    for noise in [f64::NAN, -0.1, 1e9] {
        let error = experiment().under_noise([noise]).run().unwrap_err().to_string();
        assert!(error.contains("noise"), "{error}");
    }
    let report = experiment().under_noise([0.1, -0.1]).run().unwrap();
    assert!(
        report.sweep_table().unwrap().to_string().contains("4 more could not be made"),
        "{report}"
    );
    assert!(report.at(0.1).unwrap().missing_instances().is_empty());
}
