use std::path::Path;

use loadplan::io::{SparkForecast, SparkLog, read_spark_log};

use crate::{Expected, data_folder, files_in};

const ENDINGS: [&str; 5] = ["gz", "zstd", "lz4", "lzf", "snappy"];

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn every_event_log_is_read() {
    let folder = data_folder().join("spark");
    for file in files_in(&folder, &ENDINGS) {
        let (log, expected) = (read_spark_log(&file).unwrap(), Expected::of(&folder, &file));
        assert_eq!(log.application_name, expected.0["application_name"]);
        assert_eq!(log.spark_version.as_deref().unwrap_or_default(), expected.0["spark_version"]);
        assert_eq!(log.seconds, expected.0["seconds"].parse().ok(), "{file:?}");
        let counts = [
            ("executors", log.executors),
            ("cores", log.cores),
            ("tasks", log.tasks),
            ("failed_tasks", log.failed_tasks),
            ("stages", log.stages),
        ];
        for (column, count) in counts {
            expected.assert_close(column, count as f64);
        }
        // That column counts reads from the cache too.
        expected.assert_close("input_bytes", log.bytes_read as f64);
        expected.assert_close("task_run_seconds", log.task_seconds);
        if log.seconds.or(log.seconds_to_last_job).is_some() {
            assert_predicts(&file, &log);
        }
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn every_log_from_the_field_predicts() {
    let entries = data_folder().join("from-the-field").read_dir().unwrap();
    let mut logs = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    logs.retain(|path| {
        path.is_dir() || ENDINGS.iter().any(|ending| path.extension() == Some(ending.as_ref()))
    });
    assert!(!logs.is_empty(), "`from-the-field` has no Spark log");
    for path in logs {
        assert_predicts(&path, &read_spark_log(&path).unwrap());
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn two_queries_under_one_application_name_are_told_apart() {
    let read = |name: &str| {
        read_spark_log(data_folder().join(format!("spark/tpcds-{name}-executors.json.gz"))).unwrap()
    };
    let [small, large, other] = ["q26-03", "q26-24", "q52-24"].map(read);
    assert!(SparkForecast::new([&small, &large]).is_ok());
    assert!(SparkForecast::new([&small, &other]).unwrap_err().to_string().contains("another job"));
}

fn assert_predicts(path: &Path, log: &SparkLog) {
    let [same, double] = [1, 2].map(|times| log.seconds_on(times * log.cores).unwrap());
    let useful = log.useful_cores().unwrap();
    println!(
        "{log}; {} bytes of input; {double:.1} s on twice; {useful} cores help",
        log.input_bytes
    );
    let seconds = log.seconds.or(log.seconds_to_last_job).unwrap();
    assert!((same - seconds).abs() <= 1e-9 * seconds, "{path:?}");
    let tripled =
        SparkForecast::new([log]).unwrap().with_input_factor(3.0).unwrap().on(log.cores).unwrap();
    assert!(same < tripled.seconds && tripled.seconds < 3.0 * same, "{path:?}");
    assert!(double <= 1.01 * same && log.input_bytes <= log.bytes_read, "{path:?}");
}
