//! Simulated annealing in which every changed plan is followed on the shared links.

use loadplan_core::solver::Meter;

use super::judge::Judge;
use super::moves::Moves;
use crate::graph::follower::{Times, Turns};
use crate::makespan::annealing::window::{below, exponential};

/// A plan's cost is its makespan plus this share of its tasks' mean end, which tells equal makespans apart.
const MEAN_END_WEIGHT: f64 = 0.5;

/// Each sweep draws its first temperature from these, as a multiple of one task's share of the makespan.
const TEMPERATURES: [f64; 3] = [0.3, 1.0, 3.0];

/// Few moves cannot repair the disorder of a high temperature. So with fewer moves for each task than this, the temperature
/// falls in proportion.
const MOVES_PER_TASK_AT_FULL_TEMPERATURE: f64 = 100.0;

/// Even at a temperature of 0, a move that lowers the cost may lengthen the makespan by this much of one task's share.
const LEEWAY: f64 = 0.1;

fn cost_of(times: &Times) -> f64 {
    times.makespan + MEAN_END_WEIGHT * times.ends.iter().sum::<f64>() / times.ends.len() as f64
}

/// Starts from the judge's best plan, and cools down over `work` steps.
pub(super) fn sweep(
    judge: &mut Judge,
    moves: &mut Moves,
    turns: Turns,
    work: u64,
    meter: &mut Meter,
) {
    let (platform, begun) = (judge.cluster.platform, meter.spent());
    let mut current = judge.best.plan().arrangement.clone();
    let Some(mut makespan) = judge.try_plan(&current, turns, f64::INFINITY, meter) else { return };
    let (mut cost, task_share) = (cost_of(judge.times()), makespan / platform.tasks() as f64);
    moves.aim_at(judge.times());
    let moves_per_task = work as f64 / (judge.steps_per_plan as f64 * platform.tasks() as f64);
    let heat = (moves_per_task / MOVES_PER_TASK_AT_FULL_TEMPERATURE).min(1.0);
    let hottest = TEMPERATURES[below(&mut moves.rng, TEMPERATURES.len())] * task_share * heat;
    let (mut changed, mut ends) = (current.clone(), vec![0.0; platform.tasks()]);
    while meter.spend(20 + platform.tasks() / 2) && meter.spent() - begun < work {
        changed.hosts.copy_from_slice(&current.hosts);
        changed.sequence.copy_from_slice(&current.sequence);
        if moves.change(&mut changed, turns).is_none() {
            continue;
        }
        // The Metropolis rule, with the random threshold drawn first, so that timing a bad plan can stop early.
        let left = 1.0 - (meter.spent() - begun) as f64 / work as f64;
        let allowance = hottest * left * left * exponential(&mut moves.rng);
        let most = makespan + allowance + LEEWAY * task_share;
        // With kept turns, timing the plan without sharing is far cheaper, and rules most moves out.
        if turns == Turns::Kept
            && meter.spend(platform.pass_steps())
            && platform.time(&changed, &mut ends) > most
        {
            continue;
        }
        if let Some(reached) = judge.try_plan(&changed, turns, most, meter)
            && cost_of(judge.times()) <= cost + allowance
        {
            (cost, makespan) = (cost_of(judge.times()), reached);
            moves.aim_at(judge.times());
            std::mem::swap(&mut current, &mut changed);
        }
    }
}
