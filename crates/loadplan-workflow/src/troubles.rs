//! How the true times of a simulated run differ from the estimates.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;

use crate::estimates::Estimates;

/// Log-normal factors with a median of 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Scatter {
    /// The standard deviation of a factor's logarithm.
    pub sigma: f64,
    pub seed: u64,
}

impl Scatter {
    /// The same seed gives each `stream` other factors.
    fn factors(self, stream: u64, count: usize) -> Vec<f64> {
        let mut rng =
            Xoshiro256PlusPlus::seed_from_u64(self.seed.wrapping_mul(3).wrapping_add(stream));
        (0..count).map(|_| libm::exp(self.sigma * rng.sample::<f64, _>(StandardNormal))).collect()
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Troubles {
    pub noise: Scatter,
    pub bias: Scatter,
    /// Each (processor, time, factor), in the order of time.
    pub slowdowns: Vec<(usize, f64, f64)>,
    /// Each (processor, time), in the order of time.
    pub losses: Vec<(usize, f64)>,
}

/// The times that the tasks really take.
pub(crate) struct TrueTimes<'a> {
    estimates: &'a Estimates,
    task_factors: Vec<f64>,
    kind_factors: Vec<f64>,
    /// By processor: each (time, factor), in the order of time.
    slowdowns: Vec<Vec<(f64, f64)>>,
}

impl<'a> TrueTimes<'a> {
    pub fn new(estimates: &'a Estimates, troubles: &Troubles) -> Self {
        let (tasks, processors) = (estimates.types.len(), estimates.kinds.len());
        let (noises, type_factors) =
            (troubles.noise.factors(0, tasks), troubles.bias.factors(1, tasks));
        let task_factors = noises.iter().zip(&estimates.types);
        let mut slowdowns = vec![Vec::new(); processors];
        for &(processor, time, factor) in &troubles.slowdowns {
            slowdowns[processor].push((time, factor));
        }
        Self {
            estimates,
            task_factors: task_factors
                .map(|(noise, &number)| noise * type_factors[number])
                .collect(),
            kind_factors: troubles.bias.factors(2, processors),
            slowdowns,
        }
    }

    /// How long the task takes if it starts at `start`.
    pub fn seconds(&self, task: usize, processor: usize, start: f64) -> f64 {
        let mut work_left = self.unslowed_seconds(task, processor);
        let (mut elapsed, mut factor) = (0.0, 1.0);
        for &(time, next_factor) in &self.slowdowns[processor] {
            let stretch = (time - start - elapsed).max(0.0);
            if work_left * factor <= stretch {
                break;
            }
            (work_left, elapsed, factor) =
                (work_left - stretch / factor, elapsed + stretch, next_factor);
        }
        elapsed + work_left * factor
    }

    /// A makespan that no scheduler beats: the longest path, or the work that the processors must share.
    pub fn floor(&self) -> f64 {
        let flat = &self.estimates.flat;
        let least_factor =
            |changes: &Vec<(f64, f64)>| changes.iter().map(|c| c.1).fold(1.0, f64::min);
        let least_factors = Vec::from_iter(self.slowdowns.iter().map(least_factor));
        let least =
            |task, processor| self.unslowed_seconds(task, processor) * least_factors[processor];
        let (tasks, processors) = (0..flat.tasks(), 0..flat.processors());

        // Any prices for the processors' time give a valid floor. Prices in proportion to speed give a good one.
        let price_of = |processor| {
            let times = tasks.clone().map(|task| least(task, processor));
            let total: f64 = times.filter(|seconds| seconds.is_finite()).sum();
            if total > 0.0 { 1.0 / total } else { f64::MIN_POSITIVE }
        };
        let prices = Vec::from_iter(processors.clone().map(price_of));
        let (mut ends, mut cost) = (vec![0.0; flat.tasks()], 0.0);
        for &task in flat.graph().topological_order() {
            let inputs =
                flat.inputs(task).iter().map(|input| ends[flat.writer(input.file as usize)]);
            let ready = inputs.fold(flat.earliest_start(task), f64::max);
            let end_on = |processor| ready.max(flat.free_from(processor)) + least(task, processor);
            ends[task] = processors.clone().map(end_on).fold(f64::INFINITY, f64::min);
            let costs =
                processors.clone().map(|processor| prices[processor] * least(task, processor));
            cost += costs.fold(f64::INFINITY, f64::min);
        }
        ends.into_iter().fold(cost / prices.iter().sum::<f64>(), f64::max)
    }

    fn unslowed_seconds(&self, task: usize, processor: usize) -> f64 {
        let factor = self.task_factors[task] * self.kind_factors[self.estimates.kinds[processor]];
        self.estimates.flat.seconds(task, processor) * factor
    }
}
