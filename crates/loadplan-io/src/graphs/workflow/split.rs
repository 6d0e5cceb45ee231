//! From 1.5, tasks, files and runtimes are three lists, joined by id.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde::Deserialize;

use super::amount::{agree, amount};
use super::machines::Clocks;
use super::model::{Job, Workflow, fault_in, quoted};
use crate::error::Error;
use crate::json::{Document, Name, Unparsed};

#[derive(Deserialize)]
#[serde(expecting = "an object with `specification` and `execution`", bound = "'de: 'a")]
pub(super) struct Layout<'a> {
    specification: Lists<'a>,
    execution: Option<Lists<'a>>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `tasks`", bound = "'de: 'a")]
struct Lists<'a> {
    tasks: Unparsed<'a>,
    files: Option<Unparsed<'a>>,
    machines: Option<Unparsed<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "a task", bound = "'de: 'a")]
struct Task<'a> {
    id: Name<'a>,
    name: Option<Name<'a>>,
    category: Option<Name<'a>>,
    parents: Option<Unparsed<'a>>,
    children: Option<Unparsed<'a>>,
    input_files: Option<Unparsed<'a>>,
    output_files: Option<Unparsed<'a>>,
}

/// A file with its size, or a task with its runtime.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an object with `id`", bound = "'de: 'a")]
struct Entry<'a> {
    id: Name<'a>,
    size_in_bytes: Option<Unparsed<'a>>,
    runtime_in_seconds: Option<Unparsed<'a>>,
    #[serde(alias = "machine")]
    machines: Option<Unparsed<'a>>,
}

/// What the first entry with some id says.
#[derive(Clone, Copy)]
struct Listed<'a> {
    /// Among the distinct ids of its list.
    index: usize,
    /// A size or a runtime.
    number: f64,
    machines: Option<Unparsed<'a>>,
}

type Numbers<'a> = HashMap<Cow<'a, str>, Listed<'a>>;

pub(super) fn read<'a>(document: Document<'a>, layout: Layout<'a>) -> Result<Workflow<'a>, Error> {
    let Lists { tasks, files, .. } = layout.specification;
    let sizes = by_id(document, files, ("file", "sizeInBytes"), |file| file.size_in_bytes)?;
    let clocks =
        Clocks::read(document, layout.execution.as_ref().and_then(|execution| execution.machines))?;
    let runs = layout.execution.map(|execution| execution.tasks);
    let runtimes =
        by_id(document, runs, ("task", "runtimeInSeconds"), |run| run.runtime_in_seconds)?;
    let mut workflow = Workflow::default();
    document.for_each(Some(tasks), |task| {
        workflow.add(job(document, task, &runtimes, &sizes, &clocks)?)
    })?;

    let ids: HashSet<_> = workflow.jobs.iter().map(|job| &job.name).collect();
    let unknown = runtimes.iter().filter(|(id, _)| !ids.contains(id));
    // A repeated id hides the task that it replaced, and has a better message of its own.
    if ids.len() == workflow.jobs.len()
        && let Some((id, _)) = unknown.min_by_key(|(_, run)| run.index)
    {
        let message = "it ran, but is not in `specification.tasks`; add it or remove its run";
        return Err(fault_in("task", id, message));
    }
    workflow.files.resize(sizes.len(), Cow::default());
    sizes.into_iter().for_each(|(id, file)| workflow.files[file.index] = id);
    Ok(workflow)
}

fn job<'a>(
    document: Document<'a>,
    Task { id: Name(name), name: title, category, parents, children, input_files, output_files }: Task<'a>,
    runtimes: &Numbers<'a>,
    sizes: &Numbers<'a>,
    clocks: &Clocks,
) -> Result<Job<'a>, Error> {
    let Some(&Listed { number: seconds, machines, .. }) = runtimes.get(&name) else {
        let message = "its runtime is missing; give `runtimeInSeconds` in `execution.tasks`";
        return Err(fault_in("task", &name, message));
    };
    let sized = |Name(file): Name<'a>| {
        sizes.get(&file).copied().ok_or_else(|| {
            let message = format!(
                "the size of the file {} is missing; give `sizeInBytes` in `specification.files`",
                quoted(&file)
            );
            fault_in("task", &name, message)
        })
    };
    let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
    document.for_each(input_files, |file| sized(file).map(|input| inputs.push(input.index)))?;
    document.for_each(output_files, |file| {
        sized(file).map(|output| outputs.push((output.index, output.number)))
    })?;
    let hertz = clocks.of(machines);
    let (category, title) =
        (category.map(|category| category.0), title.map_or_else(|| name.clone(), |title| title.0));
    Ok(Job {
        name,
        aliases: Vec::new(),
        category,
        title,
        seconds,
        hertz,
        parents,
        children,
        inputs,
        outputs,
    })
}

fn by_id<'a>(
    document: Document<'a>,
    list: Option<Unparsed<'a>>,
    (noun, field): (&str, &str),
    value: impl Fn(&Entry<'a>) -> Option<Unparsed<'a>>,
) -> Result<Numbers<'a>, Error> {
    let mut numbers = Numbers::new();
    document.for_each(list, |entry: Entry<'a>| {
        let about = |fault| fault_in(noun, &entry.id.0, fault);
        let (number, next) = (amount(field, value(&entry)).map_err(about)?, numbers.len());
        let first = numbers.entry(entry.id.0.clone()).or_insert(Listed {
            index: next,
            number,
            machines: entry.machines,
        });
        agree(field, Some(first.number), number).map_err(about)
    })?;
    Ok(numbers)
}
