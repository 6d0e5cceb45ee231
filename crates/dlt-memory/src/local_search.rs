//! Edits the pattern at random, and keeps an edit if its best sizes are no worse.
//!
//! Sizing a pattern takes most of the time. So most edits are ruled out first, by a floor from the sender's time or
//! because the pattern has been tried before. The random numbers have a fixed seed.

use std::collections::HashSet;

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_lp::Options;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::model::{Job, Message, Node, Timer};
use crate::search::Search;
use crate::sizing;
use crate::tolerance::ROUNDING;

/// Longer patterns take seconds to size, and have little to gain from it.
pub(crate) const LONGEST_PATTERN: usize = 20_000;

/// A pattern is left out if one factorization of its program takes more multiply-adds than this,
/// since the cancel flag is not read meanwhile.
const MOST_FACTOR_OPERATIONS: u64 = 200_000_000;

/// One more message must shorten the makespan by this share.
const MESSAGE_PENALTY: f64 = 1e-5;

struct Candidate {
    messages: Vec<Message>,
    cost: f64,
}

/// Holds the random numbers, so that each call continues where the last one stopped.
pub(crate) struct LocalSearch(Xoshiro256PlusPlus);

impl LocalSearch {
    pub fn new() -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(0))
    }

    /// Sizes the best plan so far and some of `starts`, and searches on from the best of them until
    /// the meter has counted to `until`.
    pub fn improve(&mut self, search: &mut Search, starts: Vec<Vec<Message>>, until: u64) {
        let job = search.job;
        if search.chunks().len() > LONGEST_PATTERN || !search.meter.running() {
            return;
        }
        let best_pattern = pattern_of(job, &job.nodes, search.chunks());
        let is_affordable = |search: &mut Search, messages: &[Message]| {
            search.meter.running() && sizing::expected_work(messages) <= search.meter.remaining()
        };
        if sizing::expected_work(&best_pattern) > search.meter.remaining() && until == u64::MAX {
            search.meter.end_round();
        }
        let sizing_until = search.meter.spent()
            + until.saturating_sub(search.meter.spent()).min(search.meter.remaining()) / 2;
        let mut tried = HashSet::new();
        let mut current: Option<Candidate> = None;
        for messages in [best_pattern].into_iter().chain(starts) {
            let is_due = current.is_none() || search.meter.spent() < sizing_until;
            if is_due
                && messages.len() <= search.most_messages
                && is_affordable(search, &messages)
                && tried.insert(messages.clone())
            {
                let found = evaluate(search, messages);
                current = current.into_iter().chain(found).min_by(|a, b| a.cost.total_cmp(&b.cost));
            }
        }
        let Some(mut current) = current else { return };
        let rng = &mut self.0;
        let mut edits_without_gain = 0;
        while edits_without_gain < 200 * current.messages.len() * job.nodes.len().min(10)
            && search.meter.spent() < until
            && search.meter.spend(10 * current.messages.len() + 2 * job.nodes.len() + 50)
        {
            edits_without_gain += 1;
            let mut messages = current.messages.clone();
            for _ in 0..1 + usize::from(rng.random_bool(0.4)) {
                edit(&mut messages, job.nodes.len(), rng);
            }
            Message::normalize(&mut messages, job.nodes.len());
            if messages.len() > search.most_messages || floor(job, &messages) >= current.cost {
                continue;
            }
            // Clearing the set now and then keeps its memory bounded, even if the search has no limit on work.
            if tried.len() * messages.len() > 4_000_000 {
                tried.clear();
            }
            if tried.insert(messages.clone())
                && let Some(found) = evaluate(search, messages)
                && found.cost <= current.cost * (1.0 + ROUNDING)
            {
                // Only a gain beyond the tolerance resets the count.
                edits_without_gain *=
                    usize::from(found.cost >= current.cost * (1.0 - RELATIVE_TOLERANCE));
                current = found;
            }
        }
    }
}

/// Sizes and offers a pattern, and returns the pattern without the messages that came out empty.
fn evaluate(search: &mut Search, mut messages: Vec<Message>) -> Option<Candidate> {
    // Solving takes some 30 factorizations, which together must not cost much more than the round
    // has left.
    let limit =
        (search.meter.remaining() / 2).clamp(MOST_FACTOR_OPERATIONS / 20, MOST_FACTOR_OPERATIONS);
    let (sizes, makespan) =
        search.offer_pattern(&messages, Options::default().with_factor_limit(limit))?;
    let mut sizes = sizes.loads.iter();
    messages.retain(|_| sizes.next().is_some_and(|&load| load > 0.0));
    Message::normalize(&mut messages, search.job.nodes.len());
    Some(Candidate { cost: makespan * (1.0 + MESSAGE_PENALTY * messages.len() as f64), messages })
}

/// Makes one random edit: inserts, removes, moves or swaps messages, reverses a run of them, or changes a receiver or a
/// depth.
pub(crate) fn edit(messages: &mut Vec<Message>, workers: usize, rng: &mut Xoshiro256PlusPlus) {
    let count = messages.len();
    // Edits favour both ends of the pattern, since the beam search has already done the middle
    // well.
    let mut position = |count: usize| match rng.random_range(0..4) {
        0 => rng.random_range(0..count.min(3)),
        1 | 2 => count - 1 - rng.random_range(0..count.min(4)),
        _ => rng.random_range(0..count),
    };
    let (here, there, gap) = (position(count), position(count), position(count + 1));
    let worker = match rng.random_bool(0.5) {
        true => messages[rng.random_range(0..count)].worker,
        false => rng.random_range(0..workers),
    };
    let depth = [0, 0, 1, 1, 1, 2][rng.random_range(0..6)];
    match rng.random_range(0..12) {
        0..3 => messages.insert(gap, Message { worker, depth }),
        3..5 => messages[here].worker = worker,
        5..7 => {
            messages[here].depth = if messages[here].depth == depth { depth ^ 1 } else { depth }
        }
        7 if count > 1 => _ = messages.remove(here),
        8 => messages.swap(here, (here + 1) % count),
        9 => messages[here.min(there)..=here.max(there)].reverse(),
        _ => {
            let moved = messages.remove(here);
            messages.insert(there, moved);
        }
    }
}

/// A floor on a pattern's cost from the sender's time alone; infinite if the load does not fit.
fn floor(job: &Job, messages: &[Message]) -> f64 {
    let mut rooms = vec![0.0; job.nodes.len()];
    let mut time = 0.0;
    for (message, full) in messages.iter().zip(Message::fullest(messages, &job.nodes)) {
        rooms[message.worker] += full;
        time += job.nodes[message.worker].startup;
    }
    let links = job.nodes.iter().zip(rooms).filter(|&(_, room)| room > 0.0);
    let mut links: Vec<(f64, f64)> = links.map(|(node, room)| (node.transfer, room)).collect();
    links.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut placed = 0.0;
    for (transfer, room) in links {
        let load = room.min(job.load - placed);
        (time, placed) = (time + transfer * load, placed + load);
    }
    if job.fits_in(placed) {
        time * (1.0 + MESSAGE_PENALTY * messages.len() as f64)
    } else {
        f64::INFINITY
    }
}

/// The pattern of `chunks` when they are timed on `nodes`, whose memories may be smaller than the
/// job's. Where the real memory is at least twice as large, the pattern allows more overlap.
pub(crate) fn pattern_of(job: &Job, nodes: &[Node], chunks: &[(usize, f64)]) -> Vec<Message> {
    let mut timer = Timer::new(nodes);
    let message = |&(worker, load): &(usize, f64)| {
        let (depth, memory) = (timer.send(worker, load).depth, job.nodes[worker].memory);
        let least = if memory >= job.load {
            usize::MAX
        } else {
            usize::from(memory >= 2.0 * nodes[worker].memory)
        };
        Message { worker, depth: depth.max(least) }
    };
    let mut messages: Vec<Message> = chunks.iter().map(message).collect();
    Message::normalize(&mut messages, nodes.len());
    messages
}
