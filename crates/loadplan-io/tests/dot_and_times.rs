//! Graphs in DOT, and tables of times by kind.

use dvfs::{Edge, Task, TaskGraph};
use loadplan_io::{Error, parse_dot, parse_task_times};

#[track_caller]
fn assert_refused(outcome: Result<TaskGraph, Error>, complaint: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

#[test]
fn every_spelling_of_a_graph_gives_that_graph() {
    let tasks = [("a", 2.0), ("b", 3.0), ("c", 3.0)]
        .map(|(name, seconds)| Task::of_seconds(seconds).with_name(name));
    let expected =
        TaskGraph::new(tasks, [1, 2].map(|child| Edge::new(0, child).with_delay_seconds(0.5)))
            .unwrap();
    for text in [
        "digraph \"g\" {\r\n\ta\t[Weight=2];\r\n\tb\t[Weight=3];\r\n\ta -> b\t[Weight=0.5];\r\n\tc [Weight=3]\r\n a -> c [Weight=.5,x=-1]}",
        "\u{feff}digraph { rankdir=LR; \"a\" [seconds=\"2e0\", label=\"{{{{{{{{{\\\"{\"] node [weight=3] edge [delay=0.5] a:s -> b //\ta -> d\n # a -> e\n { a -> c /* -> f */ } }",
        "strict digraph { subgraph x { node [weight=2] a } node [cycles=3000000000] a -> b [weight=9] a -> c [delay=0.5 weight=7] a -> b [weight=0.5] }",
    ] {
        assert_eq!(parse_dot(text).unwrap(), expected, "{text}");
    }
    let chain = parse_dot("digraph { node [weight=1] 1 -> 2 -> 3 [bytes=8] }").unwrap();
    assert!(chain.edges().eq([0, 1].map(|task| Edge::new(task, task + 1).with_bytes(8.0))));
}

#[test]
fn faults_of_a_graph_are_named() {
    for (text, complaint) in [
        ("digraph { a [weight=1] a -> bb }", "task \"bb\": give it one of `weight`"),
        ("digraph { subgraph { node [weight=1] a } b }", "task \"b\""),
        ("\n// nothing yet\n", "the text is empty; give"),
        ("digraph { a [weight=-1] }", "task \"a\": `weight` is \"-1\""),
        (
            "digraph { node [weight=1] a -> b [bytes=\"1,5\"] }",
            "the edge from \"a\" to \"b\": `bytes` is \"1,5\"",
        ),
        (
            "digraph { node [weight=1] a -> b -> a }",
            "cycle, so none of them can start: task \"a\"; task \"b\"",
        ),
        ("graph { a -- b }", "no direction"),
        ("digraph {\n a [weight=1e9]\n}", "line 2: \"a [weight=1e9]\" cannot be read"),
        ("digraph {\n node [\nweight=1]\n/*\n*/\n a -> {b c}\n d }", "line 6: \"a -> {b c}\""),
        ("digraph { node [weight=1] a } digraph { b }", "cannot be read as DOT"),
        (
            &format!("digraph {{{}", "subgraph { \"}\" /* } */ ".repeat(100_000)),
            "32 levels of braces",
        ),
    ] {
        assert_refused(parse_dot(text), complaint);
    }
}

fn pair() -> TaskGraph {
    parse_dot("digraph { node [weight=1] load -> train [bytes=4] }")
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
        ("task,cpu,CPU (ms)\nload,1,1", "two columns are for the kind \"CPU\""),
        ("task\nload", "add a column"),
    ] {
        assert_refused(parse_task_times(text, &pair()), complaint);
    }
}

#[test]
fn a_unit_may_stand_in_any_brackets() {
    let graph = parse_dot("digraph { a [weight=1] }").unwrap();
    for header in ["gpu (ms)", "gpu[ms]", "gpu_ms", "gpu （ms）"] {
        let timed = parse_task_times(&format!("task,{header}\na,500"), &graph).unwrap();
        assert_eq!(timed.tasks()[0].seconds_by_kind(), Some(&[("gpu".into(), 0.5)][..]));
    }
}
