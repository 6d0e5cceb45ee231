use dlt_mapreduce::generate::{random_job, reference_chain};
use dlt_mapreduce::published::{
    first_method, layer_by_layer, mapper_layer_any_order, second_method,
};
use dlt_mapreduce::{Budget, Job, Mappers, Network, Plan, Reducers, Split, Storage};
use proptest::prelude::*;

use crate::support::{
    assert_at_most, assert_close, cases, checked, job, plain_job, planned, split_job,
    unless_unequal,
};

fn assert_beats_chapter_4(job: &Job, makespan: f64) {
    if let Ok(first) = first_method(job) {
        if !first.breaks_channel_limit() {
            assert_at_most(makespan, checked(first.plan()));
        }
        assert_at_most(makespan, checked(&second_method(job).unwrap()));
    }
}

/// The best split that moving load between two machines of a layer reaches.
fn polished(plan: &Plan) -> f64 {
    let (job, split) = (plan.job(), plan.split());
    let mut layers = vec![split.mapper_loads().to_vec()];
    layers.extend_from_slice(split.reducer_shares());
    let time = |layers: &[Vec<f64>]| {
        let split = Split::new(layers[0].clone(), layers[1..].to_vec());
        Plan::new(job, &split).map_or(f64::INFINITY, |plan| plan.makespan())
    };
    let mut best = time(&layers);
    for part in [1.0, 0.5, 0.2, 0.05, 0.01, 0.001] {
        for layer in 0..layers.len() {
            let count = layers[layer].len();
            for (from, to) in (0..count * count).map(|pair| (pair / count, pair % count)) {
                let (mut moved, amount) = (layers.clone(), part * layers[layer][from]);
                moved[layer][from] -= amount;
                moved[layer][to] += amount;
                if time(&moved) < best {
                    (best, layers) = (time(&moved), moved);
                }
            }
        }
    }
    best
}

proptest! {
    #![proptest_config(cases(150))]

    #[test]
    fn never_loses_to_the_thesis(job in job(7)) {
        let best = planned(&job);
        assert_beats_chapter_4(&job, best.objective());
        if let Some(theirs) = unless_unequal(layer_by_layer(&job)) {
            assert_at_most(best.objective(), checked(&theirs));
        }
    }

    #[test]
    fn no_plan_passes_the_bound((job, split) in split_job(5)) {
        let best = planned(&job);
        // A bound that is too high would show as a plan that claims to be optimal and is not.
        assert_at_most(best.bound(), polished(best.plan()));
        assert_at_most(best.bound(), polished(&Plan::new(&job, &split).unwrap()));
        if let Some(theirs) = unless_unequal(layer_by_layer(&job)) {
            assert_at_most(best.bound(), checked(&theirs));
        }
    }

    #[test]
    fn plain_jobs_are_optimal_up_to_12_mappers(job in plain_job(12)) {
        prop_assert!(planned(&job).is_optimal());
    }
}

proptest! {
    #![proptest_config(cases(40))]

    #[test]
    fn agrees_with_the_mixed_integer_program(job in plain_job(4)) {
        let (best, reducers) = (planned(&job), job.reducers()[0].count());
        let shares = vec![1.0 / reducers as f64; reducers];
        // The program starts every mapper, so the unused ones are taken away.
        let used = job.limited_to(best.plan().mappers_used().max(1), reducers).unwrap();
        let exact = mapper_layer_any_order(&used, &shares, &Budget::default()).unwrap();
        prop_assert!(exact.is_optimal());
        assert_close(best.plan().layer_ends()[0], exact.objective());
    }

    #[test]
    fn larger_jobs_never_lose_to_chapter_4(job in job(50)) {
        assert_beats_chapter_4(&job, planned(&job).objective());
    }
}

#[test]
fn realistic_jobs_end_near_their_bound() {
    let gaps: Vec<_> = (1..=40).map(|seed| planned(&random_job(30, seed).unwrap()).gap()).collect();
    assert!(gaps.iter().sum::<f64>() / 40.0 < 0.01, "{gaps:?}");
}

#[test]
fn a_seed_names_a_job_for_good() {
    let job = random_job(30, 1).unwrap();
    assert_eq!(job.to_string(), "3.90757e13 bytes on 18 mappers and 3 then 11 then 11 reducers");
    assert_eq!(job.network().transfer_rate(), 6.8456577780551885e-9);
}

#[test]
fn the_unit_of_time_does_not_matter() {
    let in_units = |second: f64| {
        let mappers = Mappers::unequal([1e-7, 3e-7, 2e-7, 1.5e-7].map(|rate| rate * second));
        let layer = Reducers::new(4, 1e-8 * second).with_startup(second);
        let network = Network::new(1e-6 * second).with_channels(3);
        let job = Job::new(1e12, mappers.with_startup(second), vec![layer; 2], network).unwrap();
        planned(&job.with_storage(Storage::SingleFile)).objective() / second
    };
    assert_close(in_units(1e9), in_units(1.0));
    assert_close(in_units(1.0 / 3600.0), in_units(1.0));
}

#[test]
fn chains_of_thousands_have_a_small_gap() {
    let job = reference_chain(3_000, Network::new(1e-5).with_channels(100)).unwrap();
    let best = dlt_mapreduce::min_makespan(&job, &Budget::default()).unwrap();
    assert!(best.gap() < 0.01, "{best}");
}

#[test]
fn odd_but_ordinary_jobs_work() {
    let time = |load, ratio, reducers, network| {
        let mappers = Mappers::equal(2, 1.0).with_output_ratio(ratio);
        planned(&Job::new(load, mappers, [Reducers::new(reducers, 1.0)], network).unwrap())
            .objective()
    };
    // More reducers than mappers, and more channels than either: 16 + 16 + 4·log₂4.
    assert_close(time(32.0, 1.0, 8, Network::new(1.0).with_channels(99)), 40.0);
    assert_close(time(32.0, 0.0, 8, Network::new(1.0)), 16.0);
    assert_close(time(32.0, 1.0, 8, Network::new(0.0)), 24.0);
    // Sorting less than a byte takes no time.
    assert_close(time(0.5, 1.0, 2, Network::new(1.0)), 0.5);
    assert_eq!(time(0.0, 1.0, 2, Network::new(1.0)), 0.0);
}

#[test]
fn mappers_that_start_too_late_do_no_harm() {
    for startup in [20.0, 40.0, 80.0] {
        let mappers = Mappers::equal(16, 1.0).with_startup(startup);
        let reducers = Reducers::new(3, 0.0).with_shares([0.6, 0.3, 0.1]);
        let job = Job::new(100.0, mappers, [reducers], Network::new(2.0)).unwrap();
        let on_all = planned(&job).objective();
        for fewer in 1..8 {
            assert_at_most(on_all, planned(&job.limited_to(fewer, 3).unwrap()).objective());
        }
    }
}

#[test]
fn executors_that_start_together_are_all_used() {
    let job =
        |mappers| Job::new(1e10, mappers, [Reducers::new(4, 0.0)], Network::new(0.0)).unwrap();
    let best = planned(&job(Mappers::equal(200, 1e-6).with_common_startup(20.0)));
    assert_close(best.objective(), 20.0 + 50.0);
    assert_eq!((best.plan().mappers_used(), best.plan().phases().startup()), (200, 20.0));
    assert!(best.is_optimal());
}

#[test]
fn unequal_reducers_end_together() {
    // 16·4·1 = 4·2·8.
    let job =
        Job::new(20.0, Mappers::equal(1, 1.0), [Reducers::unequal([8.0, 1.0])], Network::new(0.0))
            .unwrap();
    let best = planned(&job);
    assert_close(best.objective(), 20.0 + 64.0);
    assert_close(best.plan().split().reducer_shares()[0][1], 0.8);
    assert!(best.is_optimal());
    assert_eq!(job.limited_to(1, 1).unwrap().reducers()[0].rate(), 1.0);
}

#[test]
fn realistic_jobs_on_unequal_reducers_end_near_their_bound() {
    for (transfer_rate, channels, most) in
        [(1e-9, 10, 0.03), (1e-8, 10, 0.03), (1e-8, 40, 0.03), (1e-7, 50, 0.1)]
    {
        let reducers = Reducers::unequal((0..50).map(|reducer| 1e-9 / f64::from(1 + reducer % 4)));
        let network = Network::new(transfer_rate).with_channels(channels);
        let best =
            planned(&Job::new(1e11, Mappers::equal(100, 1e-7), [reducers], network).unwrap());
        assert!(best.gap() < most, "{best}");
    }
}

#[test]
fn shares_may_have_any_scale() {
    let job = |shares: [f64; 3]| {
        Job::new(
            9.0,
            Mappers::equal(2, 1.0),
            [Reducers::new(3, 1.0).with_shares(shares)],
            Network::new(1.0),
        )
        .unwrap()
    };
    for scaled in [[5.0, 3.0, 2.0], [0.4, 0.24, 0.16]] {
        assert_close(planned(&job(scaled)).objective(), planned(&job([0.5, 0.3, 0.2])).objective());
    }
}

#[test]
fn speeds_with_a_unit_give_seconds() -> Result<(), dlt_mapreduce::Error> {
    let (mappers, network) =
        (Mappers::from_bytes_per_second([1e7])?, Network::from_bytes_per_second(1e8)?);
    let job = Job::new(1e9, mappers, [Reducers::from_seconds_per_gigabyte(1, 30.0)?], network)?;
    assert_close(planned(&job).objective(), 100.0 + 10.0 + 30.0);
    Ok(())
}
