//! The dispatcher for any language: it reads one JSON event on each line, and answers each with one
//! line. `docs/dispatch.md` has the protocol.

mod support;

use std::io::{BufRead, Write};
use std::process::ExitCode;

use loadplan::dispatch::{Dispatcher, Job};
use loadplan::fleet::{Fleet, Worker};
use loadplan::star;
use serde::{Deserialize, Serialize};
use support::Outcome;

#[derive(Deserialize)]
struct Timed {
    time: f64,
    #[serde(flatten)]
    event: Event,
}

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase")]
enum Event {
    Start(Start),
    Done { chunk: u64, compute_seconds: f64 },
    Failed { chunk: u64, cause: Option<String> },
    Lost { worker: usize },
    Join,
    Wake,
}

#[derive(Deserialize)]
struct Start {
    records: u64,
    workers: Vec<Hint>,
    repeats: Option<bool>,
    bytes_per_record: Option<f64>,
    result_bytes_per_record: Option<f64>,
    sender_overhead: Option<f64>,
}

#[derive(Deserialize)]
struct Hint {
    records_per_second: Option<f64>,
    bytes_per_second: Option<f64>,
    latency: Option<f64>,
    chunk_overhead: Option<f64>,
}

#[derive(Default, Serialize)]
struct Answer {
    send: Vec<(usize, u64, u64)>,
    wake: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    keep: Option<bool>,
    complete: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

fn main() -> ExitCode {
    support::exit_code(serve())
}

fn serve() -> Outcome {
    let (mut dispatcher, mut output) = (None, std::io::stdout().lock());
    for line in std::io::stdin().lock().lines() {
        let mut answer = Answer::default();
        answer.error =
            respond(&mut dispatcher, &line?, &mut answer).err().map(|error| error.to_string());
        answer.wake = dispatcher.as_ref().and_then(Dispatcher::wake_at);
        answer.complete = dispatcher.as_ref().is_some_and(Dispatcher::is_complete);
        writeln!(output, "{}", serde_json::to_string(&answer)?)?;
        output.flush()?;
    }
    Ok(())
}

fn respond(dispatcher: &mut Option<Dispatcher>, line: &str, answer: &mut Answer) -> Outcome {
    let Timed { time, event } = serde_json::from_str(line)?;
    if let Event::Start(start) = &event {
        *dispatcher = Some(Dispatcher::new(job(start)?, start.workers.len())?);
    }
    let dispatcher = dispatcher.as_mut().ok_or("the first event must be `start`")?;
    match event {
        Event::Done { chunk, compute_seconds } => {
            answer.keep = Some(dispatcher.finish(time, chunk, compute_seconds)?);
        }
        Event::Failed { chunk, cause } => {
            dispatcher.fail(time, chunk, cause.as_deref().unwrap_or("no cause given"))?;
        }
        Event::Lost { worker } => dispatcher.lose(time, worker)?,
        Event::Join => _ = dispatcher.join(time, None, None)?,
        Event::Start(_) | Event::Wake => {}
    }
    while let Some(chunk) = dispatcher.next_chunk(time)? {
        answer.send.push((chunk.worker(), chunk.records().start, chunk.records().end));
    }
    Ok(())
}

fn job(start: &Start) -> Outcome<Job> {
    let bytes = start.bytes_per_record.unwrap_or(0.0);
    let ratio =
        if bytes > 0.0 { start.result_bytes_per_record.unwrap_or(0.0) / bytes } else { 0.0 };
    let job = Job::new(start.records)
        .with_result_ratio(ratio)
        .with_sender_overhead(start.sender_overhead.unwrap_or(0.0));
    let job = if start.repeats.unwrap_or(true) { job.with_repeats() } else { job };
    let hinted = |hint: &Hint| {
        let machine = star::Worker::builder()
            .throughput(hint.records_per_second?)
            .latency(hint.latency.unwrap_or(0.0))
            .transfer_rate(hint.bytes_per_second.map_or(0.0, |speed| bytes / speed));
        Some(machine.build().and_then(|machine| {
            Worker::new(machine).with_compute_startup(hint.chunk_overhead.unwrap_or(0.0))
        }))
    };
    Ok(match start.workers.iter().map(hinted).collect::<Option<Result<Vec<_>, _>>>() {
        Some(workers) => job.with_hints(&Fleet::new(workers?)?),
        None => job,
    })
}
