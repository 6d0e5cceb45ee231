//! A workflow in the terms that all schema versions share.

use std::borrow::Cow;

use dvfs::MAX_TASKS;

use crate::error::{Error, check_limit, invalid};
use crate::json::Unparsed;

#[derive(Default)]
pub(super) struct Workflow<'a> {
    pub jobs: Vec<Job<'a>>,
    /// The names of the files, which jobs know by their indices here.
    pub files: Vec<Cow<'a, str>>,
}

/// A task, as the file has it.
pub(super) struct Job<'a> {
    pub name: Cow<'a, str>,
    /// What else `parents` and `children` may call it. Other jobs may share these.
    pub aliases: Vec<Cow<'a, str>>,
    /// Its `category`, if it has one.
    pub category: Option<Cow<'a, str>>,
    /// Its `name` as written, which may differ from the name that it goes by.
    pub title: Cow<'a, str>,
    pub seconds: f64,
    /// The clock at which it ran, if the file gives one.
    pub hertz: Option<f64>,
    pub parents: Option<Unparsed<'a>>,
    pub children: Option<Unparsed<'a>>,
    /// Distinct files, sorted.
    pub inputs: Vec<usize>,
    /// Distinct files with their bytes, sorted.
    pub outputs: Vec<(usize, f64)>,
}

impl<'a> Workflow<'a> {
    pub fn add(&mut self, mut job: Job<'a>) -> Result<(), Error> {
        check_limit("the graph", self.jobs.len() + 1, MAX_TASKS, "tasks")?;
        job.sort_files();
        self.jobs.push(job);
        Ok(())
    }

    /// For each file, the jobs that write it, sorted.
    pub fn writers(&self) -> Vec<Vec<usize>> {
        let mut writers = vec![Vec::new(); self.files.len()];
        for (index, job) in self.jobs.iter().enumerate() {
            job.outputs.iter().for_each(|&(file, _)| writers[file].push(index));
        }
        writers
    }
}

impl Job<'_> {
    pub fn sort_files(&mut self) {
        self.inputs.sort_unstable();
        self.inputs.dedup();
        self.inputs.shrink_to_fit();
        self.outputs.sort_by_key(|&(file, _)| file);
        self.outputs.dedup_by_key(|&mut (file, _)| file);
        self.outputs.shrink_to_fit();
    }
}

/// An error about a task or a file.
pub(super) fn fault_in(noun: &str, id: &str, message: impl std::fmt::Display) -> Error {
    invalid(message).about(format!("{noun} {}", quoted(id)))
}

/// Generated ids share a long start, so the end is what tells them apart.
pub(super) fn quoted(id: &str) -> String {
    let end = &id[id.ceil_char_boundary(id.len().saturating_sub(200))..];
    let dots = if end.len() < id.len() { "…" } else { "" };
    format!("{dots}{end:?}")
}
