use loadplan::lab::{
    Energy, Experiment, Family, Makespan, ManyRounds, MapReduce, OneRound, OneRoundByDeadline,
    Scaling, Scheduler,
};
use serde_json::Value;

use crate::mapreduce::from_postcard;
use crate::{assert_refused, open, read};

const SAMPLE: &str = include_str!("lab_v1.json");

#[test]
fn version_1_opens_and_survives_a_round_trip() {
    assert_eq!(open::<OneRound>(SAMPLE, "one_round").load(), 5.0);
    assert_eq!(open::<OneRoundByDeadline>(SAMPLE, "by_deadline").deadline(), 7.0);
    assert_eq!(open::<ManyRounds>(SAMPLE, "many_rounds").workers()[0].memory(), Some(2.0));
    assert_eq!(open::<MapReduce>(SAMPLE, "mapreduce").job().load(), 8.0);
    assert_eq!(open::<Scaling>(SAMPLE, "scaling").mapping().makespan(), 2.0);
    assert_eq!(open::<Energy>(SAMPLE, "energy").deadline(), 3.0);
}

#[test]
fn stored_problems_are_validated() {
    let changed = |good: &str, bad: &str| SAMPLE.replace(good, bad);
    assert_refused::<OneRound>(
        &changed("\"load\":5.0", "\"load\":-5.0"),
        "one_round",
        "`load` is -5",
    );
    assert_refused::<OneRound>(
        &changed("\"version\":1", "\"version\":2"),
        "one_round",
        "`version` is 2",
    );
    assert_refused::<Scaling>(
        &changed("\"deadline\":3.0", "\"deadline\":1.0"),
        "scaling",
        "needs 2",
    );
}

const GRAPH_AND_REPORT: &str = include_str!("lab_graph_and_report.json");

#[test]
fn a_task_graph_problem_opens() {
    let problem: Makespan = open(GRAPH_AND_REPORT, "makespan");
    assert_eq!((problem.graph().edges().len(), problem.processors().len()), (1, 2));
    assert_eq!(from_postcard::<Makespan>(GRAPH_AND_REPORT, "postcard"), problem);
}

/// Only users' scripts read reports, so what is written under one version must not change.
#[test]
fn a_report_is_written_as_version_2() -> Result<(), loadplan::Error> {
    let family = Family::of("pair", [open::<Makespan>(GRAPH_AND_REPORT, "makespan")]);
    let report = Experiment::new(family)
        .with_scheduler(Scheduler::built_in("HEFT")?)
        .without_bound()
        .run()?;
    let record = &report.records()[0];
    let mut row: Value = serde_json::from_str(&record.to_json()).unwrap();
    row["seconds"] = 0.0.into();
    assert_eq!(row, read::<Value>(GRAPH_AND_REPORT, "record").unwrap());
    assert_eq!(record.csv_header(), open::<String>(GRAPH_AND_REPORT, "csv_header"));
    Ok(())
}
