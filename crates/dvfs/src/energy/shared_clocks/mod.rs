//! Processors that share a clock.
//!
//! Once it is settled which parts of which tasks run together, each clock is a chain of stretches that draw the power of
//! several cores, and the flow finds their best durations exactly. A rehearsal at likely speeds settles the overlaps, and
//! the search repeats it at the speeds of the best plan so far.

mod overlaps;

use loadplan_core::solver::Meter;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use self::overlaps::{Cues, Overlaps};

use super::switching::{plan_for, plan_steps};
use super::trade_off::TradeOff;
use super::workload::Workload;
use crate::graph::mapping::valid_deadline;
use crate::{Mapping, Plan, Processor};

/// The steps after which no further rehearsal starts: about half a second.
const WORK: u64 = 100_000_000;

/// Rehearsals in a row that gain nothing, for each task.
const PATIENCE: usize = 100;

/// The search goes on from a plan that is worse than the best by up to this share of a mean task's energy.
const DETOUR: f64 = 0.05;

/// With each clock at the highest speed that one of its tasks asks for, no task is later than with `seconds`.
pub(super) fn first_plan(
    mapping: &Mapping,
    deadline: f64,
    seconds: &[f64],
    meter: &mut Meter,
) -> Option<Plan> {
    plan_by(mapping, deadline, &cues_for(mapping, seconds, 1.0), meter)
}

pub(super) fn search(
    mapping: &Mapping,
    deadline: f64,
    seconds: &[f64],
    meter: &mut Meter,
    offer: &mut dyn FnMut(Plan, &mut Meter),
) {
    if !can_overlap(mapping) {
        return;
    }
    let until = meter.spent() + WORK;
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut openings = vec![1.0, 0.0, 0.5];
    let (mut current, mut least, mut failures) = (None::<Plan>, f64::INFINITY, 0);
    while meter.running()
        && failures < PATIENCE * seconds.len()
        && (meter.spent() < until || !openings.is_empty())
    {
        let cues = match (openings.pop(), &current) {
            (Some(deference), _) => cues_for(mapping, seconds, deference),
            (None, Some(current)) => cues_near(current, seconds, &mut rng),
            (None, None) => return,
        };
        failures += 1;
        let Some(plan) = plan_by(mapping, deadline, &cues, meter) else { continue };
        let joules = plan.energy().joules();
        if joules < least {
            failures *= usize::from(joules > least * (1.0 - 1e-6));
            least = joules;
            offer(plan.clone(), meter);
        }
        if joules <= least * (1.0 + DETOUR / seconds.len() as f64) {
            current = Some(plan);
        }
    }
}

fn can_overlap(mapping: &Mapping) -> bool {
    !mapping.processors().iter().any(Processor::has_one_frequency_per_task)
}

fn cues_for(mapping: &Mapping, seconds: &[f64], deference: f64) -> Cues {
    let speed = |(task, &seconds): (usize, &f64)| {
        if seconds > 0.0 { mapping.least_seconds(task) / seconds } else { 0.0 }
    };
    Cues {
        speeds: seconds.iter().enumerate().map(speed).collect(),
        not_before: vec![0.0; seconds.len()],
        deference,
    }
}

/// The speeds and starts of `plan`, of which some are changed.
fn cues_near(plan: &Plan, wanted: &[f64], rng: &mut Xoshiro256PlusPlus) -> Cues {
    let (mapping, tasks) = (plan.mapping(), 0..wanted.len());
    let taken = Vec::from_iter(
        tasks
            .clone()
            .map(|task| plan.spells_of(task).iter().map(|spell| spell.seconds).sum::<f64>()),
    );
    let late_ends = mapping.latest_ends(plan.makespan(), |task| taken[task]);
    let (pull, share_moved) =
        (rng.random::<f64>().powi(2), (wanted.len() as f64).powf(-rng.random::<f64>()));
    let seconds =
        Vec::from_iter(tasks.clone().map(|task| taken[task] + pull * (wanted[task] - taken[task])));
    let mut cues = cues_for(mapping, &seconds, rng.random());
    for task in tasks {
        let waits = mapping.waits_of(task).map(|wait| {
            plan.spells_of(wait.before).iter().map(|spell| spell.end()).fold(0.0, f64::max)
                + wait.delay
        });
        let (ready, start) = (waits.fold(0.0, f64::max), plan.spells_of(task)[0].start);
        cues.not_before[task] = match rng.random::<f64>() < share_moved {
            true => {
                ready
                    + (late_ends[task] - taken[task] - ready)
                        * rng.random_range(-1.0..2.0_f64).clamp(0.0, 1.0)
            }
            false => start,
        };
        if cues.not_before[task] <= ready * (1.0 + 1e-9) {
            cues.not_before[task] = 0.0;
        }
    }
    cues
}

/// The best plan with the overlaps of one rehearsal. `None` if those miss the deadline, or there is no time.
fn plan_by(mapping: &Mapping, deadline: f64, cues: &Cues, meter: &mut Meter) -> Option<Plan> {
    let steps = 2 * plan_steps(mapping) + 4 * cues.speeds.len() * mapping.processors().len();
    (can_overlap(mapping) && meter.afford(steps)).then_some(())?;
    let overlaps = Overlaps::rehearse(mapping, cues).ok()?;
    let makespan = overlaps.stretches.makespan();
    valid_deadline("deadline", deadline, makespan).ok()?;
    let stretches =
        Workload::with_cores(&overlaps.stretches, overlaps.cores.clone(), &mut meter.clock_only())
            .ok()??;
    let durations = TradeOff::new(&stretches).solve(deadline.max(makespan), meter)?;
    let spells = overlaps.spells(mapping, &plan_for(&stretches, deadline, &durations, meter)?)?;
    Some(Plan::new(mapping, deadline, spells))
}
