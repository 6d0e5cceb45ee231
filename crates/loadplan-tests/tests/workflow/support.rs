//! Graphs and processors for the other files.

use dvfs::{Budget, Edge, File, Network, Node, Processor, Route, Task, TaskGraph};
use loadplan_workflow::policy::Adaptive;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

pub type Rng = Xoshiro256PlusPlus;

pub fn of_speeds(speeds: &[f64]) -> Vec<Processor> {
    speeds.iter().map(|&speed| Processor::of_speed(speed).unwrap()).collect()
}

pub fn graph_of(seconds: &[f64], edges: &[(usize, usize)]) -> TaskGraph {
    let edges = edges.iter().map(|&(parent, child)| Edge::new(parent, child));
    TaskGraph::new(seconds.iter().copied().map(Task::of_seconds), edges).unwrap()
}

/// A node for each processor, on shared links.
pub fn network(nodes: usize, bytes_per_second: f64) -> Network {
    Network::of_speed((0..nodes).map(|node| Node::of_processors([node])), bytes_per_second).unwrap()
}

pub fn adaptive(steps: u64) -> Adaptive {
    Adaptive::default().with_budget(Budget::default().with_work_limit(steps))
}

#[track_caller]
pub fn assert_close(value: f64, expected: f64, tolerance: f64) {
    assert!((value - expected).abs() <= tolerance * expected, "{value} is not {expected}");
}

/// Tasks that write files for later tasks, on nodes with unequal links. Some tasks and files are empty.
pub fn random_cluster(rng: &mut Rng, tasks: usize) -> (TaskGraph, Vec<Processor>) {
    let nodes = rng.random_range(1..=4);
    let processors = of_speeds(&Vec::from_iter(
        (0..nodes + rng.random_range(0..3)).map(|_| rng.random_range(1.0..4.0)),
    ));
    let amount =
        |rng: &mut Rng| if rng.random_bool(0.1) { 0.0 } else { rng.random_range(0.1..5.0) };
    let mut files = Vec::new();
    for writer in 0..tasks.saturating_sub(1) {
        for _ in 0..rng.random_range(0..3) {
            let readers = Vec::from_iter(
                (writer + 1..tasks).filter(|_| rng.random_bool(2.0 / (tasks + 1) as f64)),
            );
            if !readers.is_empty() {
                files.push(File::new(writer, readers).with_bytes(amount(rng)));
            }
        }
    }
    let members = |node| Node::of_processors((node..processors.len()).step_by(nodes));
    let speeds = Vec::from_iter(
        (0..nodes).map(|_| Vec::from_iter((0..nodes).map(|_| rng.random_range(0.5..4.0)))),
    );
    let network = Network::of_links((0..nodes).map(members), speeds).unwrap();
    let tasks = Vec::from_iter(
        (0..tasks).map(|task| Task::of_seconds(amount(rng)).with_type(["a", "b", "c"][task % 3])),
    );
    let graph = TaskGraph::new(tasks, []).unwrap().with_files(files).unwrap();
    (graph.with_network(network), processors)
}

/// The same nodes in two racks with a backbone between them. Every route has a latency, and some have a slow link too.
pub fn with_routes(rng: &mut Rng, graph: TaskGraph) -> TaskGraph {
    let nodes = graph.network().unwrap().nodes().iter().cloned();
    let nodes = nodes.map(|node| node.with_bytes_per_second_in(4.0).with_bytes_per_second_out(3.0));
    let route = |from: usize, to: usize| {
        Route::through((from % 2 != to % 2).then_some(0))
            .with_bytes_per_second([0.7, f64::INFINITY][rng.random_range(0..2)])
            .with_latency_seconds(rng.random_range(0.0..1.0))
    };
    let network = Network::of_routes(nodes, [1.0], route).unwrap();
    graph.with_network(network)
}

/// A [`random_cluster`] that may have routes or free links, with some pins, earliest starts and free-from times.
pub fn random_job(rng: &mut Rng, tasks: usize) -> (TaskGraph, Vec<Processor>) {
    let (graph, mut processors) = random_cluster(rng, tasks);
    let graph = if rng.random_bool(0.4) { with_routes(rng, graph) } else { graph };
    let count = processors.len();
    let with_setting = |task: &Task| match rng.random_range(0..12) {
        0 => task.clone().with_earliest_start(rng.random_range(0.0..8.0)),
        1 => task.clone().pinned_to([rng.random_range(0..count), rng.random_range(0..count)]),
        _ => task.clone(),
    };
    let graph = graph.with_tasks(graph.tasks().iter().map(with_setting)).unwrap();
    if rng.random_bool(0.3) {
        processors[0] = processors[0].clone().with_free_from(rng.random_range(0.0..5.0)).unwrap();
    }
    let network = graph.network().unwrap().clone();
    let network = if rng.random_bool(0.5) { network } else { network.without_sharing() };
    (graph.with_network(network), processors)
}
