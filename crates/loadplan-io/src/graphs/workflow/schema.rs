//! Where each schema version keeps its tasks, runtimes and files.
//!
//! Numbers are held as `Value`s, so that an error can name their task.

use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value;

use super::amount::{amount, shown};
use super::{Job, Sizes, invalid};
use crate::error::excerpt;
use crate::{Error, ErrorKind, json};

pub(super) fn jobs(text: &str) -> Result<Vec<Job>, Error> {
    // A pass of its own, since the version may stand after the tasks.
    let version = json::parse::<Header>(text, "WfFormat")?.schema_version;
    let written = shown(version.as_ref());
    let jobs = match written.trim_matches('"') {
        "1.0" | "1.1" | "1.2" | "1.3" | "1.4" => {
            let Flat { tasks } = json::parse::<Document<_>>(text, "WfFormat")?.workflow;
            tasks.into_iter().map(FlatTask::into_job).collect()
        }
        "1.5" => json::parse::<Document<Split>>(text, "WfFormat")?.workflow.into_jobs(),
        _ => {
            let message = format!("`schemaVersion` is {written}; give WfFormat \"1.0\" to \"1.5\"");
            Err(Error::new(ErrorKind::Format, message))
        }
    }?;
    if jobs.is_empty() {
        return Err(Error::new(ErrorKind::Format, "the workflow has no tasks; give 1 or more"));
    }
    Ok(jobs)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with `schemaVersion`")]
struct Header {
    schema_version: Option<Value>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `workflow`")]
struct Document<Workflow> {
    workflow: Workflow,
}

/// Up to 1.4, a task holds its own runtime and files.
#[derive(Deserialize)]
#[serde(expecting = "an object with `tasks` or `jobs`")]
struct Flat {
    #[serde(alias = "jobs")]
    tasks: Vec<FlatTask>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a task")]
struct FlatTask {
    name: String,
    runtime: Option<Value>,
    runtime_in_seconds: Option<Value>,
    parents: Option<Vec<String>>,
    children: Option<Vec<String>>,
    files: Option<Vec<FlatFile>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a file")]
struct FlatFile {
    name: String,
    link: Link,
    size: Option<Value>,
    size_in_bytes: Option<Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Link {
    #[serde(alias = "Input", alias = "INPUT")]
    Input,
    #[serde(alias = "Output", alias = "OUTPUT")]
    Output,
}

impl FlatTask {
    fn into_job(self) -> Result<Job, Error> {
        let Self { name: id, runtime, runtime_in_seconds, parents, children, files } = self;
        let seconds = renamed(("runtimeInSeconds", runtime_in_seconds), ("runtime", runtime))
            .map_err(|fault| invalid("task", &id, fault))?;
        let (mut inputs, mut outputs) = (Sizes::new(), Sizes::new());
        for FlatFile { name, link, size, size_in_bytes } in files.into_iter().flatten() {
            let sizes = match link {
                Link::Input => &mut inputs,
                Link::Output => &mut outputs,
            };
            renamed(("sizeInBytes", size_in_bytes), ("size", size))
                .and_then(|bytes| agree("size", sizes.insert(name.clone(), bytes), bytes))
                .map_err(|fault| {
                    invalid("task", &id, format!("in the file {:?}, {fault}", excerpt(&name)))
                })?;
        }
        Ok(Job { id, seconds, parents, children, inputs, outputs })
    }
}

/// A number that 1.4 renamed. Converted files may keep the old field beside the new one.
fn renamed(new: (&str, Option<Value>), old: (&str, Option<Value>)) -> Result<f64, String> {
    match (&new.1, &old.1) {
        (Some(value), _) => amount(new.0, Some(value)),
        (_, Some(value)) => amount(old.0, Some(value)),
        _ => amount(&format!("{}` or `{}", new.0, old.0), None),
    }
}

/// An entry may repeat, but not with another number.
fn agree(field: &str, earlier: Option<f64>, value: f64) -> Result<(), String> {
    match earlier.filter(|&earlier| earlier != value) {
        Some(earlier) => Err(format!("`{field}` is both {earlier:?} and {value:?}; keep one")),
        None => Ok(()),
    }
}

/// From 1.5, tasks, files and runtimes are three lists, joined by id.
#[derive(Deserialize)]
#[serde(expecting = "an object with `specification` and `execution`")]
struct Split {
    specification: Specification,
    execution: Option<Execution>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `tasks`")]
struct Specification {
    tasks: Vec<SplitTask>,
    files: Option<Vec<SplitFile>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a task")]
struct SplitTask {
    id: String,
    parents: Option<Vec<String>>,
    children: Option<Vec<String>>,
    input_files: Option<Vec<String>>,
    output_files: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a file")]
struct SplitFile {
    id: String,
    size_in_bytes: Option<Value>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `tasks`")]
struct Execution {
    tasks: Vec<Run>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a task")]
struct Run {
    id: String,
    runtime_in_seconds: Option<Value>,
}

impl Split {
    fn into_jobs(self) -> Result<Vec<Job>, Error> {
        let Specification { tasks, files } = self.specification;
        let files = files.into_iter().flatten().map(|file| (file.id, file.size_in_bytes));
        let bytes = by_id("file", "sizeInBytes", files)?;
        let runs = self.execution.map_or(Vec::new(), |execution| execution.tasks);
        let entries = runs.iter().map(|run| (run.id.clone(), run.runtime_in_seconds.clone()));
        let runtimes = by_id("task", "runtimeInSeconds", entries)?;
        let job = |SplitTask { id, parents, children, input_files, output_files }| {
            let Some(&seconds) = runtimes.get(&id) else {
                let message =
                    "its runtime is missing; give `runtimeInSeconds` in `execution.tasks`";
                return Err(invalid("task", &id, message));
            };
            let sized = |file: String| match bytes.get(&file) {
                Some(&size) => Ok((file, size)),
                None => {
                    let message = format!(
                        "the size of the file {:?} is missing; give `sizeInBytes` in `specification.files`",
                        excerpt(&file)
                    );
                    Err(invalid("task", &id, message))
                }
            };
            let [inputs, outputs] = [input_files, output_files]
                .map(|files| files.into_iter().flatten().map(sized).collect::<Result<_, _>>());
            Ok(Job { id, seconds, parents, children, inputs: inputs?, outputs: outputs? })
        };
        let jobs = tasks.into_iter().map(job).collect::<Result<Vec<_>, _>>()?;
        let ids: HashSet<_> = jobs.iter().map(|job| &job.id).collect();
        // A repeated id hides the task that it replaced, and has a better message of its own.
        if ids.len() == jobs.len()
            && let Some(run) = runs.iter().find(|run| !ids.contains(&run.id))
        {
            let message = "it ran, but is not in `specification.tasks`; add it or remove its run";
            return Err(invalid("task", &run.id, message));
        }
        Ok(jobs)
    }
}

fn by_id(
    noun: &str,
    field: &str,
    entries: impl Iterator<Item = (String, Option<Value>)>,
) -> Result<HashMap<String, f64>, Error> {
    let mut numbers = HashMap::new();
    for (id, value) in entries {
        amount(field, value.as_ref())
            .and_then(|number| agree(field, numbers.insert(id.clone(), number), number))
            .map_err(|fault| invalid(noun, &id, fault))?;
    }
    Ok(numbers)
}
