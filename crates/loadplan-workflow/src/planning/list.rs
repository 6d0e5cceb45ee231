//! List scheduling of a window, as HEFT does it: each task in turn takes the gap in which it ends first.

use itertools::Itertools;

use super::intervals::Intervals;
use super::timetable::Timetable;
use super::window::{Draft, OCCUPIED, Origin, Window};

/// A task takes the processor with the least sum of its end and these charges. In HEFT they are 0.
#[derive(Clone, Copy, Default)]
pub(crate) struct Prices {
    /// The charge for a second on a processor of the mean speed. It keeps a scarce GPU for the tasks that gain most from it.
    pub compute: f64,
    /// The charge for a second of transfers on shared links.
    pub traffic: f64,
}

/// The outcome of list scheduling.
pub(crate) struct Listed {
    pub draft: Draft,
    /// By task of the window.
    pub ends: Vec<f64>,
    pub steps: usize,
}

/// The tasks by falling upward rank, which is the longest path from a task's start in mean times. As `optimism` goes from
/// 0 to 1, each task's time goes from its mean to its least, and each transfer's time from its mean to 0.
pub(crate) fn by_upward_rank(window: &Window, optimism: f64) -> Vec<usize> {
    let (topology, mut ranks) = (window.topology, vec![0.0_f64; window.len()]);
    for task in (0..window.len()).rev() {
        let times = (0..window.processors()).map(|processor| window.seconds(task, processor));
        let add = |(count, sum, least): (f64, f64, f64), time: f64| {
            (count + 1.0, sum + time, least.min(time))
        };
        let (count, sum, least) =
            times.filter(|time| time.is_finite()).fold((0.0, 0.0, f64::MAX), add);
        let own_processor = window.present.processors[task];
        let far_path = window.tail(task, topology.node_of[own_processor]);
        ranks[task] = ranks[task].max(far_path) + sum / count + optimism * (least - sum / count);
        for file in &window.inputs[task] {
            if let Origin::Task(writer) = file.origin {
                let transfer = if topology.nodes > 1 {
                    file.delay + topology.mean_latency + file.bytes * topology.mean_seconds_per_byte
                } else {
                    0.0
                };
                ranks[writer] = ranks[writer].max(ranks[task] + (1.0 - optimism) * transfer);
            }
        }
    }
    // The sort is stable, so a parent that takes no time stays before its child.
    (0..window.len()).sorted_by(|&a, &b| ranks[b].total_cmp(&ranks[a])).collect()
}

/// Places the tasks in this order, which has each after its parents. A running task goes on, unless the window lets it
/// start anew. A task's outputs are charged as traffic too, as if each reader ran on its processor in `guide`.
pub(crate) fn list_schedule(
    window: &Window,
    order: &[usize],
    prices: Prices,
    guide: &[usize],
) -> Listed {
    let (count, node_of) = (window.processors(), &window.topology.node_of);
    let mut timetable = Timetable::new(window);
    timetable.clear_links();
    let outflows = outflows(window, guide, prices);
    let mut busy = vec![Intervals::default(); count];
    let mut processors = window.present.processors.clone();
    let mut starts = vec![OCCUPIED; window.len()];
    let mut free = window.free.iter().map(|free| free.max(0.0)).collect_vec();
    let goes_on = |&task: &usize| {
        let is_possible = |processor: &usize| window.seconds(task, *processor).is_finite();
        window.running_on[task].is_some() && (0..count).filter(is_possible).count() == 1
    };
    let (mut sequence, waiting): (Vec<_>, Vec<_>) = order.iter().copied().partition(goes_on);
    for &task in &sequence {
        timetable.set_start(task, processors[task], 0.0);
        free[processors[task]] = window.seconds(task, processors[task]);
    }
    let mut by_node = Vec::new();
    for &task in &waiting {
        by_node.clear();
        by_node.extend(
            (0..window.topology.nodes).map(|node| timetable.try_inputs(task, node, &processors)),
        );
        for &(target, bytes) in &outflows[task] {
            for (node, (_, traffic)) in by_node.iter_mut().enumerate() {
                *traffic += window.topology.lone_seconds(bytes, 0.0, node, target);
            }
        }
        let (mut least_cost, mut best) = (f64::INFINITY, processors[task]);
        for processor in (0..count).filter(|&processor| window.running_on[task] != Some(processor))
        {
            let (seconds, (ready, traffic)) =
                (window.seconds(task, processor), by_node[node_of[processor]]);
            let speed = window.speed_shares[processor] * count as f64;
            let rest = seconds
                + seconds * prices.compute * speed
                + prices.traffic * traffic
                + window.tail(task, node_of[processor]);
            let ready = ready.max(free[processor]);
            if ready + rest < least_cost {
                let cost = busy[processor].first_fit(ready, seconds) + rest;
                if cost < least_cost {
                    (least_cost, best) = (cost, processor);
                }
            }
        }
        processors[task] = best;
        let ready = timetable.book_inputs(task, best, &processors).max(free[best]);
        starts[task] = busy[best].first_fit(ready, window.seconds(task, best));
        busy[best].book(starts[task], window.seconds(task, best));
        timetable.set_start(task, best, starts[task]);
    }
    let ends = timetable.ends;
    sequence.extend(waiting);
    sequence.sort_by(|&a, &b| starts[a].total_cmp(&starts[b]).then(ends[a].total_cmp(&ends[b])));
    let steps = timetable.steps + window.len() * (60 + 5 * count);
    Listed { draft: Draft { sequence, processors }, ends, steps }
}

/// By task: each (node, bytes) that its outputs would go to. A reader with one input can follow its parent to any node,
/// but a reader with many cannot. So the bytes for a reader with k inputs count by 1 - 1/k.
fn outflows(window: &Window, guide: &[usize], prices: Prices) -> Vec<Vec<(usize, f64)>> {
    let mut outflows = vec![Vec::new(); window.len()];
    for (reader, inputs) in
        window.inputs.iter().enumerate().take_while(|_| window.is_shared && prices.traffic > 0.0)
    {
        let (node, share) =
            (window.topology.node_of[guide[reader]], 1.0 - 1.0 / inputs.len() as f64);
        for file in inputs {
            if let Origin::Task(writer) = file.origin {
                outflows[writer]
                    .push((node, share * file.bytes / window.children[writer].len() as f64));
            }
        }
    }
    for &(file, node, _) in &window.exports {
        if let Origin::Task(writer) = file.origin {
            outflows[writer].push((node, file.bytes));
        }
    }
    outflows
}
