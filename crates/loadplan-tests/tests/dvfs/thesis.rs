//! Figures of Rizvandi 2013, and the places where it needs a correction.

use dvfs::generate::{gauss_jordan_graph, lu_graph};
use dvfs::published::{Method, continuous_joules};
use dvfs::{
    CubicModel, Edge, Mapping, Plan, Processor, Scheduler, Task, TaskGraph, Window, min_task_energy,
};

use crate::support::{assert_close, checked, table};

fn joules(method: Method, processor: &Processor, cycles: f64, seconds: f64) -> f64 {
    method
        .plan_task(processor, Window::of_seconds(seconds).with_cycles(cycles))
        .unwrap()
        .energy()
        .joules()
}

#[test]
fn example_5_5_1() {
    let processor = CubicModel::new(1.367e-24).unwrap().processor([5e7, 6e7, 1e8]).unwrap();
    let millijoules = |method| format!("{:.3}", 1e3 * joules(method, &processor, 7e6, 0.13));
    assert_eq!(
        [Method::Rdvfs, Method::Smfs, Method::Mfs].map(millijoules),
        ["34.448", "28.434", "28.434"]
    );
}

#[test]
fn the_cubic_models_of_table_3_1() {
    let in_megahertz_and_milliwatts = |processor| {
        let model = CubicModel::fit(&processor);
        format!("{:.3e} {:.0}", model.coefficient() * 1e21, model.static_watts() * 1e3)
    };
    assert_eq!(in_megahertz_and_milliwatts(Processor::xscale()), "1.537e-6 78");
    assert_eq!(in_megahertz_and_milliwatts(Processor::crusoe()), "1.487e-5 895");
    assert_close(CubicModel::fit(&table(&[(2.0, 8.0)])).watts_at(1.0), 1.0);
}

#[test]
fn ending_early_can_be_best() {
    let xscale = Processor::xscale();
    for method in [Method::Rdvfs, Method::Mmf, Method::Mvfs, Method::Smfs] {
        assert_close(joules(method, &xscale, 150e6, 1.0), 0.08);
        // Below the lowest frequency there is no pair.
        assert_close(joules(method, &xscale, 75e6, 1.0), 0.04);
    }
    assert_close(joules(Method::Mfs, &xscale, 150e6, 1.0), 0.06375);
}

#[test]
fn measured_tables_are_not_convex() {
    let wasteful = |processor: Processor| {
        processor.wasteful_points().iter().map(|p| p.hertz()).collect::<Vec<_>>()
    };
    assert_eq!(wasteful(Processor::crusoe()), [600e6]);
    assert_eq!(wasteful(Processor::xscale()), [150e6]);
    assert!(wasteful(Processor::xscale().with_idle_watts(0.04).unwrap()).is_empty());
    assert_close(joules(Method::Smfs, &Processor::crusoe(), 600e6, 1.0), 4.2);
    assert_close(joules(Method::Mvfs, &Processor::crusoe(), 600e6, 1.0), 4.15);

    let bulging = table(&[(3.0, 9.0), (1.0, 1.0), (2.0, 6.0)]);
    let best = min_task_energy(&bulging, Window::of_seconds(1.0).with_cycles(2.0)).unwrap();
    assert_eq!(best.to_string(), "5 J, 0.5 s at 1 Hz, 0.5 s at 3 Hz");
}

#[test]
fn idle_power_fills_the_rest_of_the_window() {
    let processor = table(&[(2.0, 10.0)]).with_idle_watts(3.0).unwrap();
    Method::all().for_each(|method| assert_close(joules(method, &processor, 4.0, 5.0), 29.0));
    Method::all().for_each(|method| assert_close(joules(method, &processor, 0.0, 5.0), 15.0));
}

#[test]
fn a_task_switches_only_if_it_lasts_20_switching_times() {
    let parts = |method: Method, pause| {
        let processor = Processor::xscale().with_switch_seconds(pause).unwrap();
        method
            .plan_task(&processor, Window::of_seconds(1.0).with_cycles(620e6))
            .unwrap()
            .parts()
            .len()
    };
    for method in [Method::Mfs, Method::Mvfs, Method::Smfs] {
        assert_eq!([parts(method, 0.05), parts(method, 0.051)], [2, 1]);
    }
}

#[test]
fn a_window_ends_where_another_task_would_have_to_move() {
    // Task 1 has until task 2 starts, less the delay: 3 s. Tasks 2 and 3 have until the deadline.
    let edges = [Edge::new(0, 2), Edge::new(1, 2).with_delay_seconds(1.0)];
    let graph = TaskGraph::new([24.0, 6.0, 6.0, 6.0].map(Task::new), edges).unwrap();
    let cubic = CubicModel::new(1.0).unwrap().processor([1.0, 2.0, 3.0, 6.0]).unwrap();
    let mapping = Mapping::new(&graph, &vec![cubic; 3], [vec![0, 2], vec![1], vec![3]]).unwrap();
    let plan = Method::Rdvfs.plan(&mapping, 6.0).unwrap();
    assert_eq!(
        plan.spells().iter().map(|spell| spell.hertz()).collect::<Vec<_>>(),
        [6.0, 2.0, 3.0, 1.0]
    );
    assert_close(continuous_joules(&mapping, 6.0).unwrap(), checked(&plan));
}

#[test]
fn the_savings_come_in_the_order_of_table_4_1() {
    let saving = |graph: TaskGraph, method: Method| {
        let mapping = Scheduler::List.map(&graph, &vec![Processor::crusoe(); 8]).unwrap();
        let full = Plan::at_full_speed(&mapping, mapping.makespan()).unwrap();
        1.0 - checked(&method.plan(&mapping, mapping.makespan()).unwrap()) / checked(&full)
    };
    let on_lu =
        [Method::Rdvfs, Method::Mmf, Method::Mvfs].map(|m| saving(lu_graph(20, 1).unwrap(), m));
    assert!(on_lu.is_sorted_by(|a, b| a < b), "{on_lu:?}");
    assert!(saving(gauss_jordan_graph(20, 1).unwrap(), Method::Mvfs) < on_lu[2]);
}

#[test]
fn a_fitted_cubic_is_never_negative() {
    let steep = CubicModel::fit(&table(&[(1.0, 1.0), (2.0, 21.0)]));
    assert_close(steep.watts_at(0.5), 169.0 / 65.0 / 8.0);
    let falling = CubicModel::fit(&table(&[(1.0, 3.0), (2.0, 1.0)]));
    assert_eq!((falling.coefficient(), falling.static_watts()), (0.0, 2.0));
}
