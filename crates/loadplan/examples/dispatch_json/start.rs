//! The options of the event `start`, and the job that they describe.

use std::path::PathBuf;

use loadplan::dispatch::{Dispatcher, Job, Outcome};
use loadplan::fleet::{Fleet, Worker};
use loadplan::star;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    records: Option<u64>,
    open_ended: Option<bool>,
    workers: Vec<Hint>,
    in_order: Option<bool>,
    window: Option<u64>,
    pub journal: Option<PathBuf>,
    servers: Option<bool>,
    requests_in_flight: Option<Vec<usize>>,
    repeats: Option<bool>,
    most_bad_records: Option<usize>,
    patience: Option<f64>,
    largest_batches: Option<Vec<u64>>,
    preferred_batches: Option<Vec<u64>>,
    bytes_per_record: Option<f64>,
    result_bytes_per_record: Option<f64>,
    /// The race's protocol gives this hint. The dispatcher has no use for it, since it learns from round trips.
    #[serde(rename = "sender_bytes_per_second")]
    _sender_bytes_per_second: Option<f64>,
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

impl Start {
    /// Makes the dispatcher of this event's [`job`](Self::job).
    pub fn dispatcher(&self, job: Job) -> Outcome<Dispatcher> {
        let mut dispatcher = Dispatcher::new(job, self.workers.len())?;
        if self.requests_in_flight.as_ref().is_some_and(|all| all.len() != self.workers.len()) {
            return Err("`requests_in_flight` needs a number for every worker".into());
        }
        for (worker, &most) in self.requests_in_flight.iter().flatten().enumerate() {
            dispatcher.set_requests_in_flight(worker, most)?;
        }
        Ok(dispatcher)
    }

    pub fn job(&self) -> Outcome<Job> {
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
        Ok(job.with_hints(&Fleet::new(workers.collect::<Outcome<Vec<_>>>()?)?))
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
