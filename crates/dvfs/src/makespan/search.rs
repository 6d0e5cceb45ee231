//! Shares the work between plans and floors.

use loadplan_core::solver::{Incumbent, Meter, Sense};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::annealing::Annealer;
use super::bound::{self, Branching, Paths, Verdict};
use super::neighbours::Neighbours;
use super::platform::{Arrangement, Platform};
use super::schedulers::board::Board;
use super::schedulers::ranks::upward_ranks;
use crate::Scheduler;

pub(crate) struct Search<'a> {
    platform: &'a Platform,
    neighbours: &'a Neighbours<'a>,
    pub meter: Meter,
    pub best: Incumbent<Arrangement>,
    paths: Paths,
    /// By class: what a second on it is worth, against the dearest.
    prices: Option<Vec<f64>>,
    grain: f64,
    annealer: Option<Annealer<'a>>,
    branching: Option<Branching<'a>>,
    rng: Xoshiro256PlusPlus,
}

impl<'a> Search<'a> {
    /// Starts from a first plan and the plain floor.
    pub fn new(neighbours: &'a Neighbours<'a>, first: Board, mut meter: Meter) -> Self {
        let (platform, paths, makespan) =
            (neighbours.platform, Paths::new(neighbours), first.makespan());
        let mut best = Incumbent::holding(Sense::Minimize, first.into_arrangement(), makespan);
        best.prove(paths.floor(platform), &mut meter);
        let grain =
            if bound::can_branch(platform) { bound::grain(platform, makespan) } else { 0.0 };
        let rng = Xoshiro256PlusPlus::seed_from_u64(1);
        Self {
            platform,
            neighbours,
            meter,
            best,
            paths,
            prices: None,
            grain,
            annealer: None,
            branching: None,
            rng,
        }
    }

    /// Those that compare all ready tasks may take `most_steps`. Only the clock or a cancellation stops the others.
    pub fn offer_schedulers(&mut self, most_steps: u64) {
        let steps = self.platform.pass_steps() * self.platform.hosts().div_ceil(2);
        for scheduler in Scheduler::all().filter(|&scheduler| scheduler != Scheduler::Heft) {
            let mut clock = self.meter.clock_only().part(if scheduler.compares_all_ready() {
                most_steps
            } else {
                u64::MAX
            });
            if self.best.objective() > self.best.bound()
                && clock.afford(steps)
                && let Ok(board) = scheduler.run(self.platform, &mut clock)
                && !clock.is_cut_short()
            {
                self.best.offer_on_any_budget(
                    board.makespan(),
                    || board.into_arrangement(),
                    &mut self.meter,
                );
            }
        }
    }

    pub fn run(&mut self) {
        loop {
            self.price_load();
            let work = self.meter.remaining();
            let share = |percent: u64| work / 100 * percent;
            self.draw_lists(share(3));
            self.anneal(share(3));
            self.close(share(2));
            self.anneal(share(22));
            if bound::can_close(self.platform) {
                self.close(share(30));
            }
            self.raise_floor(share(20));
            self.anneal(u64::MAX);
            if !self.meter.next_round() {
                return;
            }
        }
    }

    /// For a caller that needs no proof.
    pub fn shorten(&mut self) {
        self.offer_schedulers(self.meter.remaining() / 4);
        self.price_load();
        self.draw_lists(self.meter.remaining() / 10);
        self.anneal(u64::MAX);
    }

    fn price_load(&mut self) {
        let mut part = self.meter.part(self.meter.remaining() / 4);
        if self.meter.running()
            && let Some((floor, prices)) =
                self.paths.priced_floor(self.platform, self.best.bound(), &mut part)
        {
            let dearest = prices.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
            self.prices = Some(prices.iter().map(|price| price / dearest).collect());
            self.prove(floor);
        }
        self.meter.spend_part(&part);
    }

    /// HEFT with shaken ranks, in which a task also pays for the time that it takes from others.
    fn draw_lists(&mut self, work: u64) {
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
            let [quickness, talk, noise, thrift]: [f64; 4] = self.rng.random();
            let blend = |(mean, least): (&f64, &f64)| {
                (mean + quickness.sqrt() * (least - mean))
                    * (1.0 + 0.5 * noise * noise * self.rng.random::<f64>())
            };
            let seconds = Vec::from_iter(means.iter().zip(&self.paths.seconds).map(blend));
            let ranks = upward_ranks(platform, &seconds, |link| talk * delay(link));
            let sequence = platform.graph().order_by(|task| -ranks[task]);
            let price = |host: usize| {
                self.prices.as_ref().map_or(1.0, |prices| prices[platform.class_of[host]])
            };
            let weight = thrift * thrift / (1.01 - thrift);
            let mut board = Board::new(platform, true);
            board.book_all(
                &sequence,
                |task, host| weight * price(host) * platform.seconds(task, host).min(f64::MAX),
                &mut self.meter,
            );
            self.best.offer(board.makespan(), || board.into_arrangement(), &mut self.meter);
        }
    }

    fn anneal(&mut self, work: u64) {
        let (until, steps) =
            (self.meter.spent().saturating_add(work), 10 * self.platform.pass_steps());
        let each = work.min(self.meter.remaining()) / 4;
        while self.meter.spent() < until && self.meter.afford(steps) {
            let annealer = self
                .annealer
                .get_or_insert_with(|| Annealer::new(self.neighbours, self.best.plan().clone()));
            if annealer.makespan
                > self.best.objective() * (1.0 + 1.0 / self.platform.tasks() as f64)
            {
                annealer.restart_from(self.best.plan());
            }
            annealer.sweep(each, &mut self.meter);
            self.best.offer(annealer.makespan, || annealer.current.clone(), &mut self.meter);
        }
    }

    /// Looks for a better plan until it has shown that there is none.
    fn close(&mut self, work: u64) {
        let until = self.meter.spent() + work;
        while bound::can_close(self.platform) && self.meter.spent() < until {
            let deadline = (self.best.objective() - 0.5 * self.grain) * (1.0 - 5e-10);
            if !self.decide(deadline, until - self.meter.spent()) {
                return;
            }
        }
    }

    /// Bisects between the floor and the plan. A deadline that stays undecided counts as met.
    fn raise_floor(&mut self, work: u64) {
        const TRIES: u64 = 8;
        let (until, mut high) = (self.meter.spent() + work, self.best.objective());
        for tries_left in (1..=TRIES).rev().filter(|_| bound::can_branch(self.platform)) {
            let deadline = 0.5 * (self.best.bound() + high.min(self.best.objective()));
            if !self.decide(deadline, until.saturating_sub(self.meter.spent()) / tries_left.min(5))
            {
                high = deadline;
            }
        }
    }

    /// Says whether it has ruled the deadline out or has met it.
    fn decide(&mut self, deadline: f64, work: u64) -> bool {
        if !self.meter.afford(self.platform.pass_steps() * self.platform.hosts()) {
            return false;
        }
        let mut part = self.meter.part(work);
        let verdict = self
            .branching
            .get_or_insert_with(|| Branching::new(self.neighbours))
            .decide(deadline, &mut part);
        let is_decided = match verdict {
            Verdict::None => {
                // The sums along paths are rounded.
                self.prove(deadline * (1.0 - 1e-12));
                true
            }
            Verdict::Found(arrangement) => {
                let makespan =
                    self.platform.time(&arrangement, &mut vec![0.0; self.platform.tasks()]);
                self.best.offer(makespan, || arrangement, &mut self.meter)
            }
            Verdict::Unknown => false,
        };
        self.meter.spend_part(&part);
        is_decided
    }

    fn prove(&mut self, floor: f64) {
        let whole = (floor / self.grain * (1.0 - 1e-9)).ceil() * self.grain;
        self.best.prove(floor.max(whole), &mut self.meter);
    }
}
