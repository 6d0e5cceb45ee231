use dlt_memory::generate::{thesis_job, uniform_workers};
use dlt_memory::published::{Heuristic, lower_bound};
use dlt_memory::{Budget, Worker};
use dlt_star::generate::UniformWorkers;
use proptest::prelude::*;

use crate::support::*;

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn it_never_loses_to_the_list_heuristics((all, load) in job(8, 0.2..30.0), work in 0..3_u32) {
        let workers = workers(&all);
        let best = planned(&workers, load, &Budget::default().with_work_limit(3_000_u64.pow(work)));
        assert_at_most(lower_bound(&workers, load)?, best.bound());
        for heuristic in (1..=6).map(Heuristic::Br).chain([Heuristic::Ff]) {
            assert_at_most(best.objective(), heuristic.plan(&workers, load, 0)?.makespan());
        }
    }

    #[test]
    fn with_unlimited_memory_it_never_loses_to_one_round((all, load) in job(8, 0.2..30.0)) {
        let machines: Vec<_> = workers(&all).iter().map(|w| w.machine().clone()).collect();
        let one_round = dlt_star::min_makespan(&machines, load, &Budget::default())?;
        let unlimited: Vec<Worker> = machines.into_iter().map(Worker::unlimited).collect();
        let best = planned(&unlimited, load, &Budget::default());
        assert_at_most(best.objective(), one_round.objective());
    }

    #[test]
    fn a_change_of_units_changes_nothing((all, load) in job(6, 0.2..20.0)) {
        let plain = planned(&workers(&all), load, &Budget::default());
        // Powers of two convert exactly. These give rates near 1e-9 and loads near 1e12.
        let (time, unit) = (2_f64.powi(10), 2_f64.powi(40));
        let exact = planned(&in_units(&all, time, unit), load * unit, &Budget::default());
        assert_close(exact.objective(), plain.objective() * time);
        assert_close(exact.bound(), plain.bound() * time);
        // Other factors round the input, which may tip a search that does not finish.
        let rounded = planned(&in_units(&all, 1e3, 1e12), load * 1e12, &Budget::default());
        assert_at_most(rounded.bound(), plain.objective() * 1e3);
        assert_at_most(plain.bound() * 1e3, rounded.objective());
        prop_assert!((rounded.objective() / plain.objective() / 1e3 - 1.0).abs() < 0.02);
    }

    #[test]
    fn numbers_of_wildly_different_sizes_give_valid_plans(
        all in prop::collection::vec(
            (magnitude(-12.0, 6.0), magnitude(-12.0, 6.0), magnitude(-12.0, 6.0), magnitude(-6.0, 6.0)),
            1..6,
        ),
        fill in magnitude(-3.0, 1.5),
    ) {
        let (workers, load) = (workers(&all), fill * all.iter().map(|w| w.3).fold(0.0, f64::max));
        let best = planned(&workers, load, &Budget::default().with_work_limit(2_000_000));
        let quick = planned(&workers, load, &Budget::default().with_work_limit(0));
        prop_assert!(best.gap().is_finite());
        assert_at_most(best.bound(), quick.objective());
        assert_at_most(quick.bound(), best.objective());
    }
}

#[test]
fn the_thesis_jobs_are_planned_within_a_few_percent() {
    let jobs = (1..=30).map(|seed| thesis_job(seed).unwrap());
    let gaps = jobs.map(|(workers, load)| planned(&workers, load, &Budget::default()).gap());
    assert!(gaps.sum::<f64>() / 30.0 < 0.04);
}

#[test]
fn a_million_messages() {
    let family = UniformWorkers::fast_links().with_max_startup(1e-3);
    let workers = uniform_workers(&family, 1.0, 100, 1).unwrap();
    let load = 1e4 * workers.iter().filter_map(Worker::memory).sum::<f64>();
    let best = planned(&workers, load, &Budget::default());
    assert!(best.plan().chunks().len() > 500_000 && best.gap() < 0.15, "{best}");
}

#[test]
fn without_startups_it_stops_when_more_messages_gain_little() {
    let best = planned(&workers(&[(1.0, 1.0, 0.0, f64::INFINITY)]), 1.0, &Budget::default());
    // n chunks end at 1 + 1/n.
    assert!(best.objective() < 1.003 && best.plan().chunks().len() < 10_000, "{best}");
}

#[test]
fn no_load_needs_no_message_and_a_small_one_needs_one() {
    let workers = workers(&[(1.0, 1.0, 5.0, 2.0), (1.0, 1.0, 4.0, 2.0)]);
    assert!(planned(&workers, 0.0, &Budget::default()).plan().is_empty());
    let best = planned(&workers, 1.0, &Budget::default());
    assert!(best.is_optimal() && best.objective() == 6.0 && best.plan().chunks().len() == 1);
}

/// Its later rankings must get their chance, and the start must count in the bound.
#[test]
fn a_hundred_workers_on_fast_links_have_a_small_gap() {
    let workers = uniform_workers(&UniformWorkers::fast_links(), 1.0, 100, 3).unwrap();
    for (load, most) in [(50.0, 0.025), (500.0, 0.03), (5_000.0, 0.03)] {
        let best = planned(&workers, load, &Budget::default());
        assert!(best.gap() < most, "{best}");
    }
}

/// This cluster's fastest worker computes a full memory in less time than most messages take.
#[test]
fn a_worker_that_stalls_during_most_messages_counts_in_the_bound() {
    let workers = uniform_workers(&UniformWorkers::fast_links(), 1.0, 100, 17).unwrap();
    let best = planned(&workers, 5_000.0, &Budget::default());
    assert!(best.gap() < 0.08, "{best}");
}

proptest! {
    #![proptest_config(cases(12))]

    // With free transfers and room for all, one round is the best, and that planner proves it.
    #[test]
    fn the_bound_for_many_workers_never_passes_the_optimum(
        all in prop::collection::vec((magnitude(-1.0, 0.0), Just(0.0), magnitude(-3.0, -2.0), magnitude(2.0, 3.0)), 30..60),
        load in magnitude(0.0, 2.0),
    ) {
        let workers = workers(&all);
        let machines = Vec::from_iter(workers.iter().map(|worker| worker.machine().clone()));
        let optimum = dlt_star::min_makespan(&machines, load, &Budget::default())?.objective();
        assert_at_most(planned(&workers, load, &Budget::default()).bound(), optimum);
    }
}
