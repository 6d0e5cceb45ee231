//! Graphs in DOT. The ignored tests compare with Graphviz, and need Debian's `graphviz` and
//! `graphviz-doc`.
use std::io::Write;
use std::ops::Range;
use std::process::{Command, Stdio};

use crate::dice::Dice;
use dvfs::{Edge, Processor, Task, TaskGraph};
use loadplan_core::Budget;
use loadplan_io::{ErrorKind, parse_dot};

/// The tasks' names, and then the edges as `parent>child`.
fn outline(body: &str) -> String {
    let graph = parse_dot(&format!("digraph {{ {body} }}")).unwrap();
    let name = |task: usize| graph.tasks()[task].name().unwrap().to_owned();
    let edges = graph.edges().map(|edge| format!("{}>{}", name(edge.parent()), name(edge.child())));
    Vec::from_iter((0..graph.tasks().len()).map(name).chain(edges)).join(" ")
}

fn cycles(graph: &TaskGraph) -> Vec<Option<f64>> {
    graph.tasks().iter().map(|task| task.has_time().then(|| task.cycles())).collect()
}

#[test]
fn every_spelling_of_a_graph_gives_that_graph() {
    let tasks = [("a", 2.0), ("b", 3.0), ("c", 3.0)]
        .map(|(name, seconds)| Task::of_seconds(seconds).with_name(name));
    let edges = [1, 2].map(|child| Edge::new(0, child).with_delay_seconds(0.5));
    let expected = TaskGraph::new(tasks, edges).unwrap();
    for text in [
        "digraph \"g\" {\r\n\ta\t[Weight=2];\r\n\tb\t[Weight=3];\r\n\ta -> b\t[Weight=0.5];\r\n\tc [Weight=3]\r\n a -> c [Weight=.5,x=-1]}",
        "\u{feff}digraph { rankdir=LR; \"a\" [seconds=\"2e0\", tooltip=\"{{{\\\"{\"] node [weight=3] edge [delay=0.5] a:s -> b //\ta -> d\n # a -> e\n { a -> c /* -> f */ } }",
        "strict digraph { subgraph x { node [weight=2] a } node [cycles=3000000000] a -> b [weight=9] a -> c [delay=0.5 weight=7] a -> b [weight=0.5] }",
        "Digraph { a [weight=2] NODE [weight=3]; Edge [weight=.5]; GRAPH [size=\"7,7\"] a:p:n -> {b c} };",
        "digraph { a, b, c [weight=3] [color=red;] a [label=\"\\N\" weight=\"\\\n2\"] <a> -> b, \"\" + \"c\" [delay=0.5] }",
        "digraph { a [seconds=2 size=9] node [seconds=3] a -> b [key=k] a -> c [key=k delay=0.5] a -> b [key=k delay=0.5] }",
    ] {
        assert_eq!(parse_dot(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn names_are_those_that_graphviz_reads() {
    for (body, expected) in [
        ("_a a zählen zöhlen 任务 nodes", "_a a zählen zöhlen 任务 nodes"),
        (r#""src\a.c" "srca.c" "a\\" "say \"hi\"" "node""#, r#"src\a.c srca.c a\\ say "hi" node"#),
        ("\"long\\\nname\" \"long\\\r\nname\" longname", "longname"),
        ("1 1.0 01 -1 .5 1->-1", "1 1.0 01 -1 .5 1>-1"),
        ("<<b>x</b>> \"//y\" \"/*\" z", "<b>x</b> //y /* z"),
    ] {
        assert_eq!(outline(body), expected, "{body}");
    }
}

#[test]
fn an_edge_to_a_subgraph_goes_to_each_of_its_nodes() {
    for (body, expected) in [
        ("{a b} -> {c {d}} -> e", "a b c d e a>c a>d b>c b>d c>e d>e"),
        ("a -> subgraph { b -> c }", "a b c b>c a>b a>c"),
        ("subgraph s { a } b -> subgraph s { c }", "a b c b>a b>c"),
        ("{ subgraph s { a } } b -> subgraph s { c }", "a b c b>c"),
        ("a -> {} -> b; a -> {b b}; a -> b", "a b a>b a>b"),
    ] {
        assert_eq!(outline(body), expected, "{body}");
    }
}

#[test]
fn defaults_hold_for_new_nodes_within_their_subgraph() {
    let text = r#"digraph {
        a; node [cycles=1]; a; b
        subgraph s { node [cycles=2]; b; c } subgraph t { d }
        node [cycles=3]; subgraph s { e } subgraph t { f } g [cycles=""]
    }"#;
    let expected = [None, Some(1.0), Some(2.0), Some(1.0), Some(2.0), Some(3.0), None];
    assert_eq!(cycles(&parse_dot(text).unwrap()), expected);
}

#[test]
fn sizes_are_flops_and_bytes_as_daggen_and_simgrid_write_them() {
    let text = r#"digraph G {
        1 [size="4e9", alpha="0.08"]
        1 -> 2 [size ="8388608"]
        2 [size="50"]; 2 -> end [size="-1"]; root -> 1; 2 -> 3
    }"#;
    let graph = parse_dot(text).unwrap();
    assert_eq!(cycles(&graph), [Some(4e9), Some(50.0), Some(0.0), Some(0.0), None]);
    assert_eq!(Vec::from_iter(graph.edges().map(|edge| edge.bytes())), [8388608.0, 0.0, 0.0, 0.0]);
    assert_eq!(cycles(&parse_dot("digraph { root -> end }").unwrap()), [None, None]);
}

#[test]
fn channels_and_values_take_no_time_and_other_drawn_nodes_have_none_yet() {
    let nextflow = r#"v0 [shape=point,label=""] v1 [label="align"] v2 [shape=circle,label=""] v3 [shape=point]"#;
    let dask = r#""-6432155901233742310" [label="(0, 1)" shape=box] 816620315487224390 [label=sum shape=circle]"#;
    let others = r#"7 [shape=box label=""] a [shape=point]"#;
    let graph = parse_dot(&format!("digraph {{ {nextflow} {dask} {others} }}")).unwrap();
    assert_eq!(
        cycles(&graph),
        [Some(0.0), None, Some(0.0), Some(0.0), Some(0.0), None, None, None]
    );
    let processors = [Processor::of_kind("cpu")];
    let error = dvfs::min_makespan(&graph, &processors, &Budget::default()).unwrap_err();
    assert!(error.to_string().contains("read_task_times"), "{error}");
}

#[test]
fn labels_are_kept_as_they_are_drawn() {
    let text = r#"digraph { node [label="\N"]
        0 [label="align\nsample: A\l"]; 1; 2 [label="job \N\\n"]; 3 [label=""]
        4 [label=<<table><tr><td><b>sort</b></td></tr> <tr><td>in.txt</td></tr></table>>]
    }"#;
    let graph = parse_dot(text).unwrap();
    let expected = [Some("align\nsample: A"), None, Some("job 2\\n"), None, Some("sort\nin.txt")];
    assert_eq!(Vec::from_iter(graph.tasks().iter().map(Task::label)), expected);
}

#[test]
fn faults_are_named_with_their_line() {
    for (text, complaint) in [
        (
            "\n// nothing yet\n",
            "line 3: the end of the text cannot be read as DOT: start the text with `digraph {`",
        ),
        ("digraph {\n a [weight=-1] }", "line 2, task \"a\": `weight` is \"-1\""),
        ("digraph { node [size=big] }", "every node: `size` is \"big\""),
        ("digraph { a -> b [bytes=\"1,5\"] }", "the edge from \"a\" to \"b\": `bytes` is \"1,5\""),
        (
            "digraph { a -> {b} [wieght=2] }",
            "to a subgraph: an edge has no `wieght`; did you mean `weight`?",
        ),
        ("digraph { a -> b [comm_cost=2] }", "no `comm_cost`; did you mean `delay`?"),
        ("digraph { a -> b [dataSize=\"5 MB\"] }", "did you mean `bytes`?"),
        ("digraph { edge [seconds=2] }", "did you mean `delay`?"),
        ("digraph { a [seconds=1 cycles=2] }", "task \"a\": it has both `seconds` and `cycles`"),
        ("digraph { a -> b -> a }", "cycle, so none of them can start: task \"a\"; task \"b\""),
        ("Graph { a -- b }", "no direction"),
        ("digraph { a -- b }", "no direction"),
        (
            "digraph {\n a [weight=1e9]\n}",
            "line 2: \"1e9]\" cannot be read as DOT: DOT would split",
        ),
        ("digraph { 1a }", "would split"),
        ("digraph { task-1 -> b }", "\"task-1 -> b }\" cannot be read as DOT: DOT would split"),
        ("digraph { a -> map-reduce }", "would split"),
        ("digraph { v1.2 }", "would split"),
        ("digraph { 2024-01-02 }", "would split"),
        ("digraph { a -> edge }", "\"edge }\" cannot be read as DOT: write a task's name here"),
        ("digraph { node -> a }", "as a task's name, it needs quotes"),
        ("digraph { a\u{a0}-> b }", "write a task's name here"),
        ("digraph { a [weight] }", "write attributes as `[name=value"),
        (
            "digraph {\n a [label=\"x]\n b\n}",
            "line 2: \"\\\"x]\" cannot be read as DOT: this string does not close",
        ),
        ("digraph { a [label=<<b>] }", "this HTML string does not close"),
        ("digraph { a /* b }", "this comment does not close"),
        ("digraph { a -> b", "cut short"),
        ("digraph { a } digraph { b }", "give one graph"),
    ] {
        let message = parse_dot(text).expect_err(text).to_string();
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn short_texts_for_huge_graphs_are_refused() {
    let group =
        |prefix: &str, count: usize| String::from_iter((0..count).map(|n| format!("{prefix}{n} ")));
    for (body, limit) in [
        ("subgraph { \"}\" /* } */ ".repeat(100_000), "200 levels of subgraphs"),
        ("a -> {".repeat(100_000), "200 levels of subgraphs"),
        (format!("{{{}}} -> {{{}}}", group("a", 50_000), group("b", 50_000)), "10000000 edges"),
        (
            format!("{} [label=\"{}\"]", "n".repeat(100_000), "\\N".repeat(100_000)),
            "bytes of labels",
        ),
    ] {
        let error = parse_dot(&format!("digraph {{ {body} }}")).unwrap_err();
        assert!(
            error.kind() == ErrorKind::TooLarge && error.to_string().contains(limit),
            "{error}"
        );
    }
    assert_eq!(outline(&format!("a -> {}b{}", "{".repeat(200), "}".repeat(200))), "a b a>b");
    // This would take 2.5 billion steps if opening a subgraph again cost as much as its nodes.
    let reopened =
        format!("subgraph s {{{}}} {}", group("a", 50_000), "subgraph s {} -> {} ".repeat(50_000));
    assert_eq!(parse_dot(&format!("digraph {{ {reopened} }}")).unwrap().tasks().len(), 50_000);
}

#[test]
fn damaged_graphs_give_a_graph_or_an_error_with_its_line() {
    let mut read = 0;
    for seed in 0..2_000 {
        let mut dice = Dice(seed);
        let text = random_graph(&mut dice);
        assert!(parse_dot(&text).is_ok(), "{text}");
        let text = damaged(&text, &mut dice);
        match parse_dot(&text) {
            Ok(_) => read += 1,
            Err(error) => {
                assert!(error.line().is_some() || error.to_string().contains("cycle"), "{text}");
            }
        }
    }
    assert!((200..1_800).contains(&read), "{read}");
}

/// An acyclic graph that may use any part of the grammar.
fn random_graph(dice: &mut Dice) -> String {
    let header = dice.pick(&[
        "digraph",
        "DiGraph g",
        "strict digraph",
        "/**/digraph \"a b\"",
        "# 1\ndigraph 1",
    ]);
    format!("{header} {{{}}}\n", random_statements(dice, 0..16, !header.starts_with("strict")))
}

/// Statements about the nodes with these ranks. Edges lead from lower ranks to higher ones.
fn random_statements(dice: &mut Dice, ranks: Range<usize>, has_keys: bool) -> String {
    let statement = |dice: &mut Dice| {
        let (number, middle) =
            (dice.pick(&["1", "2.", ".5", "\"3e2\"", "\"\""]), ranks.start + ranks.len() / 2);
        let extra = dice.pick(&["", ",", "; color=red", "][label=<a<b>\"</b>>", " x=\"]\\\"\""]);
        let key = if has_keys { dice.pick(&["", "", "key=1 ", "key=2 "]) } else { "" };
        let body = match dice.below(if ranks.len() > 1 { 8 } else { 4 }) {
            0 => format!("{} [cycles={number}{extra}]", dice.pick(&["node", "Node", "graph"])),
            1 => format!("{} [delay={number}{extra}]", dice.pick(&["edge", "EDGE"])),
            2 => dice.pick(&["rank=same", "\"a\" = -1"]).into(),
            3 => format!("{} [cycles={number}{extra}]", random_node(dice, ranks.clone())),
            4 => random_operand(dice, ranks.start..middle, has_keys),
            _ => {
                let [tail, head] = [ranks.start..middle, middle..ranks.end]
                    .map(|ranks| random_operand(dice, ranks, has_keys));
                let last = if ranks.len() == 16 { dice.pick(&["", "->last"]) } else { "" };
                format!(
                    "{tail}->{head}{last} {}",
                    dice.pick(&[String::new(), format!("[{key}delay={number}{extra}]")])
                )
            }
        };
        body + dice.pick(&[" ", ";", "\n", "\r\n\t", " // a -> b\n", " /* { */ ", " # \"\n"])
    };
    (0..dice.below(2 + ranks.len() / 2)).map(|_| statement(dice)).collect()
}

fn random_operand(dice: &mut Dice, ranks: Range<usize>, has_keys: bool) -> String {
    let named = format!("subgraph s{}_{}", ranks.start, ranks.end);
    match dice.below(5) {
        0 => random_node(dice, ranks),
        1 => format!("{}, {}", random_node(dice, ranks.clone()), random_node(dice, ranks)),
        _ => format!(
            "{} {{{}}}",
            dice.pick(&["", "SubGraph", &named, &named]),
            random_statements(dice, ranks, has_keys)
        ),
    }
}

fn random_node(dice: &mut Dice, ranks: Range<usize>) -> String {
    let spellings = [
        "#",
        "-#.",
        "_#",
        "ä#",
        "\"ä#\"",
        "\"a\\b#\"",
        "\"ä\\\n#\"",
        "\"_\"+\"#\"",
        "<_#>",
        "\"#\\\\\"",
    ];
    let name =
        dice.pick(&spellings).replace('#', &(ranks.start + dice.below(ranks.len())).to_string());
    name + dice.pick(&["", "", "", ":p", ":\"p q\":ne"])
}

fn damaged(text: &str, dice: &mut Dice) -> String {
    let mut characters = Vec::from_iter(text.chars());
    let at = dice.below(characters.len());
    let insertion = dice.pick(&Vec::from_iter("\"\\{}[]<>-+=:;,./*# \n1aé".chars()));
    match dice.below(3) {
        0 => drop(characters.remove(at)),
        1 => characters.insert(at, insertion),
        _ => characters[at] = insertion,
    }
    characters.into_iter().collect()
}

/// Each task's name and cycles, in order, and each edge's ends and delay, sorted.
type Contents = (Vec<(String, Option<f64>)>, Vec<(usize, usize, f64)>);

fn contents(graph: &TaskGraph) -> Contents {
    let names = graph.tasks().iter().map(|task| task.name().unwrap().to_owned());
    let mut edges = Vec::from_iter(
        graph.edges().map(|edge| (edge.parent(), edge.child(), edge.delay_seconds())),
    );
    edges.sort_by(|a, b| a.partial_cmp(b).unwrap());
    (names.zip(cycles(graph)).collect(), edges)
}

/// What `gvpr` reads, unless it complains, or finds anything but one acyclic digraph.
fn read_by_graphviz(text: &str) -> Option<TaskGraph> {
    const PROGRAM: &str = r#"
        BEG_G { printf("G\037%d\036", isDirect($G)) }
        N { printf("N\037%s\037%s\036", $.name, hasAttr($, "cycles") ? aget($, "cycles") : "") }
        E { printf("E\037%s\037%s\037%s\037%s\036", $.tail.name, $.head.name,
            hasAttr($, "delay") ? aget($, "delay") : "", hasAttr($, "weight") ? aget($, "weight") : "") }"#;
    let mut gvpr = Command::new("gvpr");
    let gvpr =
        gvpr.arg(PROGRAM).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut gvpr = gvpr.spawn().expect("install `graphviz`");
    // It stops reading at a syntax error, which its complaint then shows.
    let _ = gvpr.stdin.take().unwrap().write_all(text.as_bytes());
    let output = gvpr.wait_with_output().unwrap();
    let printed = String::from_utf8(output.stdout).unwrap();
    let records = Vec::from_iter(
        printed.split_terminator('\x1e').map(|line| Vec::from_iter(line.split('\x1f'))),
    );
    let of_kind = |kind: &'static str| records.iter().filter(move |record| record[0] == kind);
    if !output.stderr.is_empty() || !of_kind("G").map(|graph| graph[1]).eq(["1"]) {
        return None;
    }
    let task = |node: &Vec<&str>| {
        node[2].trim().parse().map_or(Task::untimed(), Task::new).with_name(node[1])
    };
    let index = |name: &str| of_kind("N").position(|node| node[1] == name).unwrap();
    let edge = |edge: &Vec<&str>| {
        let delay = edge[3].trim().parse().or(edge[4].trim().parse()).unwrap_or(0.0);
        Edge::new(index(edge[1]), index(edge[2])).with_delay_seconds(delay)
    };
    TaskGraph::new(of_kind("N").map(task), of_kind("E").map(edge)).ok()
}

#[test]
#[ignore = "needs graphviz and graphviz-doc"]
fn graphviz_agrees_on_its_own_examples() {
    let find = ["/usr/share/doc/graphviz", "-name", "*.gv", "-o", "-name", "*.gv.gz"];
    let paths =
        String::from_utf8(Command::new("find").args(find).output().unwrap().stdout).unwrap();
    let mut compared = 0;
    for path in paths.lines() {
        let bytes = Command::new("zcat").args(["-f", path]).output().unwrap().stdout;
        let Ok(text) = String::from_utf8(bytes) else { continue };
        let (ours, theirs) = (parse_dot(&text), read_by_graphviz(&text));
        assert_eq!(
            ours.as_ref().ok().map(contents),
            theirs.as_ref().map(contents),
            "{path}: {:?}",
            ours.as_ref().err()
        );
        compared += usize::from(theirs.is_some());
    }
    println!("{compared} acyclic digraphs among {} files", paths.lines().count());
    assert!(compared >= 30, "install `graphviz-doc`");
}

#[test]
#[ignore = "needs graphviz"]
fn graphviz_agrees_on_random_and_damaged_graphs() {
    for seed in 0..1_000 {
        let mut dice = Dice(seed);
        let text = random_graph(&mut dice);
        assert_eq!(
            Some(contents(&parse_dot(&text).unwrap())),
            read_by_graphviz(&text).as_ref().map(contents),
            "{text}"
        );

        let text = damaged(&text, &mut dice);
        match (parse_dot(&text), read_by_graphviz(&text)) {
            // Graphviz's one complaint that is of no account is a `;` after the graph.
            (Ok(_), None) => assert!(text.trim_end().ends_with(';'), "{text}"),
            (Ok(ours), Some(theirs)) => assert_eq!(contents(&ours), contents(&theirs), "{text}"),
            (Err(error), Some(_)) => {
                let is_slip = ["would split", "does not close", "has ended"]
                    .iter()
                    .any(|words| error.to_string().contains(words));
                assert!(is_slip || error.kind() == ErrorKind::Value, "{error}\n{text}");
            }
            (Err(_), None) => {}
        }
    }
}

#[test]
fn labels_that_repeat_give_types() {
    let types_of = |text| {
        let graph = parse_dot(text).unwrap();
        Vec::from_iter(graph.tasks().iter().map(|task| task.task_type().unwrap_or("-"))).join(" ")
    };
    let rules =
        r#"digraph { 0 [label="map\nsample: A"]; 1 [label="map\nsample: B"]; 2 [label=all]; 3 }"#;
    assert_eq!(types_of(rules), "map map all -");
    assert_eq!(types_of("digraph { 0 [label=load]; 1 [label=train] }"), "- -");
}
