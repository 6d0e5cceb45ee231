use loadplan_core::Budget;
use loadplan_core::solver::Meter;
use loadplan_lp::Options;

use crate::capped::{DEFAULT_WORK, capped_job};
use crate::model::{Job, Message};
use crate::search::Search;
use crate::{CappedSolution, Error, Worker, bound, simple_plans};

/// The thesis's branch and bound: every sequence of up to `max_messages` receivers with every
/// overlap, less those whose start-ups or memories rule them out.
///
/// # Returns
/// The best plan found, which starts as the best of a few simple rules. It is optimal under the cap
/// if the search ends within the budget, which by default takes about 4 seconds. Beyond the
/// cap its only bound is [`lower_bound`](super::lower_bound).
///
/// # Errors
/// As [`exact_min_makespan`](crate::exact_min_makespan), which finds the same optimum far sooner.
///
/// # Complexity
/// O(mⁿ) sequences for m workers and n messages, each with a linear program for every overlap.
///
/// # References
/// Berlińska 2011, section 3.3.1.
pub fn branch_and_bound(
    workers: &[Worker],
    load: f64,
    max_messages: usize,
    budget: &Budget,
) -> Result<CappedSolution, Error> {
    let job = capped_job(workers, load, max_messages)?;
    let floor = bound::thesis_floor(&job);
    let mut search = Search::new(&job, Meter::start(budget, DEFAULT_WORK)?, max_messages, floor);
    simple_plans::offer_under_cap(&mut search);
    let mut sequence = vec![0];
    let mut least_floor = f64::INFINITY;
    while !sequence.is_empty() && search.meter.spend(8 * sequence.len() + job.nodes.len()) {
        let floor = sequence_floor(&job, &sequence);
        let is_promising = floor < search.makespan();
        if is_promising
            && job.fits_in(sequence.iter().map(|&worker| job.nodes[worker].memory).sum())
        {
            least_floor = least_floor.min(try_every_overlap(&mut search, &sequence).max(floor));
        }
        if is_promising && sequence.len() < max_messages.min(crate::sizing::MAX_SIZED_MESSAGES) {
            sequence.push(0);
            continue;
        }
        if !is_promising || sequence.len() < max_messages {
            least_floor = least_floor.min(floor);
        }
        while let Some(last) = sequence.pop() {
            if last + 1 < job.nodes.len() {
                sequence.push(last + 1);
                break;
            }
        }
    }
    if sequence.is_empty() {
        search.prove(least_floor);
    }
    Ok(CappedSolution::new(search.finish(), floor))
}

/// The thesis's floor LB(σ) for a sequence of receivers. It also holds for every longer sequence that starts with this
/// one.
fn sequence_floor(job: &Job, sequence: &[usize]) -> f64 {
    let mut is_started = vec![false; job.nodes.len()];
    let (mut startups, mut started_speed, mut done) = (0.0, 0.0, 0.0);
    for &worker in sequence {
        let node = &job.nodes[worker];
        startups += node.startup;
        // `done` is the most load that the workers already served can compute during the start-ups.
        done += started_speed * node.startup;
        if !std::mem::replace(&mut is_started[worker], true) {
            started_speed += 1.0 / node.compute;
        }
    }
    let speed: f64 = job.nodes.iter().map(|node| 1.0 / node.compute).sum();
    let transfers =
        job.load * job.nodes.iter().map(|node| node.transfer).fold(f64::INFINITY, f64::min);
    startups + transfers.max((job.load - done) / speed)
}

/// Counts through the overlaps like an odometer, and returns a floor for them all.
fn try_every_overlap(search: &mut Search, sequence: &[usize]) -> f64 {
    let job = search.job;
    let mut messages: Vec<_> =
        sequence.iter().map(|&worker| Message { worker, depth: 0 }).collect();
    let mut floor = f64::INFINITY;
    while search.meter.spend(8 * messages.len()) {
        if job.fits_in(Message::fullest(&messages, &job.nodes).sum()) {
            let sized = search.offer_pattern(&messages, Options::default());
            floor = floor.min(sized.map_or(0.0, |(sizes, _)| sizes.floor));
        }
        let can_deepen = |&position: &usize| {
            let Message { worker, depth } = messages[position];
            let previous = messages[..position].iter().rfind(|earlier| earlier.worker == worker);
            previous.is_some_and(|previous| depth <= previous.depth)
        };
        let Some(position) = (0..messages.len()).rfind(can_deepen) else { return floor };
        messages[position].depth += 1;
        messages[position + 1..].iter_mut().for_each(|later| later.depth = 0);
    }
    0.0
}
