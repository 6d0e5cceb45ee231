use std::fmt::Debug;

use dlt_mapreduce::published;
use dlt_mapreduce::{
    Budget, Error, Job, Mappers, Network, Plan, Reducers, Split, min_makespan, time_curve,
    undominated_sizes,
};
use proptest::prelude::*;

use crate::support::{cases, checked, magnitude};

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T, Error>, complaint: &str) {
    let error = result.unwrap_err();
    assert!(matches!(error, Error::Input(_)) && error.to_string().contains(complaint), "{error}");
}

fn mappers() -> Mappers {
    Mappers::equal(3, 1.0)
}

fn layer() -> Reducers {
    Reducers::new(2, 1.0)
}

fn chain(mappers: Mappers, second: Reducers) -> Result<Job, Error> {
    Job::new(100.0, mappers, [layer(), second], Network::new(1.0))
}

#[test]
fn errors_name_the_layer_and_the_field() {
    for (mappers, complaint) in [
        (Mappers::equal(0, 1.0), "`count` is 0; give at least 1"),
        (Mappers::unequal([]), "`count` is 0"),
        (Mappers::equal(usize::MAX, 1.0), "give at most 1000000"),
        (Mappers::unequal(std::iter::repeat(1.0)), "`rates` is a list of more than 1000000"),
        (Mappers::equal(3, 0.0), "`rate` is 0"),
        (Mappers::unequal([1.0, f64::NAN]), "`rates[1]` is NaN"),
        (mappers().with_startup(-1.0), "`startup` is -1"),
        (mappers().with_common_startup(-1.0), "`common_startup` is -1"),
        (mappers().with_output_ratio(f64::INFINITY), "`output_ratio` is inf"),
    ] {
        assert_refused(chain(mappers.clone(), layer()), "layer 0 (the mappers): ");
        assert_refused(chain(mappers, layer()), complaint);
    }
    for (second, complaint) in [
        (Reducers::new(0, 1.0), "layer 2: `count` is 0"),
        (Reducers::new(2, -1.0), "layer 2: `rate` is -1"),
        (layer().with_startup(f64::NAN), "layer 2: `startup` is NaN"),
        (layer().with_output_ratio(1e60), "layer 2: `output_ratio` is 1e60; it makes 1e62 bytes"),
        (layer().with_shares([0.0, 0.0]), "layer 2: `shares` is a list that sums to 0;"),
        (layer().with_shares([f64::MAX; 2]), "layer 2: `shares` is a list that sums to inf"),
        (Reducers::unequal([1.0, 0.0]), "layer 2: `rates[1]` is 0"),
        (layer().with_shares([1.5, -0.5]), "layer 2: `shares[1]` is -0.5"),
        (layer().with_shares([1.0]), "layer 2: `shares` is a list of 1"),
    ] {
        assert_refused(chain(mappers(), second), complaint);
    }
    let on = |network| Job::new(1.0, mappers(), [layer()], network);
    assert_refused(on(Network::new(1.0).with_channels(0)), "the network: `channels` is 0");
    assert_refused(on(Network::new(-1.0)), "the network: `transfer_rate` is -1");
    let free = Network::new(0.0);
    assert_refused(Job::new(f64::NAN, mappers(), [layer()], free), "`load` is NaN");
    assert_refused(Job::new(1.0, mappers(), [], free), "`reducers` is empty");
    assert_refused(Job::new(1.0, mappers(), std::iter::repeat(layer()), free), "1 to 100 layers");
    assert_refused(Mappers::from_bytes_per_second([1.0, 0.0]), "`bytes_per_second` is 0");
    assert_refused(Network::from_bytes_per_second(-1.0), "`bytes_per_second` is -1");
    assert_refused(
        Reducers::from_seconds_per_gigabyte(1, f64::NAN),
        "`seconds_per_gigabyte` is NaN",
    );
}

#[test]
fn a_split_must_fit_its_job() {
    let job = chain(mappers(), layer().with_equal_shares()).unwrap();
    let (loads, halves) = ([50.0, 50.0, 0.0], [0.5, 0.5]);
    for (split, complaint) in [
        (Split::new([50.0; 3], [halves; 2]), "`mapper_loads` is a list that sums to 150"),
        (Split::new([100.0], [halves; 2]), "`mapper_loads` is a list of 1"),
        (Split::new(loads, [halves]), "one list for each of the 2 layers"),
        (Split::new(loads, [halves, [0.4, 0.6]]), "layer 2: `shares[0]` is 0.4; the job fixes it"),
    ] {
        assert_refused(Plan::new(&job, &split), complaint);
    }
}

#[test]
fn each_algorithm_refuses_what_it_cannot_do() {
    let (job, budget) = (chain(mappers(), layer()).unwrap(), Budget::default());
    assert_refused(published::single_reducer(&job), "layer 1: `count` is 2");
    assert_refused(published::reducer_layer(&job, 3, &[]), "`layer` is 3; give at most 2");
    assert_refused(published::reducer_layer(&job, 1, &[0.3, -0.3]), "layer 1: `next_shares[1]`");
    assert_refused(published::reducer_layer(&job, 2, &[1.0]), "layer 2: `next_shares.len()` is 1");
    assert_refused(undominated_sizes(&job, f64::NAN, &budget), "`deadline` is NaN");
    assert_refused(time_curve(&job, &[4, 0], &budget), "`machines[1]` is 0");
    let negative = published::timed_transfers(&[((1, 2), -1.0)], job.network());
    assert_refused(negative, "from 1 to 2: `bytes` is -1");

    let uneven =
        Job::new(1.0, mappers(), [layer().with_shares([0.1, 0.9])], *job.network()).unwrap();
    assert_refused(published::second_method(&uneven), "layer 1: `shares` is uneven");
    let many = |count| chain(Mappers::equal(count, 1.0), layer()).unwrap();
    let ordered = published::mapper_layer_any_order(&many(13), &[0.5; 2], &budget);
    assert_refused(ordered, "`count` is 13; give at most 12");
    assert_refused(published::second_method(&many(1_000_000)), "give at most 20000");
    assert_refused(published::mapper_layer_in_order(&many(1_000), &[0.1, 0.9]), "amounts");
    let wide = Job::new(1.0, mappers(), [Reducers::new(50_000, 0.0)], *job.network()).unwrap();
    let one_large = [vec![1e5], vec![1.0; 49_999]].concat();
    assert_refused(published::mapper_layer_in_order(&wide, &one_large), "with 50000 receivers");
}

fn extreme() -> impl Strategy<Value = f64> + Clone {
    prop_oneof![4 => magnitude(-60.0, 60.0), 2 => magnitude(-9.0, 9.0), 1 => Just(0.0)]
}

proptest! {
    #![proptest_config(cases(400))]

    #[test]
    fn extreme_numbers_give_a_valid_plan_or_an_error(
        load in extreme(),
        rates in prop::collection::vec(extreme(), 1..5),
        layers in prop::collection::vec((1..5_usize, extreme(), extreme(), magnitude(-20.0, 5.0)), 1..3),
        (startup, transfer_rate, channels) in (extreme(), extreme(), 1..5_usize),
    ) {
        let layers = layers.into_iter().map(|(count, rate, startup, ratio)| {
            Reducers::new(count, rate).with_startup(startup).with_output_ratio(ratio)
        });
        let network = Network::new(transfer_rate).with_channels(channels);
        match Job::new(load, Mappers::unequal(rates).with_startup(startup), layers, network) {
            Err(error) => prop_assert!(matches!(error, Error::Input(_))),
            Ok(job) => {
                let job = job.with_storage(dlt_mapreduce::Storage::SingleFile);
                let best = min_makespan(&job, &Budget::default()).unwrap();
                prop_assert!(checked(best.plan()).is_finite() && best.bound() >= 0.0);
                for plan in [published::second_method(&job), published::layer_by_layer(&job)] {
                    match plan {
                        Ok(plan) => prop_assert!(checked(&plan) >= best.bound() * (1.0 - 1e-8)),
                        Err(error) => prop_assert!(matches!(error, Error::Solver(_))),
                    }
                }
            }
        }
    }
}
