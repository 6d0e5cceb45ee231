//! Spark's event logs, on a made-up application.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use loadplan_io::{Error, ErrorKind, SparkLog, read_spark_log, spark_runs};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::json;

/// The driver takes 5 s. Then 12 tasks of 10 s, of which each core's first takes 2 s more; 1 s; one task of 3 s; and 1 s.
fn log_on(cores: u64) -> String {
    let task = |stage: u64, launched: u64, finished: u64| {
        json!({"Event": "SparkListenerTaskEnd", "Stage ID": stage, "Task Info": {"Launch Time": launched, "Finish Time": finished},
            "Task Metrics": {"Executor Run Time": finished - launched, "Input Metrics": {"Bytes Read": 100}}})
    };
    let stage = |id: u64, from: u64, to: u64| json!({"Event": "SparkListenerStageCompleted", "Stage Info": {"Stage ID": id, "Submission Time": from, "Completion Time": to}});
    let executor = |name: &str| json!({"Event": "SparkListenerExecutorAdded", "Executor ID": name, "Executor Info": {"Total Cores": cores}});
    let mut events = vec![
        json!({"Event": "SparkListenerLogStart", "Spark Version": "3.5.1"}),
        json!({"Event": "SparkListenerApplicationStart", "App Name": "demo", "Timestamp": 0}),
        json!({"Event": "com.example.Custom", "Timestamp": "of another type"}),
        executor("0"),
        json!({"Event": "SparkListenerExecutorRemoved", "Executor ID": "0"}),
        executor("1"),
    ];
    let wave_end = |wave: u64| if wave == 0 { 5_000 } else { 7_000 + 10_000 * wave };
    events
        .extend((0..12).map(|index| task(0, wave_end(index / cores), wave_end(index / cores + 1))));
    let end = wave_end(12_u64.div_ceil(cores));
    events.extend([
        stage(0, 5_000, end),
        task(1, end + 1_000, end + 4_000),
        stage(1, end + 1_000, end + 4_000),
    ]);
    events.push(json!({"Event": "SparkListenerApplicationEnd", "Timestamp": end + 5_000}));
    Vec::from_iter(events.iter().map(ToString::to_string)).join("\n") + "\n"
}

fn saved(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("spark").join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<SparkLog, Error> {
    read_spark_log(saved(name, bytes))
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

/// A frame for each line.
fn zstd(text: &str) -> Vec<u8> {
    text.split_inclusive('\n')
        .flat_map(|line| compress_to_vec(line.as_bytes(), CompressionLevel::Fastest))
        .collect()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, complaint: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

#[test]
fn one_log_gives_the_times_of_the_others() {
    let logs =
        [1, 2, 3, 4, 5, 6, 12].map(|cores| read(&format!("on-{cores}"), log_on(cores)).unwrap());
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
fn a_task_may_take_several_cores() {
    let setting =
        r#"{"Event":"SparkListenerEnvironmentUpdate","Spark Properties":{"spark.task.cpus":"2"}}"#;
    let log = read("wide", format!("{setting}\n{}", log_on(4).replace("Cores\":4", "Cores\":8")))
        .unwrap();
    assert_eq!((log.seconds_on(13).unwrap(), log.useful_cores().unwrap()), (32.0, 24));
}

#[test]
fn every_form_reads_the_same() {
    let (text, plain) = (log_on(4), read("plain", log_on(4)).unwrap());
    assert_eq!(read("a.json.GZ", gzip(&text)).unwrap(), plain);
    assert_eq!(read("a.zstd.inprogress", zstd(&text)).unwrap(), plain);
    assert_eq!(
        read("windows", format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n\r\n"))).unwrap(),
        plain
    );
    let part = |(index, line): (usize, &str)| {
        saved(&format!("eventlog_v2_app/events_{}_app.zstd", index + 1), zstd(line))
    };
    let parts = Vec::from_iter(text.split_inclusive('\n').enumerate().map(part));
    let folder = saved("eventlog_v2_app/appstatus_app", "").parent().unwrap().to_owned();
    assert_eq!(read_spark_log(&folder).unwrap(), plain);
    fs::remove_file(&parts[9]).unwrap();
    assert_refused(read_spark_log(&folder), "part 10 is missing");
}

#[test]
fn a_log_cut_anywhere_is_marked_or_refused() {
    let text = log_on(4);
    for (name, bytes) in
        [("cut", text.trim_end().into()), ("cut.gz", gzip(&text)), ("cut.zstd", zstd(&text))]
    {
        for length in (0..bytes.len()).step_by(7) {
            match read(name, &bytes[..length]) {
                Ok(log) => assert!(
                    log.seconds.is_none()
                        && log.seconds_on(4).is_err()
                        && spark_runs([&log]).is_err(),
                    "{name} {length}"
                ),
                Err(error) => assert!(
                    length < bytes.len() / 2 && error.kind() == ErrorKind::Format,
                    "{name} {length}: {error}"
                ),
            }
        }
    }
}

#[test]
fn what_is_no_sound_log_is_refused() {
    let text = log_on(4);
    assert_refused(read("table", "cores,seconds\n4,42\n"), "is not a Spark event");
    assert_refused(read("torn", text.replacen("Finish Time", "\n", 1)), "line 7");
    assert_refused(read("twice", text.repeat(2)), "a second application");
    assert_refused(read("a.lz4", &text), "lz4 is not read");
    assert_refused(read("unpacked.gz", &text), "cannot be read");
    let failed = text + r#"{"Event":"SparkListenerJobEnd","Job Result":{"Result":"JobFailed"}}"#;
    assert_refused(spark_runs([&read("failed", failed).unwrap()]), "1 of its jobs failed");
}

#[test]
fn a_small_file_cannot_unpack_without_end() {
    let megabyte = |ending: &str| {
        compress_to_vec((" ".repeat(1 << 20) + ending).as_bytes(), CompressionLevel::Fastest)
    };
    assert_refused(read("line.zstd", megabyte("").repeat(200)), "a line of over 128 MiB");
    assert_refused(read("lines.zstd", megabyte("\n").repeat(2_000)), "grows over 400 times");
}

#[test]
fn tasks_that_shared_their_cores_still_take_time_on_more() {
    let log = read("crowded", log_on(12).replace("Cores\":12", "Cores\":1")).unwrap();
    assert!(
        (log.seconds_on(1).unwrap() - 22.0).abs() < 1e-9
            && log.seconds_on(12).unwrap() > 22.0 / 12.0
    );
}
