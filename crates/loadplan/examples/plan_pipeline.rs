//! Plans one training step, and compares its time and energy with those of 1F1B. Writes the order for PyTorch, the frequency
//! of each pass, and charts.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use loadplan::pipeline::{
    Baseline, Cluster, Gpu, PassKind, Plan, Profile, Stage, Step, check, cut_layers, energy_curve,
    min_energy, min_makespan, scale_frequencies,
};
use loadplan::plot::{Gantt, LineChart, Series};
use loadplan::{Budget, io};
use support::Outcome;

const DEFAULT_MICROBATCHES: usize = 12;

/// Plans one step of pipeline-parallel training
#[derive(Parser)]
struct Options {
    /// A table of stage, instruction, frequency, time and energy [default: four made-up stages]
    #[arg(group = "model")]
    profile: Option<PathBuf>,
    /// In place of a profile, a table of the whole step with plain times: a row for each stage
    #[arg(long, group = "model", conflicts_with_all = ["placement", "link_seconds", "memory", "split", "gpus"])]
    step: Option<PathBuf>,
    /// In place of a profile, a table of layers to cut into stages
    #[arg(long, group = "model", requires = "gpus", conflicts_with = "split")]
    layers: Option<PathBuf>,
    /// The kind of each GPU that the layers are cut for, as in A100,A100,V100
    #[arg(long, value_delimiter = ',', requires = "layers")]
    gpus: Vec<String>,
    /// The microbatches in one step [default: 12, or the column of --step]
    #[arg(long)]
    microbatches: Option<usize>,
    /// How the stages are placed on the GPUs
    #[arg(long, value_enum, default_value = "one-each")]
    placement: Placement,
    /// The delay between two GPUs
    #[arg(long, default_value = "0")]
    link_seconds: f64,
    /// Each GPU's memory. With a profile it counts microbatches, and the default is what 1F1B needs on the first GPU
    #[arg(long)]
    memory: Option<f64>,
    /// Assumes that this share of each whole backward pass is the input gradient, as in 0.6
    #[arg(long)]
    split: Option<f64>,
    /// What a GPU draws while it waits
    #[arg(long, default_value = "80", allow_negative_numbers = true, conflicts_with_all = ["step", "layers"])]
    idle_watts: f64,
    /// The order to compare with: 1F1B, GPipe or interleaved [default: the first of these that the placement allows]
    #[arg(long)]
    order: Option<Baseline>,
    /// Checks your own order, in PyTorch's CSV, and compares with that
    #[arg(long, conflicts_with = "order")]
    check: Option<PathBuf>,
    /// The deadline for energy, over the time of the order that is compared with
    #[arg(long, default_value = "1", conflicts_with_all = ["step", "layers"])]
    slowdown: f64,
    #[command(flatten)]
    columns: support::ColumnFlags,
    /// Where to write the order for PyTorch
    #[arg(long, default_value = "pipeline_order.csv")]
    csv: PathBuf,
    /// Where to write the frequency of each pass
    #[arg(long, default_value = "pipeline_frequencies.csv")]
    frequencies: PathBuf,
    /// Where to write the Gantt chart
    #[arg(long, default_value = "pipeline_plan.svg")]
    chart: PathBuf,
    /// Where to write the energy against the step's time
    #[arg(long, default_value = "pipeline_curve.svg", conflicts_with_all = ["step", "layers"])]
    curve: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Placement {
    /// One stage on each GPU
    OneEach,
    /// Two on each: 0, 1, 2, 0, 1, 2
    Looped,
    /// Two on each: 0, 1, 2, 2, 1, 0
    VShaped,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let budget = Budget::default();
    let step = read_step(options)?.for_pytorch();
    let shortest = min_makespan(&step, &budget)?;
    let rival = rival(&step, options)?;
    if let Some((name, plan)) = &rival {
        print_row(&format!("{name}, full speed"), plan, None);
    }
    print_row("shortest order", shortest.plan(), Some(shortest.gap()));
    if options.step.is_some() || options.layers.is_some() {
        return save(shortest.plan(), rival, options);
    }

    let deadline =
        options.slowdown * rival.as_ref().map_or(shortest.plan(), |(_, plan)| plan).makespan();
    let best = min_energy(&step, deadline, &budget)?;
    let mut scaled_rival = None;
    if let Some((name, plan)) = rival.filter(|(_, plan)| plan.makespan() <= deadline) {
        let scaled = scale_frequencies(&step, plan, deadline, &budget)?;
        print_row(&format!("{name}, best frequencies"), scaled.plan(), Some(scaled.gap()));
        scaled_rival = Some((name, scaled));
    }
    print_row("best order and frequencies", best.plan(), Some(best.gap()));
    if let Some((name, scaled)) = &scaled_rival {
        let saving = 100.0 * (1.0 - best.objective() / scaled.objective());
        println!(
            "\nBy the model, that is {saving:.1}% less energy than {name} at its best frequencies."
        );
    }
    let scaled_rival = scaled_rival.map(|(name, scaled)| (name, scaled.into_plan()));
    fs::write(&options.frequencies, best.plan().frequency_table())?;
    println!("\nfrequencies: {}", options.frequencies.display());
    curve_chart(&step, best.plan(), scaled_rival.as_ref())?.save(&options.curve)?;
    println!("curve: {}", options.curve.display());
    save(best.plan(), scaled_rival, options)
}

fn read_step(options: &Options) -> Outcome<Step> {
    let microbatches = options.microbatches.unwrap_or(DEFAULT_MICROBATCHES);
    match (&options.step, &options.layers) {
        (Some(file), _) => {
            options.columns.read(|columns| columns.read_step(file, options.microbatches))
        }
        (_, Some(file)) => step_of_best_cut(file, microbatches, options),
        _ => step_of_profile(microbatches, options),
    }
}

fn step_of_best_cut(file: &Path, microbatches: usize, options: &Options) -> Outcome<Step> {
    let layers = options.columns.read(|columns| columns.read_layers(file))?;
    let gpu = |kind| options.memory.into_iter().fold(Gpu::of_kind(kind), Gpu::with_memory_limit);
    let cluster = cluster(options.gpus.iter().map(gpu).collect(), options)?;
    let cut = cut_layers(&layers, &cluster, microbatches, None, &Budget::default())?;
    println!("{cut}\n");
    Ok(cut.plan().plan().step().clone())
}

fn step_of_profile(microbatches: usize, options: &Options) -> Outcome<Step> {
    let mut stages = match &options.profile {
        Some(file) => options.columns.read(|columns| columns.read_profiled_stages(file))?,
        None => made_up_stages()?,
    };
    if let Some(share) = options.split.or(options.profile.is_none().then_some(0.6)) {
        println!(
            "assumed: {share} of a whole backward pass is the input gradient, and splitting is free\n"
        );
        for stage in
            stages.iter_mut().filter(|stage| stage.cost(PassKind::WeightGradient).is_none())
        {
            *stage = stage.clone().with_assumed_split(share)?;
        }
    }
    let gpu = Gpu::default()
        .with_idle_watts(options.idle_watts)
        .with_memory_limit(options.memory.unwrap_or(stages.len() as f64));
    let gpus = stages.len().div_ceil(if options.placement == Placement::OneEach { 1 } else { 2 });
    let stages = stages.into_iter().map(|stage| stage.with_memory_after_forward(1.0));
    Ok(Step::new(stages, &cluster(vec![gpu; gpus], options)?, microbatches)?)
}

fn cluster(gpus: Vec<Gpu>, options: &Options) -> Outcome<Cluster> {
    let cluster = match options.placement {
        Placement::OneEach => Cluster::one_stage_each(gpus),
        Placement::Looped => Cluster::looped(gpus, 2),
        Placement::VShaped => Cluster::v_shaped(gpus),
    };
    Ok(cluster?.with_link_seconds(options.link_seconds)?)
}

/// The last stage has the most work, as when it holds the output layer.
fn made_up_stages() -> Outcome<Vec<Stage>> {
    let pass = |seconds: f64| {
        Profile::from_hertz_seconds_and_joules((0..10).map(|step| {
            let speed = 1.0 - 0.05 * f64::from(step);
            let time = seconds * (0.2 + 0.8 / speed);
            (1.4e9 * speed, time, time * (130.0 + 250.0 * speed.powi(3)))
        }))
    };
    let stage = |seconds| Ok(Stage::of_forward(pass(seconds)?).with_backward(pass(2.0 * seconds)?));
    [0.05, 0.045, 0.052, 0.06].into_iter().map(stage).collect()
}

/// The order to compare with, and its name. `None` if none was asked for and no baseline can run.
fn rival(step: &Step, options: &Options) -> Outcome<Option<(String, Plan)>> {
    if let Some(file) = &options.check {
        return Ok(Some(("your order".into(), check(step, io::read_order(file)?)?)));
    }
    if let Some(baseline) = options.order {
        return Ok(Some((baseline.to_string(), baseline.plan(step)?)));
    }
    let baselines = [Baseline::OneForwardOneBackward, Baseline::Interleaved, Baseline::GPipe];
    let found = baselines
        .into_iter()
        .find_map(|baseline| Some((baseline.to_string(), baseline.plan(step).ok()?)));
    if found.is_none() {
        println!("No baseline fits this placement and memory.");
    }
    Ok(found)
}

fn print_row(name: &str, plan: &Plan, gap: Option<f64>) {
    let joules = plan.joules().map_or(String::new(), |joules| format!("{joules:9.1} J"));
    let memory = plan.peak_memory().into_iter().fold(0.0, f64::max);
    let gap = gap.map_or(String::new(), |gap| format!("   gap {:.2}%", 100.0 * gap));
    println!(
        "{name:34} {:>9} {joules}   peak memory {memory}{gap}",
        support::seconds(plan.makespan())
    );
}

fn save(best: &Plan, rival: Option<(String, Plan)>, options: &Options) -> Outcome {
    fs::write(&options.csv, best.order().to_csv())?;
    let plans = [("This plan", best)]
        .into_iter()
        .chain(rival.iter().map(|(name, plan)| (name.as_str(), plan)));
    let timelines =
        Vec::from_iter(plans.map(|(name, plan)| (format!("{name}: {plan}"), plan.timeline())));
    let chart =
        Gantt::stacked(timelines.iter().map(|(heading, timeline)| (heading.as_str(), timeline)));
    chart.with_title("One training step").with_time_label("seconds").save(&options.chart)?;
    println!("order: {}\nchart: {}", options.csv.display(), options.chart.display());
    Ok(())
}

fn curve_chart(step: &Step, best: &Plan, rival: Option<&(String, Plan)>) -> Outcome<LineChart> {
    let curve = energy_curve(step, &Budget::default())?;
    let bounds =
        curve.solutions().iter().map(|solution| (solution.plan().deadline(), solution.bound()));
    let point = |name: &str, plan: &Plan| {
        Series::points(name, plan.joules().map(|joules| (plan.deadline(), joules)))
    };
    let chart = LineChart::new()
        .with_title("Energy against the time of a step")
        .with_x_label("seconds")
        .with_y_label("joules")
        .with_series(Series::line("best plans", curve.points()))
        .with_series(Series::line("bound", bounds))
        .with_series(point("this plan", best));
    Ok(rival.into_iter().fold(chart, |chart, (name, plan)| chart.with_series(point(name, plan))))
}
