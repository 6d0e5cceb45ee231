use dlt_star::{Budget, Plan, Schedule, check, min_makespan};
use proptest::prelude::*;

use crate::support::*;

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn ranges_cover_every_record_once(
        workers in any_workers(12),
        records in prop_oneof![1..40_u64, 1..1_000_000_u64, any::<u64>(), Just(u64::MAX)],
        block in prop_oneof![Just(1), 1..5_000_u64, 1..=u64::MAX],
    ) {
        let best = min_makespan(&workers, 100.0, &Budget::default())?;
        let ranges = best.plan().aligned_ranges(records, block)?;
        let mut covered = 0;
        let mut by_start: Vec<_> = ranges.iter().map(|(_, range)| range).collect();
        by_start.sort_by_key(|range| range.start);
        for range in by_start {
            prop_assert!(range.start == covered && range.start % block == 0 && !range.is_empty());
            covered = range.end;
        }
        prop_assert_eq!(covered, records);
        let record = 100.0 / records as f64;
        let rounded: Schedule = ranges.iter().map(|(w, r)| (w, (r.end - r.start) as f64 * record)).collect();
        assert_close(check(&workers, 100.0, rounded)?, ranges.makespan());
        // No worse than every worker getting one block more.
        let padded = Schedule::new(best.plan().chunks().iter().map(|c| (c.worker(), c.load() + block as f64 * record)));
        assert_at_most(ranges.makespan(), Plan::from_schedule(&workers, padded)?.makespan());
    }
}

#[test]
fn ten_records_on_three_workers() {
    let best = min_makespan(&vec![worker((1.0, 0.0, 0.0)); 3], 10.0, &Budget::default()).unwrap();
    let ranges = best.plan().ranges(10).unwrap();
    assert_eq!(ranges.as_slice(), [(0, 0..4), (1, 4..7), (2, 7..10)]);
    assert_eq!(ranges.makespan(), 4.0);
}

#[test]
fn a_worker_with_an_empty_range_gets_no_message() {
    let workers = [(1.0, 0.0, 5.0), (1.0, 0.0, 1.0)].map(worker);
    let plan = Plan::from_schedule(&workers, Schedule::new([(0, 0.1), (1, 1.9)])).unwrap();
    let ranges = plan.ranges(2).unwrap();
    assert_eq!((ranges.as_slice(), ranges.makespan()), (&[(1, 0..2)][..], 3.0));
}

#[test]
fn a_fast_worker_takes_the_leftovers_of_slow_ones() {
    let mut workers = vec![worker((250.0, 0.0, 0.0)); 11];
    workers[0] = worker((1.0, 0.0, 0.0));
    let best = min_makespan(&workers, 104.0, &Budget::default()).unwrap();
    assert_close(best.objective(), 100.0);
    assert_close(best.plan().ranges(104).unwrap().makespan(), 104.0);
}

#[test]
fn a_short_last_block_is_not_priced_as_a_full_one() {
    for (rates, records, makespan) in [
        ([(8.0, 0.0, 0.0), (3.0, 1.0, 0.0)], 101, 400.0),
        ([(20.0, 0.0, 0.0), (1.0, 0.01, 0.0)], 1901, 1919.0),
    ] {
        let best = min_makespan(&rates.map(worker), records as f64, &Budget::default()).unwrap();
        assert_close(best.plan().aligned_ranges(records, 100).unwrap().makespan(), makespan);
    }
}
