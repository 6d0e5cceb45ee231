use loadplan::Solution;
use loadplan::mapreduce::keys::Partitioner;
use loadplan::mapreduce::{Job, Mappers, Plan, Reducers, Schedule, check, min_makespan};
use serde::Serialize;
use serde::de::DeserializeOwned;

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
        ("\"version\":1", "\"version\":9", "`version` is 9"),
        ("\"count\":2,\"rate\"", "\"count\":0,\"rate\"", "(the mappers): `count` is 0"),
        ("[0.5,0.5]", "[0.5,0.6]", "sums to 1.1"),
        ("\"start\":3.0", "\"start\":2.5", "has two transfers at 2.5"),
    ] {
        assert_refused::<Plan>(&SAMPLE.replace(good, bad), "listed", complaint);
    }
}

#[test]
fn version_2_opens_whole_and_is_written_as_version_3() {
    let sample = include_str!("mapreduce_v2.json");
    let job: Job = open(sample, "job");
    let plan = min_makespan(&job, &Default::default()).unwrap().into_plan();
    assert_eq!(
        (check(&job, &plan).unwrap(), plan.limiting_key()),
        (5.0 + 20.0 + 64.0, Some((1, &b"a"[..])))
    );
    let newest = include_str!("mapreduce_v3.json");
    assert_eq!(serde_json::to_value(&job).unwrap(), open::<serde_json::Value>(newest, "job"));
    assert_eq!([open::<Job>(newest, "job"), from_postcard(newest, "postcard")], [job.clone(), job]);
    assert_refused::<Job>(&newest.replace("[2.0,1.0]", "[2.0]"), "job", "`shares` is a list of 2");
    assert_refused::<Job>(&sample.replace("[2.0,1.0]", "[2.0]"), "job", "`rates` is a list of 1");
}

/// The value whose postcard bytes are under `key` in hex, once it has survived a round trip.
pub fn from_postcard<T: Serialize + DeserializeOwned>(sample: &str, key: &str) -> T {
    let hex: String = open(sample, key);
    let byte = |at: usize| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
    let stored: T =
        postcard::from_bytes(&Vec::from_iter((0..hex.len()).step_by(2).map(byte))).unwrap();
    postcard::from_bytes(&postcard::to_stdvec(&stored).unwrap()).unwrap()
}

const POSTCARD: &str = include_str!("mapreduce_postcard.json");

#[test]
fn released_postcard_holds_what_the_json_does() {
    for key in ["listed", "pipelined", "slotted"] {
        assert_eq!(from_postcard::<Plan>(POSTCARD, key), open(SAMPLE, key));
    }
    assert_eq!(from_postcard::<Solution<Plan>>(POSTCARD, "solution"), open(SAMPLE, "solution"));
    assert_eq!(from_postcard::<Schedule>(POSTCARD, "schedule"), open(SAMPLE, "schedule"));
    assert_eq!(
        from_postcard::<Job>(POSTCARD, "job"),
        open(include_str!("mapreduce_v2.json"), "job")
    );
}

#[test]
fn layers_that_were_stored_outside_a_job_open() {
    let mappers = vec![
        Mappers::equal(3, 1.0),
        Mappers::unequal([1.0, 2.0]).with_startup(0.5),
        Mappers::equal(3, 1.0).with_common_startup(5.0),
        Mappers::unequal([1.0, 2.0]).with_common_startup(5.0).with_output_ratio(0.1),
    ];
    let reducers = vec![
        Reducers::new(1, 1.0),
        Reducers::new(3, 1.0).with_equal_shares().with_startup(0.5),
        Reducers::new(2, 1.0).with_shares([3.0, 1.0]),
        Reducers::unequal([2.0, 1.0]).with_equal_shares().with_output_ratio(0.1),
        Reducers::unequal([2.0, 1.0]),
    ];
    let layers = (mappers, reducers);
    assert_eq!(layers, open(include_str!("mapreduce_layers_v2.json"), "layers"));
    assert_eq!(layers, from_postcard(POSTCARD, "layers"));
    let newest = include_str!("mapreduce_layers_v3.json");
    assert_eq!(layers, open(newest, "layers"));
    assert_eq!(layers, from_postcard(newest, "postcard"));
}

const PARTITIONERS: &str = include_str!("partitioner_v1.json");

#[test]
fn a_stored_partitioner_sends_each_key_where_it_did() {
    // The published XXH64 of "abc" starts with 0x44bc2cf5, and that of "" with 0xef46db37. Those are the cuts.
    let hashed = open::<Solution<Partitioner>>(PARTITIONERS, "hashed").into_plan();
    assert_eq!(["abc", "", "the"].map(|key| hashed.reducer(key)), [1, 2, 2]);
    let later_cuts = PARTITIONERS.replace("[1153182965,4014398263]", "[1153182966,4014398264]");
    let hashed = open::<Solution<Partitioner>>(&later_cuts, "hashed").into_plan();
    assert_eq!(["abc", ""].map(|key| hashed.reducer(key)), [0, 1]);

    let ranged: Partitioner = open(PARTITIONERS, "ranged");
    assert_eq!(["fig", "g", "orange", "plum"].map(|key| ranged.reducer(key)), [0, 1, 1, 2]);
}

#[test]
fn stored_partitioners_are_validated() {
    for (good, bad, complaint) in [
        ("\"version\":1", "\"version\":2", "`version` is 2"),
        ("1153182965,", "", "`cuts` is a list of 1"),
        ("1153182965,", "4100000000,", "numbers in order"),
        ("101],2]", "101],3]", "is 3; give at most 2"),
        ("101],2]", "101],2],[[116,104,101],1]", "\"the\" twice"),
        ("2.0,8.0]", "2.0,9.0]", "does not fit the plan"),
        ("2.0,8.0]", "-2.0,8.0]", "`weights[1]` is -2"),
    ] {
        assert_refused::<Solution<Partitioner>>(
            &PARTITIONERS.replace(good, bad),
            "hashed",
            complaint,
        );
    }
    assert_refused::<Partitioner>(
        &PARTITIONERS.replace("[103]", "[113]"),
        "ranged",
        "sorts before",
    );
}
