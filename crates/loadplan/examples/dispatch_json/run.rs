//! Passes each event to the dispatcher, and puts its decisions into the answer.

use std::collections::{HashMap, VecDeque};

use loadplan::dispatch::{Backlog, Chunk, Delivery, Dispatcher, Failure, Outcome, Report};

use crate::handover::Handover;
use crate::protocol::{Answer, Event, Reason};
use crate::start::Start;

pub struct Run {
    dispatcher: Dispatcher,
    sent: HashMap<u64, Chunk>,
    /// `None` unless the job is in order or has a journal.
    handover: Option<Handover>,
    latest_time: f64,
    /// `None` until all is done and accepted.
    final_report: Option<Report>,
}

impl Run {
    pub fn new(start: &Start, time: f64) -> Outcome<Self> {
        let mut job = start.job()?;
        let (backlog, mut delivery) = (Backlog::new(&job), Delivery::open(&mut job, None)?);
        let dispatcher = start.dispatcher(job)?;
        delivery.begin()?;
        let handover = Handover { backlog, delivery, due: VecDeque::new(), started_at: time };
        let handover = (dispatcher.is_in_order() || start.journal.is_some()).then_some(handover);
        Ok(Self {
            dispatcher,
            sent: HashMap::new(),
            handover,
            latest_time: time,
            final_report: None,
        })
    }

    pub fn handle(&mut self, time: f64, event: Event, answer: &mut Answer) -> Outcome<()> {
        // The dispatcher checks this too, but `accepted` would have been applied by then.
        if time < self.latest_time {
            return Err(format!(
                "`time` is {time}; time cannot run back from {}",
                self.latest_time
            )
            .into());
        }
        self.apply(time, event, answer)?;
        self.latest_time = time;
        self.hand_over(time, answer)?;
        while let Some(chunk) = self.dispatcher.next_chunk(time)? {
            answer.send.push((chunk.worker(), chunk.records().start, chunk.records().end));
            self.sent.insert(chunk.id(), chunk);
        }
        // A request that has just timed out may have been skipped as bad.
        self.hand_over(time, answer)
    }

    /// Fills in the fields that every answer has, even that to a refused event.
    pub fn describe(&self, answer: &mut Answer) {
        let Self { dispatcher, final_report, .. } = self;
        (answer.wake, answer.complete) = (dispatcher.wake_at(), final_report.is_some());
        let bad_records = final_report.iter().flat_map(Report::bad_records);
        answer.bad_records =
            bad_records.map(|(block, cause)| (block.start, block.end, cause.clone())).collect();
        answer.unwanted = dispatcher.unwanted().collect();
        answer.read_until = dispatcher.is_open_ended().then(|| dispatcher.records_wanted());
    }

    fn apply(&mut self, time: f64, event: Event, answer: &mut Answer) -> Outcome<()> {
        match event {
            Event::Start(_) => {
                let checkpoint = self.dispatcher.checkpoint();
                answer.done_before =
                    checkpoint.done().iter().map(|done| (done.start, done.end)).collect();
            }
            Event::Done { chunk, compute_seconds, worker, start, end } => {
                self.check(chunk, worker, start, end)?;
                let is_kept = self.dispatcher.finish(time, chunk, compute_seconds)?;
                let kept = self.sent.remove(&chunk).filter(|_| is_kept);
                if let (Some(kept), Some(handover)) = (kept, &mut self.handover) {
                    handover.backlog.push(kept.records(), ());
                }
                answer.keep = Some(is_kept);
            }
            Event::Failed { chunk, worker, cause, because } => {
                self.check(chunk, worker, None, None)?;
                let cause = cause.unwrap_or_else(|| "no cause given".to_owned());
                let failure = match because {
                    Some(Reason::BusyFor(seconds)) => Failure::Busy { seconds },
                    Some(Reason::TooLarge) => Failure::TooLarge,
                    Some(Reason::WorkerGone) => Failure::WorkerGone(cause),
                    Some(Reason::BadRecord(record)) => Failure::BadRecord { record, cause },
                    None => Failure::Other(cause),
                };
                self.dispatcher.fail(time, chunk, failure)?;
                self.sent.remove(&chunk);
            }
            Event::Abandoned { chunk } => {
                self.dispatcher.abandon(time, chunk)?;
                self.sent.remove(&chunk);
            }
            Event::Accepted { start, end } => {
                let handover = self.handover.as_mut();
                handover.ok_or("`accepted` needs `in_order` or a `journal`")?.accept(start..end)?;
            }
            Event::Read { records, last } => {
                self.dispatcher.supply(time, records)?;
                if last == Some(true) {
                    self.dispatcher.end_input(time)?;
                }
            }
            Event::Lost { worker } => {
                self.dispatcher.lose(time, worker)?;
                self.sent.retain(|_, chunk| chunk.worker() != worker);
            }
            Event::Join {} => _ = self.dispatcher.join(time, None, None)?,
            Event::Report {} => {
                let report = self.dispatcher.report();
                let speed = |index| Some(1.0 / report.worker(index).ok()?.machine().compute_rate());
                answer.records_per_second = (0..report.idle_seconds().len()).map(speed).collect();
            }
            Event::Wake {} => {}
        }
        Ok(())
    }

    /// Names the results that have become due, and notes the end of the run.
    fn hand_over(&mut self, time: f64, answer: &mut Answer) -> Outcome<()> {
        if let Some(handover) = &mut self.handover {
            handover.advance(time, &mut self.dispatcher, &mut answer.deliver)?;
        }
        let is_all_accepted = self.handover.as_ref().is_none_or(|handover| handover.due.is_empty());
        if self.dispatcher.is_complete() && is_all_accepted && self.final_report.is_none() {
            let report = self.dispatcher.report();
            self.final_report = Some(match &mut self.handover {
                Some(handover) => handover.delivery.finish(Ok(report))?,
                None => report,
            });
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
    ) -> Outcome<()> {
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
