use dlt_memory::{Budget, Plan, Solution, Worker, check, min_makespan};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// What a linear program's optimum is good to.
const TOLERANCE: f64 = 1e-6;

/// The thesis's (A, C, S, B).
pub type Parameters = (f64, f64, f64, f64);

pub fn workers(all: &[Parameters]) -> Vec<Worker> {
    let worker = |&(compute, transfer, startup, memory): &Parameters| {
        let rates = dlt_star::Worker::builder().compute_rate(compute).transfer_rate(transfer);
        let machine = rates.startup(startup).build().unwrap();
        match memory {
            f64::INFINITY => Worker::unlimited(machine),
            _ => Worker::new(machine, memory).unwrap(),
        }
    };
    all.iter().map(worker).collect()
}

/// The same workers, with each unit of time counted as `time` and each of load as `load`.
pub fn in_units(all: &[Parameters], time: f64, load: f64) -> Vec<Worker> {
    let convert =
        |&(a, c, s, b): &Parameters| (a * time / load, c * time / load, s * time, b * load);
    workers(&all.iter().map(convert).collect::<Vec<_>>())
}

/// The default planner's result, once the checker has confirmed its objective.
#[track_caller]
pub fn planned(workers: &[Worker], load: f64, budget: &Budget) -> Solution<Plan> {
    let best = min_makespan(workers, load, budget).unwrap();
    assert_close(check(workers, load, best.plan()).unwrap(), best.objective());
    best
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= TOLERANCE * expected.abs(), "{found} is not {expected}");
}

#[track_caller]
pub fn assert_at_most(low: f64, high: f64) {
    assert!(low <= high + 1e-8 * high.abs(), "{low} is above {high}");
}

pub fn cases(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// 10 to a power in the range.
pub fn magnitude(low: f64, high: f64) -> impl Strategy<Value = f64> + Clone {
    (low..high).prop_map(|power| 10_f64.powf(power))
}

/// Up to `most` workers with ties and zeros, and a load that is `fill` times the largest memory.
pub fn job(
    most: usize,
    fill: std::ops::Range<f64>,
) -> impl Strategy<Value = (Vec<Parameters>, f64)> {
    let rate = || prop_oneof![4 => magnitude(-2.0, 0.7), 1 => Just(1.0)];
    let cost = || prop_oneof![6 => rate(), 1 => Just(0.0)];
    let memory = prop_oneof![4 => magnitude(-1.0, 0.0), 1 => Just(1.0)];
    let list = prop::collection::vec((rate(), cost(), cost(), memory), 1..=most);
    (list, fill).prop_map(|(all, fill)| {
        let largest = all.iter().map(|worker| worker.3).fold(0.0, f64::max);
        (all, fill * largest)
    })
}
