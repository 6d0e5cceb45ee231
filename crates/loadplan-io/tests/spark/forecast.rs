//! Forecasts on other cores and input, from one log and from several.

use loadplan_io::{
    ErrorKind, SparkForecast, SparkLog, SparkTime, read_spark_log, spark_runs, spark_shuffle_runs,
};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const MIB: u64 = 1 << 20;

fn forecast(logs: &[&SparkLog], cores: usize, input_factor: f64) -> SparkTime {
    let forecast = SparkForecast::new(logs.iter().copied()).unwrap();
    forecast.with_input_factor(input_factor).unwrap().on(cores).unwrap()
}

fn seconds(log: &SparkLog, cores: usize, input_factor: f64) -> f64 {
    forecast(&[log], cores, input_factor).seconds
}

fn width(time: &SparkTime) -> f64 {
    time.interval.end() / time.interval.start()
}

fn real(name: &str) -> SparkLog {
    read_spark_log(written_by_spark(&format!("{name}.gz"))).unwrap()
}

/// Sets the metrics of all tasks, and the one RDD of the stage.
fn over(rdd: Value, metrics: Value, events: Vec<Value>) -> Vec<Value> {
    let describe = |event: Value| match event.get("Stage Info") {
        Some(_) => with(event, &["Stage Info", "RDD Info"], json!([rdd])),
        None => with(event, &["Task Metrics"], metrics.clone()),
    };
    events.into_iter().map(describe).collect()
}

fn reading(bytes: u64) -> Value {
    json!({"Input Metrics": {"Bytes Read": bytes}})
}

fn fetching(bytes: u64) -> Value {
    json!({"Shuffle Read Metrics": {"Remote Bytes Read": bytes}})
}

fn source(name: &str) -> Value {
    json!({"RDD ID": 0, "Name": name})
}

fn shuffle(name: &str, scope: &str) -> Value {
    json!({"RDD ID": 1, "Name": name, "Parent IDs": [0], "Scope": json!({"name": scope}).to_string()})
}

/// One stage of tasks of 10 s on 4 cores.
fn one_stage(rdd: Value, metrics: Value, tasks: u64, settings: Value) -> SparkLog {
    let start =
        vec![executor("0", 4), event("EnvironmentUpdate", json!({"Spark Properties": settings}))];
    log_of([start, over(rdd, metrics, waves(0, tasks, 4, 0))].concat(), 10 * tasks.div_ceil(4))
}

/// 48 blocks, whose tasks each take `length` seconds.
fn scan_on(cores: u64, length: u64, bytes: u64) -> SparkLog {
    let tasks =
        (0..48).map(|index| task(0, index, index / cores * length, (index / cores + 1) * length));
    let end = 48 / cores * length;
    let events =
        over(source("HadoopRDD"), reading(bytes), tasks.chain([stage(0, 48, 0, end)]).collect());
    log_of(events.into_iter().chain([executor("0", cores)]), end)
}

#[test]
fn real_jobs_are_forecast_on_three_times_their_input() {
    let error = |job: &str| {
        let (small, large) = (real(&format!("{job}-x1")), real(&format!("{job}-x3")));
        // With both logs, the second one's size is found from its bytes.
        let from_both = forecast(&[&small, &large], 2, 3.0).seconds;
        assert!((from_both / large.seconds.unwrap() - 1.0).abs() < 0.03, "{job}: {from_both}");
        let time = forecast(&[&small], 2, 3.0);
        assert!(time.interval.contains(&large.seconds.unwrap()), "{job}: {time}");
        (time.seconds / large.seconds.unwrap() - 1.0).abs()
    };
    assert!(["wordcount", "sort", "join"].map(error).iter().sum::<f64>() / 3.0 < 0.15);
}

#[test]
fn the_driver_and_the_warm_up_do_not_grow_with_the_input() {
    let log = read("log", log_on(4)).unwrap();
    // The driver takes 7 s and the warm-up 2 s. The last stage's one task becomes three.
    assert_near(seconds(&log, 4, 3.0), 7.0 + 2.0 + 90.0 + 3.0);
}

#[test]
fn blocks_grow_in_number_and_fixed_partitions_in_size() {
    let blocks = one_stage(source("HadoopRDD"), reading(128 * MIB), 8, json!({}));
    let partitions =
        one_stage(shuffle("ShuffledRowRDD", "Exchange"), fetching(64 * MIB), 8, json!({}));
    assert_eq!([4, 1_000].map(|cores| seconds(&blocks, cores, 3.0)), [60.0, 10.0]);
    assert_eq!([4, 1_000].map(|cores| seconds(&partitions, cores, 3.0)), [60.0, 30.0]);
}

#[test]
fn adaptive_partitions_follow_the_cores_within_their_settings() {
    let adaptive = |settings| {
        one_stage(shuffle("ShuffledRowRDD", "AQEShuffleRead"), fetching(32 * MIB), 4, settings)
    };
    let by_default = adaptive(json!({}));
    // There are 128 partitions of the smallest size, and with more input at most 200.
    assert_near(seconds(&by_default, 8, 1.0), 5.0);
    assert_near(seconds(&by_default, 1_000, 1.0), 10.0 / 32.0);
    assert_near(seconds(&by_default, 1_000, 100.0), 20.0);
    let few = adaptive(json!({"spark.sql.shuffle.partitions": "8"}));
    assert_near(seconds(&few, 1_000, 1.0), 5.0);
    let large = adaptive(json!({"spark.sql.adaptive.coalescePartitions.minPartitionSize": "16MB"}));
    assert_near(seconds(&large, 1_000, 1.0), 5.0);
    let given = adaptive(json!({"spark.default.parallelism": "4"}));
    assert_near(seconds(&given, 1_000, 1.0), 10.0);
}

#[test]
fn one_large_partition_is_not_split_by_more_cores() {
    let mut events =
        over(shuffle("ShuffledRowRDD", "AQEShuffleRead"), fetching(16 * MIB), waves(0, 4, 4, 0));
    events[0]["Task Metrics"] = fetching(200 * MIB);
    assert_near(seconds(&log_of(events.into_iter().chain([executor("0", 4)]), 10), 64, 1.0), 10.0);
}

#[test]
fn file_splits_follow_the_cores_only_if_they_did_in_the_log() {
    let on_more_cores = |tasks| {
        seconds(&one_stage(source("FileScanRDD"), reading(64 * MIB), tasks, json!({})), 16, 1.0)
    };
    assert_near(on_more_cores(4), 2.5);
    // Two files that cannot be split, and splits that have the largest size.
    assert_near(on_more_cores(2), 10.0);
    assert_near(on_more_cores(12), 10.0);
}

#[test]
fn a_range_follows_the_cores_and_a_list_does_not() {
    let generated = |records: u64| {
        let metrics = json!({"Input Metrics": {"Records Read": records}});
        one_stage(source("ParallelCollectionRDD"), metrics, 4, json!({}))
    };
    assert_near(seconds(&generated(1 << 30), 8, 1.0), 5.0);
    assert_near(seconds(&generated(0), 8, 1.0), 10.0);
}

#[test]
fn a_shuffle_of_rdds_has_the_partitions_of_its_parent() {
    let map = over(source("HadoopRDD"), reading(128 * MIB), waves(0, 4, 4, 0));
    let reduce =
        over(shuffle("ShuffledRDD", "reduceByKey"), fetching(64 * MIB), waves(1, 4, 4, 10));
    assert_near(
        seconds(&log_of([vec![executor("0", 4)], map, reduce].concat(), 20), 40, 10.0),
        20.0,
    );
}

#[test]
fn a_look_at_the_first_rows_does_not_grow() {
    let rdd = with(source("HadoopRDD"), &["Number of Partitions"], 200);
    assert_near(seconds(&one_stage(rdd, reading(MIB), 1, json!({})), 4, 100.0), 10.0);
}

#[test]
fn a_stage_with_next_to_no_data_does_not_grow() {
    let scan = over(source("HadoopRDD"), reading(128 * MIB), waves(0, 4, 4, 0));
    let commit = over(shuffle("ShuffledRowRDD", "Exchange"), fetching(500), waves(1, 1, 4, 10));
    assert_near(
        seconds(&log_of([vec![executor("0", 4)], scan, commit].concat(), 20), 400, 100.0),
        20.0,
    );
}

#[test]
fn a_long_stage_grows_however_little_data_it_has() {
    let scan = over(source("HadoopRDD"), reading(128 * MIB), waves(0, 4, 4, 0));
    let solve = vec![task(1, 0, 10, 110), stage(1, 1, 10, 110)];
    let solve = over(shuffle("ShuffledRowRDD", "Exchange"), fetching(500), solve);
    let log = log_of([vec![executor("0", 4)], scan, solve].concat(), 110);
    // Only the task's overhead of 0.25 s stays as it is.
    assert_near(seconds(&log, 8, 2.0), 10.0 + 199.75);
}

#[test]
fn a_huge_input_takes_its_number_of_waves() {
    let log = scan_on(4, 10, 128 * MIB);
    for (cores, factor) in [(7, 1e3), (1_000, 1e6), (100_000, 12_345.0), (usize::MAX, 1e6)] {
        let waves = (48.0 * factor / cores as f64).ceil();
        assert!(
            (seconds(&log, cores, factor) / (10.0 * waves) - 1.0).abs() < 0.01,
            "{cores} cores"
        );
    }
}

#[test]
fn the_interval_widens_with_distance_and_confidence() {
    let log = scan_on(4, 10, MIB);
    let widths = [(4, 1.0), (8, 1.0), (8, 2.0), (64, 2.0)]
        .map(|(cores, factor)| width(&forecast(&[&log], cores, factor)));
    assert!(widths[0] > 1.0 && widths.is_sorted_by(|a, b| a < b), "{widths:?}");
    let at = |confidence| {
        SparkForecast::new([&log]).unwrap().with_confidence(confidence).unwrap().on(8).unwrap()
    };
    assert_near(at(0.95).upper_bound, *at(0.9).interval.end());
    assert_near(at(0.5).upper_bound, 60.0);
    assert_eq!(at(0.9).to_string(), "60 s on 8 cores (90% within 50.04 to 71.94)");
}

#[test]
fn a_second_log_narrows_the_interval_if_it_agrees_and_widens_it_if_not() {
    let [first, alike, slower] =
        [(4, 10), (16, 10), (16, 30)].map(|(cores, length)| scan_on(cores, length, MIB));
    for cores in [2, 8, 48] {
        let alone = width(&forecast(&[&first], cores, 1.0));
        assert!(width(&forecast(&[&first, &alike], cores, 1.0)) < alone);
        assert!(width(&forecast(&[&first, &slower], cores, 1.0)) > alone);
    }
}

#[test]
fn a_second_log_shows_tasks_that_slow_down_on_a_larger_cluster() {
    let [small, large] = [(4, 10), (16, 14)].map(|(cores, length)| scan_on(cores, length, MIB));
    let task_seconds =
        |cores: usize| forecast(&[&small, &large], cores, 1.0).seconds * cores as f64 / 48.0;
    assert_near(task_seconds(8), 140_f64.sqrt());
    assert!((14.0..17.0).contains(&task_seconds(48)), "{}", task_seconds(48));
}

#[test]
fn repeats_are_averaged() {
    let [fast, slow] = [9, 16].map(|length| scan_on(4, length, MIB));
    assert_near(forecast(&[&fast, &slow], 48, 1.0).seconds, 12.0);
}

#[test]
fn logs_of_different_jobs_are_refused_until_they_are_given_one_name() {
    for [one, other] in
        [["wordcount-x1", "sort-x1"], ["sort-x3", "join-x1"], ["join-x1", "wordcount-x3"]]
            .map(|pair| pair.map(real))
    {
        assert_refused(SparkForecast::new([&one, &other]), "log 1: it seems to be of another job");
        assert_refused(spark_runs([&one, &other]), "only one of them has `");
        let named = [one, other].map(|log| log.with_job_name("nightly"));
        assert!(SparkForecast::new(&named).is_ok() && spark_runs(&named).is_ok());
    }
    let named = ["a", "b"].map(|name| real("sort-x1").with_job_name(name));
    assert_refused(SparkForecast::new(&named), "one is called \"b\" and the other \"a\"");
}

#[test]
fn a_job_is_known_by_its_query_and_not_by_how_spark_runs_it() {
    let with_plan = |plan: &str| {
        let start = "org.apache.spark.sql.execution.ui.SparkListenerSQLExecutionStart";
        let query = json!({"Event": start, "physicalPlanDescription": format!("== Physical Plan ==\n{plan}")});
        log_of([vec![executor("0", 4), query], waves(0, 4, 4, 0)].concat(), 10)
    };
    let broadcast = with_plan(
        "*(2) BroadcastHashJoin [shop#1], [id#7L]\n+- BroadcastExchange\n   +- Scan [id#7L]",
    );
    let merge = with_plan(
        "SortMergeJoin [shop#4], [id#9L]\n+- Sort [id#9L]\n   +- Exchange\n      +- Scan [id#9L]",
    );
    let other = with_plan(
        "*(2) BroadcastHashJoin [item#1], [id#7L]\n+- BroadcastExchange\n   +- Scan [id#7L]",
    );
    assert!(SparkForecast::new([&broadcast, &merge]).is_ok());
    assert_refused(SparkForecast::new([&broadcast, &other]), "`item`; `shop`");
}

#[test]
fn a_job_without_queries_is_known_by_the_operators_of_its_stages() {
    let job = |operator, tasks| {
        one_stage(shuffle("ShuffledRDD", operator), fetching(MIB), tasks, json!({}))
    };
    assert!(SparkForecast::new([&job("sortByKey", 4), &job("sortByKey", 12)]).is_ok());
    assert_refused(
        SparkForecast::new([&job("sortByKey", 4), &job("groupByKey", 4)]),
        "`groupByKey`; `sortByKey`",
    );
}

#[test]
fn bad_options_are_refused_by_name() {
    let log = scan_on(4, 10, MIB);
    let forecast = || SparkForecast::new([&log]).unwrap();
    for factor in [0.0, -1.0, f64::NAN, f64::INFINITY, 1e7] {
        let error = forecast().with_input_factor(factor).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Options
                && error.to_string().starts_with("`input_factor` is"),
            "{error}"
        );
    }
    assert_refused(forecast().with_confidence(1.0), "`confidence` is 1");
    assert_refused(forecast().on(0), "`cores` is 0");
    assert_refused(SparkForecast::new([]), "`logs` is empty");
    assert_refused(SparkForecast::new(std::iter::repeat(&log)), "limit of 1000 logs");
    let cancelled = read_spark_log(written_by_spark("cancelled.zstd")).unwrap();
    assert_refused(SparkForecast::new([&log, &cancelled]), "log 1: the last job failed");
}

#[test]
fn each_shuffle_is_a_run_by_its_mappers_and_reducers() {
    let logs = ["sort-x1", "sort-x3"].map(real);
    let runs = spark_shuffle_runs(&logs).unwrap();
    let (tasks, bytes) = runs.iter().next().unwrap();
    assert_eq!((tasks.number("mappers"), tasks.number("reducers")), (Some(8.0), Some(6.0)));
    assert_eq!((runs.iter().len(), (bytes / 1e6).round()), (2, 350.0));
    assert_refused(spark_shuffle_runs([&real("join-x1")]), "stage 4 is not the one reduce step");
    assert_refused(spark_shuffle_runs([&scan_on(4, 10, MIB)]), "no shuffle");
}

#[cfg(feature = "plot")]
#[test]
fn the_chart_marks_only_logs_of_its_own_input() {
    let log = real("sort-x1");
    let svg = |factor| {
        SparkForecast::new([&log])
            .unwrap()
            .with_input_factor(factor)
            .unwrap()
            .chart()
            .to_svg()
            .unwrap()
    };
    assert!(
        svg(1.0).contains("90% interval")
            && svg(1.0).contains("logged")
            && !svg(3.0).contains("logged")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(29), ..ProptestConfig::with_cases(64) })]

    /// The oracle gives each block to the core that is free first.
    #[test]
    fn more_blocks_take_about_as_long_as_in_a_plain_queue(
        lengths in prop::collection::vec(1..30_u64, 1..12), copies in 1..400_usize, cores in 1..300_usize,
    ) {
        let (count, longest) = (lengths.len() as u64, *lengths.iter().max().unwrap());
        let tasks = (0..).zip(&lengths).map(|(index, &length)| task(0, index, 0, length));
        let log = log_of(tasks.chain([stage(0, count, 0, longest), executor("0", 12)]), longest);
        let mut free_at = vec![0; cores];
        for length in lengths.iter().flat_map(|&length| std::iter::repeat_n(length, copies)) {
            *free_at.iter_mut().min().unwrap() += length;
        }
        let (ours, queue) = (seconds(&log, cores, copies as f64), *free_at.iter().max().unwrap() as f64);
        prop_assert!((ours - queue).abs() <= longest as f64, "{ours} against {queue}");
    }
}
