use std::fmt::{self, Debug};

use crate::ceiling::Ceiling;
use crate::fit::{Fit, Line};
use crate::server::Latency;
use crate::server::round::Setting;
use crate::worker::WorkerState;

/// What a run has learned of one worker: its speed, overhead and link, its largest chunk and, for a server,
/// how many requests of what size suit it. The default is to know nothing.
///
/// It comes from [`Dispatcher::experience`](crate::Dispatcher::experience), and goes to the next run through
/// [`Dispatcher::recall`](crate::Dispatcher::recall).
#[derive(Clone, Default)]
pub struct Experience {
    /// Whether its loads are weights rather than numbers of records.
    is_weighted: bool,
    compute: Option<Line>,
    trip: Option<Line>,
    ceiling: Ceiling,
    server: Option<(Setting, Latency)>,
}

impl Experience {
    pub(crate) fn of(worker: &WorkerState, is_weighted: bool) -> Self {
        let known = |fit: &Fit| fit.is_known().then_some(fit.line);
        let server = worker.server.as_ref();
        Self {
            is_weighted,
            compute: known(&worker.compute),
            trip: known(&worker.link.trip),
            ceiling: worker.health.ceiling_at_last_success,
            server: server.and_then(|server| Some((server.search.best(), server.latency?))),
        }
    }

    /// A hint of the user's comes first, and figures in another unit of load say nothing.
    pub(crate) fn apply_to(&self, worker: &mut WorkerState, is_weighted: bool) {
        if self.is_weighted != is_weighted {
            return;
        }
        for (fit, line) in [(&mut worker.compute, self.compute), (&mut worker.link.trip, self.trip)]
        {
            if let Some(line) = line.filter(|_| !fit.is_known()) {
                *fit = Fit::hinted(line);
            }
        }
        worker.health.ceiling = self.ceiling;
        worker.health.ceiling_at_last_success = self.ceiling;
        if let (Some(server), Some((setting, latency))) = (&mut worker.server, self.server) {
            server.search.recall(setting, latency.line().offset);
            server.latency = Some(latency);
        }
    }
}

impl Debug for Experience {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Experience")
            .field("seconds_per_load", &self.compute.map(|line| line.rate))
            .field("server", &self.server.map(|(setting, _)| setting))
            .finish_non_exhaustive()
    }
}
