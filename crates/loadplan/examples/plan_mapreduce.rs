//! Plans the reference system of Berlińska 2011, section 4.5, by every method. Draws its speed-up
//! curves, and the Gantt chart of a small chain.

mod support;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use loadplan::Budget;
use loadplan::mapreduce::generate::{reference_chain, reference_system};
use loadplan::mapreduce::{
    Job, Mappers, Network, Plan, Reducers, Split, check, min_makespan, published,
};
use loadplan::plot::{Gantt, LineChart, Series};
use support::{Outcome, compared, seconds};

/// Plans a petabyte on 1,000 mappers and 100 reducers.
#[derive(Parser)]
struct Options {
    /// The most transfers at once
    #[arg(long, default_value = "10")]
    channels: usize,
    /// Where to write the speed-up curves
    #[arg(long, default_value = "mapreduce_speedup.svg")]
    curves: PathBuf,
    /// Where to write the Gantt chart
    #[arg(long, default_value = "mapreduce_chain.svg")]
    chart: PathBuf,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let job = reference_system(options.channels)?;
    compare_methods(&job)?;
    draw_speedups(&job, &options.curves)?;
    draw_chain(&options.chart)?;
    println!("\ncharts: {} and {}", options.curves.display(), options.chart.display());
    Ok(())
}

fn compare_methods(job: &Job) -> Outcome {
    let best = min_makespan(job, &support::with_progress_bar(Budget::default())?)?;
    let (makespan, phases) = (check(job, best.plan())?, best.plan().phases());
    println!("{job}\nmakespan   {}, gap {:.2}%", seconds(makespan), 100.0 * best.gap());
    for (name, time) in [
        ("start-up", phases.startup()),
        ("mapping", phases.mapping()),
        ("transfer", phases.transfer()),
        ("reducing", phases.reducing()),
    ] {
        println!("{name:<10} {} ({:.2}%)", seconds(time), 100.0 * time / makespan);
    }

    let ours = best.plan().layer_ends()[0];
    println!("\nthe shuffle ends at\nmin_makespan     {}", seconds(ours));
    let first = published::first_method(job)?;
    let warning = if first.breaks_channel_limit() { ", but breaks the channel limit" } else { "" };
    for (name, plan, warning) in [
        ("first method", first.into_plan(), warning),
        ("second method", published::second_method(job)?, ""),
        ("layer by layer", published::layer_by_layer(job)?, ""),
        ("equal split", Plan::new(job, &Split::equal(job))?, ""),
    ] {
        println!("{name:<16} {}{warning}", compared(plan.layer_ends()[0], ours));
    }
    Ok(())
}

fn draw_speedups(reference: &Job, file: &Path) -> Outcome {
    let rate = reference.mappers().rates().next().ok_or("no mappers")?;
    let time = |mappers: usize, reducers: usize| -> Outcome<f64> {
        let mappers = Mappers::equal(mappers, rate).with_startup(1.0).with_output_ratio(0.1);
        let layer = Reducers::new(reducers, 1e-7).with_startup(1e-2);
        let job = Job::new(reference.load(), mappers, [layer], *reference.network())?;
        Ok(min_makespan(&job, &Budget::default())?.objective())
    };
    let alone = time(1, 1)?;
    let mut chart = LineChart::new()
        .with_title("Speed-up over one mapper and one reducer")
        .with_x_label("mappers")
        .with_y_label("speed-up")
        .with_log_x()
        .with_log_y();
    for reducers in [10_000, 1_000, 100, 10] {
        let counts = (0..=14).map(|power| 1 << power);
        let points = counts.map(|mappers| Ok((mappers as f64, alone / time(mappers, reducers)?)));
        let points = points.collect::<Outcome<Vec<_>>>()?;
        chart = chart.with_series(Series::line(format!("{reducers} reducers"), points));
    }
    Ok(chart.save(file)?)
}

fn draw_chain(file: &Path) -> Outcome {
    let job = reference_chain(4, Network::new(3e-6).with_channels(2))?;
    let best = min_makespan(&job, &Budget::default())?;
    let timeline = best.plan().timeline();
    let chart = Gantt::new(&timeline).with_title(format!("{job}, with 2 channels"));
    Ok(chart.with_time_label("seconds").save(file)?)
}
