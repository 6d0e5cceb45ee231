use loadplan::io::read_spark_log;

use crate::{Expected, data_folder, files_in};

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn every_event_log_is_read() {
    let folder = data_folder().join("spark");
    for file in files_in(&folder, &["gz", "zstd"]) {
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
        expected.assert_close("input_bytes", log.input_bytes as f64);
        expected.assert_close("task_run_seconds", log.task_seconds);
        if let Some(seconds) = log.seconds {
            let [half, same, double] = [log.cores / 2, log.cores, 2 * log.cores]
                .map(|cores| log.seconds_on(cores).unwrap());
            println!(
                "{log}; {half:.1} s on half, {double:.1} s on twice; {} cores help",
                log.useful_cores().unwrap()
            );
            assert!(
                (same - seconds).abs() < 1e-9 && half >= same && double <= 1.01 * same,
                "{file:?}"
            );
        }
    }
}
