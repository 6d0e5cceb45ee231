//! The least cost by a deadline. The knapsack ignores waiting for the source. So it gives the answer if no
//! worker waits, and otherwise a bound and a starting point for greedy rules.

use loadplan_core::solver::{Incumbent, Meter, Sense, guard};
use loadplan_core::{Budget, Solution};
use ordered_float::OrderedFloat;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::time_and_load::{min_makespan, start_meter};
use crate::greedy::{Judge, Rule, Turn};
use crate::model::{Problem, load_of};
use crate::price_bound::{self, Target};
use crate::tolerance::{NEGLIGIBLE_SHARE, SUM_ROUNDING};
use crate::{Chunk, Error, Fleet, Plan, Source, input, knapsack, timing};

/// Chooses the workers and their loads that end `load` by `deadline` at the least cost.
///
/// # Returns
/// A plan and a floor on the cost. With no limit at the source, the plan is optimal if the budget lasts. If
/// workers have over 256 billing steps before the deadline, the cost may be one step too high. With a limit at
/// the source, the plan comes from a local search, and the gap is usually a few percent.
///
/// # Errors
/// [`Error::Infeasible`], with the earliest end, if the deadline cannot be met, or the load does not fit. [`Error::Input`] if a
/// number is negative or not finite, a worker has no price, or every price is 0.
///
/// # Complexity
/// O(n log n) for n workers, plus the budget's work. Equal workers are decided together.
pub fn min_cost(
    fleet: &Fleet,
    load: f64,
    deadline: f64,
    budget: &Budget,
) -> Result<Solution<Plan>, Error> {
    let load = input::load(fleet, load)?;
    let deadline = guard::non_negative("deadline", deadline, "time")?;
    input::prices(fleet)?;
    let (meter, problem) = (start_meter(fleet, budget)?, Problem::new(fleet));
    let mut search = CostSearch::new(&problem, load, deadline, meter);
    search.start();
    if search.best.objective().is_infinite() {
        // The fastest plan ignores the limit on work, so that every budget has the same plan to fall back on.
        let fastest = min_makespan(fleet, load, &search.meter.clock.budget())?;
        if !search.offer_first(fastest.plan().chunks().to_vec()) {
            let (makespan, bound) = (fastest.objective(), fastest.bound());
            return Err(Error::too_late(deadline, makespan, bound));
        }
    }
    search.improve();
    let CostSearch { mut meter, best, .. } = search;
    Ok(best.finish(&mut meter, |chunks| {
        let plan = Plan::from_valid(&problem, chunks);
        let cost = plan.cost();
        (plan, cost)
    }))
}

pub(super) struct CostSearch<'a> {
    problem: &'a Problem<'a>,
    load: f64,
    deadline: f64,
    pub meter: Meter,
    pub best: Incumbent<Vec<Chunk>>,
}

impl<'a> CostSearch<'a> {
    pub fn new(problem: &'a Problem<'a>, load: f64, deadline: f64, meter: Meter) -> Self {
        Self { problem, load, deadline, meter, best: Incumbent::empty(Sense::Minimize) }
    }

    /// Offers the first plan, which every budget gets: the knapsack's relaxation, rounded up.
    pub fn start(&mut self) {
        if self.load == 0.0 {
            self.offer_first(Vec::new());
            return;
        }
        let stopped = &mut Meter::limited_to(0);
        if let Some(rentals) = knapsack::cheapest(self.problem, self.load, self.deadline, stopped) {
            self.best.prove(rentals.floor, &mut self.meter);
            self.offer_first(self.timed(&rentals.ends));
        }
    }

    pub fn improve(&mut self) {
        let (mut rng, mut rule) = (Xoshiro256PlusPlus::seed_from_u64(0), None);
        while self.meter.running() {
            let is_limited = self.problem.source != Source::Unlimited;
            let mut part = self.meter.part(self.meter.remaining() / if is_limited { 4 } else { 1 });
            let Some(rentals) =
                knapsack::cheapest(self.problem, self.load, self.deadline, &mut part)
            else {
                return;
            };
            if !part.running() {
                self.meter.skip_stage();
            }
            if !part.is_cut_short() {
                self.offer_first(self.timed(&rentals.ends));
            }
            self.meter.spend_part(&part);
            self.best.prove(rentals.floor, &mut self.meter);
            if is_limited && self.meter.running() {
                rule = rule.or_else(|| self.first_rule());
                if let Some(rule) = &mut rule {
                    self.use_prices(rule);
                    self.vary(rule, &mut rng);
                }
            }
            if !self.meter.next_round() {
                return;
            }
        }
    }

    /// Offers a plan even if the budget is spent, and says whether it meets the deadline.
    pub fn offer_first(&mut self, chunks: Vec<Chunk>) -> bool {
        let is_on_time = self.problem.makespan(&chunks) <= self.deadline * (1.0 + NEGLIGIBLE_SHARE);
        if is_on_time {
            self.best.offer_on_any_budget(self.problem.cost(&chunks), || chunks, &mut self.meter);
        }
        is_on_time
    }

    /// Spreads the load over workers who are rented until these `ends`, so that the last ends as early as it can.
    fn timed(&self, ends: &[(usize, f64)]) -> Vec<Chunk> {
        let lines = &self.problem.lines;
        let loads_by = |time: f64| {
            ends.iter().map(move |&(worker, end)| (worker, lines[worker].load_by(end.min(time))))
        };
        let total_by = |time: f64| loads_by(time).map(|share| share.1).sum::<f64>();
        let (mut early, mut late) = (0.0, ends.iter().map(|end| end.1).fold(0.0, f64::max));
        for _ in 0..50 {
            let middle = 0.5 * (early + late);
            *(if total_by(middle) >= self.load { &mut late } else { &mut early }) = middle;
        }
        let share = self.load / total_by(late);
        let loads = loads_by(late).map(|(worker, load)| (worker, share * load));
        timing::by_availability(self.problem, loads.collect())
    }

    /// The best of several rules that start with the workers whom the knapsack rents. Waiting for the source
    /// lowers what they can do, so the knapsack is also asked for larger loads. All other workers follow,
    /// the cheapest per unit of load first.
    fn first_rule(&mut self) -> Option<Rule> {
        let (problem, deadline) = (self.problem, self.deadline);
        let mut spare = problem.usable_by(deadline);
        spare.sort_by_cached_key(|&worker| {
            let load = problem.lines[worker].load_by(deadline);
            OrderedFloat(problem.nodes[worker].bill(deadline) / load)
        });
        let mut best: Option<(f64, Rule)> = None;
        for factor in [1.0, 1.02, 1.05, 1.1, 1.2, 1.4, 2.0, 4.0] {
            let mut part = self.meter.part(self.meter.remaining() / 64);
            let rentals = knapsack::cheapest(problem, factor * self.load, deadline, &mut part);
            if !self.meter.spend_part(&part) {
                break;
            }
            let ends = rentals.map_or(Vec::new(), |rentals| rentals.ends);
            let mut turns: Vec<_> =
                ends.into_iter().map(|(worker, latest_end)| Turn { worker, latest_end }).collect();
            let mut is_rented = vec![false; problem.nodes.len()];
            turns.iter().for_each(|turn| is_rented[turn.worker] = true);
            let others =
                Rule::new(spare.iter().copied().filter(|&worker| !is_rented[worker])).turns;
            let keys: [&dyn Fn(&Turn) -> f64; 3] = [
                &|turn| problem.nodes[turn.worker].available,
                &|turn| problem.nodes[turn.worker].transfer,
                &|turn| problem.lines[turn.worker].rate * problem.nodes[turn.worker].price,
            ];
            for key in keys {
                turns.sort_by_cached_key(|turn| OrderedFloat(key(turn)));
                let returns = [None, Some(1.0 / (1.0 + problem.ratio))];
                for returns_from in returns.into_iter().take(1 + usize::from(problem.has_results()))
                {
                    let rule = Rule { turns: [&turns[..], &others].concat(), returns_from };
                    let (score, _) = self.score(&rule);
                    if best.as_ref().is_none_or(|(most, _)| score > *most) {
                        best = Some((score, rule));
                    }
                }
            }
        }
        best.map(|(_, rule)| rule).filter(|rule| !rule.turns.is_empty())
    }

    /// Proves a floor that counts the waiting for the source, and reorders `rule` as the prices suggest if that
    /// scores better.
    fn use_prices(&mut self, rule: &mut Rule) -> Option<()> {
        let (problem, cost) = (self.problem, self.best.objective());
        // Tuning always makes a fixed least number of passes, so it is skipped if little work is left.
        let work = self.meter.remaining() / 4;
        (cost > 0.0 && cost.is_finite() && work > 10_000_000 && self.meter.running())
            .then_some(())?;
        let (horizon, load, plan) = (self.deadline, self.load, self.best.plan());
        let target = Target { problem, horizon, load, plan, cost: Some(cost) };
        let prices = price_bound::tune(&target, work, &mut self.meter)?;
        let floor = prices.least_cost(&target, &mut self.meter)?;
        self.best.prove(floor, &mut self.meter);
        for is_kept_to_the_end in [false, true] {
            let mut suggested = rule.clone();
            prices.sort_by_arrival(&mut suggested.turns, problem.nodes.len(), |turn| turn.worker);
            if is_kept_to_the_end {
                suggested.turns.iter_mut().for_each(|turn| turn.latest_end = f64::INFINITY);
            }
            if self.score(&suggested).0 > self.score(rule).0 {
                *rule = suggested;
            }
        }
        Some(())
    }

    /// Local search on the order, and on how long each worker is rented.
    fn vary(&mut self, rule: &mut Rule, rng: &mut Xoshiro256PlusPlus) {
        let (problem, deadline) = (self.problem, self.deadline);
        let edit = |rule: &mut Rule, used: usize| {
            for _ in 0..rng.random_range(1..=2) {
                if rng.random_bool(0.6) {
                    rule.reorder(used, rng);
                    continue;
                }
                let position = rng.random_range(0..=used.min(rule.turns.len() - 1));
                let turn = &mut rule.turns[position];
                let step = problem.nodes[turn.worker].billing_step;
                let end = turn.latest_end.min(deadline)
                    * (1.0 + (rng.random::<f64>() - 0.5) * rng.random::<f64>());
                let end = if rng.random_bool(0.3) { deadline } else { end };
                // Round the new end up or down, at random, to a whole number of billing steps.
                let steps = (end / step + rng.random::<f64>()).floor();
                turn.latest_end = if step > 0.0 { step * steps.max(1.0) } else { end };
            }
        };
        rule.improve(self, u64::MAX, edit);
    }
}

impl Judge for CostSearch<'_> {
    fn meter(&mut self) -> &mut Meter {
        &mut self.meter
    }

    /// Offers the rule's plan. A plan that does the whole load scores 1 over its cost. Any other plan has a
    /// negative score, which rises with the share of the load that it does.
    fn score(&mut self, rule: &Rule) -> (f64, Vec<Chunk>) {
        let chunks = rule.plan(self.problem, self.deadline, self.load, &mut self.meter);
        let done = load_of(&chunks) / self.load;
        if done < 1.0 - SUM_ROUNDING {
            return (done - 2.0, chunks);
        }
        // A greedy plan returns results late, so timing its loads again may end some workers sooner.
        let loads: Vec<_> = chunks.iter().map(|chunk| (chunk.worker, chunk.load)).collect();
        let sooner = self.problem.has_results().then(|| timing::in_order(self.problem, &loads));
        self.meter.spend(if sooner.is_some() { 300 } else { 20 } * loads.len());
        let is_on_time = |sooner: &Vec<Chunk>| self.problem.makespan(sooner) <= self.deadline;
        let mut cost = f64::INFINITY;
        for candidate in sooner.iter().filter(|sooner| is_on_time(sooner)).chain([&chunks]) {
            cost = cost.min(self.problem.cost(candidate));
            self.best.offer(self.problem.cost(candidate), || candidate.clone(), &mut self.meter);
        }
        // Break ties by the last chunk: the smaller that chunk, the nearer the plan is to saving a billing step.
        let last = chunks.last().map_or(0.0, |chunk| chunk.load / self.load);
        (1.0 / (cost * (1.0 + 0.01 * last)), chunks)
    }
}
