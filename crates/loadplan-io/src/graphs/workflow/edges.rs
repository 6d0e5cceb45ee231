//! The data that each edge carries.

use std::collections::HashMap;

use dvfs::Edge;

use super::Job;

/// An edge from each of a job's sorted `parents`, with the files that pass along it.
pub(super) fn between(jobs: &[Job], parents: &[Vec<usize>]) -> Vec<Edge> {
    let mut writers: HashMap<_, Vec<_>> = HashMap::new();
    for (place, job) in jobs.iter().enumerate() {
        job.outputs.keys().for_each(|file| writers.entry(file).or_default().push(place));
    }
    let mut edges = Vec::new();
    for (child, (job, parents)) in jobs.iter().zip(parents).enumerate() {
        let mut bytes = vec![0.0; parents.len()];
        for file in job.inputs.keys() {
            let Some(writers) = writers.get(file) else { continue };
            // Either list can be huge: a join has many parents, and every task may write `log`.
            let shorter = if writers.len() < parents.len() { writers } else { parents };
            for &task in shorter {
                if let (Ok(slot), Some(size)) =
                    (parents.binary_search(&task), jobs[task].outputs.get(file))
                {
                    bytes[slot] += size;
                }
            }
        }
        let edge = |(&parent, bytes)| Edge::new(parent, child).with_bytes(bytes);
        edges.extend(parents.iter().zip(bytes).map(edge));
    }
    edges
}
