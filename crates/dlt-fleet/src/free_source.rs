//! What is still free of the source while a greedy plan is built, and the largest chunk that fits in it.

use crate::bandwidth::Bandwidth;
use crate::bandwidth::Direction::{Backwards, Forwards};
use crate::model::Node;
use crate::{Chunk, Source, Transfer};

/// A worker who asks for as much load as it can end in time.
pub(crate) struct Request<'a> {
    pub worker: usize,
    pub node: &'a Node,
    /// The size of the results over that of the load.
    pub ratio: f64,
    /// When the worker must have ended.
    pub end: f64,
    /// If set, results go back one worker after another from this time on, and not as late as possible.
    pub first_return: Option<f64>,
    /// A smaller load is not worth sending.
    pub least_load: f64,
    pub most_load: f64,
}

impl Request<'_> {
    /// The load that the worker takes if `possible` would fit.
    fn load_taken(&self, possible: f64) -> Option<f64> {
        (possible >= self.least_load && possible > 0.0).then(|| possible.min(self.most_load))
    }
}

pub(crate) enum FreeSource {
    Shared(Bandwidth),
    OneAtATime(FreeTime),
}

/// The free time of a source that handles one message at a time.
pub(crate) struct FreeTime {
    /// When the last download so far ends.
    downloads_end: f64,
    /// When the next results start if results go back in turn; otherwise, the time by which they must end.
    results_edge: f64,
}

impl FreeSource {
    /// A source that is all free, for this many workers.
    pub fn new(source: Source, workers: usize, horizon: f64, first_return: Option<f64>) -> Self {
        let results_edge = first_return.unwrap_or(horizon);
        match source {
            Source::Shared { transfer_rate } => {
                Self::Shared(Bandwidth::new(transfer_rate, workers, horizon))
            }
            _ => Self::OneAtATime(FreeTime { downloads_end: 0.0, results_edge }),
        }
    }

    /// Reserves the largest chunk that fits, if any does. Also returns the steps of work that this took.
    pub fn serve(&mut self, request: &Request) -> (Option<Chunk>, usize) {
        let (chunk, steps) = match self {
            Self::Shared(free) => (serve_shared(free, request), std::mem::take(&mut free.steps)),
            Self::OneAtATime(free) => (serve_one_at_a_time(free, request), 3),
        };
        let steps = steps + if chunk.is_some() { 16 } else { 0 };
        (chunk, steps)
    }
}

fn serve_shared(bandwidth: &mut Bandwidth, request: &Request) -> Option<Chunk> {
    let &Request { worker, node, ratio, end, first_return, .. } = request;
    let start = bandwidth.round(node.first_data(), Forwards);
    let end = if ratio > 0.0 { bandwidth.round(end, Backwards) } else { end };
    let in_turn = first_return.and_then(|time| {
        let departure = bandwidth.first_free(bandwidth.round(time, Forwards));
        let returnable = bandwidth.capacity(node, departure, end) / ratio;
        let load = returnable.min(bandwidth.largest_load(node, start, departure, 0.0));
        Some((request.load_taken(load)?, departure, Forwards))
    });
    // A worker who cannot return its results in turn returns them as late as it can.
    let (load, from, direction) = in_turn.or_else(|| {
        Some((request.load_taken(bandwidth.largest_load(node, start, end, ratio))?, end, Backwards))
    })?;
    let download = bandwidth.reserve(node, start, Forwards, load);
    let upload = (ratio > 0.0).then(|| bandwidth.reserve(node, from, direction, ratio * load));
    Some(Chunk { worker, load, download, upload: upload.unwrap_or_default() })
}

fn serve_one_at_a_time(free: &mut FreeTime, request: &Request) -> Option<Chunk> {
    let &Request { worker, node, ratio, end, first_return, .. } = request;
    let Node { transfer, compute, return_startup, .. } = *node;
    let start = free.downloads_end.max(node.available) + node.startup;
    let (load, departure) = if let Some(first_return) = first_return {
        let departure = free.results_edge + return_startup;
        if start > first_return || departure > end {
            return None;
        }
        let computable = (departure - start - node.turnaround(0.0)) / (transfer + compute);
        // If transfers take no time, `sendable` and `returnable` are infinite or NaN, which `min` ignores.
        let sendable = (first_return - start) / transfer;
        let returnable = (end - departure) / (ratio * transfer);
        let load = request.load_taken(computable.min(sendable).min(returnable))?;
        free.results_edge = departure + ratio * transfer * load;
        (load, departure)
    } else {
        let end = end.min(free.results_edge);
        let time_for_load = end - start - node.turnaround(0.0);
        let load = request.load_taken(time_for_load / (transfer * (1.0 + ratio) + compute))?;
        let departure = end - ratio * transfer * load;
        if ratio > 0.0 {
            free.results_edge = departure - return_startup;
        }
        (load, departure)
    };
    free.downloads_end = start + transfer * load;
    let (download, results) = (vec![Transfer::new(start..free.downloads_end, load)], ratio * load);
    let upload =
        (ratio > 0.0).then(|| Transfer::new(departure..departure + transfer * results, results));
    Some(Chunk { worker, load, download, upload: Vec::from_iter(upload) })
}
