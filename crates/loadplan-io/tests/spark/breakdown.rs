//! Where a log's time went.

use loadplan_io::{StageLimit, read_spark_log};
use serde_json::json;

use crate::support::*;

#[test]
fn the_table_shows_each_stage_of_a_real_join() {
    let log = read_spark_log(written_by_spark("join-x1.gz")).unwrap();
    let breakdown = log.breakdown();
    let [customers, orders, join, total] = breakdown.stages() else { panic!("{breakdown}") };
    // The script that ran the job wrote lines of 13 bytes, and a shuffle is read as it was written.
    assert_eq!((customers.input_bytes, orders.input_bytes), (13 * 3_000_000, 13 * 12_000_000));
    assert_eq!(join.shuffle_read_bytes, customers.shuffle_write_bytes + orders.shuffle_write_bytes);
    assert_eq!(orders.name, "Scan csv, Exchange");
    assert!(join.spill_bytes > 0 && total.spill_bytes == 0);
    assert_eq!((total.tasks, total.limit), (1, StageLimit::FewTasks));
    let in_stages: f64 = breakdown.stages().iter().map(|stage| stage.seconds).sum();
    let sum = in_stages + breakdown.driver_seconds() + breakdown.waiting_seconds();
    assert_near(sum, log.seconds.unwrap());
    assert!(breakdown.to_string().contains("156 MB"), "{breakdown}");
}

#[test]
fn the_driver_and_the_wait_for_executors_are_told_apart() {
    let events = [executor("0", 2), task(0, 0, 8, 18), task(0, 1, 8, 18), stage(0, 2, 5, 18)];
    let log = log_of(events, 20);
    let table = "  stage  seconds  share  tasks  skew  input  shuffle in  shuffle out  spill  name
      0     10.0    50%      2   1.0  200 B           -            -      -
waiting      3.0    15%
 driver      7.0    35%
Stage 0 limits the job most: its tasks fill the cores.";
    assert_eq!(log.breakdown().to_string(), table);

    let timeline = log.breakdown().timeline();
    let spans = timeline.rows().iter().flat_map(|row| row.spans());
    let spans = Vec::from_iter(spans.map(|span| (span.kind(), span.start(), span.end())));
    let driver = [("driver alone", 0.0, 5.0), ("driver alone", 18.0, 20.0)];
    assert_eq!(spans, [driver, [("waiting", 5.0, 8.0), ("finishing", 8.0, 18.0)]].concat());
}

#[test]
fn a_stage_that_only_queues_behind_another_does_not_limit_the_job() {
    let queued = [task(1, 0, 40, 41), stage(1, 1, 0, 41)];
    let log = log_of([vec![executor("0", 2)], waves(0, 8, 2, 0), queued.into()].concat(), 41);
    let limiting = log.breakdown().limiting_stage().unwrap();
    assert_eq!((limiting.id, limiting.limit), (0, StageLimit::Cores));
    assert_near(limiting.seconds, 40.0);
}

#[test]
fn stages_side_by_side_share_their_time_by_their_slots() {
    let log = log_of([vec![executor("0", 4)], waves(0, 6, 3, 0), waves(1, 2, 1, 0)].concat(), 20);
    assert_near(log.breakdown().stages()[0].seconds, 15.0);
    assert_near(log.breakdown().stages()[1].seconds, 5.0);
}

#[test]
fn a_straggler_is_named_as_the_limit() {
    let tasks = [task(0, 0, 0, 50), task(0, 1, 0, 5), task(0, 2, 5, 10)];
    let log = log_of([executor("0", 2), stage(0, 3, 0, 50)].into_iter().chain(tasks), 50);
    let stage = log.breakdown().limiting_stage().unwrap();
    assert_eq!(
        (stage.limit, stage.skew, stage.longest_task_seconds),
        (StageLimit::Skew, 10.0, 50.0)
    );
}

#[test]
fn a_long_table_keeps_the_longest_stages_and_one_line_for_each() {
    let named = |id: u64| {
        with(stage(id, 1, 100 * id, 101 * id), &["Stage Info", "Stage Name"], json!("a\nb"))
    };
    let stages = (1..=50).flat_map(|id| [task(id, 0, 100 * id, 101 * id), named(id)]);
    let table = log_of(stages.chain([executor("0", 1)]), 5_050).breakdown().to_string();
    assert_eq!(table.lines().count(), 25, "{table}");
    assert!(
        table.contains("30 more    465.0") && table.contains("The driver takes longer"),
        "{table}"
    );
}

#[test]
fn an_unfinished_log_shows_the_time_so_far() {
    let text = log_on(4);
    let log = read("log", text.trim_end().rsplit_once('\n').unwrap().0).unwrap();
    assert_eq!((log.seconds, log.breakdown().timeline().end()), (None, 41.0));
    assert_eq!(log.breakdown().driver_seconds(), 6.0);
}
