//! Chooses the layers' shares together.
//!
//! A layer matters to the one before it only through its largest share, which sets the lanes of
//! the shuffle between them. So a cap on each layer's shares splits the chain into neighbouring
//! pairs, and the best caps are a cheapest path.

use std::collections::HashMap;

use loadplan_core::solver::Meter;

use super::path;
use crate::fill::LaneFilling;
use crate::model::largest;
use crate::shuffle::lanes;
use crate::stage::Stage;

/// The search ends when its grid is this fine.
const FINEST_STEP: f64 = 1e-4;

/// For each layer, the largest cap with which the shuffle into it can still use every channel. The storage's share comes last.
pub(super) fn widest_shuffles(stages: &[Stage]) -> Vec<f64> {
    let cap = |pair: &[Stage]| match pair[1].fixed_shares() {
        Some(shares) => largest(shares),
        None if pair[0].work() == 0.0 => 1.0,
        None => 1.0 / pair[0].channels as f64,
    };
    let storage = largest(stages[stages.len() - 1].receivers(None));
    [f64::INFINITY].into_iter().chain(stages.windows(2).map(cap)).chain([storage]).collect()
}

/// Finds the best caps on a grid from `widest` upwards, and then repeatedly refines the grid around the best caps.
pub(super) fn search(stages: &[Stage], widest: &[f64], meter: &mut Meter) -> Vec<f64> {
    // A layer's shares are most uneven when it sends on a single lane, so no higher cap is worth trying.
    let mut highest = widest.to_vec();
    for stage in stages[1..].iter().filter(|stage| stage.fixed_shares().is_none()) {
        if !meter.afford(LaneFilling::steps(stage)) {
            return widest.to_vec();
        }
        let cap = &mut highest[stage.layer];
        *cap = cap.max(largest(&LaneFilling::new(stage, 1.0).run().shares));
    }
    if highest == widest {
        return highest;
    }
    // A cap that is `part` of the way, on a log scale, from the layer's lowest to its highest.
    let cap_at = |layer: usize, part: f64| match highest[layer] > widest[layer] {
        true => widest[layer] * (highest[layer] / widest[layer]).powf(part.clamp(0.0, 1.0)),
        false => widest[layer],
    };
    let until = meter.spent() + meter.remaining() / 2;
    let pass: usize = stages.iter().map(LaneFilling::steps).sum();
    let points = ((meter.remaining() / 4) as f64 / pass as f64).sqrt().clamp(2.0, 9.0) as usize;
    let mut step = 1.0 / (points - 1) as f64;
    let mut grids: Vec<Vec<f64>> = (0..widest.len())
        .map(|layer| (0..points).map(|i| cap_at(layer, i as f64 * step)).collect())
        .collect();
    let (mut known, mut best) = (HashMap::new(), widest.to_vec());
    while step > FINEST_STEP && meter.spent() < until {
        for grid in &mut grids {
            grid.sort_by(f64::total_cmp);
            grid.dedup();
        }
        let sizes: Vec<_> = grids.iter().map(Vec::len).collect();
        let (_, picks) = path::cheapest(&sizes, |layer, choice, next| {
            let (stage, cap) = (&stages[layer], grids[layer][choice]);
            let lanes = stage.lanes(grids[layer + 1][next]);
            *known.entry((layer, cap.to_bits(), lanes.to_bits())).or_insert_with(|| {
                if meter.afford(LaneFilling::steps(stage)) {
                    duration(stage, cap, lanes)
                } else {
                    f64::INFINITY
                }
            })
        });
        if !meter.running() {
            break;
        }
        best = grids.iter().zip(picks).map(|(grid, pick)| grid[pick]).collect();
        step *= 0.6;
        for (layer, &cap) in best.iter().enumerate() {
            grids[layer] = vec![cap];
            if highest[layer] > widest[layer] {
                let part = (cap / widest[layer]).ln() / (highest[layer] / widest[layer]).ln();
                // The cost has a kink at each whole number of lanes.
                let whole = (1.0 / (1.0 / cap).round()).max(widest[layer]);
                grids[layer].extend([
                    cap_at(layer, part - step),
                    cap_at(layer, part + step),
                    whole,
                ]);
            }
        }
    }
    best
}

fn duration(stage: &Stage, cap: f64, lanes: f64) -> f64 {
    match stage.fixed_shares() {
        Some(shares) => lanes::end(stage.tasks(shares, stage.work()), lanes),
        None => LaneFilling { cap, ..LaneFilling::new(stage, lanes) }.run().time,
    }
}
