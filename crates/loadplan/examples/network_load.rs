//! Chapter 8 of Rizvandi 2013 on Spark's logs: models the load of a shuffle by the numbers of mappers and
//! reducers, and prints the four measures of Table 8-1 for the thesis's cubic and for `fit`.

mod support;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use loadplan::io::{read_spark_log, spark_shuffle_runs};
use loadplan::perfmodel::published::Polynomial;
use loadplan::perfmodel::{Runs, fit};
use support::Outcome;

/// Models the bytes that a job shuffles
#[derive(Parser)]
struct Options {
    /// Event logs of one job at several numbers of mappers and reducers, as from benches/peers/spark_jobs.py
    #[arg(required = true)]
    logs: Vec<PathBuf>,
    /// How many of the last runs are kept from the models, to test them
    #[arg(long, default_value = "30")]
    test_runs: usize,
}

fn main() -> ExitCode {
    support::exit_code(run(&Options::parse()))
}

fn run(options: &Options) -> Outcome {
    let logs = options.logs.iter().map(read_spark_log).collect::<Result<Vec<_>, _>>()?;
    let all = spark_shuffle_runs(&logs)?;
    let mut training = Vec::from_iter(all.iter());
    let first_test = training
        .len()
        .checked_sub(options.test_runs)
        .ok_or("there are fewer runs than --test-runs")?;
    let test = Runs::new(all.target(), training.split_off(first_test))?;
    let training = Runs::new(all.target(), training)?;
    println!("trained on {training}\ntested on {test}\n");

    println!("model       RMSE (kB)  MAPE (%)      R²  PRED(25)");
    for (name, model) in
        [("cubic", Polynomial::default().fit(&training)?), ("fit", fit(&training)?)]
    {
        let accuracy = model.accuracy_on(&test)?;
        let (rmse, mape, pred) =
            (accuracy.rmse() / 1e3, 100.0 * accuracy.mape()?, accuracy.pred(25.0)?);
        let r_squared = accuracy.r_squared().map_or("-".into(), |value| format!("{value:.4}"));
        println!("{name:<10}{rmse:>11.2}{mape:>10.3}{r_squared:>8}{pred:>10.2}");
    }
    Ok(())
}
