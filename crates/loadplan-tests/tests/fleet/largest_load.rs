//! One round with limited memory.

use dlt_fleet::generate::{item_weights, mixed_workers};
use dlt_fleet::{
    Budget, Error, Fleet, Plan, Source, Violation, assign_items, baseline, check, cost_frontier,
    max_load, min_cost, min_makespan, split_items,
};
use proptest::prelude::*;

use crate::items::{replayed, weights};
use crate::support::{brief, checked, config, fleets, is_close, worker, workers};

/// The fleet with these shares of `load` as its largest loads, in rotation.
fn limited(fleet: &Fleet, load: f64, shares: &[f64]) -> Fleet {
    let workers = fleet.workers().iter().zip(shares.iter().cycle());
    let workers =
        workers.map(|(worker, share)| worker.clone().with_largest_load(share * load).unwrap());
    let limited = Fleet::new(workers).unwrap().with_source(fleet.source()).unwrap();
    limited.with_result_ratio(fleet.result_ratio()).unwrap()
}

fn shares() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(
        prop_oneof![1 => Just(f64::INFINITY), 2 => Just(0.5), 6 => 0.05..0.8],
        1..=4,
    )
}

/// `load`, or all that the fleet can hold if that is less.
fn fitting(fleet: &Fleet, load: f64) -> f64 {
    load.min(fleet.workers().iter().map(|worker| worker.largest_load().unwrap_or(load)).sum())
}

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn no_split_of_three_workers_beats_the_proven_optimum(fleet in fleets(3..=3), shares in shares()) {
        let fleet = limited(&fleet, 10.0, &shares);
        let load = fitting(&fleet, 10.0);
        let best = min_makespan(&fleet, load, &Budget::default())?;
        prop_assert!(best.gap() < 1e-6, "{best}");
        checked(best.plan(), load);
        let largest = |worker: usize| fleet.workers()[worker].largest_load().unwrap_or(load).min(load);
        for [a, b, c] in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
            for step in 0..11 * 11 {
                let [first, second] = [largest(a) * f64::from(step / 11) / 10.0, largest(b) * f64::from(step % 11) / 10.0];
                // A last load that is negative or too large is refused.
                if let Ok(split) = Plan::from_loads(&fleet, [(a, first), (b, second), (c, load - first - second)]) {
                    prop_assert!(split.makespan() >= best.bound() * (1.0 - 1e-9), "{split} beats {best}");
                }
            }
        }
    }
}

proptest! {
    #![proptest_config(config(20))]

    #[test]
    fn every_call_keeps_to_the_largest_loads(fleet in fleets(1..=12), shares in shares()) {
        let fleet = limited(&fleet, 8.0, &shares);
        let load = fitting(&fleet, 20.0);
        let soonest = min_makespan(&fleet, load, &brief())?;
        checked(soonest.plan(), load);
        for split in [baseline::equal_split, baseline::proportional_split, baseline::greedy_split] {
            prop_assert!(checked(&split(&fleet, load)?, load).makespan() >= soonest.bound() * (1.0 - 1e-9));
        }
        let most = max_load(&fleet, soonest.objective(), &brief())?;
        checked(most.plan(), most.objective());
        prop_assert!(most.bound() >= load * (1.0 - 1e-6), "{most}");
        let cheapest = min_cost(&fleet, load, 1.5 * soonest.objective(), &brief())?;
        checked(cheapest.plan(), load);
        prop_assert!(cheapest.bound() <= soonest.plan().cost() * (1.0 + 1e-9));
    }
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn the_least_cost_is_that_of_brute_force(workers in workers(1..=6), shares in shares(), stretch in 1.001..3.0) {
        let fleet = limited(&Fleet::new(workers)?, 10.0, &shares);
        let load = fitting(&fleet, 10.0);
        let deadline = stretch * min_makespan(&fleet, load, &brief())?.objective();
        let coarse = fleet.workers().iter().cloned().map(|worker| match worker.billing_step() {
            0.0 => worker,
            step => worker.with_billing_step(step.max(deadline / 5.3)).unwrap(),
        });
        let fleet = Fleet::new(coarse)?;
        let least = crate::cost::brute_force(fleet.workers(), load, deadline, &mut Vec::new());
        let best = min_cost(&fleet, load, deadline, &Budget::default())?;
        prop_assert!(best.is_optimal() && is_close(checked(best.plan(), load).cost(), least), "{best} is not {least}");
    }

    #[test]
    fn a_few_items_get_the_optimum_of_brute_force(workers in workers(2..=3), weights in weights(7), shares in shares()) {
        let count = workers.len();
        let fleet = limited(&Fleet::new(workers)?, 1.3 * weights.iter().sum::<f64>(), &shares);
        let (mut anyhow, mut in_ranges) = (f64::INFINITY, f64::INFINITY);
        for code in 0..count.pow(weights.len() as u32) {
            let mut owners: Vec<_> = (0..weights.len()).map(|item| code / count.pow(item as u32) % count).collect();
            let mut loads = vec![0.0; count];
            owners.iter().zip(&weights).for_each(|(&worker, weight)| loads[worker] += weight);
            let makespan = Plan::from_loads(&fleet, loads.into_iter().enumerate()).map_or(f64::INFINITY, |plan| plan.makespan());
            anyhow = anyhow.min(makespan);
            owners.dedup();
            if (0..count).all(|worker| owners.iter().filter(|&&owner| owner == worker).count() <= 1) {
                in_ranges = in_ranges.min(makespan);
            }
        }
        for (best, optimum) in [(assign_items(&fleet, &weights, &brief()), anyhow), (split_items(&fleet, &weights, &brief()), in_ranges)] {
            match best {
                Ok(best) => prop_assert!(best.is_optimal() && is_close(replayed(best.plan(), &weights), optimum), "{best} is not {optimum}"),
                Err(error) => prop_assert!(optimum.is_infinite() && matches!(error, Error::Infeasible { bound: f64::INFINITY, .. }), "{error}"),
            }
        }
    }

    #[test]
    fn whole_records_keep_to_the_largest_loads(workers in workers(2..=8), shares in shares(), records in 50..500_u64, block in 1..4_u64) {
        let fleet = limited(&Fleet::new(workers)?, 5.0, &shares);
        let load = 0.9 * fitting(&fleet, 10.0);
        let plan = baseline::proportional_split(&fleet, load)?;
        let record = load / records as f64;
        let room = |worker: &dlt_fleet::Worker| (worker.largest_load().unwrap_or(2.0 * load) / record) as u64;
        let in_blocks: u64 = fleet.workers().iter().map(|worker| room(worker) / block * block).sum();
        let Ok(ranges) = plan.aligned_ranges(records, block) else {
            prop_assert!(in_blocks < records);
            return Ok(());
        };
        let mut ranges = ranges.as_slice().to_vec();
        ranges.sort_by_key(|(_, range)| range.start);
        let mut next = 0;
        for (worker, range) in ranges {
            prop_assert!(range.start == next && next % block == 0 && range.end - next <= room(&fleet.workers()[worker]));
            next = range.end;
        }
        prop_assert_eq!(next, records);
    }
}

#[test]
fn a_hundred_small_workers_get_a_close_bound() {
    for source in [Source::OneAtATime, Source::Shared { transfer_rate: 0.1 }] {
        for (ratio, share) in [(0.0, 0.03), (0.5, 0.015), (0.0, 0.01)] {
            let fleet =
                Fleet::new(mixed_workers(100, 1).unwrap()).unwrap().with_source(source).unwrap();
            let fleet = limited(&fleet.with_result_ratio(ratio).unwrap(), 1_000.0, &[share]);
            let best =
                min_makespan(&fleet, 1_000.0, &Budget::default().with_target_gap(0.01)).unwrap();
            checked(best.plan(), 1_000.0);
            assert!(best.gap() < 0.04, "{source:?}, {ratio}, {share}: {best}");
        }
    }
}

#[test]
fn many_items_are_packed_tightly() {
    let (fleet, weights) =
        (Fleet::new(mixed_workers(40, 3).unwrap()).unwrap(), item_weights(2_000, 3).unwrap());
    for spare in [1.001, 1.5] {
        let fleet = limited(&fleet, weights.iter().sum(), &[spare / 40.0]);
        let best = assign_items(&fleet, &weights, &brief()).unwrap();
        assert!(
            is_close(replayed(best.plan(), &weights), best.objective()) && best.gap() < 0.01,
            "{best}"
        );
    }
}

#[test]
fn prices_and_memory_combine() {
    let cheap = worker((0.0, 0.0, 1.0)).with_price(1.0).unwrap().with_largest_load(0.1).unwrap();
    let dear = worker((0.0, 0.0, 1.0)).with_price(5.0).unwrap();
    let fleet = Fleet::of_types([(cheap, 3), (dear, 1)]).unwrap();
    assert!(is_close(min_cost(&fleet, 0.3, 9.0, &brief()).unwrap().objective(), 0.3));
    assert!(is_close(min_cost(&fleet, 1.3, 9.0, &brief()).unwrap().objective(), 5.3));
    assert!(is_close(cost_frontier(&fleet, 1.3, &brief()).unwrap().cost_at(9.0).unwrap(), 5.3));
}

#[test]
fn a_load_that_does_not_fit_points_to_many_rounds() {
    let small = worker((0.0, 0.0, 1.0)).with_price(1.0).unwrap().with_largest_load(4.0).unwrap();
    let fleet = Fleet::of_types([(small, 2)]).unwrap();
    let errors = [
        min_makespan(&fleet, 9.0, &brief()).err(),
        min_cost(&fleet, 9.0, 99.0, &brief()).err(),
        cost_frontier(&fleet, 9.0, &brief()).err(),
        baseline::equal_split(&fleet, 9.0).err(),
        assign_items(&fleet, &[5.0, 1.0], &brief()).err(),
        split_items(&fleet, &[1.0, 4.0, 1.0], &brief()).err(),
    ];
    for error in errors.map(Option::unwrap) {
        assert!(matches!(error, Error::Infeasible { bound: f64::INFINITY, .. }), "{error}");
        assert!(error.to_string().contains("`memory::min_makespan`"), "{error}");
    }
    assert_eq!(max_load(&fleet, 99.0, &brief()).unwrap().objective(), 8.0);

    let careless =
        Plan::from_loads(&Fleet::new([worker((0.0, 0.0, 1.0))]).unwrap(), [(0, 5.0)]).unwrap();
    let Err(Error::InvalidSchedule(violations)) = check(&fleet, 5.0, &careless) else { panic!() };
    assert!(matches!(violations[..], [Violation::TooLarge { worker: 0, .. }]));
}
