//! Events that do not mean what they seem to.

use loadplan_io::{read_spark_log, spark_runs};
use serde_json::{Value, json};

use crate::support::*;

fn ended(reason: &str, task: Value) -> Value {
    with(task, &["Task End Reason", "Reason"], reason)
}

/// Job `id` of query 7, which runs the stage with the same number.
fn job_start(id: u64) -> Value {
    let properties = json!({"spark.sql.execution.id": "7"});
    event("JobStart", json!({"Job ID": id, "Stage IDs": [id], "Properties": properties}))
}

fn job_end(id: u64, failure: Option<&str>) -> Value {
    let result = failure.map_or(
        json!({"Result": "JobSucceeded"}),
        |message| json!({"Result": "JobFailed", "Exception": {"Message": message}}),
    );
    event("JobEnd", json!({"Job ID": id, "Job Result": result}))
}

fn query_end(error: Option<&str>) -> Value {
    let kind = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionEnd";
    json!({"Event": kind, "executionId": 7, "errorMessage": error})
}

#[test]
fn a_log_that_lost_tasks_predicts_nothing() {
    let mut events = waves(0, 80, 4, 0);
    events.drain(20..80);
    let log = log_of([vec![executor("0", 4)], events].concat(), 200);
    assert_eq!(log.seconds, Some(200.0));
    assert_refused(log.seconds_on(16), "stage 0 did 80 tasks, but only 20 are in the log");
    assert_refused(spark_runs([&log]), "eventqueue.capacity");
}

#[test]
fn a_retry_follows_its_failure_on_any_cores() {
    let reasons = ["ExceptionFailure", "FetchFailed", "ExecutorLostFailure", "TaskResultLost"];
    for reason in reasons.into_iter().chain(["UnknownReason", "TaskKilled", "TaskCommitDenied"]) {
        let tasks = [ended(reason, task(0, 0, 0, 4)), task(0, 0, 4, 14), task(0, 1, 14, 28)];
        let log = log_of([&[executor("0", 1)], &tasks[..], &[stage(0, 2, 0, 28)]].concat(), 28);
        assert_eq!((log.failed_tasks, log.input_bytes, log.bytes_read), (1, 200, 300), "{reason}");
        assert_eq!(log.seconds_on(8).unwrap(), 14.0, "{reason}");
    }
}

#[test]
fn a_resubmission_is_not_an_attempt() {
    let first = task(0, 0, 0, 10);
    let tasks =
        [first.clone(), ended("Resubmitted", first), task(0, 0, 10, 20), task(0, 1, 20, 40)];
    let log = log_of([&[executor("0", 1)], &tasks[..], &[stage(0, 2, 0, 40)]].concat(), 40);
    assert_eq!((log.tasks, log.failed_tasks, log.task_seconds, log.input_bytes), (3, 0, 40.0, 200));
    assert_eq!(log.seconds_on(2).unwrap(), 20.0);
}

#[test]
fn speculative_copies_are_one_task() {
    let winner_and_loser = [
        [task(0, 1, 15, 25), ended("TaskKilled", task(0, 1, 0, 90))],
        [task(0, 1, 0, 25), ended("TaskCommitDenied", task(0, 1, 15, 26))],
        [task(0, 1, 15, 25), task(0, 1, 0, 27)],
    ];
    for copies in winner_and_loser {
        let others = [executor("0", 2), task(0, 0, 0, 10), stage(0, 2, 0, 25)];
        let log = log_of(others.into_iter().chain(copies), 25);
        assert_eq!([1, 8].map(|cores| log.seconds_on(cores).unwrap()), [35.0, 25.0]);
        assert_eq!(log.input_bytes, 200);
    }
}

#[test]
fn a_stage_that_is_run_again_is_replayed_twice() {
    let failed = with(stage(0, 2, 0, 12), &["Stage Info", "Failure Reason"], "fetch failed");
    let again = with(task(0, 0, 12, 22), &["Stage Attempt ID"], 1);
    let events = [
        executor("0", 1),
        task(0, 0, 0, 10),
        ended("FetchFailed", task(0, 1, 10, 12)),
        failed,
        with(again, &["Task Info", "Partition ID"], 1),
        with(stage(0, 1, 12, 22), &["Stage Info", "Stage Attempt ID"], 1),
    ];
    let log = log_of(events, 22);
    assert_eq!((log.input_bytes, log.stages), (200, 2));
    assert!(log.seconds_on(2).unwrap() >= 20.0 && log.seconds_on(2).unwrap() < 22.0);
}

#[test]
fn reads_of_the_cache_are_not_input() {
    let log = read_spark_log(written_by_spark("cache.zstd")).unwrap();
    // Spark counts what its buffers read ahead. The first cache is filled by one task and then by
    // three more, emptied, and filled again. A union reads the file too, as does the second cache.
    assert_eq!(log.input_bytes, 2 * 1_233_040 + 1_089_824 + 1_000_000);
    assert_eq!(log.bytes_read, 7_859_528);

    let from_memory =
        with(task(1, 0, 10, 20), &["Task Metrics", "Input Metrics", "Data Read Method"], "Memory");
    assert_eq!(log_of([task(0, 0, 0, 10), from_memory], 20).input_bytes, 100);
}

#[test]
fn a_cache_is_seen_through_a_change_of_partitions() {
    let rdds = json!([
        {"RDD ID": 2, "Parent IDs": [1], "Number of Partitions": 2},
        {"RDD ID": 1, "Parent IDs": [0], "Number of Partitions": 8, "Storage Level": {"Use Disk": true}},
        {"RDD ID": 0, "Number of Partitions": 8},
    ]);
    let passes = (0..11).flat_map(|pass| {
        let mut events = waves(pass, 2, 2, 10 * pass);
        events[2]["Stage Info"]["RDD Info"] = rdds.clone();
        events
    });
    assert_eq!(log_of(passes, 110).input_bytes, 200);
}

#[test]
fn an_exit_code_marks_a_failed_run() {
    let with_code =
        |code| log_on(4).replace("End\",\"Time", &format!("End\",\"ExitCode\":{code},\"Time"));
    assert_eq!(read("log", with_code(0)).unwrap().seconds_on(4).unwrap(), 42.0);
    let log = read("log", with_code(1)).unwrap();
    assert_refused(spark_runs([&log]), "exit code 1");
    assert_refused(log.seconds_on(4), "exit code 1");
    assert!(log.to_string().ends_with("failed with exit code 1"));
}

#[test]
fn a_job_is_abandoned_only_if_its_query_did_without_it() {
    let shut_down = || job_end(1, Some("Job 1 cancelled because SparkContext was shut down"));
    let cancelled = || job_end(1, Some("Job 1 cancelled "));
    let replanned =
        "[SPARK_JOB_CANCELLED] Job 1 cancelled Adaptive query execution has replanned the query";
    let aborted = "Job aborted due to stage failure: the request was cancelled";
    let endings = [
        (vec![job_end(1, Some(replanned))], 0),
        (vec![cancelled(), query_end(Some(""))], 0),
        (vec![cancelled(), job_start(2), job_end(2, None), query_end(None)], 0),
        (vec![query_end(None), shut_down()], 0),
        (vec![query_end(None)], 0),
        (vec![cancelled(), query_end(Some("Job 1 cancelled"))], 1),
        (vec![cancelled(), query_end(None)], 1),
        (vec![shut_down(), query_end(None)], 1),
        (vec![job_end(1, Some(aborted)), query_end(Some(""))], 1),
        (vec![], 1),
    ];
    for (case, (ending, failed_jobs)) in endings.into_iter().enumerate() {
        let setup = vec![executor("0", 2), job_start(0), job_start(1)];
        let spare_work =
            vec![job_end(0, None), task(1, 0, 0, 35), ended("TaskKilled", task(1, 1, 35, 40))];
        let log = log_of([setup, waves(0, 4, 1, 0), spare_work, ending].concat(), 40);
        assert_eq!(log.failed_jobs, failed_jobs, "case {case}");
        assert_eq!(spark_runs([&log]).is_ok(), failed_jobs == 0, "case {case}");
        // The 20 s that the abandoned job cost stay, but nothing waits for its task of 35 s.
        assert_eq!(log.seconds_on(8).ok(), (failed_jobs == 0).then_some(30.0), "case {case}");
    }
}

#[test]
fn spark_itself_calls_abandoned_and_cancelled_jobs_failed() {
    let [adaptive, cancelled] = ["adaptive.zstd", "cancelled.zstd"]
        .map(|name| read_spark_log(written_by_spark(name)).unwrap());
    assert_eq!((adaptive.failed_jobs, adaptive.seconds_on(2).unwrap()), (0, 11.056));
    assert_refused(spark_runs([&cancelled]), "1 of its jobs failed");
    assert_refused(cancelled.seconds_on(2), "the last job failed");
}
