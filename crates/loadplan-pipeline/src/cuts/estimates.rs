//! What a prefix of a cut shows about the memory and the makespan, without any order being timed.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::best_suffixes::BestSuffixes;
use super::totals::{Totals, Trip};
use crate::PassKind::Forward;
use crate::model::layers::layer_ranges;
use crate::model::limits::MEMORY_TOLERANCE;
use crate::{Cluster, Error, Gpu, Order, Shortage, Stage};

/// A GPU's memory fits if it needs at most this share of its limit.
pub(super) const FULL: f64 = 1.0 + MEMORY_TOLERANCE;

/// What is known of one GPU before the cut is.
struct Host {
    layers: Vec<Totals>,
    stages: Vec<usize>,
    /// For each moment at which the memory can peak: the microbatches that each of the stages holds.
    peaks: Vec<Vec<usize>>,
    /// The inverse of the time that the GPU would need for all layers.
    speed: f64,
}

impl Host {
    fn new(layers: &[Stage], gpu: usize, cluster: &Cluster, order: Option<&Order>) -> Self {
        let totals = |layer| Totals::of_layer(layer, cluster.gpus[gpu].slowdown, order.is_none());
        let (layers, stages) = (layers.iter().map(totals).collect_vec(), cluster.stages_on(gpu));
        let speed = 1.0 / layers.iter().sum::<Totals>().all_seconds.max(1e-100);
        // A free order can run one microbatch at a time.
        let peaks = order.map_or(vec![vec![1; stages.len()]], |order| peaks(order, gpu, &stages));
        Self { layers, stages, peaks, speed }
    }

    fn most_held_by(&self, stage: usize) -> usize {
        let position = self.stages.partition_point(|&other| other < stage);
        self.peaks.iter().map(|held| held[position]).max().unwrap_or(1)
    }

    /// Picks the totals of this GPU's stages from those of a prefix.
    fn own<'a>(&self, totals: &'a [Totals]) -> impl Iterator<Item = &'a Totals> {
        self.stages.iter().map_while(|&stage| totals.get(stage))
    }
}

/// The microbatches that each of a GPU's `stages` holds, whenever a backward pass follows a forward pass.
fn peaks(order: &Order, gpu: usize, stages: &[usize]) -> Vec<Vec<usize>> {
    let (mut held, mut peaks) = (vec![0; stages.len()], BTreeSet::new());
    for (pass, next) in order.by_gpu[gpu].iter().tuple_windows() {
        let count = &mut held[stages.partition_point(|&stage| stage < pass.stage)];
        *count = if pass.kind == Forward { *count + 1 } else { *count - 1 };
        if pass.kind == Forward && next.kind != Forward {
            peaks.insert(held.clone());
        }
    }
    peaks.into_iter().collect()
}

pub(super) struct Estimates<'a> {
    cluster: &'a Cluster,
    microbatches: f64,
    /// By GPU.
    hosts: Vec<Host>,
    /// By trip: the floor on the makespan, among the suffixes whose stages each fit the memory.
    suffix_times: [BestSuffixes; 2],
    /// The largest share of its GPU's limit that one stage needs.
    suffix_memory: BestSuffixes,
    /// By layer: the least that it adds to the sum of the GPUs' busy times, each multiplied by the GPU's speed.
    least_work: Vec<f64>,
}

impl<'a> Estimates<'a> {
    /// Takes the layers as each GPU runs them, and the order if that is fixed.
    pub fn new(
        layers: &[&[Stage]],
        cluster: &'a Cluster,
        microbatches: usize,
        order: Option<&Order>,
    ) -> Self {
        let host = |gpu: usize| Host::new(layers[gpu], gpu, cluster, order);
        let (hosts, microbatches) =
            ((0..layers.len()).map(host).collect_vec(), microbatches as f64);
        let least_work = |layer: usize| {
            let on_each = hosts.iter().map(|host| host.speed * host.layers[layer].all_seconds);
            on_each.fold(f64::INFINITY, f64::min)
        };
        let least_work = (0..layers[0].len()).map(least_work).collect();

        let stages = cluster.gpu_of_stage.iter().map(|&gpu| &hosts[gpu]).enumerate();
        let (by_stage, most_held): (Vec<_>, Vec<_>) =
            stages.map(|(stage, host)| (&host.layers[..], host.most_held_by(stage))).unzip();
        let memory_share = |stage: usize, totals: &Totals| {
            share_of_limit(totals.memory(most_held[stage]), cluster.host(stage))
        };
        let suffix_times = Trip::BOTH.map(|trip| {
            BestSuffixes::new(&by_stage, |stage, totals, later| {
                let transit = totals.transit_seconds(trip, link_after(stage, cluster));
                let floor = (transit + later).max(microbatches * totals.busy_seconds(trip));
                if memory_share(stage, totals) > FULL { f64::INFINITY } else { floor }
            })
        });
        let suffix_memory = BestSuffixes::new(&by_stage, |stage, totals, later| {
            memory_share(stage, totals).max(later)
        });
        Self { cluster, microbatches, hosts, suffix_times, suffix_memory, least_work }
    }

    pub fn layer_count(&self) -> usize {
        self.least_work.len()
    }

    pub fn stage_count(&self) -> usize {
        self.cluster.stage_count()
    }

    /// About the effort of estimating the memory of one cut. Estimating its time takes three times that.
    pub fn effort(&self) -> usize {
        let peaks = self.hosts.iter().map(|host| host.peaks.len() * host.stages.len());
        50 + 2 * self.layer_count() + 10 * self.stage_count() + peaks.sum::<usize>()
    }

    /// The cuts that the dynamic programmes find best, and one with equal numbers of layers.
    pub fn promising_cuts(&self) -> Vec<Vec<usize>> {
        let (layers, stages) = (self.layer_count(), self.stage_count());
        let equal = (0..stages).map(|stage| layers / stages + usize::from(stage < layers % stages));
        let programmes = self.suffix_times.iter().rev().chain([&self.suffix_memory]);
        programmes.filter_map(BestSuffixes::best_cut).chain([equal.collect()]).unique().collect()
    }

    /// By stage of the prefix.
    fn totals(&self, prefix: &[usize]) -> Vec<Totals> {
        let stages = layer_ranges(prefix).zip(&self.cluster.gpu_of_stage);
        stages.map(|(range, &gpu)| self.hosts[gpu].layers[range].iter().sum()).collect()
    }

    /// By GPU: the memory that the prefix needs.
    fn memory_needs(&self, prefix: &[usize]) -> Vec<f64> {
        let totals = self.totals(prefix);
        let of_host = |host: &Host| {
            let at_peak = |held: &Vec<usize>| {
                host.own(&totals).zip(held).map(|(stage, &held)| stage.memory(held)).sum()
            };
            host.peaks.iter().map(at_peak).fold(0.0, f64::max)
        };
        self.hosts.iter().map(of_host).collect()
    }

    /// By GPU: the share of its limit that the prefix needs.
    pub fn memory_shares(&self, prefix: &[usize]) -> impl Iterator<Item = f64> {
        let needs = self.memory_needs(prefix).into_iter().zip(&self.cluster.gpus);
        needs.map(|(need, gpu)| share_of_limit(need, gpu))
    }

    /// Every cut with this prefix needs at least this share of some GPU's limit.
    pub fn memory_floor(&self, prefix: &[usize]) -> f64 {
        self.memory_shares(prefix).fold(self.suffix_memory.cost_after(prefix), f64::max)
    }

    /// The error that names the fullest GPU under a cut.
    pub fn shortage(&self, counts: &[usize], is_proven: bool) -> Error {
        let needs = self.memory_needs(counts);
        let (gpu, limit) = self.cluster.fullest_gpu(&needs).unwrap_or_default();
        Error::Infeasible(Shortage::Memory { gpu, limit, least: needs[gpu], is_proven })
    }

    /// By GPU: the floor on the makespan that its stages within the prefix give.
    pub fn gpu_floors(&self, prefix: &[usize]) -> Vec<f64> {
        let totals = self.totals(prefix);
        let trips = Trip::BOTH.map(|trip| (trip, self.trip_seconds(&totals, trip)));
        let of_host = |host: &Host| {
            let own: Totals = host.own(&totals).sum();
            let floors = trips.iter().filter_map(|(trip, seconds)| {
                Some(seconds.get(host.stages[0])? + self.microbatches * own.busy_seconds(*trip))
            });
            floors.fold(0.0, f64::max)
        };
        self.hosts.iter().map(of_host).collect()
    }

    /// For each stage of a prefix and for the stage after it: the time that a trip spends on the earlier stages.
    fn trip_seconds(&self, totals: &[Totals], trip: Trip) -> Vec<f64> {
        let mut seconds = vec![0.0];
        for (stage, totals) in totals.iter().enumerate() {
            let transit = totals.transit_seconds(trip, link_after(stage, self.cluster));
            seconds.push(seconds[stage] + transit);
        }
        seconds
    }

    /// No cut with this prefix ends sooner than this. It is infinite if no such cut fits the memory.
    pub fn time_floor(&self, prefix: &[usize]) -> f64 {
        if self.memory_floor(prefix) > FULL {
            return f64::INFINITY;
        }
        let totals = self.totals(prefix);
        let of_suffix = Trip::BOTH.map(|trip| {
            self.trip_seconds(&totals, trip)[prefix.len()]
                + self.suffix_times[trip as usize].cost_after(prefix)
        });
        // The makespan is at least the mean of the GPUs' busy times, with their speeds as weights.
        let work_of = |host: &Host| host.speed * host.own(&totals).sum::<Totals>().all_seconds;
        let work = self.hosts.iter().map(work_of).sum::<f64>()
            + self.least_work[prefix.iter().sum()..].iter().sum::<f64>();
        let mean = self.microbatches * work / self.hosts.iter().map(|host| host.speed).sum::<f64>();
        self.gpu_floors(prefix).into_iter().chain(of_suffix).fold(mean, f64::max)
    }
}

fn share_of_limit(memory: f64, gpu: &Gpu) -> f64 {
    gpu.memory_limit.map_or(0.0, |limit| memory / limit)
}

fn link_after(stage: usize, cluster: &Cluster) -> f64 {
    cluster.link_seconds.get(stage).copied().unwrap_or(0.0)
}
