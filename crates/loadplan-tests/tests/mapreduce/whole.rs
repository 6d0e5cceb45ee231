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

fn equal_job(mappers: usize, reducers: Reducers, channels: usize) -> Job {
    let network = Network::new(1e-8).with_channels(channels);
    Job::new(1e10, Mappers::equal(mappers, 1e-9), [reducers], network).unwrap()
}

#[test]
fn equal_square_shuffles_are_no_slower_than_a_rotation() {
    for count in 1..=50 {
        let job = equal_job(count, Reducers::new(count, 1e-11), count);
        let best = whole_transfers::min_makespan(&job, &Budget::default()).unwrap();
        let bytes = 1e10 / count as f64;
        assert_close(checked_as_whole(best.plan()), bytes * (1e-9 + 1e-8 + 1e-11 * bytes.log2()));
    }
}

#[test]
fn equal_transfers_take_the_fewest_steps_in_any_shape() {
    for (mappers, reducers) in itertools::iproduct!(1..=12_usize, 1..=12) {
        for channels in 1..=mappers.min(reducers) {
            let (job, pairs) =
                (equal_job(mappers, Reducers::new(reducers, 0.0), channels), mappers * reducers);
            let least =
                10.0 / mappers as f64 + pairs.div_ceil(channels) as f64 * 100.0 / pairs as f64;
            assert_close(
                checked_as_whole(&whole_transfers::plan(&job, &Split::equal(&job)).unwrap()),
                least,
            );
            assert_at_most(
                whole_transfers::min_makespan(&job, &Budget::default()).unwrap().objective(),
                least,
            );
        }
    }
}

#[test]
fn nearly_equal_shuffles_end_near_their_bound() {
    let near_one = |index: usize| 1.0 + 0.01 * (index * index % 7) as f64 / 7.0;
    for (mappers, reducers) in [(3, 3), (6, 6), (10, 10), (7, 5), (5, 7), (12, 11), (33, 33)] {
        let mappers = Mappers::unequal((0..mappers).map(|index| 1e-9 * near_one(index + 3)));
        let reducers = Reducers::new(reducers, 1e-11).with_shares((0..reducers).map(near_one));
        let job =
            Job::new(1e10, mappers.with_startup(1e-3), [reducers], Network::new(1e-8)).unwrap();
        let best = whole_transfers::min_makespan(&job, &Budget::default()).unwrap();
        let by_rotation = whole_transfers::plan(&job, &Split::equal(&job)).unwrap().makespan();
        let by_pieces = Plan::new(&job, &Split::equal(&job)).unwrap().makespan();
        // The search ends within 0.1% of its bound.
        assert_at_most(checked_as_whole(best.plan()), by_rotation.max(1.001 * best.bound()));
        assert_at_most(by_rotation, 1.01 * by_pieces);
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
