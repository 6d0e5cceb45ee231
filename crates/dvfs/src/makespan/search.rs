//! The stages of the search for a short makespan, and the share of the work that each gets.
//!
//! Two stages look for better plans: randomized list scheduling, and annealing. Three prove floors on the makespan: the
//! priced load, a search for a proof of optimality, and a bisection on deadlines that can be ruled out.

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::{Incumbent, Meter, Sense};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::annealing::sweep::Annealer;
use super::bound::branching::{Branching, Verdict, can_branch, can_prove_optimality};
use super::bound::paths::{Paths, common_time_unit};
use super::neighbours::Neighbours;
use super::platform::{Arrangement, Platform};
use super::schedulers::in_order::place_in_order;
use super::schedulers::partial_schedule::PartialSchedule;
use super::schedulers::ranks::upward_ranks;
use crate::Scheduler;
use crate::graph::limits::ROUNDING;

pub(crate) struct Search<'a> {
    platform: &'a Platform,
    neighbours: &'a Neighbours<'a>,
    pub meter: Meter,
    pub best: Incumbent<Arrangement>,
    paths: Paths,
    /// By class of hosts: the load bound's price for a second there, as a share of the highest such price.
    prices: Vec<f64>,
    /// Every makespan is a whole multiple of this time. It is 0 if there is no such time.
    time_unit: f64,
    annealer: Option<Annealer<'a>>,
    branching: Option<Branching<'a>>,
    rng: Xoshiro256PlusPlus,
}

impl<'a> Search<'a> {
    /// Starts from a first plan, and from the floor that the longest path and the total load give.
    pub fn new(neighbours: &'a Neighbours<'a>, first: PartialSchedule, meter: Meter) -> Self {
        let makespan = first.makespan();
        Self::from_arrangement(neighbours, first.into_arrangement(), makespan, meter)
    }

    pub fn from_arrangement(
        neighbours: &'a Neighbours<'a>,
        first: Arrangement,
        makespan: f64,
        mut meter: Meter,
    ) -> Self {
        let (platform, paths) = (neighbours.platform, Paths::new(neighbours));
        let mut best = Incumbent::holding(Sense::Minimize, first, makespan);
        best.prove(paths.floor(platform), &mut meter);
        Self {
            platform,
            neighbours,
            meter,
            best,
            paths,
            prices: vec![1.0; platform.classes.len()],
            time_unit: if can_branch(platform) {
                common_time_unit(platform, makespan)
            } else {
                0.0
            },
            annealer: None,
            branching: None,
            rng: Xoshiro256PlusPlus::seed_from_u64(1),
        }
    }

    /// Tries every [`Scheduler`] but HEFT, which made the first plan. The budget's limit on work does not apply, since
    /// the result must never be worse than a scheduler's. The slow schedulers, which compare all ready tasks at each
    /// turn, stop following their rule after `most_steps` each.
    pub fn try_schedulers(&mut self, most_steps: u64) {
        let steps = self.platform.pass_steps() * self.platform.hosts().div_ceil(2);
        for scheduler in Scheduler::all().filter(|&scheduler| scheduler != Scheduler::Heft) {
            let limit = if scheduler.compares_all_ready() { most_steps } else { u64::MAX };
            let mut part = self.meter.clock_only().part(limit);
            if self.best.objective() > self.best.bound()
                && part.afford(steps)
                && let Ok(schedule) = scheduler.run(self.platform, &mut part)
                && !part.is_cut_short()
            {
                let makespan = schedule.makespan();
                self.best.offer_on_any_budget(
                    makespan,
                    || schedule.into_arrangement(),
                    &mut self.meter,
                );
            }
        }
    }

    /// Runs all stages, round after round. A short try at a proof comes early, since it settles most small graphs.
    pub fn run(&mut self) {
        loop {
            self.price_load();
            let round = self.meter.remaining();
            let percent = |share: u64| round / 100 * share;
            self.try_random_lists(percent(3));
            self.anneal(percent(3));
            self.try_to_prove_optimality(percent(2));
            self.anneal(percent(22));
            self.try_to_prove_optimality(percent(30));
            self.raise_floor(percent(20));
            self.anneal(u64::MAX);
            if !self.meter.next_round() {
                return;
            }
        }
    }

    /// Runs only the stages that improve the plan, for a caller that needs no proof.
    pub fn shorten(&mut self) {
        self.try_schedulers(self.meter.remaining() / 4);
        self.price_load();
        self.try_random_lists(self.meter.remaining() / 10);
        self.anneal(u64::MAX);
    }

    /// Proves the floor of the priced load, and keeps its prices for [`try_random_lists`](Self::try_random_lists).
    fn price_load(&mut self) {
        let (mut part, known) = (self.meter.part(self.meter.remaining() / 4), self.best.bound());
        if self.meter.running()
            && let Some((floor, prices)) = self.paths.priced_floor(self.platform, known, &mut part)
        {
            self.prices = prices;
            self.prove(floor);
        }
        self.meter.spend_part(&part);
    }

    /// Runs HEFT many times with randomly changed ranks. A task also pays for the time that it takes on a host, at the
    /// load bound's price, which keeps a scarce GPU for the tasks that gain most from it.
    fn try_random_lists(&mut self, work: u64) {
        let (platform, until) = (self.platform, self.meter.spent().saturating_add(work));
        let steps = 8 * platform.pass_steps();
        if !self.meter.afford(steps) {
            return;
        }
        let (means, delay) = (platform.mean_seconds(), platform.mean_delays());
        for _ in 0..platform.tasks().min(500) {
            if self.meter.spent() > until || !self.meter.afford(steps) {
                return;
            }
            // These four numbers are drawn from 0 to 1. They set how far a rank leans from a task's mean time to its
            // least time, how much of a delay counts in a rank, how much noise a time gets, and how much the price of a
            // host counts.
            let [optimism, delay_weight, noise, price_draw]: [f64; 4] = self.rng.random();
            let estimate = |(mean, least): (&f64, &f64)| {
                let noisy = 1.0 + 0.5 * noise * noise * self.rng.random::<f64>();
                (mean + optimism.sqrt() * (least - mean)) * noisy
            };
            let seconds = Vec::from_iter(means.iter().zip(&self.paths.seconds).map(estimate));
            let ranks = upward_ranks(platform, &seconds, |link| delay_weight * delay(link));
            let sequence = platform.graph().order_by(|task| -ranks[task]);
            // Mostly below 1, and now and then up to 100.
            let price_weight = price_draw * price_draw / (1.01 - price_draw);
            let penalty = |task, processor| {
                platform.host(processor).map_or(f64::INFINITY, |host| {
                    price_weight
                        * self.prices[platform.class_of[host]]
                        * platform.seconds(task, host)
                })
            };
            let mut schedule = PartialSchedule::new(platform, true);
            if place_in_order(&mut schedule, &sequence, penalty, &mut self.meter).is_ok() {
                self.best.offer(
                    schedule.makespan(),
                    || schedule.into_arrangement(),
                    &mut self.meter,
                );
            }
        }
    }

    fn anneal(&mut self, work: u64) {
        let until = self.meter.spent().saturating_add(work);
        let work_per_sweep = work.min(self.meter.remaining()) / 4;
        // The annealer may drift above the best makespan by about one task's share of it.
        let allowed_drift = 1.0 + 1.0 / self.platform.tasks() as f64;
        while self.meter.spent() < until && self.meter.afford(10 * self.platform.pass_steps()) {
            let best = self.best.plan();
            let annealer =
                self.annealer.get_or_insert_with(|| Annealer::new(self.neighbours, best));
            if annealer.makespan > self.best.objective() * allowed_drift {
                annealer.restart_from(best);
            }
            annealer.sweep(work_per_sweep, &mut self.meter);
            self.best.offer(annealer.makespan, || annealer.current.clone(), &mut self.meter);
        }
    }

    /// Asks again and again for a plan that is better than the best, until branching shows that there is none.
    fn try_to_prove_optimality(&mut self, work: u64) {
        let until = self.meter.spent() + work;
        while can_prove_optimality(self.platform) && self.meter.spent() < until {
            // A bound within the relative tolerance of the objective counts as a proof.
            let deadline =
                (self.best.objective() - 0.5 * self.time_unit) * (1.0 - 0.5 * RELATIVE_TOLERANCE);
            if !self.decide(deadline, until - self.meter.spent()) {
                return;
            }
        }
    }

    /// Bisects between the floor and the best plan. After a deadline that stays undecided, it tries a shorter one.
    fn raise_floor(&mut self, work: u64) {
        const TRIES: u64 = 8;
        let (until, mut high) = (self.meter.spent() + work, self.best.objective());
        for tries_left in (1..=TRIES).rev().filter(|_| can_branch(self.platform)) {
            let deadline = 0.5 * (self.best.bound() + high.min(self.best.objective()));
            let work = until.saturating_sub(self.meter.spent()) / tries_left.min(5);
            if !self.decide(deadline, work) {
                high = deadline;
            }
        }
    }

    /// Branches on whether any schedule ends by `deadline`. Returns whether that gave a higher floor or a better plan.
    fn decide(&mut self, deadline: f64, work: u64) -> bool {
        if !self.meter.afford(self.platform.pass_steps() * self.platform.hosts()) {
            return false;
        }
        let mut part = self.meter.part(work);
        let branching = self.branching.get_or_insert_with(|| Branching::new(self.neighbours));
        let is_decided = match branching.decide(deadline, &mut part) {
            Verdict::Impossible => {
                self.prove(deadline * (1.0 - ROUNDING));
                true
            }
            Verdict::Found(found) => {
                let makespan = self.platform.time(&found, &mut vec![0.0; self.platform.tasks()]);
                self.best.offer(makespan, || found, &mut self.meter)
            }
            Verdict::Unknown => false,
        };
        self.meter.spend_part(&part);
        is_decided
    }

    /// Records a floor, rounded up to a whole number of time units if there is such a unit.
    fn prove(&mut self, floor: f64) {
        // With a unit of 0 this is NaN, which `max` passes over.
        let whole = (floor / self.time_unit * (1.0 - RELATIVE_TOLERANCE)).ceil() * self.time_unit;
        self.best.prove(floor.max(whole), &mut self.meter);
    }
}
