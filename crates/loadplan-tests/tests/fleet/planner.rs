use dlt_fleet::generate::mixed_workers;
use dlt_fleet::{Budget, Fleet, Plan, Source, baseline, max_load, min_makespan};
use dlt_star::generate::UniformWorkers;
use proptest::prelude::*;

use crate::support::{brief, checked, config, fleets, is_close, positive, worker};

proptest! {
    #![proptest_config(config(60))]

    #[test]
    fn both_goals_give_valid_plans_within_each_other_s_bounds(fleet in fleets(1..=12), load in positive()) {
        let load = 20.0 * load;
        let soonest = min_makespan(&fleet, load, &brief())?;
        prop_assert!(is_close(checked(soonest.plan(), load).makespan(), soonest.objective()));
        for split in [baseline::equal_split, baseline::proportional_split, baseline::greedy_split] {
            prop_assert!(checked(&split(&fleet, load)?, load).makespan() >= soonest.bound() * (1.0 - 1e-9));
        }
        let deadline = soonest.objective();
        let most = max_load(&fleet, deadline, &brief())?;
        prop_assert!(checked(most.plan(), most.objective()).makespan() <= deadline * (1.0 + 1e-9));
        prop_assert!(most.bound() >= load * (1.0 - 1e-6), "{most}");
    }

    #[test]
    fn no_split_of_two_workers_beats_the_proven_optimum(fleet in fleets(2..=2), load in positive()) {
        let best = min_makespan(&fleet, load, &Budget::default())?;
        prop_assert!(best.gap() < 1e-6, "{best}");
        for (step, first) in (0..=100).flat_map(|step| [(step, 0), (step, 1)]) {
            let share = f64::from(step) / 100.0;
            let split = Plan::from_loads(&fleet, [(first, share * load), (1 - first, (1.0 - share) * load)])?;
            prop_assert!(checked(&split, load).makespan() >= best.bound() * (1.0 - 1e-9));
        }
    }
}

#[test]
fn the_bound_holds_for_the_plan_of_a_long_search() {
    for (seed, source) in
        [Source::OneAtATime, Source::Shared { transfer_rate: 0.1 }].into_iter().enumerate()
    {
        for ratio in [0.0, 0.5] {
            let fleet = Fleet::new(mixed_workers(25, seed as u64).unwrap()).unwrap();
            let fleet = fleet.with_source(source).unwrap().with_result_ratio(ratio).unwrap();
            let best = min_makespan(&fleet, 1_000.0, &Budget::default()).unwrap();
            assert!(is_close(checked(best.plan(), 1_000.0).makespan(), best.objective()));
            assert!(best.gap() < 0.04, "{fleet}: {best}");
        }
    }
}

#[test]
fn equal_workers_that_saturate_the_source_get_a_close_bound() {
    let fleet = Fleet::of_types([(worker((0.0, 1.0, 12.0)).with_available_at(5.0).unwrap(), 40)]);
    let fleet = fleet.unwrap().with_source(Source::OneAtATime).unwrap();
    let best = min_makespan(&fleet, 1_000.0, &Budget::default().with_target_gap(0.01)).unwrap();
    // Each worker leaves 12/13 of the time to the rest.
    let optimum = 5.0 + 1_000.0 / (1.0 - (12.0_f64 / 13.0).powi(40));
    assert!(is_close(best.objective(), optimum) && best.gap() <= 0.01, "{best}");
}

#[test]
fn a_large_fleet_on_a_grid_of_times_is_valid() {
    for ratio in [0.0, 0.5] {
        let fleet = Fleet::new(mixed_workers(4_000, 1).unwrap()).unwrap();
        let fleet = fleet.with_source(Source::Shared { transfer_rate: 0.002 }).unwrap();
        let fleet = fleet.with_result_ratio(ratio).unwrap();
        let best = min_makespan(&fleet, 8_000.0, &Budget::default().with_target_gap(0.03)).unwrap();
        checked(best.plan(), 8_000.0);
        assert!(best.gap() <= 0.03, "{best}");
    }
}

#[test]
fn without_the_further_properties_it_is_the_one_round_planner() {
    let machines = UniformWorkers::slow_links().draw(60, 4).unwrap();
    let fleet = Fleet::new(machines.clone()).unwrap().with_source(Source::OneAtATime).unwrap();
    let star = dlt_star::min_makespan(&machines, 500.0, &Budget::default()).unwrap();
    let ours = min_makespan(&fleet, 500.0, &Budget::default()).unwrap();
    assert!(is_close(checked(ours.plan(), 500.0).makespan(), star.objective()));
    assert!(is_close(ours.bound(), star.bound()) && ours.stop_reason() == star.stop_reason());
}

#[test]
fn nothing_to_do_gives_an_empty_plan() {
    for source in [Source::Unlimited, Source::OneAtATime, Source::Shared { transfer_rate: 1.0 }] {
        let late = worker((1.0, 1.0, 1.0)).with_available_at(5.0).unwrap();
        let fleet = Fleet::new([late]).unwrap().with_source(source).unwrap();
        for best in [min_makespan(&fleet, 0.0, &brief()), max_load(&fleet, 6.0, &brief())] {
            let best = best.unwrap();
            assert!(
                best.is_optimal() && best.objective() == 0.0 && best.plan().chunks().is_empty()
            );
        }
    }
}

#[test]
fn the_timeline_shows_each_phase() {
    let rented = worker((1.0, 1.0, 2.0)).with_available_at(5.0).unwrap().with_compute_startup(3.0);
    let fleet = Fleet::new([rented.unwrap()]).unwrap().with_result_ratio(0.5).unwrap();
    let timeline = Plan::from_loads(&fleet, [(0, 2.0)]).unwrap().timeline();
    let spans: Vec<_> = timeline.rows()[0]
        .spans()
        .iter()
        .map(|span| (span.kind(), span.start(), span.end()))
        .collect();
    assert_eq!(
        spans,
        [
            ("boot", 0.0, 5.0),
            ("receive", 5.0, 8.0),
            ("start-up", 8.0, 11.0),
            ("compute", 11.0, 15.0),
            ("return", 15.0, 17.0)
        ]
    );
}
