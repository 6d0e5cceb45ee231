//! The planners and readers of training steps.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use loadplan::pipeline::{
    Baseline, Cluster, Error, Gpu, Layers, Plan, Profile, Stage, Step, check, cut_layers,
    energy_curve, min_energy, min_makespan,
};
use loadplan::{Budget, Solution, io};
use proptest::prelude::*;

use crate::cases;
use crate::damaged_files::{assert_sound, damaged};
use crate::extreme_numbers::numbers;

const STEP: &str = "stage,gpu,forward (ms),backward (s),I (s),W (s),link_us,activations (GB),memory_limit (GB),microbatches\n\
    0,0,30,0.06,,,50,2,16,4\n1,1,30,,0.03,0.02,0,2,16,4\n2,1,35,0.07,,,,1,,";
const LAYERS: &str = "gpu,layer,forward_ms,backward_ms,fixed_memory,copies\nA100,0,1,2,5,1\nA100,1,3,4,5,9\nV100,h0,2,4,5,\nV100,h1,6,8,5,9";
const PROFILE: &str = "stage,instruction,frequency,time,energy\n0,F,1400,1,4\n0,W,1400,2,3\n1,F,900,1,4\n1,I,900,1,4\n1,W,900,1,4";
const ORDER: &str = "0F0,0SEND_F0,0B0\n1F0,2F0,(2B0;1I0)OVERLAP_F_B,,1W0";

#[track_caller]
fn assert_checked(best: &Solution<Plan>, objective: impl Fn(&Plan) -> Option<f64>) {
    let plan = best.plan();
    let replayed = check(plan.step(), plan).unwrap().with_deadline(plan.deadline()).unwrap();
    assert_eq!(objective(&replayed), Some(best.objective()));
    assert!(best.objective().is_finite() && best.bound() <= best.objective(), "{best}");
}

fn plan_everything(number: &[f64]) -> Result<(), Error> {
    let profile = |at: usize| {
        Profile::from_hertz_seconds_and_joules([
            (2.0, number[at], number[at + 1]),
            (1.0, number[at + 2], number[at + 3]),
        ])
    };
    let whole = Stage::of_forward(profile(0)?)
        .with_backward(profile(2)?)
        .with_memory_after_forward(number[8]);
    let split =
        Stage::of_forward(profile(4)?).with_input_gradient(0.0).with_weight_gradient(profile(1)?);
    let split = split.with_memory_after_forward(number[9]).with_load_seconds(number[10]);
    let gpu = Gpu::default().with_idle_watts(number[11]);
    let gpus = [
        gpu.clone().with_memory_limit(2.0 * (number[8] + number[9]) + number[12]),
        gpu.with_slowdown(number[13]),
    ];
    let cluster = Cluster::looped(gpus, 2)?.with_link_seconds(number[14])?;
    let stages = [whole.clone(), split.clone(), split, whole];
    let (step, budget) =
        (Step::new(stages.clone(), &cluster, 3)?, Budget::default().with_work_limit(300_000));
    let shortest = min_makespan(&step, &budget)?;
    assert_checked(&shortest, |plan| Some(plan.makespan()));
    let first = min_makespan(&step, &Budget::default().with_work_limit(0))?;
    assert_checked(
        &min_energy(&step, 1.2 * first.objective(), &Budget::default().with_work_limit(3_000_000))?,
        Plan::joules,
    );
    energy_curve(&step, &budget)?
        .solutions()
        .iter()
        .for_each(|point| assert_checked(point, Plan::joules));
    let cut =
        cut_layers(&Layers::new(stages.into_iter().cycle().take(6))?, &cluster, 3, None, &budget)?;
    assert_eq!(check(cut.plan().plan().step(), cut.plan().plan())?.makespan(), cut.objective());
    Ok(())
}

proptest! {
    #![proptest_config(cases(60))]

    #[test]
    fn extreme_numbers(number in numbers()) {
        if let Err(error) = plan_everything(&number) {
            let message = error.to_string();
            assert!(["choose units", "above 0", "no work is free", "memory limit"].iter().any(|cause| message.contains(cause)), "{message}");
        }
    }
}

#[test]
fn the_samples_are_valid_before_the_damage() -> Result<(), io::Error> {
    assert_eq!(
        (io::parse_layers(LAYERS)?.count(), io::parse_profiled_stages(PROFILE)?.len()),
        (10, 2)
    );
    Ok(())
}

proptest! {
    #![proptest_config(cases(300))]

    #[test]
    fn damaged_tables(step in damaged(STEP), layers in damaged(LAYERS), profile in damaged(PROFILE)) {
        assert_sound(io::parse_step(&step, None), |step| step.microbatches() > 0);
        assert_sound(io::parse_layers(&layers), |layers| layers.count() > 0);
        assert_sound(io::parse_profiled_stages(&profile), |stages| !stages.is_empty());
    }

    #[test]
    fn damaged_orders(text in damaged(ORDER)) {
        let step = io::parse_step(STEP, Some(1)).unwrap();
        assert_sound(io::parse_order(&text), |order| check(&step, order).map_or(true, |plan| plan.makespan() > 0.25));
    }
}

/// V-shaped, with tight memory and slow links.
fn large_step(gpus: usize, microbatches: usize) -> Result<Step, Error> {
    let pass = |seconds: f64| {
        Profile::from_hertz_seconds_and_joules([
            (2e9, seconds, 300.0 * seconds),
            (1e9, 1.4 * seconds, 230.0 * seconds),
        ])
    };
    let stage = Stage::of_forward(pass(1.0)?).with_backward(pass(2.0)?).with_assumed_split(0.6)?;
    let cluster = Cluster::v_shaped(vec![
        Gpu::default()
            .with_idle_watts(80.0)
            .with_memory_limit(1.5 * gpus as f64);
        gpus
    ])?;
    Step::new(
        vec![stage.with_memory_after_forward(1.0); 2 * gpus],
        &cluster.with_link_seconds(0.2)?,
        microbatches,
    )
}

#[test]
fn a_raised_cancel_flag_leaves_only_the_first_plan() -> Result<(), Error> {
    let (step, flag) = (large_step(8, 32)?, Arc::new(AtomicBool::new(true)));
    let cancelled = Budget::default().without_work_limit().with_cancel_flag(flag);
    let first = min_makespan(&step, &cancelled)?;
    assert_eq!(first.plan(), min_makespan(&step, &Budget::default().with_work_limit(0))?.plan());
    assert_eq!(
        min_energy(&step, 2.0 * first.objective(), &cancelled)?.stop_reason(),
        loadplan::StopReason::Cancelled
    );
    assert_eq!(energy_curve(&step, &cancelled)?.points().len(), 1);
    let layers = Layers::new(vec![step.stages()[0].clone(); 40])?;
    assert_eq!(
        cut_layers(&layers, step.cluster(), 32, None, &cancelled)?.stop_reason(),
        loadplan::StopReason::Cancelled
    );
    Ok(())
}

#[test]
#[ignore = "takes seconds"]
fn large_jobs() -> Result<(), Error> {
    let (step, budget) = (large_step(64, 1_280)?, Budget::default());
    let shortest = min_makespan(&step, &budget)?;
    assert_checked(&shortest, |plan| Some(plan.makespan()));
    assert!(shortest.gap() < 0.1, "{shortest}");
    assert_eq!(io::parse_order(&shortest.plan().order().to_csv()).unwrap().by_gpu().len(), 64);
    let cheapest = min_energy(&step, 1.2 * shortest.objective(), &budget)?;
    assert_checked(&cheapest, Plan::joules);
    assert!(cheapest.gap() < 0.2, "{cheapest}");

    let layers = Layers::new(
        (0..1_000).map(|layer| Stage::of_forward(1.0 + f64::from(layer % 7)).with_backward(8.0)),
    )?;
    let cluster = Cluster::one_stage_each(
        (0..64).map(|gpu| Gpu::default().with_slowdown(1.0 + f64::from(gpu % 3))),
    )?;
    let cut = cut_layers(&layers, &cluster, 256, Some(Baseline::OneForwardOneBackward), &budget)?;
    assert!(cut.gap() < 0.15, "{cut}");
    Ok(())
}
