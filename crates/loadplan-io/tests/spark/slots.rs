//! Predictions on other cores.

use loadplan_io::{read_spark_log, spark_runs};
use serde_json::{Value, json};

use crate::support::*;

fn properties(properties: Value) -> Value {
    event("EnvironmentUpdate", json!({"Spark Properties": properties}))
}

fn profile(id: u64, task: Value) -> Value {
    event(
        "ResourceProfileAdded",
        json!({"Resource Profile Id": id, "Task Resource Requests": task}),
    )
}

fn in_profile(id: u64, mut stage: Vec<Value>) -> Vec<Value> {
    stage.last_mut().unwrap()["Stage Info"]["Resource Profile Id"] = id.into();
    stage
}

#[test]
fn one_log_gives_the_times_of_the_others() {
    let logs = [1, 2, 3, 4, 5, 6, 12].map(|cores| read("log", log_on(cores)).unwrap());
    for (from, to) in logs[..6].iter().flat_map(|from| logs.iter().map(move |to| (from, to))) {
        assert_eq!(from.seconds_on(to.cores).ok(), to.seconds, "from {from}");
    }
    let log = &logs[3];
    assert_eq!(
        (log.seconds, log.executors, log.cores, log.input_bytes, log.task_seconds),
        (Some(42.0), 2, 4, 1_300, 131.0)
    );
    assert_eq!((log.useful_cores().unwrap(), log.seconds_on(usize::MAX).unwrap()), (12, 22.0));
    assert_eq!(
        spark_runs(&logs).unwrap().to_string(),
        "7 runs of 7 configurations: seconds by cores, input_bytes"
    );
    assert_refused(log.seconds_on(0), "`cores` is 0");
}

#[test]
fn tasks_that_shared_their_cores_still_take_time_on_more() {
    let log = read("crowded", log_on(12).replace("Cores\":12", "Cores\":1")).unwrap();
    assert!((log.seconds_on(1).unwrap() - 22.0).abs() < 1e-9);
    assert!(log.seconds_on(12).unwrap() > 22.0 / 12.0);
}

#[test]
fn a_task_may_take_several_cores() {
    let setting = properties(json!({"spark.task.cpus": "2"}));
    let text = format!("{setting}\n{}", log_on(4).replace("Cores\":4", "Cores\":8"));
    let log = read("wide", text).unwrap();
    assert_eq!((log.seconds_on(13).unwrap(), log.useful_cores().unwrap()), (32.0, 24));

    // Each executor has a core to spare, so four of them have 8 slots and not 10.
    let log = log_of([vec![setting, executor("0", 5)], waves(0, 40, 2, 0)].concat(), 200);
    assert_eq!(log.seconds_on(20).unwrap(), 50.0);
}

#[test]
fn devices_limit_the_slots() {
    // GPUs on an executor of 8 cores, GPUs for a task, and the slots that follow.
    for (gpus, amount, slots) in [(1, 1.0, 1), (4, 2.0, 2), (1, 0.25, 4), (2, 0.4, 4), (1, 0.01, 8)]
    {
        let path = ["Executor Info", "Resources", "gpu", "addresses"];
        let listed = with(executor("0", 8), &path, vec!["0"; gpus]);
        let setups = [
            [profile(0, json!({"cpus": {"Amount": 1.0}, "gpu": {"Amount": amount}})), listed],
            [
                properties(json!({
                    "spark.task.resource.gpu.amount": amount.to_string(),
                    "spark.executor.resource.gpu.amount": gpus.to_string(),
                })),
                executor("0", 8),
            ],
        ];
        for setup in setups {
            let log = log_of([setup.into(), waves(0, 16 * slots, slots, 0)].concat(), 160);
            assert_eq!(log.seconds_on(32).unwrap(), 40.0, "{gpus} {amount}");
            assert_eq!(log.useful_cores().unwrap(), 128);
        }
    }
}

#[test]
fn each_stage_has_the_slots_of_its_profile() {
    let setup = vec![executor("0", 8), profile(1, json!({"cpus": {"Amount": 4.0}}))];
    let events = [setup, waves(0, 32, 8, 0), in_profile(1, waves(1, 32, 2, 40))].concat();
    let log = log_of(events, 200);
    assert_eq!(log.seconds_on(32).unwrap(), 10.0 + 40.0);
    assert_refused(log.seconds_on(3), "give at least 4");
}

#[test]
fn stages_on_different_executors_do_not_compete() {
    let special = with(executor("1", 2), &["Executor Info", "Resource Profile Id"], 1);
    let setup = vec![executor("0", 8), special, profile(1, json!({"cpus": {"Amount": 1.0}}))];
    let log = log_of([setup, waves(0, 32, 8, 0), in_profile(1, waves(1, 16, 2, 0))].concat(), 80);
    assert_eq!((log.cores, log.seconds_on(20).unwrap()), (10, 40.0));
}

#[test]
fn stages_with_slots_of_different_sizes_share_their_executors() {
    let setup = vec![executor("0", 8), profile(1, json!({"cpus": {"Amount": 4.0}}))];
    let log = log_of([setup, in_profile(1, waves(0, 1, 1, 0)), waves(1, 4, 4, 0)].concat(), 10);
    assert_eq!([4, 8].map(|cores| log.seconds_on(cores).unwrap()), [20.0, 10.0]);
}

#[test]
fn fewer_cores_do_not_wait_for_late_executors() {
    // 2 cores do 20 tasks in 100 s. Then 18 more arrive, and the other 20 tasks take 10 s.
    let late = with(executor("1", 18), &["Timestamp"], 100_000);
    let start = |index: u64| 10 * (index / 2).min(10);
    let tasks = (0..40).map(|index| task(0, index, start(index), start(index) + 10));
    let log = log_of([executor("0", 2), late, stage(0, 40, 0, 110)].into_iter().chain(tasks), 110);
    assert_eq!([2, 4, 20].map(|cores| log.seconds_on(cores).unwrap()), [200.0, 150.0, 110.0]);
}

#[test]
fn a_barrier_stage_needs_a_slot_for_every_task() {
    let mut events = [vec![executor("0", 8)], waves(0, 6, 8, 0)].concat();
    events.last_mut().unwrap()["Stage Info"]["RDD Info"] = json!([{"RDD ID": 0, "Barrier": true}]);
    let log = log_of(events, 10);
    assert_eq!(log.seconds_on(6).unwrap(), 10.0);
    assert_refused(log.seconds_on(5), "give at least 6");
}

#[test]
fn spark_itself_ran_one_task_at_a_time_on_one_gpu() {
    let log = read_spark_log(written_by_spark("gpu.zstd")).unwrap();
    assert_eq!((log.cores, log.executors, log.tasks, log.failed_tasks), (4, 2, 15, 1));
    assert_eq!(log.useful_cores().unwrap(), 16);
    assert_refused(log.seconds_on(2), "give at least 4");
}
