use loadplan::Solution;
use loadplan::dvfs::{Mapping, Plan, Schedule, check};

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
        ("\"version\":1", "\"version\":9", "`version` is 9"),
        ("\"idle_watts\":0.5", "\"idle_watts\":-1", "`idle_watts` is -1"),
        ("\"child\":1", "\"child\":0", "form a cycle"),
        ("\"deadline\":6.0", "\"deadline\":5.0", "deadline"),
        ("[[0],[1]]", "[[1],[0]]", "at odds with the spells"),
    ] {
        assert_refused::<Solution<Plan>>(&SAMPLE.replace(good, bad), "solution", complaint);
    }
}

#[test]
fn version_2_keeps_times_by_kind_and_links() {
    let sample = include_str!("dvfs_v2.json");
    let mapping = open::<Solution<Mapping>>(sample, "solution").into_plan();
    assert_eq!(mapping.full_speed_starts(), [0.0, 5.0]);
    assert_eq!(
        postcard::from_bytes::<Mapping>(&postcard::to_stdvec(&mapping).unwrap()).unwrap(),
        mapping
    );
    for (good, bad, complaint) in [
        ("[[0],[1]]", "[[1],[0]]", "task \"load\": `its processor` is 1"),
        ("[null,2.0]", "[null,-2.0]", "`links[0][1]` is -2"),
        ("[null,2.0]", "[null,3.0]", "does not fit the plan"),
    ] {
        assert_refused::<Solution<Mapping>>(&sample.replace(good, bad), "solution", complaint);
    }
}

#[test]
fn version_2_keeps_profiles_and_hardware() {
    let sample = include_str!("dvfs_hardware_v2.json");
    let plan: Plan = open(sample, "plan");
    // The three tasks, 4 s of sleep, and 4.5 s of the platform.
    assert_eq!(plan.energy().joules(), (3.0 + 4.0 + 3.0) + (0.5 + 1.0) + 9.0);
    assert_eq!(postcard::from_bytes::<Plan>(&postcard::to_stdvec(&plan).unwrap()).unwrap(), plan);
    for (good, bad, complaint) in [
        ("\"profile_of\":0", "\"profile_of\":2", "`profile_of` is 2"),
        ("[5.0,2.0,3.0]", "[5.0,-2.0,3.0]", "`seconds` is -2"),
        ("policy0", "=policy0", "`clock_domain`"),
        ("\"wake_seconds\":1.0", "\"wake_seconds\":-1.0", "`wake_seconds` is -1"),
    ] {
        assert_refused::<Plan>(&sample.replace(good, bad), "plan", complaint);
    }
}
