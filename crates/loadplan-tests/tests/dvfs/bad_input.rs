use std::fmt::Debug;

use dvfs::published::{Method, continuous_joules};
use dvfs::{
    Budget, Edge, Error, Mapping, Processor, Scheduler, Task, TaskGraph, Window, energy_curve,
    map_and_scale, min_energy, min_task_energy,
};
use proptest::prelude::*;

use crate::support::{cases, checked, idle_blur};

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, Error>, complaint: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(complaint), "{message}");
}

fn chain() -> TaskGraph {
    TaskGraph::new([1e9, 2e9].map(Task::new), [Edge::new(0, 1)]).unwrap()
}

#[test]
fn unusable_processors() {
    for (points, complaint) in [
        (&[][..], "`points` is empty"),
        (&[(0.0, 1.0)], "point 0: `hertz` is 0"),
        (&[(2.0, 5.0), (0.0, 1.0)], "point 1: `hertz` is 0"),
        (&[(1.0, 0.0), (2.0, 0.0)], "`watts` is 0 at every point"),
        (&[(1.0, f64::NAN)], "point 0: `watts` is NaN"),
        (&[(1e9, 1.0), (1e9, 2.0)], "1000 MHz: `watts` is both 1 and 2"),
    ] {
        assert_refused(Processor::from_hertz_and_watts(points.iter().copied()), complaint);
    }
    assert_refused(Processor::from_hertz_and_watts(std::iter::repeat((1.0, 1.0))), "1 to 1000");
    assert_refused(Processor::xscale().with_idle_watts(-1.0), "`idle_watts` is -1");
    assert_refused(
        Processor::xscale().with_switch_seconds(f64::INFINITY),
        "`switch_seconds` is inf",
    );
    assert_refused(Scheduler::Heft.map(&chain(), &[]), "`processors.len()` is 0");
}

#[test]
fn unusable_graphs() {
    let tasks = || ["a", "b", "c", "d"].map(|name| Task::new(1.0).with_name(name));
    let joined = |pairs: &[(usize, usize)]| {
        TaskGraph::new(tasks(), pairs.iter().map(|&(a, b)| Edge::new(a, b)))
    };
    let cycle = joined(&[(2, 0), (1, 3), (3, 2), (2, 1)]);
    assert!(matches!(&cycle, Err(Error::Cycle { tasks, .. }) if tasks == &[1, 3, 2]));
    assert_refused(cycle, r#"none of them can start: task "b"; task "d"; task "c""#);
    assert_refused(joined(&[(1, 1)]), r#"start: task "b""#);
    assert_refused(joined(&[(0, 1), (4, 1)]), "edge 1: `parent` is 4; there are 4 tasks");
    assert_refused(
        TaskGraph::new(tasks(), [Edge::new(0, 1).with_bytes(-1.0)]),
        "edge 0: `bytes` is -1",
    );
    assert_refused(TaskGraph::new([Task::new(f64::NAN)], []), "task 0: `cycles` is NaN");
    assert_refused(TaskGraph::new(std::iter::repeat(Task::new(1.0)), []), "more than 1000000");
    assert_refused(chain().with_bytes_per_second(0.0), "`bytes_per_second` is 0");
}

#[test]
fn unusable_mappings() {
    let (graph, two) = (chain(), vec![Processor::xscale(); 2]);
    for (orders, complaint) in [
        (vec![vec![0, 1]], "one list for each of the 2 processors"),
        (vec![vec![0], vec![]], "`orders` is without task 1"),
        (
            vec![vec![0, 1], vec![1]],
            "`orders[1][0]` is 1; that task is already listed for processor 0",
        ),
        (vec![vec![0, 1], vec![2]], "there are 2 tasks"),
        (vec![vec![1, 0], vec![]], "form a cycle, so none of them can start: task 0; task 1"),
    ] {
        assert_refused(Mapping::new(&graph, &two, orders), complaint);
    }
    assert_refused(Mapping::from_assignment(&graph, &two, &[0, 2]), "`assignment[1]` is 2");
}

#[test]
fn a_short_deadline_says_what_is_possible() {
    let (one, budget) = ([Processor::xscale()], Budget::default());
    let mapping = Scheduler::Heft.map(&chain(), &one).unwrap();
    let complaint = "the deadline is 2.5 s, but at full speed the work takes 3 s";
    assert_refused(min_energy(&mapping, 2.5, &budget), complaint);
    assert_refused(Method::Mfs.plan(&mapping, 2.5), complaint);
    assert_refused(map_and_scale(&chain(), &one, 2.5, &budget), complaint);
    assert_refused(min_task_energy(&one[0], Window::of_seconds(2.5).with_cycles(3e9)), complaint);
    assert_refused(min_energy(&mapping, f64::NAN, &budget), "`deadline` is NaN");
}

fn extreme() -> impl Strategy<Value = f64> + Clone {
    let magnitude = |most: f64| (-most..most).prop_map(|power| 10_f64.powf(power));
    prop_oneof![2 => magnitude(30.0), 4 => magnitude(6.0), 1 => Just(0.0)]
}

proptest! {
    #![proptest_config(cases(500))]

    #[test]
    fn extreme_numbers_give_a_valid_plan_or_an_error(
        tables in prop::collection::vec((prop::collection::vec((extreme(), extreme()), 1..4), extreme(), extreme()), 1..3),
        cycles in prop::collection::vec(extreme(), 4),
        delays in prop::collection::vec(extreme(), 3),
        slack in extreme(),
    ) {
        let processor = |(points, idle, pause)| {
            Processor::from_hertz_and_watts(points)?.with_idle_watts(idle)?.with_switch_seconds(pause)
        };
        let processors: Vec<_> = tables.into_iter().flat_map(processor).chain([Processor::xscale()]).collect();
        let edges = [(0, 1), (0, 2), (1, 3)].into_iter().zip(delays);
        let edges = edges.map(|((a, b), delay)| Edge::new(a, b).with_delay_seconds(delay));
        let graph = TaskGraph::new(cycles.into_iter().map(Task::new), edges).unwrap();
        let hosts = [0, 1, 2, 3].map(|task| task % processors.len());
        let mapping = Mapping::from_assignment(&graph, &processors, &hosts).unwrap();
        let (deadline, budget) = (mapping.makespan() * (1.0 + slack), Budget::default().with_work_limit(50_000));
        match min_energy(&mapping, deadline, &budget) {
            Err(error) => prop_assert!(matches!(error, Error::Input(_))),
            Ok(best) => {
                prop_assert!(checked(best.plan()).is_finite() && best.bound() >= 0.0);
                for plan in Method::all().map(|method| method.plan(&mapping, deadline).unwrap()) {
                    prop_assert!(checked(&plan) + idle_blur(&plan) >= best.bound() * (1.0 - 1e-8));
                }
                prop_assert!(!continuous_joules(&mapping, deadline).unwrap().is_nan());
                prop_assert!(energy_curve(&mapping, &budget).unwrap().joules_at(deadline).unwrap().is_finite());
                match map_and_scale(&graph, &processors, deadline, &budget) {
                    Ok(other) => prop_assert!(checked(other.plan()).is_finite()),
                    Err(error) => assert!(matches!(error, Error::Infeasible { .. })),
                }
            }
        }
    }
}
