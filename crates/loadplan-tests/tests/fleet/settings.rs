//! Every setting of a fleet, its source and its workers, against every call. Each is honoured or refused
//! by name.

use dlt_fleet::{
    Budget, Error, Fleet, Plan, Source, Worker, assign_items, baseline, check, cost_frontier,
    max_load, min_cost, min_makespan, split_items,
};
use loadplan_core::InputError;

use crate::support::{brief, checked, is_close, worker};

const LOAD: f64 = 12.0;

/// A setting, and what it does to the one worker of [`plain`] for a load of 12, worked out by hand.
struct Setting {
    name: &'static str,
    fleet: Fleet,
    makespan: f64,
    /// `None` if the fleet lacks a price.
    cost: Option<f64>,
}

/// It ends the load at 12, for a cost of 12.
fn plain() -> Worker {
    worker((0.0, 0.0, 1.0)).with_price(1.0).unwrap()
}

fn settings() -> Result<Vec<Setting>, InputError> {
    let alone = |worker: Worker| Fleet::new([worker]);
    let machine = |rates| alone(worker(rates).with_price(1.0)?);
    let by_time = [
        ("name", alone(plain().with_name("ash"))?, 12.0),
        ("startup", machine((2.0, 0.0, 1.0))?, 14.0),
        ("transfer_rate", machine((0.0, 0.5, 1.0))?, 18.0),
        ("compute_rate", machine((0.0, 0.0, 2.0))?, 24.0),
        ("available_at", alone(plain().with_available_at(3.0)?)?, 15.0),
        ("compute_startup", alone(plain().with_compute_startup(4.0)?)?, 16.0),
        ("batch_overhead", alone(plain().with_batch_overhead(5.0)?)?, 17.0),
        ("largest_batch", alone(plain().with_batch_overhead(2.0)?.with_largest_batch(4.0)?)?, 20.0),
        ("largest_load", alone(plain().with_largest_load(LOAD)?)?, 12.0),
        ("result_ratio", machine((1.0, 0.5, 1.0))?.with_result_ratio(0.5)?, 23.0),
        (
            "shared source",
            alone(plain())?.with_source(Source::Shared { transfer_rate: 0.25 })?,
            15.0,
        ),
        ("one at a time", machine((1.0, 0.0, 1.0))?.with_source(Source::OneAtATime)?, 13.0),
    ];
    let by_cost = [
        ("price", plain().with_price(3.0)?, Some(36.0)),
        ("price_per_hour", plain().with_price_per_hour(7_200.0)?, Some(24.0)),
        ("billing_step", plain().with_billing_step(10.0)?, Some(20.0)),
        ("no price", worker((0.0, 0.0, 1.0)), None),
    ];
    let mut all = Vec::from_iter(by_time.map(|(name, fleet, makespan)| Setting {
        name,
        fleet,
        makespan,
        cost: Some(makespan),
    }));
    for (name, worker, cost) in by_cost {
        all.push(Setting { name, fleet: alone(worker)?, makespan: 12.0, cost });
    }
    Ok(all)
}

/// What every call that gives a plan gives for this load.
fn plans(fleet: &Fleet, deadline: f64) -> Vec<(&'static str, Result<Plan, Error>)> {
    let (budget, items) = (brief(), [LOAD / 6.0; 6]);
    vec![
        ("min_makespan", min_makespan(fleet, LOAD, &budget).map(|best| best.into_plan())),
        ("max_load", max_load(fleet, deadline, &budget).map(|best| best.into_plan())),
        ("min_cost", min_cost(fleet, LOAD, deadline, &budget).map(|best| best.into_plan())),
        (
            "assign_items",
            assign_items(fleet, &items, &budget).map(|best| best.plan().plan().clone()),
        ),
        ("split_items", split_items(fleet, &items, &budget).map(|best| best.plan().plan().clone())),
        ("equal_split", baseline::equal_split(fleet, LOAD)),
        ("proportional_split", baseline::proportional_split(fleet, LOAD)),
        ("greedy_split", baseline::greedy_split(fleet, LOAD)),
        ("from_loads", Plan::from_loads(fleet, [(0, LOAD)])),
    ]
}

/// The field that a call must name in refusing a setting.
fn refusal(setting: &str, call: &str) -> Option<&'static str> {
    match (setting, call) {
        ("no price", "min_cost" | "cost_frontier") => Some("price"),
        ("largest_batch", "assign_items" | "split_items") => Some("largest_batch"),
        _ => None,
    }
}

#[track_caller]
fn unless_refused<T>(setting: &str, call: &str, result: Result<T, Error>) -> Option<T> {
    let named = match &result {
        Ok(_) => None,
        Err(Error::Input(error)) => Some(error.field()),
        Err(error) => panic!("{setting}, {call}: {error}"),
    };
    assert_eq!(named, refusal(setting, call), "{setting}, {call}");
    result.ok()
}

#[test]
fn each_setting_has_its_effect_on_each_call() {
    for Setting { name, fleet, makespan, cost } in settings().unwrap() {
        let cost = cost.unwrap_or(f64::INFINITY);
        for (call, plan) in plans(&fleet, makespan) {
            let Some(plan) = unless_refused(name, call, plan) else { continue };
            let totals = checked(&plan, LOAD);
            let ends =
                [totals.makespan(), plan.timeline().end(), plan.ranges(12).unwrap().makespan()];
            assert!(ends.iter().all(|&end| is_close(end, makespan)), "{name}, {call}: {ends:?}");
            assert!(is_close(totals.cost(), cost), "{name}, {call}: {totals}");
            assert_eq!(Plan::from_schedule(&fleet, &plan).unwrap(), plan, "{name}, {call}");
        }
        if let Some(frontier) =
            unless_refused(name, "cost_frontier", cost_frontier(&fleet, LOAD, &brief()))
        {
            let [(time, least)] = frontier.points() else { panic!("{name}: {frontier}") };
            assert!(is_close(*time, makespan) && is_close(*least, cost), "{name}: {frontier}");
        }
    }
}

/// Several workers take every search through its own formulas, which the checker does not share.
#[test]
fn each_setting_is_honoured_with_each_source() {
    let sources = [Source::Unlimited, Source::Shared { transfer_rate: 0.75 }, Source::OneAtATime];
    for Setting { name, fleet, .. } in settings().unwrap() {
        for source in sources {
            let other = worker((0.5, 0.25, 1.5)).with_price(2.0).unwrap();
            let mixed = Fleet::of_types([(fleet.workers()[0].clone(), 2), (other, 1)]).unwrap();
            let mixed =
                mixed.with_source(source).unwrap().with_result_ratio(fleet.result_ratio()).unwrap();
            let fastest = min_makespan(&mixed, LOAD, &brief()).unwrap();
            for (call, plan) in plans(&mixed, fastest.objective() * (1.0 + 1e-10)) {
                let Some(plan) = unless_refused(name, call, plan) else { continue };
                let makespan = checked(&plan, plan.load()).makespan();
                assert!(plan.load() >= LOAD * (1.0 - 1e-3), "{name}, {source:?}, {call}: {plan}");
                assert!(
                    makespan >= fastest.bound() * (1.0 - 1e-6),
                    "{name}, {source:?}, {call}: {plan}"
                );
            }
        }
    }
}

#[test]
fn a_schedule_that_ignores_a_setting_is_refused_or_timed_with_it() {
    let ignoring = Plan::from_loads(&Fleet::new([plain()]).unwrap(), [(0, LOAD)]).unwrap();
    for Setting { name, fleet, makespan, .. } in settings().unwrap() {
        match check(&fleet, LOAD, &ignoring) {
            Ok(totals) => assert!(is_close(totals.makespan(), makespan), "{name}: {totals}"),
            Err(error) => assert!(matches!(error, Error::InvalidSchedule(_)), "{name}: {error}"),
        }
    }
}

#[test]
fn workers_that_differ_in_any_setting_are_of_different_types() {
    for Setting { name, fleet, .. } in settings().unwrap() {
        let pair = Fleet::new([plain(), fleet.workers()[0].clone()]).unwrap();
        let types = baseline::equal_split(&pair, LOAD).unwrap().types_used().len();
        assert_eq!(types, if ["name", "shared source"].contains(&name) { 1 } else { 2 }, "{name}");
    }
}

#[test]
fn a_missing_price_is_never_taken_for_free() {
    let (unpriced, budget) = (worker((0.0, 0.0, 1.0)).with_name("mine"), Budget::default());
    let free = unpriced.clone().with_price(0.0).unwrap();
    for (workers, complaint) in [
        ([unpriced.clone(), unpriced.clone()], "no worker has a price"),
        ([free.clone(), free.clone()], "no cost to minimise"),
        ([plain(), unpriced.clone()], "worker 1 (\"mine\"): `price` is missing"),
    ] {
        let fleet = Fleet::new(workers).unwrap();
        let errors = [
            min_cost(&fleet, LOAD, 8.0, &budget).err(),
            cost_frontier(&fleet, LOAD, &budget).err(),
        ];
        for message in errors.map(|error| error.unwrap().to_string()) {
            assert!(message.contains(complaint), "{message}");
        }
    }

    let partly = Fleet::new([plain(), unpriced]).unwrap();
    let fastest = min_makespan(&partly, LOAD, &budget).unwrap().into_plan();
    assert_eq!(fastest.to_string(), "makespan 6 for load 12 on 2 of 2 workers");
    assert_eq!(fastest.cost(), f64::INFINITY);
    assert_eq!(Plan::from_loads(&partly, [(0, LOAD)]).unwrap().cost(), 12.0);

    let cheapest = min_cost(&Fleet::new([plain(), free]).unwrap(), LOAD, 8.0, &budget).unwrap();
    assert!(cheapest.is_optimal() && is_close(cheapest.objective(), 4.0), "{cheapest}");
}
