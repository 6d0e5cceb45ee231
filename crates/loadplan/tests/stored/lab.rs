use loadplan::lab::{Energy, ManyRounds, MapReduce, OneRound, OneRoundByDeadline, Scaling};

use crate::{assert_refused, open};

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
