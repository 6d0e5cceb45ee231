//! Improves the sending order of a plan for many workers, by simulated annealing.
//!
//! The order alone decides the sizes (see `backward`), so an edit is judged in under a microsecond, where a linear
//! program takes milliseconds. A `window` of messages moves from the end of the plan to its start. After each window
//! has been annealed, its later half is settled, and its earlier half is annealed again in the next window.
//! Of a very long plan only a sample is annealed, and the middle of the sample is then repeated.

mod backward;
mod tuning;
mod window;

use loadplan_core::solver::Meter;

use self::backward::Ending;
use self::window::{Scale, Window};
use crate::model::{Chunks, Node, Timer};
use crate::search::Search;
use crate::{MAX_MESSAGES, builders};

/// Anneals the order of the best plan so far for about `work` steps, and offers the result.
pub(crate) fn improve(search: &mut Search, work: u64) {
    let (job, makespan, messages) = (search.job, search.makespan(), search.chunks().len());
    if !search.meter.afford(messages) || !may_gain(search) {
        return;
    }
    // Annealing gains from any extra work, so a longer round is always worth having.
    search.meter.skip_stage();
    let count = (messages as u64).min(work / tuning::STEPS_PER_MESSAGE) as usize;
    let is_whole = count == messages;
    if !is_whole && count < tuning::LEAST_SAMPLED_PER_WORKER * job.nodes.len() {
        return;
    }
    let sample = &search.chunks()[..count];
    let load = if is_whole { job.load } else { sample.iter().map(|&(_, load)| load).sum() };
    let order = sample.iter().map(|&(worker, _)| worker).collect();
    let scale =
        Scale { time_per_message: makespan / messages as f64, time_per_load: makespan / job.load };
    let (nodes, meter) = (job.finite_nodes(), &mut search.meter);
    let Some(receivers) = anneal(&nodes, load, scale, order, work, meter) else { return };
    let chunks = if is_whole {
        sized(&nodes, job.load, receivers.iter(), meter)
    } else {
        let margin = receivers.len() / tuning::SAMPLE_PARTS;
        let (ending, middle) = receivers[..receivers.len() - margin].split_at(margin);
        sized(&nodes, job.load, ending.iter().chain(middle.iter().cycle()), meter)
    };
    if let Some(chunks) = chunks
        && builders::is_worth_its_messages(search, Timer::time(&nodes, &chunks), chunks.len())
    {
        search.offer(chunks);
    }
}

fn may_gain(search: &Search) -> bool {
    let sending = |&(worker, load): &(usize, f64)| search.job.nodes[worker].sending(load);
    // Without any start-up, sizing an order backwards gives only empty chunks.
    search.job.nodes.iter().any(|node| node.startup > 0.0)
        && search.makespan() > search.bound() * (1.0 + tuning::LEAST_GAP)
        && search.chunks().iter().map(sending).sum::<f64>()
            > tuning::LEAST_SENDING * search.makespan()
}

/// Anneals a sending order that should carry `load`. Returns its receivers from the last to the first, or `None` if the
/// meter stops.
fn anneal(
    nodes: &[Node],
    load: f64,
    scale: Scale,
    mut unsettled: Vec<usize>,
    work: u64,
    meter: &mut Meter,
) -> Option<Vec<usize>> {
    let until = meter.spent().saturating_add(work);
    let (mut ending, mut settled) = (Ending::new(nodes), Vec::new());
    while !unsettled.is_empty() {
        let earlier_count = unsettled.len().saturating_sub(tuning::WINDOW);
        let receivers = unsettled.drain(earlier_count..).rev().collect();
        let earlier = unsettled.iter().rev().copied();
        let window = Window::new(nodes, load, scale, &ending, receivers, earlier);
        let windows_left = 1 + earlier_count.div_ceil(tuning::WINDOW / 2);
        let share = until.saturating_sub(meter.spent()) / windows_left as u64;
        let receivers = window.anneal(share, meter);
        if !meter.spend(2 * earlier_count + nodes.len()) {
            return None;
        }
        let reopened = if earlier_count > 0 { receivers.len().min(tuning::WINDOW) / 2 } else { 0 };
        let (later_half, earlier_half) = receivers.split_at(receivers.len() - reopened);
        ending.prepend_all(later_half);
        settled.extend(later_half);
        unsettled.extend(earlier_half.iter().rev());
    }
    Some(settled)
}

/// Sizes messages to `receivers`, from the last to the first, until they carry `load`. `None` if they never do.
fn sized<'a>(
    nodes: &[Node],
    load: f64,
    receivers: impl Iterator<Item = &'a usize>,
    meter: &mut Meter,
) -> Option<Chunks> {
    let (mut ending, mut chunks) = (Ending::new(nodes), Vec::new());
    for &worker in receivers.take(MAX_MESSAGES) {
        let missing = load - ending.load;
        let chunk = ending.prepend(worker);
        if chunk > 0.0 {
            chunks.push((worker, chunk.min(missing)));
        }
        if ending.load >= load {
            chunks.reverse();
            return Some(chunks);
        }
        if !meter.spend(4) && meter.is_cut_short() {
            break;
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Worker;
    use crate::model::Job;

    #[test]
    fn a_poor_plan_is_annealed_only_if_messages_have_a_start_up() {
        for startup in [0.0, 0.1] {
            let machine =
                dlt_star::Worker::builder().startup(startup).transfer_rate(2.0).compute_rate(1.0);
            let workers = vec![Worker::new(machine.build().unwrap(), 1.0).unwrap(); 3];
            let job = Job::new(&workers, 10.0).unwrap();
            let mut search = Search::new(&job, Meter::limited_to(u64::MAX), MAX_MESSAGES, 20.0);
            search.ensure_plan();
            assert_eq!(may_gain(&search), startup > 0.0);
        }
    }
}
