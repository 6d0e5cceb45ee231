use dlt_mapreduce::generate::reference_chain;
use dlt_mapreduce::published::{
    first_method, layer_by_layer, mapper_layer_any_order, mapper_layer_in_order, reducer_layer,
    second_method, single_reducer,
};
use dlt_mapreduce::{Budget, Job, Mappers, Network, Reducers, Schedule, Split, Storage, check};
use proptest::prelude::*;

use crate::support::{
    assert_at_most, assert_close, cases, checked, job, plain_job, planned, shares, split_job,
    unless_unequal,
};

proptest! {
    #![proptest_config(cases(200))]

    #[test]
    fn the_first_method_says_when_it_breaks_the_limit(job in plain_job(12)) {
        let first = first_method(&job).unwrap();
        prop_assert_eq!(first.breaks_channel_limit(), check(&job, first.plan()).is_err());
        let network = Network::new(job.network().transfer_rate());
        let unlimited = Job::new(job.load(), job.mappers().clone(), job.reducers().to_vec(), network);
        assert_close(check(&unlimited.unwrap(), first.plan()).unwrap(), first.plan().makespan());
    }

    #[test]
    fn one_reducer_is_solved_optimally(job in plain_job(30)) {
        let job = job.limited_to(usize::MAX, 1).unwrap();
        assert_close(checked(&single_reducer(&job).unwrap()), planned(&job).bound());
    }

    #[test]
    fn a_layer_ends_no_later_than_its_program_says((job, split) in split_job(7)) {
        let next = |layer: usize| split.reducer_shares().get(layer).cloned().unwrap_or_default();
        let mappers = mapper_layer_in_order(&job, &next(0)).unwrap();
        assert_at_most(mappers.duration(), mappers.end());
        for layer in 1..=job.reducers().len() {
            let Some(reducers) = unless_unequal(reducer_layer(&job, layer, &next(layer))) else { continue };
            assert_at_most(reducers.duration(), reducers.end());
        }
    }

    #[test]
    fn layer_by_layer_is_valid(job in job(12)) {
        unless_unequal(layer_by_layer(&job)).iter().for_each(|plan| _ = checked(plan));
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn any_order_is_valid_and_no_worse_than_the_starting_order(
        (job, next) in plain_job(4).prop_flat_map(|job| (Just(job.clone()), shares(job.reducers()[0].count())))
    ) {
        let best = mapper_layer_any_order(&job, &next, &Budget::default()).unwrap();
        assert_at_most(best.objective(), mapper_layer_in_order(&job, &next).unwrap().end());
        assert_at_most(best.plan().duration(), best.objective());
        let loads: Vec<_> = best.plan().shares().iter().map(|share| share * job.load()).collect();
        check(&job, &Schedule::new(Split::new(loads, [next]), best.plan().transfers())).unwrap();
    }
}

#[test]
fn each_way_of_storing_costs_more_than_the_one_before() {
    let job = reference_chain(4, Network::new(1e-5).with_channels(2)).unwrap();
    let end = |storage| reducer_layer(&job.clone().with_storage(storage), 2, &[]).unwrap().end();
    let ends = [Storage::Local, Storage::Parallel, Storage::SingleFile].map(end);
    assert!(ends.is_sorted_by(|a, b| a < b), "{ends:?}");
}

#[test]
fn the_second_method_copes_with_loads_of_every_size() {
    // On a slow network each mapper gets several times the load of the one before it.
    let rates = (0..60).map(|mapper| 0.1 * 1.08_f64.powi(mapper.min(30) + mapper / 57 * 9));
    let mappers = Mappers::unequal(rates).with_startup(0.07);
    let reducers = Reducers::new(7, 0.0);
    let job = Job::new(3e4, mappers, [reducers], Network::new(70.0)).unwrap();
    let second = second_method(&job).unwrap();
    assert_at_most(planned(&job).objective(), checked(&second));
}
