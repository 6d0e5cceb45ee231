//! The stages of the search on shared links, and the share of the work that each gets.
//!
//! After the first plans, each round has three stages. List scheduling with booked transfers tries random rules. The search
//! without sharing proves a floor, and gives a plan that is good if few transfers meet. Annealing then improves the best plan.

use loadplan_core::solver::Meter;

use super::annealing::sweep;
use super::booking::{Booking, Rule};
use super::cluster::Cluster;
use super::judge::{Judge, TimedPlan};
use super::moves::Moves;
use super::rules::{Draw, Rules};
use crate::graph::follower::Turns;
use crate::makespan::bound::paths::Paths;
use crate::makespan::first_plan::first_plan_meter;
use crate::makespan::neighbours::Neighbours;
use crate::makespan::platform::Platform;
use crate::makespan::schedulers::ranks::{highest_first, mean_upward_ranks};
use crate::makespan::search::Search;
use crate::{Error, Mapping, Network, Scheduler, Solution};

/// A plan on a single node is tried for at most this many kinds of node, the fastest first.
const MOST_SINGLE_NODES: usize = 16;

/// Each first plan uses this many times as many nodes as the plan before. Wider plans take longer to make and to follow, so
/// under a time limit the narrow ones are there to fall back on.
const NODE_GROWTH: usize = 4;

/// The most steps for each of the slow schedulers. It is less than without sharing, since their plans seldom win here.
const MOST_SCHEDULER_STEPS: u64 = 30_000_000;

/// The most steps for following one scheduler's plan.
const MOST_TIMING_STEPS: u64 = 100_000_000;

/// Annealing is left out unless a round can follow this many plans for each task, since single moves then gain next to nothing.
const LEAST_PLANS_PER_TASK: f64 = 0.25;

/// `start` is a mapping of the platform's graph and processors.
pub(crate) fn run(
    platform: &Platform,
    network: &Network,
    start: Option<&Mapping>,
    mut meter: Meter,
) -> Result<Solution<Mapping>, Error> {
    let cluster = Cluster::new(platform, network);
    let mut judge = Judge::new(&cluster);
    judge.best.prove(cluster.floor, &mut meter);
    if let Some(start) = start {
        let given = || TimedPlan { arrangement: platform.arrangement(start), times: None };
        judge.best.offer_on_any_budget(start.makespan(), given, &mut meter);
    }
    let mut search = SharingSearch {
        cluster: &cluster,
        judge,
        rules: Rules::new(&cluster),
        moves: Moves::new(&cluster),
        meter,
    };
    search.make_first_plans()?;
    search.try_schedulers()?;
    search.run_rounds();

    let SharingSearch { judge: Judge { best, .. }, mut meter, .. } = search;
    let mapping = match best.plan() {
        TimedPlan { arrangement, times: Some(times) } => {
            Mapping::with_known_times(&cluster.flat, platform.orders(arrangement), times.clone())?
        }
        TimedPlan { arrangement, .. } => {
            start.cloned().map_or_else(|| platform.mapping(arrangement), Ok)?
        }
    };
    let makespan = mapping.makespan();
    Ok(best.finish(&mut meter, |_| (mapping, makespan)))
}

struct SharingSearch<'a> {
    cluster: &'a Cluster<'a>,
    judge: Judge<'a>,
    rules: Rules<'a>,
    moves: Moves<'a>,
    meter: Meter,
}

impl SharingSearch<'_> {
    /// The plans that the result must never be worse than. The budget's limit on work does not apply to them.
    fn make_first_plans(&mut self) -> Result<(), Error> {
        let Cluster { platform, flat, .. } = self.cluster;
        let busy_pairs = flat.nodes().pow(2).min(flat.files());
        let mut part =
            first_plan_meter(platform.pass_steps() * (platform.hosts() + busy_pairs), &self.meter);
        let mut singles = self.cluster.single_nodes().take(MOST_SINGLE_NODES);
        // A plan on one node is quick to follow, so it stands in if time runs out before any other is timed.
        if let Some(single) = singles.next().flatten() {
            self.try_heft_on(&single, &mut part)?;
        }
        self.try_more_and_more_nodes(&mut part);
        if part.has_time_for(10 * platform.pass_steps())
            && let order = highest_first(platform, &mean_upward_ranks(platform))
            && let Some(plan) =
                Booking::new(self.cluster, Rule::PUBLISHED).place_all(&order, &mut part)
        {
            self.judge.try_on_any_budget(&plan, &mut part, &mut self.meter);
        }
        if self.judge.best.objective().is_infinite() {
            self.try_heft_on(platform, &mut part)?;
        }
        while part.has_time_for(10 * platform.pass_steps())
            && let Some(single) = singles.next()
        {
            let may_win = |single: &Platform| {
                Paths::new(&Neighbours::new(single)).floor(single) < self.judge.best.objective()
            };
            if let Some(single) = single.filter(may_win) {
                self.try_heft_on(&single, &mut part)?;
            }
        }
        Ok(())
    }

    /// Tries HEFT's plan for these hosts. The plan is followed to its end even after the time limit.
    fn try_heft_on(&mut self, hosts: &Platform, part: &mut Meter) -> Result<(), Error> {
        let plan = self
            .cluster
            .platform
            .adopt(hosts, Scheduler::Heft.run(hosts, part)?.into_arrangement());
        self.judge.try_on_any_budget(&plan, &mut Meter::limited_to(u64::MAX), &mut self.meter);
        Ok(())
    }

    /// Books plans on ever more nodes, until that no longer gives a better plan.
    fn try_more_and_more_nodes(&mut self, part: &mut Meter) {
        let mut nodes = 1;
        while nodes < self.cluster.flat.nodes() {
            nodes *= NODE_GROWTH;
            let Some((plan, _)) = self.rules.book(Draw::FIRST, nodes, part) else { return };
            let Some(makespan) = self.judge.try_on_any_budget(&plan, part, &mut self.meter) else {
                return;
            };
            let has_gained = makespan < self.rules.best_makespan;
            self.rules.record(Draw::FIRST, &plan, makespan);
            if !has_gained {
                return;
            }
        }
    }

    /// Tries the plan of each [`Scheduler`]. The budget's limit on work does not apply.
    fn try_schedulers(&mut self) -> Result<(), Error> {
        let platform = self.cluster.platform;
        for scheduler in Scheduler::all() {
            let limit =
                if scheduler.compares_all_ready() { MOST_SCHEDULER_STEPS } else { u64::MAX };
            let mut part = self.meter.clock_only().part(limit);
            // Sharing can only lengthen the makespan that a scheduler expects.
            if self.judge.best.objective() > self.judge.best.bound()
                && part.afford(platform.pass_steps() * platform.hosts().div_ceil(2))
                && let Ok(schedule) = scheduler.run(platform, &mut part)
                && !part.is_cut_short()
                && schedule.makespan() < self.judge.best.objective()
            {
                let mut timing_meter = Meter::start(&self.meter.clock.budget(), MOST_TIMING_STEPS)?;
                let plan = schedule.into_arrangement();
                self.judge.try_on_any_budget(&plan, &mut timing_meter, &mut self.meter);
            }
        }
        Ok(())
    }

    fn run_rounds(&mut self) {
        loop {
            self.price_load();
            let round = self.meter.remaining();
            let percent = |share: u64| round / 100 * share;
            let plans = round as f64 / self.judge.steps_per_plan as f64;
            let can_anneal = plans > LEAST_PLANS_PER_TASK * self.cluster.flat.tasks() as f64;
            self.try_random_rules(percent(if can_anneal { 20 } else { 40 }));
            // The search without sharing has far cheaper moves, so it is repeated while it improves the best plan.
            for _ in 0..4 {
                if !self.search_without_sharing(percent(10)) {
                    break;
                }
            }
            if !can_anneal {
                self.try_random_rules(u64::MAX);
            }
            let work_per_sweep = self.meter.remaining() / 6;
            for turns in [Turns::Overtaking, Turns::Kept].into_iter().cycle() {
                if !self.meter.running() {
                    break;
                }
                sweep(&mut self.judge, &mut self.moves, turns, work_per_sweep, &mut self.meter);
            }
            if !self.meter.next_round() {
                return;
            }
        }
    }

    /// Proves the floor of the priced load, and gives its prices to the rules.
    fn price_load(&mut self) {
        let (mut part, known) =
            (self.meter.part(self.meter.remaining() / 8), self.judge.best.bound());
        if self.meter.running()
            && let Some((floor, prices)) =
                self.cluster.paths.priced_floor(self.cluster.platform, known, &mut part)
        {
            self.rules.host_prices = prices;
            self.judge.best.prove(floor, &mut self.meter);
        }
        self.meter.spend_part(&part);
    }

    /// Each rule's plan is followed with its own turns, and then with overtaking by rank.
    fn try_random_rules(&mut self, work: u64) {
        let until = self.meter.spent().saturating_add(work);
        for _ in 0..20 * self.cluster.flat.tasks() {
            if self.meter.spent() > until || !self.meter.running() {
                return;
            }
            let draw = self.rules.next_draw();
            let Some((mut plan, order)) = self.rules.book(draw, usize::MAX, &mut self.meter) else {
                return;
            };
            for turns in [Turns::Kept, Turns::Overtaking] {
                if self.meter.running()
                    && let Some(makespan) =
                        self.judge.try_plan(&plan, turns, self.rules.best_makespan, &mut self.meter)
                {
                    self.rules.record(draw, &plan, makespan);
                }
                plan.sequence = order.iter().map(|&task| task as u32).collect();
            }
        }
    }

    /// Searches as if transfers never met, and returns whether that gave a better plan. Sharing makes no schedule shorter,
    /// so the floor of that search holds here too.
    fn search_without_sharing(&mut self, work: u64) -> bool {
        let Cluster { platform, neighbours, .. } = self.cluster;
        if !self.meter.afford(10 * platform.pass_steps()) {
            return false;
        }
        let (start, to_beat) =
            (self.judge.best.plan().arrangement.clone(), self.judge.best.objective());
        let makespan = platform.time(&start, &mut vec![0.0; platform.tasks()]);
        let mut search =
            Search::from_arrangement(neighbours, start, makespan, self.meter.part(work));
        search.run();
        self.meter.spend_part(&search.meter);
        self.judge.best.prove(search.best.bound(), &mut self.meter);
        for turns in [Turns::Kept, Turns::Overtaking] {
            if self.meter.running() {
                let most = self.judge.best.objective();
                self.judge.try_plan(search.best.plan(), turns, most, &mut self.meter);
            }
        }
        self.judge.best.objective() < to_beat
    }
}
