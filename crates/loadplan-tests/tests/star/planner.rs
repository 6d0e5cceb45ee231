use dlt_star::generate::UniformWorkers;
use dlt_star::{
    Budget, Worker, baseline, check, check_by_deadline, in_order, max_load, min_makespan, published,
};
use proptest::prelude::*;

use crate::support::*;

/// From next to nothing up to the default, so that every stage's bound gets to be the last word.
fn budgets() -> impl Iterator<Item = Budget> {
    let limited = [0, 2_000, 10_000, 60_000].map(|steps| Budget::default().with_work_limit(steps));
    limited.into_iter().chain([0.3, 0.01, 0.0].map(|gap| Budget::default().with_target_gap(gap)))
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn most_load_matches_brute_force(workers in any_workers(8), deadline in magnitude(-1.5, 3.0)) {
        let optimum = Oracle::any_order(&workers).max_load(deadline);
        for budget in budgets() {
            let best = max_load(&workers, deadline, &budget)?;
            assert_close(check_by_deadline(&workers, deadline, best.plan())?, best.objective());
            assert_at_most(best.objective(), optimum);
            assert_at_most(optimum, best.bound());
        }
        prop_assert!(max_load(&workers, deadline, &Budget::default())?.is_optimal());
    }

    #[test]
    fn least_time_matches_brute_force(workers in any_workers(6), load in magnitude(-2.0, 3.0)) {
        let optimum = Oracle::any_order(&workers).min_makespan(load);
        for budget in budgets() {
            let best = min_makespan(&workers, load, &budget)?;
            assert_close(check(&workers, load, best.plan())?, best.objective());
            assert_at_most(optimum, best.objective());
            assert_at_most(best.bound(), optimum);
        }
        prop_assert!(min_makespan(&workers, load, &Budget::default())?.is_optimal());
    }

    #[test]
    fn equal_links_need_no_search_over_orders(
        rates in prop::collection::vec((rate(), rate()), 1..=7),
        transfer in rate(),
        deadline in magnitude(-1.0, 2.0),
    ) {
        let workers: Vec<_> = rates.iter().map(|&(a, s)| worker((a, transfer, s))).collect();
        let best = max_load(&workers, deadline, &Budget::default().with_work_limit(5_000))?;
        prop_assert!(best.is_optimal());
        assert_close(best.objective(), Oracle::any_order(&workers).max_load(deadline));
    }

    #[test]
    fn best_subset_in_a_given_order(workers in any_workers(10), amount in magnitude(-1.0, 2.5)) {
        let order: Vec<usize> = (0..workers.len()).rev().collect();
        let allowed = |head: &[usize], next| head.last().is_none_or(|&last| next < last);
        let oracle = Oracle { workers: &workers, allowed: &allowed };
        let most = in_order::max_load(&workers, &order, amount, &Budget::default())?;
        let soonest = in_order::min_makespan(&workers, &order, amount, &Budget::default())?;
        assert_close(check_by_deadline(&workers, amount, most.plan())?, oracle.max_load(amount));
        assert_close(check(&workers, amount, soonest.plan())?, oracle.min_makespan(amount));
        for best in [most, soonest] {
            prop_assert!(best.is_optimal());
            prop_assert!(best.plan().chunks().is_sorted_by(|a, b| a.worker() > b.worker()));
        }
    }

    #[test]
    fn units_do_not_matter(
        workers in any_workers(9),
        load in magnitude(-1.0, 3.0),
        time_unit in magnitude(-12.0, 12.0),
        load_unit in magnitude(-15.0, 15.0),
    ) {
        let per_load = time_unit / load_unit;
        let convert = |w: &Worker| {
            worker((w.compute_rate() * per_load, w.transfer_rate() * per_load, w.startup() * time_unit))
        };
        let converted: Vec<_> = workers.iter().map(convert).collect();
        let plain = min_makespan(&workers, load, &Budget::default())?;
        let scaled = min_makespan(&converted, load * load_unit, &Budget::default())?;
        prop_assert!(scaled.is_optimal());
        assert_close(scaled.objective() / time_unit, plain.objective());
    }
}

proptest! {
    #![proptest_config(cases(3_000))]

    #[test]
    fn extreme_numbers_give_checked_plans_and_true_bounds(
        (rates, amount) in prop_oneof![Just(59.0), Just(20.0), Just(7.0)].prop_flat_map(|span| {
            let any = magnitude(-span, span);
            let one = (any.clone(), or_zero(any.clone()), or_zero(any.clone()));
            (prop::collection::vec(one, 1..=5), any)
        }),
    ) {
        let workers: Vec<_> = rates.into_iter().map(worker).collect();
        let most = max_load(&workers, amount, &Budget::default())?;
        assert_close(check_by_deadline(&workers, amount, most.plan())?, most.objective());
        let soonest = min_makespan(&workers, amount, &Budget::default())?;
        assert_close(check(&workers, amount, soonest.plan())?, soonest.objective());
        // No plan in any order may pass a bound.
        let mut order: Vec<usize> = (0..workers.len()).collect();
        for step in 0..12 {
            order.swap(step % workers.len(), (step * step / 3) % workers.len());
            assert_at_most(in_order::max_load(&workers, &order, amount, &Budget::default())?.objective(), most.bound());
            assert_at_most(soonest.bound(), in_order::min_makespan(&workers, &order, amount, &Budget::default())?.objective());
        }
        prop_assert!(most.is_optimal() && soonest.is_optimal(), "{most}; {soonest}");
    }
}

#[test]
fn bounds_hold_and_gaps_are_small_on_the_thesis_families() {
    for (seed, family) in
        [UniformWorkers::slow_links(), UniformWorkers::fast_links()].iter().enumerate()
    {
        for deadline in [1.0, 100.0, 10_000.0] {
            let workers = family.draw(100, seed as u64).unwrap();
            let best = max_load(&workers, deadline, &Budget::default()).unwrap();
            assert!(best.gap() < 1e-3, "{best}");
            let greedy = published::greedy_max_load(&workers, deadline).unwrap();
            assert_at_most(greedy.load(), best.objective());
            for steps in [0, 100_000, 1_000_000] {
                let budget = Budget::default().with_work_limit(steps);
                assert_at_most(
                    best.objective(),
                    max_load(&workers, deadline, &budget).unwrap().bound(),
                );
                assert_at_most(
                    min_makespan(&workers, best.objective(), &budget).unwrap().bound(),
                    deadline,
                );
            }
        }
    }
}

#[test]
fn pruned_bounds_hold_against_the_exact_answer_on_many_workers() {
    let workers = UniformWorkers::free_transfers().draw(6_000, 3).unwrap();
    let exact = max_load(&workers, 300.0, &Budget::default().without_work_limit()).unwrap();
    assert!(exact.is_optimal());
    for gap in [0.1, 1e-3, 1e-6] {
        let budget = Budget::default().with_target_gap(gap);
        let rough = max_load(&workers, 300.0, &budget).unwrap();
        assert!(rough.gap() <= gap);
        assert_at_most(rough.objective(), exact.objective());
        assert_at_most(exact.objective(), rough.bound());
        let soonest = min_makespan(&workers, exact.objective(), &budget).unwrap();
        assert!(soonest.gap() <= gap);
        assert_at_most(soonest.bound(), 300.0);
    }
}

#[test]
fn no_startups_is_exact_at_any_size_and_beats_the_baselines() {
    let workers = UniformWorkers::fast_links().with_max_startup(0.0).draw(50_000, 1).unwrap();
    let best = min_makespan(&workers, 1e6, &Budget::default().with_work_limit(0)).unwrap();
    assert!(best.is_optimal());
    assert_close(check(&workers, 1e6, best.plan()).unwrap(), best.objective());
    for split in [baseline::equal_split, baseline::proportional_split] {
        assert!(check(&workers, 1e6, split(&workers, 1e6).unwrap()).unwrap() > best.objective());
    }
}

#[test]
fn tiny_rates_are_not_taken_for_zero() {
    let best = min_makespan(&vec![worker((1e-9, 1e-9, 0.0)); 2], 3e12, &Budget::default()).unwrap();
    assert_close(best.objective(), 4000.0);
    assert_close(best.plan().chunks()[0].load(), 2e12);
    assert_close(best.plan().chunks()[1].load(), 1e12);
}

#[test]
fn a_useless_worker_is_sent_nothing() {
    let workers = [(1.0, 1.0, 1.0), (1.0, 1.0, 10.0)].map(worker);
    let best = min_makespan(&workers, 2.0, &Budget::default()).unwrap();
    assert_eq!((best.objective(), best.plan().chunks()), (5.0, &[(0, 2.0).into()][..]));
    let forced = in_order::size_for_load(&workers, &[0, 1], 2.0).unwrap_err();
    assert!(matches!(forced, dlt_star::Error::NothingLeftFor { worker: 1, position: 1, .. }));
}

#[test]
fn nothing_to_do_gives_an_optimal_empty_plan() {
    let workers = [worker((1.0, 1.0, 2.0)), worker((2.0, 0.5, 3.0))];
    let budget = Budget::default();
    for best in [
        max_load(&workers, 2.0, &budget),
        max_load(&workers, 0.0, &budget),
        min_makespan(&workers, 0.0, &budget),
    ] {
        let best = best.unwrap();
        assert!(best.plan().is_empty() && best.is_optimal());
        assert_eq!((best.objective(), best.bound()), (0.0, 0.0));
    }
}

#[test]
fn seeded_workers_are_pinned() {
    let drawn = UniformWorkers::slow_links().draw(1, 1).unwrap();
    assert_eq!(drawn, [worker((0.18838784111811524, 0.2528952838417813, 0.8998490964662162))]);
}

#[test]
fn a_dozen_nearly_equal_workers_are_proven_optimal() {
    for (count, spread, deadline) in
        [(12, 0.01, 16.0), (13, 0.01, 16.0), (12, 1e-5, 14.0), (12, 0.1, 25.0)]
    {
        let nudges = (0..count).map(|index| spread * f64::from(index) / f64::from(count));
        let workers: Vec<_> = nudges.map(|u| worker((1.0, 0.05 * (1.01 - u), 1.0 + u))).collect();
        let best = max_load(&workers, deadline, &Budget::default()).unwrap();
        assert!(best.is_optimal(), "{best}");
    }
}

#[test]
fn a_shortlist_of_very_many_workers_gives_a_small_gap() {
    for family in [UniformWorkers::slow_links(), UniformWorkers::fast_links()] {
        let workers = family.draw(60_000, 2).unwrap();
        let best = max_load(&workers, 100.0, &Budget::default().with_target_gap(0.005)).unwrap();
        assert_close(check_by_deadline(&workers, 100.0, best.plan()).unwrap(), best.objective());
        assert!(best.gap() <= 0.005, "{best}");
    }
}
