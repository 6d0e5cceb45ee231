use dlt_fleet::generate::{item_weights, mixed_workers};
use dlt_fleet::{Assignment, Budget, Fleet, Plan, assign_items, split_items};
use proptest::prelude::*;

use crate::support::{brief, checked, config, fleets, is_close, positive, worker, workers};

pub fn weights(most: usize) -> impl Strategy<Value = Vec<f64>> {
    let weights = prop::collection::vec(prop_oneof![1 => Just(0.0), 6 => positive()], 1..=most);
    weights.prop_filter("some weight", |weights| weights.iter().any(|&weight| weight > 0.0))
}

/// The makespan, once each chunk is the sum of its items.
pub fn replayed(assignment: &Assignment, weights: &[f64]) -> f64 {
    let items = assignment.items_by_worker();
    assert_eq!(
        items.iter().filter(|items| !items.is_empty()).count(),
        assignment.plan().workers_used()
    );
    for chunk in assignment.plan().chunks() {
        assert!(is_close(
            chunk.load(),
            items[chunk.worker()].iter().map(|&item| weights[item]).sum()
        ));
    }
    checked(assignment.plan(), weights.iter().sum()).makespan()
}

proptest! {
    #![proptest_config(config(150))]

    #[test]
    fn a_few_items_get_the_optimum_of_brute_force(workers in workers(1..=3), weights in weights(7)) {
        let (count, fleet) = (workers.len(), Fleet::new(workers)?);
        let (mut anyhow, mut in_ranges) = (f64::INFINITY, f64::INFINITY);
        for code in 0..count.pow(weights.len() as u32) {
            let mut owners: Vec<_> = (0..weights.len()).map(|item| code / count.pow(item as u32) % count).collect();
            let mut loads = vec![0.0; count];
            owners.iter().zip(&weights).for_each(|(&worker, weight)| loads[worker] += weight);
            let makespan = Plan::from_loads(&fleet, loads.into_iter().enumerate())?.makespan();
            anyhow = anyhow.min(makespan);
            owners.dedup();
            if (0..count).all(|worker| owners.iter().filter(|&&owner| owner == worker).count() <= 1) {
                in_ranges = in_ranges.min(makespan);
            }
        }
        for (best, optimum) in [(assign_items(&fleet, &weights, &brief())?, anyhow), (split_items(&fleet, &weights, &brief())?, in_ranges)] {
            prop_assert!(best.is_optimal() && is_close(replayed(best.plan(), &weights), optimum), "{best} is not {optimum}");
        }
    }
}

proptest! {
    #![proptest_config(config(15))]

    #[test]
    fn every_source_gets_a_valid_assignment(fleet in fleets(1..=20), weights in weights(60)) {
        let free = assign_items(&fleet, &weights, &brief())?;
        let ranged = split_items(&fleet, &weights, &brief())?;
        prop_assert!(is_close(replayed(free.plan(), &weights), free.objective()));
        prop_assert!(replayed(ranged.plan(), &weights) >= free.bound() * (1.0 - 1e-9));
        prop_assert_eq!(ranged.plan().ranges().as_slice().len(), ranged.plan().plan().workers_used());
    }
}

#[test]
fn many_items_end_near_the_bound() {
    let (fleet, weights) =
        (Fleet::new(mixed_workers(40, 3).unwrap()).unwrap(), item_weights(600, 3).unwrap());
    let best = assign_items(&fleet, &weights, &brief()).unwrap();
    assert!(
        is_close(replayed(best.plan(), &weights), best.objective()) && best.gap() < 1e-3,
        "{best}"
    );
}

#[test]
fn equal_items_are_proven_by_counting() {
    let fleet = Fleet::of_types([(worker((0.0, 0.0, 1.0)), 30)]).unwrap();
    let best = assign_items(&fleet, &[1.0; 301], &Budget::default()).unwrap();
    assert!(best.is_optimal() && best.objective() == 11.0, "{best}");
}

#[test]
fn ranges_are_found_for_very_many_workers() {
    let fleet = Fleet::of_types([(worker((0.0, 0.0, 1.0)), 50_000)]).unwrap();
    let weights = item_weights(200_000, 1).unwrap();
    let budget = Budget::default().with_work_limit(100_000_000);
    let best = split_items(&fleet, &weights[..], &budget).unwrap();
    assert!(is_close(replayed(best.plan(), &weights), best.objective()));
}
