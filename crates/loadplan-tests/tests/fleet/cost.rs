use dlt_fleet::{Budget, Error, Fleet, Source, Worker, cost_frontier, min_cost, min_makespan};
use proptest::prelude::*;

use crate::support::{brief, checked, config, fleets, is_close, positive, worker, workers};

/// Every choice of billed steps. Workers that are billed continuously are then filled, cheapest first,
/// in every subset.
pub fn brute_force(
    workers: &[Worker],
    load: f64,
    deadline: f64,
    chosen: &mut Vec<(f64, f64)>,
) -> f64 {
    let Some((worker, rest)) = workers.split_first() else {
        let mut by_rate = chosen.clone();
        by_rate.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (mut left, mut cost) = (load, 0.0);
        for (rate, most) in by_rate {
            (cost, left) = (cost + rate * most.min(left), left - most.min(left));
        }
        return if left > 1e-12 * load { f64::INFINITY } else { cost };
    };
    let machine = worker.machine();
    let fixed = worker.available_at() + machine.startup() + worker.compute_startup();
    let (rate, step, price) = (
        machine.transfer_rate() + machine.compute_rate(),
        worker.billing_step(),
        worker.price().unwrap(),
    );
    let largest = worker.largest_load().unwrap_or(f64::INFINITY);
    let load_by = |end: f64| ((end.min(deadline) - fixed).max(0.0) / rate).min(largest);
    let options: Vec<_> = match step {
        0.0 => vec![(0.0, 0.0, 0.0), (price * fixed, price * rate, load_by(deadline))],
        _ => (0..=(deadline / step).ceil() as u32)
            .map(|steps| step * f64::from(steps))
            .map(|end| (price * end, 0.0, load_by(end)))
            .collect(),
    };
    let cost_with = |(paid, per_load, most)| {
        chosen.push((per_load, most));
        let cost = paid + brute_force(rest, load, deadline, chosen);
        chosen.pop();
        cost
    };
    options.into_iter().map(cost_with).fold(f64::INFINITY, f64::min)
}

proptest! {
    #![proptest_config(config(200))]

    #[test]
    fn the_least_cost_is_that_of_brute_force(workers in workers(1..=6), load in positive(), stretch in 0.9..3.0) {
        let (load, unbilled) = (5.0 * load, Fleet::new(workers.clone())?);
        let deadline = stretch * min_makespan(&unbilled, load, &brief())?.objective();
        let coarse = |worker: Worker| match worker.billing_step() {
            0.0 => Ok(worker),
            step => worker.with_billing_step(step.max(deadline / 5.3)),
        };
        let workers = workers.into_iter().map(coarse).collect::<Result<Vec<_>, _>>()?;
        let least = brute_force(&workers, load, deadline, &mut Vec::new());
        match min_cost(&Fleet::new(workers)?, load, deadline, &Budget::default()) {
            Ok(best) => {
                let totals = checked(best.plan(), load);
                prop_assert!(best.is_optimal() && is_close(totals.cost(), least), "{best} is not {least}");
                prop_assert!(totals.makespan() <= deadline * (1.0 + 1e-9));
            }
            Err(error) => prop_assert!(least.is_infinite() && matches!(error, Error::Infeasible { .. }), "{error}"),
        }
    }
}

proptest! {
    #![proptest_config(config(30))]

    #[test]
    fn every_source_gets_a_plan_in_time(fleet in fleets(1..=10), load in positive(), stretch in 1.0..2.0) {
        let fastest = min_makespan(&fleet, 20.0 * load, &Budget::default())?;
        let best = min_cost(&fleet, 20.0 * load, stretch * fastest.objective(), &brief())?;
        let totals = checked(best.plan(), 20.0 * load);
        prop_assert!(totals.makespan() <= stretch * fastest.objective() * (1.0 + 1e-9));
        prop_assert!(is_close(totals.cost(), best.objective()) && best.bound() <= fastest.plan().cost() * (1.0 + 1e-9));
    }

    #[test]
    fn the_frontier_brackets_the_cost_at_any_deadline(workers in workers(1..=6), stretch in 1.0..5.0) {
        let fleet = Fleet::new(workers)?;
        let frontier = cost_frontier(&fleet, 30.0, &Budget::default())?;
        prop_assert!(frontier.points().is_sorted_by(|a, b| a.0 < b.0 && a.1 > b.1));
        let deadline = stretch * frontier.points()[0].0;
        let best = min_cost(&fleet, 30.0, deadline, &Budget::default())?;
        let floor = frontier.bound_points().iter().rfind(|floor| floor.0 < deadline).unwrap().1;
        let known = frontier.cost_at(deadline).unwrap();
        prop_assert!(floor <= best.objective() * (1.0 + 1e-9) && best.bound() <= known * (1.0 + 1e-9));
        prop_assert!(known <= best.objective() * (1.0 + frontier.gap() + 1e-9) || frontier.gap().is_infinite());
    }
}

#[test]
fn a_catalogue_is_decided_by_type() {
    let hourly = |rate: f64, price: f64| {
        let booted = worker((0.0, 0.0, rate)).with_available_at(600.0)?;
        booted.with_price(price / 3_600.0)?.with_billing_step(3_600.0)
    };
    let (large, small) = (hourly(1.0, 3.0).unwrap(), hourly(4.0, 1.0).unwrap());
    let fleet = Fleet::of_types([(large.clone(), 50_000), (small.clone(), 50_000)]).unwrap();
    // In an hour a large one does 3,000 for 3, and a small one 750 for 1.
    let best = min_cost(&fleet, 3_001_400.0, 3_600.0, &Budget::default()).unwrap();
    assert!(best.is_optimal() && is_close(checked(best.plan(), 3_001_400.0).cost(), 3_002.0));
    assert_eq!(best.plan().types_used(), [(&large, 1_000), (&small, 2)]);
}

#[test]
fn the_floor_counts_the_waiting_for_the_source() {
    let rented =
        Fleet::of_types([(worker((0.0, 1.0, 12.0)).with_price(1.0).unwrap(), 40)]).unwrap();
    let budget = Budget::default().with_target_gap(0.05);
    let best =
        min_cost(&rented.with_source(Source::OneAtATime).unwrap(), 1_000.0, 1_200.0, &budget)
            .unwrap();
    // Without waiting it would cost 13,000.
    assert!(
        best.bound() > 25_000.0 && checked(best.plan(), 1_000.0).cost() <= 1.05 * best.bound(),
        "{best}"
    );
}

#[test]
fn the_frontier_of_a_catalogue_is_close_at_every_deadline() {
    let billed = |rate, price| {
        worker((0.0, 0.0, rate)).with_available_at(60.0)?.with_price(price)?.with_billing_step(60.0)
    };
    let fleet =
        Fleet::of_types([(billed(1.0, 30.0).unwrap(), 4), (billed(15.0, 0.6).unwrap(), 20)])
            .unwrap();
    let frontier = cost_frontier(&fleet, 50_000.0, &Budget::default()).unwrap();
    assert!(frontier.gap() < 0.02, "{frontier}");
}

#[test]
fn a_deadline_that_cannot_be_met_names_the_earliest_end() {
    let fleet = Fleet::of_types([(worker((0.0, 0.0, 1.0)).with_price(1.0).unwrap(), 2)]).unwrap();
    // The second has the capacity, but not the bandwidth.
    for (source, deadline, earliest) in
        [(Source::Unlimited, 2.0, 3), (Source::Shared { transfer_rate: 1.0 }, 7.0, 8)]
    {
        let error = min_cost(&fleet.clone().with_source(source).unwrap(), 6.0, deadline, &brief());
        assert_eq!(
            error.unwrap_err().to_string(),
            format!("the deadline of {deadline} cannot be met: the earliest end is {earliest}")
        );
    }
}
