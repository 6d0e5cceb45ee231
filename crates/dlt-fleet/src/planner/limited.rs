//! The search for time or load when workers must wait for the source.
//!
//! Greedy rules give the first plans. Prices on the source's time then give a bound, and suggest a better
//! order. Local search varies the best rule, and last the best plan's sequence of events.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use loadplan_core::StopReason;
use ordered_float::OrderedFloat;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use crate::greedy::{Judge, Rule};
use crate::model::{Node, Problem};
use crate::price_bound::{self, PriceBound, Target};
use crate::search::{Goal, Search};
use crate::{Source, sequence};

pub(super) fn improve(search: &mut Search) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let mut rule = None;
    // The first orders depend on the horizon, so they are made again whenever it has shrunk by much.
    let mut last_horizon = f64::INFINITY;
    while search.horizon() < 0.8 * last_horizon && search.meter.running() {
        last_horizon = search.horizon();
        rule = offer_best_rule(search, first_orders(search), rule);
    }
    loop {
        if search.meter.running() {
            sequence::try_all(search);
        }
        // The bound is computed even if the first plans have used up the round.
        if !search.meter.is_cut_short()
            && search.meter.stop_reason() != StopReason::TargetReached
            && let Some(prices) = prove_by_prices(search)
        {
            rule = follow_prices(search, &prices, rule);
        }
        if let Some(rule) = rule.as_mut().filter(|_| search.meter.running()) {
            let until = search.meter.spent() + search.meter.remaining() / 3;
            rule.improve(search, until, |rule, used| rule.reorder(used, &mut rng));
            search.offer_rule(rule);
        }
        if search.meter.running() {
            sequence::improve(search, &mut rng);
        }
        if !search.meter.next_round() {
            return;
        }
    }
}

fn prove_by_prices(search: &mut Search) -> Option<PriceBound> {
    let (problem, horizon, load) = (search.problem, search.aim(), search.load());
    let target = Target { problem, horizon, load, plan: search.best.plan(), cost: None };
    let meter = &mut search.meter;
    let prices = price_bound::tune(&target, meter.remaining() / 4, meter)?;
    let bound = match search.goal {
        Goal::LeastTimeFor(_) => {
            prices.least_time(&target, search.best.bound()..search.best.objective(), meter)
        }
        Goal::MostLoadBy(_) => prices.most_load(&target, meter),
    };
    search.prove(bound?);
    Some(prices)
}

/// Offers the plans that the prices suggest, and returns the best rule so far.
fn follow_prices(search: &mut Search, prices: &PriceBound, rule: Option<Rule>) -> Option<Rule> {
    if !search.meter.running() {
        return rule;
    }
    let mut order = search.problem.usable_by(search.horizon());
    prices.sort_by_arrival(&mut order, search.problem.nodes.len(), |&worker| worker);
    let rule = offer_best_rule(search, vec![order], rule);
    for least in [0.5, 0.2, 0.8] {
        let frequent = prices.suggestions.iter().filter(|suggestion| suggestion.frequency > least);
        let times: Vec<_> =
            frequent.map(|choice| (choice.worker, choice.arrival, choice.departure)).collect();
        if search.meter.running() {
            sequence::offer_times(search, &times);
        }
    }
    rule
}

/// Offers and returns the rule that does the most load by the horizon, among `known` and a new rule for each order.
fn offer_best_rule(
    search: &mut Search,
    orders: Vec<Vec<usize>>,
    known: Option<Rule>,
) -> Option<Rule> {
    let orders = orders.into_iter().filter(|order| !order.is_empty());
    let rules = known.into_iter().chain(orders.map(Rule::new));
    let scored = rules.map(|rule| (load_unless_stopped(search, &rule), rule));
    let (_, rule) = scored.reduce(|best, next| if next.0 > best.0 { next } else { best })?;
    Some(with_best_returns(search, rule)).inspect(|rule| search.offer_rule(rule))
}

fn load_unless_stopped(search: &mut Search, rule: &Rule) -> f64 {
    if search.meter.running() { search.score(rule).0 } else { 0.0 }
}

/// Tries returning the results in turn, and searches for the best time to start that. The search begins at
/// the time that splits the horizon between input and results in proportion to their sizes.
fn with_best_returns(search: &mut Search, mut rule: Rule) -> Rule {
    let ratio = search.problem.ratio;
    if ratio == 0.0 {
        return rule;
    }
    let mut best = (search.score(&rule).0, rule.returns_from);
    let (mut centre, mut stride) = (rule.returns_from.unwrap_or(1.0 / (1.0 + ratio)), 0.16);
    let mut most_in_turn = 0.0;
    for pass in 0..5 {
        let shares = [centre, centre - stride, centre + stride];
        for &share in
            shares[usize::from(pass > 0)..].iter().filter(|&share| (0.0..1.0).contains(share))
        {
            rule.returns_from = Some(share);
            let load = load_unless_stopped(search, &rule);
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
    let mut orders = if problem.source == Source::OneAtATime {
        let by_availability = by(&|node| node.available);
        [1.0, 0.3, 0.1, 0.02]
            .map(|share| as_available(problem, &by_availability, horizon, share))
            .into()
    } else {
        vec![
            by(&|node| node.first_data()),
            by(&|node| node.first_data() - node.turnaround(0.0)),
            by(&|node| -node.turnaround(0.0)),
            by(&|node| node.compute),
        ]
    };
    if problem.has_limits {
        // Among workers who all get their largest load, the one who computes longest should be served first.
        orders.push(by(&|node| -node.turnaround(node.largest_load).min(horizon)));
    }
    orders
}

/// Simulates a source that handles one message at a time, and returns the order in which it serves the workers. The
/// source always picks the available worker who needs the least source time per unit of load. With start-ups, that time
/// depends on the chunk's size, which is guessed as the load that fits in `share` of the horizon.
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
        let load = load.min(line.largest_load);
        let startups = node.startup + node.return_startup;
        OrderedFloat(node.transfer * (1.0 + problem.ratio) + startups / load)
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
