//! A first plan for items and workers with largest loads.
//!
//! Packing is the same problem as ending soonest, for workers whose "time" is the share of their
//! largest load that is filled. The items fit if that makespan is at most 1.

use loadplan_core::Budget;
use loadplan_core::solver::{Figure, Meter};

use super::bound;
use super::search::{ItemSearch, loads};
use crate::Error;
use crate::model::Line;
use crate::tolerance::SUM_ROUNDING;

/// Each item's worker, such that none is overfilled. `solve` is the search, and `work` its steps.
pub(crate) fn pack(
    lines: &[Line],
    weights: &[f64],
    solve: fn(&mut ItemSearch),
    budget: Budget,
    work: u64,
) -> Result<Vec<u32>, Error> {
    let total: f64 = weights.iter().sum();
    if let Some(worker) = lines.iter().position(|line| line.largest_load >= total) {
        return Ok(vec![worker as u32; weights.len()]);
    }
    let fillings = Vec::from_iter(lines.iter().map(|line| Line::new(0.0, 1.0 / line.largest_load)));
    let floor = bound::floor(&fillings, weights, total);
    let meter = Meter::in_rounds(&budget.with_target_gap(0.0), work)?;
    let mut search = ItemSearch::new(&fillings, weights, floor, meter);
    search.good_enough = 1.0 - SUM_ROUNDING;
    if floor <= 1.0 {
        solve(&mut search);
        let is_held = |&(worker, load): &(usize, f64)| load <= lines[worker].largest_load;
        if loads(lines.len(), weights, search.best.plan()).iter().all(is_held) {
            return Ok(search.best.plan().clone());
        }
    }
    let best = search.best;
    let is_proven = best.bound() > 1.0;
    let cause = match is_proven {
        true => format!(
            "the items do not fit: every `largest_load` would have to be at least {} times as large",
            Figure(best.bound())
        ),
        false => format!(
            "no way was found to fit the items, but one was found for each `largest_load` times {:.10}",
            Figure(best.objective())
        ),
    };
    Err(Error::no_room(&cause, is_proven))
}
