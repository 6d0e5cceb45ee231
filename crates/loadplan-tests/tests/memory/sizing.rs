use dlt_memory::{Engine, Error, Pattern, Plan, Schedule, check, size_chunks, size_chunks_with};
use proptest::prelude::*;

use crate::support::*;

/// Receivers and overlaps for up to `most` messages; take the receivers modulo the workers.
fn genes(most: usize) -> impl Strategy<Value = Vec<(usize, usize)>> {
    prop::collection::vec((0..60_usize, prop_oneof![3 => 0..2_usize, 1 => 0..5_usize]), 1..=most)
}

fn pattern(genes: &[(usize, usize)], workers: usize) -> Pattern {
    let (receivers, overlaps): (Vec<_>, Vec<_>) =
        genes.iter().map(|&(receiver, overlap)| (receiver % workers, overlap)).unzip();
    Pattern::new(receivers, overlaps).unwrap()
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn the_encoding_follows_the_formula_both_ways(genes in genes(20)) {
        let pattern = pattern(&genes, 3);
        let receivers = pattern.receivers();
        let (mut seen, mut fronts) = ([0; 3], [0; 3]);
        for (&(receiver, overlap), found) in genes.iter().zip(pattern.fronts()) {
            let worker = receiver % 3;
            let last = receivers.iter().filter(|&&other| other == worker).count() - 1;
            fronts[worker] = last.min(fronts[worker].max(seen[worker]) + overlap);
            seen[worker] += 1;
            prop_assert_eq!(found, fronts[worker]);
        }
        prop_assert_eq!(&Pattern::new(&receivers, pattern.overlaps())?, &pattern);
        prop_assert_eq!(&Pattern::from_fronts(&receivers, pattern.fronts())?, &pattern);
    }

    #[test]
    fn engines_and_units_agree((all, _) in job(6, 1.0..2.0), genes in genes(50), fill in 0.1..1.0) {
        let (workers, pattern) = (workers(&all), pattern(&genes, all.len()));
        let load = fill * pattern.capacity(&workers)?;
        let expected = size_chunks_with(&workers, load, &pattern, Engine::Microlp)?.makespan();
        for (time, unit) in [(1.0, 1.0), (1e3, 1e12), (1e-9, 1e-6)] {
            let workers = in_units(&all, time, unit);
            let sizing = size_chunks_with(&workers, load * unit, &pattern, Engine::Clarabel)?;
            assert_close(sizing.makespan(), expected * time);
            assert_at_most(check(&workers, load * unit, sizing.plan())?, sizing.makespan());
        }
    }

    #[test]
    fn a_pattern_holds_its_capacity_and_no_more((all, _) in job(4, 1.0..2.0), genes in genes(20)) {
        let (workers, pattern) = (workers(&all), pattern(&genes, all.len()));
        let most = pattern.capacity(&workers)?;
        check(&workers, most, size_chunks(&workers, most, &pattern)?.plan())?;
        let refused = size_chunks(&workers, most * 1.001, &pattern);
        prop_assert!(
            matches!(refused, Err(Error::Infeasible { capacity, .. }) if capacity == most),
            "{refused:?}"
        );
    }

    #[test]
    fn resizing_the_overlaps_of_any_schedule_never_loses(
        (all, _) in job(4, 1.0..2.0),
        picks in prop::collection::vec((0..12_usize, 0.01..1.0), 1..25),
    ) {
        let workers = workers(&all);
        let chunk = |&(pick, share): &(usize, f64)| (pick % all.len(), share * all[pick % all.len()].3);
        let plan = Plan::from_schedule(&workers, Schedule::new(picks.iter().map(chunk)))?;
        let resized = size_chunks(&workers, plan.load(), &plan.pattern())?;
        prop_assert!(resized.makespan() <= plan.makespan() * (1.0 + 1e-6));
    }
}

#[test]
fn an_empty_chunk_pays_in_the_pattern_but_not_in_the_plan() {
    let workers = workers(&[(1.0, 0.0, 0.0, 9.0), (1.0, 5.0, 10.0, 9.0)]);
    let sizing = size_chunks(&workers, 2.0, &Pattern::new([1, 0], [0, 0]).unwrap()).unwrap();
    assert_eq!(sizing.loads(), [0.0, 2.0]);
    assert_eq!((sizing.makespan(), sizing.plan().makespan()), (12.0, 2.0));
}
