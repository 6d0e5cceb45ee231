use loadplan::Solution;
use loadplan::dvfs::{Plan, Schedule, check};

use crate::{assert_refused, open};

const SAMPLE: &str = include_str!("dvfs_v1.json");

#[test]
fn version_1_opens_and_survives_a_round_trip() {
    let best: Solution<Plan> = open(SAMPLE, "solution");
    let (graph, processors) = (best.plan().mapping().graph(), best.plan().mapping().processors());
    assert_eq!((graph.tasks()[0].name(), graph.bytes_per_second()), (Some("load"), Some(8.0)));
    assert_eq!((processors[0].name(), processors[0].switch_seconds()), (Some("big"), 0.25));
    // Busy for 2 s at 4 W and 3 s at 1 W, and idle for 4 s at 0.5 W.
    assert_eq!(check(graph, processors, 6.0, best.plan()).unwrap().joules(), 13.0);
    let schedule: Schedule = open(SAMPLE, "schedule");
    assert_eq!(&Plan::from_schedule(graph, processors, 6.0, &schedule).unwrap(), best.plan());
}

#[test]
fn stored_values_are_validated() {
    for (good, bad, complaint) in [
        ("\"version\":1", "\"version\":2", "`version` is 2"),
        ("\"idle_watts\":0.5", "\"idle_watts\":-1", "`idle_watts` is -1"),
        ("\"child\":1", "\"child\":0", "form a cycle"),
        ("\"deadline\":6.0", "\"deadline\":5.0", "deadline"),
        ("[[0],[1]]", "[[1],[0]]", "at odds with the spells"),
    ] {
        assert_refused::<Solution<Plan>>(&SAMPLE.replace(good, bad), "solution", complaint);
    }
}
