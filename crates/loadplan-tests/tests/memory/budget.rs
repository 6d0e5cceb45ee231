use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use dlt_memory::generate::uniform_workers;
use dlt_memory::published::{Genetic, branch_and_bound};
use dlt_memory::{Budget, Worker, check, exact_min_makespan, fewest_messages, min_makespan};
use dlt_star::generate::UniformWorkers;
use loadplan_core::StopReason;

use crate::support::planned;

const LOAD: f64 = 12.0;

fn hard_workers() -> Vec<Worker> {
    uniform_workers(&UniformWorkers::slow_links().with_max_compute_rate(8.0), 1.0, 10, 4).unwrap()
}

#[test]
fn each_limit_returns_a_plan_from_every_search() {
    let (workers, open) = (hard_workers(), || Budget::default().without_work_limit());
    for (budget, reason) in [
        (open().with_work_limit(1_000), StopReason::WorkLimit),
        (open().with_time_limit(Duration::ZERO), StopReason::TimeLimit),
        (open().with_cancel_flag(Arc::new(AtomicBool::new(true))), StopReason::Cancelled),
    ] {
        for solution in [
            min_makespan(&workers, LOAD, &budget).unwrap(),
            fewest_messages(&workers, LOAD, 0.01, &budget).unwrap(),
            exact_min_makespan(&workers, LOAD, 40, &budget).unwrap().under_cap().clone(),
            branch_and_bound(&workers, LOAD, 40, &budget).unwrap().under_cap().clone(),
            Genetic::default().run(&workers, LOAD, &budget).unwrap().solution().clone(),
        ] {
            assert_eq!(solution.stop_reason(), reason);
            assert!(check(&workers, LOAD, solution.plan()).is_ok() && solution.gap().is_finite());
        }
    }
}

#[test]
fn the_default_budget_repeats_and_a_target_gap_stops_early() {
    let plan = |budget| planned(&hard_workers(), LOAD, &budget);
    assert_eq!(plan(Budget::default()), plan(Budget::default()));
    let rough = plan(Budget::default().with_target_gap(0.5));
    assert!(rough.stop_reason() == StopReason::TargetReached && rough.gap() <= 0.5);
}

#[test]
fn more_work_never_makes_the_plan_or_the_bound_for_many_workers_worse() {
    let workers = uniform_workers(&UniformWorkers::fast_links(), 1.0, 24, 1).unwrap();
    let with_limit = |work| planned(&workers, LOAD, &Budget::default().with_work_limit(work));
    let solutions = [0, 2_000_000, 6_000_000, 14_000_000, 40_000_000].map(with_limit);
    for pair in solutions.windows(2) {
        assert!(pair[1].objective() <= pair[0].objective() && pair[1].bound() >= pair[0].bound());
    }
    assert!(solutions[4].gap() < solutions[0].gap());
}

#[test]
fn progress_can_cancel() {
    let cancel = Arc::new(AtomicBool::new(false));
    let flag = cancel.clone();
    let budget = Budget::default().without_work_limit().with_cancel_flag(cancel);
    let budget = budget.with_progress(move |p| flag.store(p.work() > 9_000_000, Ordering::Relaxed));
    assert_eq!(planned(&hard_workers(), LOAD, &budget).stop_reason(), StopReason::Cancelled);
}
