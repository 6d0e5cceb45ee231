use loadplan::Solution;
use loadplan::mapreduce::{Plan, Schedule, check};

use crate::{assert_refused, open};

const SAMPLE: &str = include_str!("mapreduce_v1.json");

#[test]
fn version_1_opens_and_survives_a_round_trip() {
    let chain: Solution<Plan> = open(SAMPLE, "solution");
    assert_eq!(check(chain.plan().job(), chain.plan()).unwrap(), 15.5);
    for (key, makespan) in [("listed", 6.0), ("pipelined", 6.8), ("slotted", 6.8)] {
        let plan: Plan = open(SAMPLE, key);
        assert!((check(plan.job(), &plan).unwrap() - makespan).abs() < 1e-12, "{plan}");
    }
    let (plan, schedule) = (open::<Plan>(SAMPLE, "listed"), open::<Schedule>(SAMPLE, "schedule"));
    assert_eq!(Plan::from_schedule(plan.job(), &schedule).unwrap(), plan);
}

#[test]
fn stored_values_are_validated() {
    for (good, bad, complaint) in [
        ("\"version\":1", "\"version\":2", "`version` is 2"),
        ("\"count\":2,\"rate\"", "\"count\":0,\"rate\"", "(the mappers): `count` is 0"),
        ("[0.5,0.5]", "[0.5,0.6]", "sums to 1.1"),
        ("\"start\":3.0", "\"start\":2.5", "has two transfers at 2.5"),
    ] {
        assert_refused::<Plan>(&SAMPLE.replace(good, bad), "listed", complaint);
    }
}
