use loadplan_core::StopReason;
use loadplan_pipeline::PassKind::{InputGradient, WeightGradient};
use loadplan_pipeline::{Baseline, Budget, Cluster, Gpu, Stage, Step, check, min_makespan};

use crate::brute_force::least_makespan;
use crate::support::{
    Dice, PLACEMENTS, assert_close, cancelled, equal_stages, is_at_most, rounds_of, short_rounds,
};

#[test]
fn tiny_steps_get_the_optimum_and_its_proof() {
    let shapes: [(&[usize], usize); 8] = [
        (&[0], 3),
        (&[0, 0], 2),
        (&[0, 1], 3),
        (&[0, 1], 2),
        (&[0, 1, 2], 2),
        (&[0, 1, 0], 2),
        (&[0, 1, 1, 0], 2),
        (&[0, 1, 0, 1], 2),
    ];
    for seed in 0..160 {
        let (placement, microbatches) = shapes[seed as usize % shapes.len()];
        let step = Dice::new(seed).step(placement, microbatches, false);
        let best = min_makespan(&step, &rounds_of(10_000_000)).unwrap();
        assert!(best.is_optimal(), "seed {seed}: {best}");
        assert_close(best.objective(), least_makespan(&step, best.objective()));
    }
}

#[test]
fn no_baseline_that_fits_is_shorter_on_any_budget() {
    let mut compared = 0;
    for seed in 0..120 {
        let mut dice = Dice::new(seed);
        let (placement, microbatches) = (dice.pick(&PLACEMENTS), dice.pick(&[1, 2, 3, 5, 7, 12]));
        let step = dice.step(placement, microbatches, seed % 2 == 0);
        let first = min_makespan(&step, &Budget::default().with_work_limit(0)).unwrap();
        for baseline in Baseline::all().filter_map(|baseline| baseline.plan(&step).ok()) {
            assert!(is_at_most(first.objective(), baseline.makespan()), "seed {seed}");
            compared += 1;
        }
    }
    assert!(compared > 80);
}

#[test]
fn more_budget_gives_a_plan_and_a_bound_that_are_no_worse() {
    for seed in 0..30 {
        let mut dice = Dice::new(seed);
        let (placement, microbatches) = (dice.pick(&PLACEMENTS), dice.pick(&[3, 5, 8]));
        let step = dice.step(placement, microbatches, false);
        let [small, middle, large] = [30_000, 400_000, 2_500_000]
            .map(|steps| min_makespan(&step, &short_rounds().with_work_limit(steps)).unwrap());
        for (less, more) in [(&small, &middle), (&middle, &large)] {
            assert!(
                is_at_most(more.objective(), less.objective())
                    && is_at_most(less.bound(), more.bound()),
                "seed {seed}"
            );
        }
        assert_eq!(&check(&step, large.plan()).unwrap(), large.plan());
    }
}

fn unit_stage() -> Stage {
    let stage = Stage::of_forward(1.0).with_input_gradient(1.0).with_weight_gradient(1.0);
    stage.with_memory_after_forward(1.0).with_memory_after_input_gradient(0.5)
}

#[test]
fn equal_split_stages_lose_only_the_first_microbatchs_way_down() {
    let plain = equal_stages(unit_stage(), Gpu::default().with_memory_limit(16.0), 8, 24);
    let cluster = Cluster::v_shaped(vec![Gpu::default().with_memory_limit(8.0); 4]).unwrap();
    let v_shaped = Step::new(vec![unit_stage(); 8], &cluster, 12).unwrap();
    for (step, makespan) in [(plain, 7.0 + 72.0), (v_shaped, 3.0 + 72.0)] {
        let best = min_makespan(&step, &Budget::default()).unwrap();
        assert!(best.is_optimal());
        assert_eq!(best.objective(), makespan);
    }
}

#[test]
fn room_for_one_microbatch_runs_them_one_by_one() {
    let step = equal_stages(unit_stage(), Gpu::default().with_memory_limit(1.0), 4, 5);
    let best = min_makespan(&step, &Budget::default()).unwrap();
    assert!(best.is_optimal());
    assert_eq!(best.objective(), 5.0 * 9.0);
}

#[test]
fn a_change_of_units_only_rescales_the_answer() {
    let makespan_in = |unit: f64| {
        let stage = |size: f64| {
            Stage::of_forward(size * unit)
                .with_backward(2.0 * size * unit)
                .with_memory_after_forward(unit)
        };
        let cluster =
            Cluster::v_shaped(vec![Gpu::default().with_memory_limit(3.0 * unit); 2]).unwrap();
        let step = Step::new(
            [1.0, 2.0, 1.5, 1.0].map(stage),
            &cluster.with_link_seconds(0.5 * unit).unwrap(),
            4,
        )
        .unwrap();
        min_makespan(&step, &Budget::default()).unwrap().objective() / unit
    };
    [1e-40, 0.1, 1e40]
        .into_iter()
        .for_each(|unit| assert_close(makespan_in(unit), makespan_in(1.0)));
}

#[test]
fn a_step_that_takes_no_time_has_a_plan() {
    let stage = Stage::of_forward(0.0)
        .with_input_gradient(0.0)
        .with_weight_gradient(0.0)
        .with_memory_after_forward(1.0);
    let best = min_makespan(
        &equal_stages(stage, Gpu::default().with_memory_limit(2.0), 3, 4),
        &Budget::default(),
    )
    .unwrap();
    assert!(best.is_optimal() && best.objective() == 0.0);
}

#[test]
fn a_cancelled_search_still_gives_a_plan() {
    let step = Dice::new(3).step(&[0, 1, 2, 3, 3, 2, 1, 0], 40, false);
    let best = min_makespan(&step, &cancelled()).unwrap();
    assert!(best.is_optimal() || best.stop_reason() == StopReason::Cancelled);
    check(&step, best.plan()).unwrap();
}

/// PyTorch frees a microbatch of the first stage only at its weight gradient, whatever the stage's own figures say.
#[test]
fn a_plan_for_pytorch_holds_the_first_stages_microbatches_until_their_weight_gradients() {
    let step = equal_stages(unit_stage(), Gpu::default().with_memory_limit(3.0), 4, 8);
    let most_held = |step: &Step| {
        let best = min_makespan(step, &short_rounds()).unwrap();
        let held = best
            .plan()
            .order()
            .to_csv()
            .lines()
            .next()
            .unwrap()
            .chars()
            .scan(0, |held, letter| {
                *held += i32::from(letter == 'F') - i32::from(letter == 'W');
                Some(*held)
            })
            .max();
        held.unwrap()
    };
    assert!(most_held(&step) > 3);
    let for_pytorch = step.clone().for_pytorch();
    assert_eq!(most_held(&for_pytorch), 3);
    let first = &for_pytorch.stages()[0];
    assert_eq!(first.cost(InputGradient), Some(0.0.into()));
    assert_eq!(first.cost(WeightGradient), Some(2.0.into()));
    assert_eq!(for_pytorch.stages()[1..], step.stages()[1..]);
    assert_eq!(for_pytorch.clone().for_pytorch(), for_pytorch);
}
