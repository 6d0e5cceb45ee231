use dlt_memory::{Budget, Error, Worker, check, exact_min_makespan, fewest_messages};
use proptest::prelude::*;

use crate::support::*;

/// 25 each of four kinds, whose throughputs are multiplied by `factor`.
fn rented(factor: f64) -> Vec<Worker> {
    let kinds = [(2e6, 10e9, 4e9), (5e6, 10e9, 8e9), (12e6, 25e9, 16e9), (20e6, 25e9, 32e9)];
    let kind = |(throughput, bits, memory): (f64, f64, f64)| {
        [(1.0 / (factor * throughput), 8.0 / bits, 0.05, memory); 25]
    };
    workers(&kinds.map(kind).concat())
}

#[test]
fn a_rented_cluster_needs_fewer_messages_than_a_queue() {
    // A queue of quarter memories sends 3,953, and ends at 15,439.
    let best = planned(&rented(1.0), 1.5e13, &Budget::default());
    assert!(best.plan().chunks().len() < 3_000 && best.gap() < 0.001, "{best}");
    let few = fewest_messages(&rented(1.0), 1.5e13, 0.01, &Budget::default()).unwrap();
    assert!(
        few.plan().chunks().len() < 1_300 && few.objective() <= 1.01 * best.objective(),
        "{few}"
    );
}

#[test]
fn a_plan_is_replayed_on_slower_workers() {
    let (plan, slower) = (planned(&rented(1.0), 1e13, &Budget::default()).into_plan(), rented(0.5));
    assert!(matches!(check(&slower, 1e13, &plan), Err(Error::InvalidSchedule(_))));
    let late = plan.replayed_on(&slower).unwrap();
    assert!((check(&slower, 1e13, &late).unwrap() / plan.makespan() - 2.0).abs() < 0.01);
    assert_eq!(plan.replayed_on(plan.workers()).unwrap(), plan);
    assert!(plan.replayed_on(&slower[..50]).is_err());
}

#[test]
fn a_bad_slack_is_named() {
    let error = fewest_messages(&rented(1.0), 1.0, f64::NAN, &Budget::default()).unwrap_err();
    assert!(error.to_string().starts_with("`slack` is NaN"), "{error}");
    let error = fewest_messages(&rented(1.0), 1.0, 5.0, &Budget::default()).unwrap_err();
    assert!(error.to_string().ends_with("for 5% give 0.05"), "{error}");
    assert!(fewest_messages(&rented(1.0), 0.0, 0.1, &Budget::default()).unwrap().plan().is_empty());
}

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn it_keeps_its_slack_and_short_plans_are_the_shortest((all, load) in job(4, 0.2..6.0), slack in magnitude(-3.0, 0.0)) {
        let (workers, budget) = (workers(&all), Budget::default());
        let (best, few) = (planned(&workers, load, &budget), fewest_messages(&workers, load, slack, &budget)?);
        let (deadline, messages) = ((1.0 + slack) * best.objective(), few.plan().chunks().len());
        assert_at_most(check(&workers, load, few.plan())?, deadline);
        prop_assert!(messages <= best.plan().chunks().len());
        if (2..=6).contains(&messages) && let Ok(fewer) = exact_min_makespan(&workers, load, messages - 1, &budget) {
            assert_at_most(deadline, fewer.plan().makespan());
        }
    }
}
