//! Reruns the experiments of Berlińska 2011 and Rizvandi 2013, beside our default planners.

mod energy;
mod many_rounds;
mod mapreduce;
mod one_round;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, ValueEnum};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use loadplan::lab::{Experiment, Family, Problem, Report, Scheduler};
use loadplan::plot::LineChart;
use support::Outcome;

/// Prints each table as Markdown, and draws each figure. With `--features parallel` it uses every core.
#[derive(Parser)]
struct Options {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    /// Ten times the instances of the quick setting
    #[arg(long)]
    full: bool,
    /// Where to write the charts
    #[arg(long, default_value = ".")]
    folder: PathBuf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    OneRound,
    ManyRounds,
    Mapreduce,
    Energy,
}

fn main() -> ExitCode {
    let options = Options::parse();
    let chosen = Part::value_variants()
        .iter()
        .filter(|part| options.parts.is_empty() || options.parts.contains(part));
    support::exit_code(chosen.copied().try_for_each(|part| match part {
        Part::OneRound => one_round::run(&options),
        Part::ManyRounds => many_rounds::run(&options),
        Part::Mapreduce => mapreduce::run(&options),
        Part::Energy => energy::run(&options),
    }))
}

/// The seed of every experiment.
const SEED: u64 = 1;

impl Options {
    /// Runs built-in schedulers by name. A failure would skew the means, so it is an error;
    /// but the thesis allows Rnd3 some.
    fn compare<P: Problem>(
        &self,
        family: &Family<P>,
        names: &[impl AsRef<str>],
        count: usize,
    ) -> Outcome<Report> {
        let schedulers = names
            .iter()
            .map(|name| Scheduler::built_in(name.as_ref()))
            .collect::<Result<Vec<_>, _>>()?;
        let experiment =
            Experiment::new(family.clone()).with_schedulers(schedulers).with_seed(SEED);
        #[cfg(feature = "parallel")]
        let experiment = experiment.with_threads(std::thread::available_parallelism()?.get());
        let style = ProgressStyle::with_template("{msg:12} {bar:30} {elapsed}")?;
        let bar = ProgressBar::new(1000).with_style(style).with_message(family.name().to_owned());
        let bar = bar.with_finish(ProgressFinish::AndClear);
        let experiment = experiment.with_count(if self.full { 10 * count } else { count });
        let report = experiment.run_with(|_, share| bar.set_position((1000.0 * share) as u64))?;
        match report
            .summaries()
            .iter()
            .any(|summary| summary.failures() > 0 && summary.scheduler() != "Rnd3")
            || !report.missing_instances().is_empty()
        {
            true => Err(report.to_string().into()),
            false => Ok(report),
        }
    }

    fn save(&self, chart: LineChart, name: &str) -> Outcome {
        Ok(chart.save(self.folder.join(name))?)
    }
}

fn header(title: &str, columns: &[&str]) {
    println!("\n{title}\n\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

fn row(label: impl std::fmt::Display, cells: impl IntoIterator<Item = String>) {
    println!("| {label} | {} |", Vec::from_iter(cells).join(" | "));
}

/// In the order of the instances.
fn objectives(report: &Report, scheduler: &str) -> Vec<f64> {
    report
        .records()
        .iter()
        .filter(|record| record.scheduler() == scheduler)
        .filter_map(|record| record.objective())
        .collect()
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values = Vec::from_iter(values);
    values.iter().sum::<f64>() / values.len() as f64
}
