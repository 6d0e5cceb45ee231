use dvfs::generate::{gauss_jordan_graph, lu_graph, random_graph};
use dvfs::{Edge, Mapping, Plan, Processor, Scheduler, Task, TaskGraph};
use proptest::prelude::*;

use crate::support::{any_problem, assert_close, cases, checked, table};

/// HEFT with every gap tried in turn. Returns each task's (processor, start, end).
fn plain_heft(graph: &TaskGraph, processors: &[Processor]) -> Vec<(usize, f64, f64)> {
    let speeds: Vec<_> = processors.iter().map(|processor| processor.fastest().hertz()).collect();
    let per_cycle = speeds.iter().map(|speed| 1.0 / speed).sum::<f64>() / speeds.len() as f64;
    let mut ranks = vec![0.0; graph.tasks().len()];
    for &task in graph.topological_order().iter().rev() {
        let onward = graph.edges().filter(|edge| edge.parent() == task);
        let rest =
            onward.map(|edge| edge.delay_seconds() + ranks[edge.child()]).fold(0.0, f64::max);
        ranks[task] = rest + graph.tasks()[task].cycles() * per_cycle;
    }
    let mut order: Vec<_> = (0..ranks.len()).collect();
    order.sort_by(|&a, &b| ranks[b].total_cmp(&ranks[a]));
    let mut placed = vec![(usize::MAX, 0.0, 0.0); ranks.len()];
    for task in order {
        let on = |host: usize| {
            let arrival = |edge: Edge| {
                let (there, _, end) = placed[edge.parent()];
                end + if there == host { 0.0 } else { edge.delay_seconds() }
            };
            let ready = graph.edges_into(task).map(arrival).fold(0.0, f64::max);
            let seconds = graph.tasks()[task].cycles() / speeds[host];
            let busy = || placed.iter().filter(move |other| other.0 == host);
            let is_free = |&start: &f64| busy().all(|b| b.2 <= start || start + seconds <= b.1);
            let starts = busy().map(|b| ready.max(b.2)).chain([ready]);
            let start = starts.filter(is_free).fold(f64::INFINITY, f64::min);
            (host, start, start + seconds)
        };
        placed[task] = (0..speeds.len()).map(on).min_by(|a, b| a.2.total_cmp(&b.2)).unwrap();
    }
    placed
}

#[test]
fn heft_finds_the_first_gap() {
    for seed in 1..=20 {
        let graph = random_graph(300, seed).unwrap();
        let slow = graph.edges().map(|edge| edge.with_delay_seconds(50.0 * edge.delay_seconds()));
        let graph = TaskGraph::new(graph.tasks().to_vec(), slow).unwrap();
        let processors =
            [vec![Processor::crusoe(); seed as usize % 4], vec![Processor::xscale(); 9]].concat();
        let mapping = Scheduler::Heft.map(&graph, &processors).unwrap();
        for (task, (host, start, _)) in plain_heft(&graph, &processors).into_iter().enumerate() {
            assert_eq!(mapping.assignment()[task], host);
            assert_close(mapping.full_speed_starts()[task], start);
        }
    }
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn every_mapping_is_valid((graph, processors) in any_problem(40, 5)) {
        for scheduler in Scheduler::all() {
            let mapping = scheduler.map(&graph, &processors).unwrap();
            prop_assert_eq!(&Mapping::new(&graph, &processors, mapping.orders().to_vec()).unwrap(), &mapping);
            let plan = Plan::at_full_speed(&mapping, mapping.makespan()).unwrap();
            let kept = Plan::from_schedule(&graph, &processors, plan.deadline(), plan.as_ref()).unwrap();
            assert_close(checked(&kept), checked(&plan));
            assert_close(kept.mapping().makespan(), mapping.makespan());
        }
    }
}

#[test]
fn a_gap_that_is_too_short_stays_empty() {
    let edges = [1, 2].map(|child| Edge::new(0, child).with_delay_seconds(2.0));
    let graph = TaskGraph::new([4.0, 9.0, 8.0, 7.0].map(Task::new), edges).unwrap();
    let mapping = Scheduler::Heft.map(&graph, &vec![table(&[(1.0, 1.0)]); 2]).unwrap();
    assert_eq!(mapping.full_speed_starts(), [0.0, 4.0, 6.0, 13.0]);
}

#[test]
fn each_rule_has_its_order() {
    let graph = TaskGraph::new([2.0, 3.0, 1.0, 9.0].map(Task::new), [Edge::new(2, 3)]).unwrap();
    for (name, order) in [
        ("list", [0, 1, 2, 3]),
        ("LPT", [1, 0, 2, 3]),
        ("spt", [2, 0, 1, 3]),
        ("HEFT", [2, 3, 1, 0]),
    ] {
        let mapping =
            name.parse::<Scheduler>().unwrap().map(&graph, &[Processor::xscale()]).unwrap();
        assert_eq!(mapping.orders(), [order]);
    }
}

#[test]
fn a_seed_names_a_graph_for_good() {
    let pairs =
        |graph: TaskGraph| graph.edges().map(|e| (e.parent(), e.child())).collect::<Vec<_>>();
    assert_eq!(pairs(lu_graph(3, 1).unwrap()), [(0, 1), (0, 2), (1, 3), (3, 4), (2, 4), (4, 5)]);
    assert_eq!(
        pairs(gauss_jordan_graph(3, 1).unwrap()),
        [(0, 3), (1, 3), (0, 4), (2, 4), (3, 5), (4, 5)]
    );
    let graph = random_graph(100, 1).unwrap();
    assert_eq!((graph.edges().len(), graph.total_cycles()), (182, 763_688_278.0));
}

proptest! {
    #![proptest_config(crate::support::cases(300))]

    #[test]
    fn the_order_of_the_processors_changes_no_makespan(
        graph in crate::support::graph(20), speeds in prop::collection::vec(prop::sample::select(&[1e-9, 2e-9, 4e-9]), 1..5),
    ) {
        let processors = Vec::from_iter(speeds.iter().map(|&speed| Processor::of_speed(speed).unwrap()));
        let reversed = Vec::from_iter(processors.iter().rev().cloned());
        for scheduler in Scheduler::all() {
            prop_assert_eq!(scheduler.map(&graph, &processors)?.makespan(), scheduler.map(&graph, &reversed)?.makespan());
        }
    }
}

#[test]
fn every_scheduler_gives_a_lone_task_its_quickest_processor() {
    let by_speed = [1.0, 4.0].map(|speed| Processor::of_speed(speed).unwrap());
    let by_kind = Task::of_seconds_on([("cpu", 4.0), ("gpu", 1.0)]);
    for (task, mut processors) in
        [(Task::of_seconds(4.0), by_speed), (by_kind, ["cpu", "gpu"].map(Processor::of_kind))]
    {
        let graph = TaskGraph::new([task], []).unwrap();
        for scheduler in Scheduler::all().flat_map(|scheduler| [scheduler; 2]) {
            processors.reverse();
            assert_eq!(scheduler.map(&graph, &processors).unwrap().makespan(), 1.0, "{scheduler}");
        }
    }
}
