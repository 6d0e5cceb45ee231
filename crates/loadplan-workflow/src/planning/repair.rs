//! Looks for a better draft of a window than the present one.

use itertools::Itertools;
use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::annealing::anneal;
use super::list::{Prices, by_upward_rank, list_schedule};
use super::timetable::Timetable;
use super::window::{Draft, Window};
use crate::tuning::knob;

/// Returns the best draft that about `steps` find, and the time until the run ends by that draft.
///
/// List scheduling comes first, since it alone can answer a large change at once. `list_share` of the steps go into it.
pub(crate) fn repair(
    window: &Window,
    steps: u64,
    list_share: f64,
    rng: &mut Xoshiro256PlusPlus,
    meter: &mut Meter,
) -> (Draft, f64) {
    let (mut timetable, mut best) = (Timetable::new(window), window.present.clone());
    let mut least_cost = timetable.cost(&best, 0, f64::INFINITY);
    let (start, present_order) = (meter.spent(), &window.present.sequence);
    for attempt in 0..4 + window.len() {
        // The first two attempts have no prices. Later prices are mostly below 1, and now and then up to 100.
        let mut price = || Some(rng.random::<f64>()).filter(|_| attempt >= 2).map_or(0.0, |draw| draw * draw / (1.01 - draw));
        let mut prices = Prices { compute: price(), traffic: price() };
        let mut guide = best.processors.clone();
        if window.is_shared && list_share > 0.4 && (attempt == 0 || attempt == 2) {
            let fastest = window.speed_shares.iter().position_max_by(|a, b| a.total_cmp(b)).unwrap_or(0);
            guide.fill(fastest);
            prices = Prices { compute: 0.0, traffic: if attempt == 0 { 1.0 } else { 1000.0 } };
        }
        let listed = match attempt % 2 == usize::from(list_share > 0.4) {
            true => list_schedule(window, present_order, prices, &guide),
            false => list_schedule(window, &by_upward_rank(window, if attempt < 3 { 0.0 } else { rng.random() }), prices, &guide),
        };
        let cost = timetable.cost(&listed.draft, 0, least_cost);
        if cost < least_cost {
            (least_cost, best) = (cost, listed.draft);
        }
        if !meter.spend(listed.steps + std::mem::take(&mut timetable.steps))
            || (meter.spent() - start) as f64 > list_share * steps as f64
        {
            break;
        }
    }
    let size = window.len() as u64;
    let useful_steps = (knob!("USEFUL", 300.0) as u64 * size * size).saturating_mul(size + 20);
    let steps_left = steps.saturating_sub(meter.spent() - start).min(useful_steps);
    best = anneal(window, best, steps_left, rng, meter);

    // In the order of their starts, the tasks that are next come first. On shared links the order also ranks the
    // transfers, so sorting can do harm.
    let cost = timetable.cost(&best, 0, f64::INFINITY);
    let (makespan, mut sorted) = (timetable.makespan, best.clone());
    timetable.sort_by_start(&mut sorted);
    let is_as_good = timetable.cost(&sorted, 0, f64::INFINITY) <= cost * knob!("SORT", 1.001);
    meter.spend(timetable.steps + 30 * window.len());
    (if is_as_good { sorted } else { best }, makespan)
}
