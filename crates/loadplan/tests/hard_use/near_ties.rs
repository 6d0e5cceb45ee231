//! Inputs within rounding of a tie, where a plan may use a tolerance that its bound must grant too.
//! In these tests a planner also panics if it finds a plan that refutes one of its bounds.

use loadplan::*;
use proptest::prelude::*;

use crate::cases;

/// A factor that is 1, or off by about a tolerance.
fn nudge() -> impl Strategy<Value = f64> {
    let off = (-15.0..-7.0, prop::sample::select(&[-1.0, 1.0]));
    prop_oneof![1 => Just(1.0), 4 => off.prop_map(|(power, sign)| 1.0 + sign * 10_f64.powf(power))]
}

fn magnitudes(most_power: f64, count: usize) -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec((-most_power..most_power).prop_map(|power| 10_f64.powf(power)), count)
}

/// No bound of any of the (objective, bound) pairs may pass the least objective.
#[track_caller]
fn assert_consistent(results: &[(f64, f64)]) {
    let least = results.iter().map(|result| result.0).fold(f64::INFINITY, f64::min);
    assert!(results.iter().all(|result| result.1 <= least * (1.0 + 1e-9)), "{results:?}");
}

#[test]
#[cfg(debug_assertions)]
#[should_panic(expected = "refutes the bound")]
fn a_refuted_bound_fails_the_tests() {
    loadplan_core::solver::report_false_bound(1.0, 2.0);
}

#[test]
fn a_task_that_fits_only_within_the_tolerance_counts_in_the_bound() {
    let table = |points: &[(f64, f64)]| dvfs::Processor::from_hertz_and_watts(points.to_vec());
    let hungry = table(&[(0.56, 0.13), (4.0, 35.0), (41.0, 41_000.0)]).unwrap();
    let processors = [hungry.clone(), hungry, table(&[(81.0, 3.9e-8)]).unwrap()];
    let graph = dvfs::TaskGraph::new([3.2e7, 1.9e-5].map(dvfs::Task::new), []).unwrap();
    let deadline = 395_061.728_395_061_74;
    let plan = |work| {
        let budget = Budget::default().with_work_limit(work);
        dvfs::map_and_scale(&graph, &processors, deadline, &budget).unwrap()
    };
    let joules = dvfs::check(&graph, &processors, deadline, plan(100_000).plan()).unwrap().joules();
    assert!((joules - 0.015_407_4).abs() < 1e-7, "{joules}");
    assert!((0.015_407..=joules).contains(&plan(300).bound()), "{}", plan(300).bound());
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn a_deadline_near_the_time_of_some_tasks(n in magnitudes(7.0, 11), nudge in nudge(), tied in 1..8_usize) {
        let table = |n: &[f64]| dvfs::Processor::from_hertz_and_watts(n.chunks(2).map(|point| (point[0], point[1])));
        let processors = [table(&n[..6])?, table(&n[..6])?, table(&n[6..8])?];
        let graph = dvfs::TaskGraph::new(n[8..].iter().copied().map(dvfs::Task::new), [])?;
        let heft = dvfs::Scheduler::Heft.map(&graph, &processors)?;
        let cycles: f64 = (0..3).filter(|task| tied >> task & 1 == 1).map(|task| n[8 + task]).sum();
        let deadline = nudge * heft.makespan().max(cycles / n[6]);
        let mut results = Vec::new();
        for work in [0, 300, 300_000] {
            match dvfs::map_and_scale(&graph, &processors, deadline, &Budget::default().with_work_limit(work)) {
                Ok(best) => results.push((dvfs::check(&graph, &processors, deadline, best.plan())?.joules(), best.bound())),
                Err(error) => prop_assert!(deadline < heft.makespan() && matches!(error, dvfs::Error::Infeasible { .. }), "{error}"),
            }
        }
        assert_consistent(&results);
    }

    #[test]
    fn a_deadline_near_a_sum_of_start_ups(n in magnitudes(4.0, 12), nudge in nudge(), tied in 1..16_usize) {
        let worker = |n: &[f64]| star::Worker::builder().startup(n[0]).transfer_rate(n[1]).compute_rate(n[2]).build();
        let workers = n.chunks(3).map(worker).collect::<Result<Vec<_>, _>>()?;
        let deadline = nudge * (0..4).filter(|worker| tied >> worker & 1 == 1).map(|worker| n[3 * worker]).sum::<f64>();
        let plan = |work| star::max_load(&workers, deadline, &Budget::default().with_work_limit(work));
        let (rough, best) = (plan(0)?, plan(1_000_000)?);
        prop_assert!(best.is_optimal() && rough.bound() >= best.objective() * (1.0 - 1e-9), "{rough} {best}");
    }
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn a_load_near_a_sum_of_memories(n in magnitudes(2.0, 9), rooms in [0.4..1.0, 0.4..1.0, 0.4..1.0], counts in [1..3_u8, 0..2, 0..2], nudge in nudge()) {
        let mut workers = Vec::new();
        for (n, room) in n.chunks(3).zip(rooms) {
            let machine = star::Worker::builder().startup(n[0]).transfer_rate(n[1]).compute_rate(n[2]).build()?;
            workers.push(memory::Worker::new(machine, room)?);
        }
        let load = nudge * rooms.iter().zip(counts).map(|(room, count)| room * f64::from(count)).sum::<f64>();
        let checked = |plan| memory::check(&workers, load, plan).unwrap();
        let budget = Budget::default().with_work_limit(10_000_000);
        let (rough, best) = (memory::min_makespan(&workers, load, &Budget::default().with_work_limit(0))?, memory::min_makespan(&workers, load, &budget)?);
        let capped = memory::exact_min_makespan(&workers, load, 5, &budget)?;
        assert_consistent(&[
            (checked(rough.plan()), rough.bound()),
            (checked(best.plan()), best.bound()),
            (checked(capped.plan()), capped.uncapped_bound()),
        ]);
    }
}
