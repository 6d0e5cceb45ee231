use dvfs::generate::random_graph;
use dvfs::{Budget, Error, Scheduler, Task, TaskGraph, map_and_scale, min_energy};
use itertools::Itertools;
use proptest::prelude::*;

use crate::support::{
    any_problem, assert_at_most, cases, checked, every_mapping, planned, stretch, table,
};

proptest! {
    #![proptest_config(cases(100))]

    #[test]
    fn the_bound_holds_for_every_mapping((graph, processors) in any_problem(4, 3), stretch in stretch()) {
        let deadline = stretch * Scheduler::Heft.map(&graph, &processors).unwrap().makespan();
        let best = map_and_scale(&graph, &processors, deadline, &Budget::default()).unwrap();
        let all = every_mapping(&graph, &processors);
        let plans = all.iter().flat_map(|mapping| min_energy(mapping, deadline, &Budget::default()));
        let least = plans.map(|plan| plan.objective()).fold(f64::INFINITY, f64::min);
        assert_at_most(best.bound(), least);
        assert_at_most(least, checked(best.plan()));
    }

    #[test]
    fn never_loses_to_heft(
        (graph, processors) in any_problem(20, 4),
        stretch in stretch(),
        pause in prop_oneof![Just(0.0), 0.0..0.3],
    ) {
        let processors = processors.into_iter().flat_map(|p| p.with_switch_seconds(pause)).collect_vec();
        let heft = Scheduler::Heft.map(&graph, &processors).unwrap();
        let (deadline, budget) = (stretch * heft.makespan(), Budget::default().with_work_limit(300_000));
        let best = map_and_scale(&graph, &processors, deadline, &budget).unwrap();
        assert_at_most(checked(best.plan()), planned(&heft, deadline).objective());
    }
}

#[test]
fn a_loose_deadline_moves_work_to_the_little_cores() {
    let (big, little) = (table(&[(1e9, 1.0), (2e9, 4.0)]), table(&[(3e8, 0.05), (6e8, 0.15)]));
    let processors = [vec![big; 4], vec![little; 4]].concat();
    let graph = random_graph(100, 1).unwrap();
    let heft = Scheduler::Heft.map(&graph, &processors).unwrap();
    let (deadline, budget) = (6.0 * heft.makespan(), Budget::default().with_work_limit(5_000_000));
    let best = map_and_scale(&graph, &processors, deadline, &budget).unwrap();
    assert!(checked(best.plan()) < 0.5 * planned(&heft, deadline).objective(), "{best}");
    assert!(best.plan().mapping().assignment().iter().all(|&host| host >= 4));
}

#[test]
fn a_deadline_that_heft_misses_can_still_be_met() {
    let graph = TaskGraph::new([3.0, 3.0, 2.0, 2.0, 2.0].map(Task::new), []).unwrap();
    let processors = vec![table(&[(1.0, 1.0)]); 2];
    assert_eq!(Scheduler::Heft.map(&graph, &processors).unwrap().makespan(), 7.0);
    let within = |deadline| map_and_scale(&graph, &processors, deadline, &Budget::default());
    assert_eq!(checked(within(6.0).unwrap().plan()), 12.0);
    assert!(matches!(within(5.9), Err(Error::Infeasible { bound: 6.0, .. })));
}

#[test]
fn the_narrow_end_of_an_lu_graph_counts_in_the_bound() {
    let (graph, processors) =
        (dvfs::generate::lu_graph(32, 1).unwrap(), vec![dvfs::Processor::xscale(); 8]);
    let deadline = 1.2 * Scheduler::Heft.map(&graph, &processors).unwrap().makespan();
    let best = map_and_scale(&graph, &processors, deadline, &Budget::default()).unwrap();
    assert!(checked(best.plan()) < 1.09 * best.bound(), "{best}");
}
