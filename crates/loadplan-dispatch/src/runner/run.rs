//! The consumer's side of a run: it feeds the board with items, and takes the results for the sink.

use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::task::{Context, Poll};
use std::vec::IntoIter;

use super::board::{Board, Clock, Piece, Shared};
use super::delivery::Delivery;
use super::intake::Intake;
use super::items::{Items, StandIn};
use super::outcome::BoxedError;
use super::tuning;
use crate::error::Error;
use crate::progress::Progress;
use crate::report::Report;

/// What a run yields. After its `End`, it must not be polled again.
pub(super) enum Step<T> {
    Result(Range<u64>, T),
    End(Box<Result<Report, Error>>),
}

pub(super) struct Run<'a, I, T> {
    pub shared: Arc<Shared<I, T>>,
    delivery: Delivery,
    is_in_order: bool,

    intake: Intake<'a, I>,
    length: Option<u64>,
    stand_in: Option<StandIn<'a, I, T>>,

    /// The part of the latest piece that the sink has not had yet.
    records: Range<u64>,
    items: IntoIter<I>,
    values: IntoIter<T>,
    /// The cause, if the latest piece is a bad item with a stand-in.
    bad_cause: Option<String>,
    /// The records of the result that the sink has now.
    in_sink: Option<Range<u64>>,
    /// The board has been told that the sink has accepted all records before this one.
    consumed: u64,
    /// When the window is next moved, even if results are waiting.
    next_feed: f64,
}

impl<'a, I, T> Run<'a, I, T> {
    /// No file changes until the run [begins](Self::begin).
    pub fn new(
        items: Items<'a, I, T>,
        output: Option<&Path>,
        workers: usize,
        cancel_flag: Arc<AtomicBool>,
        clock: Clock,
    ) -> Result<Self, Error> {
        let Items { mut job, source, length, hash, stand_in } = items.checked()?;
        let delivery = Delivery::open(&mut job, output)?;
        let done = job.resumed.as_ref().and_then(|checkpoint| checkpoint.done().first());
        let resumed = done.filter(|_| source.is_some()).map_or(0, |records| records.end);
        Ok(Self {
            delivery,
            is_in_order: job.is_in_order,
            shared: Shared::new(Board::new(job, workers, resumed, cancel_flag)?, clock),
            intake: Intake::new(source, hash, resumed),
            length,
            stand_in,
            records: 0..0,
            items: IntoIter::default(),
            values: IntoIter::default(),
            bad_cause: None,
            in_sink: None,
            consumed: 0,
            next_feed: 0.0,
        })
    }

    pub fn begin(&mut self) -> Result<(), Error> {
        self.delivery.begin()
    }

    /// The next step. Calling this means that the sink has accepted the previous result.
    pub fn poll(&mut self, cx: &mut Context, observer: &mut dyn FnMut(&Progress)) -> Poll<Step<T>> {
        let outcome = match self.advance(cx, observer) {
            Ok(Some(Step::End(outcome))) => *outcome,
            Ok(Some(result)) => return Poll::Ready(result),
            Ok(None) => return Poll::Pending,
            Err(error) => Err(error),
        };
        observer(&self.progress());
        let outcome =
            outcome.and_then(|report| self.intake.check_end(&self.delivery).map(|()| report));
        self.shared.lock().cancel();
        Poll::Ready(Step::End(Box::new(self.delivery.finish(outcome))))
    }

    /// Ends the run because the sink has failed at the latest result.
    pub fn fail(&mut self, cause: BoxedError) -> Result<Report, Error> {
        self.shared.lock().cancel();
        self.delivery.finish(Err(self.delivery.sink_error(cause)))
    }

    /// Where the sink of `write_to` puts a result.
    pub fn output(&mut self) -> &mut dyn Write {
        self.delivery.output()
    }

    /// `None` if there is nothing to do until the waker is woken.
    fn advance(
        &mut self,
        cx: &mut Context,
        observer: &mut dyn FnMut(&Progress),
    ) -> Result<Option<Step<T>>, Error> {
        self.accept()?;
        if let Some(now) = self.shared.take_tick() {
            self.delivery.tick(now)?;
            observer(&self.progress());
            self.feed(cx)?;
        }
        while self.values.len() == 0 {
            let mut board = self.shared.lock();
            // Moving the window after each small piece would have the next chunks be small too.
            if board.now >= self.next_feed || !board.has_piece() {
                drop(board);
                self.feed(cx)?;
                board = self.shared.lock();
            }
            let Some(piece) = board.take_piece() else {
                return Ok(board.outcome().map(|outcome| Step::End(outcome.into())));
            };
            drop(board);
            self.unpack(piece)?;
        }
        let count = if self.items.len() > 0 { 1 } else { self.records.end - self.records.start };
        let records = self.records.start..self.records.start + count;
        (self.records.start, self.in_sink) = (records.end, Some(records.clone()));
        Ok(self.values.next().map(|value| Step::Result(records, value)))
    }

    fn accept(&mut self) -> Result<(), Error> {
        let Some(records) = self.in_sink.take() else { return Ok(()) };
        if let (Some(item), Some(hash)) = (self.items.next(), self.intake.hash) {
            hash(&item, &mut self.delivery.items_hash);
        }
        match self.bad_cause.clone() {
            Some(cause) => self.delivery.skip(records, cause),
            None => self.delivery.accept(records),
        }
    }

    fn unpack(&mut self, Piece { records, items, values }: Piece<I, T>) -> Result<(), Error> {
        self.bad_cause = values.as_ref().err().cloned();
        let values = match (values, &mut self.stand_in) {
            (Ok(values), _) => values,
            (Err(cause), Some(stand_in)) => {
                items.iter().map(|item| stand_in(item, &cause)).collect()
            }
            (Err(cause), None) => return self.delivery.skip(records, cause),
        };
        (self.records, self.items, self.values) = (records, items.into_iter(), values.into_iter());
        Ok(())
    }

    /// Moves the window up to the sink, and reads the items that it then has room for.
    fn feed(&mut self, cx: &mut Context) -> Result<(), Error> {
        let mut board = self.shared.lock();
        board.consumer.clone_from(cx.waker());
        self.next_feed = board.now + tuning::FEED_INTERVAL;
        if self.is_in_order {
            // A whole window of results could keep a slow sink busy for long.
            if board.is_cancelled() {
                return Err(board.cancellation());
            }
            // Records that an earlier run has done may lie between the sink and the next result.
            let until = if self.values.len() > 0 { self.records.start } else { board.next_due() };
            if std::mem::replace(&mut self.consumed, until) < until {
                board.consume(until)?;
            }
        }
        let wanted = if board.has_ended() { 0 } else { board.dispatcher.records_wanted() };
        drop(board);
        let is_last = self.intake.read_until(cx, wanted, &mut self.delivery)?;
        if is_last || !self.intake.arrived.is_empty() {
            let mut board = self.shared.lock();
            board.supply(&mut self.intake.arrived)?;
            let now = board.now;
            match (is_last, self.intake.has_failed()) {
                (false, _) => {}
                (true, false) => board.dispatcher.end_input(now)?,
                (true, true) => board.dispatcher.stop_input(now)?,
            }
        }
        Ok(())
    }

    /// The dispatcher knows only the items that have been read, but the source may know how many there are.
    fn progress(&self) -> Progress {
        let board = self.shared.lock();
        let mut progress = board.dispatcher.progress();
        let length = self.length.filter(|&length| length >= self.intake.read.max(progress.done));
        if let (Some(length), true) = (length, progress.is_open_ended) {
            let done_in_this_run = (progress.done - self.intake.resumed) as f64;
            let seconds_left = board.now * (length - progress.done) as f64 / done_in_this_run;
            progress.seconds_left = Some(seconds_left).filter(|seconds| seconds.is_finite());
            (progress.records, progress.is_open_ended) = (length, false);
        }
        progress
    }
}

impl<I, T> Drop for Run<'_, I, T> {
    fn drop(&mut self) {
        self.shared.lock().cancel();
    }
}
