//! The `pipeline.*` rows, on `pipelines` in the data folder; and made-up steps of any size.

use std::path::PathBuf;

use loadplan::Budget;
use loadplan::io::Columns;
use loadplan::pipeline::{
    Baseline, Cluster, Error, Gpu, Profile, Stage, Step, check, cut_layers, min_energy,
    min_makespan,
};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::timing::{mean, median, seconds};
use crate::{Measure, Outcome, Target, data, ensure, ensure_close};

pub(crate) const MEASURES: &[Measure] = &[
    ("pipeline.over_zero_bubble", Target::AtMost(1.0), over_zero_bubble),
    ("pipeline.mean_gap", Target::AtMost(0.01), mean_gap),
    ("pipeline.energy", Target::AtMost(0.8), energy),
    ("pipeline.step_error", Target::AtMost(0.02), step_error),
    ("pipeline.cuts", Target::AtMost(1.001), cuts),
];

/// The share of a backward pass that the data assumes to be the input gradient.
const INPUT_SHARE: f64 = 0.6;

/// The share of a microbatch's memory that is left after its input gradient, as in the data's orders for these profiles.
const KEPT_SHARE: f64 = 131_072.0 / 303_104.0;

fn file(name: &str) -> Outcome<PathBuf> {
    Ok(data("pipelines")?.join(name))
}

fn rows<Row: DeserializeOwned>(name: &str) -> Outcome<Vec<Row>> {
    Ok(csv::Reader::from_path(file(name)?)?.deserialize().collect::<Result<_, _>>()?)
}

/// For each case of `orders.csv`: our makespan over Zero Bubble's if that has one, and our gap.
fn orders() -> Outcome<Vec<(Option<f64>, f64)>> {
    #[derive(Deserialize)]
    struct Expected {
        case: String,
        one_f_one_b_us: Option<f64>,
        zero_bubble_us: Option<f64>,
    }
    let mut results = Vec::new();
    for Expected { case, one_f_one_b_us, zero_bubble_us } in rows("orders_expected.csv")? {
        let step =
            Columns::default().only_rows("case", &case).read_step(file("orders.csv")?, None)?;
        if let (Ok(plan), Some(expected)) =
            (Baseline::OneForwardOneBackward.plan(&step), one_f_one_b_us)
        {
            ensure_close(1e6 * plan.makespan(), expected)?;
        }
        let (best, time) = seconds(|| min_makespan(&step, &Budget::default()));
        let best = best?;
        // Every time in the data is a whole number of microseconds, and so is every makespan.
        let microseconds = (1e6 * check(&step, best.plan())?.makespan()).round();
        let ratio = zero_bubble_us.map(|theirs| microseconds / theirs);
        eprintln!(
            "  {case}: {:.4} of Zero Bubble, gap {:.2}%, {time:.2} s",
            ratio.unwrap_or(f64::NAN),
            100.0 * best.gap()
        );
        results.push((ratio, best.gap()));
    }
    Ok(results)
}

fn over_zero_bubble() -> Outcome<f64> {
    Ok(orders()?.into_iter().filter_map(|(ratio, _)| ratio).fold(0.0, f64::max))
}

fn mean_gap() -> Outcome<f64> {
    Ok(mean(&Vec::from_iter(orders()?.into_iter().map(|(_, gap)| gap))))
}

/// Our plans keep one frequency for each pass, while the data's 1F1B may mix two.
fn energy() -> Outcome<f64> {
    #[derive(Deserialize)]
    struct Expected {
        profile: String,
        one_f_one_b_joules: f64,
    }
    let mut ratios = Vec::new();
    for Expected { profile, one_f_one_b_joules } in rows("order_and_energy.csv")? {
        let split = |stage: Stage| {
            let stage =
                stage.with_memory_after_forward(1.0).with_memory_after_input_gradient(KEPT_SHARE);
            stage.with_assumed_split(INPUT_SHARE)
        };
        let stages = loadplan::io::read_profiled_stages(file(&format!("{profile}_bf16.csv"))?)?;
        let stages = stages.into_iter().map(split).collect::<Result<Vec<_>, _>>()?;
        let idle_watts = if profile.contains("a100") { 83.64 } else { 70.38 };
        let gpu = Gpu::default().with_idle_watts(idle_watts).with_memory_limit(stages.len() as f64);
        let step =
            Step::new(stages.clone(), &Cluster::one_stage_each(vec![gpu; stages.len()])?, 24)?;
        let deadline = Baseline::OneForwardOneBackward.plan(&step)?.makespan();
        let (best, time) = seconds(|| min_energy(&step, deadline, &Budget::default()));
        let best = best?;
        let joules = check(&step, best.plan())?
            .with_deadline(deadline)?
            .joules()
            .ok_or("the energy is unknown")?;
        let [ratio, bound] = [joules, best.bound()].map(|joules| joules / one_f_one_b_joules);
        eprintln!("  {profile}: {ratio:.4} of 1F1B, and no plan is below {bound:.4}; {time:.2} s");
        ratios.push(ratio);
    }
    Ok(mean(&ratios))
}

fn step_error() -> Outcome<f64> {
    #[derive(Deserialize)]
    struct Measured {
        gpu: String,
        model: String,
        stage: usize,
        measured_step_seconds: f64,
    }
    let mut errors = Vec::new();
    for Measured { gpu, model, measured_step_seconds, .. } in
        rows::<Measured>("measured_steps.csv")?.into_iter().filter(|row| row.stage == 0)
    {
        let columns = Columns::default().only_rows("gpu", &gpu).only_rows("model", &model);
        let step = columns
            .without("gpu")
            .without("measured_step_seconds")
            .read_step(file("measured_steps.csv")?, None)?;
        let error =
            Baseline::OneForwardOneBackward.plan(&step)?.makespan() / measured_step_seconds - 1.0;
        eprintln!("  {model} on {gpu}: {:+.1}%", 100.0 * error);
        errors.push(error.abs());
    }
    Ok(median(errors))
}

/// The best known cuts are for 1F1B, so ours are too. A free order is shown beside.
fn cuts() -> Outcome<f64> {
    #[derive(Deserialize)]
    struct Expected {
        model: String,
        gpus: String,
        best_known_seconds: f64,
    }
    let mut worst = 0.0_f64;
    for Expected { model, gpus, best_known_seconds } in rows("layers_expected.csv")? {
        let layers =
            Columns::default().only_rows("model", &model).read_layers(file("layers.csv")?)?;
        let cluster = Cluster::one_stage_each(gpus.split(' ').map(Gpu::of_kind))?;
        let best = cut_layers(
            &layers,
            &cluster,
            32,
            Some(Baseline::OneForwardOneBackward),
            &Budget::default(),
        )?;
        let step = layers.step(best.plan().layer_counts(), &cluster, 32)?;
        let ratio = Baseline::OneForwardOneBackward.plan(&step)?.makespan() / best_known_seconds;
        let free = cut_layers(&layers, &cluster, 32, None, &Budget::default())?;
        ensure(free.objective() <= best.objective() * (1.0 + 1e-9), || {
            format!("a free order is worse: {free}")
        })?;
        eprintln!(
            "  {model} on {gpus}: {ratio:.4}, gap {:.2}%; with a free order {:.4}, gap {:.2}%",
            100.0 * best.gap(),
            free.objective() / best_known_seconds,
            100.0 * free.gap()
        );
        worst = worst.max(ratio);
    }
    Ok(worst)
}

/// A split stage with a profile of 40 frequencies, whose size differs from its neighbours' by up to a tenth.
///
/// # Errors
/// Never, as its numbers are valid.
pub fn made_up_stage(index: usize) -> Result<Stage, Error> {
    let size = 1.0 + 0.1 * (index as f64 * 0.618).fract();
    let pass = |seconds: f64| {
        Profile::from_hertz_seconds_and_joules((0..40).map(|step| {
            let speed = 1.0 - 0.0125 * f64::from(step);
            let time = size * seconds * (0.2 + 0.8 / speed);
            (1.4e9 * speed, time, time * (130.0 + 250.0 * speed.powi(3)))
        }))
    };
    let stage =
        Stage::of_forward(pass(0.05)?).with_backward(pass(0.1)?).with_assumed_split(INPUT_SHARE)?;
    Ok(stage.with_memory_after_forward(1.0).with_memory_after_input_gradient(KEPT_SHARE))
}

/// A V-shaped step of [`made_up_stage`]s with slow links and tight memory, which no search finishes early.
///
/// # Errors
/// If the step is past the limits.
pub fn made_up_step(gpus: usize, microbatches: usize) -> Result<Step, Error> {
    let gpu = Gpu::default().with_idle_watts(80.0).with_memory_limit(1.5 * gpus as f64);
    let cluster = Cluster::v_shaped(vec![gpu; gpus])?.with_link_seconds(0.01)?;
    Step::new(
        (0..2 * gpus).map(made_up_stage).collect::<Result<Vec<_>, _>>()?,
        &cluster,
        microbatches,
    )
}
