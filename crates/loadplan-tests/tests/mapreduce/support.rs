use dlt_mapreduce::{
    Budget, Job, Mappers, Network, Plan, Reducers, Solution, Split, Storage, check, min_makespan,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// What a linear program's optimum is good to.
const TOLERANCE: f64 = 1e-6;

/// A plan's makespan, once the checker has confirmed it.
#[track_caller]
pub fn checked(plan: &Plan) -> f64 {
    let replayed = check(plan.job(), plan).unwrap_or_else(|error| panic!("{error}"));
    let makespan = plan.makespan();
    assert!((replayed - makespan).abs() <= 1e-8 * makespan, "{replayed} is not {makespan}");
    makespan
}

#[track_caller]
pub fn planned(job: &Job) -> Solution<Plan> {
    let best = min_makespan(job, &Budget::default()).unwrap();
    assert_eq!(checked(best.plan()), best.objective());
    best
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= TOLERANCE * expected.abs(), "{found} is not {expected}");
}

#[track_caller]
pub fn assert_at_most(low: f64, high: f64) {
    assert!(low <= high + TOLERANCE * high.abs(), "{low} is above {high}");
}

/// A published program's plan, or `None` where it refuses unequal reducers by name.
#[track_caller]
pub fn unless_unequal<T>(outcome: Result<T, dlt_mapreduce::Error>) -> Option<T> {
    outcome
        .inspect_err(|error| assert!(error.to_string().contains("`rates` is unequal"), "{error}"))
        .ok()
}

pub fn cases(cases: u32) -> ProptestConfig {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |text| text.parse().unwrap());
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// 10 to a power in the range.
pub fn magnitude(low: f64, high: f64) -> impl Strategy<Value = f64> + Clone {
    (low..high).prop_map(|power| 10_f64.powf(power))
}

/// As [`magnitude`], or now and then 0 or 1.
fn cost(low: f64, high: f64) -> impl Strategy<Value = f64> + Clone {
    prop_oneof![8 => magnitude(low, high), 1 => Just(0.0), 1 => Just(1.0)]
}

/// Parts of 1, with ties and zeros.
pub fn shares(count: usize) -> impl Strategy<Value = Vec<f64>> {
    let weight = prop_oneof![4 => magnitude(-2.0, 0.0), 2 => Just(1.0), 1 => Just(0.0)];
    prop::collection::vec(weight, count).prop_map(|mut weights| {
        weights[0] += f64::from(weights.iter().all(|&weight| weight == 0.0));
        let total: f64 = weights.iter().sum();
        weights.iter().map(|weight| weight / total).collect()
    })
}

pub fn mappers(most: usize) -> impl Strategy<Value = Mappers> {
    let equal = (1..=most, magnitude(-1.0, 1.0)).prop_map(|(m, rate)| Mappers::equal(m, rate));
    let rate = prop_oneof![4 => magnitude(-1.0, 1.0), 1 => Just(1.0)];
    let unequal = prop::collection::vec(rate, 1..=most).prop_map(Mappers::unequal);
    (
        prop_oneof![equal, unequal],
        cost(-2.0, 2.0),
        cost(-1.0, 0.5),
        prop_oneof![2 => Just(0.0), 1 => cost(-2.0, 2.0)],
    )
        .prop_map(|(mappers, startup, ratio, common)| {
            mappers.with_common_startup(common).with_startup(startup).with_output_ratio(ratio)
        })
}

pub fn reducers(most: usize) -> impl Strategy<Value = Reducers> {
    let shares = (1..=most).prop_flat_map(shares);
    let rates = prop::option::weighted(0.25, prop::collection::vec(magnitude(-1.5, 0.0), most));
    (shares, 0..8, cost(-2.0, 0.5), cost(-1.0, 1.0), cost(-1.0, 0.5), rates).prop_map(
        |(shares, kind, rate, startup, ratio, rates)| {
            let unequal =
                rates.map(|rates| Reducers::unequal(rates.into_iter().take(shares.len())));
            let layer = unequal.unwrap_or(Reducers::new(shares.len(), rate)).with_startup(startup);
            match (kind, layer.with_output_ratio(ratio)) {
                (0, layer) => layer.with_equal_shares(),
                (1, layer) => layer.with_shares(shares),
                (_, layer) => layer,
            }
        },
    )
}

pub fn network(most_channels: usize) -> impl Strategy<Value = Network> {
    (cost(-2.0, 2.0), prop::option::weighted(0.8, 1..=most_channels)).prop_map(|(rate, limit)| {
        limit.into_iter().fold(Network::new(rate), Network::with_channels)
    })
}

pub fn load() -> impl Strategy<Value = f64> {
    prop_oneof![8 => magnitude(2.0, 6.0), 2 => cost(-2.0, 2.0)]
}

/// Up to `most` machines in each of up to three layers of reducers, with ties and zeros.
pub fn job(most: usize) -> impl Strategy<Value = Job> {
    let storage = prop::sample::select(&[Storage::Local, Storage::Parallel, Storage::SingleFile]);
    let layers = prop::collection::vec(reducers(most), 1..=3);
    (load(), mappers(most), layers, network(most + 1), storage).prop_map(
        |(load, mappers, layers, network, storage)| {
            Job::new(load, mappers, layers, network).unwrap().with_storage(storage)
        },
    )
}

/// One layer of reducers, and local storage.
pub fn plain_job(most: usize) -> impl Strategy<Value = Job> {
    (load(), mappers(most), 1..=most, cost(-2.0, 0.5), network(most + 1)).prop_map(
        |(load, mappers, reducers, rate, network)| {
            Job::new(load, mappers, [Reducers::new(reducers, rate)], network).unwrap()
        },
    )
}

/// A job and any split that fits it.
pub fn split_job(most: usize) -> impl Strategy<Value = (Job, Split)> {
    job(most).prop_flat_map(|job| {
        let layers: Vec<_> = job.reducers().iter().map(|layer| shares(layer.count())).collect();
        (shares(job.mappers().count()), layers).prop_map(move |(loads, mut layers)| {
            for (shares, layer) in layers.iter_mut().zip(job.reducers()) {
                *shares = layer.shares().unwrap_or(std::mem::take(shares));
            }
            let loads: Vec<_> = loads.iter().map(|share| share * job.load()).collect();
            (job.clone(), Split::new(loads, layers))
        })
    })
}
