//! The program for a source that handles one message at a time.

use loadplan_lp::Error;

use super::{Event, Sizing, fitted};
use crate::search::Search;
use crate::{Chunk, timing};

pub(super) fn size(
    search: &mut Search,
    mut sizing: Sizing,
    events: &[(usize, Event)],
) -> Result<(Option<Vec<Chunk>>, f64), Error> {
    let problem = search.problem;
    // When each message starts, and last the end.
    let mut starts = Vec::new();
    for &(worker, event) in events {
        let earliest = if event == Event::Arrival { problem.nodes[worker].available } else { 0.0 };
        let earliest = sizing.time(earliest);
        starts.push(sizing.program.variable(0.0, earliest..));
    }
    starts.push(sizing.end);
    for (place, &(worker, event)) in events.iter().enumerate() {
        let (node, load) = (&problem.nodes[worker], sizing.load_of(worker));
        let share = if event == Event::Arrival { 1.0 } else { problem.ratio };
        sizing.after(starts[place + 1], starts[place], node.startup, share * node.transfer, load);
        if event == Event::Arrival {
            let returns = events.iter().position(|&entry| entry == (worker, Event::Departure));
            let (fixed, rate) = (node.startup + node.compute_startup, node.transfer + node.compute);
            sizing.after(starts[returns.unwrap_or(events.len())], starts[place], fixed, rate, load);
        }
    }
    let optimum = sizing.solve(search)?;
    let loads = sizing.loads(&optimum);
    let turn = |chunk: &Chunk| events.iter().rposition(|entry| entry.0 == chunk.worker);
    let timed = |scale: f64| {
        let scaled: Vec<_> = loads.iter().map(|&(worker, load)| (worker, scale * load)).collect();
        timing::with_returns(problem, &scaled, |chunk| turn(chunk).unwrap_or(0) as f64)
    };
    Ok((fitted(search, timed), sizing.bound(&optimum)))
}
