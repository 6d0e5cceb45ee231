//! The program for a source that handles one message at a time.

use super::event::Event;
use super::sizing::{SizedPlan, Sizing};
use crate::search::Search;
use crate::{Chunk, timing};

pub(super) fn size(
    search: &mut Search,
    mut sizing: Sizing,
    events: &[(usize, Event)],
) -> SizedPlan {
    let problem = search.problem;
    // The start of each message, followed by the makespan.
    let mut starts = Vec::new();
    for &(worker, event) in events {
        let earliest = if event == Event::Arrival { problem.nodes[worker].available } else { 0.0 };
        starts.push(sizing.time_from(earliest));
    }
    starts.push(sizing.end);
    for (position, &(worker, event)) in events.iter().enumerate() {
        let (node, load) = (&problem.nodes[worker], sizing.load_of(worker));
        let share = if event == Event::Arrival { 1.0 } else { problem.ratio };
        let (start, next_start) = (starts[position], starts[position + 1]);
        sizing.after(next_start, start, node.startup, share * node.transfer, load);
        if event == Event::Arrival {
            let returns = events.iter().position(|&entry| entry == (worker, Event::Departure));
            let (fixed, rate) = (node.startup + node.compute_startup, node.transfer + node.compute);
            sizing.after(starts[returns.unwrap_or(events.len())], start, fixed, rate, load);
        }
    }
    let optimum = sizing.solve(search)?;
    let turn = |chunk: &Chunk| events.iter().rposition(|entry| entry.0 == chunk.worker);
    sizing.finish(search, &optimum, |loads| {
        timing::with_returns(problem, loads, |chunk| turn(chunk).unwrap_or(0) as f64)
    })
}
