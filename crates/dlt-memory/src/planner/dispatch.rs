//! List scheduling in O(log m) per message: whenever the sender is free, it serves the best-ranked
//! worker that has room. Chunks are cut to end by a deadline, which is then tightened.

use loadplan_core::solver::Meter;

use super::Crew;
use crate::MAX_MESSAGES;
use crate::bound::Regime;
use crate::job::CRUMB;
use crate::roster::Roster;
use crate::timer::Timer;

type Chunks = Vec<(usize, f64)>;

/// A worker in the ranking.
#[derive(Clone, Copy, PartialEq)]
struct Post {
    worker: usize,
    chunk: f64,
}

#[derive(PartialEq)]
struct Variant {
    posts: Vec<Post>,
    /// The posts from here on are served only once the others are full up to the deadline.
    reserves: usize,
    /// Whether to start with small chunks, so that everyone gets going sooner.
    ramps: bool,
}

/// The best of a few rankings and chunk sizes. The first is run whatever the meter says.
pub(super) fn best_variant(
    crew: &Crew,
    load: f64,
    floor: f64,
    meter: &mut Meter,
) -> Option<Chunks> {
    // A long job is compared on a part of it, over enough rounds for the ends not to decide.
    let messages = crew.messages(load);
    let share = ((2_000.0 + 100.0 * crew.members.len() as f64) / messages).min(1.0);
    let until = meter.spent() + meter.remaining() / 3;
    let mut best: Option<(f64, Chunks, Variant)> = None;
    for variant in variants(crew, share == 1.0) {
        if best.is_some() && (!meter.running() || meter.spent() > until) {
            break;
        }
        let to_beat = best.as_ref().map_or(f64::INFINITY, |best| best.0);
        if let Some((makespan, chunks)) =
            variant.tighten(crew, load * share, floor * share, to_beat, meter)
        {
            best = Some((makespan, chunks, variant));
        }
    }
    let (_, chunks, variant) = best?;
    if share == 1.0 {
        return Some(chunks);
    }
    Some(variant.tighten(crew, load, floor, f64::INFINITY, meter)?.1)
}

fn variants(crew: &Crew, with_ramps: bool) -> Vec<Variant> {
    let mut variants: Vec<Variant> = Vec::new();
    for (fixed_parts, by_urgency) in
        [(None, true), (None, false), (Some(1), true), (Some(1), false), (Some(2), false)]
    {
        let parts = |worker| fixed_parts.unwrap_or_else(|| crew.best_parts(worker));
        let mut members = crew.members.to_vec();
        // Either what its waiting costs over how long it makes the others wait, or its link's cost.
        let cost = |worker: usize| {
            let node = &crew.nodes[worker];
            let regime = Regime::of(node, parts(worker));
            match regime.profit(crew.prices.sender) {
                profit if by_urgency && profit > 0.0 => -profit / (regime.sending * node.memory),
                _ => regime.sending,
            }
        };
        members.sort_by(|&a, &b| crew.pays(b).cmp(&crew.pays(a)).then(cost(a).total_cmp(&cost(b))));
        let post = |&worker: &usize| Post {
            worker,
            chunk: crew.nodes[worker].memory / f64::from(parts(worker)),
        };
        let posts: Vec<Post> = members.iter().map(post).collect();
        let paying = members.partition_point(|&worker| crew.pays(worker));
        for ramps in [false, true].into_iter().take(1 + usize::from(with_ramps)) {
            for reserves in [paying, members.len()] {
                let variant = Variant { posts: posts.clone(), reserves, ramps };
                if !variants.contains(&variant) {
                    variants.push(variant);
                }
            }
        }
    }
    variants
}

impl Variant {
    /// The earliest deadline found by bisection, if it is before `to_beat`, with its chunks.
    fn tighten(
        &self,
        crew: &Crew,
        load: f64,
        floor: f64,
        to_beat: f64,
        meter: &mut Meter,
    ) -> Option<(f64, Chunks)> {
        let mut best = self.run(crew, load, to_beat, meter).filter(|found| found.0 < to_beat)?;
        let longest = |&(worker, chunk): &(usize, f64)| {
            crew.nodes[worker].sending(chunk) + crew.nodes[worker].compute * chunk
        };
        // Balancing the ends cannot gain more than the last chunks take.
        let mut low = floor.max(best.0 - 3.0 * best.1.iter().map(longest).fold(0.0, f64::max));
        while best.0 - low > 2e-4 * best.0 && meter.running() {
            let deadline = 0.5 * (low + best.0);
            match self.run(crew, load, deadline, meter) {
                Some(found) => best = found,
                None => low = deadline,
            }
        }
        Some(best)
    }

    /// The makespan and the chunks, if all of `load` is done by `deadline`.
    fn run(
        &self,
        crew: &Crew,
        load: f64,
        deadline: f64,
        meter: &mut Meter,
    ) -> Option<(f64, Chunks)> {
        let mut timer = Timer::new(crew.nodes);
        let mut roster = Roster::new(self.reserves);
        let mut reserves = self.reserves..self.posts.len();
        let mut growth = vec![if self.ramps { 0.25 } else { 1.0_f64 }; self.posts.len()];
        let (mut chunks, mut left) = (Vec::new(), load);
        while left > load * CRUMB && chunks.len() < MAX_MESSAGES {
            let Some(rank) = roster.take_best_free(timer.clock()).or_else(|| reserves.next())
            else {
                break;
            };
            let Post { worker, chunk: full } = self.posts[rank];
            let node = &crew.nodes[worker];
            let wanted = (full * growth[rank]).min(left);
            let start = timer.clock().max(timer.room_at(worker, wanted));
            let in_time = ((deadline - start - node.startup) / (node.transfer + node.compute))
                .min((deadline - timer.done_at(worker)) / node.compute);
            let chunk = wanted.min(in_time);
            // A sliver would cost the others more than it brings.
            if chunk < wanted
                && chunk * (node.transfer + node.compute) <= 0.25 * node.startup + 1e-9 * deadline
            {
                continue;
            }
            let previous_done = timer.done_at(worker);
            timer.send(worker, chunk);
            chunks.push((worker, chunk));
            left -= chunk;
            growth[rank] = (2.0 * growth[rank]).min(1.0);
            if chunk == wanted {
                roster.put(rank, timer.room_at(worker, full * growth[rank]).max(previous_done));
            }
        }
        meter.spend(16 * chunks.len() + 8 * crew.nodes.len() + 50);
        (left <= load * CRUMB).then(|| (timer.makespan(), chunks))
    }
}
