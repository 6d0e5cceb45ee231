//! Tables of the times of tasks.

use dvfs::{Edge, Task, TaskGraph};
use loadplan_io::{Columns, Error, parse_task_times};

#[track_caller]
fn assert_refused(outcome: Result<TaskGraph, Error>, complaint: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

fn pair() -> TaskGraph {
    let tasks = ["load", "train"].map(|name| Task::untimed().with_name(name));
    TaskGraph::new(tasks, [Edge::new(0, 1).with_bytes(4.0)])
        .unwrap()
        .with_bytes_per_second(2.0)
        .unwrap()
}

#[test]
fn every_spelling_of_a_table_gives_those_times() {
    let tasks = [
        Task::of_seconds_on([("cpu", 2.5)]).with_name("load"),
        Task::of_seconds_on([("cpu", 60.0), ("gpu", 0.5)]).with_name("train"),
    ];
    for text in [
        "task,cpu,gpu\nload,2.5,\ntrain,60,0.5",
        "Measured times\n\nTask Name;cpu [s];gpu_ms\r\ntrain;60;500\r\n;;\r\nload;2,5;N/A\r\n",
        "task,cpu,gpu,Remarks\nload,2.5,,checked\ntrain,60,0.5,12",
        "id\tcpu\ttask\tgpu (µs)\n7\t2.5\tload\tinf\n9\t60\ttrain\t500000",
    ] {
        assert_eq!(
            parse_task_times(text, &pair()).unwrap(),
            pair().with_tasks(tasks.clone()).unwrap(),
            "{text}"
        );
    }
    let unnamed = TaskGraph::new([Task::new(1.0)], []).unwrap();
    assert_eq!(
        parse_task_times("task,cpu\n0,2", &unnamed).unwrap().tasks(),
        [Task::of_seconds_on([("cpu", 2.0)])]
    );
}

#[test]
fn faults_of_a_table_are_named() {
    for (text, complaint) in [
        ("task,cpu\nload,1\ntrian,2", "line 3: `task` is \"trian\"; the graph has no such task"),
        ("task,cpu\nload,1", "task \"train\" has no row"),
        ("task,cpu\nload,1\nload,2", "an earlier row"),
        ("task,cpu,gpu\nload,-,\ntrain,1,1", "`task` is \"load\"; this task can run nowhere"),
        ("task,cpu\nload,-1\ntrain,1", "`cpu` is \"-1\""),
        ("task,cpu\nload,NaN\ntrain,1", "`cpu` is \"NaN\""),
        ("task,cpu,CPU (ms)\nload,1,1", "is the second for the kind \"CPU\""),
        ("task,cpu_min,cpu_max\nload,1,2", "`cpu_min` has no clear unit"),
        ("task,cpu (ticks)\nload,1", "`cpu (ticks)` has no clear unit"),
        ("task,seconds,cores\nload,1,4", "`cores` stands beside `seconds`"),
        ("task\nload", "add a column"),
    ] {
        assert_refused(parse_task_times(text, &pair()), complaint);
    }
}

#[test]
fn a_unit_is_never_part_of_a_kind() {
    let graph = TaskGraph::new([Task::untimed().with_name("a")], []).unwrap();
    for (header, cell, kind, seconds) in [
        ("gpu (ms)", "500", "gpu", 0.5),
        ("gpu[ms]", "500", "gpu", 0.5),
        ("gpu_ms", "500", "gpu", 0.5),
        ("gpu （ms）", "500", "gpu", 0.5),
        ("cpu (min)", "2", "cpu", 120.0),
        ("cpu time (s)", "2", "cpu", 2.0),
        ("cpu_time", "2", "cpu", 2.0),
        ("cpuTimeMs", "500", "cpu", 0.5),
        ("Time on A100 in hours", "2", "A100", 7200.0),
        ("runtime_gpu0_us", "5e5", "gpu0", 0.5),
        ("gpu", "500 ms", "gpu", 0.5),
        ("gpu", "0:02:00", "gpu", 120.0),
        ("L40S", "2", "L40S", 2.0),
        ("node_b", "2", "node_b", 2.0),
        ("A100 80 GB", "2", "A100 80 GB", 2.0),
        ("gpu (A100)", "2", "gpu (A100)", 2.0),
    ] {
        let text =
            format!("task,{header},memory (GB),input_bytes,%cpu,status\na,{cell},3,4,99,done");
        let timed = parse_task_times(&text, &graph).expect(header);
        assert_eq!(
            timed.tasks()[0].seconds_by_kind(),
            Some(&[(kind.into(), seconds)][..]),
            "{header}"
        );
    }
    let columns = Columns::default().with("job", "task").with("t", "gpu (min)").without("cores");
    let timed = columns.parse_task_times("job,t,cores\na,2,8", &graph).unwrap();
    assert_eq!(timed.tasks()[0].seconds_by_kind(), Some(&[("gpu".into(), 120.0)][..]));
}

#[test]
fn a_row_names_its_tasks_by_id_or_by_label() {
    let labelled = |labels: &[&str]| {
        let task = |(id, label): (usize, &&str)| {
            Task::untimed().with_name(id.to_string()).with_label(*label)
        };
        let tasks =
            labels.iter().enumerate().map(task).chain([Task::new(0.0).with_name("channel")]);
        TaskGraph::new(tasks, []).unwrap()
    };
    let seconds = |text, graph| -> Vec<f64> {
        let timed = parse_task_times(text, graph).expect(text);
        timed.tasks().iter().map(|task| task.seconds().unwrap()).collect()
    };
    let jobs = labelled(&["all", "align\nsample: A", "align\nsample: B", "align\nsample: C"]);
    assert_eq!(
        seconds("task,time\n3,9\nalign sample: B,7\nalign,5\nall,1", &jobs),
        [1.0, 5.0, 7.0, 9.0, 0.0]
    );
    assert_eq!(seconds("rule,minutes\nalign,5\nall,1", &jobs), [60.0, 300.0, 300.0, 300.0, 0.0]);
    assert_refused(parse_task_times("task,time\nalign,5", &jobs), "task \"all\" has no row");
    let numbered = labelled(&["1", "2"]);
    for text in ["task,time\n0,3\n1,4", "task,time\n1,3\n2,4"] {
        assert_eq!(seconds(text, &numbered), [3.0, 4.0, 0.0]);
    }
}
