//! Workflows in WfFormat.

mod amount;
mod edges;
mod flat;
mod implied;
mod listed;
mod machines;
mod model;
mod split;

use std::path::Path;
use std::sync::Arc;

use dvfs::{Task, TaskGraph};
use serde::Deserialize;

use self::model::{Job, Workflow};
use super::errors::graph_error;
use super::types;
use crate::error::{Error, malformed};
use crate::file;
use crate::json::{Document, Unparsed};

/// The clock at which a runtime counts as recorded if the workflow names none: 1 GHz.
pub const WORKFLOW_HERTZ: f64 = 1e9;

/// Reads a WfFormat file, as [`parse_workflow`] describes.
///
/// # Errors
/// If the file cannot be read, is not text, or is larger than
/// [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES); and as for [`parse_workflow`].
pub fn read_workflow(path: impl AsRef<Path>) -> Result<TaskGraph, Error> {
    file::read(path.as_ref(), parse_workflow)
}

/// Reads a recorded workflow in any 1.x version of WfFormat, the JSON of the WfCommons project.
///
/// Tasks keep the file's order. They go by their `id` or, before 1.5, by their `name`, with `_` and
/// the id added if it repeats. A task takes its recorded seconds on a processor of speed 1. On a processor
/// with frequencies it takes them at the clock of the machine that ran it. If the file does not say which machine
/// that was, the mean of its machines' clocks counts; and if it gives no clock, [`WORKFLOW_HERTZ`].
///
/// An edge is a distinct pair from `parents` or `children`, or a file's writer and reader, unless
/// those lists put the reader first. It carries the bytes of the files that the parent writes and the
/// child reads, so give the graph a speed with [`TaskGraph::with_bytes_per_second`] or a [network](TaskGraph::with_network)
/// before you plan it. The graph keeps those [files](TaskGraph::files). A file that no task writes is taken to be on every
/// node from the start.
///
/// A task's [type](Task::task_type) is its `category`. Without one it is its `name`, less a number such as `_ID0000002` at
/// the end, unless all tasks would then differ.
///
/// # Errors
/// For JSON that is invalid or cut short, another schema version, a repeated id, an unknown parent
/// or child, a runtime or file size that is missing or negative, a file that could come from
/// several tasks, and a cycle.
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
    let document = Document::new(text.trim_start_matches('\u{feff}'), "WfFormat");
    let workflow = read_any_version(document)?;
    let writers = workflow.writers();
    let mut parents = listed::parents(document, &workflow.jobs)?;
    implied::add_parents(&workflow, &writers, &mut parents)?;
    let (edges, files) = edges::between(&workflow, &writers, &parents);
    let guesses = workflow.jobs.iter().map(|job| Some(types::without_number(&job.title)));
    let guessed_types = types::from_guesses(guesses);
    let task = |(job, guessed_type): (Job<'_>, Option<Arc<str>>)| {
        let task = Task::of_seconds(job.seconds).with_name(job.name);
        let task_type =
            job.category.filter(|category| !category.is_empty()).map(Arc::from).or(guessed_type);
        job.hertz
            .into_iter()
            .fold(task_type.into_iter().fold(task, Task::with_type), Task::with_recorded_hertz)
    };
    let graph = TaskGraph::new(workflow.jobs.into_iter().zip(guessed_types).map(task), edges);
    graph.and_then(|graph| graph.with_files(files)).map_err(|error| graph_error(&error))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with `schemaVersion`")]
struct Header<'a> {
    #[serde(borrow)]
    schema_version: Option<Unparsed<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `workflow`")]
struct Body<Layout> {
    workflow: Layout,
}

fn read_any_version(document: Document<'_>) -> Result<Workflow<'_>, Error> {
    // A pass of its own, since the version may stand after the tasks.
    let version = amount::shown(document.parse::<Header<'_>>()?.schema_version);
    let minor = version.trim_matches('"').strip_prefix("1.");
    let workflow = match minor.and_then(|minor| minor.split('.').next()?.parse::<u32>().ok()) {
        Some(..5) => flat::read(document, document.parse::<Body<_>>()?.workflow),
        Some(_) => split::read(document, document.parse::<Body<_>>()?.workflow),
        None => {
            let message = format!(
                "`schemaVersion` is {version}; give WfFormat \"1.0\" to \"1.5\", or a later 1.x"
            );
            Err(malformed(message))
        }
    }?;
    if workflow.jobs.is_empty() {
        return Err(malformed("the workflow has no tasks; give 1 or more"));
    }
    Ok(workflow)
}
