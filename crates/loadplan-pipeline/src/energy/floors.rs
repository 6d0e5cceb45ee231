//! Floors on the energy. Slowing passes only delays the others, so the heads and tails at full speed hold at any frequencies.

use dvfs::{Edge, Processor};
use itertools::{Itertools, iproduct};
use loadplan_core::solver::Meter;

use super::scaling::{mapping, solve};
use super::tables::{Table, Tables};
use crate::time::bound::windows::Windows;
use crate::time::operations::{FROM_START, Operations};
use crate::tuning::PRICE_BISECTIONS;
use crate::{Error, Order, Pass};

/// The most heads, and the most tails, that mark the stretches of time tried on one GPU.
const MOST_MARKS: usize = 8;

/// The share of a sum's terms that rounding can add to it.
const ROUNDING: f64 = 1e-13;

/// One operation on a GPU, with the head and the tail of each of its passes. Heads rise with the microbatch, and tails fall.
pub(super) struct Passes<'a> {
    pub table: &'a Table,
    pub heads: Vec<f64>,
    pub tails: Vec<f64>,
}

/// The least joules above idling of one GPU's passes.
///
/// All passes whose head and tail are long enough must run within one stretch of time. Charging them a price for each
/// second, and refunding the length of the stretch, gives a floor at any price. The stretches tried start at the head of an
/// operation's first pass, and end at the tail of an operation's last.
pub(super) fn of_gpu(operations: &[Passes<'_>], deadline: f64, meter: &mut Meter) -> f64 {
    let marks = |times: Vec<f64>| {
        let times = times.into_iter().sorted_by(f64::total_cmp).dedup().collect_vec();
        times.iter().copied().step_by(times.len().div_ceil(MOST_MARKS)).collect_vec()
    };
    let heads = marks(operations.iter().map(|passes| passes.heads[0]).collect());
    let tails =
        marks(operations.iter().map(|passes| passes.tails[passes.tails.len() - 1]).collect());
    let cheapest = |passes: &Passes<'_>| passes.table.at_price(0.0).joules;
    let unhurried: f64 =
        operations.iter().map(|passes| passes.heads.len() as f64 * cheapest(passes)).sum();
    let choices: usize = operations.iter().map(|passes| passes.table.choice_count()).sum();
    let mut surcharge = 0.0_f64;
    for (head, tail) in iproduct!(heads, tails).filter(|(head, tail)| head + tail <= deadline) {
        if !meter.spend(PRICE_BISECTIONS * choices) {
            break;
        }
        let inside = operations.iter().map(|passes| {
            let first = passes.heads.partition_point(|&other| other < head);
            (
                passes.table,
                passes.tails.partition_point(|&other| other >= tail).saturating_sub(first) as f64,
            )
        });
        surcharge =
            surcharge.max(cost_of_hurrying(&inside.collect_vec(), deadline - head - tail).0);
    }
    // A very slow choice saves so much idling that the two terms can nearly cancel.
    unhurried + surcharge - ROUNDING * (unhurried.abs() + surcharge)
}

/// Takes tables, each with a number of passes. Returns a floor on the joules that fitting them all into `seconds` adds to
/// their cheapest choices, and the price of a second at which they fit.
pub(super) fn cost_of_hurrying(passes: &[(&Table, f64)], seconds: f64) -> (f64, f64) {
    let totals = |price: f64| {
        passes.iter().fold((0.0, 0.0), |(seconds, joules), &(table, count)| {
            let choice = table.at_price(price);
            (seconds + count * choice.seconds, joules + count * choice.joules)
        })
    };
    let (unhurried_seconds, unhurried_joules) = totals(0.0);
    if unhurried_seconds <= seconds {
        return (0.0, 0.0);
    }
    let (mut too_low, mut high_enough) =
        (0.0, passes.iter().map(|(table, _)| table.highest_price()).fold(0.0, f64::max));
    let mut floor = 0.0_f64;
    for _ in 0..PRICE_BISECTIONS {
        let price = 0.5 * (too_low + high_enough);
        let (taken, joules) = totals(price);
        floor = floor.max(joules - unhurried_joules + price * (taken - seconds));
        *(if taken > seconds { &mut too_low } else { &mut high_enough }) = price;
    }
    (floor, high_enough)
}

/// The floor that the waits of every order give, if a GPU could run all its operations side by side. It is the stronger
/// floor where tight memory or slow links leave the GPUs idle.
pub(super) fn of_waits(
    tables: &Tables<'_>,
    windows: &Windows<'_>,
    deadline: f64,
    steps: u64,
    meter: &mut Meter,
) -> Result<f64, Error> {
    let operations: &Operations = windows.operations;
    let microbatches = 0..operations.microbatches;
    let rows = operations.all.iter().map(|operation| {
        microbatches
            .clone()
            .map(|microbatch| Pass::new(operation.stage, operation.kind, microbatch))
    });
    let idle_watts = operations.all.iter().map(|operation| tables.idle_watts[operation.gpu]);
    let processors: Vec<_> = idle_watts
        .clone()
        .map(|watts| Processor::of_kind("GPU").with_idle_watts(watts))
        .try_collect()?;
    let pairs = operations
        .on_gpu
        .iter()
        .flat_map(|on_gpu| iproduct!(on_gpu, on_gpu))
        .filter(|(a, b)| a != b);
    let known_orders = pairs.flat_map(|(&index, &other)| {
        let counts = microbatches.clone().map(move |microbatch| {
            (microbatch, windows.preceding(FROM_START, (index, microbatch), other).0)
        });
        let news = counts.filter(|&(_, count)| count > 0).dedup_by(|a, b| a.1 == b.1);
        news.map(move |(microbatch, count)| {
            Edge::new(operations.number(other, count - 1), operations.number(index, microbatch))
        })
    });
    let relaxed = mapping(tables, &Order::new(rows), &processors, known_orders)?;
    let extra_idling = idle_watts.sum::<f64>() * deadline - tables.idle_joules(deadline);
    Ok(solve(&relaxed, deadline, steps, meter)?.bound() - extra_idling)
}
