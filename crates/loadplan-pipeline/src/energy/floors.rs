//! Floors on the energy. Slowing a pass only delays the others, so the heads and tails at full speed hold at any frequencies.

use dvfs::Edge;
use itertools::{Itertools, iproduct};
use loadplan_core::solver::Meter;

use super::problem::Problem;
use super::scaling::{mapping, processors, solve};
use super::table::{Hurry, Table};
use crate::time::bound::windows::{PassId, Windows};
use crate::time::operations::{FROM_END, FROM_START};
use crate::tuning::MOST_STRETCH_ENDS;
use crate::{Error, Order, Pass};

/// The share of a sum's terms that rounding can add to the sum.
const ROUNDING: f64 = 1e-13;

/// The passes of one operation, by microbatch. Their heads rise, and their tails fall.
struct Passes<'a> {
    table: &'a Table,
    heads: Vec<f64>,
    tails: Vec<f64>,
}

/// The floor from fitting each GPU's passes into the time that the GPU has.
pub(super) fn by_gpu(
    problem: Problem<'_>,
    head_and_tail: impl Fn(PassId) -> (f64, f64),
    meter: &mut Meter,
) -> f64 {
    let passes_of = |&operation: &usize| {
        let microbatches = 0..problem.operations.microbatches;
        let (heads, tails) = iproduct!([operation], microbatches).map(&head_and_tail).unzip();
        Passes { table: problem.table(operation), heads, tails }
    };
    let of_each = problem.operations.on_gpu.iter().map(|on_gpu| {
        of_gpu(&on_gpu.iter().map(passes_of).collect_vec(), problem.latest_end(), meter)
    });
    problem.tables.idle_joules(problem.deadline) + of_each.sum::<f64>()
}

/// The floor [by GPU](by_gpu) for one order that has no deadlock.
pub(super) fn of_order(problem: Problem<'_>, order: &Order, meter: &mut Meter) -> f64 {
    let operations = problem.operations;
    let (sequence, seconds) = (operations.sequence_of(order), operations.seconds_by_pass());
    let ends = [FROM_START, FROM_END].map(|from| operations.ends(from, &sequence, &seconds));
    let head_and_tail = |(operation, microbatch)| {
        let pass = operations.pass(operation, microbatch);
        (ends[FROM_START][pass] - seconds[pass], ends[FROM_END][pass] - seconds[pass])
    };
    by_gpu(problem, head_and_tail, meter)
}

/// The least joules above idling of one GPU's passes.
///
/// All passes with at least a certain head and a certain tail must fit into the stretch of time between the two. The stretches
/// tried start at the head of an operation's first pass, and end at the tail of an operation's last pass.
fn of_gpu(operations: &[Passes<'_>], deadline: f64, meter: &mut Meter) -> f64 {
    let a_few = |time_of: fn(&Passes<'_>) -> f64| {
        let times = operations.iter().map(time_of).sorted_by(f64::total_cmp).dedup().collect_vec();
        times.iter().copied().step_by(times.len().div_ceil(MOST_STRETCH_ENDS)).collect_vec()
    };
    let heads = a_few(|passes| passes.heads[0]);
    let tails = a_few(|passes| passes.tails[passes.tails.len() - 1]);
    let slopes: usize = operations.iter().map(|passes| 1 + passes.table.slopes.len()).sum();
    let mut surcharge = 0.0_f64;
    for (head, tail) in iproduct!(heads, tails).filter(|(head, tail)| head + tail <= deadline) {
        if !meter.spend(10 * slopes) {
            break;
        }
        let inside = operations.iter().map(|passes| {
            let first = passes.heads.partition_point(|&other| other < head);
            let end = passes.tails.partition_point(|&other| other >= tail);
            (passes.table, end.saturating_sub(first))
        });
        let hurry = Hurry::to_fit(&inside.collect_vec(), deadline - head - tail);
        surcharge = surcharge.max(hurry.joules);
    }
    let cheapest = |passes: &Passes<'_>| passes.heads.len() as f64 * passes.table.cheapest().joules;
    let unhurried: f64 = operations.iter().map(cheapest).sum();
    // A very slow choice saves so much idling that the two terms can nearly cancel.
    unhurried + surcharge - ROUNDING * (unhurried.abs() + surcharge)
}

/// The floor from the waits that every order has, if each operation had a processor of its own. It is the stronger floor where
/// tight memory or slow links leave the GPUs idle.
pub(super) fn by_waits(
    problem: Problem<'_>,
    windows: &Windows<'_>,
    effort: u64,
    meter: &mut Meter,
) -> Result<f64, Error> {
    let Problem { tables, operations, deadline } = problem;
    let microbatches = || 0..operations.microbatches;
    let rows = operations.all.iter().map(|operation| {
        microbatches().map(|microbatch| Pass::new(operation.stage, operation.kind, microbatch))
    });
    let pairs = operations.on_gpu.iter().flat_map(|on_gpu| iproduct!(on_gpu, on_gpu));
    let known_waits = pairs.filter(|(a, b)| a != b).flat_map(|(&operation, &other)| {
        let edge = move |microbatch| {
            let count = windows.fewest_before(FROM_START, (operation, microbatch), other);
            let parent = operations.pass(other, count.checked_sub(1)?);
            Some(Edge::new(parent, operations.pass(operation, microbatch)))
        };
        microbatches().filter_map(edge).dedup_by(|a, b| a.parent() == b.parent())
    });
    let idle_watts = operations.all.iter().map(|operation| tables.idle_watts[operation.gpu]);
    let relaxed =
        mapping(tables, &Order::new(rows), &processors(idle_watts.clone())?, known_waits)?;
    let floor = solve(&relaxed, problem.latest_end(), effort, meter)?.bound();
    let extra_idling =
        idle_watts.sum::<f64>() * problem.latest_end() - tables.idle_joules(deadline);
    Ok(floor - extra_idling)
}
