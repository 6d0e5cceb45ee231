use dvfs::generate::random_graph;
use dvfs::*;
use itertools::Itertools;
use proptest::prelude::*;

use crate::support::{any_problem, assert_at_most, assert_close, cases, every_mapping};

#[track_caller]
fn shortest(graph: &TaskGraph, processors: &[Processor], budget: &Budget) -> Solution<Mapping> {
    let best = min_makespan(graph, processors, budget).unwrap();
    assert_close(
        check_makespan(graph, processors, best.plan().schedule(), 0.0).unwrap(),
        best.objective(),
    );
    best
}

fn rounded(schedule: &Schedule, unit: f64) -> Schedule {
    let round = |time: f64| (time / unit).round() * unit;
    let spell = |spell: &Spell| {
        spell.starting_at(round(spell.start())).lasting(round(spell.end()) - round(spell.start()))
    };
    Schedule::new(schedule.spells().iter().map(spell))
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn tiny_graphs_agree_with_brute_force((graph, processors) in any_problem(6, 3)) {
        let optimum = every_mapping(&graph, &processors).iter().map(Mapping::makespan).fold(f64::INFINITY, f64::min);
        for work in [0, 3_000, 30_000] {
            assert_at_most(shortest(&graph, &processors, &Budget::default().with_work_limit(work)).bound(), optimum);
        }
        let best = shortest(&graph, &processors, &Budget::default());
        assert_close(best.objective(), optimum);
        // With links by pair, the proof sees only one of the edges between two tasks.
        prop_assert!(best.is_optimal() || graph.links().is_some() && graph.edges().map(|edge| (edge.parent(), edge.child())).sorted().dedup().count() < graph.edges().len());
    }

    #[test]
    fn it_never_loses_to_a_scheduler((graph, processors) in any_problem(40, 5), work in prop_oneof![Just(0), Just(2_000_000)]) {
        let best = shortest(&graph, &processors, &Budget::default().with_work_limit(work));
        for scheduler in Scheduler::all() {
            assert_at_most(best.objective(), scheduler.map(&graph, &processors)?.makespan());
        }
    }

    #[test]
    fn a_rounded_schedule_passes_within_its_tolerance((graph, processors) in any_problem(30, 4), unit in prop_oneof![Just(1e-6), Just(0.01), Just(0.3)]) {
        let mapping = Scheduler::Heft.map(&graph, &processors)?;
        let time = check_makespan(&graph, &processors, rounded(&mapping.schedule(), unit), unit)?;
        prop_assert!((time - mapping.makespan()).abs() <= unit);
        let plan = min_energy(&mapping, 1.3 * mapping.makespan(), &Budget::default())?.into_plan();
        check_within(&graph, &processors, plan.deadline(), rounded(plan.schedule(), unit), unit)?;
    }
}

#[test]
fn graphs_of_twenty_tasks_are_proven() {
    for seed in 1..=6 {
        let best = shortest(
            &random_graph(20, seed).unwrap(),
            &vec![Processor::xscale(); 6],
            &Budget::default(),
        );
        assert!(best.is_optimal(), "{best}");
    }
}

#[test]
fn a_gpu_gets_the_tasks_that_suit_it() {
    let graph = random_graph(400, 1).unwrap();
    let timed = |(index, task): (usize, &Task)| {
        Task::of_seconds_on([
            ("cpu", task.cycles() / 1e8),
            ("gpu", task.cycles() / [1e8, 3e9][index % 2]),
        ])
    };
    let graph = graph.with_tasks(graph.tasks().iter().enumerate().map(timed)).unwrap();
    let processors = ["cpu", "cpu", "cpu", "cpu", "gpu"].map(Processor::of_kind);
    let best = shortest(&graph, &processors, &Budget::default().with_target_gap(0.03));
    assert!(
        best.gap() <= 0.03
            && best.objective() < Scheduler::Heft.map(&graph, &processors).unwrap().makespan(),
        "{best}"
    );
}

#[test]
fn the_checker_knows_kinds_links_and_the_limit_of_its_tolerance() {
    let tasks =
        [Task::of_seconds_on([("cpu", 2.0)]), Task::of_seconds_on([("cpu", 9.0), ("gpu", 1.0)])];
    let graph = TaskGraph::new(tasks, [Edge::new(0, 1).with_bytes(6.0)])
        .unwrap()
        .with_links([[0.0, 2.0], [9.0, 0.0]])
        .unwrap();
    let verdict = |first: usize, start: f64, seconds: f64| {
        let spells = [
            Spell::of_task(0).on_processor(first).lasting(2.0),
            Spell::of_task(1).on_processor(1).starting_at(start).lasting(seconds),
        ];
        check_makespan(&graph, &["cpu", "GPU"].map(Processor::of_kind), Schedule::new(spells), 0.01)
            .map_err(|error| error.to_string())
    };
    assert_eq!(verdict(0, 5.0, 1.0), Ok(6.0));
    for (outcome, complaint) in [
        (verdict(0, 4.9, 1.0), "task 1 starts at 4.9, but waits for task 0 until 5"),
        (verdict(0, 5.0, 0.9), "task 1 runs for 0.9 s, but needs 1"),
        (verdict(1, 5.0, 1.0), "task 0 cannot run on processor 1"),
    ] {
        assert_eq!(outcome, Err(format!("the schedule is invalid: {complaint}")));
    }
}

#[test]
fn bad_input_is_named() {
    let one = |task: Task| TaskGraph::new([task.with_name("a")], []);
    let (graph, cpu) =
        (one(Task::of_seconds_on([("gpu", 1.0)])).unwrap(), [Processor::of_kind("cpu")]);
    let linked = one(Task::of_seconds(1.0)).unwrap().with_links([[1.0; 2]; 2]).unwrap();
    for (outcome, complaint) in [
        (one(Task::of_seconds(-1.0)).map(drop), "task \"a\": `seconds` is -1"),
        (
            one(Task::of_seconds_on([("gpu", f64::NAN)])).map(drop),
            "task \"a\": `seconds on gpu` is NaN",
        ),
        (one(Task::of_seconds_on([("gpu", 1.0), ("GPU", 2.0)])).map(drop), "`kind` is GPU twice"),
        (one(Task::of_seconds_on([("", 0.0); 0])).map(drop), "`the number of its kinds` is 0"),
        (
            min_makespan(&graph, &cpu, &Budget::default()).map(drop),
            "task \"a\": `processors` is a list without its kinds; it can run nowhere",
        ),
        (
            min_makespan(&linked, &cpu, &Budget::default()).map(drop),
            "`processors.len()` is 1; the graph has links for 2",
        ),
        (graph.clone().with_links([[1.0, 0.0], [1.0, 1.0]]).map(drop), "`links[0][1]` is 0"),
        (graph.clone().with_links([[1.0, 1.0]]).map(drop), "`links[0].len()` is 2"),
        (Processor::of_speed(0.0).map(drop), "`speed` is 0"),
        (
            check_makespan(&linked, &[cpu[0].clone(), cpu[0].clone()], Schedule::default(), -1.0)
                .map(drop),
            "`tolerance` is -1",
        ),
    ] {
        let message = outcome.unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}
