use dlt_memory::generate::uniform_workers;
use dlt_memory::published::branch_and_bound;
use dlt_memory::{Budget, check, exact_min_makespan};
use dlt_star::generate::UniformWorkers;
use proptest::prelude::*;

use crate::support::*;

proptest! {
    #![proptest_config(cases(50))]

    #[test]
    fn both_searches_find_the_same_optimum((all, load) in job(3, 0.2..3.5), spare in 0..3_usize) {
        let (workers, budget) = (workers(&all), Budget::default());
        let cap = 4 + spare.min(4 - all.len());
        let expected = branch_and_bound(&workers, load, cap, &budget)?;
        let found = exact_min_makespan(&workers, load, cap, &budget)?;
        prop_assert!(expected.is_optimal_under_cap() && found.is_optimal_under_cap(), "{found}");
        prop_assert!(found.plan().chunks().len() <= cap);
        assert_close(check(&workers, load, found.plan())?, check(&workers, load, expected.plan())?);

        let best = planned(&workers, load, &budget);
        assert_at_most(best.bound(), expected.plan().makespan());
        assert_at_most(found.uncapped_bound(), best.objective());
    }
}

proptest! {
    #![proptest_config(cases(10))]

    #[test]
    fn the_optimum_does_not_depend_on_units((all, load) in job(5, 0.5..4.0)) {
        let optimum = |time: f64, unit: f64| {
            let workers = in_units(&all, time, unit);
            let found = exact_min_makespan(&workers, load * unit, 6, &Budget::default()).unwrap();
            assert!(found.is_optimal_under_cap(), "{found}");
            check(&workers, load * unit, found.plan()).unwrap() / time
        };
        assert_close(optimum(1e3, 1e12), optimum(1.0, 1.0));
    }
}

#[test]
fn a_tiny_memory_does_not_use_up_the_budget_of_a_short_search() {
    let workers = workers(&[(45.0, 2.0, 1.0, 1.0), (25_000.0, 0.0, 1.0, f64::INFINITY)]);
    let budget = Budget::default().with_work_limit(10_000_000);
    assert!(exact_min_makespan(&workers, 1e6, 4, &budget).unwrap().is_optimal_under_cap());
}

#[test]
fn the_search_starts_from_the_list_heuristics_on_the_largest_memories() {
    let machines = UniformWorkers::fast_links().with_max_startup(0.001);
    for (count, seed, load, cap, in_reach) in [(10, 1, 50.0, 80, 0.936), (3, 5, 9.0, 14, 2.51)] {
        let workers = uniform_workers(&machines, 1.0, count, seed).unwrap();
        let budget = Budget::default().with_work_limit(0);
        let found = exact_min_makespan(&workers, load, cap, &budget).unwrap();
        assert!(found.plan().chunks().len() <= cap);
        assert_at_most(check(&workers, load, found.plan()).unwrap(), in_reach);
    }
}
