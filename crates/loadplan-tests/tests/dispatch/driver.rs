//! Drives a dispatcher on a simulated clock, with workers whose behaviour a test gives as a closure.

use std::collections::BTreeMap;
use std::ops::Range;

use loadplan_dispatch::{Dispatcher, Error, Failure, Job, Report};

use crate::assert_tiles;

/// A chunk as its worker starts on it.
#[derive(Clone, Debug)]
pub struct Call {
    pub worker: usize,
    pub records: Range<u64>,
    pub start: f64,
    /// How many chunks the worker has had before.
    pub turn: u64,
}

impl Call {
    pub fn size(&self) -> f64 {
        (self.records.end - self.records.start) as f64
    }

    /// It succeeds after `overhead` and `rate` seconds for each record.
    pub fn takes(&self, overhead: f64, rate: f64) -> Reply {
        Reply::Done(overhead + rate * self.size())
    }
}

/// What becomes of a call, and after how many seconds.
pub enum Reply {
    Done(f64),
    Fails(f64, Failure),
    /// No reply ever comes, but the worker goes on with its next chunk.
    Lost(f64),
    /// The worker dies, and a new one joins.
    Dies(f64),
}

pub fn fails_at_once(cause: impl Into<Failure>) -> Reply {
    Reply::Fails(0.001, cause.into())
}

pub struct Run {
    pub error: Option<Error>,
    pub report: Report,
    pub calls: Vec<Call>,
}

impl Run {
    /// The length of a run that must have succeeded.
    #[track_caller]
    pub fn seconds(&self) -> f64 {
        assert_eq!(self.error, None);
        self.report.seconds()
    }

    #[track_caller]
    pub fn blamed_records(&self) -> Range<u64> {
        match &self.error {
            Some(Error::Failed { records, .. }) => records.clone(),
            other => panic!("{other:?}: {}", self.report),
        }
    }
}

/// Runs a job of `records`. If it ends well, the kept and the bad records must cover it exactly.
pub fn run(job: Job, records: u64, workers: usize, mut behave: impl FnMut(&Call) -> Reply) -> Run {
    let mut dispatcher = Dispatcher::new(job, workers).unwrap();
    // For each worker: when it is free, and its turn.
    let mut queues = vec![(0.0_f64, 0); workers];
    let (mut now, mut replies, mut calls, mut kept) =
        (0.0, BTreeMap::new(), Vec::new(), Vec::new());
    while !dispatcher.is_complete() {
        assert!(calls.len() < 100_000 && now < 1e9, "the run does not end: {dispatcher:?}");
        match dispatcher.next_chunk(now) {
            Ok(Some(chunk)) => {
                let (free_at, turn) = &mut queues[chunk.worker()];
                let (worker, start) = (chunk.worker(), free_at.max(now));
                let call = Call { worker, records: chunk.records(), start, turn: *turn };
                let reply = behave(&call);
                let (Reply::Done(seconds)
                | Reply::Fails(seconds, _)
                | Reply::Lost(seconds)
                | Reply::Dies(seconds)) = reply;
                (*free_at, *turn) = (start + seconds, *turn + 1);
                // The bits of positive numbers sort as the numbers do.
                replies.insert((free_at.to_bits(), chunk.id()), (chunk, reply));
                calls.push(call);
                continue;
            }
            Ok(None) => {}
            Err(error) => return Run { error: Some(error), report: dispatcher.report(), calls },
        }
        let next = replies.keys().next().map_or(f64::INFINITY, |key| f64::from_bits(key.0));
        now = dispatcher.wake_at().map_or(next, |time| time.min(next));
        let Some((_, (chunk, reply))) = (now == next).then(|| replies.pop_first()).flatten() else {
            continue;
        };
        match reply {
            Reply::Done(seconds) => {
                kept.extend(
                    dispatcher.finish(now, chunk.id(), seconds).unwrap().then(|| chunk.records()),
                );
            }
            Reply::Fails(_, failure) => {
                let is_gone = matches!(failure, Failure::WorkerGone(_));
                dispatcher.fail(now, chunk.id(), failure).unwrap();
                replies.retain(|_, (other, _)| !is_gone || other.worker() != chunk.worker());
            }
            Reply::Lost(_) => {}
            Reply::Dies(_) => {
                dispatcher.lose(now, chunk.worker()).unwrap();
                replies.retain(|_, (other, _)| other.worker() != chunk.worker());
                dispatcher.join(now, None, None).unwrap();
                queues.push((now, 0));
            }
        }
    }
    let report = dispatcher.report();
    kept.extend(report.bad_records().iter().map(|(block, _)| block.clone()));
    assert_tiles(kept, records);
    Run { error: None, report, calls }
}

/// The same for a plain job.
pub fn run_plain(records: u64, workers: usize, behave: impl FnMut(&Call) -> Reply) -> Run {
    run(Job::new(records), records, workers, behave)
}
