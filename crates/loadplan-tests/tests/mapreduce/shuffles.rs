use dlt_mapreduce::generate::{reference_chain, reference_system};
use dlt_mapreduce::published::{first_method, layer_by_layer, second_method, timed_transfers};
use dlt_mapreduce::{Job, Mappers, Network, Plan, Reducers, Schedule, Split};
use proptest::prelude::*;

use crate::support::{assert_close, cases, checked, magnitude, planned, split_job};

type Amounts = Vec<((usize, usize), f64)>;

fn amounts() -> impl Strategy<Value = Amounts> {
    let bytes = prop_oneof![4 => magnitude(-1.0, 1.0), 2 => Just(0.1), 1 => magnitude(-20.0, 5.0)];
    prop::collection::vec(((0..7_usize, 0..7_usize), bytes), 0..40)
}

fn total(amounts: &Amounts, counts: impl Fn((usize, usize)) -> bool) -> f64 {
    amounts.iter().filter(|amount| counts(amount.0)).map(|amount| amount.1).sum()
}

proptest! {
    #![proptest_config(cases(600))]

    #[test]
    fn any_split_expands_into_valid_transfers((job, split) in split_job(9)) {
        let plan = Plan::new(&job, &split).unwrap();
        let kept = Plan::from_schedule(&job, &Schedule::new(split, plan.transfers())).unwrap();
        assert_close(checked(&kept), checked(&plan));
        prop_assert!(plan.transfers().is_sorted_by_key(|t| (t.layer(), t.start())));
    }

    #[test]
    fn timed_transfers_are_valid_and_end_at_the_least_time(
        amounts in amounts(),
        channels in 1..8_usize,
    ) {
        let transfers = timed_transfers(&amounts, &Network::new(2.0).with_channels(channels)).unwrap();
        let machine = |i| total(&amounts, |pair| pair.0 == i).max(total(&amounts, |pair| pair.1 == i));
        let least = 2.0 * (0..7).map(machine).fold(total(&amounts, |_| true) / channels as f64, f64::max);
        let end = |t: &dlt_mapreduce::Transfer| t.start() + 2.0 * t.bytes();
        assert_close(transfers.iter().map(end).fold(0.0, f64::max), least);

        let sent: Amounts = transfers.iter().map(|t| ((t.sender(), t.receiver()), t.bytes())).collect();
        for &(pair, _) in &amounts {
            assert_close(total(&sent, |other| other == pair), total(&amounts, |other| other == pair));
        }
        for (place, transfer) in transfers.iter().enumerate() {
            let running: Vec<_> =
                transfers[..place].iter().filter(|t| end(t) > transfer.start() + 1e-12 * least).collect();
            prop_assert!(running.len() < channels);
            prop_assert!(running.iter().all(|t| t.sender() != transfer.sender()));
            prop_assert!(running.iter().all(|t| t.receiver() != transfer.receiver()));
        }
    }

    #[test]
    fn ranges_cover_every_record_in_proportion((job, split) in split_job(9), records in 0..500_u64) {
        prop_assume!(job.load() > 0.0);
        let mut next = 0;
        for (mapper, range) in Plan::new(&job, &split)?.ranges(records)? {
            prop_assert!(range.start == next && range.end > next);
            let due = split.mapper_loads()[mapper] / job.load() * records as f64;
            prop_assert!(((range.end - next) as f64 - due).abs() <= 1.0 + 1e-9);
            next = range.end;
        }
        prop_assert_eq!(next, records);
    }
}

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn larger_splits_expand_too((job, split) in split_job(60)) {
        checked(&Plan::new(&job, &split).unwrap());
    }
}

#[test]
fn the_reference_system_expands_by_every_method() {
    for channels in [10, 100] {
        let job = reference_system(channels).unwrap();
        planned(&job);
        checked(&second_method(&job).unwrap());
        checked(&layer_by_layer(&job).unwrap());
    }
    let first = first_method(&reference_system(100).unwrap()).unwrap();
    checked(first.plan());
    assert_eq!(first.plan().transfers().count(), 100_000);
}

#[test]
fn a_huge_plan_yields_its_transfers_lazily() {
    let mappers = Mappers::equal(100_000, 1e-7).with_output_ratio(0.1);
    let network = Network::new(1e-8).with_channels(100);
    let job = Job::new(1e17, mappers, [Reducers::new(100_000, 1e-7)], network).unwrap();
    let plan = Plan::new(&job, &Split::equal(&job)).unwrap();
    assert_eq!(plan.transfers().take(1_000).count(), 1_000);
}

#[test]
fn the_timeline_has_a_row_per_machine_and_ends_with_the_plan() {
    let best = planned(&reference_chain(3, Network::new(1e-6).with_channels(2)).unwrap());
    let timeline = best.plan().timeline();
    assert_eq!(timeline.rows().len(), 9);
    assert_eq!(timeline.rows()[8].label(), "layer 2 reducer 2");
    let kinds: Vec<_> = timeline.rows()[8].spans().iter().map(|span| span.kind()).collect();
    assert_eq!(kinds[kinds.len() - 4..], ["receive", "start", "compute", "send"]);
    assert_close(timeline.end(), best.objective());
}

#[test]
fn shares_within_rounding_of_a_lane_pass_the_check() {
    // The shuffle dwarfs the mapping, so an overlap at its start is large for that time.
    let job = Job::new(2.0, Mappers::equal(2, 1.0), [Reducers::new(3, 0.0)], Network::new(1e12));
    let job = job.unwrap();
    for off in [3e-12, 1e-11, 1.4e-11, 1e-10] {
        for shares in [[0.5 - off, 2.0 * off, 0.5 - off], [0.5 + off, 0.5 - off, 0.0]] {
            checked(&Plan::new(&job, &Split::new([1.0, 1.0], [shares])).unwrap());
        }
    }
}
