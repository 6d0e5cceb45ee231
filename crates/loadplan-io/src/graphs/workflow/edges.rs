//! The data that each edge carries.

use dvfs::Edge;

use super::model::Job;

/// An edge from each of a job's sorted `parents`, with the files that pass along it.
pub(super) fn between(
    jobs: &[Job<'_>],
    writers: &[Vec<usize>],
    parents: &[Vec<usize>],
) -> Vec<Edge> {
    let mut edges = Vec::with_capacity(parents.iter().map(Vec::len).sum());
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
                }
            }
        }
        let edge = |(&parent, bytes)| Edge::new(parent, child).with_bytes(bytes);
        edges.extend(parents.iter().zip(bytes).map(edge));
    }
    edges
}
