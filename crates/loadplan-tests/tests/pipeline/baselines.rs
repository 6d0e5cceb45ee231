use itertools::iproduct;
use loadplan_pipeline::{Baseline, Cluster, Gpu, Stage, Step};

use crate::support::assert_refused;

fn step(cluster: &Cluster, microbatches: usize) -> Step {
    let stage = Stage::of_forward(1.0)
        .with_input_gradient(1.5)
        .with_weight_gradient(0.5)
        .with_memory_after_forward(1.0);
    Step::new(vec![stage; cluster.gpu_of_stage().len()], cluster, microbatches).unwrap()
}

fn looped(gpus: usize, stages_per_gpu: usize) -> Cluster {
    Cluster::looped(vec![Gpu::default(); gpus], stages_per_gpu).unwrap()
}

#[test]
fn each_has_its_published_bubble_and_memory() {
    let plan = |baseline: Baseline, loops| baseline.plan(&step(&looped(4, loops), 8)).unwrap();
    let figures = |plan: loadplan_pipeline::Plan| (plan.makespan(), plan.peak_memory());
    assert_eq!(figures(plan(Baseline::GPipe, 1)), (33.0, vec![8.0; 4]));
    assert_eq!(figures(plan(Baseline::OneForwardOneBackward, 1)), (33.0, vec![4.0, 3.0, 2.0, 1.0]));
    assert_eq!(figures(plan(Baseline::Interleaved, 2)), (48.0 + 9.0, vec![11.0, 9.0, 7.0, 5.0]));
}

#[test]
fn interleaving_takes_rounds_of_as_many_microbatches_as_gpus() {
    let order = Baseline::Interleaved.plan(&step(&looped(2, 2), 4)).unwrap().order().to_csv();
    let last_gpu = "1F0,1F1,3F0,3B0,3F1,3B1,1F2,1B0,1F3,1B1,3F2,3B2,3F3,3B3,1B2,1B3";
    assert_eq!(order.lines().last(), Some(last_gpu));
}

#[test]
fn no_number_of_microbatches_makes_a_deadlock() {
    for (gpus, loops, microbatches) in iproduct!(1..=6, 1..=4, 1..=26) {
        let step = step(&looped(gpus, loops), microbatches);
        for baseline in [Baseline::GPipe, Baseline::Interleaved] {
            baseline.plan(&step).unwrap_or_else(|error| {
                panic!("{gpus} GPUs, {loops} loops, {microbatches}: {error}")
            });
        }
    }
}

#[test]
fn the_gpus_may_be_listed_in_any_order() {
    let cluster = Cluster::new(vec![Gpu::default(); 3], [2, 0, 1]).unwrap();
    assert_eq!(
        Baseline::OneForwardOneBackward.plan(&step(&cluster, 6)).unwrap().peak_memory(),
        [2.0, 1.0, 3.0]
    );
}

#[test]
fn a_placement_or_memory_that_does_not_suit_is_named() {
    let v_shaped =
        step(&Cluster::v_shaped(vec![Gpu::default().with_memory_limit(6.0); 2]).unwrap(), 4);
    assert_refused(
        Baseline::OneForwardOneBackward.plan(&v_shaped),
        "`baseline` is 1F1B; it needs one stage on each GPU",
    );
    assert_refused(Baseline::Interleaved.plan(&v_shaped), "go round the GPUs in whole loops");
    assert_refused(
        Baseline::GPipe.plan(&v_shaped),
        "GPipe does not fit the memory: GPU 0 goes over its memory limit of 6 at 3F2, and needs 8",
    );
}

#[test]
fn names_are_read_as_they_print() {
    assert!(
        Baseline::all().all(|baseline| baseline.to_string().to_uppercase().parse() == Ok(baseline))
    );
    assert_eq!("Interleaved".parse(), Ok(Baseline::Interleaved));
    assert!("zero bubble".parse::<Baseline>().is_err());
}
