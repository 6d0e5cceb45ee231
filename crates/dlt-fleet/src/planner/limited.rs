//! The search where the source is a limit. Greedy rules give the first plans, and prices the bound
//! and a better order. Local search then varies the rule, and last the sequence of events.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use loadplan_core::Budget;
use ordered_float::OrderedFloat;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::greedy::{Rule, load_of};
use crate::model::{Node, Problem};
use crate::price_bound::{self, Market, PriceBound};
use crate::search::{Goal, Search};
use crate::{Error, Source, sequence, timing};

pub(super) fn is_one_round(problem: &Problem) -> bool {
    problem.source == Source::OneAtATime
        && !problem.has_results()
        && problem.nodes.iter().all(|node| node.available == 0.0 && node.compute_startup == 0.0)
}

pub(super) fn as_one_round(search: &mut Search, budget: &Budget) -> Result<(), Error> {
    let workers = search.problem.fleet.workers();
    let machines: Vec<_> = workers.iter().map(|worker| worker.machine().clone()).collect();
    let best = match search.goal {
        Goal::LeastTimeFor(load) => dlt_star::min_makespan(&machines, load, budget)?,
        Goal::MostLoadBy(deadline) => dlt_star::max_load(&machines, deadline, budget)?,
    };
    let chunks = best.plan().chunks().iter();
    let loads: Vec<_> = chunks.map(|chunk| (chunk.worker(), chunk.load())).collect();
    search.offer_first(timing::in_order(search.problem, &loads));
    search.prove(best.bound());
    search.meter.heed(best.stop_reason());
    if best.stop_reason() == loadplan_core::StopReason::WorkLimit {
        search.meter.run_out();
    }
    Ok(())
}

pub(super) fn improve(search: &mut Search) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut rule = None;
    // A horizon that is far too late misleads the orders that depend on it.
    let mut last_horizon = f64::INFINITY;
    while search.horizon() < 0.8 * last_horizon && search.meter.running() {
        last_horizon = search.horizon();
        rule = offer_best_rule(search, first_orders(search), rule);
    }
    loop {
        if search.meter.running() {
            sequence::try_all(search);
        }
        // The bound comes even if the round's work has gone into the first plans.
        if !search.meter.is_settled()
            && let Some(prices) = prove_by_prices(search)
        {
            rule = follow(search, &prices, rule);
        }
        if let Some(rule) = rule.as_mut().filter(|_| search.meter.running()) {
            let until = search.meter.spent() + search.meter.remaining() / 3;
            let score = |search: &mut Search, rule: &Rule| {
                let chunks = search.fill(rule, search.horizon());
                (load_of(&chunks), chunks)
            };
            let edit = |rule: &mut Rule, used| rule.reorder(used, &mut rng);
            rule.improve(search, until, |search| &mut search.meter, score, edit);
            search.offer_rule(rule);
        }
        if search.meter.running() {
            sequence::improve(search, u64::MAX, &mut rng);
        }
        if !search.meter.next_round() {
            return;
        }
    }
}

fn prove_by_prices(search: &mut Search) -> Option<PriceBound> {
    let (problem, horizon, load) = (search.problem, search.horizon(), search.load());
    let (market, meter) = (
        Market { problem, horizon, load, plan: search.best.plan(), cost: None },
        &mut search.meter,
    );
    let prices = price_bound::tune(&market, meter.remaining() / 4, meter)?;
    let bound = match search.goal {
        Goal::LeastTimeFor(_) => prices.least_time(&market, search.best.bound(), meter),
        Goal::MostLoadBy(_) => prices.most_load(&market, meter),
    };
    search.prove(bound?);
    Some(prices)
}

/// Offers the plans that the prices suggest, and returns the best rule so far.
fn follow(search: &mut Search, prices: &PriceBound, rule: Option<Rule>) -> Option<Rule> {
    if !search.meter.running() {
        return rule;
    }
    let mut order = search.problem.usable_by(search.horizon());
    prices.sort_by_arrival(&mut order, search.problem.nodes.len(), |&worker| worker);
    let rule = offer_best_rule(search, vec![order], rule);
    for least in [0.5, 0.2, 0.8] {
        let frequent = prices.suggestions.iter().filter(|suggestion| suggestion.frequency > least);
        let times: Vec<_> = frequent.map(|one| (one.worker, one.arrival, one.departure)).collect();
        if search.meter.running() {
            sequence::offer_times(search, &times);
        }
    }
    rule
}

/// Offers and returns the rule that does most by the horizon: `known`, or one with these orders.
fn offer_best_rule(
    search: &mut Search,
    orders: Vec<Vec<usize>>,
    known: Option<Rule>,
) -> Option<Rule> {
    let horizon = search.horizon();
    let mut best: Option<(f64, Rule)> = None;
    let mut consider = |rule: Rule, best: &mut Option<(f64, Rule)>| {
        let load = if search.meter.running() { load_of(&search.fill(&rule, horizon)) } else { 0.0 };
        if best.as_ref().is_none_or(|(most, _)| load > *most) {
            *best = Some((load, rule));
        }
    };
    let orders = orders.into_iter().filter(|order| !order.is_empty());
    known.into_iter().chain(orders.map(Rule::new)).for_each(|rule| consider(rule, &mut best));
    let (_, rule) = best?;
    Some(with_best_returns(search, rule)).inspect(|rule| search.offer_rule(rule))
}

/// Tries results in turn, from a time near that at which they would fill the rest of the horizon.
fn with_best_returns(search: &mut Search, mut rule: Rule) -> Rule {
    let (ratio, horizon) = (search.problem.ratio, search.horizon());
    if ratio == 0.0 {
        return rule;
    }
    let mut best = (load_of(&search.fill(&rule, horizon)), rule.returns_from);
    let (mut centre, mut stride) = (rule.returns_from.unwrap_or(1.0 / (1.0 + ratio)), 0.16);
    let mut most_in_turn = 0.0;
    for pass in 0..5 {
        let shares = [centre, centre - stride, centre + stride];
        for share in shares
            .into_iter()
            .skip(usize::from(pass > 0))
            .filter(|share| (0.0..1.0).contains(share))
        {
            rule.returns_from = Some(share);
            let load =
                if search.meter.running() { load_of(&search.fill(&rule, horizon)) } else { 0.0 };
            if load > most_in_turn {
                (most_in_turn, centre) = (load, share);
            }
            if load > best.0 {
                best = (load, Some(share));
            }
        }
        stride /= 2.0;
    }
    Rule { returns_from: best.1, ..rule }
}

fn first_orders(search: &Search) -> Vec<Vec<usize>> {
    let (problem, horizon) = (search.problem, search.horizon());
    let usable = problem.usable_by(horizon);
    let by = |key: &dyn Fn(&Node) -> f64| {
        let mut order = usable.clone();
        order.sort_by_cached_key(|&worker| OrderedFloat(key(&problem.nodes[worker])));
        order
    };
    if problem.source == Source::OneAtATime {
        let by_availability = by(&|node| node.available);
        return [1.0, 0.3, 0.1, 0.02]
            .map(|share| as_available(problem, &by_availability, horizon, share))
            .into();
    }
    vec![
        by(&|node| node.first_data()),
        by(&|node| node.first_data() - node.turnaround(0.0)),
        by(&|node| -node.turnaround(0.0)),
        by(&|node| node.compute),
    ]
}

/// Whenever the source is free, it serves the available worker that takes least of its time for a unit
/// of load, when `share` of the horizon is left.
fn as_available(
    problem: &Problem,
    by_availability: &[usize],
    horizon: f64,
    share: f64,
) -> Vec<usize> {
    let cost = |worker: usize| {
        let (node, line) = (&problem.nodes[worker], problem.lines[worker]);
        let time = share * horizon;
        let load = (time - line.fixed + node.available).max(1e-3 * time) / line.rate;
        OrderedFloat(
            node.transfer * (1.0 + problem.ratio) + (node.startup + node.return_startup) / load,
        )
    };
    let (mut coming, mut available) = (by_availability.iter().peekable(), BinaryHeap::new());
    let (mut order, mut clock, mut end) = (Vec::new(), 0.0_f64, horizon);
    loop {
        if available.is_empty() {
            let Some(&&next) = coming.peek() else { return order };
            clock = clock.max(problem.nodes[next].available);
        }
        while let Some(&worker) =
            coming.next_if(|&&worker| problem.nodes[worker].available <= clock)
        {
            available.push(Reverse((cost(worker), worker)));
        }
        let Some(Reverse((_, worker))) = available.pop() else { return order };
        let (node, line) = (&problem.nodes[worker], problem.lines[worker]);
        let load = line.load_by(end - clock + node.available);
        if load > 0.0 {
            clock += node.startup + node.transfer * load;
            end -= node.return_startup + problem.ratio * node.transfer * load;
        }
        order.push(worker);
    }
}
