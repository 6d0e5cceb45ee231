use dlt_star::published::{self, HalfProduct};
use dlt_star::{
    Budget, MAX_WORKERS, Worker, baseline, in_order, load_curve, max_load, min_makespan,
};

use crate::support::worker;

#[track_caller]
fn assert_refused<T>(result: Result<T, impl ToString>, start: &str) {
    let message = result.err().expect("accepted").to_string();
    assert!(message.starts_with(start), "{message}");
}

#[test]
fn a_bad_worker_is_named_with_its_field() {
    let good = || Worker::builder().name("n1").compute_rate(0.3);
    assert_eq!(
        good().startup(-0.5).build().unwrap_err().to_string(),
        "worker \"n1\": `startup` is -0.5; give a finite time of 0 or more"
    );
    for bad in [f64::NAN, f64::INFINITY, -1.0, 1e300, 1e-300] {
        assert_refused(good().startup(bad).build(), "worker \"n1\": `startup` is");
        assert_refused(good().flop_per_byte(bad).build(), "worker \"n1\": `flop_per_byte` is");
        assert_refused(good().latency(bad).build(), "worker \"n1\": `latency` is");
        assert_refused(good().transfer_rate(bad).build(), "worker \"n1\": `transfer_rate` is");
        assert_refused(good().compute_rate(bad).build(), "worker \"n1\": `compute_rate` is");
        assert_refused(
            good().bytes_per_second(bad).build(),
            "worker \"n1\": `bytes_per_second` is",
        );
    }
    assert_refused(
        Worker::builder().compute_rate(0.0).build(),
        "`compute_rate` is 0; give a finite time per unit above 0",
    );
    assert_refused(Worker::builder().build(), "`compute_rate` is missing");
    assert_refused(Worker::builder().flops(1e9).build(), "`flop_per_byte` is missing");
    assert_refused(good().throughput(2.0).build(), "worker \"n1\": `throughput` is 2; give one of");
    assert_refused(
        good().transfer_rate(1.0).bytes_per_second(2.0).build(),
        "worker \"n1\": `bytes_per_second` is 2",
    );
}

#[test]
fn bad_arguments_are_named() {
    let (workers, budget) = ([worker((1.0, 0.0, 1.0))], Budget::default());
    assert_refused(min_makespan(&[], 1.0, &budget), "`workers` is empty");
    assert_refused(baseline::equal_split(&[], 1.0), "`workers` is empty");
    let crowd = vec![workers[0].clone(); MAX_WORKERS + 1];
    assert_refused(
        max_load(&crowd, 1.0, &budget),
        "`workers` is a list of 2000001; give at most 2000000",
    );
    for bad in [f64::NAN, f64::INFINITY, -1.0] {
        assert_refused(min_makespan(&workers, bad, &budget), "`load` is");
        assert_refused(max_load(&workers, bad, &budget), "`deadline` is");
        assert_refused(load_curve(&workers, bad, &budget), "`horizon` is");
        assert_refused(
            max_load(&workers, 1.0, &budget.clone().with_target_gap(bad)),
            "`target_gap` is",
        );
    }
    for bad in [0.0, 1.0, -0.1, f64::NAN] {
        for scheme in
            [published::fptas_max_load, published::dual_max_load, published::fptas_min_makespan]
        {
            assert_refused(scheme(&workers, 2.0, bad), "`epsilon` is");
        }
        assert_refused(HalfProduct::default().minimize(bad), "`epsilon` is");
    }
    assert_refused(
        published::fptas_max_load(&crowd[1..], 2.0, 1e-9),
        "`epsilon` is 1e-9; for a problem of size 2000000",
    );
    assert_refused(
        in_order::size_for_load(&workers, &[0, 0], 1.0),
        "`order[1]` is 0; list each worker once",
    );
    assert_refused(in_order::max_load(&workers, &[4], 1.0, &budget), "`order[0]` is 4");
    assert_refused(published::short_sequence_max_load(&workers, 1.0, 0, &budget), "`length` is 0");
    assert_refused(
        HalfProduct::default().with_rewards([1.0]).minimize(0.1),
        "`burdens` is a list of 0",
    );
    let empty = max_load(&workers, 0.5, &budget).unwrap().into_plan();
    assert_refused(empty.ranges(5), "`records` is 5; an empty plan");
    assert_refused(empty.aligned_ranges(5, 0), "`block` is 0");
}

#[test]
fn the_schemes_refuse_any_transfer_cost() {
    let workers = [(1.0, 0.0, 1.0), (1.0, 1e-30, 1.0)].map(worker);
    for scheme in
        [published::fptas_max_load, published::dual_max_load, published::fptas_min_makespan]
    {
        assert_refused(scheme(&workers, 5.0, 0.1), "worker 1: `transfer_rate` is 1e-30");
    }
}
