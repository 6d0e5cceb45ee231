use std::ops::Range;

use super::request::Request;

/// Sizes the next chunk for a worker that has room for one. The dispatcher does the rest.
///
/// # Example
/// ```
/// use loadplan_dispatch::policy::{Policy, Request};
/// use loadplan_dispatch::Scenario;
///
/// struct Thirds;
/// impl Policy for Thirds {
///     fn chunk_size(&mut self, request: &Request) -> u64 {
///         request.records_left() / (3 * request.workers() as u64)
///     }
/// }
///
/// let scenario = Scenario::random(12, 1)?;
/// let mine = scenario.run(scenario.job().with_policy(Thirds))?;
/// let ours = scenario.run(scenario.job())?;
/// assert!(ours.seconds() < mine.seconds());
/// # Ok::<(), loadplan_dispatch::Error>(())
/// ```
pub trait Policy: Send {
    /// A number of records. It is brought to whole blocks, at least one, that fit the worker's memory.
    fn chunk_size(&mut self, request: &Request) -> u64;

    /// How many chunks each worker is kept supplied with. At 2, one can arrive while another is computed.
    /// A server gets as many as suit it instead.
    fn chunks_in_hand(&self) -> usize {
        1
    }

    /// Hears of each chunk that has come back.
    #[allow(unused_variables, reason = "most rules do not learn")]
    fn observe(&mut self, worker: usize, records: u64, compute_seconds: f64) {}

    /// Chooses the records and the moment too. By default a worker with room gets the next
    /// [`chunk_size`](Self::chunk_size) records at once.
    fn decide(&mut self, request: &Request) -> Decision {
        if request.server().is_none() && request.chunks_in_hand() >= self.chunks_in_hand().max(1) {
            return Decision::Wait;
        }
        let start = request.offered().start;
        Decision::Send(start..start.saturating_add(self.chunk_size(request)))
    }

    /// Hears of each chunk that has come back, in full. By default it calls [`observe`](Self::observe).
    fn learn(&mut self, timing: &Timing) {
        self.observe(timing.worker, timing.records.end - timing.records.start, timing.seconds);
    }
}

/// What a policy wants for one worker.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Decision {
    /// Send these records, or as many of them as the worker's limits allow. The same number of the
    /// offered records is sent instead if these do not start with fresh ones, or if the worker is being probed.
    Send(Range<u64>),
    /// Ask again at this time, or sooner if something changes.
    WaitUntil(f64),
    /// Ask again when something has changed. If all workers wait and nothing is under way, one gets a
    /// chunk all the same.
    Wait,
}

/// How long a chunk took.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The index of its worker.
    pub worker: usize,
    /// Its records.
    pub records: Range<u64>,
    /// Their load.
    pub load: f64,
    /// The time of computing.
    pub seconds: f64,
    /// The time that was expected, unless the worker was still unknown.
    pub forecast_seconds: Option<f64>,
}
