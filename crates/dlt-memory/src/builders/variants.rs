//! The ways to run the list scheduler: rankings, chunk sizes and starts.

use super::PricedWorkers;
use crate::bound::SteadyState;

/// With fewer workers in use than this, lookahead seldom finds a message that fits a gap.
const FEWEST_FOR_LOOKAHEAD: usize = 4;

/// A worker in the ranking, with the size of its chunks.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct RankedWorker {
    pub worker: usize,
    pub chunk: f64,
}

/// One way to run the list scheduler.
#[derive(PartialEq)]
pub(super) struct Variant {
    pub ranking: Vec<RankedWorker>,
    /// The workers from this rank on are served only once the others can take no more before the deadline.
    pub first_reserve: usize,
    pub start: Start,
    pub looks_ahead: bool,
}

/// The sizes of each worker's first chunks. Small first chunks get every worker going sooner.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Start {
    Full,
    /// A quarter of each worker's chunk, and then a half.
    Doubling,
    /// The workers are served in turn. A chunk's computing lasts `first` plus `growth` times the time so far, until the
    /// chunks reach their usual size.
    Ramp {
        first: f64,
        growth: f64,
    },
}

/// Each ranking: into how many chunks a memory is cut, or `None` for each worker's best number; and
/// whether workers are ranked by urgency rather than by the speed of their link.
pub(super) const RANKINGS: [(Option<u32>, bool); 5] =
    [(None, true), (None, false), (Some(1), true), (Some(1), false), (Some(2), false)];

/// The distinct variants, made lazily.
pub(super) fn variants_of(
    priced: &PricedWorkers,
    rankings: &[(Option<u32>, bool)],
    with_small_starts: bool,
) -> impl Iterator<Item = Variant> {
    let starts = &[Start::Full, Start::Doubling][..1 + usize::from(with_small_starts)];
    let mut seen = Vec::new();
    let mut plain = rankings.iter().flat_map(move |&(fixed_parts, by_urgency)| {
        let ranking = ranking_by(priced, fixed_parts, by_urgency);
        let mut variants = Vec::new();
        if !seen.contains(&ranking) {
            for &start in starts {
                for first_reserve in [count_useful(priced, &ranking), ranking.len()] {
                    let ranking = ranking.clone();
                    variants.push(Variant { ranking, first_reserve, start, looks_ahead: false });
                }
            }
            variants.dedup();
            seen.push(ranking);
        }
        variants
    });
    let wide = std::iter::once_with(move || wide_variants(priced, starts)).flatten();
    plain.next().into_iter().chain(wide).chain(plain)
}

/// The variants that help when many workers are in use: ramps and lookahead.
fn wide_variants(priced: &PricedWorkers, starts: &[Start]) -> Vec<Variant> {
    let ranking = ranking_by(priced, None, true);
    let useful = count_useful(priced, &ranking);
    let variant = |start, looks_ahead| Variant {
        ranking: ranking.clone(),
        first_reserve: useful,
        start,
        looks_ahead,
    };
    let nodes = || ranking[..useful].iter().map(|ranked| &priced.nodes[ranked.worker]);
    // The share of the sender's time that transfers take, without start-ups, if every useful worker computes all the
    // time.
    let busy: f64 = nodes().map(|node| node.transfer / node.compute).sum();
    let mut variants = Vec::new();
    if busy < 0.9 {
        // The shortest round in which the sender can serve every useful worker and keep them all computing.
        let round = nodes().map(|node| node.startup).sum::<f64>() / (1.0 - busy);
        let shortest = ranking[..useful]
            .iter()
            .map(|ranked| ranked.chunk * priced.nodes[ranked.worker].compute)
            .fold(f64::INFINITY, f64::min);
        let growth = (0.8 * (1.0 / busy - 1.0)).min(8.0);
        let ramp = |rounds: f64| Start::Ramp {
            first: (rounds * round).max(1e-3 * rounds * shortest),
            growth,
        };
        variants.extend([128.0, 32.0, 8.0, 2.0].map(|rounds| variant(ramp(rounds), false)));
    }
    if useful >= FEWEST_FOR_LOOKAHEAD {
        variants.extend(starts.iter().map(|&start| variant(start, true)));
    }
    variants
}

fn count_useful(priced: &PricedWorkers, ranking: &[RankedWorker]) -> usize {
    ranking.partition_point(|ranked| priced.is_worth_using(ranked.worker))
}

/// Ranks the workers that are worth using before the others, and each of the two groups by cost.
fn ranking_by(
    priced: &PricedWorkers,
    fixed_parts: Option<u32>,
    by_urgency: bool,
) -> Vec<RankedWorker> {
    let with_key = |&worker: &usize| {
        let (node, parts) =
            (&priced.nodes[worker], fixed_parts.unwrap_or_else(|| priced.best_parts(worker)));
        let steady_state = SteadyState::of(node, parts);
        // Urgency is the worth of this worker's time, divided by the time for which its message makes the others wait.
        let cost = match steady_state.profit(priced.prices.sender) {
            profit if by_urgency && profit > 0.0 => -profit / (steady_state.sending * node.memory),
            _ => steady_state.sending,
        };
        let ranked = RankedWorker { worker, chunk: node.memory / f64::from(parts) };
        (priced.is_worth_using(worker), cost, ranked)
    };
    let mut ranked: Vec<_> = priced.members.iter().map(with_key).collect();
    ranked.sort_by(|a, b| b.0.cmp(&a.0).then(a.1.total_cmp(&b.1)));
    ranked.into_iter().map(|(.., ranked)| ranked).collect()
}
