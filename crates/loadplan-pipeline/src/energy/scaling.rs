//! The best frequencies for a fixed order, by the flow solver of `dvfs`.

use std::collections::HashMap;

use dvfs::{Edge, Mapping, Processor, Task, TaskGraph};
use itertools::Itertools;
use loadplan_core::solver::Meter;

use super::tables::Tables;
use crate::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use crate::model::limits::DEADLINE_TOLERANCE;
use crate::time::operations::{FROM_END, FROM_START, Operation, Operations};
use crate::{Error, Order, Pass, Plan, check};

/// About the steps, for each pass, of making a task graph and of reading and checking its plan.
const STEPS_PER_PASS: usize = 500;

/// Whether a pass may change its frequency while it runs. A real one may not, but the optimum with mixing is quick to find.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mixing {
    Allowed,
    Forbidden,
}

pub(super) struct Scaled {
    /// Each pass has one frequency.
    pub plan: Plan,
    /// Before the passes were brought to one frequency each: the time of each, GPU by GPU, and the joules of all.
    pub seconds: Vec<f64>,
    pub joules: f64,
    /// No plan in this order uses fewer joules.
    pub floor: f64,
}

/// Whether a step of this makespan meets the deadline. Half of the tolerance is left for the solver's own rounding.
pub(super) fn is_in_time(makespan: f64, deadline: f64) -> bool {
    makespan <= deadline * (1.0 + 0.5 * DEADLINE_TOLERANCE)
}

/// Scales an order that is in time at full speed. It takes about `steps` at most, and fewer only make the plan worse.
pub(super) fn scale(
    tables: &Tables<'_>,
    order: &Order,
    deadline: f64,
    mixing: Mixing,
    steps: u64,
    meter: &mut Meter,
) -> Result<Scaled, Error> {
    let gpu = |&watts: &f64| {
        let gpu = Processor::of_kind("GPU").with_idle_watts(watts)?;
        Ok::<_, Error>(if mixing == Mixing::Allowed {
            gpu
        } else {
            gpu.with_one_frequency_per_task()
        })
    };
    let gpus: Vec<_> = tables.idle_watts.iter().map(gpu).try_collect()?;
    let best = solve(&mapping(tables, order, &gpus, [])?, deadline, steps, meter)?;
    let seconds_of = |task| best.plan().spells_of(task).iter().map(dvfs::Spell::seconds).sum();
    let seconds: Vec<f64> = (0..order.passes().count()).map(seconds_of).collect();
    let mut scaled = order.clone();
    for (pass, &seconds) in scaled.by_gpu.iter_mut().flatten().zip(&seconds) {
        // The solver's time for a choice differs from ours by rounding.
        pass.hertz = tables.of_pass(pass).within(seconds * (1.0 + 0.01 * DEADLINE_TOLERANCE)).hertz;
    }
    let plan = check(tables.step, scaled)?.with_deadline(deadline)?;
    Ok(Scaled { plan, seconds, joules: best.objective(), floor: best.bound() })
}

/// A plan for a sequence that is in time at full speed. Each pass takes its cheapest choice that ends no later than it would if all
/// passes took these `seconds`, and that lets the later passes meet the deadline at full speed.
pub(super) fn follow_times(
    tables: &Tables<'_>,
    operations: &Operations,
    sequence: &[u32],
    seconds: &[f64],
    deadline: f64,
) -> Result<Plan, Error> {
    let least_seconds = operations.seconds_by_pass();
    let ends_from_end = operations.ends(FROM_END, sequence.iter().rev().copied(), &least_seconds);
    // A pass's entry is its target until the pass has been timed.
    let mut ends = operations.ends(FROM_START, sequence.iter().copied(), seconds);
    let (mut free_at, mut by_gpu) =
        (vec![0.0; operations.on_gpu.len()], vec![Vec::new(); operations.on_gpu.len()]);
    for &pass in sequence {
        let ((index, microbatch), pass) = (operations.split(pass), pass as usize);
        let Operation { stage, kind, gpu, ref waits, .. } = operations.all[index];
        let arrival =
            |&(awaited, delay): &(usize, f64)| ends[operations.number(awaited, microbatch)] + delay;
        let start = waits[FROM_START].iter().map(arrival).fold(free_at[gpu], f64::max);
        let latest_end = ends[pass].min(deadline - (ends_from_end[pass] - least_seconds[pass]));
        let choice = tables.of(stage, kind).within(latest_end - start);
        (ends[pass], free_at[gpu]) = (start + choice.seconds, start + choice.seconds);
        by_gpu[gpu].push(Pass { stage, kind, microbatch, hertz: choice.hertz });
    }
    check(tables.step, Order { by_gpu })?.with_deadline(deadline)
}

/// The least energy of a mapping. Its deadline is moved to the mapping's makespan if rounding has put that later.
pub(super) fn solve(
    mapping: &Mapping,
    deadline: f64,
    steps: u64,
    meter: &mut Meter,
) -> Result<dvfs::Solution<dvfs::Plan>, Error> {
    let mut part = meter.part(steps);
    let best = dvfs::min_energy_metered(mapping, deadline.max(mapping.makespan()), &mut part);
    meter.spend_part(&part);
    meter.spend(STEPS_PER_PASS * mapping.assignment().len());
    Ok(best?)
}

/// Puts each row of `order` on one of the `processors`. Tasks are numbered row by row. They wait as the model says, and
/// for `more_edges`.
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
            _ => links
                .get(stage)
                .map_or((stage, Forward, 0.0), |&delay| (stage + 1, InputGradient, delay)),
        };
        Some(
            Edge::new(task_of[&(awaited_stage, awaited_kind, microbatch)], task)
                .with_delay_seconds(delay),
        )
    };
    let tasks = order.passes().map(|pass| Task::of_profile(&tables.of_pass(pass).profile));
    let graph =
        TaskGraph::new(tasks, order.passes().enumerate().filter_map(edge).chain(more_edges))?;
    let mut numbers = 0..;
    let rows = order.by_gpu.iter().map(|passes| numbers.by_ref().take(passes.len()).collect_vec());
    Ok(Mapping::new(&graph, processors, rows)?)
}
