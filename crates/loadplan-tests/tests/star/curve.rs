use dlt_star::generate::UniformWorkers;
use dlt_star::{Budget, load_curve, max_load};
use proptest::prelude::*;

use crate::support::*;

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn the_curve_matches_brute_force(
        workers in prop_oneof![any_workers(6), free_workers(6)],
        horizon in magnitude(-1.0, 2.5),
    ) {
        let oracle = Oracle::any_order(&workers);
        let slack = 2.0 * TOLERANCE * oracle.max_load(horizon);
        let exact = load_curve(&workers, horizon, &Budget::default())?;
        let rough = load_curve(&workers, horizon, &Budget::default().with_work_limit(300))?;
        prop_assert_eq!(exact.gap(), 0.0);
        for step in 0..=16 {
            let time = horizon * f64::from(step) / 16.0;
            let optimum = oracle.max_load(time);
            assert_close(exact.load_at(time).unwrap(), optimum);
            prop_assert!(rough.load_at(time).unwrap() <= optimum + slack);
            prop_assert!(rough.bound_at(time).unwrap() >= optimum - slack);
            if optimum > 0.0 && step < 16 {
                prop_assert!((exact.makespan_for(optimum).unwrap() / time - 1.0).abs() < 1e-6);
            }
        }
        prop_assert_eq!([-1.0, 2.0 * horizon, f64::NAN].map(|time| exact.load_at(time)), [None; 3]);
    }
}

#[test]
fn large_curves_enclose_the_planner() {
    for (family, count, gap) in
        [(UniformWorkers::free_transfers(), 500, 0.0), (UniformWorkers::slow_links(), 100, 1e-3)]
    {
        let workers = family.draw(count, 2).unwrap();
        let curve = load_curve(&workers, 100.0, &Budget::default()).unwrap();
        assert!(curve.gap() <= gap, "{}", curve.gap());
        for time in [0.7, 13.0, 100.0] {
            let best = max_load(&workers, time, &Budget::default()).unwrap();
            assert_at_most(curve.load_at(time).unwrap(), best.bound());
            assert_at_most(best.objective(), curve.bound_at(time).unwrap());
        }
    }
}

#[test]
fn the_gap_covers_early_times_under_a_far_horizon() {
    for transfers in [[0.1, 0.05, 0.2], [0.0; 3]] {
        let [first, second, third] = transfers;
        let workers = [(1.0, first, 1.0), (1.0, second, 2.0), (0.5, third, 1.0)].map(worker);
        let curve = load_curve(&workers, 1e10, &Budget::default()).unwrap();
        assert_eq!(curve.gap(), 0.0);
        assert_close(curve.load_at(4.0).unwrap(), Oracle::any_order(&workers).max_load(4.0));
    }
    let workers = UniformWorkers::slow_links().with_max_transfer_rate(0.01).draw(100, 1).unwrap();
    let curve = load_curve(&workers, 1e3, &Budget::default().with_target_gap(0.01)).unwrap();
    let best = max_load(&workers, 1.0, &Budget::default()).unwrap();
    assert!(curve.gap() <= 0.01);
    assert_at_most(best.objective(), 1.01 * curve.load_at(1.0).unwrap());
}
