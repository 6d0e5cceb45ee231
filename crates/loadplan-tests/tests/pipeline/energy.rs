use dvfs::{Edge, Processor, Schedule, Spell, Task, TaskGraph};
use loadplan_core::StopReason;
use loadplan_pipeline::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use loadplan_pipeline::{
    Baseline, Budget, Cluster, Cost, Error, Gpu, Pass, Plan, Profile, Shortage, Stage, Step, check,
    energy_curve, min_energy, min_makespan, scale_frequencies,
};

use crate::brute_force::outcomes;
use crate::support::{
    Dice, PLACEMENTS, assert_close, assert_refused, cancelled, equal_stages, is_at_most, rounds_of,
    short_energy_rounds, short_rounds,
};

fn shortest(step: &Step) -> f64 {
    min_makespan(step, &short_rounds()).unwrap().objective()
}

#[test]
fn the_bound_holds_for_every_order_and_the_plan_is_near_the_optimum() {
    let shapes: [(&[usize], usize); 5] =
        [(&[0], 3), (&[0, 1], 2), (&[0, 1, 2], 1), (&[0, 1], 2), (&[0, 1, 0], 1)];
    let mut excess = Vec::new();
    for seed in 0..100 {
        let (mut dice, (placement, microbatches)) =
            (Dice::new(seed), shapes[seed as usize % shapes.len()]);
        let step = dice.step(placement, microbatches, true);
        let deadline = dice.pick(&[1.0, 1.05, 1.2, 1.5, 3.0]) * shortest(&step);
        let idle_watts: f64 = step.cluster().gpus().iter().filter_map(Gpu::idle_watts).sum();
        let least = idle_watts * deadline
            + outcomes(&step, deadline)
                .into_iter()
                .map(|outcome| outcome.1)
                .fold(f64::INFINITY, f64::min);
        let best = min_energy(&step, deadline, &rounds_of(20_000_000)).unwrap();
        assert!(
            is_at_most(best.bound(), least) && is_at_most(least, best.objective()),
            "seed {seed}: {best}, not {least}"
        );
        excess.push(if least > 0.0 { best.objective() / least - 1.0 } else { 0.0 });
    }
    let (worst, optimal) = (
        excess.iter().copied().fold(0.0, f64::max),
        excess.iter().filter(|&&excess| excess < 1e-8).count(),
    );
    assert!(worst < 0.01 && optimal >= 95, "{optimal} are optimal, and the worst is {worst} above");
}

#[test]
fn a_deadline_that_was_rounded_down_gains_from_a_larger_budget_too() {
    for seed in 0..8 {
        let step = Dice::new(seed).step(PLACEMENTS[2], 12, true);
        let deadline = shortest(&step) * (1.0 - 1e-11);
        let one_round = min_energy(&step, deadline, &short_energy_rounds()).unwrap();
        let longer = short_energy_rounds().with_work_limit(20_000_000);
        let longer = min_energy(&step, deadline, &longer).unwrap();
        assert!(is_at_most(longer.objective(), one_round.objective()), "seed {seed}: {longer}");
    }
}

#[test]
fn no_scaled_baseline_uses_less_energy() {
    let mut compared = 0;
    for seed in 0..40 {
        let mut dice = Dice::new(seed);
        let (placement, microbatches) = (dice.pick(&PLACEMENTS), dice.pick(&[2, 3, 5]));
        let step = dice.step(placement, microbatches, true);
        let deadline = dice.pick(&[1.0, 1.2, 1.6]) * shortest(&step);
        let best = min_energy(&step, deadline, &short_energy_rounds()).unwrap();
        assert_close(
            check(&step, best.plan()).unwrap().with_deadline(deadline).unwrap().joules().unwrap(),
            best.objective(),
        );
        for baseline in Baseline::all().filter_map(|baseline| baseline.plan(&step).ok()) {
            if let Ok(scaled) = scale_frequencies(&step, &baseline, deadline, &rounds_of(500_000)) {
                assert!(is_at_most(best.objective(), scaled.objective()), "seed {seed}");
                assert_eq!(scaled.plan().order().to_csv(), baseline.order().to_csv());
                compared += 1;
            }
        }
    }
    assert!(compared > 15);
}

fn profile(seconds: f64) -> Profile {
    let at = |speed: f64| {
        (speed * 1e9, seconds / speed, seconds / speed * (60.0 + 240.0 * speed.powi(3)))
    };
    Profile::from_hertz_seconds_and_joules([1.0, 0.9, 0.8, 0.7, 0.6].map(at)).unwrap()
}

fn whole_stage() -> Stage {
    Stage::of_forward(profile(1.0)).with_backward(profile(2.0)).with_memory_after_forward(1.0)
}

fn gpu() -> Gpu {
    Gpu::default().with_idle_watts(50.0).with_memory_limit(4.0)
}

#[test]
fn a_free_order_saves_much_more_than_scaled_1f1b() {
    let step = equal_stages(whole_stage().with_assumed_split(0.5).unwrap(), gpu(), 4, 8);
    let baseline = Baseline::OneForwardOneBackward.plan(&step).unwrap();
    let scaled = scale_frequencies(&step, &baseline, baseline.makespan(), &short_rounds()).unwrap();
    let best = min_energy(&step, baseline.makespan(), &rounds_of(30_000_000)).unwrap();
    assert!(
        best.objective() < 0.9 * scaled.objective() && best.gap() < 0.1,
        "{best} against {scaled}"
    );
}

#[test]
fn scaling_1f1b_agrees_with_the_pipeline_of_dvfs() {
    let stages = [1.0, 1.3, 0.8]
        .map(|size| dvfs::Stage { forward: profile(size), backward: profile(2.0 * size) });
    let processor =
        Processor::of_kind("GPU").with_idle_watts(50.0).unwrap().with_one_frequency_per_task();
    let mapping = dvfs::Pipeline::OneForwardOneBackward.map(&stages, 4, &processor).unwrap();
    let cluster = Cluster::one_stage_each(vec![Gpu::default().with_idle_watts(50.0); 3]).unwrap();
    let step = Step::new(stages, &cluster, 4).unwrap();
    let (baseline, deadline) =
        (Baseline::OneForwardOneBackward.plan(&step).unwrap(), 1.1 * mapping.makespan());
    assert_close(baseline.makespan(), mapping.makespan());
    let ours = scale_frequencies(&step, baseline, deadline, &Budget::default()).unwrap();
    assert_close(
        ours.bound(),
        dvfs::min_energy(&mapping, deadline, &Budget::default()).unwrap().bound(),
    );
    assert!(ours.gap() < 0.01);
}

/// The joules that the checker of `dvfs` finds for a plan in which every pass has a profile.
fn joules_by_dvfs(plan: &Plan) -> f64 {
    let (step, mut passes) = (plan.step(), Vec::new());
    for (gpu, (order, times)) in plan.order().by_gpu().iter().zip(plan.times()).enumerate() {
        passes.extend(order.iter().zip(times).map(|(&pass, time)| (gpu, pass, time.clone())));
    }
    let task = |pass: &Pass| match step.stages()[pass.stage()].cost(pass.kind()) {
        Some(Cost::Profile(profile)) => Task::of_profile(&profile),
        _ => unreachable!(),
    };
    let feeds = |parent: &Pass, child: &Pass| match (parent.kind(), child.kind()) {
        (Forward, Forward) => parent.stage() + 1 == child.stage(),
        (Forward, _) | (InputGradient, WeightGradient) => parent.stage() == child.stage(),
        (Backward | InputGradient, Backward | InputGradient) => parent.stage() == child.stage() + 1,
        _ => false,
    };
    let pairs =
        (0..passes.len()).flat_map(|parent| (0..passes.len()).map(move |child| (parent, child)));
    let edges = pairs.filter(|&(a, b)| {
        passes[a].1.microbatch() == passes[b].1.microbatch() && feeds(&passes[a].1, &passes[b].1)
    });
    let edges = edges.map(|(parent, child)| {
        Edge::new(parent, child).with_delay_seconds(step.cluster().link_seconds()[0])
    });
    let graph = TaskGraph::new(passes.iter().map(|(_, pass, _)| task(pass)), edges).unwrap();
    let processor = |gpu: &Gpu| {
        let processor =
            Processor::of_kind("GPU").with_idle_watts(gpu.idle_watts().unwrap()).unwrap();
        processor.with_work_per_cycle(1.0 / gpu.slowdown()).unwrap().with_one_frequency_per_task()
    };
    let spells = passes.iter().enumerate().map(|(task, (gpu, pass, time))| {
        Spell::of_task(task)
            .on_processor(*gpu)
            .starting_at(time.start)
            .lasting(time.end - time.start)
            .at_hertz(pass.hertz().unwrap())
    });
    let processors: Vec<_> = step.cluster().gpus().iter().map(processor).collect();
    dvfs::check(&graph, &processors, plan.deadline(), Schedule::new(spells)).unwrap().joules()
}

#[test]
fn the_checker_of_dvfs_finds_the_same_energy() {
    let cluster = Cluster::v_shaped([gpu(), gpu().with_slowdown(1.25)])
        .unwrap()
        .with_link_seconds(0.2)
        .unwrap();
    let split = whole_stage().with_assumed_split(0.6).unwrap();
    let step =
        Step::new([whole_stage(), split.clone(), whole_stage(), split], &cluster, 5).unwrap();
    let best = min_energy(&step, 1.15 * shortest(&step), &short_energy_rounds()).unwrap();
    assert_close(joules_by_dvfs(best.plan()), best.objective());
}

#[test]
fn a_deadline_that_is_too_short_names_one_that_can_be_met() {
    let step = equal_stages(whole_stage(), gpu(), 2, 4);
    let Err(Error::Infeasible(Shortage::Time { makespan, bound, .. })) =
        min_energy(&step, 14.0, &Budget::default())
    else {
        panic!("the step takes 15 s");
    };
    assert_close(bound, 15.0);
    assert_eq!(
        min_energy(&step, makespan, &short_energy_rounds()).unwrap().plan().makespan(),
        15.0
    );
}

#[test]
fn the_curve_runs_from_the_shortest_step_to_the_cheapest_frequencies() {
    let step = equal_stages(whole_stage().with_assumed_split(0.5).unwrap(), gpu(), 3, 5);
    let curve = energy_curve(&step, &short_energy_rounds()).unwrap();
    let above_idle: Vec<_> =
        curve.points().iter().map(|(deadline, joules)| joules - 150.0 * deadline).collect();
    assert!(above_idle.len() == 9 && above_idle.is_sorted_by(|a, b| is_at_most(*b, *a)));
    assert_close(curve.points()[0].0, shortest(&step));
    let last = &curve.solutions()[8];
    assert!(
        last.is_optimal()
            && last.plan().order().by_gpu().concat().iter().all(|pass| pass.hertz() == Some(0.6e9))
    );
    assert!(curve.points().iter().all(|point| curve.cheapest().joules().unwrap() <= point.1));
}

#[test]
fn more_budget_never_uses_more_energy() {
    for seed in 0..8 {
        let step = Dice::new(seed).step(PLACEMENTS[1 + seed as usize % 5], 4, true);
        let deadline =
            1.3 * min_makespan(&step, &Budget::default().with_work_limit(0)).unwrap().objective();
        let joules = [0, 200_000, 900_000, 4_000_000].map(|steps| {
            min_energy(&step, deadline, &short_energy_rounds().with_work_limit(steps))
                .unwrap()
                .objective()
        });
        assert!(joules.is_sorted_by(|a, b| is_at_most(*b, *a)), "seed {seed}: {joules:?}");
    }
}

#[test]
fn a_round_too_short_for_the_flow_still_gives_a_plan_near_the_bound() {
    let step = equal_stages(whole_stage().with_assumed_split(0.5).unwrap(), gpu(), 4, 32);
    let best = min_energy(&step, 1.2 * shortest(&step), &rounds_of(3_000_000)).unwrap();
    assert_close(joules_by_dvfs(best.plan()), best.objective());
    assert!(best.gap() < 0.08, "{best}");
}

#[test]
fn cancelled_scaling_does_not_start_the_flow() {
    let step = equal_stages(whole_stage(), gpu(), 2, 2);
    let full_speed = Baseline::GPipe.plan(&step).unwrap().with_deadline(99.0).unwrap();
    let scaled = scale_frequencies(&step, &full_speed, 99.0, &cancelled()).unwrap();
    assert_eq!((scaled.plan(), scaled.stop_reason()), (&full_speed, StopReason::Cancelled));
}

#[test]
fn a_curve_uses_all_rounds_that_its_budget_allows() {
    let step = equal_stages(whole_stage().with_assumed_split(0.5).unwrap(), gpu(), 3, 6);
    let [few_rounds, many_rounds] = [4_000_000, 40_000_000].map(|limit| {
        let curve = energy_curve(&step, &rounds_of(900_000).with_work_limit(limit)).unwrap();
        curve.points().iter().map(|point| point.1).sum::<f64>()
    });
    assert!(many_rounds < few_rounds, "{many_rounds} against {few_rounds}");
}

#[test]
fn a_curve_on_a_small_budget_spans_all_deadlines_and_says_why_it_stopped() {
    let step = equal_stages(whole_stage().with_assumed_split(0.5).unwrap(), gpu(), 4, 8);
    let least = energy_curve(&step, &short_energy_rounds()).unwrap().cheapest().joules().unwrap();
    for limit in [0, 300_000] {
        let rough = energy_curve(&step, &Budget::default().with_work_limit(limit)).unwrap();
        assert!(rough.points().len() == 9 && rough.points().is_sorted_by_key(|point| point.0));
        assert!(rough.cheapest().joules().unwrap() < 1.05 * least, "{rough} against {least}");
        assert!(rough.to_string().ends_with("(work limit reached)"), "{rough}");
    }
    assert!(energy_curve(&step, &cancelled()).unwrap().to_string().ends_with("(cancelled)"));
}

#[test]
fn profiles_replace_only_the_passes_of_a_step() {
    let split = |input| Stage::of_forward(9.0).with_input_gradient(input).with_weight_gradient(3.0);
    let settings = |stage: Stage| stage.with_memory_after_forward(1.0).with_load_seconds(0.1);
    let cluster = |gpu| Cluster::one_stage_each(vec![gpu; 3])?.with_link_seconds(0.2);
    let timed = [split(0.0), split(1.0), Stage::of_forward(9.0).with_backward(9.0)].map(settings);
    let step =
        Step::new(timed, &cluster(Gpu::default().with_memory_limit(4.0)).unwrap(), 5).unwrap();

    let profiled = Stage::of_forward(profile(1.0)).with_backward(profile(2.0));
    let first =
        Stage::of_forward(profile(1.0)).with_input_gradient(0.0).with_weight_gradient(profile(2.0));
    let expected = [first, profiled.clone().with_assumed_split(0.25).unwrap(), profiled.clone()];
    let expected = Step::new(expected.map(settings), &cluster(gpu()).unwrap(), 5).unwrap();
    let with = |stage: &Stage, count| step.clone().with_profiles(vec![stage.clone(); count], 50.0);
    assert_eq!(with(&profiled, 3).unwrap(), expected);
    assert_refused(with(&profiled, 2), "`the number of profiled stages` is 2");
    assert_refused(with(&whole_stage(), 3), "profiled stage 0: `its memory or loading` is given");
}
