use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use dlt_mapreduce::generate::reference_chain;
use dlt_mapreduce::published::mapper_layer_any_order;
use dlt_mapreduce::{
    Budget, Job, Mappers, Network, Reducers, keys, min_makespan, time_curve, whole_transfers,
};
use loadplan_core::StopReason;

use crate::support::checked;

fn hard_chain() -> Job {
    reference_chain(8, Network::new(1e-4).with_channels(5)).unwrap()
}

#[test]
fn each_limit_returns_what_there_is() {
    let mappers = Mappers::unequal((1..=12).map(|rank| 1.0 + f64::from(rank) / 4.0));
    let network = Network::new(1.0).with_channels(3);
    let unequal = Job::new(100.0, mappers, [Reducers::new(4, 1.0)], network).unwrap();
    let open = || Budget::default().without_work_limit();
    for (budget, reason) in [
        (open().with_work_limit(1_000), StopReason::WorkLimit),
        (open().with_time_limit(Duration::ZERO), StopReason::TimeLimit),
        (open().with_cancel_flag(Arc::new(AtomicBool::new(true))), StopReason::Cancelled),
    ] {
        let best = min_makespan(&hard_chain(), &budget).unwrap();
        assert_eq!(best.stop_reason(), reason);
        assert!(best.bound() > 0.0 && best.bound() < checked(best.plan()));

        let ordered = mapper_layer_any_order(&unequal, &[0.25; 4], &budget).unwrap();
        assert_eq!(ordered.stop_reason(), reason);
        assert!(ordered.bound() > 0.0 && ordered.bound() < ordered.objective());

        let curve = time_curve(&hard_chain(), &[2, 4, 8], &budget).unwrap();
        assert_eq!((curve.is_complete(), curve.stop_reason()), (false, reason));
    }
}

#[test]
fn a_raised_flag_leaves_only_the_quick_first_answer() {
    let cancelled = Budget::default().with_cancel_flag(Arc::new(AtomicBool::new(true)));
    let weights = (1..=2_000_u32).map(|rank| (rank.to_be_bytes(), f64::from(rank).powf(-0.3)));
    let (keys, speeds) = (keys::Histogram::new(weights).unwrap(), [1.0; 100]);
    let [quick, full] = [&cancelled, &Budget::default()]
        .map(|budget| keys::by_hash(&keys, &speeds, 0, budget).unwrap());
    assert_eq!(quick.stop_reason(), StopReason::Cancelled);
    assert_eq!(keys::check(&keys, &speeds, quick.plan()), Ok(quick.objective()));
    assert!(quick.objective() > full.objective());

    let reducers = Reducers::new(30, 0.0).with_shares((1..=30).map(f64::from));
    let job = Job::new(1e3, Mappers::equal(40, 1.0), [reducers], Network::new(1.0)).unwrap();
    let [quick, full] = [&cancelled, &Budget::default()]
        .map(|budget| whole_transfers::min_makespan(&job, budget).unwrap());
    assert_eq!(quick.stop_reason(), StopReason::Cancelled);
    assert!(checked(quick.plan()) > full.objective());
}

#[test]
fn the_default_budget_repeats_and_a_target_gap_stops_early() {
    let plan = |budget| min_makespan(&hard_chain(), &budget).unwrap();
    assert_eq!(plan(Budget::default()), plan(Budget::default()));
    let rough = plan(Budget::default().with_target_gap(0.5));
    assert!(rough.stop_reason() == StopReason::TargetReached && rough.gap() <= 0.5);
}

#[test]
fn a_large_job_has_a_true_bound_with_no_time_at_all() {
    // Where sending and sorting are free, the best plan shares the load in proportion to speed.
    let rates = (0..1_000_000).map(|mapper| 1.0 + f64::from(mapper) * 1e-6);
    let speed: f64 = rates.clone().map(f64::recip).sum();
    let job = Job::new(1e9, Mappers::unequal(rates), [Reducers::new(1, 0.0)], Network::new(0.0));
    let at_once = Budget::default().with_time_limit(Duration::ZERO);
    let best = min_makespan(&job.unwrap(), &at_once).unwrap();
    assert!((best.bound() * speed / 1e9 - 1.0).abs() < 1e-9, "{best}");
}
