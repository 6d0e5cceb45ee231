//! Looks for a better draft of a window than the present one.

use itertools::Itertools;
use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::annealing::anneal;
use super::list::{Listed, Prices, by_upward_rank, list_schedule};
use super::timetable::Timetable;
use super::window::{Draft, Window};
use crate::tuning::*;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scope {
    NearTasks,
    AllTasks,
}

/// Returns the best draft that about `steps` find, and the time until the run ends by that draft.
///
/// List scheduling comes first, since it alone can answer a large change at once. Annealing then improves the best list
/// schedule or, more often, the present draft.
pub(super) fn repair(
    window: &Window,
    scope: Scope,
    steps: u64,
    rng: &mut Xoshiro256PlusPlus,
    meter: &mut Meter,
) -> (Draft, f64) {
    let (mut timetable, mut best) = (Timetable::new(window), window.present.clone());
    let mut least_cost = timetable.cost(&best, 0, f64::INFINITY);
    let (start, size) = (meter.spent(), window.len() as f64);
    let list_share = if scope == Scope::AllTasks { FULL_LIST_SHARE } else { NEAR_LIST_SHARE };
    for attempt in 0..4 + window.len() {
        let listed = list_attempt(window, scope, attempt, &best, rng);
        let cost = timetable.cost(&listed.draft, 0, least_cost);
        if cost < least_cost {
            (least_cost, best) = (cost, listed.draft);
        }
        let may_go_on = meter.spend(listed.steps + std::mem::take(&mut timetable.steps));
        // On shared links, the first attempt at all tasks can be far worse than the second, which keeps to one node.
        let may_stop = attempt > 0 || !(scope == Scope::AllTasks && window.is_shared);
        if !may_go_on || (may_stop && (meter.spent() - start) as f64 > list_share * steps as f64) {
            break;
        }
    }
    // Even a few tasks need some moves for each processor.
    let useful_steps = USEFUL_STEPS * size * size * (size + 2.0 * window.processors() as f64);
    let steps_left = steps.saturating_sub(meter.spent() - start).min(useful_steps as u64);
    best = anneal(window, best, steps_left, rng, meter);

    // Sorting by start puts the tasks that run next at the front of the plan. On shared links the order also ranks the
    // transfers, so the sorted draft can be worse.
    let cost = timetable.cost(&best, 0, f64::INFINITY);
    let (makespan, mut sorted) = (timetable.makespan, best.clone());
    timetable.sort_by_start(&mut sorted);
    let is_as_good =
        !window.is_shared || timetable.cost(&sorted, 0, f64::INFINITY) <= cost * SORTING_ALLOWANCE;
    meter.spend(timetable.steps + 30 * window.len());
    (if is_as_good { sorted } else { best }, makespan)
}

/// The first attempts are those that a small budget should not miss. The later ones draw their orders and prices.
fn list_attempt(
    window: &Window,
    scope: Scope,
    attempt: usize,
    best: &Draft,
    rng: &mut Xoshiro256PlusPlus,
) -> Listed {
    let present_order = &window.present.sequence;
    let heft = |prices, guide: &[usize]| {
        list_schedule(window, &by_upward_rank(window, 0.0), prices, guide)
    };
    let gathering_on_fastest = |traffic| {
        let fastest =
            window.speed_shares.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap_or(0);
        heft(Prices { compute: 0.0, traffic }, &vec![fastest; window.len()])
    };
    match (scope, attempt) {
        (Scope::AllTasks, 0) if window.is_shared => gathering_on_fastest(1.0),
        // At this price nearly nothing is sent.
        (Scope::AllTasks, 1) if window.is_shared => gathering_on_fastest(1_000.0),
        (Scope::AllTasks, 0) | (Scope::NearTasks, 1) => heft(Prices::default(), &[]),
        (Scope::AllTasks, 1) | (Scope::NearTasks, 0) => {
            list_schedule(window, present_order, Prices::default(), &[])
        }
        _ => {
            // A price is mostly below 1, and now and then up to 100.
            let [compute, traffic] =
                rng.random::<[f64; 2]>().map(|draw| draw * draw / (1.01 - draw));
            let order = match attempt % 2 {
                0 => &by_upward_rank(window, rng.random()),
                _ => present_order,
            };
            list_schedule(window, order, Prices { compute, traffic }, &best.processors)
        }
    }
}
