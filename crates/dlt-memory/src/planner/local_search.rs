//! Edits the pattern at random, and keeps an edit if its best sizes are no worse.

use std::collections::HashSet;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::pattern_of;
use crate::incumbent::Incumbent;
use crate::job::Job;
use crate::model::Message;
use crate::sizing;

/// Longer patterns take seconds to size, and have little to gain from it.
pub(super) const LONGEST: usize = 20_000;

/// What one more message must gain, as a share of the makespan.
const MESSAGE_PENALTY: f64 = 1e-5;

struct Candidate {
    messages: Vec<Message>,
    cost: f64,
}

/// Sizes the best plan so far and some of `starts`, and searches on from the best of them.
pub(super) fn improve(best: &mut Incumbent, starts: Vec<Vec<Message>>, until: u64) {
    let job = best.job;
    if best.chunks().len() > LONGEST || !best.meter.running() {
        return;
    }
    let own = pattern_of(job, &job.nodes, best.chunks());
    let is_affordable = |best: &mut Incumbent, messages: &[Message]| {
        let work = sizing::expected_work(messages);
        // A program is stopped only between its steps, and a step of work is at least a nanosecond.
        let is_in_time = best.meter.time_left().is_none_or(|left| left.as_nanos() >= work.into());
        best.meter.running() && work <= best.meter.remaining() && is_in_time
    };
    if sizing::expected_work(&own) > best.meter.remaining() && until == u64::MAX {
        best.meter.run_out();
    }
    let sizing_until = best.meter.spent()
        + until.saturating_sub(best.meter.spent()).min(best.meter.remaining()) / 2;
    let mut tried = HashSet::new();
    let mut current: Option<Candidate> = None;
    for messages in [own].into_iter().chain(starts) {
        let is_due = current.is_none() || best.meter.spent() < sizing_until;
        if is_due
            && messages.len() <= best.most_messages
            && is_affordable(best, &messages)
            && tried.insert(messages.clone())
        {
            let found = evaluate(best, messages);
            current = current.into_iter().chain(found).min_by(|a, b| a.cost.total_cmp(&b.cost));
        }
    }
    let Some(mut current) = current else { return };
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(best.meter.spent());
    let mut idle = 0;
    while idle < 200 * current.messages.len() * job.nodes.len().min(10)
        && best.meter.spent() < until
        && best.meter.spend(10 * current.messages.len() + 2 * job.nodes.len() + 50)
    {
        idle += 1;
        let mut messages = current.messages.clone();
        for _ in 0..1 + usize::from(rng.random_bool(0.4)) {
            edit(&mut messages, job.nodes.len(), &mut rng);
        }
        Message::normalize(&mut messages, job.nodes.len());
        if messages.len() > best.most_messages || floor(job, &messages) >= current.cost {
            continue;
        }
        // Forgetting now and then bounds the memory of a search without a limit on work.
        if tried.len() * messages.len() > 4_000_000 {
            tried.clear();
        }
        if tried.insert(messages.clone())
            && let Some(found) = evaluate(best, messages)
            && found.cost <= current.cost * (1.0 + 1e-12)
        {
            idle *= usize::from(found.cost >= current.cost * (1.0 - 1e-9));
            current = found;
        }
    }
}

fn evaluate(best: &mut Incumbent, mut messages: Vec<Message>) -> Option<Candidate> {
    let (loads, makespan) = best.offer_pattern(&messages)?;
    let mut sizes = loads.iter();
    messages.retain(|_| sizes.next().is_some_and(|&load| load > 0.0));
    Message::normalize(&mut messages, best.job.nodes.len());
    Some(Candidate { cost: makespan * (1.0 + MESSAGE_PENALTY * messages.len() as f64), messages })
}

pub(super) fn edit(messages: &mut Vec<Message>, workers: usize, rng: &mut Xoshiro256PlusPlus) {
    let count = messages.len();
    // The beam search has done the middle well, but knows little about the ends.
    let mut place = |count: usize| match rng.random_range(0..4) {
        0 => rng.random_range(0..count.min(3)),
        1 | 2 => count - 1 - rng.random_range(0..count.min(4)),
        _ => rng.random_range(0..count),
    };
    let (here, there, gap) = (place(count), place(count), place(count + 1));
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
