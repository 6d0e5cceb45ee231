//! Tables of Berlińska 2011, and the places where it needs a correction.

use dlt_mapreduce::generate::{reference_chain, reference_system};
use dlt_mapreduce::published::{first_method, layer_by_layer, second_method, speedup};
use dlt_mapreduce::{Job, Mappers, Network, Reducers};

use crate::support::{assert_close, checked, planned};

fn reference_with(load: f64, mappers: impl FnOnce(Mappers) -> Mappers) -> Job {
    let job = reference_system(100).unwrap();
    Job::new(load, mappers(job.mappers().clone()), job.reducers().to_vec(), *job.network()).unwrap()
}

#[track_caller]
fn assert_prints_as(found: f64, printed: f64, tolerance: f64) {
    assert!((found / printed - 1.0).abs() < tolerance, "{found} is not {printed}");
}

#[test]
fn table_4_2() {
    for (load, makespan, percentages) in [
        (1e17, 4.767e8, [2.10e-4, 2.43, 0.231, 97.6]),
        (1e16, 4.435e7, [2.25e-3, 2.61, 0.249, 97.4]),
        (1e15, 4.104e6, [2.44e-2, 2.83, 0.269, 97.2]),
        (1e14, 3.776e5, [0.265, 3.19, 0.291, 96.8]),
        (1e13, 3.488e4, [2.87, 4.73, 0.303, 95.3]),
        (4.383e12, 1.505e4, [6.65, 6.64, 0.292, 93.3]),
    ] {
        let plan = first_method(&reference_with(load, |same| same)).unwrap().into_plan();
        assert_prints_as(plan.makespan(), makespan, 5e-4);
        let phases = plan.phases();
        // The printed column takes the last mapper for the largest, which it is not in the last rows.
        let loads = plan.split().mapper_loads();
        let unseen = 99.0 * 0.1 * 1e-8 / 100.0 * (loads[0] - loads[999]).max(0.0);
        let found =
            [phases.startup(), phases.mapping(), phases.transfer() - unseen, phases.reducing()];
        for (time, percentage) in found.into_iter().zip(percentages) {
            assert_prints_as(100.0 * time / plan.makespan(), percentage, 3e-3);
        }
    }
}

#[test]
fn table_4_3() {
    let printed = [749.9, 308.9, 160.9, 142.5, 140.6, 140.4];
    for (bytes, printed) in [1e3, 1e4, 1e5, 1e6, 1e7, 1e8].into_iter().zip(printed) {
        let mappers = Mappers::equal(1_000, 1e-2 / bytes + 1e-8 + 1e-7);
        let job = reference_with(1e15, |_| mappers.with_startup(1.0).with_output_ratio(0.1));
        assert_prints_as(speedup(&job).unwrap(), printed, 5e-4);
    }
}

#[test]
fn mappers_that_would_get_a_negative_load_are_dropped() {
    let used =
        |load| first_method(&reference_with(load, |same| same)).unwrap().plan().mappers_used();
    assert_eq!(used(4.383e12), 1_000);
    assert_eq!(used(4.38e12), 999);
    assert_eq!(used(1e6), 1);
}

#[test]
fn the_first_method_survives_where_the_factors_of_4_54_underflow() {
    // Each mapper gets twice the load of the one before it, and 2 to the -5,000 is 0.
    let (mappers, reducers) = (Mappers::equal(5_000, 1.0), [Reducers::new(1, 0.0)]);
    let job = Job::new(1e9, mappers, reducers, Network::new(1.0)).unwrap();
    assert_close(checked(first_method(&job).unwrap().plan()), 1e9);
}

#[test]
fn the_second_method_uses_no_more_channels_than_mappers() {
    let on = |channels| {
        let network = Network::new(1.0).with_channels(channels);
        let job = Job::new(100.0, Mappers::equal(2, 1.0), [Reducers::new(6, 0.0)], network);
        checked(&second_method(&job.unwrap()).unwrap())
    };
    assert_close(on(6), on(2));
}

#[test]
fn a_free_shuffle_beats_both_methods_on_the_reference_system() {
    let (narrow, wide) = (reference_system(10).unwrap(), reference_system(100).unwrap());
    let plans = [
        second_method(&narrow).unwrap(),
        planned(&narrow).into_plan(),
        first_method(&wide).unwrap().into_plan(),
        planned(&wide).into_plan(),
    ];
    for (plan, end) in plans.iter().zip([206_357.0, 168_951.0, 117_229.0, 116_692.0]) {
        assert_prints_as(plan.layer_ends()[0], end, 5e-6);
    }
}

#[test]
fn planning_layer_by_layer_is_not_optimal() {
    let loss = |rate| {
        let job = reference_chain(5, Network::new(rate).with_channels(5)).unwrap();
        checked(&layer_by_layer(&job).unwrap()) / planned(&job).objective() - 1.0
    };
    assert_eq!([1e-8, 1e-5, 1e-4].map(|rate| (100.0 * loss(rate)).round()), [0.0, 2.0, 135.0]);
}
