//! Whole transfers, and whole blocks of input.

use std::collections::HashSet;

use dlt_mapreduce::{Budget, Job, Mappers, Network, Plan, Reducers, Split, whole_transfers};
use proptest::prelude::*;

use crate::support::{assert_at_most, assert_close, cases, checked, job, planned, split_job};

#[track_caller]
fn checked_as_whole(plan: &Plan) -> f64 {
    let mut pairs = HashSet::new();
    assert!(plan.transfers().all(|transfer| pairs.insert((
        transfer.layer(),
        transfer.sender(),
        transfer.receiver()
    ))));
    checked(plan)
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn any_job_has_a_whole_plan_with_the_usual_bound(job in job(7)) {
        let best = whole_transfers::min_makespan(&job, &Budget::default())?;
        assert_close(checked_as_whole(best.plan()), best.objective());
        assert_close(best.bound(), planned(&job).bound());
    }

    // A transfer waits only while its sender, its receiver or all channels are busy.
    #[test]
    fn any_split_has_a_dense_whole_shuffle((job, split) in split_job(70)) {
        let whole = checked_as_whole(&whole_transfers::plan(&job, &split)?);
        assert_at_most(whole, 3.0 * Plan::new(&job, &split)?.makespan());
    }

    #[test]
    fn aligned_ranges_tile_the_input_and_are_timed((job, split) in split_job(6), records in 1..500_u64, block in 1..40_u64) {
        prop_assume!(job.load() > 0.0);
        let ranges = Plan::new(&job, &split)?.aligned_ranges(records, block)?;
        let mut sorted = Vec::from_iter(&ranges);
        sorted.sort_by_key(|(_, range)| range.start);
        let (mut loads, mut next) = (vec![0.0; job.mappers().count()], 0);
        for (mapper, range) in sorted {
            prop_assert!(range.start == next && next % block == 0 && !range.is_empty());
            (loads[mapper], next) = ((range.end - range.start) as f64 / records as f64 * job.load(), range.end);
        }
        prop_assert_eq!(next, records);
        let rounded = Plan::new(&job, &Split::new(loads, split.reducer_shares().to_vec()))?;
        assert_close(ranges.makespan(), checked(&rounded));

        // Tiny records change next to nothing, so the same transfers take no longer.
        let whole = whole_transfers::plan(&job, &split)?;
        let fine = whole.aligned_ranges(1 << 50, 1)?.makespan();
        assert_at_most(fine, whole.makespan());
        assert_at_most(planned(&job).bound(), fine);
    }
}

#[test]
fn wholeness_costs_little_for_equal_and_for_skewed_shares() {
    for power in [0.0, 1.0] {
        let reducers =
            Reducers::new(40, 0.0).with_shares((1..=40).map(|rank| f64::from(rank).powf(-power)));
        let job = Job::new(
            1e12,
            Mappers::equal(200, 1e-7),
            [reducers],
            Network::new(1e-8).with_channels(20),
        )
        .unwrap();
        let best = whole_transfers::min_makespan(&job, &Budget::default()).unwrap();
        assert!(checked_as_whole(best.plan()) < 1.02 * best.bound(), "{best}");
        assert!(best.plan().transfers().all(|transfer| transfer.bytes() > 65_536.0));
    }
}

#[test]
fn too_many_pairs_are_refused_at_once() {
    let job = Job::new(
        1.0,
        Mappers::equal(100_000, 1.0),
        [Reducers::new(10_000, 1.0)],
        Network::new(1.0),
    )
    .unwrap();
    let error = whole_transfers::min_makespan(&job, &Budget::default()).unwrap_err();
    assert_eq!(error.to_string(), "`job` is one of 1000000000 pairs; give at most 20000000");
}
