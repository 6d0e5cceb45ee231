//! Task graphs in Graphviz's DOT language.

mod attributes;
mod graph;
mod statements;
mod syntax;
mod tasks;

use std::path::Path;

use dvfs::TaskGraph;

use crate::error::{Error, check_limit, invalid};
use crate::file;

/// Reading takes up to about 40 times as much memory as the text.
const MAX_BYTES: usize = 64 << 20;

/// Reads a DOT file, as [`parse_dot`] describes.
///
/// # Errors
/// If the file cannot be read or is not text; and as for [`parse_dot`].
pub fn read_dot(path: impl AsRef<Path>) -> Result<TaskGraph, Error> {
    file::read(path.as_ref(), parse_dot)
}

/// Reads a `digraph` as Graphviz does. Its nodes are tasks, named and ordered as they first appear.
///
/// | Attribute | Of a node | Of an edge |
/// | --- | --- | --- |
/// | `seconds`, `cycles` | its time at speed 1, or its cycles | |
/// | `delay`, `bytes` | | its delay in seconds, and the data that it carries |
/// | `weight` | as `seconds` | as `delay` |
/// | `size` | as `cycles` | as `bytes` |
/// | `label` | its [label](dvfs::Task::label), whose first line is its [type](dvfs::Task::task_type) unless all those lines differ | |
///
/// Other attributes are passed over. A task without a time needs one from
/// [`read_task_times`](crate::read_task_times) before the graph can be planned.
///
/// # Errors
/// For faulty syntax, a name such as `task-1` that DOT would split, an undirected graph, a negative
/// number, a cycle, or a text over 64 MiB or nested over 200 deep.
///
/// # Example
/// ```
/// let graph = loadplan_io::parse_dot("digraph { node [seconds=2]; a -> {b c} [delay=0.5] }")?;
/// assert_eq!((graph.tasks()[2].name(), graph.edges().len()), (Some("c"), 2));
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_dot(text: &str) -> Result<TaskGraph, Error> {
    check_limit("the graph", text.len(), MAX_BYTES, "bytes of DOT")?;
    let graph = statements::read(text)?;
    // Every number and size has been checked by now, so only a cycle can be at fault.
    TaskGraph::new(tasks::tasks(&graph.nodes)?, graph.edges.iter().map(tasks::dependency))
        .map_err(invalid)
}
