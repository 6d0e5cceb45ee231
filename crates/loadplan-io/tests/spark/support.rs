//! Builds made-up logs. Times are given in seconds.

use std::fs;
use std::path::{Path, PathBuf};

use loadplan_io::{Error, SparkLog, read_spark_log};
use serde_json::{Value, json};

pub fn event(kind: &str, mut fields: Value) -> Value {
    fields["Event"] = format!("SparkListener{kind}").into();
    fields
}

/// Sets the field at the end of a path of keys.
pub fn with(mut event: Value, path: &[&str], value: impl Into<Value>) -> Value {
    *path.iter().fold(&mut event, |inner, key| &mut inner[key]) = value.into();
    event
}

pub fn executor(name: &str, cores: u64) -> Value {
    event("ExecutorAdded", json!({"Executor ID": name, "Executor Info": {"Total Cores": cores}}))
}

/// A successful task that reads 100 bytes.
pub fn task(stage: u64, index: u64, from: u64, to: u64) -> Value {
    let info = json!({"Index": index, "Launch Time": 1000 * from, "Finish Time": 1000 * to});
    let metrics =
        json!({"Executor Run Time": 1000 * (to - from), "Input Metrics": {"Bytes Read": 100}});
    let end = json!({"Reason": "Success"});
    let fields = json!({"Stage ID": stage, "Task End Reason": end, "Task Info": info, "Task Metrics": metrics});
    event("TaskEnd", fields)
}

pub fn stage(id: u64, tasks: u64, from: u64, to: u64) -> Value {
    let info = json!({"Stage ID": id, "Number of Tasks": tasks, "Submission Time": 1000 * from, "Completion Time": 1000 * to});
    event("StageCompleted", json!({"Stage Info": info}))
}

/// Tasks of 10 s in waves on `slots`, and last the end of their stage.
pub fn waves(id: u64, tasks: u64, slots: u64, from: u64) -> Vec<Value> {
    let start = |index: u64| from + 10 * (index / slots);
    let all = (0..tasks).map(|index| task(id, index, start(index), start(index) + 10));
    all.chain([stage(id, tasks, from, start(tasks - 1) + 10)]).collect()
}

/// An application that runs from 0 to `end`.
pub fn application(events: impl IntoIterator<Item = Value>, end: u64) -> String {
    let start = event("ApplicationStart", json!({"App Name": "demo", "Timestamp": 0}));
    let end = event("ApplicationEnd", json!({"Timestamp": 1000 * end}));
    [start].into_iter().chain(events).chain([end]).map(|event| format!("{event}\n")).collect()
}

/// The driver takes 5 s. Then come 12 tasks of 10 s, of which each core's first takes 2 s more; a
/// pause of 1 s; one task of 3 s; and a pause of 1 s.
pub fn log_on(cores: u64) -> String {
    let mut events = vec![
        json!({"Event": "com.example.Custom", "Timestamp": "of another type"}),
        executor("0", cores),
        event("ExecutorRemoved", json!({"Executor ID": "0"})),
        executor("1", cores),
    ];
    let wave_start = |wave: u64| if wave == 0 { 5 } else { 7 + 10 * wave };
    let in_wave = |index| task(0, index, wave_start(index / cores), wave_start(index / cores + 1));
    events.extend((0..12).map(in_wave));
    let end = wave_start(12_u64.div_ceil(cores));
    events.extend([
        stage(0, 12, 5, end),
        task(1, 0, end + 1, end + 4),
        stage(1, 1, end + 1, end + 4),
    ]);
    application(events, end + 5)
}

/// Saves a file in a folder of the running test's own.
pub fn saved(name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
    let test = std::thread::current().name().unwrap_or("main").replace("::", "-");
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("spark").join(test).join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, bytes).unwrap();
    path
}

pub fn read(name: &str, bytes: impl AsRef<[u8]>) -> Result<SparkLog, Error> {
    read_spark_log(saved(name, bytes))
}

pub fn log_of(events: impl IntoIterator<Item = Value>, end: u64) -> SparkLog {
    read("log", application(events, end)).unwrap()
}

pub fn written_by_spark(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/spark/logs").join(name)
}

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(result: Result<T, Error>, complaint: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

#[track_caller]
pub fn assert_near(value: f64, expected: f64) {
    assert!((value - expected).abs() <= 1e-5 * expected, "{value} is not {expected}");
}
