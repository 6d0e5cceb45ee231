use dvfs::{Budget, Edge, Mapping, Plan, Processor, Solution, Task, TaskGraph, check, min_energy};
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

/// Power mostly rises with frequency, and idling can draw more than running.
pub fn processor() -> impl Strategy<Value = Processor> {
    let points = prop::collection::btree_map(1..12_u32, prop_oneof![0.5..1.5, Just(1.0)], 1..6);
    (points, prop::sample::select(&[0.0, 1.0, 3.0]), amount()).prop_map(|(points, power, idle)| {
        let point = |(step, noise)| {
            (f64::from(step) / 4.0, noise * (0.3 + (f64::from(step) / 4.0).powf(power)))
        };
        table(&points.into_iter().map(point).collect::<Vec<_>>())
            .with_idle_watts(idle / 4.0)
            .unwrap()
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
    (graph(tasks), processors(4), prop::collection::vec(0..12_usize, tasks)).prop_map(
        |(graph, processors, mut hosts)| {
            hosts.truncate(graph.tasks().len());
            hosts.iter_mut().for_each(|host| *host %= processors.len());
            Mapping::from_assignment(&graph, &processors, &hosts).unwrap()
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
