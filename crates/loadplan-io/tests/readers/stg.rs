//! Files of the Standard Task Graph Set.

use dvfs::{Edge, Task, TaskGraph};
use loadplan_io::{ErrorKind, parse_stg, read_stg};

const FORK: &str = "3\n0 0 0\n1 4 1 3\n2 0 2 3 3\n3 5 1 0\n4 0 2 1 2";

#[test]
fn dummies_are_left_out_however_the_file_is_saved() {
    let tasks = [(4.0, "1"), (0.0, "2"), (5.0, "3")].map(|(c, name)| Task::new(c).with_name(name));
    let graph = TaskGraph::new(tasks, [Edge::new(2, 0), Edge::new(2, 1)]).unwrap();
    for text in [
        FORK.into(),
        format!("\u{feff}# a fork\n\n{FORK} # the end\n# CP Length : 9\n"),
        FORK.replace('\n', "\r\n"),
        FORK.replace('\n', "\r"),
        FORK.replace(' ', " \t "),
    ] {
        assert_eq!(parse_stg(&text).as_ref(), Ok(&graph), "{text:?}");
    }
}

#[test]
fn faults_name_their_line() {
    for (old, new, line, words) in [
        ("3\n0", "three\n0", 1, "the number of tasks is \"three\""),
        ("3\n0", "0\n0", 1, "give 1 or more"),
        ("3\n0", "999999999999\n0", 1, "above the limit of 1000000"),
        ("3\n0", "1000000\n0", 6, "the tasks end before id 5"),
        ("1 2", "1 2\n5 1 0", 7, "\"5 1 0\" follows the last task"),
        ("0 0 0", "0 7 0", 2, "task 0: the time is \"7\"; the first and last tasks are dummies"),
        ("4 0 2", "4 7 2", 6, "task 4: the time is \"7\"; the first and last tasks are dummies"),
        ("0 0 0", "0 0 1 2", 2, "comes before the dummy"),
        ("1 4 1 3", "1 4 1 4", 3, "is the dummy that ends the graph"),
        ("1 4 1 3", "1 4 1 9", 3, "task 1: the predecessor 9 is not a task"),
        ("1 4 1 3", "1 4 2 0 1", 3, "task 1: the predecessor 1 is the task itself"),
        ("1 4 1 3", "1 -4 1 3", 3, "the time is \"-4\""),
        ("1 4 1 3", "1 1e300 1 3", 3, "the time is \"1e300\""),
        ("1 4 1 3", "1 NaN 1 3", 3, "the time is \"NaN\""),
        ("1 4 1 3", "1 4 99999999999 3", 3, "is 99999999999, but the line lists 1"),
        ("1 4 1 3", "1 4 1 3 20", 3, "communication costs"),
        ("1 4 1 3", "1 4 1\n3 20", 3, "communication costs"),
        ("2 0 2", "1 0 2", 4, "the id 1 is repeated"),
        ("2 0 2", "3 0 2", 4, "the id 3 comes too early; give task 2 here"),
    ] {
        let error = parse_stg(&FORK.replacen(old, new, 1)).expect_err(new);
        assert!(error.line() == Some(line) && error.to_string().contains(words), "{new}: {error}");
    }
}

#[test]
fn a_cycle_lists_its_tasks() {
    let error = parse_stg(&FORK.replace("3 5 1 0", "3 5 1 1")).unwrap_err();
    let has = |words| error.to_string().contains(words);
    assert!(has("cycle") && has("task \"1\"") && has("task \"3\"") && !has("\"2\""), "{error}");
    assert!(matches!((error.kind(), error.line()), (ErrorKind::Value, Some(3 | 5))));
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for end in 1..FORK.len() {
        let error = parse_stg(&FORK[..end]).unwrap_err();
        assert!(error.to_string().contains("cut short"), "{end}: {error}");
    }
    let path = format!("{}/empty.stg", env!("CARGO_TARGET_TMPDIR"));
    std::fs::write(&path, "").unwrap();
    assert!(read_stg(&path).unwrap_err().to_string().contains("empty.stg: the file has no tasks"));
}

#[test]
fn a_long_chain_is_ordinary() {
    let tasks: String = (1..=100_000).map(|id| format!("{id} 2 1 {}\n", id - 1)).collect();
    let graph = parse_stg(&format!("100000\n0 0 0\n{tasks}100001 0 1 100000")).unwrap();
    assert_eq!(graph.critical_path_cycles(), 2e5);
}
