//! When each pass runs, or the deadlock that stops the step.

use std::ops::Range;

use super::listing::{Listing, Place};
use crate::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use crate::{Pass, Step, Violation};

/// Returns the times of the passes, by GPU and turn.
pub(super) fn replay(step: &Step, listing: &Listing) -> Result<Vec<Vec<Range<f64>>>, Violation> {
    let by_gpu = &listing.order.by_gpu;
    let mut times: Vec<Vec<Range<f64>>> = vec![Vec::new(); by_gpu.len()];
    // By GPU: the GPUs that have stopped to wait for it.
    let mut waiting = vec![Vec::new(); by_gpu.len()];
    let mut runnable = Vec::from_iter(0..by_gpu.len());
    while let Some(gpu) = runnable.pop() {
        let first_turn = times[gpu].len();
        for (turn, pass) in by_gpu[gpu].iter().enumerate().skip(first_turn) {
            let mut start = times[gpu].last().map_or(0.0, |previous| previous.end);
            if let Some(((host, host_turn), delay)) = awaited(step, listing, pass) {
                let Some(time) = times[host].get(host_turn) else {
                    waiting[host].push(gpu);
                    break;
                };
                start = start.max(time.end + delay);
            }
            let loading =
                if pass.kind == Forward { step.stages[pass.stage].load_seconds } else { 0.0 };
            times[gpu].push(start..start + (loading + listing.seconds[gpu][turn]));
        }
        if times[gpu].len() > first_turn {
            runnable.append(&mut waiting[gpu]);
        }
    }
    match (0..by_gpu.len()).find(|&gpu| times[gpu].len() < by_gpu[gpu].len()) {
        Some(stuck) => Err(deadlock(step, listing, &times, stuck)),
        None => Ok(times),
    }
}

/// The pass whose result `pass` needs, and the delay of that result.
fn awaited(step: &Step, listing: &Listing, pass: &Pass) -> Option<(Place, f64)> {
    let (stage, links) = (pass.stage, &step.cluster.link_seconds);
    let on_stage = |stage: usize| listing.places[stage][pass.microbatch];
    let is_last = stage + 1 == step.stages.len();
    Some(match pass.kind {
        Forward => (on_stage(stage.checked_sub(1)?).forward?, links[stage - 1]),
        Backward | InputGradient if is_last => (on_stage(stage).forward?, 0.0),
        Backward | InputGradient => (on_stage(stage + 1).input_gradient?, links[stage]),
        WeightGradient => (on_stage(stage).input_gradient?, 0.0),
    })
}

/// Follows the waits from a GPU that is stuck until they close a circle.
fn deadlock(step: &Step, listing: &Listing, times: &[Vec<Range<f64>>], stuck: usize) -> Violation {
    let by_gpu = &listing.order.by_gpu;
    let (mut waits, mut gpu) = (Vec::<(usize, Pass, Pass)>::new(), stuck);
    while waits.iter().all(|wait| wait.0 != gpu)
        && let pass = by_gpu[gpu][times[gpu].len()]
        && let Some(((host, turn), _)) = awaited(step, listing, &pass)
    {
        waits.push((gpu, pass, by_gpu[host][turn]));
        gpu = host;
    }
    waits.drain(..waits.iter().position(|wait| wait.0 == gpu).unwrap_or(0));
    Violation::Deadlock { waits }
}
