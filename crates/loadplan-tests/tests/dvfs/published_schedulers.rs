//! Each rule on an example that its paper prints, or that is worked out here.

use dvfs::generate::random_graph;
use dvfs::{Edge, Processor, Scheduler, Task, TaskGraph};
use itertools::Itertools;

const KINDS: [&str; 3] = ["1", "2", "3"];

/// The papers count tasks from 1.
fn example(times: [[u8; 3]; 10], edges: [(usize, usize, u8); 15]) -> impl Fn(Scheduler) -> f64 {
    let tasks = times.map(|row| Task::of_seconds_on(KINDS.into_iter().zip(row.map(f64::from))));
    let edges = edges.map(|(parent, child, delay)| {
        Edge::new(parent - 1, child - 1).with_delay_seconds(delay.into())
    });
    let graph = TaskGraph::new(tasks, edges).unwrap();
    move |rule| rule.map(&graph, &KINDS.map(Processor::of_kind)).unwrap().makespan()
}

#[test]
#[rustfmt::skip]
fn heft_and_cpop_as_in_topcuoglu_hariri_and_wu_2002() {
    let makespan = example(
        [[14, 16, 9], [13, 19, 18], [11, 13, 19], [13, 8, 17], [12, 13, 10], [13, 16, 9], [7, 15, 11], [5, 11, 14], [18, 12, 20], [21, 7, 16]],
        [(1, 2, 18), (1, 3, 12), (1, 4, 9), (1, 5, 11), (1, 6, 14), (2, 8, 19), (2, 9, 16), (3, 7, 23), (4, 8, 27), (4, 9, 23),
         (5, 9, 13), (6, 8, 15), (7, 10, 17), (8, 10, 11), (9, 10, 13)],
    );
    assert_eq!([Scheduler::Heft, Scheduler::Cpop].map(makespan), [80.0, 86.0]);
}

#[test]
#[rustfmt::skip]
fn peft_as_in_arabnejad_and_barbosa_2014() {
    let makespan = example(
        [[22, 21, 36], [22, 18, 18], [32, 27, 43], [7, 10, 4], [29, 27, 35], [26, 17, 24], [14, 25, 30], [29, 23, 36], [15, 21, 8], [13, 16, 33]],
        [(1, 2, 17), (1, 3, 31), (1, 4, 29), (1, 5, 13), (1, 6, 7), (2, 8, 3), (2, 9, 30), (3, 7, 16), (4, 8, 11), (4, 9, 7),
         (5, 9, 57), (6, 8, 5), (7, 10, 9), (8, 10, 42), (9, 10, 7)],
    );
    assert_eq!([Scheduler::Peft, Scheduler::Heft].map(makespan), [122.0, 133.0]);
}

#[test]
fn the_greedy_rules_on_three_tasks() {
    let tasks = [[2.0, 3.0], [3.0, 9.0], [4.0, 5.0]]
        .map(|row| Task::of_seconds_on(KINDS.into_iter().zip(row)));
    let (graph, processors) =
        (TaskGraph::new(tasks, []).unwrap(), ["1", "2"].map(Processor::of_kind));
    let orders = |rule: Scheduler| rule.map(&graph, &processors).unwrap().orders().to_vec();
    // Task 0 ends first, at 2. Then both others can end at 5.
    assert_eq!(orders(Scheduler::MinMin), [vec![0, 1], vec![2]]);
    // Task 2 ends last, at 4. Then task 1 can end at 7, and task 0 at 3.
    assert_eq!(orders(Scheduler::MaxMin), [vec![2, 1], vec![0]]);
    // The mean times put tasks 1 and 2 first, at time 0. Task 0 can start at 3 or at 5.
    assert_eq!(orders(Scheduler::Etf), [vec![1, 0], vec![2]]);
}

/// Every ready task on every processor, at each turn.
fn plain_greedy(rule: Scheduler, graph: &TaskGraph, speeds: &[f64]) -> Vec<usize> {
    let mut levels = vec![0.0; graph.tasks().len()];
    for &task in graph.topological_order().iter().rev().filter(|_| rule == Scheduler::Etf) {
        let children = graph.edges().filter(|edge| edge.parent() == task);
        levels[task] = graph.tasks()[task].cycles()
            + children.map(|edge| levels[edge.child()]).fold(0.0, f64::max);
    }
    let (mut placed, mut free) =
        (vec![None::<(usize, f64)>; levels.len()], vec![0.0; speeds.len()]);
    for _ in 0..placed.len() {
        let on = |task: usize, host: usize| {
            let arrival = |edge: Edge| {
                placed[edge.parent()].map(|(there, end)| {
                    end + if there == host { 0.0 } else { edge.delay_seconds() }
                })
            };
            let start = graph
                .edges_into(task)
                .try_fold(free[host], |start: f64, edge| Some(start.max(arrival(edge)?)))?;
            let end = start + graph.tasks()[task].cycles() / speeds[host];
            Some((if rule == Scheduler::Etf { start } else { end }, task, host, end))
        };
        let best = |task| {
            (0..speeds.len())
                .filter_map(|host| on(task, host))
                .min_by(|a, b| a.0.total_cmp(&b.0).then(a.3.total_cmp(&b.3)))
        };
        let sign = if rule == Scheduler::MaxMin { -1.0 } else { 1.0 };
        let ready = (0..placed.len()).filter(|&task| placed[task].is_none()).filter_map(best);
        let (_, task, host, end) = ready
            .min_by(|a, b| {
                (sign * a.0).total_cmp(&(sign * b.0)).then(levels[b.1].total_cmp(&levels[a.1]))
            })
            .unwrap();
        (placed[task], free[host]) = (Some((host, end)), end);
    }
    placed.into_iter().map(|place| place.unwrap().0).collect()
}

#[test]
fn the_greedy_rules_lose_nothing_by_remembering() {
    let processors =
        [Processor::crusoe(), Processor::xscale(), Processor::xscale(), Processor::crusoe()];
    let speeds = processors.iter().map(|processor| processor.fastest().hertz()).collect_vec();
    for (seed, rule) in
        (1..=10).cartesian_product([Scheduler::Etf, Scheduler::MinMin, Scheduler::MaxMin])
    {
        let graph = random_graph(120, seed).unwrap();
        assert_eq!(
            rule.map(&graph, &processors).unwrap().assignment(),
            plain_greedy(rule, &graph, &speeds),
            "{rule}"
        );
    }
}
