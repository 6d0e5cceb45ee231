//! Up to 1.4, a task holds its runtime and its files.

use std::borrow::Cow;
use std::collections::HashMap;

use itertools::Itertools;
use serde::Deserialize;

use super::amount::{agree, amount};
use super::machines::Clocks;
use super::model::{Job, Workflow, fault_in, quoted};
use crate::error::Error;
use crate::json::{Document, Name, Unparsed};

#[derive(Deserialize)]
#[serde(expecting = "an object with `tasks` or `jobs`")]
pub(super) struct Layout<'a> {
    #[serde(borrow, alias = "jobs")]
    tasks: Unparsed<'a>,
    #[serde(borrow)]
    machines: Option<Unparsed<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a task", bound = "'de: 'a")]
struct Task<'a> {
    name: Name<'a>,
    id: Option<Name<'a>>,
    category: Option<Name<'a>>,
    runtime: Option<Unparsed<'a>>,
    runtime_in_seconds: Option<Unparsed<'a>>,
    parents: Option<Unparsed<'a>>,
    children: Option<Unparsed<'a>>,
    files: Option<Unparsed<'a>>,
    #[serde(alias = "machines")]
    machine: Option<Unparsed<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a file", bound = "'de: 'a")]
struct File<'a> {
    name: Name<'a>,
    path: Option<Name<'a>>,
    link: Link,
    size: Option<Unparsed<'a>>,
    size_in_bytes: Option<Unparsed<'a>>,
}

#[derive(Clone, Copy, Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "lowercase")]
enum Link {
    #[serde(alias = "Input", alias = "INPUT")]
    Input,
    #[serde(alias = "Output", alias = "OUTPUT")]
    Output,
}

/// The files that have been seen so far, with their indices.
#[derive(Default)]
struct Files<'a> {
    /// By path and name together.
    indices: HashMap<Cow<'a, str>, usize>,
    /// The files that have a `path`, by their bare name.
    with_path: HashMap<Cow<'a, str>, Vec<usize>>,
}

pub(super) fn read<'a>(document: Document<'a>, layout: Layout<'a>) -> Result<Workflow<'a>, Error> {
    let (mut workflow, mut known) = (Workflow::default(), Files::default());
    let clocks = Clocks::read(document, layout.machines)?;
    document.for_each(Some(layout.tasks), |task| {
        workflow.add(job(document, task, &clocks, &mut known)?)
    })?;
    workflow.files.resize(known.indices.len(), Cow::default());
    known.indices.into_iter().for_each(|(name, index)| workflow.files[index] = name);
    supply_missing_paths(&mut workflow, &known.with_path)?;
    tell_namesakes_apart(&mut workflow.jobs);
    Ok(workflow)
}

fn job<'a>(
    document: Document<'a>,
    task: Task<'a>,
    clocks: &Clocks,
    known: &mut Files<'a>,
) -> Result<Job<'a>, Error> {
    let Task { name: Name(name), parents, children, .. } = task;
    let seconds = renamed(("runtimeInSeconds", task.runtime_in_seconds), ("runtime", task.runtime))
        .map_err(|fault| fault_in("task", &name, fault))?;
    let (mut inputs, mut outputs, mut sizes) = (Vec::new(), Vec::new(), HashMap::new());
    document.for_each(task.files, |file: File<'a>| {
        let (whole_name, index) = known.find(file.path, file.name);
        let about = |fault| {
            fault_in("task", &name, format!("in the file {}, {fault}", quoted(&whole_name)))
        };
        let bytes =
            renamed(("sizeInBytes", file.size_in_bytes), ("size", file.size)).map_err(about)?;
        match file.link {
            Link::Input => inputs.push(index),
            Link::Output => outputs.push((index, bytes)),
        }
        agree("size", sizes.insert((index, file.link), bytes), bytes).map_err(about)
    })?;
    let aliases = task.id.into_iter().map(|id| id.0).collect();
    let hertz = clocks.of(task.machine);
    let (category, title) = (task.category.map(|category| category.0), name.clone());
    Ok(Job { name, aliases, category, title, seconds, hertz, parents, children, inputs, outputs })
}

impl<'a> Files<'a> {
    /// A file's whole name, and its index.
    fn find(&mut self, path: Option<Name<'a>>, Name(name): Name<'a>) -> (Cow<'a, str>, usize) {
        let next = self.indices.len();
        let Some(Name(path)) = path.filter(|path| !path.0.is_empty()) else {
            return (name.clone(), *self.indices.entry(name).or_insert(next));
        };
        let whole = format!("{}/{}", path.trim_end_matches('/'), name.trim_start_matches('/'));
        let index = *self.indices.entry(whole.clone().into()).or_insert(next);
        self.with_path.entry(name).or_default().extend((index == next).then_some(index));
        (whole.into(), index)
    }
}

/// A number that 1.4 renamed. Converted files may keep the old field beside the new one.
fn renamed(
    new: (&str, Option<Unparsed<'_>>),
    old: (&str, Option<Unparsed<'_>>),
) -> Result<f64, String> {
    match (new.1, old.1) {
        (Some(value), _) => amount(new.0, Some(value)),
        (_, Some(value)) => amount(old.0, Some(value)),
        _ => amount(&format!("{}` or `{}", new.0, old.0), None),
    }
}

/// `path` is optional, so a bare name stands for the file of that name if there is just one.
fn supply_missing_paths(
    Workflow { jobs, files }: &mut Workflow<'_>,
    with_path: &HashMap<Cow<'_, str>, Vec<usize>>,
) -> Result<(), Error> {
    let mut is_written = vec![false; files.len()];
    jobs.iter().flat_map(|job| &job.outputs).for_each(|&(file, _)| is_written[file] = true);
    let (mut meanings, mut is_unclear) = (Vec::new(), Vec::new());
    for (file, name) in files.iter().enumerate() {
        let namesakes = with_path.get(name).map_or(&[][..], Vec::as_slice);
        meanings.push(if let [only] = *namesakes { only } else { file });
        let could_be_written = namesakes.iter().any(|&namesake| is_written[namesake]);
        is_unclear.push(namesakes.len() > 1 && could_be_written && !is_written[file]);
    }
    for job in jobs {
        if let Some(&file) = job.inputs.iter().find(|&&file| is_unclear[file]) {
            let file = quoted(&files[file]);
            let message =
                format!("it reads the file {file}, which several paths hold; give its `path`");
            return Err(fault_in("task", &job.name, message));
        }
        for file in job.inputs.iter_mut().chain(job.outputs.iter_mut().map(|(file, _)| file)) {
            *file = meanings[*file];
        }
        job.sort_files();
    }
    Ok(())
}

/// Adds the id to each name that repeats, as the format's own migration tool does. Names repeat because Nextflow names a
/// task after its process.
fn tell_namesakes_apart(jobs: &mut [Job<'_>]) {
    let counts = jobs.iter().counts_by(|job| job.name.clone());
    for job in jobs.iter_mut().filter(|job| counts[&job.name] > 1) {
        if let Some(id) = job.aliases.first() {
            let joined = format!("{}_{id}", job.name).into();
            job.aliases.push(std::mem::replace(&mut job.name, joined));
        }
    }
}
