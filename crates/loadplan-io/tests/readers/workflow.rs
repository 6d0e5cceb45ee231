//! Workflows in WfFormat.

use dvfs::{Edge, File, Processor, Scheduler, Task, TaskGraph};
use loadplan_io::{ErrorKind, parse_workflow, read_workflow};

const SPLIT: &str = r#"{"workflow": {"specification": {"tasks": [
  {"name": "b", "id": "b", "parents": ["a", "a"], "inputFiles": ["f", "f", "ref"]},
  {"name": "step", "id": "a", "children": ["b", "c"], "outputFiles": ["f", "log"]},
  {"name": "stép", "id": "c", "parents": []}],
 "files": [{"id": "f", "sizeInBytes": 100}, {"id": "log", "sizeInBytes": 20},
  {"id": "ref", "sizeInBytes": 5000}]},
 "execution": {"tasks": [{"id": "a", "runtimeInSeconds": 2},
  {"id": "c", "runtimeInSeconds": 0}, {"id": "b", "runtimeInSeconds": 3.5}]}},
 "schemaVersion": "1.5"}"#;

const FLAT: &str = r#"{"schemaVersion": "1.0", "workflow": {"jobs": [
  {"name": "b", "id": "ID1", "runtime": 3.5, "parents": ["a"], "files": [
    {"link": "input", "name": "f", "size": 100}, {"link": "input", "name": "ref", "size": 5000}]},
  {"name": "a", "runtime": 2, "children": ["b", "c"], "files": [
    {"link": "output", "name": "f", "size": 100}, {"link": "output", "name": "log", "size": 20}]},
  {"name": "c", "runtime": 0, "parents": null}]}}"#;

#[test]
fn every_version_gives_the_same_graph() {
    let tasks = [(3.5e9, "b"), (2e9, "a"), (0.0, "c")].map(|(c, id)| Task::new(c).with_name(id));
    let graph =
        TaskGraph::new(tasks, [Edge::new(1, 0).with_bytes(100.0), Edge::new(1, 2)]).unwrap();
    let graph = graph.with_files([File::new(1, [0]).with_bytes(100.0).with_name("f")]).unwrap();
    let tasks = FLAT.replace("jobs", "tasks");
    for text in [
        FLAT.into(),
        FLAT.replace("1.0", "1.1").replace("input", "INPUT").replace("output", "Output"),
        FLAT.replace("\"1.0\"", "1.2"),
        tasks.replace("1.0", "1.3"),
        (tasks.replace("1.0", "1.4").replace("runtime", "runtimeInSeconds"))
            .replace("size", "sizeInBytes"),
        format!("\u{feff}{}", SPLIT.replace('\n', "\r\n")),
    ] {
        assert_eq!(parse_workflow(&text).as_ref(), Ok(&graph), "{text}");
    }
}

#[test]
fn a_type_is_the_category_or_else_the_name_without_its_number() {
    let types_of = |fields: [&str; 3], layout: &dyn Fn(String) -> String| {
        let task =
            |(id, fields)| format!(r#"{{"id": "{id}", "runtime": 1, "parents": [], {fields}}}"#);
        let tasks = Vec::from_iter(fields.iter().enumerate().map(task)).join(",");
        let graph = parse_workflow(&layout(tasks)).unwrap();
        Vec::from_iter(graph.tasks().iter().map(|task| task.task_type().unwrap_or("-"))).join(" ")
    };
    let flat = |tasks| format!(r#"{{"schemaVersion": "1.3", "workflow": {{"tasks": [{tasks}]}}}}"#);
    let split = |tasks| {
        let runs =
            [0, 1, 2].map(|id| format!(r#"{{"id": "{id}", "runtimeInSeconds": 1}}"#)).join(",");
        let lists = format!(
            r#""specification": {{"tasks": [{tasks}]}}, "execution": {{"tasks": [{runs}]}}"#
        );
        format!(r#"{{"schemaVersion": "1.5", "workflow": {{{lists}}}}}"#)
    };
    for (fields, expected) in [
        (
            [r#""name": "mAdd_ID0000002""#, r#""name": "mAdd_ID0000003""#, r#""name": "bowtie2""#],
            "mAdd mAdd bowtie2",
        ),
        (
            [r#""name": "NF.ALIGN""#, r#""name": "NF.ALIGN""#, r#""name": "sort-12""#],
            "NF.ALIGN NF.ALIGN sort",
        ),
        (
            [
                r#""name": "a", "category": "merge""#,
                r#""name": "b", "category": null"#,
                r#""name": "c""#,
            ],
            "merge - -",
        ),
        ([r#""name": "_1""#, r#""name": "_2""#, r#""name": "3""#], "- - -"),
    ] {
        assert_eq!([types_of(fields, &flat), types_of(fields, &split)], [expected; 2]);
    }
}

#[test]
fn a_file_that_several_tasks_read_is_kept_once() {
    let text = SPLIT.replace(r#""parents": []"#, r#""inputFiles": ["log", "f"]"#);
    let graph = parse_workflow(&text).unwrap();
    let files = [
        File::new(1, [0, 2]).with_bytes(100.0).with_name("f"),
        File::new(1, [2]).with_bytes(20.0).with_name("log"),
    ];
    assert_eq!(graph.files(), files);
    assert_eq!(Vec::from_iter(graph.edges().map(|edge| edge.bytes())), [100.0, 120.0]);
}

#[test]
fn faults_say_where() {
    for (text, old, new, words) in [
        (
            SPLIT,
            "1.5",
            "2.0",
            r#"`schemaVersion` is "2.0"; give WfFormat "1.0" to "1.5", or a later 1.x"#,
        ),
        (SPLIT, "schemaVersion", "version", "`schemaVersion` is missing"),
        (SPLIT, r#"["a", "a"]"#, r#"["z"]"#, r#"task "b": `parents` holds "z", which is no task"#),
        (SPLIT, r#""b", "c""#, r#""z""#, r#"task "a": `children` holds "z", which is no task"#),
        (SPLIT, r#""id": "c", "p"#, r#""id": "b", "p"#, r#"task "b": entries 1 and 3"#),
        (SPLIT, r#""c", "run"#, r#""z", "run"#, r#"task "c": its runtime is missing"#),
        (SPLIT, r#""c", "run"#, r#""a", "run"#, "`runtimeInSeconds` is both 2.0 and 0.0"),
        (SPLIT, "3.5}", r#"3.5}, {"id": "z", "runtimeInSeconds": 1}"#, r#"task "z": it ran"#),
        (SPLIT, "3.5", "-1", r#"task "b": `runtimeInSeconds` is -1"#),
        (SPLIT, "3.5", "1e305", "a number from 1e-50 to 1e50"),
        (SPLIT, "3.5", r#""3.5""#, "without quotes"),
        (SPLIT, "3.5", "NaN", "line 8: this is not JSON at column"),
        (SPLIT, r#", "sizeInBytes": 20"#, "", r#"file "log": `sizeInBytes` is missing"#),
        (SPLIT, r#""id": "ref""#, r#""id": "z""#, r#"task "b": the size of the file "ref" is"#),
        (SPLIT, r#""parents": []"#, r#""parents": "a""#, r#""parents": "a"`): invalid type"#),
        (SPLIT, "1.5", "1.4", "missing field `tasks`"),
        (FLAT, r#""runtime": 2,"#, "", r#"task "a": `runtimeInSeconds` or `runtime` is missing"#),
        (FLAT, r#", "size": 20"#, "", r#"task "a": in the file "log", `sizeInBytes` or `size`"#),
        (FLAT, r#""log""#, r#""f""#, "`size` is both 100.0 and 20.0"),
        (FLAT, r#"["a"]"#, r#"["ID1"]"#, "which is this task itself"),
        (FLAT, r#"["a"]"#, r#"["ID2"]"#, "or its `name` before schema 1.5"),
        (FLAT, "output", "out", "unknown variant `out`"),
        (FLAT, r#""jobs": ["#, r#""jobs": [], "old": ["#, "the workflow has no tasks"),
        (&FLAT.replace("parents", "after"), "children", "before", "no task has `parents`"),
        (" ", "", "", "the file is empty"),
    ] {
        let error = parse_workflow(&text.replacen(old, new, 1)).expect_err(words);
        assert!(error.to_string().contains(words), "{words}: {error}");
    }
}

#[test]
fn a_cycle_lists_its_tasks() {
    let error = parse_workflow(&FLAT.replace("null", r#"[], "children": ["a"]"#)).unwrap_err();
    let has = |words| error.to_string().contains(words);
    assert!(has("cycle") && has("task \"a\"") && has("task \"c\"") && !has("\"b\""), "{error}");
    assert_eq!(error.kind(), ErrorKind::Value);
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for (end, _) in SPLIT.char_indices().skip(1) {
        let error = parse_workflow(&SPLIT[..end]).unwrap_err();
        assert!(error.to_string().contains("cut short"), "{end}: {error}");
    }
    let path = format!("{}/cut.json", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, &SPLIT[..60]).unwrap();
    assert!(read_workflow(path).unwrap_err().to_string().contains("cut.json, line 2: "));
}

#[test]
fn a_wide_fork_and_join_is_ordinary() {
    const WIDTH: usize = 100_000;
    let each = |item: &dyn Fn(usize) -> String| (0..WIDTH).map(item).collect::<Vec<_>>().join(",");
    let file = |link, name: &str| format!(r#"{{"link":"{link}","name":"{name}","size":1}}"#);
    let task = |name: &str, parents: &str, files: &[String]| {
        let files = files.join(",");
        format!(r#"{{"name":"{name}","runtime":1,"parents":[{parents}],"files":[{files}]}}"#)
    };
    // Every task also reads and writes `log`.
    let logs = [file("input", "log"), file("output", "log")].join(",");
    let fork = task("fork", "", &[each(&|i| file("output", &format!("in{i}"))), logs.clone()]);
    let middle = each(&|i| {
        let (input, output) =
            (file("input", &format!("in{i}")), file("output", &format!("out{i}")));
        task(&i.to_string(), "\"fork\"", &[input, output, logs.clone()])
    });
    let results = each(&|i| file("input", &format!("out{i}")));
    let join = task("join", &each(&|i| format!("\"{i}\"")), &[results, logs]);
    let text =
        format!(r#"{{"schemaVersion":"1.3","workflow":{{"tasks":[{fork},{middle},{join}]}}}}"#);
    let graph = parse_workflow(&text).unwrap();
    assert_eq!(graph.edges().filter(|edge| edge.bytes() == 2.0).count(), 2 * WIDTH);
}

#[test]
fn later_versions_give_the_same_graph() {
    let with_metrics = SPLIT.replace(r#"{"tasks""#, r#"{"metrics": {"levels": [1, 2]}, "tasks""#);
    for version in ["\"1.6\"", "1.7", "\"1.10\"", "\"1.6.1\""] {
        let graph = parse_workflow(&with_metrics.replace("\"1.5\"", version));
        assert_eq!(graph, Ok(parse_workflow(SPLIT).unwrap()), "{version}");
    }
}

/// Tasks of 1.4, as (name, id, seconds, parents, files). `>f` writes 9 bytes to f, `<f` reads them,
/// and a directory before the name becomes the `path`.
fn recording(tasks: &[(&str, u32, u32, &[&str], &str)]) -> String {
    let file = |written: &str| {
        let link = if written.starts_with('>') { "output" } else { "input" };
        let (path, name) = written[1..].split_at(written.rfind('/').unwrap_or(0));
        format!(r#"{{"link":"{link}","path":"{path}","name":"{name}","sizeInBytes":9}}"#)
    };
    let task = |(name, id, seconds, parents, files): &(&str, u32, u32, &[&str], &str)| {
        let files = files.split_whitespace().map(file).collect::<Vec<_>>().join(",");
        format!(
            r#"{{"name":"{name}","id":"{id}","runtimeInSeconds":{seconds},"parents":{parents:?},"files":[{files}]}}"#
        )
    };
    let tasks = tasks.iter().map(task).collect::<Vec<_>>().join(",");
    format!(r#"{{"schemaVersion":"1.4","workflow":{{"tasks":[{tasks}]}}}}"#)
}

fn edges(text: &str) -> Vec<(usize, usize, f64)> {
    let graph = parse_workflow(text).unwrap();
    graph.edges().map(|edge| (edge.parent(), edge.child(), edge.bytes())).collect()
}

#[test]
fn files_order_tasks_that_list_no_parents() {
    let text = recording(&[("write", 1, 2, &[], ">f"), ("read", 2, 7, &[], "<f")]);
    assert_eq!(parse_workflow(&text).unwrap().critical_path_cycles(), 9e9);
    assert_eq!(edges(&text), [(0, 1, 9.0)]);
    let partly = [("a", 1, 1, &[][..], ">f"), ("b", 2, 1, &[], ">g"), ("c", 3, 1, &["a"], "<f <g")];
    assert_eq!(edges(&recording(&partly)), [(0, 2, 9.0), (1, 2, 9.0)]);
    let unlisted = SPLIT.replace(r#"["a", "a"]"#, "[]").replace(r#""b", "c""#, r#""c""#);
    assert_eq!(parse_workflow(&unlisted), Ok(parse_workflow(SPLIT).unwrap()));
}

#[test]
fn a_file_travels_from_any_ancestor_but_not_from_a_later_task() {
    // c reads what its grandparent wrote, and overwrites what that one read.
    let chain =
        [("a", 1, 1, &[][..], ">f <g"), ("b", 2, 1, &["a"], ""), ("c", 3, 1, &["b"], "<f >g")];
    assert_eq!(edges(&recording(&chain)), [(0, 1, 0.0), (0, 2, 9.0), (1, 2, 0.0)]);
}

#[test]
fn paths_tell_files_of_one_name_apart() {
    let with_input = |input| {
        recording(&[
            ("a", 1, 1, &[], ">/a/log"),
            ("b", 2, 1, &[], ">/b/log >/b/f"),
            ("c", 3, 1, &[], input),
        ])
    };
    assert_eq!(edges(&with_input("</b/log")), [(1, 2, 9.0)]);
    assert_eq!(edges(&with_input("</a/log </b/log")), [(0, 2, 9.0), (1, 2, 9.0)]);
    assert_eq!(edges(&with_input("<f")), [(1, 2, 9.0)]);
    assert_eq!(edges(&with_input("</c/log")), []);
    for unclear in [with_input("<log"), with_input("</a/log").replace("/b/", "/a/")] {
        let error = parse_workflow(&unclear).unwrap_err().to_string();
        assert!(error.starts_with("task \"c\": it reads the file"), "{error}");
    }
}

#[test]
fn ids_tell_tasks_of_one_name_apart() {
    let with_parents = |parents| {
        recording(&[("trim", 1, 2, &[], ""), ("trim", 2, 3, &[], ""), ("join", 3, 1, parents, "")])
    };
    let graph = parse_workflow(&with_parents(&[])).unwrap();
    let names: Vec<_> = graph.tasks().iter().map(|task| task.name().unwrap()).collect();
    assert_eq!(names, ["trim_1", "trim_2", "join"]);
    assert_eq!(edges(&with_parents(&["2"])), [(1, 2, 0.0)]);
    let error = parse_workflow(&with_parents(&["trim"])).unwrap_err();
    assert!(error.to_string().contains("which could be several tasks"), "{error}");
}

#[test]
fn a_task_keeps_the_clock_of_the_machine_that_ran_it() {
    let machines = r#""machines": [{"nodeName": "x", "cpu": {"speedInMHz": 2400}}, {"nodeName": "y", "cpu": {"speedInMHz": 1200}},
        {"nodeName": "unread", "cpu": {"speedInMHz": 0}}, {"nodeName": "bare"}]"#;
    let split = (SPLIT.replace(r#""execution": {"#, &format!(r#""execution": {{{machines}, "#)))
        .replace("3.5}", r#"3.5, "machines": ["x"]}"#)
        .replace(": 2}", r#": 2, "machines": ["y", "bare"]}"#);
    let flat = (FLAT
        .replace(r#""jobs""#, &format!(r#"{}, "jobs""#, machines.replace("InMHz", ""))))
    .replace("3.5,", r#"3.5, "machine": "x","#)
    .replace(": 2,", r#": 2, "machine": "y","#);
    for text in [split, flat] {
        let graph = parse_workflow(&text).unwrap();
        let clocks = Vec::from_iter(graph.tasks().iter().map(Task::recorded_hertz));
        assert_eq!(clocks, [Some(2.4e9), Some(1.2e9), Some(1.8e9)]);
        let seconds_on = |graph: &TaskGraph, processor| {
            Scheduler::Heft.map(graph, &[processor]).unwrap().makespan()
        };
        let core = Processor::from_hertz_and_watts([(1e9, 1.0), (2.4e9, 9.0)]).unwrap();
        assert_eq!(seconds_on(&graph, core.clone()), 3.5 + 1.0);
        assert_eq!(seconds_on(&graph, Processor::of_speed(1.0).unwrap()), 3.5 + 2.0);
        assert_eq!(seconds_on(&graph.with_cycles_times(2.4).unwrap(), core), 3.5 + 2.0);
        let message = parse_workflow(&text.replace("2400", "2.4")).unwrap_err().to_string();
        assert!(message.contains(r#"machine "x": its speed is 2.4; give it in MHz"#), "{message}");
    }
}
