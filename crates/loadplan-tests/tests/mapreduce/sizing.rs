use dlt_mapreduce::generate::reference_system;
use dlt_mapreduce::{
    Budget, Error, Job, Mappers, Network, Reducers, time_curve, undominated_sizes,
};
use proptest::prelude::*;

use crate::support::{assert_at_most, assert_close, cases, job, plain_job, planned};

fn makespan(job: &Job, mappers: usize, reducers: usize) -> f64 {
    planned(&job.limited_to(mappers, reducers).unwrap()).objective()
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn the_pairs_are_those_that_enumeration_finds(job in plain_job(8), slack in 1.001..3.0) {
        let deadline = slack * planned(&job).objective();
        let meets = |m, r| m > 0 && r > 0 && makespan(&job, m, r) <= deadline;
        let all = (1..=job.reducers()[0].count())
            .flat_map(|r| (1..=job.mappers().count()).map(move |m| (m, r)));
        let expected: Vec<_> =
            all.filter(|&(m, r)| meets(m, r) && !meets(m - 1, r) && !meets(m, r - 1)).collect();
        let found = undominated_sizes(&job, deadline, &Budget::default()).unwrap();
        let pairs: Vec<_> = found.sizes().iter().map(|size| (size.mappers(), size.reducers())).collect();
        prop_assert!(found.is_complete());
        prop_assert_eq!(pairs, expected);
    }

    #[test]
    fn each_pair_of_a_chain_meets_the_deadline(job in job(5), slack in 1.0..2.0) {
        let deadline = slack * planned(&job).objective();
        let found = undominated_sizes(&job, deadline, &Budget::default()).unwrap();
        prop_assert!(!found.sizes().is_empty());
        for size in found.sizes() {
            assert_at_most(makespan(&job, size.mappers(), size.reducers()), deadline);
        }
    }
}

#[test]
fn a_deadline_that_is_too_short_says_what_is_possible() {
    let error =
        undominated_sizes(&reference_system(10).unwrap(), 1e6, &Budget::default()).unwrap_err();
    assert!(matches!(error, Error::Infeasible { .. }));
    assert!(error.to_string().contains("the best plan on all machines takes 4155260"), "{error}");
}

#[test]
fn the_curve_has_the_planners_times() {
    let job = reference_system(10).unwrap();
    let curve = time_curve(&job, &[1, 30, 5_000], &Budget::default()).unwrap();
    for (size, pair) in curve.sizes().iter().zip([(1, 1), (30, 30), (1_000, 100)]) {
        assert_eq!((size.mappers(), size.reducers()), pair);
        assert_close(size.makespan(), makespan(&job, pair.0, pair.1));
    }
    assert_eq!(curve.sizes().len(), 3);
}

#[test]
fn a_layer_with_listed_shares_does_not_count_as_reducers() {
    let layers = [Reducers::new(2, 1.0), Reducers::new(5, 1.0).with_shares([0.2; 5])];
    let job = Job::new(1e3, Mappers::equal(8, 1.0), layers, Network::new(1.0)).unwrap();
    let size = time_curve(&job, &[4], &Budget::default()).unwrap().sizes()[0];
    assert_eq!((size.mappers(), size.reducers()), (4, 2));
}

#[test]
fn reducers_whose_shares_are_listed_are_never_spared() {
    let reducers = Reducers::new(4, 1e-9).with_shares([0.4, 0.3, 0.2, 0.1]);
    let job = Job::new(1e10, Mappers::equal(10, 1e-8), [reducers], Network::new(1e-9)).unwrap();
    let pairs = undominated_sizes(&job, 200.0, &Budget::default()).unwrap();
    let curve = time_curve(&job, &[1, 3, 10], &Budget::default()).unwrap();
    assert_eq!((pairs.sizes().len(), curve.sizes().len()), (1, 3));
    for size in pairs.sizes().iter().chain(curve.sizes()) {
        assert_eq!(size.reducers(), 4);
        assert_close(size.makespan(), makespan(&job, size.mappers(), 4));
    }
}
