//! The dependencies that `parents` and `children` list.

use std::collections::HashMap;

use dvfs::MAX_EDGES;

use super::model::{Job, fault_in, quoted};
use crate::error::{Error, check_limit, malformed};
use crate::json::{Document, Name};

/// Each job's distinct parents, sorted.
pub(super) fn parents<'a>(
    document: Document<'a>,
    jobs: &[Job<'a>],
) -> Result<Vec<Vec<usize>>, Error> {
    // Links under some other key must not pass for a bag of independent tasks.
    if jobs.len() > 1 && jobs.iter().all(|job| job.parents.is_none() && job.children.is_none()) {
        let message = "no task has `parents` or `children`; if none waits, write `\"parents\": []`";
        return Err(malformed(message));
    }
    let indices = indices(jobs)?;
    let mut parents = vec![Vec::new(); jobs.len()];
    for (index, job) in jobs.iter().enumerate() {
        let find = |field: &str, Name(name): Name<'_>| {
            let fault = match indices.get(&*name) {
                Some(&Some(found)) if found == index && *name != *job.name => {
                    "which is this task itself; give another's `id`, or its `name` before schema 1.5"
                }
                Some(&Some(found)) => return Ok(found),
                Some(None) => "which could be several tasks; give an `id` that only one has",
                None => "which is no task; give a task's `id`, or its `name` before schema 1.5",
            };
            Err(fault_in("task", &job.name, format!("`{field}` holds {}, {fault}", quoted(&name))))
        };
        document.for_each(job.parents, |name| {
            find("parents", name).map(|parent| parents[index].push(parent))
        })?;
        document.for_each(job.children, |name| {
            find("children", name).map(|child| parents[child].push(index))
        })?;
    }
    tidy(&mut parents)?;
    Ok(parents)
}

/// Makes each list sorted and distinct.
pub(super) fn tidy(parents: &mut [Vec<usize>]) -> Result<(), Error> {
    for list in &mut *parents {
        list.sort_unstable();
        list.dedup();
        list.shrink_to_fit();
    }
    check_limit("the graph", parents.iter().map(Vec::len).sum(), MAX_EDGES, "edges")
}

/// The job that each name or alias stands for; `None` if it could be several. Names come first.
fn indices<'j>(jobs: &'j [Job<'_>]) -> Result<HashMap<&'j str, Option<usize>>, Error> {
    let mut by_name = HashMap::new();
    let mut by_alias = HashMap::new();
    for (index, job) in jobs.iter().enumerate() {
        if let Some(Some(first)) = by_name.insert(&*job.name, Some(index)) {
            let (first, second) = (first + 1, index + 1);
            let message = format!(
                "entries {first} and {second} of the task list are both called this; give each a different `id`"
            );
            return Err(fault_in("task", &job.name, message));
        }
        for alias in &job.aliases {
            by_alias.entry(&**alias).or_insert(Some(index)).take_if(|first| *first != index);
        }
    }
    by_alias.extend(by_name);
    Ok(by_alias)
}
