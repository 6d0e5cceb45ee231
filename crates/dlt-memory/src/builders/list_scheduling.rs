//! List scheduling in O(log m) per message: whenever the sender is free, it serves the best-ranked
//! worker that has room. Chunks are cut to end by a deadline, which is then tightened.

use loadplan_core::solver::Meter;

use super::PricedWorkers;
use crate::MAX_MESSAGES;
use crate::bound::SteadyState;
use crate::model::job::NEGLIGIBLE_SHARE;
use crate::model::timer::Timer;
use crate::ready_queue::ReadyQueue;

type Chunks = Vec<(usize, f64)>;

/// A worker in the ranking, with the size of its chunks.
#[derive(Clone, Copy, PartialEq)]
struct RankedWorker {
    worker: usize,
    chunk: f64,
}

/// One way to run the list scheduler.
#[derive(PartialEq)]
struct Variant {
    ranking: Vec<RankedWorker>,
    /// The ranks from here on are served only once the others are full up to the deadline.
    first_reserve: usize,
    /// Whether to start with small chunks, so that everyone gets going sooner.
    starts_small: bool,
}

/// The chunks of the first ranking, without a deadline.
pub(super) fn first_variant(
    priced: &PricedWorkers,
    load: f64,
    meter: &mut Meter,
) -> Option<Chunks> {
    Some(variants(priced, false).next()?.run(priced, load, f64::INFINITY, meter)?.1)
}

/// The best of a few rankings and chunk sizes. The first is run even if the round is over.
pub(super) fn best_variant(
    priced: &PricedWorkers,
    load: f64,
    floor: f64,
    meter: &mut Meter,
) -> Option<Chunks> {
    // A long job is compared on a part of it, over enough rounds for the ends not to decide.
    let messages = priced.messages(load);
    let share = ((2_000.0 + 100.0 * priced.members.len() as f64) / messages).min(1.0);
    let until = meter.spent() + meter.remaining() / 3;
    let mut best: Option<(f64, Chunks, Variant)> = None;
    for variant in variants(priced, share == 1.0) {
        if meter.is_cut_short() || best.is_some() && (!meter.running() || meter.spent() > until) {
            break;
        }
        let to_beat = best.as_ref().map_or(f64::INFINITY, |best| best.0);
        if let Some((makespan, chunks)) =
            variant.tighten(priced, load * share, floor * share, to_beat, meter)
        {
            best = Some((makespan, chunks, variant));
        }
    }
    let (_, chunks, variant) = best?;
    if share == 1.0 {
        return Some(chunks);
    }
    Some(variant.tighten(priced, load, floor, f64::INFINITY, meter)?.1)
}

/// The distinct variants, each made when it is asked for.
fn variants(priced: &PricedWorkers, with_small_starts: bool) -> impl Iterator<Item = Variant> {
    let rankings =
        [(None, true), (None, false), (Some(1), true), (Some(1), false), (Some(2), false)];
    let mut seen = Vec::new();
    rankings.into_iter().flat_map(move |(fixed_parts, by_urgency)| {
        let ranking = ranking_by(priced, fixed_parts, by_urgency);
        let mut variants = Vec::new();
        if !seen.contains(&ranking) {
            let paying = ranking.partition_point(|ranked| priced.is_worth_using(ranked.worker));
            for starts_small in [false, true].into_iter().take(1 + usize::from(with_small_starts)) {
                for first_reserve in [paying, ranking.len()] {
                    variants.push(Variant {
                        ranking: ranking.clone(),
                        first_reserve,
                        starts_small,
                    });
                }
            }
            variants.dedup();
            seen.push(ranking);
        }
        variants
    })
}

/// The workers worth using first, and then by cost.
fn ranking_by(
    priced: &PricedWorkers,
    fixed_parts: Option<u32>,
    by_urgency: bool,
) -> Vec<RankedWorker> {
    let with_key = |&worker: &usize| {
        let (node, parts) =
            (&priced.nodes[worker], fixed_parts.unwrap_or_else(|| priced.best_parts(worker)));
        let steady_state = SteadyState::of(node, parts);
        // Either what its waiting costs over how long it makes the others wait, or its link's cost.
        let cost = match steady_state.profit(priced.prices.sender) {
            profit if by_urgency && profit > 0.0 => -profit / (steady_state.sending * node.memory),
            _ => steady_state.sending,
        };
        (
            priced.is_worth_using(worker),
            cost,
            RankedWorker { worker, chunk: node.memory / f64::from(parts) },
        )
    };
    let mut ranked: Vec<_> = priced.members.iter().map(with_key).collect();
    ranked.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.total_cmp(&b.1)));
    ranked.into_iter().map(|(.., ranked)| ranked).collect()
}

impl Variant {
    /// The earliest deadline found by bisection, if it is before `to_beat`, with its chunks.
    fn tighten(
        &self,
        priced: &PricedWorkers,
        load: f64,
        floor: f64,
        to_beat: f64,
        meter: &mut Meter,
    ) -> Option<(f64, Chunks)> {
        let mut best = self.run(priced, load, to_beat, meter).filter(|found| found.0 < to_beat)?;
        let longest = |&(worker, chunk): &(usize, f64)| {
            priced.nodes[worker].sending(chunk) + priced.nodes[worker].compute * chunk
        };
        // Balancing the ends cannot gain more than the last chunks take.
        let mut low = floor.max(best.0 - 3.0 * best.1.iter().map(longest).fold(0.0, f64::max));
        while best.0 - low > 2e-4 * best.0 && meter.running() {
            let deadline = 0.5 * (low + best.0);
            match self.run(priced, load, deadline, meter) {
                Some(found) => best = found,
                None => low = deadline,
            }
        }
        Some(best)
    }

    /// The makespan and the chunks, if all of `load` is done by `deadline`.
    fn run(
        &self,
        priced: &PricedWorkers,
        load: f64,
        deadline: f64,
        meter: &mut Meter,
    ) -> Option<(f64, Chunks)> {
        let mut timer = Timer::new(priced.nodes);
        let mut queue = ReadyQueue::new(self.first_reserve);
        let mut reserves = self.first_reserve..self.ranking.len();
        let mut growth = vec![if self.starts_small { 0.25 } else { 1.0_f64 }; self.ranking.len()];
        let (mut chunks, mut left) = (Vec::new(), load);
        while left > load * NEGLIGIBLE_SHARE && chunks.len() < MAX_MESSAGES {
            let Some(rank) = queue.take_best_free(timer.clock()).or_else(|| reserves.next()) else {
                break;
            };
            let RankedWorker { worker, chunk: full } = self.ranking[rank];
            let node = &priced.nodes[worker];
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
                queue.put(rank, timer.room_at(worker, full * growth[rank]).max(previous_done));
            }
        }
        meter.spend(8 * priced.nodes.len() + 50);
        (left <= load * NEGLIGIBLE_SHARE).then(|| (timer.makespan(), chunks))
    }
}
