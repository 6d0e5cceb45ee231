//! Seeded steps in which every setting occurs.

use std::fmt::Debug;
use std::sync::Arc;

use loadplan_core::solver::Meter;
use loadplan_pipeline::{Budget, Cluster, Cost, Error, Gpu, Profile, Stage, Step};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

pub struct Dice(Xoshiro256PlusPlus);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.random_range(0..choices.len())]
    }

    /// A profile has two frequencies, of which the higher need be neither the quicker nor the dearer.
    fn cost(&mut self, is_profiled: bool) -> Cost {
        let seconds = self.pick(&[0.0, 0.3, 1.0, 1.0, 1.7, 2.0, 4.1]);
        if seconds == 0.0 || !is_profiled {
            return seconds.into();
        }
        let (stretch, saving) =
            (self.pick(&[0.9, 1.2, 1.5, 2.0]), self.pick(&[0.6, 0.8, 0.9, 1.1]));
        let options =
            [(2e9, seconds, 100.0 * seconds), (1e9, stretch * seconds, 100.0 * saving * seconds)];
        Profile::from_hertz_seconds_and_joules(options).unwrap().into()
    }

    pub fn stage(&mut self, is_profiled: bool) -> Stage {
        let memory = self.pick(&[0.0, 1.0, 1.0, 2.5]);
        let stage = Stage::of_forward(self.cost(is_profiled))
            .with_load_seconds(self.pick(&[0.0, 0.0, 0.4]))
            .with_fixed_memory(self.pick(&[0.0, 0.7]))
            .with_memory_after_forward(memory);
        if self.pick(&[true, false]) {
            return stage.with_backward(self.cost(is_profiled));
        }
        let stage = stage
            .with_input_gradient(self.cost(is_profiled))
            .with_weight_gradient(self.cost(is_profiled));
        stage.with_memory_after_input_gradient(self.pick(&[0.0, 0.4, 1.0]) * memory)
    }

    /// `limit` gives a GPU's memory from its index.
    pub fn cluster(
        &mut self,
        gpu_of_stage: &[usize],
        mut limit: impl FnMut(&mut Self, usize) -> Option<f64>,
    ) -> Cluster {
        let gpu = |index| {
            let gpu = Gpu::default()
                .with_slowdown(self.pick(&[1.0, 1.0, 1.6]))
                .with_idle_watts(self.pick(&[0.0, 20.0, 70.0]));
            limit(self, index).into_iter().fold(gpu, Gpu::with_memory_limit)
        };
        let gpus: Vec<_> = (0..=*gpu_of_stage.iter().max().unwrap()).map(gpu).collect();
        let mut cluster = Cluster::new(gpus, gpu_of_stage.iter().copied()).unwrap();
        for stage in
            (1..gpu_of_stage.len()).filter(|&stage| gpu_of_stage[stage - 1] != gpu_of_stage[stage])
        {
            cluster =
                cluster.with_link_seconds_after(stage - 1, self.pick(&[0.0, 0.1, 2.0])).unwrap();
        }
        cluster
    }

    /// Its memory ranges from just enough for one microbatch to unlimited.
    pub fn step(&mut self, gpu_of_stage: &[usize], microbatches: usize, is_profiled: bool) -> Step {
        let stages: Vec<_> = gpu_of_stage.iter().map(|_| self.stage(is_profiled)).collect();
        let cluster = self.cluster(gpu_of_stage, |dice, gpu| {
            let held = dice.pick(&[Some(1.0), Some(1.5), Some(2.0), Some(4.0), None])?;
            let on_gpu = stages.iter().zip(gpu_of_stage).filter(|&(_, &host)| host == gpu);
            Some(
                on_gpu
                    .map(|(stage, _)| stage.fixed_memory() + held * stage.memory_after_forward())
                    .sum::<f64>()
                    .max(0.1),
            )
        });
        Step::new(stages, &cluster, microbatches).unwrap()
    }
}

/// One stage on each GPU, looped stages, V-shaped stages, and no pattern.
pub const PLACEMENTS: [&[usize]; 6] = [
    &[0],
    &[0, 1, 2, 3],
    &[0, 1, 2, 0, 1, 2],
    &[0, 1, 0, 1, 0, 1],
    &[0, 1, 2, 2, 1, 0],
    &[2, 0, 0, 1, 2],
];

/// The default budget, but with a first round of this many steps.
pub fn rounds_of(steps: u64) -> Budget {
    Meter::limited_to(0).clock.budget_with_round(steps)
}

/// Enough for the small steps here, and far quicker than the default where the optimum cannot be proven.
pub fn short_rounds() -> Budget {
    rounds_of(1_000_000)
}

/// As [`short_rounds`], for the calls that spend a fifth of a round on each of their parts.
pub fn short_energy_rounds() -> Budget {
    rounds_of(5_000_000)
}

pub fn cancelled() -> Budget {
    Budget::default().with_cancel_flag(Arc::new(true.into()))
}

pub fn equal_stages(stage: Stage, gpu: Gpu, count: usize, microbatches: usize) -> Step {
    Step::new(vec![stage; count], &Cluster::one_stage_each(vec![gpu; count]).unwrap(), microbatches)
        .unwrap()
}

pub fn is_at_most(value: f64, most: f64) -> bool {
    value <= most + 1e-8 * most.abs() + 1e-50
}

#[track_caller]
pub fn assert_close(value: f64, expected: f64) {
    assert!(
        is_at_most(value, expected) && is_at_most(expected, value),
        "{value} is not {expected}"
    );
}

#[track_caller]
pub fn assert_refused<T: Debug>(result: Result<T, Error>, complaint: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}
