use std::ops::RangeInclusive;

use dlt_fleet::{Budget, Fleet, Plan, Source, Totals, Worker, check};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub fn config(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |count| count.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Enough work for every stage of a search on a few workers to start.
pub fn brief() -> Budget {
    Budget::default().with_work_limit(20_000_000)
}

/// From (start-up, transfer rate, compute rate).
pub fn worker((startup, transfer, compute): (f64, f64, f64)) -> Worker {
    let machine = dlt_star::Worker::builder().startup(startup).transfer_rate(transfer);
    Worker::new(machine.compute_rate(compute).build().unwrap())
}

/// Over three decades, with zeros and ties.
fn amount() -> impl Strategy<Value = f64> {
    prop_oneof![2 => Just(0.0), 1 => Just(1.0), 5 => positive()]
}

pub fn positive() -> impl Strategy<Value = f64> {
    prop_oneof![1 => Just(1.0), 5 => (-1.5..1.5).prop_map(|power| 10_f64.powf(power))]
}

pub fn workers(count: RangeInclusive<usize>) -> impl Strategy<Value = Vec<Worker>> {
    let terms = (amount(), amount(), amount(), amount());
    let one = ((amount(), amount(), positive()), terms).prop_map(|(rates, terms)| {
        let timed = worker(rates).with_available_at(terms.0)?.with_compute_startup(terms.1)?;
        timed.with_price(terms.2)?.with_billing_step(5.0 * terms.3)
    });
    let repeated = (one.prop_map(Result::unwrap), prop_oneof![4 => Just(1), 1 => 2..5_usize]);
    prop::collection::vec(repeated, count.clone()).prop_map(move |types| {
        let all = types.into_iter().flat_map(|(worker, copies)| vec![worker; copies]);
        let mut all: Vec<_> = all.take(*count.end()).collect();
        // A fleet that is all free has no cost to minimise.
        if all.iter().all(|worker| worker.price() == Some(0.0)) {
            all[0] = all[0].clone().with_price(1.0).unwrap();
        }
        all
    })
}

pub fn fleets(count: RangeInclusive<usize>) -> impl Strategy<Value = Fleet> {
    let shared = positive().prop_map(|transfer_rate| Source::Shared { transfer_rate });
    let source =
        prop_oneof![1 => Just(Source::Unlimited), 2 => Just(Source::OneAtATime), 3 => shared];
    (workers(count), source, amount()).prop_map(|(workers, source, ratio)| {
        Fleet::new(workers).unwrap().with_source(source).unwrap().with_result_ratio(ratio).unwrap()
    })
}

pub fn is_close(found: f64, expected: f64) -> bool {
    found == expected || (found / expected - 1.0).abs() <= 1e-8
}

/// The checker's totals, once they agree with the plan's.
#[track_caller]
pub fn checked(plan: &Plan, load: f64) -> Totals {
    let totals = check(plan.fleet(), load, plan).unwrap();
    assert!(is_close(totals.makespan(), plan.makespan()), "{totals:?} for {plan}");
    assert!(is_close(totals.cost(), plan.cost()), "{totals:?} for {plan}");
    totals
}
