//! Gathered times against the transfers themselves, on shuffles small enough to go through.

use std::collections::BTreeMap;
use std::ops::Range;

use super::{Detail, Pattern, Role, Shuffle};
use crate::generate::random_job;
use crate::{Plan, Split};

/// By (whether it receives, index).
type Times = BTreeMap<(bool, usize), Vec<Range<f64>>>;

fn times(shuffle: &Shuffle, transfers: usize, slices: usize) -> Times {
    let mut times = Times::new();
    shuffle.busy_times(0.0, Detail { transfers, slices }, |role, time| match role {
        Role::Sender(index) => times.entry((false, index)).or_default().push(time),
        Role::Receiver(index) => times.entry((true, index)).or_default().push(time),
    });
    // A storage that takes many writers is not one machine.
    times.retain(|machine, _| !machine.0 || !shuffle.receivers.is_empty());
    times
}

fn busy_until(times: &[Range<f64>], moment: f64) -> f64 {
    times.iter().map(|time| time.end.min(moment) - time.start.min(moment)).sum()
}

/// At any moment, a machine may be ahead of its transfers or behind them by at most `lag`.
fn assert_follows_transfers(shuffle: &Shuffle, slices: usize, lag: impl Fn(bool) -> f64) {
    let (exact, gathered) = (times(shuffle, usize::MAX, 1), times(shuffle, 0, slices));
    let (end, rounding) = (shuffle.duration, 1e-9 * shuffle.duration);
    assert!(exact.keys().eq(gathered.keys()));
    for ((machine, exact), gathered) in exact.iter().zip(gathered.values()) {
        assert!(gathered.windows(2).all(|pair| pair[0].end <= pair[1].start + rounding));
        let apart = |moment| (busy_until(exact, moment) - busy_until(gathered, moment)).abs();
        assert!(apart(end) <= rounding, "{machine:?}");
        for moment in (1..40).map(|step| end * f64::from(step) / 40.0) {
            assert!(apart(moment) <= lag(machine.0) + rounding, "{machine:?} at {moment}");
        }
    }
}

/// Unequal loads, and with `skew` unequal shares, which can make one lane a slow one.
fn plan(seed: u64, skew: f64, pattern: Pattern) -> Plan {
    let job = random_job(24, seed).unwrap();
    let parts = |count: usize, skew: f64, whole: f64| -> Vec<f64> {
        let weights = (0..count).map(|index| 1.0 + skew * (index * 7 % 5) as f64);
        let total: f64 = weights.clone().sum();
        weights.map(|weight| whole * weight / total).collect()
    };
    let shares = job.reducers().iter().map(|layer| parts(layer.count(), skew, 1.0));
    let split = Split::new(parts(job.mappers().count(), 0.5, job.load()), shares);
    Plan::timed(&job, split, std::iter::once(pattern).chain(std::iter::repeat(Pattern::Free)))
}

#[test]
fn reads_in_order_lag_by_at_most_a_slice() {
    for (seed, slices) in itertools::iproduct!(0..60, [1, 5, 200]) {
        for pattern in [Pattern::Pipelined, Pattern::Slotted] {
            let shuffle = &plan(seed, 0.0, pattern).shuffles[0];
            assert_follows_transfers(shuffle, slices, |_| shuffle.duration / slices as f64);
        }
    }
}

#[test]
fn a_free_shuffle_lags_by_at_most_a_slice_and_a_visit() {
    let mut slow_lanes = 0;
    for (seed, skew, slices) in itertools::iproduct!(0..60, [0.0, 1.0], [1, 7, 200]) {
        for shuffle in &plan(seed, skew, Pattern::Free).shuffles {
            let slice = shuffle.duration / slices as f64;
            // A sender is at one bin for no more than a lane's share of its time.
            let longest = shuffle.tasks().map(|(_, length)| length).fold(0.0, f64::max);
            let has_slow_lane = shuffle.lanes.fract() > 0.0;
            slow_lanes += usize::from(has_slow_lane);
            assert_follows_transfers(shuffle, slices, |receives| match receives {
                _ if has_slow_lane => slice + longest,
                true => slice + longest / shuffle.lanes,
                false => 0.0,
            });
        }
    }
    assert!(slow_lanes > 50);
}
