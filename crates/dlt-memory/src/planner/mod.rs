//! The default planner. It offers the builders' plans and those of simple rules, and then shares the
//! work between local search, for the plan, and branching, for the bound. Neither gets far with many
//! workers in use, so annealing and prices over time then go first. `docs/methods.md` has the reasons.

mod exact;
mod fewest;
mod one_round;
mod wide;

pub use exact::exact_min_makespan;
pub use fewest::fewest_messages;
use loadplan_core::solver::Meter;
use loadplan_core::{Budget, Solution};

use self::wide::WideJob;
use crate::local_search::LocalSearch;
use crate::model::{Job, Message};
use crate::search::Search;
use crate::{Error, MAX_MESSAGES, Plan, Worker, bound, branching, builders, simple_plans, stalls};

/// Plans `load` in any number of rounds so that it ends soonest.
///
/// # Returns
/// The plan, with its makespan as the objective and a proven floor on the makespan of every
/// schedule as the bound. Unless it is cancelled or out of time, the plan is never worse than FF or
/// BR1 to BR6, nor than [`dlt_star::min_makespan`] if no memory is smaller than the load. (BRx is
/// not compared if it would take over 4e9 steps, which is its messages times the workers.)
///
/// More messages often help a little. Beyond a few dozen messages, the planner doubles their number only if that
/// shortens the makespan by 0.1%. [`fewest_messages`] gives up more time for fewer messages.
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
        let usable = builders::usable_workers(&job, MAX_MESSAGES);
        builders::offer_first_plan(&mut search, &usable);
        let wide = WideJob::recognize(&mut search);
        if wide.is_some() {
            stalls::prove(&mut search);
        }
        let starts = builders::offer_drafts(&mut search, &usable);
        one_round::offer_and_prove(&mut search)?;
        simple_plans::offer_list_heuristics(&mut search);
        let mut local_search = LocalSearch::new();
        refine(&mut search, wide, &mut local_search, starts);
        while search.meter.next_round() {
            let starts = builders::offer_drafts(&mut search, &usable);
            refine(&mut search, wide, &mut local_search, starts);
        }
    }
    Ok(search.finish())
}

/// A floor on the makespan of every plan, found without a search.
///
/// # Errors
/// As [`min_makespan`].
pub fn makespan_bound(workers: &[Worker], load: f64) -> Result<f64, Error> {
    Ok(bound::quick(&Job::new(workers, load)?))
}

/// Shares the rest of the round between the bound and the plan.
fn refine(
    search: &mut Search,
    wide: Option<WideJob>,
    local_search: &mut LocalSearch,
    starts: Vec<Vec<Message>>,
) {
    if let Some(wide) = wide {
        wide.refine(search);
    }
    // The root relaxation is cheap and gives most of the bound, so it is solved before the local search uses up the
    // work.
    raise_bound(search, search.meter.spent());
    let until = search.meter.spent() + search.meter.remaining() / 2;
    local_search.improve(search, starts, until);
    raise_bound(search, u64::MAX);
    local_search.improve(search, Vec::new(), u64::MAX);
}

fn raise_bound(search: &mut Search, until: u64) {
    // Orders are searched only where that is likely to end within the work.
    let longest_order = if search.meter.remaining() > 100_000_000 { 12 } else { 8 };
    let floor = branching::close_gap(search, 0..=usize::MAX, longest_order, until);
    search.prove(floor);
}

fn default_work(job: &Job) -> u64 {
    let workers = job.nodes.len() as u64;
    let searching = (10_000 * workers * workers).clamp(14_000_000, 150_000_000);
    let total_memory: f64 = job.nodes.iter().map(|node| node.memory).sum();
    let messages = (job.load / total_memory * workers as f64).min(MAX_MESSAGES as f64);
    searching + 150 * messages as u64
}
