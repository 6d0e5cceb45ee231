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
            prop_assert!((exact.load_at(time).unwrap() - optimum).abs() <= slack);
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
