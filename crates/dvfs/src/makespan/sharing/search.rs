//! The stages of the search on shared links, and the share of the work that each gets.
//!
//! After the first plans, each round has three stages. List scheduling with booked transfers tries random rules. The search
//! without sharing proves a floor, and gives a plan that is good if few transfers meet. Annealing then improves the best plan.

use itertools::Itertools;
use loadplan_core::solver::Meter;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::booking::{Booking, Rule};
use super::homes::{homes, shares};
use super::judge::{Judge, Timed};
use super::moves::Moves;
use super::nodes::Nodes;
use crate::graph::flat::Flat;
use crate::graph::follower::{Times, Turns};
use crate::makespan::annealing::window::{below, exponential};
use crate::makespan::bound::links::floor_with_sharing;
use crate::makespan::bound::paths::Paths;
use crate::makespan::first_plan::first_plan_meter;
use crate::makespan::neighbours::Neighbours;
use crate::makespan::platform::{Arrangement, Platform};
use crate::makespan::schedulers::ranks::{highest_first, mean_upward_ranks, upward_ranks};
use crate::makespan::search::{MOST_SCHEDULER_STEPS, Search};
use crate::{Error, Mapping, Network, Scheduler, Solution};

/// Of the unlike nodes, only this many of the fastest are tried on their own.
const MOST_SINGLE_NODES: usize = 16;

/// Sharing counts as slight if it lengthens the best plan by less than this factor. The search without sharing, whose moves
/// are far cheaper, then gets more of the work.
const SLIGHT_SHARING: f64 = 1.05;

/// `start` is a mapping of the platform's graph and processors.
pub(crate) fn run(
    platform: &Platform,
    network: &Network,
    start: Option<&Mapping>,
    mut meter: Meter,
) -> Result<Solution<Mapping>, Error> {
    let (flat, neighbours, nodes) =
        (Flat::of_instance(&platform.instance), Neighbours::new(platform), Nodes::new(platform));
    let (floor, paths) = floor_with_sharing(&neighbours, &flat);
    let mut judge = Judge::new(platform, &flat, &paths);
    judge.best.prove(floor, &mut meter);
    if let Some(start) = start {
        let given = || Timed { arrangement: platform.arrangement(start), times: None };
        judge.best.offer_on_any_budget(start.makespan(), given, &mut meter);
    }
    let mut search = SharingSearch {
        platform,
        network,
        neighbours: &neighbours,
        flat: &flat,
        nodes: &nodes,
        paths: &paths,
        judge,
        moves: Moves::new(platform, &flat, &nodes, Xoshiro256PlusPlus::seed_from_u64(1)),
        prices: vec![1.0; platform.classes.len()],
        meter,
    };
    search.make_first_plans()?;
    search.run_rounds();

    let SharingSearch { judge: Judge { best, .. }, mut meter, .. } = search;
    let mapping = match best.plan() {
        Timed { arrangement, times: Some(times) } => {
            Mapping::with_known_times(&flat, platform.orders(arrangement), times.clone())?
        }
        Timed { arrangement, .. } => {
            start.cloned().map_or_else(|| platform.mapping(arrangement), Ok)?
        }
    };
    let makespan = mapping.makespan();
    Ok(best.finish(&mut meter, |_| (mapping, makespan)))
}

struct SharingSearch<'a> {
    platform: &'a Platform,
    network: &'a Network,
    neighbours: &'a Neighbours<'a>,
    flat: &'a Flat,
    nodes: &'a Nodes,
    paths: &'a Paths,
    judge: Judge<'a>,
    moves: Moves<'a>,
    /// By class of hosts: the load bound's price for a second there, as a share of the highest such price.
    prices: Vec<f64>,
    meter: Meter,
}

/// The numbers from 0 to 1 that make a rule for booking. [`SharingSearch::book_by`] says what each means.
type Draw = [f64; 9];

/// The first rules to try. One leans to the tasks' homes, one keeps tasks near their inputs, and one is nearly HEFT.
const FIRST_DRAWS: [Draw; 3] = [
    [0.0, 0.5, 0.0, 0.0, 0.0, 0.3, 0.0, 0.9, 0.0],
    [0.0, 0.5, 0.0, 0.0, 0.0, 0.5, 0.0, 0.0, 0.0],
    [0.5, 0.5, 0.0, 0.0, 0.0, 0.1, 0.0, 0.0, 0.5],
];

/// What the rules for booking work from. All is by task.
struct Estimates {
    mean_seconds: Vec<f64>,
    /// Its [share](shares), from which its home follows.
    shares: Vec<f64>,
    /// Its node under the best rule so far.
    nodes: Vec<usize>,
}

impl<'a> SharingSearch<'a> {
    /// The plans that the result must never be worse than. The budget's limit on work does not apply to them.
    fn make_first_plans(&mut self) -> Result<(), Error> {
        let platform = self.platform;
        let busy_pairs = self.flat.nodes().pow(2).min(self.flat.files());
        let mut part =
            first_plan_meter(platform.pass_steps() * (platform.hosts() + busy_pairs), &self.meter);
        let mut singles = self.nodes.single_platforms(platform).take(MOST_SINGLE_NODES);
        // A plan on one node is quick to time, so it stands in if time runs out before any other is timed.
        let fallback = singles.next().flatten();
        self.try_single_node(fallback.as_ref(), &mut part)?;
        let order = highest_first(platform, &mean_upward_ranks(platform));
        if let Some(plan) = self.booking(Rule::PUBLISHED).place_all(&order, &mut part) {
            self.judge.try_promised(plan, &mut part, &mut self.meter);
        }
        if self.judge.best.objective().is_infinite() {
            let plan = Scheduler::Heft.run(platform, &mut part)?.into_arrangement();
            self.judge.try_promised(plan, &mut Meter::limited_to(u64::MAX), &mut self.meter);
        }
        while part.running()
            && let Some(single) = singles.next()
        {
            let may_win = |single: &Platform| {
                Paths::new(&Neighbours::new(single)).floor(single) < self.judge.best.objective()
            };
            self.try_single_node(single.filter(may_win).as_ref(), &mut part)?;
        }
        self.try_schedulers();
        Ok(())
    }

    fn try_single_node(
        &mut self,
        single: Option<&Platform>,
        part: &mut Meter,
    ) -> Result<(), Error> {
        if let Some(single) = single {
            let plan =
                self.platform.adopt(single, Scheduler::Heft.run(single, part)?.into_arrangement());
            self.judge.try_promised(plan, &mut Meter::limited_to(u64::MAX), &mut self.meter);
        }
        Ok(())
    }

    fn try_schedulers(&mut self) {
        let steps = self.platform.pass_steps() * self.platform.hosts().div_ceil(2);
        for scheduler in Scheduler::all() {
            let limit =
                if scheduler.compares_all_ready() { MOST_SCHEDULER_STEPS } else { u64::MAX };
            let mut part = self.meter.clock_only().part(limit);
            // Sharing can only lengthen the makespan that a scheduler expects.
            if self.judge.best.objective() > self.judge.best.bound()
                && part.afford(steps)
                && let Ok(schedule) = scheduler.run(self.platform, &mut part)
                && !part.is_cut_short()
                && schedule.makespan() < self.judge.best.objective()
            {
                self.judge.try_promised(schedule.into_arrangement(), &mut part, &mut self.meter);
            }
        }
    }

    fn run_rounds(&mut self) {
        loop {
            self.price_load();
            let round = self.meter.remaining();
            let percent = |share: u64| round / 100 * share;
            self.try_random_rules(percent(20));
            let is_slight =
                self.judge.best.objective() < SLIGHT_SHARING * self.best_without_sharing();
            self.search_without_sharing(percent(if is_slight { 40 } else { 10 }));
            let work_per_sweep = self.meter.remaining() / 6;
            for turns in [Turns::Overtaking, Turns::Kept].into_iter().cycle() {
                if !self.meter.running() {
                    break;
                }
                self.anneal(turns, work_per_sweep);
            }
            if !self.meter.next_round() {
                return;
            }
        }
    }

    /// Proves the floor of the priced load, and keeps its prices.
    fn price_load(&mut self) {
        let (mut part, known) =
            (self.meter.part(self.meter.remaining() / 8), self.judge.best.bound());
        if self.meter.running()
            && let Some((floor, prices)) = self.paths.priced_floor(self.platform, known, &mut part)
        {
            let highest = prices.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
            self.prices = prices.iter().map(|price| price / highest).collect();
            self.judge.best.prove(floor, &mut self.meter);
        }
        self.meter.spend_part(&part);
    }

    fn booking<'b>(&self, rule: Rule<'b>) -> Booking<'b>
    where
        'a: 'b,
    {
        Booking::new(self.platform, self.flat, self.network, self.nodes, rule)
    }

    /// Books the tasks by one random rule after another. Each is a small change to the best rule so far.
    fn try_random_rules(&mut self, work: u64) {
        let (platform, until) = (self.platform, self.meter.spent().saturating_add(work));
        let steps = 10 * platform.pass_steps();
        if !self.meter.afford(steps) {
            return;
        }
        let nodes_of = |plan: &Arrangement| {
            plan.hosts.iter().map(|&host| platform.node(host as usize)).collect()
        };
        let mean_seconds = platform.mean_seconds();
        let mut estimates = Estimates {
            shares: shares(platform.graph(), &mean_seconds),
            nodes: nodes_of(&self.judge.best.plan().arrangement),
            mean_seconds,
        };
        let (mut best_draw, mut best_makespan) = (FIRST_DRAWS[0], f64::INFINITY);
        for attempt in 0..20 * platform.tasks() {
            if self.meter.spent() > until || !self.meter.afford(steps) {
                break;
            }
            let (rng, mut draw) = (&mut self.moves.rng, best_draw);
            for _ in 0..=below(rng, 4) {
                draw[below(rng, draw.len())] = rng.random();
            }
            let draw = FIRST_DRAWS.get(attempt).copied().unwrap_or(draw);
            let Some((mut plan, order)) = self.book_by(draw, &estimates) else { return };
            let kept = self.judge.try_plan(&plan, Turns::Kept, best_makespan, &mut self.meter);
            plan.sequence = order.into_iter().map(|task| task as u32).collect();
            let most = kept.unwrap_or(best_makespan);
            let overtaking = self.judge.try_plan(&plan, Turns::Overtaking, most, &mut self.meter);
            if let Some(makespan) = overtaking.or(kept).filter(|&makespan| makespan < best_makespan)
            {
                (best_draw, best_makespan, estimates.nodes) = (draw, makespan, nodes_of(&plan));
            }
        }
    }

    /// The plan that a rule gives, and the order in which it placed the tasks.
    fn book_by(&mut self, draw: Draw, estimates: &Estimates) -> Option<(Arrangement, Vec<usize>)> {
        // The first three numbers shape the ranks: how far a time leans from the mean to the least, how much of a delay
        // counts, and how much noise a time gets. The others are the fields of the rule.
        let [optimism, delay_weight, noise, fewer_nodes, exclusive, input, output, away, host] =
            draw;
        let (platform, delay) = (self.platform, self.platform.mean_delays());
        let estimate = |(mean, least): (&f64, &f64)| {
            (mean + optimism * (least - mean))
                * (1.0 + 0.5 * noise * noise * self.moves.rng.random::<f64>())
        };
        let seconds =
            estimates.mean_seconds.iter().zip(&self.paths.seconds).map(estimate).collect_vec();
        let order = highest_first(
            platform,
            &upward_ranks(platform, &seconds, |link| 2.0 * delay_weight * delay(link)),
        );
        // Half of all draws use every node.
        let nodes = 1 + (self.flat.nodes() as f64 * (2.0 - 2.0 * fewer_nodes).powi(2)) as usize;
        let with_speeds = self
            .nodes
            .fastest_first
            .iter()
            .take(nodes)
            .map(|&node| (node, self.nodes.speeds[node]));
        // Mostly below 1, and now and then up to 100.
        let price = |draw: f64| draw * draw / (1.01 - draw);
        let rule = Rule {
            nodes,
            is_exclusive: exclusive > 0.7,
            input_price: 4.0 * price(input),
            output_price: 4.0 * price(output),
            readers_nodes: &estimates.nodes,
            away_price: price(away),
            homes: &homes(&estimates.shares, &with_speeds.collect_vec()),
            host_prices: &self.prices.iter().map(|share| price(host) * share).collect_vec(),
        };
        Some((self.booking(rule).place_all(&order, &mut self.meter)?, order))
    }

    /// The makespan that the best plan would have if no transfers met.
    fn best_without_sharing(&self) -> f64 {
        self.platform
            .time(&self.judge.best.plan().arrangement, &mut vec![0.0; self.platform.tasks()])
    }

    /// Sharing makes no schedule shorter, so a floor without it holds with it.
    fn search_without_sharing(&mut self, work: u64) {
        if !self.meter.afford(10 * self.platform.pass_steps()) {
            return;
        }
        let (start, makespan) =
            (self.judge.best.plan().arrangement.clone(), self.best_without_sharing());
        let mut search =
            Search::from_arrangement(self.neighbours, start, makespan, self.meter.part(work));
        search.run();
        self.meter.spend_part(&search.meter);
        self.judge.best.prove(search.best.bound(), &mut self.meter);
        for turns in [Turns::Kept, Turns::Overtaking] {
            self.judge.try_plan(
                search.best.plan(),
                turns,
                self.judge.best.objective(),
                &mut self.meter,
            );
        }
    }

    /// One sweep of simulated annealing from the best plan.
    fn anneal(&mut self, turns: Turns, work: u64) {
        let (platform, begun) = (self.platform, self.meter.spent());
        let mut current = self.judge.best.plan().arrangement.clone();
        if self.judge.try_plan(&current, turns, f64::INFINITY, &mut self.meter).is_none() {
            return;
        }
        let weight = 0.2;
        let cost_of = |times: &Times| {
            times.makespan + weight * times.ends.iter().sum::<f64>() / times.ends.len() as f64
        };
        let moves_per_task =
            work as f64 / ((self.meter.spent() - begun) as f64 * platform.tasks() as f64);
        let hottest = 0.3 * self.judge.times().makespan / platform.tasks() as f64
            * (moves_per_task / 100.0).min(1.0);
        let (mut cost, mut makespan) = (cost_of(self.judge.times()), self.judge.times().makespan);
        self.moves.aim_at(self.judge.times());
        let (mut changed, mut ends) = (current.clone(), vec![0.0; platform.tasks()]);
        while self.meter.spend(20 + platform.tasks() / 2) && self.meter.spent() - begun < work {
            changed.hosts.copy_from_slice(&current.hosts);
            changed.sequence.copy_from_slice(&current.sequence);
            let left = 1.0 - (self.meter.spent() - begun) as f64 / work as f64;
            // The Metropolis rule, with the random threshold drawn first, so that timing a bad plan can stop early.
            let allowance = hottest * left * left * exponential(&mut self.moves.rng);
            let most = makespan + 2.0 * allowance + 0.1 * makespan / platform.tasks() as f64;
            if self.moves.change(&mut changed, turns).is_none()
                || (turns == Turns::Kept
                    && self.meter.spend(platform.pass_steps())
                    && platform.time(&changed, &mut ends) > most)
                || self.judge.try_plan(&changed, turns, most, &mut self.meter).is_none()
            {
                continue;
            }
            let times = self.judge.times();
            if cost_of(times) <= cost + allowance {
                (cost, makespan) = (cost_of(times), times.makespan);
                self.moves.aim_at(times);
                std::mem::swap(&mut current, &mut changed);
            }
        }
    }
}
