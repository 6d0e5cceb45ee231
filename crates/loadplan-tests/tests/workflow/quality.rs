//! How well the default policy schedules, in simulated time.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use dvfs::generate::{lu_graph, random_graph};
use dvfs::{Budget, File, Mapping, Network, Node, Processor, Route, Scheduler, Task, TaskGraph};
use loadplan_workflow::policy::{Adaptive, Dmdas, ReplannedHeft};
use loadplan_workflow::{Job, Scenario};
use rand::SeedableRng;

use crate::support::{
    Rng, adaptive, assert_close, graph_of, network, of_speeds, random_cluster, with_routes,
};

fn seconds(scenario: &Scenario, steps: u64) -> f64 {
    scenario.run(scenario.job().with_policy(adaptive(steps))).unwrap().seconds()
}

#[test]
fn it_beats_the_better_rival_on_average_when_everything_goes_wrong() {
    let ratio = |seed: u64, has_routes: bool| {
        let rng = &mut Rng::seed_from_u64(seed);
        let (graph, processors) = random_cluster(rng, 60);
        let graph = if has_routes { with_routes(rng, graph) } else { graph };
        let scenario = Scenario::new(&graph, &processors).unwrap().with_noise(0.3, seed).unwrap();
        let scenario = scenario.with_bias(0.4, seed).unwrap().with_slowdown(0, 5.0, 4.0).unwrap();
        let rivals = [
            scenario.job().with_policy(Dmdas::default()),
            scenario.job().with_policy(ReplannedHeft::default()),
        ];
        let [dmdas, heft] = rivals.map(|job| scenario.run(job).unwrap().seconds());
        seconds(&scenario, 3_000_000) / dmdas.min(heft)
    };
    for has_routes in [false, true] {
        let mean = (0..20).map(|seed| ratio(seed, has_routes)).product::<f64>().powf(1.0 / 20.0);
        assert!(mean < 0.95, "{mean}");
    }
}

#[test]
fn repairs_count_the_latency_and_the_backbone_of_a_route() {
    // Task 0 on node 0 writes a byte for each of 12 tasks, which the first mapping leaves there too. Node 1 is near, and
    // node 2 has the given route. A lone byte crosses the backbone in 5 s.
    let files = (1..13).map(|reader| File::new(0, [reader]).with_bytes(1.0));
    let graph = graph_of(&[2.0; 13], &[]).with_files(files).unwrap();
    let first_pinned = |(index, task): (usize, &Task)| match index {
        0 => task.clone().pinned_to([0]),
        _ => task.clone(),
    };
    let graph = graph.with_tasks(graph.tasks().iter().enumerate().map(first_pinned)).unwrap();
    let processors = of_speeds(&[1.0; 3]);
    let [direct, by_backbone] = [Route::through([]), Route::through([0])];
    for (far_route, optimum) in [
        (direct.clone(), 2.0 + 4.0 * 2.0),
        (direct.clone().with_latency_seconds(6.0), 2.0 + 5.0 * 2.0),
        (direct.clone().with_latency_seconds(50.0), 2.0 + 6.0 * 2.0),
        (by_backbone, 2.0 + 6.0 * 2.0),
    ] {
        let route = |from: usize, to| if from.max(to) == 2 { &far_route } else { &direct }.clone();
        let nodes = (0..3).map(|node| Node::of_processors([node]));
        let graph = graph.clone().with_network(Network::of_routes(nodes, [0.2], route).unwrap());
        let on_one_node = Mapping::from_assignment(&graph, &processors, &[0; 13]).unwrap();
        let scenario = Scenario::new(&graph, &processors).unwrap();
        let policy = adaptive(3_000_000).starting_from(&on_one_node);
        assert_close(
            scenario.run(scenario.job().with_policy(policy)).unwrap().seconds(),
            optimum,
            1e-9,
        );
    }
}

#[test]
fn a_wide_join_on_shared_links_stays_within_the_budget() {
    // The files are made far faster than they can cross, so thousands are under way at once.
    const WIDTH: usize = 6_000;
    let tasks = (0..=WIDTH).map(|task| Task::of_seconds(1.0).pinned_to([task / WIDTH]));
    let files = (0..WIDTH).map(|task| File::new(task, [WIDTH]).with_bytes(3.0));
    let graph = TaskGraph::new(tasks, []).unwrap().with_files(files).unwrap();
    let scenario =
        Scenario::new(&graph.with_network(network(2, 1.0)), &of_speeds(&[1.0; 2])).unwrap();
    let report = scenario.run(scenario.job().with_policy(adaptive(20_000_000))).unwrap();
    assert!(report.steps() < 25_000_000, "{}", report.steps());
    assert_close(report.seconds(), 2.0 + 3.0 * WIDTH as f64, 0.01);
}

#[test]
fn it_finds_the_optimum_that_heft_misses() {
    let scenario =
        Scenario::new(&graph_of(&[3.0, 3.0, 2.0, 2.0, 2.0], &[]), &of_speeds(&[1.0; 2])).unwrap();
    assert_eq!(seconds(&scenario, 1_000_000), 6.0);
}

#[test]
fn it_keeps_to_one_node_where_a_join_would_choke_the_links() {
    // Each transfer alone takes 3 s, so a plan that ignores the sharing spreads the tasks and then waits for minutes.
    let files = (0..200).map(|task| File::new(task, [200]).with_bytes(3.0));
    let graph = graph_of(&[0.1; 201], &[]).with_files(files).unwrap().with_network(network(8, 1.0));
    let scenario = Scenario::new(&graph, &of_speeds(&[1.0; 8])).unwrap();
    assert!(
        scenario.run(scenario.job().with_policy(ReplannedHeft::default())).unwrap().seconds()
            > 400.0
    );
    for steps in [1_000_000, 10_000_000] {
        assert!(seconds(&scenario, steps) < 21.0, "{}", seconds(&scenario, steps));
    }
}

#[test]
fn it_learns_estimates_that_are_far_off_or_missing() {
    let times = |task: usize| {
        if task.is_multiple_of(2) {
            [("cpu", 20.0), ("gpu", 1.0)]
        } else {
            [("cpu", 2.0), ("gpu", 2.0)]
        }
    };
    let typed = |task: Task, index: usize| task.with_type(["even", "odd"][index % 2]);
    let graph =
        TaskGraph::new((0..300).map(|index| typed(Task::of_seconds_on(times(index)), index)), [])
            .unwrap();
    let processors = ["cpu", "cpu", "gpu"].map(Processor::of_kind);
    let scenario = Scenario::new(&graph, &processors).unwrap();
    let untimed = graph.with_tasks((0..300).map(|index| typed(Task::untimed(), index))).unwrap();
    let [low, high] = [0.01, 100.0].map(|factor| graph.clone().with_cycles_times(factor).unwrap());
    for (estimates, most) in [(low, 155.0), (high, 155.0), (untimed, 185.0)] {
        let report = scenario
            .run(Job::new(&estimates, &processors).with_policy(adaptive(10_000_000)))
            .unwrap();
        assert!(report.seconds() < most, "{report}; the best is 150 s");
    }
}

#[test]
fn a_processor_that_recovers_is_used_again() {
    let scenario = Scenario::new(&graph_of(&[1.0; 400], &[]), &of_speeds(&[1.0; 2])).unwrap();
    let scenario =
        scenario.with_slowdown(0, 10.0, 1e4).unwrap().with_slowdown(0, 60.0, 1.0).unwrap();
    assert!(
        seconds(&scenario, 10_000_000) < 250.0,
        "the best is 225 s, and one processor takes 390 s"
    );
}

#[test]
fn with_little_thinking_a_large_graph_still_adapts() {
    let (graph, processors) = (random_graph(3_000, 1).unwrap(), of_speeds(&[1.0; 8]));
    let plan = Scheduler::Heft.map(&graph, &processors).unwrap();
    let scenario = Scenario::new(&graph, &processors).unwrap().with_noise(0.3, 1).unwrap();
    let scenario = scenario.with_slowdown(3, 0.2 * plan.makespan(), 5.0).unwrap();
    let dmdas = scenario.run(scenario.job().with_policy(Dmdas::default())).unwrap().seconds();
    assert!(seconds(&scenario, 7_000_000) < 1.05 * dmdas);
    assert!(scenario.follow(&plan).unwrap().seconds() > 2.0 * dmdas);
}

#[test]
fn thinking_stays_within_the_budget() {
    let (graph, processors) = (lu_graph(12, 1).unwrap(), of_speeds(&[1.0, 2.0, 3.0]));
    let scenario = Scenario::new(&graph, &processors).unwrap().with_noise(0.5, 1).unwrap();
    let report = |policy| scenario.run(scenario.job().with_policy(policy)).unwrap();
    for limit in [200_000, 5_000_000] {
        assert!((limit / 4..=limit).contains(&report(adaptive(limit)).steps()));
    }
    let by_default = report(Adaptive::default());
    assert!(by_default.steps() as f64 * 4e-9 < 0.05 * by_default.seconds(), "{by_default}");
    let cancelled = Budget::default().with_cancel_flag(Arc::new(AtomicBool::new(true)));
    assert!(report(Adaptive::default().with_budget(cancelled)).steps() < 50_000);
}

#[test]
fn it_starts_from_a_given_mapping() {
    let (graph, processors) = (graph_of(&[3.0, 3.0, 2.0, 2.0, 2.0], &[]), of_speeds(&[1.0; 2]));
    let best = Mapping::from_assignment(&graph, &processors, &[1, 1, 0, 0, 0]).unwrap();
    let scenario = Scenario::new(&graph, &processors).unwrap();
    let report =
        scenario.run(scenario.job().with_policy(adaptive(0).starting_from(&best))).unwrap();
    assert!(
        report.timings().iter().all(|timing| timing.processor == best.assignment()[timing.task])
    );
}

#[test]
fn the_measured_speeds_show_a_slow_processor() {
    let scenario = Scenario::new(&lu_graph(14, 1).unwrap(), &of_speeds(&[1.0; 3])).unwrap();
    let scenario = scenario.with_slowdown(1, 0.0, 3.0).unwrap();
    let report = scenario.run(scenario.job().with_policy(Dmdas::default())).unwrap();
    let (graph, processors) = report.measured().unwrap();
    for (processor, expected) in processors.iter().zip([1.0, 1.0 / 3.0, 1.0]) {
        assert_close(processor.work_per_cycle(), expected, 0.05);
    }
    assert_close(graph.total_cycles(), scenario.graph().total_cycles(), 0.05);
}
