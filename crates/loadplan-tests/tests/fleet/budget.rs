use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use dlt_fleet::generate::{item_weights, mixed_workers};
use dlt_fleet::{
    Budget, Error, Fleet, Source, assign_items, cost_frontier, max_load, min_cost, min_makespan,
    split_items,
};
use loadplan_core::StopReason;

use crate::support::checked;

fn spent_budgets() -> [(Budget, StopReason); 2] {
    let open = || Budget::default().without_work_limit();
    [
        (open().with_cancel_flag(Arc::new(true.into())), StopReason::Cancelled),
        (open().with_time_limit(Duration::ZERO), StopReason::TimeLimit),
    ]
}

#[test]
fn every_search_stops_with_a_valid_plan_and_says_why() {
    let unlimited = Fleet::new(mixed_workers(500, 1).unwrap()).unwrap();
    let weights = item_weights(3_000, 1).unwrap();
    for source in [Source::Shared { transfer_rate: 0.02 }, Source::OneAtATime] {
        let fleet = unlimited.clone().with_source(source).unwrap().with_result_ratio(0.5).unwrap();
        for (budget, reason) in spent_budgets() {
            for best in [
                min_makespan(&fleet, 1e4, &budget),
                max_load(&fleet, 200.0, &budget),
                min_cost(&fleet, 1e4, 1e5, &budget),
            ] {
                let best = best.unwrap();
                checked(best.plan(), best.plan().load());
                assert!(best.stop_reason() == reason || best.is_optimal(), "{best}");
            }
            for plan in [assign_items, split_items] {
                let best = plan(&fleet, &weights, &budget).unwrap();
                checked(best.plan().plan(), weights.iter().sum());
                assert_eq!(best.stop_reason(), reason);
            }
            assert_eq!(cost_frontier(&fleet, 1e4, &budget).unwrap().stop_reason(), reason);
        }
    }
}

#[test]
fn the_first_plan_for_many_items_takes_few_passes_and_is_close() {
    let fleet = Fleet::new(mixed_workers(3_000, 1).unwrap()).unwrap();
    let weights = item_weights(300_000, 1).unwrap();
    for ((budget, reason), plan) in spent_budgets().into_iter().zip([split_items, assign_items]) {
        let steps = Arc::new(AtomicU64::new(0));
        let seen = Arc::clone(&steps);
        let budget =
            budget.with_progress(move |progress| seen.store(progress.work(), Ordering::Relaxed));
        let best = plan(&fleet, &weights, &budget).unwrap();
        checked(best.plan().plan(), weights.iter().sum());
        assert!(best.stop_reason() == reason && best.gap() < 0.02, "{best}");
        // A step for each item, and under 25 passes of 12 steps for each worker.
        assert!(steps.load(Ordering::Relaxed) < 300_000 + 25 * 12 * 3_000, "{steps:?}");
    }
    let unhurried =
        assign_items(&fleet, &weights, &Budget::default().with_target_gap(1e-3)).unwrap();
    assert!(unhurried.gap() < 1e-3, "{unhurried}");
}

#[test]
fn a_stopped_search_does_not_call_a_deadline_impossible() {
    let fleet =
        Fleet::new(mixed_workers(30, 1).unwrap()).unwrap().with_source(Source::OneAtATime).unwrap();
    let possible =
        min_makespan(&fleet, 1e3, &Budget::default().with_target_gap(0.05)).unwrap().objective();
    let [(cancelled, _), _] = spent_budgets();
    let error = min_cost(&fleet, 1e3, possible, &cancelled).unwrap_err();
    assert!(
        matches!(error, Error::Infeasible { .. })
            && error.to_string().contains("no plan that was found"),
        "{error}"
    );
}
