use dvfs::generate::{lu_graph, random_graph};
use dvfs::published::Method;
use dvfs::{
    Budget, Edge, Mapping, Plan, Processor, Scheduler, Task, TaskGraph, energy_curve, min_energy,
};
use loadplan_core::StopReason;
use loadplan_lp::Program;
use proptest::prelude::*;

use crate::support::{
    assert_at_most, assert_close, cases, checked, mapping, planned, stretch, table, with_switching,
};

/// A variable for each task and operating point, with no hull and no flow.
fn least_joules_by_program(mapping: &Mapping, deadline: f64) -> f64 {
    let (graph, hosts) = (mapping.graph(), mapping.assignment());
    let mut program = Program::minimize();
    let mut events = Vec::new();
    for (task, &host) in graph.tasks().iter().zip(hosts) {
        let (start, end) = (program.variable(0.0, 0.0..), program.variable(0.0, 0.0..=deadline));
        let host = &mapping.processors()[host];
        let spells: Vec<_> = (host.points().iter())
            .map(|point| {
                (program.variable(point.watts() - host.idle_watts(), 0.0..), point.hertz())
            })
            .collect();
        let own_time = task.seconds_by_kind().and_then(|times| {
            times.iter().find(|time| time.0.eq_ignore_ascii_case(host.name().unwrap()))
        });
        program.equal(
            spells.iter().copied(),
            own_time.map_or(task.cycles(), |time| time.1 * host.fastest().hertz()),
        );
        program.at_most(spells.iter().map(|s| (s.0, 1.0)).chain([(start, 1.0), (end, -1.0)]), 0.0);
        events.push((start, end));
    }
    let remote = graph.edges().filter(|edge| hosts[edge.parent()] != hosts[edge.child()]);
    let turns =
        mapping.orders().iter().flat_map(|order| order.windows(2)).map(|p| Edge::new(p[0], p[1]));
    for edge in remote.chain(turns) {
        let terms = [(events[edge.child()].0, 1.0), (events[edge.parent()].1, -1.0)];
        let speed = graph.links().map_or(graph.bytes_per_second(), |links| {
            Some(links[hosts[edge.parent()]][hosts[edge.child()]])
        });
        program.at_least(
            terms,
            edge.delay_seconds() + speed.map_or(0.0, |speed| edge.bytes() / speed),
        );
    }
    let idle: f64 = mapping.processors().iter().map(Processor::idle_watts).sum();
    program.solve().unwrap().objective() + idle * deadline
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn the_whole_graph_is_optimal(mapping in mapping(14), stretch in 1.0..3.0) {
        let deadline = stretch * mapping.makespan();
        let (best, exact) = (planned(&mapping, deadline), least_joules_by_program(&mapping, deadline));
        prop_assert!(best.is_optimal());
        prop_assert!((best.objective() - exact).abs() <= 1e-6 * exact + 1e-9, "{best} is not {exact}");
    }

    #[test]
    fn the_methods_are_ranked(mapping in mapping(40), stretch in stretch()) {
        let deadline = stretch * mapping.makespan();
        let joules = |method: Method| checked(&method.plan(&mapping, deadline).unwrap());
        let (best, by_task) = (planned(&mapping, deadline), joules(Method::TaskOptimum));
        prop_assert!(best.is_optimal());
        assert_at_most(best.objective(), by_task);
        assert_close(joules(Method::Mfs), by_task);
        Method::all().for_each(|method| assert_at_most(by_task, joules(method)));
        assert_at_most(joules(Method::Mvfs), joules(Method::Smfs));
        assert_at_most(joules(Method::Mmf), joules(Method::Rdvfs));
        assert_at_most(by_task, checked(&Plan::at_full_speed(&mapping, deadline).unwrap()));
    }

    #[test]
    fn every_switch_gets_its_time(free in mapping(25), stretch in stretch(), power in -4.0..1.0) {
        let (mapping, deadline) = (with_switching(&free, 10_f64.powf(power)), stretch * free.makespan());
        let best = planned(&mapping, deadline);
        assert_close(best.bound(), planned(&free, deadline).objective());
        assert_at_most(best.objective(), checked(&Plan::at_full_speed(&mapping, deadline).unwrap()));
        for method in Method::all() {
            assert_at_most(best.objective(), checked(&method.plan(&mapping, deadline).unwrap()));
        }
    }

    #[test]
    fn the_curve_is_the_optimum_at_every_deadline(mapping in mapping(14), stretch in stretch()) {
        let curve = energy_curve(&mapping, &Budget::default()).unwrap();
        prop_assert_eq!(curve.gap(), 0.0);
        let deadline = stretch * mapping.makespan();
        let (on_curve, best) = (curve.joules_at(deadline).unwrap(), planned(&mapping, deadline));
        prop_assert!((on_curve - best.objective()).abs() <= 1e-8 * on_curve, "{on_curve} is not {best}");
        prop_assert_eq!(curve.joules_at(0.99 * mapping.makespan() - 1e-9), None);
    }

    #[test]
    fn a_spent_budget_gives_a_valid_plan_and_bound(
        mapping in mapping(40),
        stretch in stretch(),
        work in 0..4_000_u64,
    ) {
        let (deadline, budget) = (stretch * mapping.makespan(), Budget::default().with_work_limit(work));
        let (cut, best) = (min_energy(&mapping, deadline, &budget).unwrap(), planned(&mapping, deadline));
        assert_at_most(cut.bound(), best.objective());
        assert_at_most(best.objective(), checked(cut.plan()));
        let curve = energy_curve(&mapping, &budget).unwrap();
        let on_curve = curve.joules_at(deadline).unwrap();
        assert_at_most(best.objective(), on_curve);
        assert_at_most(on_curve / (1.0 + curve.gap() + 1e-8), best.objective());
    }
}

fn lu_on_eight() -> Mapping {
    Scheduler::Heft.map(&lu_graph(20, 1).unwrap(), &vec![Processor::xscale(); 8]).unwrap()
}

#[test]
fn short_switches_cost_little() {
    let mapping = with_switching(&lu_on_eight(), 30e-6);
    let best = planned(&mapping, 1.2 * mapping.makespan());
    assert!(best.gap() > 0.0 && best.gap() < 0.01, "{best}");
}

#[test]
fn the_target_gap_and_the_limit_on_work_stop_the_search() {
    let mapping = lu_on_eight();
    let stop =
        |budget| min_energy(&mapping, 1.1 * mapping.makespan(), &budget).unwrap().stop_reason();
    assert_eq!(stop(Budget::default().with_work_limit(100)), StopReason::WorkLimit);
    assert_eq!(stop(Budget::default().with_target_gap(0.99)), StopReason::TargetReached);
    let rough = energy_curve(&mapping, &Budget::default().with_target_gap(0.01)).unwrap();
    assert!(rough.gap() <= 0.01 && rough.points().len() < 20, "{rough}");
}

#[test]
fn a_chain_of_100_000_tasks_is_ordinary() {
    let tasks = (0..100_000).map(|task| Task::new(1e6 * f64::from(task % 7)));
    let graph = TaskGraph::new(tasks, (1..100_000).map(|task| Edge::new(task - 1, task))).unwrap();
    let mapping = Scheduler::Heft.map(&graph, &[Processor::xscale()]).unwrap();
    // 500 MHz on average is half the time at 400 MHz and half at 600 MHz.
    let (deadline, watts) = (2.0 * mapping.makespan(), (0.17 + 0.4) / 2.0);
    assert_close(planned(&mapping, deadline).objective(), watts * deadline);
}

#[test]
fn units_do_not_matter() {
    let joules = |second: f64, joule: f64| {
        let points =
            [(0.5e9, 0.2), (1e9, 0.7), (2e9, 3.0)].map(|(f, p)| (f / second, p * joule / second));
        let graph = random_graph(60, 1).unwrap();
        let edges =
            graph.edges().map(|edge| edge.with_delay_seconds(edge.delay_seconds() * second));
        let graph = TaskGraph::new(graph.tasks().to_vec(), edges).unwrap();
        let hosts: Vec<_> = (0..60).map(|task| task % 4).collect();
        let mapping = Mapping::from_assignment(&graph, &vec![table(&points); 4], &hosts).unwrap();
        planned(&mapping, 1.3 * mapping.makespan()).objective() / joule
    };
    assert_close(joules(1e9, 1e-12), joules(1.0, 1.0));
    assert_close(joules(1e-7, 1e15), joules(1.0, 1.0));
}

#[test]
fn the_timeline_names_each_frequency() {
    let graph = TaskGraph::new([Task::new(5e8), Task::new(0.0)], []).unwrap();
    let mapping = Mapping::new(&graph, &vec![Processor::xscale(); 2], [[0], [1]]).unwrap();
    let plan = planned(&mapping, 1.0).into_plan();
    assert_eq!(plan.frequency_labels(), ["400 MHz", "600 MHz"]);
    let timeline = plan.timeline();
    let rows: Vec<_> = timeline.rows().iter().map(|row| (row.label(), row.spans().len())).collect();
    assert_eq!(rows, [("XScale 0", 2), ("XScale 1", 0)]);
}

#[test]
fn a_chain_switches_once() {
    let graph = TaskGraph::new(vec![Task::new(5e6); 100], []).unwrap();
    let processors = [Processor::xscale().with_switch_seconds(2e-3).unwrap()];
    let best = planned(&Scheduler::List.map(&graph, &processors).unwrap(), 0.75);
    assert_eq!(
        best.plan().spells().windows(2).filter(|pair| pair[0].hertz() != pair[1].hertz()).count(),
        1
    );
    assert!(best.gap() < 0.006, "{best}");
}

#[test]
fn wide_graphs_take_little_work() {
    let tasks = (0..2_002).map(|task| Task::new(5e6 + f64::from(task * 7_919 % 5_003) * 1e3));
    let fork_and_join = TaskGraph::new(
        tasks,
        (1..=2_000).flat_map(|task| [Edge::new(0, task), Edge::new(task, 2_001)]),
    );
    for (graph, count) in [(fork_and_join, 2_000), (random_graph(2_000, 1), 256)] {
        let mapping =
            Scheduler::Heft.map(&graph.unwrap(), &vec![Processor::xscale(); count]).unwrap();
        let best = min_energy(
            &mapping,
            1.1 * mapping.makespan(),
            &Budget::default().with_work_limit(2_000_000),
        )
        .unwrap();
        assert!(best.is_optimal(), "{best}");
        checked(best.plan());
    }
}

#[test]
fn a_large_wide_graph_takes_little_work() {
    let graph = random_graph(20_000, 7).unwrap();
    let mapping = Scheduler::Heft.map(&graph, &vec![Processor::xscale(); 256]).unwrap();
    let budget = Budget::default().with_work_limit(80_000_000);
    let best = min_energy(&mapping, 1.2 * mapping.makespan(), &budget).unwrap();
    assert!(best.is_optimal(), "{best}");
    checked(best.plan());
}

/// With equal tasks and no delays, many paths are equally long and many plans are equally good.
#[test]
fn ties_do_not_hide_the_optimum() {
    for (tasks, seed) in [30, 600].into_iter().flat_map(|n| (0..8).map(move |seed| (n, seed))) {
        let shape = random_graph(tasks, seed).unwrap();
        let edges = shape.edges().map(|edge| Edge::new(edge.parent(), edge.child()));
        let graph = TaskGraph::new(vec![Task::new(1e9); tasks], edges).unwrap();
        let processors = vec![Processor::xscale(); 2 * tasks.isqrt()];
        let mapping = Scheduler::Heft.map(&graph, &processors).unwrap();
        for deadline in [1.0, 1.25, 2.0].map(|stretch| stretch * mapping.makespan()) {
            let best = planned(&mapping, deadline);
            assert!(best.is_optimal(), "{best}");
            if tasks == 30 {
                let exact = least_joules_by_program(&mapping, deadline);
                assert!((best.objective() - exact).abs() <= 1e-6 * exact, "{best} is not {exact}");
            }
        }
    }
}

#[test]
fn a_raised_flag_is_seen_before_the_tables_of_many_fixed_shares_are_made() -> Result<(), dvfs::Error>
{
    let core = Processor::from_hertz_and_watts(
        (1..=1_000).map(|step| (f64::from(step), f64::from(step).powi(3))),
    )?;
    let tasks = (1..=50_000).map(|task| Task::new(1e3).with_fixed_share(f64::from(task) / 1e5));
    let (graph, processors) = (TaskGraph::new(tasks, [])?, vec![core; 8]);
    let mapping = dvfs::Scheduler::Heft.map(&graph, &processors)?;
    let (deadline, cancelled) = (
        2.0 * mapping.makespan(),
        Budget::default().with_cancel_flag(std::sync::Arc::new(true.into())),
    );
    // With the tables, the first plan would slow tasks down, and there would be a bound.
    let full_speed = Plan::at_full_speed(&mapping, deadline)?.energy().joules();
    for best in [
        min_energy(&mapping, deadline, &cancelled)?,
        dvfs::map_and_scale(&graph, &processors, deadline, &cancelled)?,
    ] {
        assert_eq!(
            (checked(best.plan()), best.bound(), best.stop_reason()),
            (full_speed, 0.0, StopReason::Cancelled)
        );
    }
    assert_eq!(dvfs::energy_curve(&mapping, &cancelled)?.points().len(), 1);
    Ok(())
}
