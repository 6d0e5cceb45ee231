//! The best frequencies for a fixed order, by the flow solver of `dvfs`.

use std::collections::HashMap;

use dvfs::{Edge, Mapping, Processor, Task, TaskGraph};
use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::problem::Tables;
use crate::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use crate::model::limits::DEADLINE_TOLERANCE;
use crate::{Error, Order, Pass, Plan, Step, check};

/// About the effort, for each pass, of making a task graph and of reading and checking its plan.
const EFFORT_PER_PASS: usize = 500;

/// Whether a pass may change its frequency while it runs. A real pass may not, but the optimum with mixing is quick to find.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mixing {
    Allowed,
    Forbidden,
}

pub(super) struct Scaled {
    /// Each pass has one frequency.
    pub plan: Plan,
    /// The time of each pass, GPU by GPU, before it was brought to one frequency.
    pub seconds: Vec<f64>,
    /// The energy at those times.
    pub joules: f64,
    /// No plan in this order uses fewer joules.
    pub floor: f64,
}

/// Whether the time limit and the cancel flag allow the part of scaling that cannot be interrupted.
pub(super) fn has_time_to_scale(step: &Step, meter: &Meter) -> bool {
    meter.clock_only().afford(EFFORT_PER_PASS * step.pass_count())
}

/// Scales an order that is in time at full speed. Too little `effort` only makes the plan worse.
pub(super) fn scale(
    tables: &Tables<'_>,
    order: &Order,
    deadline: f64,
    mixing: Mixing,
    effort: u64,
    meter: &mut Meter,
) -> Result<Scaled, Error> {
    let mut gpus = processors(tables.idle_watts.iter().copied())?;
    if mixing == Mixing::Forbidden {
        gpus = gpus.into_iter().map(Processor::with_one_frequency_per_task).collect();
    }
    let best = solve(&mapping(tables, order, &gpus, [])?, deadline, effort, meter)?;
    let seconds_of = |task| best.plan().spells_of(task).iter().map(dvfs::Spell::seconds).sum();
    let seconds: Vec<f64> = (0..order.passes().count()).map(seconds_of).collect();
    let mut scaled = order.clone();
    for (pass, &seconds) in scaled.by_gpu.iter_mut().flatten().zip(&seconds) {
        // The solver's time for a choice differs from ours by rounding.
        let seconds = seconds * (1.0 + 0.01 * DEADLINE_TOLERANCE);
        pass.hertz = tables.of(pass.stage, pass.kind).within(seconds).hertz;
    }
    let plan = check(tables.step, scaled)?.with_deadline(deadline)?;
    Ok(Scaled { plan, seconds, joules: best.objective(), floor: best.bound() })
}

/// The least energy of a mapping. If rounding has put the mapping's makespan after the deadline, the makespan counts.
pub(super) fn solve(
    mapping: &Mapping,
    deadline: f64,
    effort: u64,
    meter: &mut Meter,
) -> Result<dvfs::Solution<dvfs::Plan>, Error> {
    let mut part = meter.part(effort);
    let best = dvfs::min_energy_metered(mapping, deadline.max(mapping.makespan()), &mut part);
    meter.spend_part(&part);
    meter.spend(EFFORT_PER_PASS * mapping.assignment().len());
    Ok(best?)
}

pub(super) fn processors(idle_watts: impl Iterator<Item = f64>) -> Result<Vec<Processor>, Error> {
    Ok(idle_watts.map(|watts| Processor::of_kind("GPU").with_idle_watts(watts)).try_collect()?)
}

/// Puts each row of `order` on one of the `processors`. Tasks are numbered row by row. They have the waits of the model, and
/// `more_edges`.
pub(super) fn mapping(
    tables: &Tables<'_>,
    order: &Order,
    processors: &[Processor],
    more_edges: impl IntoIterator<Item = Edge>,
) -> Result<Mapping, Error> {
    // A whole backward pass is filed as an input gradient, since the previous stage waits for either.
    let key = |pass: &Pass| {
        (pass.stage, if pass.kind == Backward { InputGradient } else { pass.kind }, pass.microbatch)
    };
    let task_of: HashMap<_, _> = order.passes().map(key).zip(0..).collect();
    let links = &tables.step.cluster.link_seconds;
    let edge = |(task, &Pass { stage, kind, microbatch, .. }): (usize, &Pass)| {
        let (awaited_stage, awaited_kind, delay) = match kind {
            Forward => (stage.checked_sub(1)?, Forward, links[stage - 1]),
            WeightGradient => (stage, InputGradient, 0.0),
            Backward | InputGradient if stage == links.len() => (stage, Forward, 0.0),
            Backward | InputGradient => (stage + 1, InputGradient, links[stage]),
        };
        let awaited = task_of[&(awaited_stage, awaited_kind, microbatch)];
        Some(Edge::new(awaited, task).with_delay_seconds(delay))
    };
    let task = |pass: &Pass| Task::of_profile(&tables.of(pass.stage, pass.kind).profile);
    let edges = order.passes().enumerate().filter_map(edge).chain(more_edges);
    let graph = TaskGraph::new(order.passes().map(task), edges)?;
    let mut numbers = 0..;
    let rows = order.by_gpu.iter().map(|passes| numbers.by_ref().take(passes.len()).collect_vec());
    Ok(Mapping::new(&graph, processors, rows)?)
}
