use dlt_fleet::{
    Budget, Error, Fleet, MAX_WORKERS, Plan, Source, Worker, assign_items, baseline, cost_frontier,
    max_load, min_cost, min_makespan, split_items,
};

use crate::support::worker;

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, impl Into<Error>>, complaint: &str) {
    let error = result.map_err(Into::into).unwrap_err();
    assert!(matches!(error, Error::Input(_)) && error.to_string().contains(complaint), "{error}");
}

#[test]
fn a_bad_number_is_named() {
    let machine = dlt_star::Worker::builder().name("ash").compute_rate(1.0).build().unwrap();
    let (ash, budget) = (|| Worker::new(machine.clone()), Budget::default());
    let fleet = || Fleet::new([ash()]).unwrap();
    for bad in [-1.0, f64::NAN, f64::INFINITY, 1e300] {
        assert_refused(ash().with_available_at(bad), "worker \"ash\": `available_at` is");
        assert_refused(ash().with_compute_startup(bad), "`compute_startup` is");
        assert_refused(ash().with_price(bad), "`price` is");
        assert_refused(ash().with_price_per_hour(bad), "`price_per_hour` is");
        assert_refused(ash().with_batch_overhead(bad), "`batch_overhead` is");
        assert_refused(ash().with_largest_batch(-bad.abs()), "`largest_batch` is");
        assert_refused(ash().with_billing_step(bad), "`billing_step` is");
        assert_refused(fleet().with_result_ratio(bad), "`result_ratio` is");
        assert_refused(
            fleet().with_source(Source::Shared { transfer_rate: bad }),
            "the source: `transfer_rate` is",
        );
        assert_refused(min_makespan(&fleet(), bad, &budget), "`load` is");
        assert_refused(max_load(&fleet(), bad, &budget), "`deadline` is");
        assert_refused(min_cost(&fleet(), 1.0, bad, &budget), "`deadline` is");
        assert_refused(cost_frontier(&fleet(), bad, &budget), "`load` is");
        assert_refused(baseline::greedy_split(&fleet(), bad), "`load` is");
        assert_refused(Plan::from_loads(&fleet(), [(0, bad)]), "worker 0: `load` is");
        assert_refused(assign_items(&fleet(), &[1.0, bad], &budget), "item 1: `weight` is");
    }
    assert_refused(ash().with_largest_batch(0.0), "`largest_batch` is 0");
    assert_refused(split_items(&fleet(), &[], &budget), "`weights.len()` is 0");
    assert_refused(split_items(&fleet(), &[0.0], &budget), "sum of the weights");
    assert_refused(Plan::from_loads(&fleet(), [(0, 1.0), (0, 1.0)]), "0 twice");
    assert_refused(Plan::from_loads(&fleet(), [(1, 1.0)]), "`worker` is 1");
    assert_refused(min_makespan(&fleet(), 1.0, &budget.with_target_gap(-1.0)), "`target_gap`");
}

#[test]
fn a_fleet_has_a_limit_on_its_size() {
    let of = |count| Fleet::of_types([(worker((0.0, 0.0, 1.0)), count)]);
    assert_refused(of(0), "at least one worker");
    assert_refused(of(usize::MAX), &format!("at most {MAX_WORKERS} workers"));
}
