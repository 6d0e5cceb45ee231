use loadplan::fleet::{self, Fleet, Plan, Source, Worker, check};
use loadplan::{Budget, star};
use serde_json::Value;

use crate::{assert_between, assert_close, for_each_case, list, number};

fn fleet_of(case: &Value, source: Source) -> Fleet {
    let optional = |value: &Value, field: &str| value[field].as_f64().unwrap_or(0.0);
    let worker = |worker: &Value| {
        let machine = star::Worker::builder()
            .startup(number(worker, "startup"))
            .transfer_rate(number(worker, "transfer_rate"))
            .compute_rate(number(worker, "compute_rate"));
        Worker::new(machine.build()?)
            .with_available_at(number(worker, "available_at"))?
            .with_compute_startup(number(worker, "compute_startup"))?
            .with_price(optional(worker, "price"))?
            .with_billing_step(optional(worker, "billing_step"))
    };
    let fleet = Fleet::new(list(case, "workers").iter().map(worker).map(Result::unwrap)).unwrap();
    fleet.with_source(source).unwrap().with_result_ratio(optional(case, "result_ratio")).unwrap()
}

fn replayed(plan: &Plan, load: f64) -> fleet::Totals {
    check(plan.fleet(), load, plan).unwrap()
}

/// The least makespan, and by that time the most load, each with its proof.
fn assert_makespan(case: &Value, source: Source) {
    let (fleet, load, makespan) =
        (fleet_of(case, source), number(case, "load"), number(case, "makespan"));
    let soonest = fleet::min_makespan(&fleet, load, &Budget::default()).unwrap();
    assert_close(replayed(soonest.plan(), load).makespan(), makespan);
    assert_close(soonest.bound(), makespan);
    let most = fleet::max_load(&fleet, makespan, &Budget::default()).unwrap();
    assert_between(0.0, replayed(most.plan(), most.objective()).makespan(), makespan);
    assert_close(most.objective(), load);
    assert_close(most.bound(), load);
}

#[test]
fn one_at_a_time() {
    for_each_case("fleet", "one_at_a_time", |case| assert_makespan(case, Source::OneAtATime));
}

#[test]
fn shared() {
    for_each_case("fleet", "shared", |case| {
        assert_makespan(case, Source::Shared { transfer_rate: number(case, "total_rate") });
    });
}

#[test]
fn parallel() {
    for_each_case("fleet", "parallel", |case| assert_makespan(case, Source::Unlimited));
}

#[test]
fn rented() {
    for_each_case("fleet", "rented", |case| {
        let (load, deadline) = (number(case, "load"), number(case, "deadline"));
        let result =
            fleet::min_cost(&fleet_of(case, Source::Unlimited), load, deadline, &Budget::default());
        let Some(cost) = case["cost"].as_f64() else {
            return assert!(
                matches!(result, Err(fleet::Error::Infeasible { makespan, .. }) if makespan > deadline)
            );
        };
        let best = result.unwrap();
        let totals = replayed(best.plan(), load);
        assert_between(0.0, totals.makespan(), deadline);
        assert_close(totals.cost(), cost);
        assert!(best.is_optimal());
    });
}

#[test]
fn items() {
    for_each_case("fleet", "items", |case| {
        let fleet = fleet_of(case, Source::Unlimited);
        let weights: Vec<_> =
            list(case, "weights").iter().map(|weight| weight.as_f64().unwrap()).collect();
        for (best, field) in [
            (fleet::assign_items(&fleet, &weights, &Budget::default()).unwrap(), "assigned"),
            (fleet::split_items(&fleet, &weights, &Budget::default()).unwrap(), "in_ranges"),
        ] {
            assert_close(
                replayed(best.plan().plan(), weights.iter().sum()).makespan(),
                number(case, field),
            );
            assert!(best.is_optimal());
        }
    });
}
