use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::Meter;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::overlaps::{Overlaps, Requests};
use crate::energy::switching::{plan_for, plan_steps};
use crate::energy::trade_off::TradeOff;
use crate::energy::workload::Workload;
use crate::graph::mapping::valid_deadline;
use crate::{Mapping, Plan, Processor};

/// The steps after which no further simulation starts: about half a second.
const MOST_STEPS: u64 = 100_000_000;

/// The search ends once this many simulations per task, one after another, have each saved less than the share
/// [`LEAST_GAIN`] of the energy.
const PATIENCE: usize = 100;
const LEAST_GAIN: f64 = 1e-6;

/// The search goes on from a plan that is worse than the best by up to this share of a mean task's energy.
const ACCEPTED_LOSS: f64 = 0.05;

/// A plan that is sure to be on time. Each clock runs at the highest speed that one of its tasks needs to take its
/// `seconds`, so no task ends later than it would with those durations.
pub(crate) fn first_plan(
    mapping: &Mapping,
    deadline: f64,
    seconds: &[f64],
    meter: &mut Meter,
) -> Option<Plan> {
    plan_by(mapping, deadline, &requests_for(mapping, seconds, 1.0), meter)
}

pub(crate) fn search(
    mapping: &Mapping,
    deadline: f64,
    seconds: &[f64],
    meter: &mut Meter,
    offer: &mut dyn FnMut(Plan, &mut Meter),
) {
    if !can_overlap(mapping) {
        return;
    }
    let until = meter.spent() + MOST_STEPS;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut first_weights = vec![1.0, 0.0, 0.5];
    let (mut current, mut least, mut failures) = (None::<Plan>, f64::INFINITY, 0);
    while meter.running()
        && failures < PATIENCE * seconds.len()
        && (meter.spent() < until || !first_weights.is_empty())
    {
        let requests = match (first_weights.pop(), &current) {
            (Some(weight_of_highest), _) => requests_for(mapping, seconds, weight_of_highest),
            (None, Some(current)) => requests_near(current, seconds, &mut rng),
            (None, None) => return,
        };
        failures += 1;
        let Some(plan) = plan_by(mapping, deadline, &requests, meter) else { continue };
        let joules = plan.energy().joules();
        if joules < least {
            failures = if joules > least * (1.0 - LEAST_GAIN) { failures } else { 0 };
            least = joules;
            offer(plan.clone(), meter);
        }
        if joules <= least * (1.0 + ACCEPTED_LOSS / seconds.len() as f64) {
            current = Some(plan);
        }
    }
}

/// Simulations change a clock's speed within tasks, which some processors forbid.
fn can_overlap(mapping: &Mapping) -> bool {
    !mapping.processors().iter().any(Processor::has_one_frequency_per_task)
}

fn requests_for(mapping: &Mapping, seconds: &[f64], weight_of_highest: f64) -> Requests {
    let speed = |(task, &seconds): (usize, &f64)| {
        if seconds > 0.0 { mapping.least_seconds(task) / seconds } else { 0.0 }
    };
    Requests {
        speeds: seconds.iter().enumerate().map(speed).collect(),
        not_before: vec![0.0; seconds.len()],
        weight_of_highest,
    }
}

/// Requests that differ a little from `plan`. Each task's duration moves a random part of the way to the `wanted` one,
/// and some tasks, drawn at random, get another start within their slack.
fn requests_near(plan: &Plan, wanted: &[f64], rng: &mut Xoshiro256PlusPlus) -> Requests {
    let (mapping, tasks) = (plan.mapping(), 0..wanted.len());
    let duration = |task| plan.spells_of(task).iter().map(|spell| spell.seconds).sum::<f64>();
    let taken = Vec::from_iter(tasks.clone().map(duration));
    let late_ends = mapping.latest_ends(plan.makespan(), |task| taken[task]);
    let (toward_wanted, share_moved) =
        (rng.random::<f64>().powi(2), (wanted.len() as f64).powf(-rng.random::<f64>()));
    let seconds = Vec::from_iter(
        tasks.clone().map(|task| taken[task] + toward_wanted * (wanted[task] - taken[task])),
    );
    let mut requests = requests_for(mapping, &seconds, rng.random());
    for task in tasks {
        let waits = mapping.waits_of(task).map(|wait| {
            plan.spells_of(wait.before).iter().map(|spell| spell.end()).fold(0.0, f64::max)
                + wait.delay
        });
        let (ready, start) = (waits.fold(0.0, f64::max), plan.spells_of(task)[0].start);
        let slack = late_ends[task] - taken[task] - ready;
        requests.not_before[task] = match rng.random::<f64>() < share_moved {
            true => ready + slack * rng.random_range(-1.0..2.0_f64).clamp(0.0, 1.0),
            false => start,
        };
        if requests.not_before[task] <= ready * (1.0 + RELATIVE_TOLERANCE) {
            requests.not_before[task] = 0.0;
        }
    }
    requests
}

/// The best plan with the overlaps of one simulation. `None` if the overlaps miss the deadline even at full speed, or
/// if the meter stops.
fn plan_by(
    mapping: &Mapping,
    deadline: f64,
    requests: &Requests,
    meter: &mut Meter,
) -> Option<Plan> {
    let steps = 2 * plan_steps(mapping) + 4 * requests.speeds.len() * mapping.processors().len();
    (can_overlap(mapping) && meter.afford(steps)).then_some(())?;
    let overlaps = Overlaps::simulate(mapping, requests).ok()?;
    let makespan = overlaps.stretches.makespan();
    valid_deadline("deadline", deadline, makespan).ok()?;
    let stretches =
        Workload::with_cores(&overlaps.stretches, overlaps.cores.clone(), &mut meter.clock_only())
            .ok()??;
    let durations = TradeOff::new(&stretches).solve(deadline.max(makespan), meter)?;
    let spells = overlaps.spells(mapping, &plan_for(&stretches, deadline, &durations, meter)?)?;
    Some(Plan::new(mapping, deadline, spells))
}
