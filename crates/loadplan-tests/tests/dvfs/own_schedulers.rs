//! List schedulers written with only the public `Costs` and `PartialSchedule`, as a researcher would write them.

use dvfs::generate::random_graph;
use dvfs::{
    Costs, Edge, Error, Mapping, PartialSchedule, Processor, Scheduler, Task, TaskGraph,
    check_makespan,
};
use itertools::Itertools;
use proptest::prelude::*;

use crate::support::{any_problem, assert_close, cases};

/// The example of `docs/schedulers.md`.
fn heft(costs: &Costs) -> Result<Mapping, Error> {
    let mut schedule = PartialSchedule::filling_gaps(costs);
    for task in costs.highest_first(&costs.upward_ranks())? {
        let slot = schedule.best_slot(task)?;
        schedule.place(task, slot.processor())?;
    }
    schedule.into_mapping()
}

/// HEFT again, with neither our ranks nor our choice of slot.
fn heft_from_scratch(costs: &Costs) -> Result<Mapping, Error> {
    let mut ranks = costs.mean_seconds();
    for &task in costs.graph().topological_order().iter().rev() {
        let paths = costs.children(task)?.map(|edge| edge.mean_delay() + ranks[edge.child()]);
        ranks[task] += paths.fold(0.0, f64::max);
    }
    let mut schedule = PartialSchedule::filling_gaps(costs);
    for task in costs.highest_first(&ranks)? {
        let slot = schedule.slots(task)?.min_by(|a, b| a.end().total_cmp(&b.end())).unwrap();
        assert_eq!(schedule.slot(task, slot.processor())?, slot);
        assert_eq!(schedule.place(task, slot.processor())?, slot);
        assert_eq!(schedule.placed(task), Some(slot));
    }
    schedule.into_mapping()
}

fn peft(costs: &Costs) -> Result<Mapping, Error> {
    let processors = costs.processors().len();
    let mut after = vec![vec![0.0_f64; processors]; costs.graph().tasks().len()];
    for &task in costs.graph().topological_order().iter().rev() {
        for (edge, here) in costs.children(task)?.cartesian_product(0..processors) {
            let mut least = f64::INFINITY;
            for (there, rest) in after[edge.child()].iter().enumerate() {
                let delay = if here == there { 0.0 } else { edge.mean_delay() };
                least = least.min(rest + costs.seconds(edge.child(), there)? + delay);
            }
            after[task][here] = after[task][here].max(least);
        }
    }
    let mut schedule = PartialSchedule::filling_gaps(costs);
    for task in costs.highest_first(&after.iter().map(|row| row.iter().sum()).collect_vec())? {
        let slot = schedule.best_slot_with(task, |processor| after[task][processor])?;
        schedule.place(task, slot.processor())?;
    }
    schedule.into_mapping()
}

/// At each turn, places the ready task whose best slot has the highest `score(task, end)`.
fn greedy(costs: &Costs, score: impl Fn(usize, f64) -> f64) -> Result<Mapping, Error> {
    let mut schedule = PartialSchedule::appending(costs);
    loop {
        let mut best = None;
        for task in schedule.ready_tasks() {
            let slot = schedule.best_slot(task)?;
            if best.is_none_or(|(highest, _, _)| score(task, slot.end()) > highest) {
                best = Some((score(task, slot.end()), task, slot.processor()));
            }
        }
        let Some((_, task, processor)) = best else { return schedule.into_mapping() };
        schedule.place(task, processor)?;
    }
}

/// Sih and Lee's dynamic level is the static level, less the start, plus the time that the processor saves.
fn dynamic_level(costs: &Costs) -> Result<Mapping, Error> {
    let (levels, means) = (costs.static_levels(), costs.mean_seconds());
    greedy(costs, |task, end| levels[task] + means[task] - end)
}

/// HEFT that tries each processor in a clone, and takes the one on which the task's ready children end soonest.
fn lookahead(costs: &Costs) -> Result<Mapping, Error> {
    let mut schedule = PartialSchedule::filling_gaps(costs);
    for task in costs.highest_first(&costs.upward_ranks())? {
        let mut best = (f64::INFINITY, 0);
        for slot in schedule.slots(task)? {
            let mut trial = schedule.clone();
            let mut end = trial.place(task, slot.processor())?.end();
            for child in costs.children(task)?.map(|edge| edge.child()) {
                if trial.is_ready(child) {
                    end = end.max(trial.place(child, trial.best_slot(child)?.processor())?.end());
                }
            }
            if end < best.0 {
                best = (end, slot.processor());
            }
        }
        schedule.place(task, best.1)?;
    }
    schedule.into_mapping()
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn heft_by_the_public_calls_is_our_heft((graph, processors) in any_problem(40, 5)) {
        let (costs, ours) = (Costs::new(&graph, &processors)?, Scheduler::Heft.map(&graph, &processors)?);
        prop_assert_eq!(&heft(&costs)?, &ours);
        prop_assert_eq!(&heft_from_scratch(&costs)?, &ours);
        prop_assert_eq!(&Scheduler::Heft.map_costs(&costs)?, &ours);
    }

    #[test]
    fn any_placing_gives_a_valid_mapping_with_the_promised_times(
        (graph, processors) in any_problem(25, 4), draws in prop::collection::vec(0..1000_usize, 50), fills_gaps: bool,
    ) {
        let costs = Costs::new(&graph, &processors)?;
        let mut schedule = if fills_gaps { PartialSchedule::filling_gaps(&costs) } else { PartialSchedule::appending(&costs) };
        for draw in draws.chunks(2).take(graph.tasks().len()) {
            let ready = schedule.ready_tasks();
            let task = ready[draw[0] % ready.len()];
            let slots = schedule.slots(task)?.collect_vec();
            let slot = slots[draw[1] % slots.len()];
            let mut earliest = schedule.free_from(slot.processor())?;
            for edge in costs.parents(task)? {
                let parent = schedule.placed(edge.parent()).unwrap();
                earliest = earliest.max(parent.end() + edge.delay(parent.processor(), slot.processor())?);
            }
            prop_assert!(slot.start() == earliest || fills_gaps && slot.start() < earliest);
            prop_assert_eq!(slot.end(), slot.start() + costs.seconds(task, slot.processor())?);
            schedule.place(task, slot.processor())?;
        }
        let makespan = schedule.makespan();
        let mapping = schedule.into_mapping()?;
        assert_close(check_makespan(&graph, &processors, mapping.schedule(), 0.0)?, makespan);
        assert_close(Mapping::new(&graph, &processors, mapping.orders().to_vec())?.makespan(), makespan);
    }

    #[test]
    fn schedulers_that_we_lack_give_valid_mappings((graph, processors) in any_problem(15, 4)) {
        let costs = Costs::new(&graph, &processors)?;
        for mapping in [dynamic_level(&costs)?, lookahead(&costs)?] {
            assert_close(check_makespan(&graph, &processors, mapping.schedule(), 0.0)?, mapping.makespan());
        }
    }
}

#[test]
fn peft_min_min_and_max_min_by_the_public_calls_are_ours() {
    let processors = [0.7, 2.0, 1.0, 2.0, 1.3].map(|speed| Processor::of_speed(speed).unwrap());
    for seed in 1..=30 {
        let costs = Costs::new(&random_graph(60, seed).unwrap(), &processors).unwrap();
        assert_eq!(peft(&costs), Scheduler::Peft.map_costs(&costs));
        assert_eq!(greedy(&costs, |_, end| -end), Scheduler::MinMin.map_costs(&costs));
        assert_eq!(greedy(&costs, |_, end| end), Scheduler::MaxMin.map_costs(&costs));
    }
}

/// Task 1 waits for task 0, and may run only on processor 0. Processor 1 is the faster.
fn two_tasks() -> Costs {
    let tasks = [Task::of_seconds(2.0).with_name("load"), Task::of_seconds(6.0).pinned_to([0])];
    let graph = TaskGraph::new(tasks, [Edge::new(0, 1).with_bytes(12.0)]).unwrap();
    let processors = [1.0, 2.0].map(|speed| Processor::of_speed(speed).unwrap());
    Costs::new(&graph.with_links([[0.0, 3.0], [2.0, 0.0]]).unwrap(), &processors).unwrap()
}

#[test]
fn costs_go_by_the_callers_numbers() {
    let costs = two_tasks();
    let seconds =
        [(0, 0), (0, 1), (1, 1)].map(|(task, processor)| costs.seconds(task, processor).unwrap());
    assert_eq!(seconds, [2.0, 1.0, f64::INFINITY]);
    for edge in costs.children(0).unwrap().chain(costs.parents(1).unwrap()) {
        assert_eq!((edge.parent(), edge.child()), (0, 1));
        assert_eq!(
            [(0, 1), (1, 0), (1, 1)].map(|(from, to)| edge.delay(from, to).unwrap()),
            [4.0, 6.0, 0.0]
        );
        assert_close(edge.mean_delay(), 5.0);
    }
    assert_close(costs.upward_ranks()[0], 12.5);
    assert_close(costs.downward_ranks()[1], 6.5);
    assert_eq!(costs.static_levels(), [7.5, 6.0]);
}

#[test]
fn a_best_slot_is_not_reused_once_another_task_has_taken_it() {
    let graph = TaskGraph::new([2.0, 3.0].map(Task::of_seconds), []).unwrap();
    let costs = Costs::new(&graph, &[Processor::of_speed(1.0).unwrap()]).unwrap();
    let mut schedule = PartialSchedule::filling_gaps(&costs);
    assert_eq!(schedule.best_slot(1).unwrap().start(), 0.0);
    schedule.place(0, 0).unwrap();
    assert_eq!(schedule.ready_tasks(), [1]);
    assert_eq!(schedule.place(1, 0).unwrap().start(), 2.0);
}

#[test]
fn misuse_is_an_error_and_changes_nothing() {
    #[track_caller]
    fn assert_refused<T>(result: Result<T, Error>, expected: &str) {
        match result {
            Err(Error::Input(error)) => assert!(error.to_string().contains(expected), "{error}"),
            _ => panic!("no input error for {expected:?}"),
        }
    }
    let costs = two_tasks();
    assert_refused(costs.seconds(2, 0), "there are 2 tasks");
    assert_refused(costs.seconds(0, 2), "there are 2 processors");
    assert_refused(costs.parents(2), "there are 2 tasks");
    assert_refused(costs.children(usize::MAX), "there are 2 tasks");
    assert_refused(
        costs.children(0).unwrap().next().unwrap().delay(2, 2),
        "there are 2 processors",
    );
    assert_refused(costs.highest_first(&[1.0]), "priorities.len()");
    assert_refused(costs.highest_first(&[1.0, f64::NAN]), "priorities[1]");

    let mut schedule = PartialSchedule::filling_gaps(&costs);
    assert_refused(schedule.place(1, 0), "place its parent, task \"load\", first");
    assert_refused(schedule.slots(1), "place its parent");
    assert_refused(schedule.best_slot(1), "place its parent");
    assert_refused(schedule.best_slot(7), "there are 2 tasks");
    assert_refused(schedule.place(0, 2), "there are 2 processors");
    assert_refused(schedule.free_from(2), "there are 2 processors");
    assert_refused(schedule.best_slot_with(0, |_| f64::NAN), "NaN on processor 1");
    assert_refused(schedule.best_slot_with(0, |_| f64::INFINITY), "infinite wherever it can run");
    schedule.place(0, schedule.best_slot(0).unwrap().processor()).unwrap();
    assert_refused(schedule.place(0, 1), "placed already");
    assert_refused(schedule.place(0, 0), "placed already");
    assert_refused(schedule.slot(1, 1), "it is pinned to 0");
    assert_refused(schedule.place(1, 1), "it is pinned to 0");
    assert_refused(schedule.clone().into_mapping(), "without task 1");
    schedule.place(1, 0).unwrap();
    assert_eq!(schedule.into_mapping().unwrap().makespan(), 13.0);
}
