use itertools::Itertools;
use loadplan_pipeline::{
    Baseline, Budget, Cluster, Error, Gpu, Layers, Profile, Shortage, Stage, Step, cut_layers,
    min_energy,
};

use crate::brute_force::least_makespan;
use crate::support::{Dice, assert_close, assert_refused, cancelled, short_rounds};

fn steps_of_all_cuts(layers: &Layers, cluster: &Cluster, microbatches: usize) -> Vec<Step> {
    let boundaries = (1..layers.count()).combinations(cluster.gpu_of_stage().len() - 1);
    let counts = |inner: Vec<usize>| {
        [vec![0], inner, vec![layers.count()]]
            .concat()
            .windows(2)
            .map(|pair| pair[1] - pair[0])
            .collect_vec()
    };
    boundaries.map(|inner| layers.step(&counts(inner), cluster, microbatches).unwrap()).collect()
}

fn random_model(
    dice: &mut Dice,
    count: usize,
    placement: &[usize],
    limits: &[Option<f64>],
) -> (Layers, Cluster) {
    let is_profiled = dice.pick(&[false, true]);
    let layers = Layers::new((0..count).map(|_| dice.stage(is_profiled))).unwrap();
    (layers, dice.cluster(placement, |dice, _| dice.pick(limits)))
}

#[test]
fn a_baselines_cut_is_the_best_of_all_cuts() {
    let shapes: [(Baseline, &[usize]); 5] = [
        (Baseline::OneForwardOneBackward, &[0, 1, 2]),
        (Baseline::OneForwardOneBackward, &[0, 1, 2, 3]),
        (Baseline::GPipe, &[0, 1, 1, 0]),
        (Baseline::Interleaved, &[0, 1, 0, 1]),
        (Baseline::GPipe, &[0]),
    ];
    let mut infeasible = 0;
    for seed in 0..150 {
        let (mut dice, (baseline, placement)) =
            (Dice::new(seed), shapes[seed as usize % shapes.len()]);
        let (layers, cluster) =
            random_model(&mut dice, 8, placement, &[None, Some(8.0), Some(14.0), Some(25.0)]);
        let microbatches = dice.pick(&[1, 2, 5]);
        let plans = steps_of_all_cuts(&layers, &cluster, microbatches)
            .into_iter()
            .filter_map(|step| baseline.plan(&step).ok());
        match (
            plans.map(|plan| plan.makespan()).reduce(f64::min),
            cut_layers(&layers, &cluster, microbatches, Some(baseline), &Budget::default()),
        ) {
            (Some(least), Ok(best)) => {
                assert!(best.is_optimal(), "seed {seed}");
                assert_close(best.objective(), least);
            }
            (None, Err(Error::Infeasible(_))) => infeasible += 1,
            disagreement => panic!("seed {seed}: {disagreement:?}"),
        }
    }
    assert!((5..75).contains(&infeasible), "{infeasible}");
}

#[test]
fn a_free_order_and_its_cut_are_the_best_of_all() {
    for seed in 0..40 {
        let mut dice = Dice::new(seed);
        let placement = dice.pick(&[&[0, 1][..], &[0, 1, 0], &[0, 1, 2]]);
        let layers = Layers::new((0..5).map(|_| dice.stage(false))).unwrap();
        let cluster = dice.cluster(placement, |dice, _| dice.pick(&[None, Some(9.0), Some(12.0)]));
        let best = cut_layers(&layers, &cluster, 2, None, &Budget::default()).unwrap();
        let makespans = steps_of_all_cuts(&layers, &cluster, 2)
            .into_iter()
            .map(|step| least_makespan(&step, best.objective()));
        assert_close(best.objective(), makespans.fold(f64::INFINITY, f64::min));
        assert!(best.is_optimal(), "seed {seed}: {best}");
    }
}

#[test]
fn the_least_memory_that_is_named_is_just_enough() {
    for seed in 0..30 {
        let mut dice = Dice::new(seed);
        let (placement, baseline) = dice.pick(&[
            (&[0, 1, 2][..], Some(Baseline::OneForwardOneBackward)),
            (&[0, 1, 1, 0], None),
        ]);
        let layers = Layers::new((0..9).map(|_| dice.stage(false))).unwrap();
        let cut_within = |limit: f64| {
            let gpus =
                vec![Gpu::default().with_memory_limit(limit); 1 + placement.iter().max().unwrap()];
            cut_layers(
                &layers,
                &Cluster::new(gpus, placement.to_vec()).unwrap(),
                4,
                baseline,
                &short_rounds(),
            )
        };
        let Err(Error::Infeasible(Shortage::Memory { least, .. })) = cut_within(0.01) else {
            panic!("seed {seed}")
        };
        assert!(
            cut_within(least).is_ok() && cut_within(least * (1.0 - 1e-9)).is_err(),
            "seed {seed}"
        );
    }
}

#[test]
fn a_slower_kind_gets_fewer_layers_and_the_cut_can_be_scaled() {
    let layer = |seconds: f64| {
        let pass = Profile::from_hertz_seconds_and_joules([
            (2e9, seconds, 300.0 * seconds),
            (1e9, 1.5 * seconds, 200.0 * seconds),
        ])
        .unwrap();
        vec![Stage::of_forward(pass.clone()).with_backward(pass); 8]
    };
    let layers = Layers::by_kind([("new", layer(1.0)), ("old", layer(3.0))]).unwrap();
    let cluster = Cluster::one_stage_each(
        ["Old", "New"].map(|kind| Gpu::of_kind(kind).with_idle_watts(10.0)),
    )
    .unwrap();
    let best = cut_layers(&layers, &cluster, 16, None, &short_rounds()).unwrap();
    assert_eq!(best.plan().layer_counts(), [2, 6]);
    let plan = best.plan().plan();
    assert!(
        min_energy(plan.step(), 1.2 * plan.makespan(), &short_rounds()).unwrap().objective()
            < plan.joules().unwrap()
    );
}

#[test]
fn a_search_that_is_stopped_does_not_claim_that_no_cut_fits() {
    let layer = |size| {
        let layer = Stage::of_forward(1.0).with_backward(2.0);
        layer.with_fixed_memory(size).with_memory_after_forward(0.0)
    };
    let layers = Layers::new([1.0; 24].map(layer)).unwrap();
    let gpus = [12.0, 12.0].map(|limit| Gpu::default().with_memory_limit(limit));
    let cluster = Cluster::new(gpus, [0, 1, 0, 0]).unwrap();
    let cut = |budget| cut_layers(&layers, &cluster, 2, None, &budget);
    assert_eq!(cut(short_rounds()).unwrap().plan().plan().peak_memory(), [12.0, 12.0]);
    assert_refused(cut(cancelled()), "in the best cut found; not all cuts were tried");
}
