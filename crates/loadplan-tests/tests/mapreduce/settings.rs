//! Every setting of a job against every call that takes one: each is honoured or refused by name.

use dlt_mapreduce::keys::{self, Histogram};
use dlt_mapreduce::published::{self, LayerSplit};
use dlt_mapreduce::{
    Budget, Error, Job, Mappers, Network, Plan, Reducers, Schedule, Split, Storage, check,
    min_makespan, time_curve, undominated_sizes, whole_transfers,
};

use crate::support::{assert_at_most, assert_close, planned};

#[derive(Clone)]
struct Parts {
    load: f64,
    mappers: Mappers,
    reducers: Reducers,
    later: Option<Reducers>,
    network: Network,
    storage: Storage,
}

impl Parts {
    fn with_reducers(count: usize) -> Self {
        Self {
            load: 600.0,
            mappers: Mappers::equal(3, 1.0),
            reducers: Reducers::new(count, 0.1),
            later: None,
            network: Network::new(1.0),
            storage: Storage::Parallel,
        }
    }

    fn job(self) -> Job {
        let layers = [self.reducers].into_iter().chain(self.later);
        Job::new(self.load, self.mappers, layers, self.network).unwrap().with_storage(self.storage)
    }
}

/// For each setting: its name, and a job with `count` reducers that it makes slower.
fn settings(count: usize) -> Vec<(&'static str, Job)> {
    let plain = Parts::with_reducers(count);
    let mappers = |mappers| Parts { mappers, ..plain.clone() };
    let reducers = |reducers| Parts { reducers, ..plain.clone() };
    let (first, second) = (|| plain.mappers.clone(), || plain.reducers.clone());
    let mut all = vec![
        ("load", Parts { load: 700.0, ..plain.clone() }),
        ("mapper count", mappers(Mappers::equal(2, 1.0))),
        ("mapper rate", mappers(Mappers::equal(3, 2.0))),
        ("mapper rates", mappers(Mappers::unequal([3.0, 1.0, 2.0]))),
        ("mapper startup", mappers(first().with_startup(20.0))),
        ("mapper common_startup", mappers(first().with_common_startup(20.0))),
        ("mapper output_ratio", mappers(first().with_output_ratio(2.0))),
        ("reducer rate", reducers(Reducers::new(count, 0.2))),
        ("reducer startup", reducers(second().with_startup(20.0))),
        ("reducer output_ratio", reducers(second().with_output_ratio(2.0))),
        ("later layer", Parts { later: Some(Reducers::new(2, 0.1)), ..plain.clone() }),
        ("transfer_rate", Parts { network: Network::new(2.0), ..plain.clone() }),
    ];
    if count == 3 {
        let words = Histogram::new([("the", 6.0), ("of", 3.0), ("and", 1.0)]).unwrap();
        let partitioner = keys::by_range(&words, &[1.0; 3]).unwrap().into_plan();
        all.extend([
            ("reducer count", reducers(Reducers::new(2, 0.1))),
            ("reducer rates", reducers(Reducers::unequal([0.3, 0.1, 0.2]))),
            ("shares", reducers(second().with_shares([6.0, 3.0, 1.0]))),
            ("partitioner", reducers(second().with_partitioner(&partitioner))),
            ("channels", Parts { network: plain.network.with_channels(1), ..plain.clone() }),
            ("storage", Parts { storage: Storage::SingleFile, ..plain.clone() }),
        ]);
    }
    all.into_iter().map(|(name, parts)| (name, parts.job())).collect()
}

/// The makespan, which the checker must confirm for the job as it was given.
fn confirmed(job: &Job, plan: &Plan) -> Result<f64, Error> {
    assert_close(check(job, plan)?, plan.makespan());
    Ok(plan.makespan())
}

/// The makespan of a job that is planned one layer at a time, with `mappers` for layer 0.
fn from_layers(
    job: &Job,
    mappers: impl Fn(&[f64]) -> Result<LayerSplit, Error>,
) -> Result<f64, Error> {
    let mut layers: Vec<LayerSplit> = Vec::new();
    for layer in (1..=job.reducers().len()).rev() {
        let next = layers.first().map_or(&[][..], LayerSplit::shares);
        layers.insert(0, published::reducer_layer(job, layer, next)?);
    }
    layers.insert(0, mappers(layers[0].shares())?);
    let loads = Vec::from_iter(layers[0].shares().iter().map(|share| share * job.load()));
    let (mut transfers, mut start) = (Vec::new(), 0.0);
    for layer in &layers {
        transfers.extend(layer.transfers().map(|each| each.starting_at(start + each.start())));
        start += layer.duration();
    }
    let split = Split::new(loads, layers[1..].iter().map(LayerSplit::shares));
    assert_close(check(job, &Schedule::new(split, transfers))?, start);
    Ok(start)
}

type Call = fn(&Job) -> Result<f64, Error>;
type Refusals<'a> = &'a [(&'a str, &'a str)];

/// Each call, with the settings that it refuses and the field that its error names.
const CALLS: [(&str, Call, Refusals); 12] = [
    ("min_makespan", |job| confirmed(job, min_makespan(job, &Budget::default())?.plan()), &[]),
    (
        "whole_transfers::min_makespan",
        |job| confirmed(job, whole_transfers::min_makespan(job, &Budget::default())?.plan()),
        &[],
    ),
    (
        "whole_transfers::plan",
        |job| confirmed(job, &whole_transfers::plan(job, &Split::equal(job))?),
        &[],
    ),
    ("Plan::new", |job| confirmed(job, &Plan::new(job, &Split::equal(job))?), &[]),
    ("aligned_ranges", |job| Ok(planned(job).plan().aligned_ranges(1 << 40, 1)?.makespan()), &[]),
    ("timeline", |job| Ok(planned(job).plan().timeline().end()), &[]),
    ("time_curve", |job| Ok(time_curve(job, &[3], &Budget::default())?.sizes()[0].makespan()), &[]),
    (
        "undominated_sizes",
        |job| {
            Ok(undominated_sizes(job, planned(job).objective(), &Budget::default())?.sizes()[0]
                .makespan())
        },
        &[],
    ),
    ("second_method", |job| confirmed(job, &published::second_method(job)?), UNEVEN_SHARES),
    ("layer_by_layer", |job| confirmed(job, &published::layer_by_layer(job)?), UNEQUAL_REDUCERS),
    (
        "mapper_layer_in_order",
        |job| from_layers(job, |next| published::mapper_layer_in_order(job, next)),
        UNEQUAL_REDUCERS,
    ),
    (
        "mapper_layer_any_order",
        |job| {
            from_layers(job, |next| {
                Ok(published::mapper_layer_any_order(job, next, &Budget::default())?.into_plan())
            })
        },
        UNEQUAL_REDUCERS,
    ),
];
const UNEVEN_SHARES: Refusals = &[("shares", "`shares`"), ("partitioner", "`shares`")];
const UNEQUAL_REDUCERS: Refusals = &[("reducer rates", "`rates`")];

/// A setting is honoured if it changes the time, and the time keeps to the job's proven bound.
fn assert_honoured_or_refused(name: &str, call: Call, refusals: Refusals, reducers: usize) {
    let plain = call(&Parts::with_reducers(reducers).job()).unwrap();
    for (setting, job) in settings(reducers) {
        match (call(&job), refusals.iter().find(|refusal| refusal.0 == setting)) {
            (Ok(time), None) => {
                assert!((time / plain - 1.0).abs() > 1e-4, "{name} ignores {setting}");
                assert_at_most(planned(&job).bound(), time);
            }
            (Err(error), Some((_, field))) => assert!(error.to_string().contains(field), "{error}"),
            (outcome, _) => panic!("{name} with {setting}: {outcome:?}"),
        }
    }
}

#[test]
fn every_call_honours_or_refuses_every_setting() {
    for (name, call, refusals) in CALLS {
        assert_honoured_or_refused(name, call, refusals, 3);
    }
    let single: Call = |job| confirmed(job, &published::single_reducer(job)?);
    assert_honoured_or_refused("single_reducer", single, &[], 1);

    // The first method says when it breaks the channel limit, and the speed-up then refuses.
    let first: Call = |job| {
        published::speedup(job)?;
        confirmed(job, published::first_method(job)?.plan())
    };
    let refusals = [UNEVEN_SHARES, &[("channels", "`channels` is 1")]].concat();
    assert_honoured_or_refused("first_method", first, &refusals, 3);
}

#[test]
fn the_checker_notices_every_setting() {
    let plan = planned(&Parts::with_reducers(3).job()).into_plan();
    for (setting, job) in settings(3) {
        assert!(check(&job, &plan).is_err(), "the checker ignores {setting}");
    }
}

#[test]
fn equal_shares_are_kept_where_uneven_ones_would_be_faster() {
    let mut parts = Parts { storage: Storage::SingleFile, ..Parts::with_reducers(3) };
    let chosen = planned(&parts.clone().job()).into_plan();
    parts.reducers = parts.reducers.with_equal_shares();
    let job = parts.job();
    assert!(check(&job, &chosen).unwrap_err().to_string().contains("the job fixes it"));
    for (_, call, _) in CALLS {
        assert_at_most(planned(&job).bound(), call(&job).unwrap());
    }
    let refusal = published::mapper_layer_in_order(&job, &[2.0, 1.0, 1.0]).unwrap_err();
    assert!(refusal.to_string().contains("`next_shares[0]` is 0.5; the job fixes it"), "{refusal}");
}
