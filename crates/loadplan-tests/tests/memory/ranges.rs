use dlt_memory::published::Heuristic;
use dlt_memory::{Chunk, Plan, Schedule, check};
use proptest::prelude::*;

use crate::support::*;

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn ranges_cover_the_records_and_fit_the_memories(
        (all, load) in job(5, 0.3..8.0),
        records in prop_oneof![2_000..9_000_u64, Just(u64::MAX)],
        block in 1..9_u64,
        parts in 1..4_u32,
    ) {
        let workers = workers(&all);
        let ranges = Heuristic::Br(parts).plan(&workers, load, 0)?.aligned_ranges(records, block)?;
        let mut next = 0;
        for (_, range) in &ranges {
            prop_assert!(range.start == next && next % block == 0 && !range.is_empty());
            next = range.end;
        }
        prop_assert_eq!(next, records);
        let size = |count: u64| count as f64 * (load / records as f64);
        let chunks = ranges.iter().map(|(worker, range)| (worker, size(range.end - range.start)));
        assert_close(check(&workers, load, Schedule::new(chunks))?, ranges.makespan());
    }
}

#[test]
fn a_record_that_fits_nowhere_is_refused() {
    let plan = Plan::from_schedule(&workers(&[(1.0, 0.0, 0.0, 1.0)]), Schedule::new([(0, 1.0); 4]))
        .unwrap();
    assert!(plan.ranges(2).unwrap_err().to_string().contains("can hold one block"));
}

#[test]
fn records_squeezed_out_of_full_chunks_are_shared_out() {
    let workers = workers(&[(1.0, 0.0, 0.0, 100.5); 64]);
    let plan = Heuristic::Br(1).plan(&workers, 64.0 * 1005.0, 0).unwrap();
    assert_at_most(plan.ranges(64 * 1005).unwrap().makespan(), 1.005 * plan.makespan());
}

#[test]
fn a_record_left_over_goes_to_the_worker_that_ends_it_first() {
    let workers = workers(&[(1.0, 0.0, 100.0, 1.5), (1.0, 0.0, 0.0, 2.5)]);
    let plan = Plan::from_schedule(&workers, Schedule::new([(0, 1.5), (1, 2.5)])).unwrap();
    assert_eq!(plan.ranges(4).unwrap().makespan(), 103.0);
}

#[test]
fn rounding_does_not_pile_up_on_one_worker() {
    let workers = workers(&[(1.0, 0.0, 0.0, f64::INFINITY); 2]);
    let plan = Plan::from_schedule(
        &workers,
        (0..200).map(|at| Chunk::new(at % 2, 1.5)).collect::<Schedule>(),
    )
    .unwrap();
    assert_eq!(plan.ranges(300).unwrap().makespan(), 150.0);
}
