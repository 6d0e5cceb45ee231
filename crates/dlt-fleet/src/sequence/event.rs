//! The events of a plan, and sequences of them.

use crate::model::Problem;
use crate::{Chunk, Source};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Event {
    /// The download may begin. Only a shared source has this event.
    Opening,
    /// All of the input has arrived.
    Arrival,
    /// The results may begin to flow.
    Departure,
}

/// The events that each used worker has, in order.
pub(super) fn events_of(problem: &Problem) -> &'static [Event] {
    let all = &[Event::Opening, Event::Arrival, Event::Departure];
    &all[usize::from(problem.source == Source::OneAtATime)..2 + usize::from(problem.has_results())]
}

/// Expands a sequence to (worker, event) pairs. For a source with one message at a time, departures move to the end.
pub(super) fn decode(problem: &Problem, sequence: &[usize]) -> Vec<(usize, Event)> {
    let earlier =
        |position: usize| sequence[..position].iter().filter(|&&w| w == sequence[position]).count();
    let entry = |position: usize| (sequence[position], events_of(problem)[earlier(position)]);
    let mut events: Vec<_> = (0..sequence.len()).map(entry).collect();
    if problem.source == Source::OneAtATime {
        events.sort_by_key(|&(_, event)| event);
    }
    events
}

/// The sequence that a plan follows.
pub(super) fn encode(problem: &Problem, chunks: &[Chunk]) -> Vec<usize> {
    let mut timed = Vec::new();
    for chunk in chunks {
        timed.extend(events_of(problem).iter().map(|event| match event {
            Event::Opening => (problem.nodes[chunk.worker].first_data(), chunk.worker),
            Event::Arrival => (chunk.arrival(), chunk.worker),
            Event::Departure => (chunk.first_result(), chunk.worker),
        }));
    }
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    timed.into_iter().map(|(_, worker)| worker).collect()
}
