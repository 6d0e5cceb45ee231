//! A floor for identical reducers on a whole number of lanes, with the true sorting time.
//!
//! Sort the reducers by share. Each reducer gives one inequality: its output and that of all later reducers must fit on
//! the lanes, and a lane is idle until one of those reducers is ready. Any weighted sum of the inequalities holds too.
//! Let the *price* Λ(j) be the sum of the weights up to reducer j. In the weighted sum, reducer j's sending time has
//! the factor Λ(j), its sorting time has Λ(j) − Λ(j − lanes), and the end has the sum of the last `lanes` prices. With
//! a reward of 1 for each unit of load, each reducer's cheapest share has a closed form. The bound holds for any rising
//! prices, and is tight for the prices at which a good plan's shares are the cheapest.

use loadplan_core::RELATIVE_TOLERANCE;

use crate::fill::{LaneFilling, soonest};
use crate::limits::ROUNDING;
use crate::stage::{Machines, Sorting, Stage};

/// Unequal reducers get the higher of two floors: the time if none had to wait for a lane, and if all were as fast as the fastest.
pub(super) fn floor(fill: LaneFilling, ranked: &[(usize, Sorting)]) -> f64 {
    let LaneFilling { stage, work, cap, .. } = fill;
    if !stage.has_unequal_reducers() {
        return identical_floor(fill, ranked[0].1);
    }
    let without_waiting =
        soonest(stage.count, stage.ready(0, 1.0 / stage.count as f64) + work, |time, shares| {
            let within = |rank| stage.share_within(rank, time, work, cap * (1.0 + ROUNDING));
            shares.iter_mut().enumerate().for_each(|(rank, share)| *share = within(rank));
        });
    let machines = Machines::Reducers { ranked: vec![ranked[0]; stage.count], fixed: None };
    let fastest = Stage { machines, ..*stage };
    without_waiting.time.max(identical_floor(LaneFilling { stage: &fastest, ..fill }, ranked[0].1))
}

fn identical_floor(fill: LaneFilling, sorting: Sorting) -> f64 {
    let LaneFilling { stage, work, cap, .. } = fill;
    let (lanes, equal) = (fill.lanes as usize, 1.0 / stage.count as f64);
    let plain = (sorting.time(equal) + work * equal).max(work / fill.lanes);
    if work == 0.0 {
        return plain;
    }
    let prices = rising(&stationary_prices(fill, sorting));
    let least_cost = |(reducer, &price): (usize, &f64)| {
        let sorting_price = price - reducer.checked_sub(lanes).map_or(0.0, |before| prices[before]);
        let reward = 1.0 - work * price;
        if reward <= 0.0 {
            return 0.0;
        }
        let share = sorting.share_at_slope(reward / sorting_price).min(cap);
        sorting_price * sorting.time(share) - reward * share
    };
    let cost = 1.0 + prices.iter().enumerate().map(least_cost).sum::<f64>();
    plain.max(cost / prices[stage.count - lanes..].iter().sum::<f64>())
}

/// The prices at which each reducer would choose its share in the plan.
fn stationary_prices(fill: LaneFilling, sorting: Sorting) -> Vec<f64> {
    let mut prices: Vec<f64> = Vec::with_capacity(fill.stage.count);
    for (reducer, share) in fill.run().shares.into_iter().enumerate() {
        let before = reducer.checked_sub(fill.lanes as usize).map_or(0.0, |before| prices[before]);
        let slope = sorting.slope(share);
        prices.push(match prices.last() {
            // From a capped reducer on, the inequalities are slack and get no weight, so the price stays level.
            Some(&last) if share >= fill.cap * (1.0 - RELATIVE_TOLERANCE) => last,
            _ => (1.0 + slope * before) / (fill.work + slope),
        });
    }
    prices
}

/// The rising sequence whose largest difference from `values` is least.
fn rising(values: &[f64]) -> Vec<f64> {
    let mut fitted = values.to_vec();
    for index in (1..values.len()).rev() {
        fitted[index - 1] = fitted[index - 1].min(fitted[index]);
    }
    let mut highest = 0.0_f64;
    for (fitted, &value) in fitted.iter_mut().zip(values) {
        highest = highest.max(value);
        *fitted = 0.5 * (*fitted + highest);
    }
    fitted
}
