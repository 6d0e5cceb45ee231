//! Replays the search for the cheapest cluster on a table of runs, and plots the best cost against the trials.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use loadplan::io::RunTable;
use loadplan::perfmodel::{Configuration, Search, TrialResult};
use loadplan::plot::{LineChart, Series};
use support::Outcome;

/// Shows how few trials would have found a job's cheapest cluster
#[derive(Parser)]
struct Options {
    /// A row for each cluster: `machines`, `price_per_hour` of one, `seconds`, and perhaps `completed` [default: made up]
    file: Option<PathBuf>,
    /// In a table of several jobs, the `job` to take
    #[arg(long)]
    job: Option<String>,
    /// The columns that describe a cluster
    #[arg(long, value_delimiter = ',', default_value = "machines,cores,memory_gib")]
    parameters: Vec<String>,
    /// In seconds
    #[arg(long)]
    deadline: Option<f64>,
    /// It picks the first trial
    #[arg(long, default_value = "1")]
    seed: u64,
    /// Where to write the chart
    #[arg(long, default_value = "find_cluster.svg")]
    chart: PathBuf,
}

struct Cluster {
    configuration: Configuration,
    price_per_hour: f64,
    result: TrialResult,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let clusters = clusters(options)?;
    let search = Search::from_prices_per_hour(
        clusters.iter().map(|cluster| (cluster.configuration.clone(), cluster.price_per_hour)),
    )?;
    let mut search = options
        .deadline
        .into_iter()
        .try_fold(search.with_seed(options.seed), Search::with_deadline)?;
    let mut steps = Vec::new();
    while let Some(trial) = search.ask().filter(|trial| trial.is_worthwhile()) {
        let cluster = &clusters[trial.index()];
        let result = match (cluster.result, trial.stop_after()) {
            (TrialResult::Completed(seconds) | TrialResult::Stopped(seconds), Some(limit))
                if seconds > limit =>
            {
                TrialResult::Stopped(limit.ceil())
            }
            (result, _) => result,
        };
        println!("{trial}: {result:?}");
        search.tell(trial.index(), result)?;
        steps.extend(search.best().map(|best| (search.results().len() as f64, best.cost)));
    }
    println!("\n{search}");

    let cost_in_time = |cluster: &Cluster| match cluster.result {
        TrialResult::Completed(seconds)
            if options.deadline.is_none_or(|limit| seconds <= limit) =>
        {
            Some(cluster.price_per_hour * seconds / 3_600.0)
        }
        _ => None,
    };
    let least = clusters
        .iter()
        .filter_map(cost_in_time)
        .reduce(f64::min)
        .ok_or("no run completes in time")?;
    let chart = LineChart::new()
        .with_title(format!("The search among {} clusters", clusters.len()))
        .with_x_label("trials")
        .with_y_label("cost of the job")
        .with_series(Series::line("best so far", steps))
        .with_series(Series::line(
            "cheapest of all",
            [(1.0, least), (search.results().len() as f64, least)],
        ));
    chart.save(&options.chart)?;
    println!("the cheapest of all costs {least:.4}\nchart: {}", options.chart.display());
    Ok(())
}

fn clusters(options: &Options) -> Outcome<Vec<Cluster>> {
    let Some(file) = &options.file else { return Ok(made_up_clusters()) };
    let extra = options.job.iter().map(|_| "job").chain(["price_per_hour"]);
    let columns = options.parameters.iter().map(String::as_str).chain(extra);
    let runs = RunTable::default().with_target("seconds").with_parameters(columns).read(file)?;
    let cluster = |(row, result): (Configuration, TrialResult)| {
        let price = row
            .number("machines")
            .zip(row.number("price_per_hour"))
            .ok_or("`machines` and `price_per_hour` must be numbers")?;
        let described =
            row.iter().filter(|(name, _)| options.parameters.iter().any(|known| known == name));
        Ok(Cluster {
            configuration: described.map(|(name, value)| (name, value.clone())).collect(),
            price_per_hour: price.0 * price.1,
            result,
        })
    };
    runs.results()
        .filter(|run| run.0.category("job") == options.job.as_deref())
        .map(cluster)
        .collect()
}

/// A job that spills to disk below 200 GiB in all, and crashes with a tenth of that.
fn made_up_clusters() -> Vec<Cluster> {
    let kinds = [(2.0, 4.0), (2.0, 16.0), (4.0, 8.0), (4.0, 32.0), (8.0, 16.0), (8.0, 64.0)];
    let cluster = |machines: f64, (cores, memory): (f64, f64)| Cluster {
        configuration: [("machines", machines), ("cores", cores), ("memory_gib", memory)]
            .into_iter()
            .collect(),
        price_per_hour: machines * (0.04 * cores + 0.005 * memory),
        result: match machines * memory {
            ..=20.0 => TrialResult::Failed,
            all => {
                let slowdown = 4.0 - 3.0 * (all / 200.0).min(1.0);
                TrialResult::Completed((60.0 + 20_000.0 * slowdown / (machines * cores)).round())
            }
        },
    };
    [2.0, 4.0, 6.0, 8.0, 12.0, 16.0, 24.0, 32.0]
        .into_iter()
        .flat_map(|machines| kinds.map(|kind| cluster(machines, kind)))
        .collect()
}
