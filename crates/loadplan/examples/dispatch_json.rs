//! The dispatcher for any language: it reads one JSON event on each line, and answers each with one
//! line. `docs/dispatcher.md` has the protocol.

use std::collections::{HashMap, VecDeque};
use std::error::Error;
use std::io::{self, BufRead, Write};
use std::ops::Range;
use std::path::PathBuf;

use loadplan::dispatch::{Backlog, Chunk, Delivery, Dispatcher, Failure, Job};
use loadplan::fleet::{Fleet, Source, Worker};
use loadplan::star;
use serde::{Deserialize, Serialize};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Unknown fields are refused, so that a misspelt option is not passed over.
#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "lowercase", deny_unknown_fields)]
enum Event {
    Start(Box<Start>),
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
    Abandoned {
        time: f64,
        chunk: u64,
    },
    Accepted {
        time: f64,
        start: u64,
        end: u64,
    },
    Read {
        time: f64,
        records: u64,
        last: Option<bool>,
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
    records: Option<u64>,
    open_ended: Option<bool>,
    workers: Vec<Hint>,
    in_order: Option<bool>,
    window: Option<u64>,
    journal: Option<PathBuf>,
    servers: Option<bool>,
    requests_in_flight: Option<Vec<usize>>,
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
    deliver: Vec<(u64, u64)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    done_before: Vec<(u64, u64)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unwanted: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    read_until: Option<u64>,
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
    /// `None` unless the job is in order or has a journal.
    handover: Option<Handover>,
    /// The blocks that were left out, once the run is complete.
    bad_records: Option<Vec<(Range<u64>, String)>>,
}

/// The results themselves stay with the caller, who is told when to pass each on and says when it has.
struct Handover {
    backlog: Backlog<()>,
    delivery: Delivery,
    /// The records that are due and not yet accepted, oldest first, and whether they were skipped as bad.
    due: VecDeque<(Range<u64>, bool)>,
    started_at: f64,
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
    if let Some(Run { dispatcher, bad_records, .. }) = run {
        (answer.wake, answer.complete) = (dispatcher.wake_at(), bad_records.is_some());
        let flat = |(block, cause): &(Range<u64>, String)| (block.start, block.end, cause.clone());
        answer.bad_records = bad_records.iter().flatten().map(flat).collect();
        answer.unwanted = dispatcher.unwanted().collect();
        answer.read_until = dispatcher.is_open_ended().then(|| dispatcher.records_wanted());
    }
    answer
}

fn apply(run: &mut Option<Run>, line: &str, answer: &mut Answer) -> Outcome {
    let event = serde_json::from_str(line)?;
    if let Event::Start(start) = &event {
        let started = run.insert(Run::new(start)?);
        let checkpoint = started.dispatcher.checkpoint();
        answer.done_before = checkpoint.done().iter().map(|done| (done.start, done.end)).collect();
    }
    let run = run.as_mut().ok_or("the first event must be `start`")?;
    let time = match event {
        Event::Done { time, chunk, compute_seconds, worker, start, end } => {
            run.check(chunk, worker, start, end)?;
            let is_kept = run.dispatcher.finish(time, chunk, compute_seconds)?;
            let kept = run.sent.remove(&chunk).filter(|_| is_kept);
            if let (Some(kept), Some(handover)) = (kept, &mut run.handover) {
                handover.backlog.push(kept.records(), ());
            }
            answer.keep = Some(is_kept);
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
        Event::Abandoned { time, chunk } => {
            run.dispatcher.abandon(time, chunk)?;
            run.sent.remove(&chunk);
            time
        }
        Event::Accepted { time, start, end } => {
            let handover =
                run.handover.as_mut().ok_or("`accepted` needs `in_order` or a `journal`")?;
            let is_next = |due: &mut (Range<u64>, bool)| due.0 == (start..end);
            let unexpected =
                || format!("the records {start}..{end} are not the next to be accepted");
            handover
                .delivery
                .accept(handover.due.pop_front_if(is_next).ok_or_else(unexpected)?.0)?;
            time
        }
        Event::Read { time, records, last } => {
            run.dispatcher.supply(time, records)?;
            if last == Some(true) {
                run.dispatcher.end_input(time)?;
            }
            time
        }
        Event::Lost { time, worker } => {
            run.dispatcher.lose(time, worker)?;
            run.sent.retain(|_, chunk| chunk.worker() != worker);
            time
        }
        Event::Join { time } => run.dispatcher.join(time, None, None).map(|_| time)?,
        Event::Report { time } => {
            let report = run.dispatcher.report();
            let speed = |index| Some(1.0 / report.worker(index).ok()?.machine().compute_rate());
            answer.records_per_second = (0..report.idle_seconds().len()).map(speed).collect();
            time
        }
        Event::Start(start) => start.time,
        Event::Wake { time } => time,
    };
    run.hand_over(time, answer)?;
    while let Some(chunk) = run.dispatcher.next_chunk(time)? {
        answer.send.push((chunk.worker(), chunk.records().start, chunk.records().end));
        run.sent.insert(chunk.id(), chunk);
    }
    // A request that has just timed out may have been skipped as bad.
    run.hand_over(time, answer)
}

impl Run {
    fn new(start: &Start) -> Outcome<Self> {
        let mut job = start.job()?;
        let (backlog, delivery) = (Backlog::new(&job), Delivery::open(&mut job, None)?);
        let mut dispatcher = Dispatcher::new(job, start.workers.len())?;
        if let Some(limits) = &start.requests_in_flight {
            if limits.len() != start.workers.len() {
                return Err("`requests_in_flight` needs a number for every worker".into());
            }
            for (worker, &most) in limits.iter().enumerate() {
                dispatcher.set_requests_in_flight(worker, most)?;
            }
        }
        let handover = (dispatcher.is_in_order() || start.journal.is_some()).then(|| Handover {
            backlog,
            delivery,
            due: VecDeque::new(),
            started_at: start.time,
        });
        Ok(Self { dispatcher, sent: HashMap::new(), handover, bad_records: None })
    }

    /// Names the results that have become due, moves the window and the journal on, and notes the end.
    fn hand_over(&mut self, time: f64, answer: &mut Answer) -> Outcome {
        let dispatcher = &mut self.dispatcher;
        if let Some(Handover { backlog, delivery, due, started_at }) = &mut self.handover {
            while let Some((records, result)) = backlog.pop(dispatcher) {
                answer.deliver.extend(result.is_ok().then_some((records.start, records.end)));
                due.push_back((records, result.is_err()));
            }
            while let Some((block, _)) = due.pop_front_if(|(_, is_bad)| *is_bad) {
                delivery.skip(block)?;
            }
            if dispatcher.is_in_order() {
                let until = due.front().map_or(dispatcher.settled_until(), |due| due.0.start);
                dispatcher.consume(time, until)?;
            }
            delivery.tick(time - *started_at)?;
        }
        let is_all_accepted = self.handover.as_ref().is_none_or(|handover| handover.due.is_empty());
        if dispatcher.is_complete() && is_all_accepted && self.bad_records.is_none() {
            let report = match &mut self.handover {
                Some(handover) => handover.delivery.finish(Ok(dispatcher.report()))?,
                None => dispatcher.report(),
            };
            self.bad_records = Some(report.bad_records().to_vec());
        }
        Ok(())
    }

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
        let job = match (self.records, self.open_ended == Some(true)) {
            (Some(records), false) => Job::new(records),
            (None, true) => Job::open_ended(),
            _ => return Err("give either `records` or `open_ended`".into()),
        };
        let mut job = job
            .skipping_bad_records(self.most_bad_records.unwrap_or(0))
            .with_result_ratio(ratio)
            .with_sender_overhead(self.sender_overhead.unwrap_or(0.0));
        job = match self.repeats {
            Some(true) => job.with_repeats(),
            Some(false) => job.without_repeats(),
            None => job,
        };
        job = if self.servers == Some(true) { job.on_servers() } else { job };
        job = if self.in_order == Some(true) { job.in_order() } else { job };
        job = self.window.into_iter().fold(job, Job::with_window);
        job = self.journal.clone().into_iter().fold(job, Job::with_journal);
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
    fn results_are_delivered_in_order_and_a_journal_resumes_after_those_accepted() {
        let journal = std::env::temp_dir().join(format!("dispatch-json-{}", std::process::id()));
        let path = serde_json::to_string(&journal).unwrap();
        let begin = start(&format!(r#""workers":[{{}},{{}}],"in_order":true,"journal":{path}"#));
        let done =
            |chunk| format!(r#"{{"event":"done","time":1,"chunk":{chunk},"compute_seconds":1}}"#);
        let accepted = |start| {
            format!(r#"{{"event":"accepted","time":1,"start":{start},"end":{}}}"#, start + 1)
        };
        let mut run = None;
        assert_eq!(answer(&mut run, &begin).send, [(0, 0, 1), (1, 1, 2)]);
        assert_eq!(answer(&mut run, &done(1)).deliver, []);
        assert_eq!(answer(&mut run, &done(0)).deliver, [(0, 1), (1, 2)]);
        assert!(answer(&mut run, &accepted(1)).error.unwrap().contains("not the next"));
        assert!(!answer(&mut run, &accepted(0)).complete);

        run = None;
        let resumed = answer(&mut run, &begin);
        assert_eq!((resumed.done_before, resumed.send), (vec![(0, 1)], vec![(0, 1, 2)]));
        answer(&mut run, &done(0));
        assert!(answer(&mut run, &accepted(1)).complete);
        std::fs::remove_file(journal).unwrap();
    }

    #[test]
    fn a_stream_is_read_as_far_as_asked_and_sent_to_a_server() {
        let mut run = None;
        let begin = r#"{"event":"start","time":0,"open_ended":true,"servers":true,"workers":[{}],"requests_in_flight":[3]}"#;
        assert!(answer(&mut run, begin).read_until >= Some(3));
        let read = answer(&mut run, r#"{"event":"read","time":0,"records":3,"last":true}"#);
        assert_eq!((read.send.len(), read.read_until), (3, None));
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
