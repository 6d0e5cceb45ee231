//! Runs the beam search on the whole of a short job. For a long job, the beam search plans a sample of the load, and a
//! run of messages from the middle of that plan is repeated.

use loadplan_core::solver::Meter;

use super::{PricedWorkers, beam};
use crate::MAX_MESSAGES;
use crate::model::{Chunks, Timer};
use crate::tolerance::NEGLIGIBLE_SHARE;

/// About the most messages that are searched one by one.
const MOST_SEARCHED_MESSAGES: f64 = 250.0;
const LONGEST_CYCLE: usize = 60;

pub(super) fn search(priced: &PricedWorkers, load: f64, meter: &mut Meter) -> Vec<Chunks> {
    let messages = priced.messages(load);
    if messages <= MOST_SEARCHED_MESSAGES {
        return beam::search(priced, load, meter);
    }
    let samples = beam::search(priced, load * MOST_SEARCHED_MESSAGES / messages, meter);
    Vec::from_iter(samples.first().and_then(|sample| stretch(priced, sample, load, meter)))
}

/// Repeats `cycle` until it carries `load`, starting at whichever of its messages ends the job
/// soonest.
pub(super) fn repeat(priced: &PricedWorkers, cycle: &[(usize, f64)], load: f64) -> Option<Chunks> {
    let turns = load / cycle.iter().map(|chunk| chunk.1).sum::<f64>();
    if (turns + 1.0) * cycle.len() as f64 > MAX_MESSAGES as f64 {
        return None;
    }
    let from = |start: usize| {
        let mut left = load;
        let take = |&(worker, size): &(usize, f64)| {
            let chunk = size.min(left);
            (left > load * NEGLIGIBLE_SHARE).then(|| {
                left -= chunk;
                (worker, chunk)
            })
        };
        cycle.iter().cycle().skip(start).map_while(take).collect::<Vec<_>>()
    };
    let starts = if turns < MOST_SEARCHED_MESSAGES { cycle.len() } else { 1 };
    let timed = (0..starts).map(from).map(|chunks| (Timer::time(priced.nodes, &chunks), chunks));
    timed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, chunks)| chunks)
}

/// Repeats the best run of messages from the middle of `sample`, until the whole schedule carries `load`.
fn stretch(
    priced: &PricedWorkers,
    sample: &[(usize, f64)],
    load: f64,
    meter: &mut Meter,
) -> Option<Chunks> {
    let carried = |chunks: &[(usize, f64)]| chunks.iter().map(|chunk| chunk.1).sum::<f64>();
    let start = sample.len() / 4;
    let time_per_load = |cycle: &[(usize, f64)]| {
        let mut timer = Timer::new(priced.nodes);
        let mut laps = (0..6).map(|_| {
            cycle.iter().for_each(|&(worker, chunk)| _ = timer.send(worker, chunk));
            timer.clock()
        });
        // The first two laps warm up, and the other four are timed.
        let (warm, last) = (laps.nth(1).unwrap_or(0.0), laps.last().unwrap_or(0.0));
        // A worker with a large memory may fall behind without ever blocking the sender, so its
        // computing counts too.
        let busiest = |&(worker, _): &(usize, f64)| {
            cycle.iter().filter(|chunk| chunk.0 == worker).map(|chunk| chunk.1).sum::<f64>()
                * priced.nodes[worker].compute
        };
        cycle.iter().map(busiest).fold((last - warm) / 4.0, f64::max) / carried(cycle)
    };
    let lengths =
        (1..=LONGEST_CYCLE.min(sample.len() / 2)).chain([sample.len() / 2]).filter(|&n| n > 0);
    meter.spend(LONGEST_CYCLE * (30 * LONGEST_CYCLE + priced.nodes.len()));
    let cycles = lengths.map(|length| (time_per_load(&sample[start..start + length]), length));
    let length = cycles.min_by(|a, b| a.0.total_cmp(&b.0))?.1;
    let cycle = &sample[start..start + length];
    let laps = ((load - carried(sample)) / carried(cycle)).ceil();
    if laps * length as f64 + sample.len() as f64 > MAX_MESSAGES as f64 || !meter.running() {
        return None;
    }
    // Shrinking every chunk alike never makes a schedule longer.
    let shrink = (load / (carried(sample) + laps * carried(cycle))).min(1.0);
    let repeated = cycle.iter().cycle().take(laps as usize * length);
    let all = sample[..start].iter().chain(repeated).chain(&sample[start..]);
    Some(all.map(|&(worker, chunk)| (worker, chunk * shrink)).collect())
}
