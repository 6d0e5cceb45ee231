//! The default planner. `docs/design.md` explains the method.

mod beam;
mod cycle;
mod dispatch;
mod local_search;
mod one_round;
mod periodic;

use loadplan_core::solver::Meter;
use loadplan_core::{Budget, Solution};

use crate::bound::{self, Prices, Regime};
use crate::job::{Job, Node};
use crate::model::Message;
use crate::search::Search;
use crate::timer::Timer;
use crate::{Error, MAX_MESSAGES, Plan, Worker, exact, simple_plans};
use local_search::LocalSearch;

/// Smaller chunks are tried for as long as halving them gains this share of the makespan.
const WORTHWHILE_GAIN: f64 = 1e-3;

/// Plans `load` in any number of rounds so that it ends soonest.
///
/// # Returns
/// The plan, with its makespan as the objective and a proven floor on the makespan of every
/// schedule as the bound. Unless it is cancelled or out of time, the plan is never worse than FF or
/// BR1 to BR6, nor than [`dlt_star::min_makespan`] if no memory is smaller than the load. (BRx is
/// not compared if it would take over 4e9 steps, which is its messages times the workers.)
///
/// Without start-ups more messages always help. The planner then halves the chunks until that
/// gains less than 0.1%.
///
/// # Errors
/// [`Error::TooManyMessages`] if the load is over [`MAX_MESSAGES`] times the largest memory.
/// [`Error::Input`] for no workers, or a load or target gap that is negative or not finite.
///
/// # Complexity
/// O(n log m) time and O(n) memory for n messages and m workers, plus the budget's work. Where BRx
/// cannot be ruled out by a bound, running it takes O(n·m).
///
/// # Example
/// ```
/// # use dlt_memory::{Budget, Worker, min_makespan};
/// let machine = dlt_star::Worker::builder().transfer_rate(1.0).compute_rate(1.0).build()?;
/// let best = min_makespan(&[Worker::new(machine, 2.0)?], 100.0, &Budget::default())?;
/// // One full chunk after another would take 200; receiving while computing nears 100.
/// assert!(best.objective() < 100.5 && best.bound() >= 100.0);
/// # Ok::<(), dlt_memory::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, section 3.2.
pub fn min_makespan(
    workers: &[Worker],
    load: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    let job = Job::new(workers, load)?;
    let meter = Meter::in_rounds(budget, default_work(&job))?;
    let mut search = Search::new(&job, meter, MAX_MESSAGES, bound::quick(&job));
    if job.load > 0.0 {
        let usable = usable_workers(&job, most_drafted(&search));
        offer_first_plan(&mut search, &usable);
        let starts = construct(&mut search, &usable);
        one_round::compare(&mut search)?;
        simple_plans::offer_list_heuristics(&mut search);
        let mut local_search = LocalSearch::default();
        refine(&mut search, &mut local_search, starts);
        while search.meter.next_round() {
            let starts = construct(&mut search, &usable);
            refine(&mut search, &mut local_search, starts);
        }
    }
    Ok(search.finish())
}

/// One pass of list scheduling, on any budget. Only for millions of messages does it heed the clock.
fn offer_first_plan(search: &mut Search, usable: &[usize]) {
    let (job, nodes) = (search.job, search.job.finite_nodes());
    let crew = Crew::new(&nodes, usable);
    let is_long = crew.messages(job.load) > 2e6;
    let mut meter = if is_long { search.meter.overtime() } else { Meter::limited_to(u64::MAX) };
    if let Some(chunks) = dispatch::first_variant(&crew, job.load, &mut meter) {
        search.offer_on_any_budget(chunks);
    }
    search.meter.heed(meter.stop_reason());
    search.ensure_plan();
}

/// Shares the rest of the round between the bound and the plan.
fn refine(search: &mut Search, local_search: &mut LocalSearch, starts: Vec<Vec<Message>>) {
    // The first relaxation is cheap and gives most of the bound, so it must not be crowded out.
    raise_bound(search, search.meter.spent());
    let until = search.meter.spent() + search.meter.remaining() / 2;
    local_search.improve(search, starts, until);
    raise_bound(search, u64::MAX);
    local_search.improve(search, Vec::new(), u64::MAX);
}

fn raise_bound(search: &mut Search, until: u64) {
    // Orders are searched only where that is likely to end within the work.
    let longest_order = if search.meter.remaining() > 100_000_000 { 12 } else { 8 };
    let floor = exact::close_gap(search, 0..=usize::MAX, longest_order, until);
    search.prove(floor);
}

/// A good plan for an exact search to beat.
pub(crate) fn warm_start(search: &mut Search) -> Result<(), Error> {
    let job = search.job;
    simple_plans::offer_under_cap(search);
    if !search.meter.running() {
        return Ok(());
    }
    // The builders widen their searches to fill any budget, so they get a small one.
    let messages = search.most_messages.min(4 * job.least_messages()).min(1_000) as u64;
    let meter = search.meter.part(100_000 * messages);
    let mut draft = Search::new(job, meter, search.most_messages, search.bound());
    draft.offer_on_any_budget(search.chunks().to_vec());
    let usable = usable_workers(job, most_drafted(&draft));
    let starts = construct(&mut draft, &usable);
    one_round::compare(&mut draft)?;
    LocalSearch::default().improve(&mut draft, starts, u64::MAX);
    search.offer_on_any_budget(draft.chunks().to_vec());
    search.prove(draft.bound());
    search.meter.absorb(&draft.meter);
    Ok(())
}

/// Improves the best plan until that fails for long, or the budget ends.
pub(crate) fn polish(search: &mut Search) {
    LocalSearch::default().improve(search, Vec::new(), u64::MAX);
}

/// A draft somewhat over a cap can still be cut down to it.
fn most_drafted(search: &Search) -> f64 {
    (50.0 * search.most_messages.max(100) as f64).min(MAX_MESSAGES as f64 / 2.0)
}

fn default_work(job: &Job) -> u64 {
    let workers = job.nodes.len() as u64;
    let searching = (10_000 * workers * workers).clamp(8_000_000, 150_000_000);
    let total_memory: f64 = job.nodes.iter().map(|node| node.memory).sum();
    let messages = (job.load / total_memory * workers as f64).min(MAX_MESSAGES as f64);
    searching + 150 * messages as u64
}

/// Builds plans for the real memories, and then as if they were smaller and smaller. Returns the
/// patterns worth sizing, the most promising first.
fn construct(search: &mut Search, usable: &[usize]) -> Vec<Vec<Message>> {
    let job = search.job;
    let until = search.meter.spent() + search.meter.remaining() / 2;
    let mut drafts = Vec::new();
    let mut nodes = job.finite_nodes();
    let (mut record, mut stalls) = (f64::INFINITY, 0);
    while stalls < 2 && search.meter.has_time_for(200 * usable.len()) {
        let crew = Crew::new(&nodes, usable);
        let is_first = record.is_infinite();
        if !is_first
            && (job.load / crew.prices.throughput
                >= search.makespan() * (1.0 + 20.0 * WORTHWHILE_GAIN)
                || crew.messages(job.load) > most_drafted(search))
        {
            break;
        }
        let mut found = Vec::from_iter(dispatch::best_variant(
            &crew,
            job.load,
            search.bound(),
            &mut search.meter,
        ));
        found.extend(periodic::search(&crew, job.load, &mut search.meter));
        let mut shortest = f64::INFINITY;
        let mut keep = |chunks: Vec<(usize, f64)>, search: &mut Search| {
            let pattern =
                (chunks.len() <= local_search::LONGEST).then(|| pattern_of(job, &nodes, &chunks));
            let makespan = search.offer(chunks);
            drafts.extend(pattern.map(|pattern| (makespan, pattern)));
            shortest = shortest.min(makespan);
        };
        found.into_iter().for_each(|chunks| keep(chunks, search));
        if is_first && crew.messages(job.load) >= 8.0 && search.makespan() > 1.005 * search.bound()
        {
            let work = (search.meter.remaining() / 4).min(30_000_000);
            let cycle = cycle::search(&crew, work, &mut search.meter);
            let repeated = cycle.and_then(|cycle| periodic::repeat(&crew, &cycle, job.load));
            repeated.into_iter().for_each(|chunks| keep(chunks, search));
        }
        stalls = if shortest < record * (1.0 - WORTHWHILE_GAIN) { 0 } else { stalls + 1 };
        record = record.min(shortest).min(f64::MAX);
        let duration = |node: &Node| (node.transfer + node.compute) * node.memory;
        let longest =
            search.chunks().iter().map(|&(worker, _)| duration(&nodes[worker])).fold(0.0, f64::max);
        let longest = 0.5 * longest.min(2.0 * search.makespan());
        // Smaller chunks shorten the waits at the start and the end, by no more than their length.
        if longest < WORTHWHILE_GAIN * search.makespan() || !search.meter.running() {
            break;
        }
        if search.meter.spent() > until {
            search.meter.defer();
            break;
        }
        nodes
            .iter_mut()
            .for_each(|node| *node = node.holding(longest / (node.transfer + node.compute)));
    }
    drafts.sort_by(|a, b| a.0.total_cmp(&b.0));
    drafts.into_iter().map(|(_, pattern)| pattern).collect()
}

/// The overlaps that `chunks` have within the memories of `nodes`, and more where those are only
/// a part of the real ones.
fn pattern_of(job: &Job, nodes: &[Node], chunks: &[(usize, f64)]) -> Vec<Message> {
    let mut timer = Timer::new(nodes);
    let message = |&(worker, load): &(usize, f64)| {
        let (depth, memory) = (timer.send(worker, load).depth, job.nodes[worker].memory);
        let least = if memory >= job.load {
            usize::MAX
        } else {
            usize::from(memory >= 2.0 * nodes[worker].memory)
        };
        Message { worker, depth: depth.max(least) }
    };
    let mut messages: Vec<Message> = chunks.iter().map(message).collect();
    Message::normalize(&mut messages, nodes.len());
    messages
}

/// All the workers, unless some have so little memory that using them would take too many messages.
fn usable_workers(job: &Job, most_messages: f64) -> Vec<usize> {
    let nodes = job.finite_nodes();
    let mut usable: Vec<usize> = (0..nodes.len()).collect();
    let (mut least, largest) = (job.load * 1e-12, nodes[job.roomiest()].memory);
    while least < largest && Crew::new(&nodes, &usable).messages(job.load) > most_messages {
        least = (4.0 * least).min(largest);
        usable.retain(|&worker| nodes[worker].memory >= least);
    }
    usable
}

/// The workers to build a plan from, with the prices of their time.
struct Crew<'a> {
    /// All the workers, with finite memories.
    nodes: &'a [Node],
    members: &'a [usize],
    /// By place in `members`.
    prices: Prices,
}

impl<'a> Crew<'a> {
    fn new(nodes: &'a [Node], members: &'a [usize]) -> Self {
        let prices = Prices::new(&members.iter().map(|&worker| nodes[worker]).collect::<Vec<_>>());
        Self { nodes, members, prices }
    }

    /// Into how many chunks a worker's memory is best cut in the long run: 1 or 2.
    fn best_parts(&self, worker: usize) -> u32 {
        let profit = |parts| {
            Regime::of(&self.nodes[worker], parts).profit(self.prices.sender * (1.0 - 1e-9))
        };
        if profit(2) > profit(1).max(0.0) { 2 } else { 1 }
    }

    /// Whether a worker is used in the long run.
    fn pays(&self, worker: usize) -> bool {
        Regime::of(&self.nodes[worker], 1).profit(self.prices.sender * (1.0 - 1e-9)) >= 0.0
    }

    /// About how many messages carry `load`.
    fn messages(&self, load: f64) -> f64 {
        let time = load / self.prices.throughput;
        let each = |&worker: &usize| {
            let (node, parts) = (&self.nodes[worker], self.best_parts(worker));
            (time / Regime::of(node, parts).cycle).min(load) * f64::from(parts) / node.memory
        };
        let paying = || self.members.iter().filter(|&&worker| self.pays(worker));
        // Equal workers at the margin would each be counted as if all were used.
        let smallest =
            paying().map(|&worker| self.nodes[worker].memory).fold(f64::INFINITY, f64::min);
        paying().map(each).sum::<f64>().min(2.0 * load / smallest).max(1.0)
    }
}
