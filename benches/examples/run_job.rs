//! Sends the lines of a file to HTTP services, writes the answers in order, and draws the run.

use std::error::Error;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use axum::{Json, Router, routing};
use clap::Parser;
use indicatif::{ProgressBar, ProgressStyle};
use loadplan::dispatch::{Items, Tasks};
use loadplan::plot::Gantt;
use reqwest::{Client, Url};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

const MADE_UP_LINES: u64 = 40_000;

/// Posts batches of lines, as JSON lists of strings, to services that answer with a list of as many values.
/// Writes each value on a line of its own, in the order of the input.
#[derive(Parser)]
struct Options {
    /// A file of lines [default: made-up lines]
    input: Option<PathBuf>,
    /// The services, over plain HTTP [default: three that this program starts on loopback]
    urls: Vec<Url>,
    /// Where to write the answers
    #[arg(long, default_value = "run_job.jsonl")]
    output: PathBuf,
    /// Keeps a journal, so that the same command goes on after the program was killed
    #[arg(long)]
    journal: Option<PathBuf>,
    /// Where to write the Gantt chart
    #[arg(long, default_value = "run_job.svg")]
    chart: PathBuf,
}

#[tokio::main]
async fn main() -> ExitCode {
    let Err(error) = run(Options::parse()).await else { return ExitCode::SUCCESS };
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

async fn run(options: Options) -> Result<(), Box<dyn Error>> {
    let (mut lines, count) = read_lines(&options)?;
    if let Some(journal) = &options.journal {
        lines = lines.with_journal(journal);
    }
    let (urls, client) = if options.urls.is_empty() {
        (start_services().await?, Client::builder().no_proxy().build()?)
    } else {
        (options.urls, Client::new())
    };
    let workers = urls.into_iter().map(|url| {
        let client = client.clone();
        async move |lines: Vec<String>| {
            Ok(client.post(url).json(&lines).send().await?.error_for_status()?.json().await?)
        }
    });

    let template =
        if count.is_some() { "{bar:30} {pos} of {len} lines, {eta} left" } else { "{pos} lines" };
    let bar =
        ProgressBar::new(count.unwrap_or(0)).with_style(ProgressStyle::with_template(template)?);
    let shown = bar.clone();
    let report = Tasks::of_batches(workers)
        .with_progress(move |progress| shown.set_position(progress.done()))
        .write_to(&options.output, lines, |out, answer: Value| writeln!(out, "{answer}"))
        .await?;
    bar.finish_and_clear();

    println!("{report}\nanswers: {}", options.output.display());
    Gantt::new(&report.timeline())
        .with_title("Lines through HTTP services")
        .with_time_label("time (s)")
        .save(&options.chart)?;
    println!("chart: {}", options.chart.display());
    Ok(())
}

/// The lines, and their number unless they come from a pipe.
fn read_lines(options: &Options) -> Result<(Items<'static, String, Value>, Option<u64>), String> {
    let Some(path) = &options.input else {
        let lines = (0..MADE_UP_LINES).map(|number| format!("this is line {number}"));
        return Ok((Items::of(lines), Some(MADE_UP_LINES)));
    };
    let read = || {
        if fs::canonicalize(&options.output)
            .is_ok_and(|output| fs::canonicalize(path).ok() == Some(output))
        {
            return Err(io::Error::other("the answers would overwrite it"));
        }
        let open = || File::open(path).map(BufReader::new);
        let count = || open()?.split(b'\n').try_fold(0, |count, line| line.map(|_| count + 1));
        let count = path.is_file().then(count).transpose()?;
        Ok((Items::reading(open()?.lines()), count))
    };
    read().map_err(|error| format!("{}: {error}", path.display()))
}

/// Three services that answer in capitals. They differ in speed, in how many requests they work on at once, and
/// in the batch above which they say 413. The runner is told none of that.
async fn start_services() -> Result<Vec<Url>, Box<dyn Error>> {
    let mut urls = Vec::new();
    for (micros_per_line, slots, largest_batch) in [(500, 4, 500), (400, 1, 64), (4_000, 8, 2_000)]
    {
        let slots = Arc::new(Semaphore::new(slots));
        let answer = async move |Json(lines): Json<Vec<String>>| {
            if lines.len() > largest_batch {
                return Err(StatusCode::PAYLOAD_TOO_LARGE);
            }
            let _slot = slots.acquire().await;
            tokio::time::sleep(Duration::from_micros(
                10_000 + micros_per_line * lines.len() as u64,
            ))
            .await;
            Ok(Json(Vec::from_iter(lines.iter().map(|line| line.to_uppercase()))))
        };
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        urls.push(format!("http://{}/", listener.local_addr()?).parse()?);
        tokio::spawn(
            axum::serve(listener, Router::new().route("/", routing::post(answer))).into_future(),
        );
    }
    Ok(urls)
}
