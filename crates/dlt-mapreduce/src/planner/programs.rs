//! Plans from linear programs, which can beat filled lanes where the receivers' shares are uneven. The programs of
//! Berlińska 2011 are among them, so that the planner does no worse than those published methods.

use loadplan_core::solver::Meter;

use super::state::Search;
use crate::Error;
use crate::layer_program::{LayerProgram, exact_lanes};
use crate::layer_split::{LayerSplit, backwards};
use crate::limits::{ENGINE_TOLERANCE, MAX_PROGRAM_SENDERS};
use crate::model::largest;
use crate::slot_program::{slotted_floor, slotted_shares};
use crate::stage::{Stage, has_equal_shares};

const MOST_MACHINES: usize = 20;

pub(super) fn are_small(stages: &[Stage]) -> bool {
    stages.iter().all(|stage| stage.count <= MOST_MACHINES)
}

/// Offers the second method's split where it could win, which takes unequal mappers and fewer channels than reducers.
pub(super) fn offer_second_method(search: &mut Search) {
    let (stage, reducers) = (&search.stages[0], search.stages[1].count);
    let (mappers, receivers) = (&search.best.plan()[0], search.best.plan()[1].shares());
    let may_lose = stage.unequal_mappers().is_some()
        && stage.channels < reducers.min(stage.count)
        && search.stages[1].fixed_shares().is_none_or(has_equal_shares)
        && stage.startup + slotted_floor(stage, reducers) < mappers.duration();
    if !may_lose || stage.count > MAX_PROGRAM_SENDERS {
        return;
    }
    let steps = 40_000 * stage.count;
    if steps as u64 >= search.meter.remaining() {
        search.meter.skip_stage();
    } else if search.meter.spend(steps)
        && let Ok(shares) = slotted_shares(stage, reducers, search.meter)
    {
        let mut layers = search.best.plan().clone();
        layers[0] = LayerSplit::free(stage, &shares, receivers);
        search.offer(layers);
    }
}

/// Offers the thesis's plan, and then one whose shares are capped as in the best plan. A program that fails is passed over.
pub(super) fn offer_layer_programs(search: &mut Search) {
    let best_layers = search.best.plan().clone();
    for is_capped in [false, true] {
        if !search.is_open() {
            return;
        }
        let layers = backwards(search.stages, |stage, receivers| -> Result<_, Option<Error>> {
            if !search.meter.running() {
                return Err(None);
            }
            let program = LayerProgram::new(stage, receivers);
            if !is_capped && !stage.has_unequal_reducers() {
                return Ok(program.solve(search.meter)?);
            }
            let shares = best_layers[stage.layer].shares();
            let kept = LayerSplit::free(stage, &stage.by_rank(shares), receivers);
            if stage.has_unequal_reducers()
                || stage.layer == 0
                    && exact_lanes(stage, receivers).is_some()
                    && stage.unequal_mappers().is_none()
            {
                return Ok(kept);
            }
            if stage.layer == 0 {
                return Ok(with_useful_mappers(stage, receivers, kept, search.meter)?);
            }
            let cap = largest(shares).max(1.0 / search.stages[stage.layer - 1].channels as f64);
            Ok(kept.or_sooner(LayerProgram { pieces: 8, cap, ..program }.solve(search.meter)?))
        });
        layers.into_iter().for_each(|layers| search.offer(layers));
    }
}

/// Improves `best` by programs on fewer mappers. A program waits for every mapper that it starts, even an unused one.
fn with_useful_mappers(
    stage: &Stage,
    receivers: &[f64],
    mut best: LayerSplit,
    meter: &mut Meter,
) -> Result<LayerSplit, Error> {
    for started in (1..=stage.count).rev() {
        let last_start = stage.startup + stage.ready(started - 1, 0.0);
        if last_start >= best.duration() {
            continue;
        }
        let split = LayerProgram { started, ..LayerProgram::new(stage, receivers) }.solve(meter)?;
        let is_held_up = split.end() <= last_start * (1.0 + 10.0 * ENGINE_TOLERANCE);
        best = best.or_sooner(split);
        if !is_held_up || !meter.running() {
            break;
        }
    }
    Ok(best)
}
