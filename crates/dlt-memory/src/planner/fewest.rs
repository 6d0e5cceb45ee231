//! Trades a little time for fewer messages.

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::{Meter, guard};
use loadplan_core::{Budget, Solution, StopReason};
use loadplan_lp::Options;

use super::{default_work, min_makespan};
use crate::builders::{self, PricedWorkers};
use crate::local_search::pattern_of;
use crate::model::{Chunks, Job, Message, Timer};
use crate::search::Search;
use crate::tolerance::ROUNDING;
use crate::{Error, MAX_MESSAGES, Plan, Worker, branching, sizing};

/// Up to this many messages, every shorter plan is searched, as far as the work allows.
const MOST_FOR_BRANCHING: usize = 10;

/// Dropping messages ends when this many of the smallest chunks have each been tried, and none can be left out.
const MOST_TRIED: usize = 8;

/// Plans `load` in few messages, and at most a share `slack` later than [`min_makespan`] on this budget.
///
/// # Returns
/// The plan, with its makespan as the objective and the bound of `min_makespan`. It never has more messages
/// than that plan. For a proof that no fewer will do, give [`exact_min_makespan`](crate::exact_min_makespan)
/// a cap of one less.
///
/// # Errors
/// As `min_makespan`, or unless `slack` is from 0 to 1, where 0.05 means 5%.
///
/// # Complexity
/// About twice that of `min_makespan`, which runs first, before messages are removed from its plan. Each of the two
/// phases gets the budget's work, and the first gets half of the time limit.
///
/// # Example
/// ```
/// # use dlt_memory::{Budget, Worker, fewest_messages};
/// let machine = dlt_star::Worker::builder().transfer_rate(0.04).compute_rate(1.0).build()?;
/// // Full chunks take 104, and smaller ones that overlap hardly over 100.
/// let few = fewest_messages(&[Worker::new(machine, 10.0)?], 100.0, 0.05, &Budget::default())?;
/// assert_eq!((few.plan().chunks().len(), few.objective().round()), (10, 104.0));
/// # Ok::<(), dlt_memory::Error>(())
/// ```
pub fn fewest_messages(
    workers: &[Worker],
    load: f64,
    slack: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    let (job, slack) = (Job::new(workers, load)?, guard::non_negative("slack", slack, "share")?);
    if slack > 1.0 {
        let remedy = "it is a share of the makespan from 0 to 1, so for 5% give 0.05";
        return Err(guard::refuse("slack", slack, remedy).into());
    }
    let without_target = budget.clone().with_target_gap(0.0);
    let meter = Meter::in_rounds(&without_target, 2 * default_work(&job))?;
    let first_half = budget
        .time_limit()
        .map_or(budget.clone(), |limit| budget.clone().with_time_limit(limit / 2));
    let fastest = min_makespan(workers, load, &first_half)?;
    if fastest.stop_reason() == StopReason::Cancelled {
        return Ok(fastest);
    }
    let (deadline, bound, first_stop) =
        (fastest.objective() * (1.0 + slack), fastest.bound(), fastest.stop_reason());
    let chunks = fastest.plan().loads().collect();
    let mut thinning = Thinning { job: &job, deadline, chunks, meter };
    thinning.offer(job.all_to(job.with_most_memory()));
    thinning.price_messages();
    thinning.drop_messages();
    thinning.branch();

    let Thinning { chunks, meter, .. } = thinning;
    let stop_reason = match meter.stop_reason() {
        StopReason::Exhausted if first_stop != StopReason::TargetReached => first_stop,
        reason => reason,
    };
    let plan = Plan::from_valid(workers, chunks);
    let makespan = plan.makespan();
    Ok(Solution::minimizing(plan, makespan, bound, stop_reason)?)
}

struct Thinning<'a> {
    job: &'a Job<'a>,
    deadline: f64,
    /// The plan with the fewest messages so far that ends by the deadline.
    chunks: Chunks,
    meter: Meter,
}

impl Thinning<'_> {
    fn offer(&mut self, chunks: Chunks) -> bool {
        let is_better = chunks.len() < self.chunks.len()
            && Timer::time(&self.job.nodes, &chunks) <= self.deadline;
        if is_better {
            self.chunks = chunks;
        }
        is_better
    }

    fn may_gain(&mut self) -> bool {
        self.chunks.len() > self.job.least_messages() && self.meter.running()
    }

    /// Bisects on a price for each message. A higher price turns half chunks into full ones, and
    /// leaves small memories out.
    fn price_messages(&mut self) {
        if !self.may_gain() {
            return;
        }
        let (job, nodes) = (self.job, self.job.finite_nodes());
        let usable = builders::usable_workers(job, MAX_MESSAGES);
        let mut priced = PricedWorkers::new(&nodes, &usable);
        let mut meter = self.meter.part(self.meter.remaining() / 2);
        let largest = job.largest_memory().min(job.load);
        let (mut low, mut high) = (RELATIVE_TOLERANCE * largest, largest);
        while high > 1.002 * low && meter.running() {
            priced.message_price = (low * high).sqrt();
            let deadline = self.deadline * (1.0 - ROUNDING);
            let chunks = builders::fewest_by(&priced, job.load, deadline, &mut meter);
            *(if chunks.is_some() { &mut low } else { &mut high }) = priced.message_price;
            chunks.into_iter().for_each(|chunks| _ = self.offer(chunks));
        }
        self.meter.spend_part(&meter);
    }

    /// Leaves out the smallest chunks and sizes the rest, many at a time for as long as that works.
    fn drop_messages(&mut self) {
        let (mut count, mut skipped) = (self.chunks.len().div_ceil(4), 0);
        while self.may_gain() && skipped < MOST_TRIED.min(self.chunks.len()) {
            let mut by_size = Vec::from_iter(0..self.chunks.len());
            by_size.sort_by(|&a, &b| self.chunks[a].1.total_cmp(&self.chunks[b].1));
            let mut dropped = Vec::from_iter(by_size.into_iter().skip(skipped).take(count));
            dropped.sort_unstable();
            let mut messages = pattern_of(self.job, &self.job.nodes, &self.chunks);
            let mut kept = (0..).map(|position| dropped.binary_search(&position).is_err());
            messages.retain(|_| kept.next() == Some(true));
            if sizing::expected_work(&messages) > self.meter.remaining() / 8 {
                return;
            }
            // Try the overlaps as they are, and then none, since without overlaps the same messages hold more load.
            let has_gained = [usize::MAX, 0].into_iter().any(|deepest| {
                messages.iter_mut().for_each(|message| message.depth = message.depth.min(deepest));
                Message::normalize(&mut messages, self.job.nodes.len());
                let options = Options::default().with_factor_limit(self.meter.remaining() / 16);
                let sizes = sizing::metered(self.job, &messages, options, &mut self.meter);
                sizes.is_ok_and(|sizes| self.offer(sizing::chunks(&messages, &sizes.loads)))
            });
            (count, skipped) = match (has_gained, count) {
                (true, _) => (count.min(self.chunks.len().div_ceil(4)), 0),
                (false, 1) => (1, skipped + 1),
                (false, _) => (count / 2, 0),
            };
        }
    }

    /// Searches by branch and bound for a plan with fewer messages, again and again until none is found.
    fn branch(&mut self) {
        while self.may_gain() && self.chunks.len() <= MOST_FOR_BRANCHING {
            let (cap, meter) = (self.chunks.len() - 1, self.meter.part(u64::MAX));
            let mut search = Search::to_beat(self.deadline, self.job, meter, cap, 0.0);
            branching::close_gap(&mut search, 1..=cap, cap, u64::MAX);
            self.meter.spend_part(&search.meter);
            if search.chunks().is_empty() || !self.offer(search.chunks().to_vec()) {
                return;
            }
        }
    }
}
