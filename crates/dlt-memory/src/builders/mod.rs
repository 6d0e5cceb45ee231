//! Builds plans from nothing, in three ways that all follow the prices of the bound.
//!
//! | Builder | Suits |
//! | --- | --- |
//! | `list_scheduling` | Any size |
//! | `beam`, which `periodic` stretches to a long job | Few workers in use, whose messages conflict |
//! | `cycle` | Very few, whose uneven chunks can interlock |
//!
//! The builders' chunks are mostly full or half memories. Smaller chunks come from running the builders again as if the
//! memories were smaller. That is safe, since what fits a smaller memory fits the real one.

mod beam;
mod cycle;
mod list_scheduling;
mod lookahead;
mod periodic;
mod priced_workers;
mod variants;

pub(crate) use list_scheduling::fewest_by;
use loadplan_core::solver::Meter;
pub(crate) use priced_workers::PricedWorkers;

use crate::MAX_MESSAGES;
use crate::local_search::{self, pattern_of};
use crate::model::{Chunks, Job, Message, Node, Timer};
use crate::search::Search;
use crate::tolerance::ROUNDING;

/// A plan with twice the messages must shorten the makespan by this share.
pub(crate) const WORTHWHILE_GAIN: f64 = 1e-3;

/// All the workers, unless some have so little memory that using them would take too many messages.
pub(crate) fn usable_workers(job: &Job, cap: usize) -> Vec<usize> {
    let most_messages = most_drafted(cap);
    let nodes = job.finite_nodes();
    let mut usable: Vec<usize> = (0..nodes.len()).collect();
    let (mut least, largest) = (job.load * ROUNDING, nodes[job.with_most_memory()].memory);
    while least < largest && PricedWorkers::new(&nodes, &usable).messages(job.load) > most_messages
    {
        least = (4.0 * least).min(largest);
        usable.retain(|&worker| nodes[worker].memory >= least);
    }
    usable
}

/// The most messages in a draft. A draft may pass the cap on messages, since sizing can empty many of its chunks.
fn most_drafted(cap: usize) -> f64 {
    (50.0 * cap.max(100) as f64).min(MAX_MESSAGES as f64 / 2.0)
}

/// Offers one pass of list scheduling, whatever the budget. The time limit and the cancel flag stop
/// it only in a job of millions of messages.
pub(crate) fn offer_first_plan(search: &mut Search, usable: &[usize]) {
    let (job, nodes) = (search.job, search.job.finite_nodes());
    let priced = PricedWorkers::new(&nodes, usable);
    let is_long = priced.messages(job.load) > 2e6;
    let mut meter = if is_long { search.meter.clock_only() } else { Meter::limited_to(u64::MAX) };
    if let Some(chunks) = list_scheduling::first_variant(&priced, job.load, &mut meter) {
        search.offer_on_any_budget(chunks);
    }
    search.ensure_plan();
}

/// Offers plans for the real memories, and then as if they were smaller and smaller. Returns the
/// patterns worth sizing, the most promising first.
pub(crate) fn offer_drafts(search: &mut Search, usable: &[usize]) -> Vec<Vec<Message>> {
    let job = search.job;
    let until = search.meter.spent() + search.meter.remaining() / 2;
    let mut drafts = Vec::new();
    let mut nodes = job.finite_nodes();
    let (mut shortest_so_far, mut passes_without_gain) = (f64::INFINITY, 0);
    while passes_without_gain < 2 && search.meter.has_time_for(200 * usable.len()) {
        let priced = PricedWorkers::new(&nodes, usable);
        let is_first = shortest_so_far.is_infinite();
        if !is_first && !may_gain(search, &priced) {
            break;
        }
        let shortest = run_builders(search, &priced, is_first, &mut drafts);
        let has_gained = shortest < shortest_so_far * (1.0 - WORTHWHILE_GAIN);
        passes_without_gain = if has_gained { 0 } else { passes_without_gain + 1 };
        shortest_so_far = shortest_so_far.min(shortest).min(f64::MAX);

        let duration = |node: &Node| (node.transfer + node.compute) * node.memory;
        let durations = search.chunks().iter().map(|&(worker, _)| duration(&nodes[worker]));
        let halved = 0.5 * durations.fold(0.0, f64::max).min(2.0 * search.makespan());
        // `halved` is the longest that a chunk may take in the next pass. Smaller chunks only shorten the waits at the
        // start and the end, so the pass can gain no more than about that time.
        if halved < WORTHWHILE_GAIN * search.makespan() || !search.meter.running() {
            break;
        }
        if search.meter.spent() > until {
            search.meter.skip_stage();
            break;
        }
        for node in &mut nodes {
            *node = node.holding(halved / (node.transfer + node.compute));
        }
    }
    drafts.sort_by(|a, b| a.makespan.total_cmp(&b.makespan));
    drafts.into_iter().map(|draft| draft.pattern).collect()
}

/// A builder's plan, whose sizes a linear program may improve.
struct Draft {
    makespan: f64,
    pattern: Vec<Message>,
}

/// Whether these smaller memories could give a plan near the best, within the limit on messages.
fn may_gain(search: &Search, priced: &PricedWorkers) -> bool {
    let load = search.job.load;
    load / priced.prices.throughput < search.makespan() * (1.0 + 20.0 * WORTHWHILE_GAIN)
        && priced.messages(load) <= most_drafted(search.most_messages)
}

/// Whether a draft gains enough for its extra messages. A draft of up to a few dozen messages is always accepted, since
/// sizing may still improve it.
pub(crate) fn is_worth_its_messages(search: &Search, makespan: f64, messages: usize) -> bool {
    let doublings = (messages as f64 / search.chunks().len().max(64) as f64).log2();
    doublings < 0.5 || makespan * (1.0 + WORTHWHILE_GAIN * doublings) < search.makespan()
}

/// Offers each builder's plans, adds them to `drafts`, and returns their least makespan.
fn run_builders(
    search: &mut Search,
    priced: &PricedWorkers,
    with_cycles: bool,
    drafts: &mut Vec<Draft>,
) -> f64 {
    let job = search.job;
    let mut shortest = f64::INFINITY;
    let mut keep = |chunks: Chunks, search: &mut Search| {
        let makespan = Timer::time(&job.nodes, &chunks);
        shortest = shortest.min(makespan);
        if !is_worth_its_messages(search, makespan, chunks.len()) {
            search.meter.spend(4 * chunks.len());
            return;
        }
        let is_sizable = chunks.len() <= local_search::LONGEST_PATTERN;
        let pattern = is_sizable.then(|| pattern_of(job, priced.nodes, &chunks));
        let makespan = search.offer(chunks);
        drafts.extend(pattern.map(|pattern| Draft { makespan, pattern }));
    };
    let listed = list_scheduling::best_variant(priced, job.load, search.bound(), &mut search.meter);
    let searched = periodic::search(priced, job.load, &mut search.meter);
    listed.into_iter().chain(searched).for_each(|chunks| keep(chunks, search));
    if with_cycles && priced.messages(job.load) >= 8.0 && search.makespan() > 1.005 * search.bound()
    {
        let work = (search.meter.remaining() / 4).min(30_000_000);
        let cycle = cycle::search(priced, work, &mut search.meter);
        let repeated = cycle.and_then(|cycle| periodic::repeat(priced, &cycle, job.load));
        repeated.into_iter().for_each(|chunks| keep(chunks, search));
    }
    shortest
}
