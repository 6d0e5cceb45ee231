use loadplan::Budget;
use loadplan::star::{self, Plan, Worker, baseline, in_order, published};
use serde_json::Value;

use crate::{assert_between, assert_close, for_each_case, list, number};

pub fn worker(fields: &Value) -> Worker {
    Worker::builder()
        .startup(number(fields, "startup"))
        .transfer_rate(number(fields, "transfer_rate"))
        .compute_rate(number(fields, "compute_rate"))
        .build()
        .unwrap()
}

struct Case {
    workers: Vec<Worker>,
    deadline: f64,
    max_load: f64,
    load: f64,
    min_makespan: f64,
}

impl Case {
    fn load_of(&self, plan: Result<Plan, star::Error>) -> f64 {
        star::check_by_deadline(&self.workers, self.deadline, plan.unwrap()).unwrap()
    }

    fn makespan_of(&self, plan: Result<Plan, star::Error>) -> f64 {
        star::check(&self.workers, self.load, plan.unwrap()).unwrap()
    }
}

fn each(mut test: impl FnMut(&Case)) {
    for_each_case("star", "single_round", |case| {
        test(&Case {
            workers: list(case, "workers").iter().map(worker).collect(),
            deadline: number(case, "deadline"),
            max_load: number(case, "max_load"),
            load: number(case, "load"),
            min_makespan: number(case, "min_makespan"),
        });
    });
}

#[test]
fn planner_is_optimal() {
    each(|case| {
        let most = star::max_load(&case.workers, case.deadline, &Budget::default()).unwrap();
        assert_close(most.bound(), case.max_load);
        assert_close(case.load_of(Ok(most.into_plan())), case.max_load);
        let soonest = star::min_makespan(&case.workers, case.load, &Budget::default()).unwrap();
        assert_close(soonest.bound(), case.min_makespan);
        assert_close(case.makespan_of(Ok(soonest.into_plan())), case.min_makespan);
    });
}

#[test]
fn bounds_hold_on_any_budget() {
    each(|case| {
        for steps in [0, 1_000, 10_000, 100_000] {
            let budget = Budget::default().with_work_limit(steps);
            let most = star::max_load(&case.workers, case.deadline, &budget).unwrap();
            assert_between(case.load_of(Ok(most.plan().clone())), case.max_load, most.bound());
            let soonest = star::min_makespan(&case.workers, case.load, &budget).unwrap();
            assert_between(
                soonest.bound(),
                case.min_makespan,
                case.makespan_of(Ok(soonest.into_plan())),
            );
        }
    });
}

#[test]
fn curve_answers_both_questions() {
    each(|case| {
        let horizon = 1.5 * case.deadline.max(case.min_makespan);
        let curve = star::load_curve(&case.workers, horizon, &Budget::default()).unwrap();
        assert_close(curve.load_at(case.deadline).unwrap(), case.max_load);
        assert_close(curve.makespan_for(case.load).unwrap(), case.min_makespan);
    });
}

#[test]
fn approximation_schemes_keep_their_guarantees() {
    each(|case @ Case { workers, .. }| {
        for epsilon in [0.5, 0.01] {
            let most = published::fptas_max_load(workers, case.deadline, epsilon);
            let dual = published::dual_max_load(workers, case.deadline, epsilon);
            let soonest = published::fptas_min_makespan(workers, case.load, epsilon);
            if workers.iter().any(|worker| worker.transfer_rate() > 0.0) {
                assert!(most.is_err() && dual.is_err() && soonest.is_err());
                continue;
            }
            assert_between(case.max_load * (1.0 - epsilon), case.load_of(most), case.max_load);
            let late =
                star::check_by_deadline(workers, case.deadline * (1.0 + epsilon), dual.unwrap());
            assert_between(case.max_load, late.unwrap(), case.max_load * (1.0 + epsilon));
            assert_between(
                case.min_makespan,
                case.makespan_of(soonest),
                case.min_makespan * (1.0 + epsilon),
            );
        }
    });
}

#[test]
fn heuristics_are_valid_and_keep_their_guarantees() {
    each(|case @ Case { workers, .. }| {
        let (count, budget) = (workers.len() as f64, Budget::default());
        let single = case.load_of(published::single_worker_max_load(workers, case.deadline));
        assert_between(case.max_load / count, single, case.max_load);
        assert_between(
            single,
            case.load_of(published::greedy_max_load(workers, case.deadline)),
            case.max_load,
        );
        for length in 1..=workers.len() {
            let short = published::short_sequence_max_load(workers, case.deadline, length, &budget);
            let load = case.load_of(short.map(|best| best.into_plan()));
            assert_between(case.max_load * length as f64 / count, load, case.max_load);
        }
        let alone = case.makespan_of(published::single_worker_min_makespan(workers, case.load));
        assert_between(case.min_makespan, alone, case.min_makespan * count);
        let order: Vec<_> = (0..workers.len()).collect();
        let ordered = in_order::min_makespan(workers, &order, case.load, &budget);
        assert_between(
            case.min_makespan,
            case.makespan_of(ordered.map(|best| best.into_plan())),
            alone,
        );
        for split in [baseline::equal_split, baseline::proportional_split] {
            assert_between(
                case.min_makespan,
                case.makespan_of(split(workers, case.load)),
                f64::MAX,
            );
        }
    });
}
