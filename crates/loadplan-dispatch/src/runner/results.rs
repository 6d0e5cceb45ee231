//! The consumer of a run on tokio: a future that feeds a sink, or a stream.

use std::fmt::{self, Debug};
use std::future::poll_fn;
use std::io::Write;
use std::ops::Range;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Instant;

use futures_util::Stream;
use tokio::task::coop::consume_budget;

use super::outcome::{Outcome, lock};
use super::run::{Run, Step};
use super::tuning;
use crate::error::Error;
use crate::progress::Progress;
use crate::report::Report;

/// A run without the type of its items.
type PollRun<'i, T> = Box<dyn FnMut(&mut Context) -> Poll<Step<T>> + Send + 'i>;
pub(super) type Observer = Arc<Mutex<dyn FnMut(&Progress) + Send>>;

/// A run whose workers start when it is first polled.
pub(super) struct AsyncRun<'i, I, T> {
    pub run: Run<'i, I, T>,
    pub start: Option<Box<dyn FnOnce() + Send>>,
    pub observer: Observer,
}

impl<I, T> AsyncRun<'_, I, T> {
    fn poll(&mut self, cx: &mut Context) -> Poll<Step<T>> {
        if let Some(start) = self.start.take() {
            start();
        }
        // A long backlog of results must not keep the requests' tasks from their turn.
        ready!(pin!(consume_budget()).poll(cx));
        self.run.poll(cx, &mut |progress| lock(&self.observer)(progress))
    }

    pub async fn drain(
        mut self,
        mut sink: impl FnMut(&mut dyn Write, Range<u64>, T) -> Outcome<()>,
    ) -> Result<Report, Error> {
        let mut turn = Instant::now();
        loop {
            // A sink that blocks must not keep the conductor and the requests from this thread for long.
            if turn.elapsed().as_secs_f64() > tuning::LONGEST_TURN {
                tokio::task::yield_now().await;
                turn = Instant::now();
            }
            match poll_fn(|cx| self.poll(cx)).await {
                Step::End(outcome) => return *outcome,
                Step::Result(records, result) => {
                    if let Err(cause) = sink(self.run.output(), records, result) {
                        return self.run.fail(cause);
                    }
                }
            }
        }
    }
}

/// The stream of a run on [`Tasks`](crate::Tasks): each result with its `Place`, which is its range of records or the number of
/// its item. An error is the stream's last item. Dropping the stream stops the run.
///
/// A result counts as accepted, for checkpoints and the journal, when you ask for the next one.
#[must_use = "a stream does nothing until it is polled"]
pub struct Results<'i, Place, T> {
    /// `None` once the run has ended.
    poll: Option<PollRun<'i, T>>,
    place: fn(Range<u64>) -> Place,
    report: Option<Report>,
}

impl<'i, Place, T: Send + 'i> Results<'i, Place, T> {
    pub(super) fn new<I: Send + 'i>(
        mut run: Result<AsyncRun<'i, I, T>, Error>,
        place: fn(Range<u64>) -> Place,
    ) -> Self {
        let poll = move |cx: &mut Context| match &mut run {
            Ok(run) => run.poll(cx),
            Err(error) => Poll::Ready(Step::End(Box::new(Err(error.clone())))),
        };
        Self { poll: Some(Box::new(poll)), place, report: None }
    }

    /// The report, once the stream has ended without an error.
    pub fn report(&self) -> Option<&Report> {
        self.report.as_ref()
    }
}

impl<Place, T> Stream for Results<'_, Place, T> {
    type Item = Result<(Place, T), Error>;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context) -> Poll<Option<Self::Item>> {
        let Some(poll) = &mut self.poll else { return Poll::Ready(None) };
        Poll::Ready(match ready!(poll(cx)) {
            Step::Result(records, result) => Some(Ok(((self.place)(records), result))),
            Step::End(outcome) => {
                self.poll = None;
                outcome.map(|report| self.report = Some(report)).err().map(Err)
            }
        })
    }
}

impl<Place, T> Debug for Results<'_, Place, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Results").field("report", &self.report).finish_non_exhaustive()
    }
}
