use dvfs::{Budget, Edge, Mapping, Plan, Processor, Solution, Task, TaskGraph, check, min_energy};
use itertools::Itertools;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// A plan's joules, once the checker has confirmed them.
#[track_caller]
pub fn checked(plan: &Plan) -> f64 {
    let (graph, processors) = (plan.mapping().graph(), plan.mapping().processors());
    let energy = check(graph, processors, plan.deadline(), plan).unwrap_or_else(|e| panic!("{e}"));
    let (found, claimed) = (energy.joules(), plan.energy().joules());
    assert!(
        (found - claimed).abs() <= 1e-9 * claimed + idle_blur(plan),
        "{found} is not {claimed}"
    );
    assert!((0..graph.tasks().len()).all(|task| plan.spells_of(task).len() <= 2));
    energy.joules()
}

/// What rounding can add, since a processor's idle time is a difference of times.
pub fn idle_blur(plan: &Plan) -> f64 {
    1e-11
        * plan.deadline()
        * plan.mapping().processors().iter().map(Processor::idle_watts).sum::<f64>()
}

#[track_caller]
pub fn planned(mapping: &Mapping, deadline: f64) -> Solution<Plan> {
    let best = min_energy(mapping, deadline, &Budget::default()).unwrap();
    assert_close(checked(best.plan()), best.objective());
    best
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs(), "{found} is not {expected}");
}

#[track_caller]
pub fn assert_at_most(low: f64, high: f64) {
    assert!(low <= high + 1e-9 * high.abs(), "{low} is above {high}");
}

pub fn cases(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |text| text.parse().unwrap());
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

pub fn table(points: &[(f64, f64)]) -> Processor {
    Processor::from_hertz_and_watts(points.iter().copied()).unwrap()
}

/// A number near 1, with many ties and now and then 0.
fn amount() -> impl Strategy<Value = f64> + Clone {
    prop_oneof![4 => 0.01..4.0, 2 => (1..4).prop_map(f64::from), 1 => Just(0.0)]
}

/// Power mostly rises with frequency, and idling can draw as much as running.
pub fn processor() -> impl Strategy<Value = Processor> {
    let points = prop::collection::btree_map(1..12_u32, prop_oneof![0.5..1.5, Just(1.0)], 1..6);
    (points, prop::sample::select(&[0.0, 1.0, 3.0]), amount()).prop_map(|(points, power, idle)| {
        let point = |(step, noise)| {
            (f64::from(step) / 4.0, noise * (0.3 + (f64::from(step) / 4.0).powf(power)))
        };
        let points: Vec<_> = points.into_iter().map(point).collect();
        let idle = points.iter().map(|point| point.1).fold(idle / 4.0, f64::min);
        table(&points).with_idle_watts(idle).unwrap()
    })
}

pub fn processors(most: usize) -> impl Strategy<Value = Vec<Processor>> {
    let alike = (processor(), 1..=most).prop_map(|(one, count)| vec![one; count]);
    prop_oneof![alike, prop::collection::vec(processor(), 1..=most)]
}

/// The tasks are not in a topological order.
pub fn graph(most: usize) -> impl Strategy<Value = TaskGraph> {
    let edges = prop::collection::vec((0..most, 0..most, amount()), 0..=2 * most);
    (prop::collection::vec((amount(), any::<u32>()), 0..=most), edges).prop_map(|(tasks, edges)| {
        let rank = |task: usize| tasks.get(task).map(|task| task.1);
        let edges = edges.into_iter().filter(|&(a, b, _)| rank(a).is_some() && rank(a) < rank(b));
        let edges = edges.map(|(a, b, delay)| Edge::new(a, b).with_delay_seconds(delay / 2.0));
        TaskGraph::new(tasks.iter().map(|task| Task::new(task.0)), edges).unwrap()
    })
}

pub fn mapping(tasks: usize) -> impl Strategy<Value = Mapping> {
    (any_problem(tasks, 4), prop::collection::vec(0..12_usize, tasks)).prop_map(
        |((graph, processors), draws)| {
            let host = |(task, draw): (&Task, usize)| {
                let can_run = |&host: &usize| {
                    task.pins().is_none_or(|pins| pins.contains(&host))
                        && task.seconds_by_kind().is_none_or(|times| {
                            times.iter().any(|(kind, _)| {
                                kind.eq_ignore_ascii_case(processors[host].name().unwrap())
                            })
                        })
                };
                (0..processors.len()).filter(can_run).cycle().nth(draw).unwrap()
            };
            Mapping::from_assignment(
                &graph,
                &processors,
                &graph.tasks().iter().zip(draws).map(host).collect_vec(),
            )
            .unwrap()
        },
    )
}

/// A deadline over a makespan.
pub fn stretch() -> impl Strategy<Value = f64> {
    prop_oneof![2 => Just(1.0), 3 => 1.0..1.3, 2 => 1.0..5.0, 1 => Just(1e12)]
}

pub fn with_switching(mapping: &Mapping, seconds: f64) -> Mapping {
    let slow = |processor: &Processor| processor.clone().with_switch_seconds(seconds).unwrap();
    let processors: Vec<_> = mapping.processors().iter().map(slow).collect();
    Mapping::new(mapping.graph(), &processors, mapping.orders().to_vec()).unwrap()
}

pub fn every_mapping(graph: &TaskGraph, processors: &[Processor]) -> Vec<Mapping> {
    let tasks = graph.tasks().len();
    // The items from `tasks` on end a processor's list.
    let items = (0..tasks + processors.len() - 1).permutations(tasks + processors.len() - 1);
    items
        .filter_map(|all| Mapping::new(graph, processors, all.split(|&item| item >= tasks)).ok())
        .collect()
}

/// Processors of two kinds, and a graph in which some tasks have times by kind, are barred from one, or are pinned. Its edges carry
/// data, over one speed or over links by pair.
pub fn mixed(
    most_tasks: usize,
    most_processors: usize,
) -> impl Strategy<Value = (TaskGraph, Vec<Processor>)> {
    let times = prop::collection::vec((0..7, amount(), amount()), most_tasks);
    let speeds = prop::collection::vec(
        prop_oneof![2 => Just(1.0), 2 => 0.3..3.0, 1 => Just(f64::INFINITY)],
        most_processors.pow(2),
    );
    (graph(most_tasks), processors(most_processors), times, speeds, 0..4).prop_map(
        |(graph, processors, times, speeds, network)| {
            let count = processors.len();
            let named = processors.into_iter().enumerate().map(|(index, processor)| {
                processor.with_name(if index == 1 { "GPU" } else { "cpu" })
            });
            let task = |(task, (form, cpu, gpu)): (&Task, (i32, f64, f64))| match form {
                0 => Task::of_seconds_on([("cpu", cpu)]),
                1 if count > 1 => Task::of_seconds_on([("gpu", gpu)]),
                2 | 3 => Task::of_seconds_on([("cpu", cpu), ("gpu", gpu)]),
                4 => task.clone().pinned_to([cpu as usize % count]),
                5 => task.clone().pinned_to([cpu as usize % count, gpu as usize % count]),
                _ => task.clone(),
            };
            let edges = graph.edges().map(|edge| edge.with_bytes((edge.child() % 3) as f64));
            let graph = TaskGraph::new(graph.tasks().iter().zip(times).map(task), edges).unwrap();
            let graph = match network {
                0 => graph.with_bytes_per_second(2.0),
                1 => graph.with_links(vec![vec![2.0; count]; count]),
                _ => graph.with_links(speeds.chunks(count).take(count)),
            };
            (graph.unwrap(), named.collect())
        },
    )
}

/// Of either sort.
pub fn any_problem(
    most_tasks: usize,
    most_processors: usize,
) -> impl Strategy<Value = (TaskGraph, Vec<Processor>)> {
    prop_oneof![
        (graph(most_tasks), processors(most_processors)),
        mixed(most_tasks, most_processors)
    ]
}
