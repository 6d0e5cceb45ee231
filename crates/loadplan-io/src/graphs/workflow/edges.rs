//! The data that passes between jobs.

use std::collections::BTreeMap;

use dvfs::{Edge, File};

use super::model::Workflow;

/// An edge from each of a job's sorted `parents`, and the files that pass along those edges. A name that several jobs
/// write is a file of each.
pub(super) fn between(
    workflow: &Workflow<'_>,
    writers: &[Vec<usize>],
    parents: &[Vec<usize>],
) -> (Vec<Edge>, Vec<File>) {
    let (jobs, mut edges) =
        (&workflow.jobs, Vec::with_capacity(parents.iter().map(Vec::len).sum()));
    // By writer and then by the position among its outputs.
    let mut readers = BTreeMap::<(usize, usize), Vec<usize>>::new();
    for (child, (job, parents)) in jobs.iter().zip(parents).enumerate() {
        let mut bytes = vec![0.0; parents.len()];
        for &file in &job.inputs {
            // Either list can be huge: a join has many parents, and every task may write `log`.
            let shorter =
                if writers[file].len() < parents.len() { &writers[file] } else { parents };
            for &task in shorter {
                let outputs = &jobs[task].outputs;
                if let Ok(slot) = parents.binary_search(&task)
                    && let Ok(output) = outputs.binary_search_by_key(&file, |&(file, _)| file)
                {
                    bytes[slot] += outputs[output].1;
                    readers.entry((task, output)).or_default().push(child);
                }
            }
        }
        let edge = |(&parent, bytes)| Edge::new(parent, child).with_bytes(bytes);
        edges.extend(parents.iter().zip(bytes).map(edge));
    }
    let file = |((writer, output), readers): ((usize, usize), Vec<usize>)| {
        let (name, bytes) = jobs[writer].outputs[output];
        File::new(writer, readers).with_bytes(bytes).with_name(&*workflow.files[name])
    };
    (edges, readers.into_iter().map(file).collect())
}
