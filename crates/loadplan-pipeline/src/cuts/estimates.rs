//! What the first stages of a cut show about its memory and its makespan, without any order being timed.

use std::collections::BTreeSet;
use std::iter::Sum;
use std::ops::Add;

use itertools::Itertools;
use loadplan_core::solver::Meter;

use crate::PassKind::{Forward, WeightGradient};
use crate::model::limits::MEMORY_TOLERANCE;
use crate::{Cluster, Order, Stage};

/// A GPU's memory fits if it needs at most this share of its limit.
pub(super) const FULL: f64 = 1.0 + MEMORY_TOLERANCE;

/// What some layers take for one microbatch on one GPU.
#[derive(Clone, Copy, Default)]
struct Totals {
    /// By trip: the seconds that the microbatch itself spends here, and the seconds of work that the floor counts.
    on_the_way: [f64; 2],
    work: [f64; 2],
    fixed_memory: f64,
    memory_after_forward: f64,
}

/// A GPU cannot start until the first microbatch has come to it. It then has all its work to do. Or it has all but its weight
/// gradients to do, and the last microbatch has to go back. These two floors are indexed by the microbatch's trip.
const ONE_WAY: usize = 0;
const THERE_AND_BACK: usize = 1;

impl Totals {
    fn of_layer(layer: &Stage, slowdown: f64, may_split: bool) -> Self {
        let seconds = |kind| {
            slowdown
                * layer
                    .given_passes()
                    .find(|pass| pass.0 == kind)
                    .map_or(0.0, |pass| pass.1.seconds())
        };
        let all = layer.load_seconds
            + slowdown * layer.given_passes().map(|(_, cost)| cost.seconds()).sum::<f64>();
        let awaited = if may_split { all - seconds(WeightGradient) } else { all };
        Self {
            on_the_way: [layer.load_seconds + seconds(Forward), awaited],
            work: [all, awaited],
            fixed_memory: layer.fixed_memory,
            memory_after_forward: layer.memory_after_forward(),
        }
    }
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            on_the_way: [0, 1].map(|trip| self.on_the_way[trip] + other.on_the_way[trip]),
            work: [0, 1].map(|trip| self.work[trip] + other.work[trip]),
            fixed_memory: self.fixed_memory + other.fixed_memory,
            memory_after_forward: self.memory_after_forward + other.memory_after_forward,
        }
    }
}

impl Sum for Totals {
    fn sum<All: Iterator<Item = Self>>(all: All) -> Self {
        all.fold(Self::default(), Add::add)
    }
}

/// By stage and first layer: the least that the stages from there on can reach, and the size of the first of them in a cut that
/// reaches it. Each stage counts as if it had its GPU to itself.
type BestOfRest = Vec<Vec<(f64, usize)>>;

pub(super) struct Estimates<'a> {
    cluster: &'a Cluster,
    microbatches: f64,
    /// By GPU and layer.
    layers: Vec<Vec<Totals>>,
    /// By GPU.
    stages_on: Vec<Vec<usize>>,
    /// By GPU: for each moment at which its memory can peak, the microbatches that each of its stages holds.
    peaks: Vec<Vec<Vec<usize>>>,
    /// By trip: the floor on the makespan, among the cuts whose stages each fit the memory.
    time_of_rest: [BestOfRest; 2],
    /// The largest share of its limit that a stage needs.
    memory_of_rest: BestOfRest,
    /// By GPU: its speed over the sum of all speeds. The makespan is at least the mean of the GPUs' work, by these weights.
    weights: Vec<f64>,
    /// By first layer: the least that the layers from there on add to that mean.
    weighted_work_of_rest: Vec<f64>,
}

impl<'a> Estimates<'a> {
    /// Takes the layers as each GPU runs them, and the order if that is fixed.
    pub fn new(
        layers: &[&[Stage]],
        cluster: &'a Cluster,
        microbatches: usize,
        order: Option<&Order>,
        meter: &mut Meter,
    ) -> Self {
        let totals = |(layers, gpu): (&&[Stage], &crate::Gpu)| {
            layers
                .iter()
                .map(|layer| Totals::of_layer(layer, gpu.slowdown, order.is_none()))
                .collect_vec()
        };
        let layers = layers.iter().zip(&cluster.gpus).map(totals).collect_vec();
        let stages_on = (0..cluster.gpus.len()).map(|gpu| cluster.stages_on(gpu)).collect_vec();
        let speed = |layers: &Vec<Totals>| {
            1.0 / layers.iter().map(|layer| layer.work[ONE_WAY]).sum::<f64>().max(1e-100)
        };
        let all_speeds: f64 = layers.iter().map(speed).sum();
        let weights = layers.iter().map(|layers| speed(layers) / all_speeds).collect_vec();
        let mut weighted_work_of_rest = vec![0.0; layers[0].len() + 1];
        for layer in (0..layers[0].len()).rev() {
            let on_each = layers
                .iter()
                .zip(&weights)
                .map(|(layers, weight)| weight * layers[layer].work[ONE_WAY]);
            weighted_work_of_rest[layer] =
                weighted_work_of_rest[layer + 1] + on_each.fold(f64::INFINITY, f64::min);
        }
        let mut estimates = Self {
            cluster,
            microbatches: microbatches as f64,
            peaks: stages_on
                .iter()
                .enumerate()
                .map(|(gpu, stages)| peaks(order, gpu, stages))
                .collect(),
            layers,
            stages_on,
            time_of_rest: Default::default(),
            memory_of_rest: Vec::new(),
            weights,
            weighted_work_of_rest,
        };
        estimates.time_of_rest = [ONE_WAY, THERE_AND_BACK].map(|trip| {
            estimates.best_of_rest(meter, |stage, totals, memory_share, rest| {
                let passing_on =
                    totals.on_the_way[trip] + estimates.link_seconds(stage, trip) + rest;
                if memory_share > FULL {
                    f64::INFINITY
                } else {
                    passing_on.max(estimates.microbatches * totals.work[trip])
                }
            })
        });
        estimates.memory_of_rest =
            estimates.best_of_rest(meter, |_, _, memory_share, rest| rest.max(memory_share));
        estimates
    }

    /// The numbers of layers and of stages.
    pub fn size(&self) -> (usize, usize) {
        (self.layers[0].len(), self.cluster.stage_count())
    }

    /// About the steps of one estimate.
    pub fn steps(&self) -> usize {
        let peaks = self
            .peaks
            .iter()
            .zip(&self.stages_on)
            .map(|(peaks, stages)| peaks.len() * stages.len());
        50 + 2 * self.size().0 + 10 * self.size().1 + peaks.sum::<usize>()
    }

    fn link_seconds(&self, stage: usize, trip: usize) -> f64 {
        let crossings = if trip == ONE_WAY { 1.0 } else { 2.0 };
        self.cluster.link_seconds.get(stage).map_or(0.0, |seconds| crossings * seconds)
    }

    /// A dynamic programme over the stages, from the last. `value` gets a stage, its totals, the share of its GPU's limit that it
    /// needs, and the best value of the later stages.
    fn best_of_rest(
        &self,
        meter: &mut Meter,
        value: impl Fn(usize, &Totals, f64, f64) -> f64,
    ) -> BestOfRest {
        let (layers, stages) = self.size();
        let mut best = vec![vec![(f64::INFINITY, 1); layers + 1]; stages + 1];
        best[stages][layers].0 = 0.0;
        for (stage, &gpu) in self.cluster.gpu_of_stage.iter().enumerate().rev() {
            let slot = self.stages_on[gpu].partition_point(|&other| other < stage);
            let most_held = self.peaks[gpu].iter().map(|held| held[slot]).max().unwrap_or(1) as f64;
            let per_limit = self.cluster.gpus[gpu].memory_limit.map_or(0.0, f64::recip);
            let last_end = layers - (stages - 1 - stage);
            for first in stage..last_end {
                let mut totals = Totals::default();
                for end in first + 1..=last_end {
                    totals = totals + self.layers[gpu][end - 1];
                    let memory_share =
                        (totals.fixed_memory + most_held * totals.memory_after_forward) * per_limit;
                    let reached = value(stage, &totals, memory_share, best[stage + 1][end].0);
                    if reached < best[stage][first].0 {
                        best[stage][first] = (reached, end - first);
                    }
                }
                meter.spend(last_end - first);
            }
        }
        best
    }

    /// The cuts that the dynamic programmes find best, and one with equal numbers of layers.
    pub fn first_cuts(&self) -> Vec<Vec<usize>> {
        let (layers, stages) = self.size();
        let follow = |best: &BestOfRest| {
            let next_size = |first: &mut usize, of_stage: &Vec<(f64, usize)>| {
                let size = of_stage[*first].1;
                *first += size;
                Some(size)
            };
            best[0][0].0.is_finite().then(|| best[..stages].iter().scan(0, next_size).collect())
        };
        let equal = (0..stages)
            .map(|stage| layers / stages + usize::from(stage < layers % stages))
            .collect();
        let programmes =
            [&self.time_of_rest[THERE_AND_BACK], &self.time_of_rest[ONE_WAY], &self.memory_of_rest];
        programmes.into_iter().filter_map(follow).chain([equal]).unique().collect()
    }

    /// By stage, for the stages that `counts` has.
    fn totals(&self, counts: &[usize]) -> Vec<Totals> {
        let of_stage = |first: &mut usize, (&count, &gpu): (&usize, &usize)| {
            *first += count;
            Some(self.layers[gpu][*first - count..*first].iter().copied().sum())
        };
        counts.iter().zip(&self.cluster.gpu_of_stage).scan(0, of_stage).collect()
    }

    /// By GPU: the memory that these first stages need.
    pub fn memory_needs(&self, counts: &[usize]) -> Vec<f64> {
        let totals = self.totals(counts);
        let of_gpu = |(stages, peaks): (&Vec<usize>, &Vec<Vec<usize>>)| {
            let at_peak = |held: &Vec<usize>| {
                let placed = stages.iter().map_while(|&stage| totals.get(stage)).zip(held);
                placed
                    .map(|(stage, &held)| {
                        stage.fixed_memory + held as f64 * stage.memory_after_forward
                    })
                    .sum()
            };
            peaks.iter().map(at_peak).fold(0.0, f64::max)
        };
        self.stages_on.iter().zip(&self.peaks).map(of_gpu).collect()
    }

    /// By GPU: the share of its limit that these first stages need.
    pub fn memory_shares(&self, counts: &[usize]) -> impl Iterator<Item = f64> {
        let needs = self.memory_needs(counts).into_iter().zip(&self.cluster.gpus);
        needs.map(|(need, gpu)| gpu.memory_limit.map_or(0.0, |limit| need / limit))
    }

    /// Every cut that starts with these stages needs this share of some GPU's limit.
    pub fn memory_floor(&self, counts: &[usize]) -> f64 {
        let of_rest = self.memory_of_rest[counts.len()][counts.iter().sum::<usize>()].0;
        self.memory_shares(counts).fold(of_rest, f64::max)
    }

    /// By GPU: the floor on the makespan that its part of these first stages gives.
    pub fn gpu_floors(&self, counts: &[usize]) -> Vec<f64> {
        let totals = self.totals(counts);
        let arrivals = self.arrivals(&totals);
        let of_gpu = |stages: &Vec<usize>| {
            let work: Totals = stages.iter().map_while(|&stage| totals.get(stage)).copied().sum();
            let floor = |trip: usize| {
                Some(arrivals.get(stages[0])?[trip] + self.microbatches * work.work[trip])
            };
            [ONE_WAY, THERE_AND_BACK].into_iter().filter_map(floor).fold(0.0, f64::max)
        };
        self.stages_on.iter().map(of_gpu).collect()
    }

    /// For each of these stages and the one after them, by trip: the time that a microbatch spends on the stages before.
    fn arrivals(&self, totals: &[Totals]) -> Vec<[f64; 2]> {
        let mut arrivals = vec![[0.0; 2]];
        for (stage, totals) in totals.iter().enumerate() {
            let after = |trip: usize| {
                arrivals[stage][trip] + totals.on_the_way[trip] + self.link_seconds(stage, trip)
            };
            arrivals.push([ONE_WAY, THERE_AND_BACK].map(after));
        }
        arrivals
    }

    /// No cut that starts with these stages ends sooner. It is infinite if none fits the memory.
    pub fn time_floor(&self, counts: &[usize]) -> f64 {
        if self.memory_floor(counts) > FULL {
            return f64::INFINITY;
        }
        let (stage, first, totals) =
            (counts.len(), counts.iter().sum::<usize>(), self.totals(counts));
        let arrival = self.arrivals(&totals)[stage];
        let of_rest = [ONE_WAY, THERE_AND_BACK]
            .map(|trip| arrival[trip] + self.time_of_rest[trip][stage][first].0);
        let placed = totals
            .iter()
            .zip(&self.cluster.gpu_of_stage)
            .map(|(stage, &gpu)| self.weights[gpu] * stage.work[ONE_WAY]);
        let mean_work =
            self.microbatches * (placed.sum::<f64>() + self.weighted_work_of_rest[first]);
        self.gpu_floors(counts).into_iter().chain(of_rest).fold(mean_work, f64::max)
    }
}

/// The microbatches that each of a GPU's `stages` holds, whenever a backward pass follows a forward pass. Where the order is
/// free, one microbatch at a time is enough.
fn peaks(order: Option<&Order>, gpu: usize, stages: &[usize]) -> Vec<Vec<usize>> {
    let Some(order) = order else { return vec![vec![1; stages.len()]] };
    let (mut held, mut peaks) = (vec![0; stages.len()], BTreeSet::new());
    for (pass, next) in order.by_gpu[gpu].iter().tuple_windows() {
        let slot = stages.partition_point(|&stage| stage < pass.stage);
        held[slot] = if pass.kind == Forward { held[slot] + 1 } else { held[slot] - 1 };
        if pass.kind == Forward && next.kind != Forward {
            peaks.insert(held.clone());
        }
    }
    peaks.into_iter().collect()
}
