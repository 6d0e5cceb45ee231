//! The plans of simple rules, which no search should lose to.

use loadplan_core::solver::Meter;

use crate::bound::{Prices, SteadyState};
use crate::list_heuristics::{self, Cutoff};
use crate::model::{Chunks, Job, messages_for};
use crate::search::Search;

/// BRx takes a step for each message and worker, and is left out above this many.
const MOST_STEPS: f64 = 4e9;

/// Under a cap on messages, the simple plans get this much work, whatever the budget.
const CAPPED_WORK: u64 = 20_000_000;

/// Under a cap on messages, every count of workers up to this one is tried.
const FEW_WORKERS: usize = 40;

/// Offers FF and BR1 to BR6. The planner promises never to lose to them, so the limit on work does
/// not stop this.
pub(crate) fn offer_list_heuristics(search: &mut Search) {
    let mut meter = search.meter.clock_only();
    let everyone = Vec::from_iter(0..search.job.nodes.len());
    offer_among(search, &everyone, &mut meter);
}

/// Offers the best single worker. Then runs the list heuristics on the workers with the largest
/// memories only, since small memories waste the messages that the cap allows.
pub(crate) fn offer_under_cap(search: &mut Search) {
    let job = search.job;
    if job.load == 0.0 {
        return;
    }
    search.offer_on_any_budget(best_alone(job, search.most_messages));
    let mut by_memory = Vec::from_iter(0..job.nodes.len());
    by_memory.sort_by(|&a, &b| job.nodes[b].memory.total_cmp(&job.nodes[a].memory));
    let mut meter = Meter::limited_to(CAPPED_WORK);
    // Powers of two come first, so that small and large sets of workers are both tried before the work runs out.
    let doubling = (1..).map(|power| 1 << power).take_while(|&count| count < by_memory.len());
    let fine = (3..by_memory.len().min(FEW_WORKERS)).filter(|count| !count.is_power_of_two());
    for count in doubling.chain([by_memory.len()]).chain(fine) {
        let mut members = by_memory[..count].to_vec();
        members.sort_unstable();
        offer_among(search, &members, &mut meter);
    }
}

/// The load in equal chunks to the one worker that ends it soonest within `most_messages`.
fn best_alone(job: &Job, most_messages: usize) -> Chunks {
    let messages = |worker: usize| messages_for(job.load, job.nodes[worker].memory);
    let time = |worker: usize| {
        let node = &job.nodes[worker];
        messages(worker) as f64 * node.startup + job.load * (node.transfer + node.compute)
    };
    // A very long plan is slow to make, and no use to a search for a short one.
    let longest = most_messages.min(job.least_messages().max(crate::sizing::MAX_SIZED_MESSAGES));
    let fitting = (0..job.nodes.len()).filter(|&worker| messages(worker) <= longest);
    job.all_to(
        fitting.min_by(|&a, &b| time(a).total_cmp(&time(b))).unwrap_or(job.with_most_memory()),
    )
}

/// Runs each list heuristic on `members`, unless a bound shows that it loses.
fn offer_among(search: &mut Search, members: &[usize], meter: &mut Meter) {
    if !meter.running() {
        return;
    }
    let job = search.job.among(members);
    let cutoff = |search: &Search| Cutoff::new(search.makespan(), search.most_messages);
    let offer = |search: &mut Search, chunks: Option<Chunks>| {
        if let Some(mut chunks) = chunks {
            chunks.iter_mut().for_each(|chunk| chunk.0 = members[chunk.0]);
            search.offer_on_any_budget(chunks);
        }
    };
    offer(search, list_heuristics::first_free(&job, cutoff(search), meter));
    let sized = list_heuristics::sized_nodes(&job);
    for parts in 1..=6 {
        let least_messages = f64::from(parts) * job.load / job.largest_memory();
        if least_messages > search.most_messages as f64 + 1.0
            || least_messages * sized.len() as f64 > MOST_STEPS
            || !meter.afford(100 * sized.len())
        {
            return;
        }
        // BRx cannot beat the steady state of its chunk size, since a smaller last chunk is never better per unit of
        // load.
        let steady_states: Vec<_> =
            sized.iter().map(|node| [SteadyState::of(node, parts); 2]).collect();
        if job.load / Prices::of_steady_states(&steady_states).throughput < search.makespan() {
            offer(search, list_heuristics::best_rate(&job, parts, cutoff(search), meter));
        }
    }
}
