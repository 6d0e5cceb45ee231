//! Chooses a GPU frequency for each pass of a training step. Draws the plan, and the energy against the step's time.

mod support;

use std::fmt::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use loadplan::Budget;
use loadplan::dvfs::{
    Mapping, Pipeline, Plan, Processor, Profile, Stage, check, energy_curve, min_energy,
};
use loadplan::plot::{Gantt, LineChart, Series};
use support::Outcome;

/// Saves energy in one step of pipeline-parallel training
#[derive(Parser)]
struct Options {
    /// A table of stage, instruction, frequency, time and energy [default: four made-up stages]
    profile: Option<PathBuf>,
    /// The microbatches in one step
    #[arg(long, default_value = "8")]
    microbatches: usize,
    /// 1F1B or GPipe
    #[arg(long, default_value = "1F1B")]
    order: Pipeline,
    /// What a GPU draws while it waits
    #[arg(long, default_value = "80", allow_negative_numbers = true)]
    idle_watts: f64,
    /// The step's time over that at full speed
    #[arg(long, default_value = "1")]
    slowdown: f64,
    #[command(flatten)]
    columns: support::ColumnFlags,
    /// Where to write the Gantt chart
    #[arg(long, default_value = "pipeline_plan.svg")]
    chart: PathBuf,
    /// Where to write the energy against the step's time
    #[arg(long, default_value = "pipeline_curve.svg")]
    curve: PathBuf,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let stages = match &options.profile {
        Some(file) => options.columns.read(|columns| columns.read_stages(file))?,
        None => made_up_stages()?,
    };
    let gpu = Processor::of_kind("stage")
        .with_idle_watts(options.idle_watts)?
        .with_one_frequency_per_task();
    let step = options.order.map(&stages, options.microbatches, &gpu)?;
    let deadline = options.slowdown * step.makespan();
    let best = min_energy(&step, deadline, &Budget::default())?;
    let full = Plan::at_full_speed(&step, deadline)?;
    let joules = check(step.graph(), step.processors(), deadline, best.plan())?.joules();
    println!(
        "{best}\n{:.1}% less than at full speed\n",
        100.0 * (1.0 - joules / full.energy().joules())
    );

    draw(&step, best.plan(), &full, options)?;

    let hertz = best.plan().start_frequencies();
    let mut table = String::from("stage,pass,mhz\n");
    for (stage, order) in step.orders().iter().enumerate() {
        for &pass in order {
            let name = step.graph().tasks()[pass].name().unwrap_or_default();
            writeln!(table, "{stage},{name},{:.0}", hertz[pass] / 1e6)?;
        }
    }
    print!("{table}");
    Ok(())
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
    [0.05, 0.045, 0.052, 0.06]
        .into_iter()
        .map(|seconds| Ok(Stage { forward: pass(seconds)?, backward: pass(2.0 * seconds)? }))
        .collect()
}

fn draw(step: &Mapping, best: &Plan, full: &Plan, options: &Options) -> Outcome {
    let timeline = best.timeline();
    let chart = Gantt::new(&timeline)
        .with_colour_scale(best.frequency_labels())
        .with_deadline(best.deadline());
    chart.with_title(best.to_string()).with_time_label("seconds").save(&options.chart)?;
    let curve = energy_curve(step, &Budget::default().with_target_gap(1e-4))?;
    let point =
        |name, plan: &Plan| Series::points(name, [(plan.deadline(), plan.energy().joules())]);
    let chart = LineChart::new()
        .with_title("Energy against the time of a step")
        .with_x_label("seconds")
        .with_y_label("joules")
        .with_series(Series::line("least possible", curve.points().iter().copied()))
        .with_series(point("this plan", best))
        .with_series(point("full speed", full));
    chart.save(&options.curve)?;
    println!("charts: {} and {}\n", options.chart.display(), options.curve.display());
    Ok(())
}
