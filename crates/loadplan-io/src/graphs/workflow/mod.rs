//! Workflows in WfFormat.

mod amount;
mod edges;
mod schema;

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use dvfs::{Task, TaskGraph};

use super::graph_error;
use crate::error::excerpt;
use crate::{Error, ErrorKind, file};

/// The clock speed at which a workflow's runtimes count as recorded: 1 GHz.
///
/// For a run on other machines, pass their speed over this to [`TaskGraph::with_cycles_times`].
pub const WORKFLOW_HERTZ: f64 = 1e9;

/// Reads a WfFormat file, as [`parse_workflow`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than
/// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse_workflow`].
pub fn read_workflow(path: impl AsRef<Path>) -> Result<TaskGraph, Error> {
    file::read(path.as_ref(), parse_workflow)
}

/// Reads a recorded workflow in WfFormat 1.0 to 1.5, the JSON of the WfCommons project.
///
/// Tasks keep the file's order, and are named as `parents` refers to them. A task's cycles are its
/// seconds times [`WORKFLOW_HERTZ`]. An edge is a distinct pair from `parents` or `children`, and
/// carries the bytes of the files that the parent writes and the child reads.
///
/// # Errors
/// For JSON that is invalid or cut short, another schema version, a repeated id, an unknown parent
/// or child, a runtime or file size that is missing or negative, and a cycle.
///
/// # Example
/// ```
/// let graph = loadplan_io::parse_workflow(
///     r#"{"schemaVersion": "1.4", "workflow": {"tasks": [
///         {"name": "load", "runtimeInSeconds": 2, "parents": []},
///         {"name": "train", "runtimeInSeconds": 3, "parents": ["load"]}]}}"#,
/// )?;
/// assert_eq!(graph.critical_path_cycles(), 5e9);
/// # Ok::<(), loadplan_io::Error>(())
/// ```
pub fn parse_workflow(text: &str) -> Result<TaskGraph, Error> {
    let jobs = schema::jobs(text.trim_start_matches('\u{feff}'))?;
    let edges = edges::between(&jobs, &parents(&jobs)?);
    let task = |job: Job| Task::new(job.seconds * WORKFLOW_HERTZ).with_name(job.id);
    TaskGraph::new(jobs.into_iter().map(task), edges).map_err(|error| graph_error(&error))
}

/// A task in the terms that all schema versions share.
struct Job {
    id: String,
    seconds: f64,
    parents: Option<Vec<String>>,
    children: Option<Vec<String>>,
    inputs: Sizes,
    outputs: Sizes,
}

/// Bytes by file name. Ordered, so that sums round alike on every run.
type Sizes = BTreeMap<String, f64>;

/// Each job's distinct parents, sorted.
fn parents(jobs: &[Job]) -> Result<Vec<Vec<usize>>, Error> {
    // Links under some other key must not pass for a bag of independent tasks.
    if jobs.len() > 1 && jobs.iter().all(|job| job.parents.is_none() && job.children.is_none()) {
        let message = "no task has `parents` or `children`; if none waits, write `\"parents\": []`";
        return Err(Error::new(ErrorKind::Format, message));
    }
    let mut places = HashMap::new();
    for (place, job) in jobs.iter().enumerate() {
        if let Some(first) = places.insert(&job.id, place) {
            let (first, second) = (first + 1, place + 1);
            let message = format!(
                "entries {first} and {second} of the task list are both called this; rename one"
            );
            return Err(invalid("task", &job.id, message));
        }
    }
    let mut parents = vec![Vec::new(); jobs.len()];
    for (place, job) in jobs.iter().enumerate() {
        let find = |field: &str, id: &String| {
            places.get(id).copied().ok_or_else(|| {
                let message = format!(
                    "`{field}` holds {:?}, which is no task; give a task's `id`, or its `name` before schema 1.5",
                    excerpt(id)
                );
                invalid("task", &job.id, message)
            })
        };
        for parent in job.parents.iter().flatten() {
            parents[place].push(find("parents", parent)?);
        }
        for child in job.children.iter().flatten() {
            parents[find("children", child)?].push(place);
        }
    }
    for list in &mut parents {
        list.sort_unstable();
        list.dedup();
    }
    Ok(parents)
}

/// An error about a task or a file.
fn invalid(noun: &str, id: &str, message: impl std::fmt::Display) -> Error {
    // Generated ids share a long start, so the end is what tells them apart.
    let end = &id[id.ceil_char_boundary(id.len().saturating_sub(200))..];
    let dots = if end.len() < id.len() { "…" } else { "" };
    Error::new(ErrorKind::Value, message).about(format!("{noun} {dots}{end:?}"))
}
