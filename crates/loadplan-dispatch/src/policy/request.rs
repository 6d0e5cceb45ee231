//! All that a policy can see. The built-in policies see nothing else.

use std::fmt::{self, Debug};
use std::ops::Range;

use crate::forecast::Forecast;
use crate::state::State;
use crate::timetable::Timetable;

/// A worker that could be sent a chunk. Times are in seconds from the start of the run.
#[derive(Clone)]
pub struct Request<'a> {
    pub(crate) state: &'a State,
    pub(crate) forecast: Option<&'a Forecast>,
    pub(crate) worker: usize,
    pub(crate) offered: Range<u64>,
}

/// What is expected of a worker and of the run. A rate is in seconds for each unit of load. For a
/// server, the overhead and the rate of computing give the latency of one request.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outlook {
    /// When all workers would end, if what waits were shared out perfectly.
    pub common_end: f64,
    /// The load that waits.
    pub load_left: f64,
    /// The typical relative error of the recent forecasts for all workers, from 0 to 1.
    pub error: f64,
    /// The least time that any worker needs for a block, as far as seen; 0 until one has had a single block.
    pub quickest_block: f64,
    /// The seconds that noise adds to an overhead, on average.
    pub jitter: f64,
    /// The rate of the fastest worker.
    pub fastest_rate: f64,
    /// The load that all workers do in a second.
    pub total_speed: f64,
    /// This worker's part of the speed of all.
    pub speed_share: f64,
    /// Whether its figures rest on a hint or on two chunks. Otherwise they are those of its first chunk.
    pub is_known: bool,
    /// Its fixed time for computing a chunk.
    pub overhead: f64,
    /// Its rate of computing.
    pub compute_rate: f64,
    /// The rate of its link for the input.
    pub sending_rate: f64,
    /// The rate of its link for the results.
    pub returning_rate: f64,
    /// The fixed time of a message, one way.
    pub latency: f64,
    /// How long a message may expect to wait for the sender.
    pub sender_delay: f64,
    /// The seconds for each chunk that it spends refusing work, if it keeps doing so.
    pub refusal_delay: f64,
    /// When the chunks that it has will have arrived.
    pub link_free_at: f64,
    /// The earliest that it could start on a further chunk.
    pub next_start: f64,
    /// Whether its oldest chunk should be back by now.
    pub is_late: bool,
}

impl Request<'_> {
    /// The worker's index.
    pub fn worker(&self) -> usize {
        self.worker
    }

    /// How many workers there are now.
    pub fn workers(&self) -> usize {
        self.state.present
    }

    /// The records of the whole job. While its end is not known, this is a guess.
    pub fn records(&self) -> u64 {
        self.state.scale.records + self.state.unread()
    }

    /// The records that are still to be sent.
    pub fn records_left(&self) -> u64 {
        (self.state.ledger.unsent() + self.state.upcoming())
            .max(self.offered.end - self.offered.start)
    }

    /// The most records in the job's window, if it is open-ended or in order.
    pub fn window(&self) -> Option<u64> {
        self.state.window.as_ref().map(|window| window.longest)
    }

    /// If the worker is a server, how many requests it gets at once, and the load of one that suits it best.
    /// A server is asked about only when it has a free slot.
    pub fn server(&self) -> Option<(usize, f64)> {
        let server = self.state.workers[self.worker].server.as_ref()?;
        Some((server.slots(), server.search.setting.batch))
    }

    /// The seconds that a chunk should not pass, so that a crash loses little. They may be infinite.
    pub fn longest_chunk(&self) -> f64 {
        self.state.longest_chunk
    }

    /// The present time.
    pub fn now(&self) -> f64 {
        self.state.now
    }

    /// How many chunks the worker has.
    pub fn chunks_in_hand(&self) -> usize {
        self.state.workers[self.worker].chunks.len()
    }

    /// Whether any chunk has failed or any worker has left.
    pub fn has_had_trouble(&self) -> bool {
        self.state.failures > 0 || self.state.present < self.state.workers.len()
    }

    /// The load of a block of mean weight.
    pub fn block_load(&self) -> f64 {
        self.state.scale.mean_load(self.state.scale.block)
    }

    /// The load of the largest batch that the job or a hint gives this worker, which may be infinite.
    pub fn largest_batch(&self) -> f64 {
        self.state.workers[self.worker].declared_limit(self.state.scale.mean_load(1))
    }

    /// The consecutive records that are next for this worker: failed ones, fresh ones or a repeat.
    pub fn offered(&self) -> Range<u64> {
        self.offered.clone()
    }

    /// The first consecutive fresh records from about `record` on. They start at a multiple of the
    /// worker's preferred batch if they can.
    pub fn fresh_from(&self, record: u64) -> Option<Range<u64>> {
        let (fresh, batch) =
            (&self.state.ledger.fresh, self.state.workers[self.worker].preferred_batch);
        let start = fresh
            .around(record)
            .map_or(record, |stretch| stretch.start.max(record - record % batch));
        fresh.starting_at(start).next()
    }

    /// Of the fresh blocks that are heavy enough to hold up the end, the heaviest whose load `fits`. If a
    /// load fits, every smaller one must.
    pub fn heaviest_block(&self, fits: impl Fn(f64) -> bool) -> Option<Range<u64>> {
        let (heavy, worker) = (&self.state.heavy_blocks, &self.state.workers[self.worker]);
        let first = heavy.partition_point(|block| {
            !(fits(self.load(block)) && worker.has_room_for(self.load(block)))
        });
        heavy[first..]
            .iter()
            .find(|block| self.state.ledger.fresh.around(block.start).is_some())
            .cloned()
    }

    /// The load of those of these records that are in the job.
    pub fn load(&self, records: &Range<u64>) -> f64 {
        self.state.scale.load(&self.within_job(records))
    }

    /// The start of these records within `load`, in whole blocks, and at least one block.
    pub fn head(&self, records: &Range<u64>, load: f64) -> Range<u64> {
        self.state.scale.head(&self.within_job(records), load)
    }

    /// About the soonest that any worker could return a further chunk of this load.
    pub fn soonest_end_of(&self, load: f64) -> f64 {
        self.forecast.map_or(f64::INFINITY, |forecast| forecast.soonest_end_of(load))
    }

    /// `None` until this worker has a hint or has returned a chunk.
    pub fn outlook(&self) -> Option<Outlook> {
        let (state, worker) = (self.state, &self.state.workers[self.worker]);
        let forecast = self.forecast.filter(|_| worker.compute.is_timed())?;
        let timetable = Timetable::new(state, self.worker, worker.compute.line);
        let sending = worker.link.sending();
        Some(Outlook {
            common_end: forecast.common_end,
            load_left: forecast.waiting_load,
            error: state.run.error,
            quickest_block: state.quickest_block,
            jitter: state.run.jitter,
            fastest_rate: forecast.fastest_rate(),
            total_speed: forecast.total_speed,
            speed_share: (timetable.speed / forecast.total_speed).min(1.0),
            is_known: worker.compute.is_known(),
            overhead: timetable.compute.offset,
            compute_rate: timetable.compute.rate,
            sending_rate: sending.rate,
            returning_rate: worker.link.returning().rate,
            latency: sending.offset,
            // Workers tend to ask at about the same time, so a quarter of them are taken to be ahead.
            sender_delay: state.sender_overhead * (1.0 + state.present as f64 / 4.0),
            refusal_delay: worker.health.refusal_delay(),
            link_free_at: timetable.arrives_at,
            next_start: timetable.next_start,
            is_late: state.now > timetable.due_at,
        })
    }

    fn within_job(&self, records: &Range<u64>) -> Range<u64> {
        let end = records.end.min(self.records());
        records.start.min(end)..end
    }
}

impl Debug for Request<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Request")
            .field("worker", &self.worker)
            .field("offered", &self.offered)
            .finish_non_exhaustive()
    }
}
