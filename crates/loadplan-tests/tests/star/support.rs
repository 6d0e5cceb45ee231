use dlt_star::Worker;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub const TOLERANCE: f64 = 1e-9;

/// A worker from the thesis's (A, C, S).
pub fn worker((compute, transfer, startup): (f64, f64, f64)) -> Worker {
    Worker::builder()
        .compute_rate(compute)
        .transfer_rate(transfer)
        .startup(startup)
        .build()
        .unwrap()
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!(
        (found - expected).abs() <= 2.0 * TOLERANCE * expected.abs(),
        "{found} is not {expected}"
    );
}

#[track_caller]
pub fn assert_at_most(low: f64, high: f64) {
    assert!(low <= high + 2.0 * TOLERANCE * high.abs(), "{low} is above {high}");
}

pub fn cases(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// 10 to a power in the range.
pub fn magnitude(low: f64, high: f64) -> impl Strategy<Value = f64> + Clone {
    (low..high).prop_map(|power| 10_f64.powf(power))
}

/// Numbers over a few orders of magnitude, with many ties.
pub fn rate() -> impl Strategy<Value = f64> + Clone {
    prop_oneof![3 => magnitude(-2.5, 1.0), 1 => Just(1.0), 1 => Just(0.5)]
}

pub fn or_zero(
    number: impl Strategy<Value = f64> + Clone + 'static,
) -> impl Strategy<Value = f64> + Clone {
    prop_oneof![4 => number, 1 => Just(0.0)]
}

pub fn any_workers(most: usize) -> impl Strategy<Value = Vec<Worker>> {
    let one = (rate(), or_zero(rate()), or_zero(rate())).prop_map(worker);
    prop::collection::vec((one, prop_oneof![4 => Just(1), 1 => Just(2)]), 1..=most).prop_map(
        move |kinds| {
            kinds.into_iter().flat_map(|(worker, count)| vec![worker; count]).take(most).collect()
        },
    )
}

pub fn free_workers(most: usize) -> impl Strategy<Value = Vec<Worker>> {
    prop::collection::vec((rate(), Just(0.0), or_zero(rate())).prop_map(worker), 1..=most)
}

/// Brute force over every sequence that `allowed` accepts at each step.
pub struct Oracle<'a> {
    pub workers: &'a [Worker],
    pub allowed: &'a dyn Fn(&[usize], usize) -> bool,
}

impl<'a> Oracle<'a> {
    pub fn any_order(workers: &'a [Worker]) -> Self {
        Self { workers, allowed: &|_, _| true }
    }

    pub fn max_load(&self, deadline: f64) -> f64 {
        self.extend(&mut Vec::new(), 0.0, deadline)
    }

    pub fn min_makespan(&self, load: f64) -> f64 {
        let mut high = 1e-12;
        while self.max_load(high) < load {
            high *= 4.0;
        }
        let mut low = 0.0;
        for _ in 0..45 {
            let middle = 0.5 * (low + high);
            *(if self.max_load(middle) < load { &mut low } else { &mut high }) = middle;
        }
        high
    }

    fn extend(&self, sequence: &mut Vec<usize>, clock: f64, deadline: f64) -> f64 {
        let mut best = 0.0_f64;
        for (index, worker) in self.workers.iter().enumerate() {
            let start = clock + worker.startup();
            if start < deadline && !sequence.contains(&index) && (self.allowed)(sequence, index) {
                let size = (deadline - start) / (worker.transfer_rate() + worker.compute_rate());
                sequence.push(index);
                let rest = self.extend(sequence, start + size * worker.transfer_rate(), deadline);
                best = best.max(size + rest);
                sequence.pop();
            }
        }
        best
    }
}

/// Free transfers: every subset, in the order of Proposition 2.1.
pub fn with_free_oracle<T>(workers: &[Worker], ask: impl FnOnce(&Oracle) -> T) -> T {
    let key = |index: usize| (workers[index].startup() * workers[index].compute_rate(), index);
    let allowed = |head: &[usize], next| head.last().is_none_or(|&last| key(last) < key(next));
    ask(&Oracle { workers, allowed: &allowed })
}
