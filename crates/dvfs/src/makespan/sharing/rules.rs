//! A random search over the settings of the [list scheduler that books its transfers](super::booking).

use itertools::Itertools;
use loadplan_core::solver::Meter;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::booking::{Booking, Rule};
use super::cluster::Cluster;
use super::homes::{homes, shares};
use crate::makespan::annealing::window::below;
use crate::makespan::platform::Arrangement;
use crate::makespan::schedulers::ranks::{highest_first, upward_ranks};

/// The random numbers from which a [`Rule`] and an order of the tasks are made. Each lies between 0 and 1.
#[derive(Clone, Copy, Debug)]
pub(super) struct Draw {
    /// The ranks use each task's mean time at 0, and its least time at 1.
    optimism: f64,
    /// The ranks use no delays at 0, and twice the mean delays at 1.
    delay_weight: f64,
    /// How much random noise the times in the ranks get.
    noise: f64,
    /// Above a half, a node finishes one part of its work before the next, so that its outputs do not all leave at the end.
    stagger: f64,
    /// Above a half, ever fewer nodes are used.
    fewer_nodes: f64,
    /// Above a half, the readers of an output are expected at their homes, and otherwise where the best rule put them.
    trust_in_homes: f64,
    /// These give the fields of a [`Rule`].
    exclusiveness: f64,
    input_price: f64,
    output_price: f64,
    away_price: f64,
    host_price: f64,
}

impl Draw {
    /// The rule for a first plan. Every price is about 1 or below, so that none outweighs a task's end.
    pub const FIRST: Self = Self {
        optimism: 0.5,
        delay_weight: 0.5,
        noise: 0.0,
        stagger: 0.0,
        fewer_nodes: 0.0,
        trust_in_homes: 1.0,
        exclusiveness: 0.0,
        input_price: 0.4,
        output_price: 0.4,
        away_price: 0.3,
        host_price: 0.0,
    };

    /// The rules to try before random ones: one that is near HEFT, and one that keeps to the homes.
    const NEXT: [Self; 2] = [
        Self {
            input_price: 0.2,
            output_price: 0.0,
            away_price: 0.0,
            host_price: 0.5,
            ..Self::FIRST
        },
        Self { away_price: 0.9, ..Self::FIRST },
    ];

    fn numbers(&mut self) -> [&mut f64; 11] {
        [
            &mut self.optimism,
            &mut self.delay_weight,
            &mut self.noise,
            &mut self.stagger,
            &mut self.fewer_nodes,
            &mut self.trust_in_homes,
            &mut self.exclusiveness,
            &mut self.input_price,
            &mut self.output_price,
            &mut self.away_price,
            &mut self.host_price,
        ]
    }
}

/// Turns a number from 0 to 1 into a price, which is mostly below 1 and now and then up to 100.
fn price(number: f64) -> f64 {
    number * number / (1.01 - number)
}

pub(super) struct Rules<'a> {
    cluster: &'a Cluster<'a>,
    rng: Xoshiro256PlusPlus,
    /// By task: its mean time, and the [share](shares) from which its home follows.
    mean_seconds: Vec<f64>,
    shares: Vec<f64>,
    /// By class of hosts: the load bound's price for a second there, as a share of the highest such price.
    pub host_prices: Vec<f64>,
    draws: usize,
    best_draw: Draw,
    /// By task: its node under the best draw. It is empty until there is one.
    best_nodes: Vec<usize>,
    pub best_makespan: f64,
}

impl<'a> Rules<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        let mean_seconds = cluster.platform.mean_seconds();
        Self {
            cluster,
            rng: Xoshiro256PlusPlus::seed_from_u64(1),
            shares: shares(cluster.platform.graph(), &mean_seconds),
            mean_seconds,
            host_prices: vec![1.0; cluster.platform.classes.len()],
            draws: 0,
            best_draw: Draw::FIRST,
            best_nodes: Vec::new(),
            best_makespan: f64::INFINITY,
        }
    }

    /// Usually the best draw with a few numbers drawn anew, and now and then with most of them.
    pub fn next_draw(&mut self) -> Draw {
        self.draws += 1;
        let (mut draw, rng) = (self.best_draw, &mut self.rng);
        let numbers = draw.numbers();
        let changes = if below(rng, 4) == 0 { 2 * numbers.len() } else { 1 + below(rng, 4) };
        for _ in 0..changes {
            *numbers[below(rng, numbers.len())] = rng.random();
        }
        Draw::NEXT.get(self.draws - 1).copied().unwrap_or(draw)
    }

    /// Takes note of what a draw's plan has reached.
    pub fn record(&mut self, draw: Draw, plan: &Arrangement, makespan: f64) {
        if makespan < self.best_makespan {
            let node = |&host: &u32| self.cluster.platform.node(host as usize);
            (self.best_draw, self.best_makespan) = (draw, makespan);
            self.best_nodes = plan.hosts.iter().map(node).collect();
        }
    }

    /// The plan that a draw gives on at most this many nodes, and the order in which it placed the tasks. `None` if the
    /// meter is cut short.
    pub fn book(
        &mut self,
        draw: Draw,
        most_nodes: usize,
        meter: &mut Meter,
    ) -> Option<(Arrangement, Vec<usize>)> {
        let cluster = self.cluster;
        meter.spend(10 * cluster.platform.pass_steps());
        meter.has_time_for(10 * cluster.platform.pass_steps()).then_some(())?;
        let share_of_nodes = (2.0 - 2.0 * draw.fewer_nodes).powi(2);
        let nodes = most_nodes.min(1 + (share_of_nodes * cluster.flat.nodes() as f64) as usize);
        let with_speeds =
            cluster.fastest_nodes.iter().take(nodes).map(|&node| (node, cluster.node_speeds[node]));
        let (homes, positions) = homes(&self.shares, &with_speeds.collect_vec());
        let order = self.order(draw, &positions);
        let trusts_homes = draw.trust_in_homes > 0.5 || self.best_nodes.is_empty();
        let rule = Rule {
            nodes,
            is_exclusive: draw.exclusiveness > 0.7,
            input_price: 4.0 * price(draw.input_price),
            output_price: 4.0 * price(draw.output_price),
            readers_nodes: if trusts_homes { &homes } else { &self.best_nodes },
            away_price: price(draw.away_price),
            homes: &homes,
            host_prices: &self
                .host_prices
                .iter()
                .map(|share| price(draw.host_price) * share)
                .collect_vec(),
        };
        Some((Booking::new(cluster, rule).place_all(&order, meter)?, order))
    }

    /// The tasks by falling rank. `positions` has each task's position within its [home](homes).
    fn order(&mut self, draw: Draw, positions: &[f64]) -> Vec<usize> {
        let (platform, delay) = (self.cluster.platform, self.cluster.platform.mean_delays());
        let estimate = |(mean, least): (&f64, &f64)| {
            let noisy = 1.0 + 0.5 * draw.noise * draw.noise * self.rng.random::<f64>();
            (mean + draw.optimism * (least - mean)) * noisy
        };
        let seconds =
            self.mean_seconds.iter().zip(&self.cluster.paths.seconds).map(estimate).collect_vec();
        let mut ranks =
            upward_ranks(platform, &seconds, |link| 2.0 * draw.delay_weight * delay(link));
        let lead = (4.0 * draw.stagger - 2.0).max(0.0) * ranks.iter().copied().fold(0.0, f64::max);
        ranks.iter_mut().zip(positions).for_each(|(rank, position)| *rank -= lead * position);
        highest_first(platform, &ranks)
    }
}
