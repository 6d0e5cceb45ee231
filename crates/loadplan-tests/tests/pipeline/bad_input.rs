use loadplan_pipeline::{
    Baseline, Budget, Cluster, Error, Gpu, Layers, Profile, Shortage, Stage, Step, cut_layers,
    energy_curve, min_energy, min_makespan, scale_frequencies,
};

use crate::support::{assert_refused, equal_stages};

fn whole() -> Stage {
    Stage::of_forward(1.0).with_backward(2.0)
}

fn two_gpus(gpu: Gpu) -> Result<Cluster, Error> {
    Cluster::one_stage_each([Gpu::default(), gpu])
}

#[test]
fn a_stages_fault_names_the_stage_and_the_field() {
    let split = || Stage::of_forward(1.0).with_input_gradient(1.0).with_weight_gradient(1.0);
    for (stage, complaint) in [
        (
            Stage::of_forward(f64::NAN).with_backward(1.0),
            "stage 1: `forward` is NaN; give a finite time of 0 or more",
        ),
        (split().with_weight_gradient(-1.0), "`weight_gradient` is -1"),
        (Stage::of_forward(1.0), "`backward` is missing"),
        (Stage::of_forward(1.0).with_input_gradient(1.0), "`weight_gradient` is missing"),
        (whole().with_weight_gradient(1.0), "`backward` is given beside a gradient"),
        (whole().with_load_seconds(f64::INFINITY), "`load_seconds` is inf"),
        (
            whole().with_memory_after_forward(2.0).with_memory_after_input_gradient(1.0),
            "the backward pass is whole",
        ),
        (
            split().with_memory_after_forward(1.0).with_memory_after_input_gradient(2.0),
            "it is above `memory_after_forward`",
        ),
        (whole(), "stage 1: `memory_after_forward` is missing; its GPU has a memory limit"),
    ] {
        assert_refused(
            Step::new(
                [whole(), stage],
                &two_gpus(Gpu::default().with_memory_limit(9.0)).unwrap(),
                2,
            ),
            complaint,
        );
    }
    assert_refused(split().with_assumed_split(0.5), "split already");
    assert_refused(whole().with_assumed_split(1.0), "`input_share` is 1");
}

#[test]
fn a_clusters_fault_names_the_gpu_or_the_link() {
    assert_refused(two_gpus(Gpu::default().with_slowdown(0.0)), "GPU 1: `slowdown` is 0");
    assert_refused(
        two_gpus(Gpu::default().with_memory_limit(f64::NAN)),
        "GPU 1: `memory_limit` is NaN",
    );
    assert_refused(
        Cluster::new(vec![Gpu::default(); 2], [0, 2]),
        "`gpu_of_stage[1]` is 2; give at most 1",
    );
    assert_refused(
        Cluster::new(vec![Gpu::default(); 2], [0, 0]),
        "GPU 1: `the number of its stages` is 0",
    );
    let v_shaped = || Cluster::v_shaped(vec![Gpu::default(); 2]).unwrap();
    assert_refused(v_shaped().with_link_seconds_after(1, 0.5), "stages 1 and 2 share a GPU");
    assert_refused(
        v_shaped().with_link_seconds_after(3, 0.5),
        "give a stage before the last, which is 3",
    );
    assert_eq!(v_shaped().with_link_seconds(0.5).unwrap().link_seconds(), [0.5, 0.0, 0.5]);
}

#[test]
fn sizes_past_the_limits_are_refused_at_once() {
    let cluster = two_gpus(Gpu::default()).unwrap();
    assert_refused(Cluster::one_stage_each([]), "`the number of GPUs` is 0");
    assert_refused(Cluster::v_shaped(std::iter::repeat(Gpu::default())), "give at most 1024");
    assert_refused(Cluster::looped([Gpu::default()], usize::MAX), "give at most 64");
    assert_refused(
        Step::new(std::iter::repeat(whole()), &cluster, 1),
        "the cluster places 2 stages",
    );
    assert_refused(Step::new([whole(), whole()], &cluster, 0), "`microbatches` is 0");
    assert_refused(Step::new([whole(), whole()], &cluster, usize::MAX), "give at most 250000");
    assert_refused(Layers::new(std::iter::repeat(whole())), "give at most 1024");
    let layers = Layers::new(vec![whole(); 3]).unwrap();
    assert_refused(
        cut_layers(&layers, &cluster, usize::MAX, Some(Baseline::GPipe), &Budget::default()),
        "give at most 250000",
    );
}

#[test]
fn memory_too_small_for_one_microbatch_is_infeasible_with_the_least_that_would_do() {
    let stages = [1.0, 2.0, 4.0, 0.5]
        .map(|memory| whole().with_memory_after_forward(memory).with_fixed_memory(0.1));
    let step = |limit| {
        let cluster = Cluster::v_shaped(vec![Gpu::default().with_memory_limit(limit); 2]).unwrap();
        Step::new(stages.clone(), &cluster, 3).unwrap()
    };
    let error = min_makespan(&step(1.0), &Budget::default()).unwrap_err();
    assert_eq!(error.to_string(), "GPU 1 has a memory limit of 1, but needs at least 6.2");
    assert_eq!(Baseline::GPipe.plan(&step(1.0)).unwrap_err(), error);
    let Error::Infeasible(Shortage::Memory { least, .. }) = error else { panic!("{error}") };
    assert!(min_makespan(&step(least), &Budget::default()).is_ok());
}

#[test]
fn energy_asks_for_profiles_and_idle_power() {
    let budget = Budget::default();
    let plain = equal_stages(whole(), Gpu::default().with_idle_watts(50.0), 2, 2);
    assert_refused(min_energy(&plain, 99.0, &budget), "stage 0: `forward` is a time alone");
    assert_eq!(min_makespan(&plain, &budget).unwrap().plan().joules(), None);

    let at = |hertz| Profile::from_hertz_seconds_and_joules([(hertz, 1.0, 100.0)]).unwrap();
    let stage =
        Stage::of_forward(at(1e9)).with_input_gradient(at(1e9)).with_weight_gradient(at(2e9));
    assert_refused(
        energy_curve(&equal_stages(stage.clone(), Gpu::default(), 2, 2), &budget),
        "GPU 0: `idle_watts` is missing",
    );
    let step = equal_stages(stage, Gpu::default().with_idle_watts(50.0), 2, 2);
    assert_refused(min_energy(&step, f64::NAN, &budget), "`deadline` is NaN");
    assert!(min_energy(&step, 99.0, &budget).unwrap().is_optimal());
    assert_refused(
        scale_frequencies(&step, Baseline::GPipe.plan(&step).unwrap(), 99.0, &budget),
        "a frequency in common",
    );
}

#[test]
fn layers_that_do_not_suit_the_cluster_are_named() {
    let layers = Layers::by_kind([("A100", vec![whole(); 2])]).unwrap();
    let cut_for = |gpus: Vec<Gpu>| {
        cut_layers(&layers, &Cluster::one_stage_each(gpus).unwrap(), 2, None, &Budget::default())
    };
    assert_refused(
        cut_for(vec![Gpu::of_kind("H100")]),
        "GPU 0: `kind` is \"H100\"; the layers have times for A100",
    );
    assert_refused(cut_for(vec![Gpu::of_kind("a100"); 3]), "each stage needs a layer");
    assert_refused(
        cut_for(vec![Gpu::of_kind("a100").with_memory_limit(1.0)]),
        "layer 0 on GPU 0: `memory_after_forward` is missing",
    );
    assert_refused(Layers::by_kind([("A100", [whole()]), ("a100", [whole()])]), "twice");
    let cluster = Cluster::one_stage_each(vec![Gpu::of_kind("A100"); 2]).unwrap();
    assert_refused(layers.step(&[1, 2], &cluster, 1), "`the sum of layer_counts` is 3");
}
