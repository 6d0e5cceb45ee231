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

/// The chunks of the first ranking, without a deadline.
pub(super) fn first_variant(crew: &Crew, load: f64, meter: &mut Meter) -> Option<Chunks> {
    Some(variants(crew, false).next()?.run(crew, load, f64::INFINITY, meter)?.1)
}

/// The best of a few rankings and chunk sizes. The first is run even if the round is over.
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
        if meter.is_cut_short() || best.is_some() && (!meter.running() || meter.spent() > until) {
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

/// The distinct variants, each made when it is asked for.
fn variants(crew: &Crew, with_ramps: bool) -> impl Iterator<Item = Variant> {
    let rankings =
        [(None, true), (None, false), (Some(1), true), (Some(1), false), (Some(2), false)];
    let mut seen = Vec::new();
    rankings.into_iter().flat_map(move |(fixed_parts, by_urgency)| {
        let posts = ranked_posts(crew, fixed_parts, by_urgency);
        let mut variants = Vec::new();
        if !seen.contains(&posts) {
            let paying = posts.partition_point(|post| crew.pays(post.worker));
            for ramps in [false, true].into_iter().take(1 + usize::from(with_ramps)) {
                for reserves in [paying, posts.len()] {
                    variants.push(Variant { posts: posts.clone(), reserves, ramps });
                }
            }
            variants.dedup();
            seen.push(posts);
        }
        variants
    })
}

/// The workers that pay first, and then by cost.
fn ranked_posts(crew: &Crew, fixed_parts: Option<u32>, by_urgency: bool) -> Vec<Post> {
    let with_key = |&worker: &usize| {
        let (node, parts) =
            (&crew.nodes[worker], fixed_parts.unwrap_or_else(|| crew.best_parts(worker)));
        let regime = Regime::of(node, parts);
        // Either what its waiting costs over how long it makes the others wait, or its link's cost.
        let cost = match regime.profit(crew.prices.sender) {
            profit if by_urgency && profit > 0.0 => -profit / (regime.sending * node.memory),
            _ => regime.sending,
        };
        (crew.pays(worker), cost, Post { worker, chunk: node.memory / f64::from(parts) })
    };
    let mut ranked: Vec<_> = crew.members.iter().map(with_key).collect();
    ranked.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.total_cmp(&b.1)));
    ranked.into_iter().map(|(.., post)| post).collect()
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
            if !meter.spend(16) && meter.is_cut_short() {
                return None;
            }
            growth[rank] = (2.0 * growth[rank]).min(1.0);
            if chunk == wanted {
                roster.put(rank, timer.room_at(worker, full * growth[rank]).max(previous_done));
            }
        }
        meter.spend(8 * crew.nodes.len() + 50);
        (left <= load * CRUMB).then(|| (timer.makespan(), chunks))
    }
}
