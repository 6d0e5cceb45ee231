use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use dlt_star::generate::UniformWorkers;
use dlt_star::{Budget, Plan, Solution, check, min_makespan};
use loadplan_core::StopReason;

fn plan_hard_job(budget: &Budget) -> Solution<Plan> {
    let workers = UniformWorkers::fast_links().draw(150, 9).unwrap();
    let best = min_makespan(&workers, 500.0, budget).unwrap();
    assert!(check(&workers, 500.0, best.plan()).is_ok() && best.gap().is_finite());
    best
}

#[test]
fn each_limit_returns_a_plan_and_says_why_it_stopped() {
    let open = || Budget::default().without_work_limit();
    for (budget, reason) in [
        (open().with_work_limit(1_000), StopReason::WorkLimit),
        (open().with_time_limit(Duration::ZERO), StopReason::TimeLimit),
        (open().with_cancel_flag(Arc::new(AtomicBool::new(true))), StopReason::Cancelled),
        (open().with_target_gap(0.01), StopReason::TargetReached),
    ] {
        assert_eq!(plan_hard_job(&budget).stop_reason(), reason);
    }
}

#[test]
fn the_default_budget_repeats_its_result() {
    assert_eq!(plan_hard_job(&Budget::default()), plan_hard_job(&Budget::default()));
}

#[test]
fn progress_only_improves_and_can_cancel() {
    let (cancel, seen) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(Vec::new())));
    let (flag, log) = (cancel.clone(), seen.clone());
    let budget = Budget::default().without_work_limit().with_cancel_flag(cancel).with_progress(
        move |progress| {
            log.lock().unwrap().push(*progress);
            flag.store(progress.work() > 8_000_000, Ordering::Relaxed);
        },
    );
    let best = plan_hard_job(&budget);
    let seen = seen.lock().unwrap();
    assert_eq!(best.stop_reason(), StopReason::Cancelled);
    assert!(seen.len() > 3 && seen.is_sorted_by(|a, b| a.gap() >= b.gap() - 1e-12));
    assert_eq!(seen.last().unwrap().objective(), best.objective());
}
