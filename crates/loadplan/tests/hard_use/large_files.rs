//! The readers at ten times the size that `docs/limits.md` calls usual, or at their limit if that is lower.

use loadplan::{Error, io};

use crate::damaged_files::{SPARK, saved};

type Outcome = Result<(), Error>;

fn joined(count: usize, separator: &str, part: impl Fn(usize) -> String) -> String {
    Vec::from_iter((0..count).map(part)).join(separator)
}

fn table(header: &str, rows: usize, row: impl Fn(usize) -> String) -> String {
    format!("{header}\n{}", joined(rows, "\n", row))
}

#[test]
#[ignore = "takes seconds"]
fn task_graphs() -> Outcome {
    const TASKS: usize = 100_000;
    let edges = joined(TASKS - 1, "\n", |task| format!("t{} -> t{} [bytes=9]", task / 2, task + 1));
    let graph = io::parse_dot(&format!("digraph {{ {edges} }}"))?;
    let times = table("task,cpu,gpu (ms)", TASKS, |task| format!("t{task},2,300"));
    assert!(io::parse_task_times(&times, &graph)?.tasks().iter().all(|task| task.has_time()));

    let tasks = joined(TASKS, ",", |task| {
        format!(
            r#"{{"id":"t{task}","parents":[],"inputFiles":["f{}"],"outputFiles":["f{}"]}}"#,
            task / 2,
            task + 1
        )
    });
    let files = joined(TASKS + 1, ",", |file| format!(r#"{{"id":"f{file}","sizeInBytes":9}}"#));
    let runs = joined(TASKS, ",", |task| format!(r#"{{"id":"t{task}","runtimeInSeconds":2}}"#));
    let workflow = io::parse_workflow(&format!(
        r#"{{"schemaVersion":"1.5","workflow":{{"specification":{{"tasks":[{tasks}],"files":[{files}]}},"execution":{{"tasks":[{runs}]}}}}}}"#
    ))?;
    // No task writes the first file, which two tasks read.
    assert_eq!(workflow.edges().len(), TASKS - 2);
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn a_platform_as_nodes() -> Outcome {
    let platform = io::parse_platform(
        r#"<platform version="4.1"><cluster id="c" prefix="n" suffix="" radical="1-2000" core="5" speed="2Gf"
            bw="125MBps" lat="50us" bb_bw="2GBps" bb_lat="1ms"/></platform>"#,
    )?;
    assert_eq!(platform.processors().len(), 10_000);
    assert_eq!(platform.network().bytes_per_second(0, 1_999), 125e6);
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn tables() -> Outcome {
    let runs = table("nodes,seconds,status", 10_000, |run| {
        format!("{},{run}.5,{}", 1 + run % 64, ["ok", "timeout", "failed", "ok"][run % 4])
    });
    assert_eq!(io::RunTable::default().parse(&runs)?.iter().count(), 5_000);
    let workers = table("throughput (MB/s),memory (GB)", 100_000, |_| "40,16".into());
    let reader = io::WorkerTable::default().with_memory_per_load(2.0);
    assert_eq!(reader.parse_fleet(&workers)?.workers().len(), 100_000);

    let step = table("stage,forward,backward", 1_024, |stage| format!("{stage},1,2"));
    assert_eq!(io::parse_step(&step, Some(256))?.stages().len(), 1_024);
    let layers = table("gpu,layer,forward,backward", 16 * 1_024, |row| {
        format!("kind{},{},1,2", row % 16, row / 16)
    });
    assert_eq!(io::parse_layers(&layers)?.count(), 1_024);
    let profile = table("stage,instruction,frequency,time,energy", 320 * 300, |row| {
        format!("{},{},{},1,40", row / 300, ["F", "I", "W"][row % 3], 500 + row / 3 % 100)
    });
    assert_eq!(io::parse_profiled_stages(&profile)?.len(), 320);
    Ok(())
}

/// The sample log, with this many tasks in its one stage.
fn spark_log(count: usize) -> Result<io::SparkLog, io::Error> {
    let [start, application, executor, task, stage, end] = Vec::from_iter(SPARK.lines())[..] else {
        unreachable!("the sample has six events");
    };
    // The executor's two cores run the tasks in pairs, a pair each second.
    let tasks = joined(count, "\n", |index| {
        let launch = 20 + 1_000 * (index / 2);
        task.replace(":20,", &format!(":{launch},"))
            .replace(":900}", &format!(":{}}}", launch + 1_000))
    });
    let last = format!(":{}", 20 + 500 * count);
    let (stage, end) = (stage.replace(":900", &last), end.replace(":1000", &last));
    let text = [start, application, executor, &tasks, &stage, &end, ""].join("\n");
    io::read_spark_log(saved("large.log", &text))
}

#[test]
#[ignore = "takes seconds"]
fn spark_logs_and_a_price_list() -> Outcome {
    let seconds = io::SparkForecast::new([&spark_log(100_000)?])?.on(2)?.seconds;
    assert!((seconds / 50_000.0 - 1.0).abs() < 0.05, "{seconds}");

    let log = spark_log(2_000)?;
    let prices =
        table("type,cores,$/h", 10_000, |row| format!("m{row},{},{}", 4 << (row % 5), 1 + row));
    let types = io::MachineTable::default().parse(&prices)?;
    let cluster = io::SparkForecast::new([&log])?.cheapest(&types, 3_600.0)?;
    assert!(cluster.time.upper_bound <= 3_600.0, "{cluster}");
    Ok(())
}
