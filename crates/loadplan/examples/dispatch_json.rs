//! The dispatcher for any language: it reads one JSON event on each line, and answers each with one
//! line. `docs/dispatch.md` has the protocol.

use std::collections::HashMap;
use std::error::Error;
use std::io::{self, BufRead, Write};
use std::ops::Range;

use loadplan::dispatch::{Chunk, Dispatcher, Failure, Job};
use loadplan::fleet::{Fleet, Source, Worker};
use loadplan::star;
use serde::{Deserialize, Serialize};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Unknown fields are refused, so that a misspelt option is not passed over.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase", deny_unknown_fields)]
enum Event {
    Start(Start),
    Done {
        time: f64,
        chunk: u64,
        compute_seconds: f64,
        worker: Option<usize>,
        start: Option<u64>,
        end: Option<u64>,
    },
    Failed {
        time: f64,
        chunk: u64,
        worker: Option<usize>,
        cause: Option<String>,
        because: Option<Reason>,
    },
    Lost {
        time: f64,
        worker: usize,
    },
    Join {
        time: f64,
    },
    Wake {
        time: f64,
    },
    Report {
        time: f64,
    },
}

/// What the caller knows of a failure.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reason {
    BusyFor(f64),
    TooLarge,
    WorkerGone,
    BadRecord(u64),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Start {
    time: f64,
    records: u64,
    workers: Vec<Hint>,
    repeats: Option<bool>,
    most_bad_records: Option<usize>,
    patience: Option<f64>,
    largest_batches: Option<Vec<u64>>,
    preferred_batches: Option<Vec<u64>>,
    bytes_per_record: Option<f64>,
    result_bytes_per_record: Option<f64>,
    sender_bytes_per_second: Option<f64>,
    sender_overhead: Option<f64>,
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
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
    #[serde(skip_serializing_if = "Vec::is_empty")]
    bad_records: Vec<(u64, u64, String)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    records_per_second: Vec<Option<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

struct Run {
    dispatcher: Dispatcher,
    sent: HashMap<u64, Chunk>,
}

fn main() -> io::Result<()> {
    let (mut run, mut output) = (None, io::stdout().lock());
    for line in io::stdin().lock().lines() {
        writeln!(output, "{}", serde_json::to_string(&answer(&mut run, &line?))?)?;
        output.flush()?;
    }
    Ok(())
}

fn answer(run: &mut Option<Run>, line: &str) -> Answer {
    let mut answer = Answer::default();
    answer.error = apply(run, line, &mut answer).err().map(|error| error.to_string());
    if let Some(Run { dispatcher, .. }) = run {
        (answer.wake, answer.complete) = (dispatcher.wake_at(), dispatcher.is_complete());
        if answer.complete {
            let flat =
                |(block, cause): &(Range<u64>, String)| (block.start, block.end, cause.clone());
            answer.bad_records = dispatcher.report().bad_records().iter().map(flat).collect();
        }
    }
    answer
}

fn apply(run: &mut Option<Run>, line: &str, answer: &mut Answer) -> Outcome {
    let event = serde_json::from_str(line)?;
    if let Event::Start(start) = &event {
        let dispatcher = Dispatcher::new(start.job()?, start.workers.len())?;
        *run = Some(Run { dispatcher, sent: HashMap::new() });
    }
    let run = run.as_mut().ok_or("the first event must be `start`")?;
    let time = match event {
        Event::Done { time, chunk, compute_seconds, worker, start, end } => {
            run.check(chunk, worker, start, end)?;
            answer.keep = Some(run.dispatcher.finish(time, chunk, compute_seconds)?);
            run.sent.remove(&chunk);
            time
        }
        Event::Failed { time, chunk, worker, cause, because } => {
            run.check(chunk, worker, None, None)?;
            let cause = cause.unwrap_or_else(|| "no cause given".to_owned());
            let failure = match because {
                Some(Reason::BusyFor(seconds)) => Failure::Busy { seconds },
                Some(Reason::TooLarge) => Failure::TooLarge,
                Some(Reason::WorkerGone) => Failure::WorkerGone(cause),
                Some(Reason::BadRecord(record)) => Failure::BadRecord { record, cause },
                None => Failure::Other(cause),
            };
            run.dispatcher.fail(time, chunk, failure)?;
            run.sent.remove(&chunk);
            time
        }
        Event::Lost { time, worker } => run.dispatcher.lose(time, worker).map(|()| time)?,
        Event::Join { time } => run.dispatcher.join(time, None, None).map(|_| time)?,
        Event::Report { time } => {
            let report = run.dispatcher.report();
            let speed = |index| Some(1.0 / report.worker(index).ok()?.machine().compute_rate());
            answer.records_per_second = (0..report.idle_seconds().len()).map(speed).collect();
            time
        }
        Event::Start(Start { time, .. }) | Event::Wake { time } => time,
    };
    while let Some(chunk) = run.dispatcher.next_chunk(time)? {
        answer.send.push((chunk.worker(), chunk.records().start, chunk.records().end));
        run.sent.insert(chunk.id(), chunk);
    }
    Ok(())
}

impl Run {
    /// Refuses an event that describes its chunk wrongly, as when the caller has miscounted.
    fn check(
        &self,
        id: u64,
        worker: Option<usize>,
        start: Option<u64>,
        end: Option<u64>,
    ) -> Outcome {
        let Some(chunk) = self.sent.get(&id) else { return Ok(()) };
        let (sent_to, records) = (chunk.worker(), chunk.records());
        if worker.is_none_or(|worker| worker == sent_to)
            && start.is_none_or(|start| start == records.start)
            && end.is_none_or(|end| end == records.end)
        {
            return Ok(());
        }
        Err(format!("chunk {id} was sent to worker {sent_to} with the records {records:?}").into())
    }
}

impl Start {
    fn job(&self) -> Outcome<Job> {
        let ratio = match self.result_bytes_per_record {
            Some(bytes) if bytes != 0.0 => bytes / self.bytes("result_bytes_per_record")?,
            _ => 0.0,
        };
        let mut job = Job::new(self.records)
            .skipping_bad_records(self.most_bad_records.unwrap_or(0))
            .with_result_ratio(ratio)
            .with_sender_overhead(self.sender_overhead.unwrap_or(0.0));
        if self.repeats == Some(true) {
            job = job.with_repeats();
        }
        job = self.patience.into_iter().fold(job, Job::with_patience);
        job = self.largest_batches.clone().into_iter().fold(job, Job::with_largest_batches);
        job = self.preferred_batches.clone().into_iter().fold(job, Job::with_preferred_batches);
        if self.workers.iter().all(|hint| *hint == Hint::default()) {
            return Ok(job);
        }
        let workers = self.workers.iter().map(|hint| self.worker(hint));
        let source = match self.sender_bytes_per_second {
            Some(speed) => {
                Source::shared_bytes_per_second(speed / self.bytes("sender_bytes_per_second")?)
            }
            None => Source::Unlimited,
        };
        Ok(job.with_hints(&Fleet::new(workers.collect::<Outcome<Vec<_>>>()?)?.with_source(source)?))
    }

    fn worker(&self, hint: &Hint) -> Outcome<Worker> {
        let speed =
            hint.records_per_second.ok_or("hints need `records_per_second` for every worker")?;
        let transfer_rate = match hint.bytes_per_second {
            Some(speed) => self.bytes("bytes_per_second")? / speed,
            None => 0.0,
        };
        let machine = star::Worker::builder()
            .throughput(speed)
            .latency(hint.latency.unwrap_or(0.0))
            .transfer_rate(transfer_rate);
        Ok(Worker::new(machine.build()?).with_batch_overhead(hint.chunk_overhead.unwrap_or(0.0))?)
    }

    /// The size of a record, without which `field` means nothing.
    fn bytes(&self, field: &str) -> Outcome<f64> {
        let bytes = self.bytes_per_record.filter(|&bytes| bytes > 0.0);
        Ok(bytes.ok_or_else(|| format!("`{field}` needs a `bytes_per_record` above 0"))?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn start(fields: &str) -> String {
        format!(r#"{{"event":"start","time":0,"records":2,{fields}}}"#)
    }

    #[test]
    fn a_field_that_would_be_passed_over_is_refused() {
        for (fields, complaint) in [
            (r#""workers":[{}],"repeat":false"#, "unknown field `repeat`"),
            (r#""workers":[{"memory":10}]"#, "unknown field `memory`"),
            (r#""workers":[{"records_per_second":5},{}]"#, "for every worker"),
            (r#""workers":[{"latency":1}]"#, "for every worker"),
            (r#""workers":[{}],"result_bytes_per_record":8"#, "needs a `bytes_per_record`"),
        ] {
            assert!(answer(&mut None, &start(fields)).error.unwrap().contains(complaint));
        }
        let mut run = None;
        answer(&mut run, &start(r#""workers":[{}]"#));
        for (event, complaint) in [
            (r#"{"event":"join","time":1,"memory":10}"#, "unknown field `memory`"),
            (r#"{"event":"failed","time":1,"chunk":0,"worker":1}"#, "sent to worker 0"),
        ] {
            assert!(answer(&mut run, event).error.unwrap().contains(complaint));
        }
    }

    #[test]
    fn repeats_are_off_unless_asked_for() {
        for (option, is_repeated) in [("", false), (r#","repeats":true"#, true)] {
            let (mut run, hint) = (None, r#"{"records_per_second":1}"#);
            answer(&mut run, &start(&format!(r#""workers":[{hint},{hint}]{option}"#)));
            answer(&mut run, r#"{"event":"done","time":1,"chunk":0,"compute_seconds":1}"#);
            let later = answer(&mut run, r#"{"event":"wake","time":100}"#);
            assert_eq!(!later.send.is_empty(), is_repeated);
        }
    }
}
