//! The dependencies that only the files show. Nextflow's recordings list no others.

use super::listed::tidy;
use super::model::{Workflow, fault_in, quoted};
use crate::error::{Error, too_large};

/// The most edges that all searches together may follow. A file whose `parents` name every file's writer needs no search.
const MAX_STEPS: usize = 500_000_000;

/// Makes a file's writer a parent of its reader, so that an edge carries the file. A reader that `parents` puts before the
/// writer gets no edge, since a task can overwrite what an earlier task has read.
pub(super) fn add_parents(
    workflow: &Workflow<'_>,
    writers: &[Vec<usize>],
    parents: &mut [Vec<usize>],
) -> Result<(), Error> {
    let mut children = vec![Vec::new(); parents.len()];
    for (child, list) in parents.iter().enumerate() {
        list.iter().for_each(|&parent| children[parent].push(child));
    }
    let mut readers = unlisted_readers(workflow, writers, parents, &children)?;
    // A cycle is reported when the graph is built.
    let Some(mut search) = Search::new(parents, &children) else { return Ok(()) };
    for (writer, readers) in readers.iter_mut().enumerate() {
        search.remove_ancestors(writer, readers)?;
    }
    for (writer, readers) in readers.into_iter().enumerate() {
        readers.into_iter().for_each(|reader| parents[reader].push(writer));
    }
    tidy(parents)
}

/// For each job, the jobs that are not its children, but read a file which it alone writes.
fn unlisted_readers(
    Workflow { jobs, files }: &Workflow<'_>,
    writers: &[Vec<usize>],
    parents: &[Vec<usize>],
    children: &[Vec<usize>],
) -> Result<Vec<Vec<usize>>, Error> {
    let mut readers = vec![Vec::new(); jobs.len()];
    for (reader, job) in jobs.iter().enumerate() {
        for &file in &job.inputs {
            let mut others = writers[file].iter().filter(|&&writer| writer != reader);
            match (others.next(), others.next()) {
                (Some(&writer), None) if parents[reader].binary_search(&writer).is_err() => {
                    readers[writer].push(reader);
                }
                // Names such as `log` are written by many tasks. That is an error only for a task with no listed
                // parents or children, since otherwise those lists are trusted.
                (Some(&first), Some(&second))
                    if parents[reader].is_empty() && children[reader].is_empty() =>
                {
                    let [file, first, second] =
                        [&files[file], &jobs[first].name, &jobs[second].name].map(|id| quoted(id));
                    let message = format!(
                        "it reads the file {file}, which both {first} and {second} write; \
                         list its `parents`, or tell the files apart"
                    );
                    return Err(fault_in("task", &job.name, message));
                }
                _ => {}
            }
        }
    }
    Ok(readers)
}

/// Finds which jobs the listed edges put before another job.
struct Search<'a> {
    parents: &'a [Vec<usize>],
    /// The most edges on a path to each job. It rises along every edge, which bounds a search.
    levels: Vec<usize>,
    /// The start of the latest search that reached each job.
    reached_from: Vec<Option<usize>>,
    steps: usize,
}

impl<'a> Search<'a> {
    /// `None` if the edges form a cycle.
    fn new(parents: &'a [Vec<usize>], children: &[Vec<usize>]) -> Option<Self> {
        let mut waits: Vec<_> = parents.iter().map(Vec::len).collect();
        let mut ready: Vec<_> = (0..waits.len()).filter(|&job| waits[job] == 0).collect();
        let mut levels = vec![0; waits.len()];
        while let Some(job) = ready.pop() {
            for &child in &children[job] {
                levels[child] = levels[child].max(levels[job] + 1);
                waits[child] -= 1;
                ready.extend((waits[child] == 0).then_some(child));
            }
        }
        let reached_from = vec![None; waits.len()];
        let search = Self { parents, levels, reached_from, steps: 0 };
        waits.iter().all(|&count| count == 0).then_some(search)
    }

    /// Removes the ancestors of `start` from `others`.
    fn remove_ancestors(&mut self, start: usize, others: &mut Vec<usize>) -> Result<(), Error> {
        let Some(lowest) = others.iter().map(|&job| self.levels[job]).min() else { return Ok(()) };
        let mut stack = vec![start];
        while let Some(job) = stack.pop() {
            self.steps += self.parents[job].len();
            for &parent in self.parents[job].iter().filter(|&&parent| self.levels[parent] >= lowest)
            {
                let is_new = self.reached_from[parent].replace(start) != Some(start);
                stack.extend(is_new.then_some(parent));
            }
        }
        others.retain(|&job| self.reached_from[job] != Some(start));
        if self.steps > MAX_STEPS {
            let message = "too many tasks read files from tasks that are not their parents; \
                           list each file's writer in the `parents` of its readers";
            return Err(too_large(message));
        }
        Ok(())
    }
}
