use loadplan::Solution;
use loadplan::memory::{Pattern, Plan};

use crate::{assert_refused, open};

const SAMPLE: &str = include_str!("memory_v1.json");

#[test]
fn version_1_opens_and_survives_a_round_trip() {
    let stored: Solution<Plan> = open(SAMPLE, "solution");
    let memories: Vec<_> = stored.plan().workers().iter().map(|worker| worker.memory()).collect();
    assert_eq!((memories, stored.plan().makespan()), (vec![Some(5.0), None], 210.0));
    assert_eq!(open::<Pattern>(SAMPLE, "pattern").fronts(), [1, 0, 1]);
}

#[test]
fn stored_values_are_validated() {
    for (good, bad, complaint) in [
        ("\"version\": 1", "\"version\": 2", "`version` is 2"),
        ("\"memory\": 5.0", "\"memory\": 0.0", "worker \"small\": `memory` is 0"),
        ("105.0", "101.0", "hold 10 at time 101, but its memory is 5"),
    ] {
        assert_refused::<Solution<Plan>>(&SAMPLE.replace(good, bad), "solution", complaint);
    }
}
