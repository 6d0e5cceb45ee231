//! What the nodes and edges of a DOT graph mean as tasks and dependencies.

use dvfs::{Edge, Task};

use super::graph::{self, Node};
use crate::error::{Error, check_limit, excerpt, invalid};
use crate::file::MAX_FILE_BYTES;
use crate::graphs::types;

pub(super) fn tasks(nodes: &[Node]) -> Result<Vec<Task>, Error> {
    let has_sizes = nodes.iter().any(|node| node.attributes.number("size").is_some());
    let mut label_bytes = 0_usize;
    let task = |node: &Node| {
        let task = work(node, has_sizes)?.with_name(&*node.name);
        let Some(label) = node.attributes.text("label") else { return Ok(task) };
        // A default label is copied to every node, and may hold the node's name many times.
        let name_bytes = label.matches("\\N").count().saturating_mul(node.name.len());
        label_bytes = name_bytes.saturating_add(label_bytes + label.len());
        check_limit("the graph", label_bytes, MAX_FILE_BYTES, "bytes of labels")?;
        Ok(match as_drawn(label, &node.name).trim() {
            label if label.is_empty() || label == &*node.name => task,
            label => task.with_label(label),
        })
    };
    let tasks = nodes.iter().map(task).collect::<Result<Vec<_>, Error>>()?;
    // Snakemake, Nextflow and Dask label a task with its rule, process or function, and put any details below that.
    let types = types::from_guesses(tasks.iter().map(|task| task.label()?.lines().next()));
    let typed =
        |(task, task_type): (Task, Option<_>)| task_type.into_iter().fold(task, Task::with_type);
    Ok(tasks.into_iter().zip(types).map(typed).collect())
}

fn work(node: &Node, has_sizes: bool) -> Result<Task, Error> {
    let numbers = ["seconds", "cycles", "weight", "size"].map(|name| node.attributes.number(name));
    Ok(match numbers {
        [Some(_), Some(_), ..] => {
            let error = invalid("it has both `seconds` and `cycles`; keep one");
            return Err(error.about(format!("task {:?}", excerpt(&node.name))));
        }
        [Some(seconds), ..] | [_, None, Some(seconds), _] => Task::of_seconds(seconds),
        [_, Some(cycles), ..] | [.., Some(cycles)] => Task::new(cycles),
        _ if is_drawn_without_work(node, has_sizes) => Task::new(0.0),
        _ => Task::untimed(),
    })
}

/// Whether the node is one that a known program draws for something other than a computation.
fn is_drawn_without_work(node: &Node, has_sizes: bool) -> bool {
    /// Dask names a node by a hash of 64 bits, which next to never has fewer digits.
    const HASH_DIGITS: usize = 12;
    let name = &*node.name;
    let [shape, label] = ["shape", "label"].map(|name| node.attributes.text(name));
    let is_simgrid_terminal = has_sizes && matches!(name, "root" | "end");
    let is_nextflow_channel = name
        .strip_prefix(['v', 'p'])
        .is_some_and(|n| n.parse::<u32>().is_ok())
        && matches!((shape, label), (Some("point"), None | Some("")) | (Some("circle"), Some("")));
    let is_dask_value =
        name.len() >= HASH_DIGITS && name.parse::<i64>().is_ok() && shape == Some("box");
    is_simgrid_terminal || is_nextflow_channel || is_dask_value
}

/// The label with its escapes resolved: `\N` is the node's name, and `\n`, `\l` and `\r` end a line.
fn as_drawn(label: &str, name: &str) -> String {
    let (mut drawn, mut characters) = (String::new(), label.chars());
    while let Some(character) = characters.next() {
        match (character == '\\').then(|| characters.next()).flatten() {
            Some('N') => drawn.push_str(name),
            Some('n' | 'l' | 'r') => drawn.push('\n'),
            escaped => drawn.push(escaped.unwrap_or(character)),
        }
    }
    drawn
}

pub(super) fn dependency(edge: &graph::Edge) -> Edge {
    let [delay, bytes, weight, size] =
        ["delay", "bytes", "weight", "size"].map(|name| edge.attributes.number(name));
    // Beside `delay` or `bytes`, a `weight` is Graphviz's own, for the layout.
    let delay = delay.or(weight.filter(|_| bytes.is_none()));
    Edge::new(edge.tail, edge.head)
        .with_delay_seconds(delay.unwrap_or(0.0))
        .with_bytes(bytes.or(size).unwrap_or(0.0))
}
