//! Finds out whether records that nobody has seen may cost far more than those that were.

use std::ops::Range;

use super::request::Request;
use super::rule::Timing;
use crate::tuning;

/// A few small chunks from scattered places, each compared with what its worker did elsewhere.
#[derive(Clone, Debug, Default)]
pub(super) struct Survey {
    /// How many samples there are to be, and how many have been chosen.
    samples: usize,
    chosen: usize,
    /// The worker and the first record of each sample that is under way.
    under_way: Vec<(usize, u64)>,
    /// The first record of each sample that is back, its seconds, and its forecast.
    timings: Vec<(u64, f64, f64)>,
}

impl Survey {
    pub fn new(samples: usize) -> Self {
        Self { samples, ..Self::default() }
    }

    /// The factor by which the records from `record` on may cost more than those seen so far. It is infinite until all
    /// samples are back.
    fn feared_cost(&self, record: u64, noise_seconds: f64) -> f64 {
        if self.chosen < self.samples || !self.under_way.is_empty() {
            return f64::INFINITY;
        }
        let starts = self.timings.iter().map(|timing| timing.0);
        let previous = starts.filter(|&start| start <= record).max().unwrap_or(0);
        let ahead = self.timings.iter().filter(|timing| timing.0 >= previous);
        ahead.map(|(_, seconds, forecast)| (seconds - noise_seconds) / forecast).fold(1.0, f64::max)
    }

    /// The next sample of about `load`, if one is still wanted. The samples end at evenly spread places.
    /// The first is at the very end of the input, which would otherwise be seen too late.
    pub fn choose(&mut self, request: &Request, load: f64) -> Option<Range<u64>> {
        while self.chosen < self.samples {
            let spread = f64::from((self.chosen as u8).reverse_bits()) / 256.0;
            self.chosen += 1;
            let end = (1.0 - spread) - load / request.load(&(0..request.records()));
            if let Some(stretch) =
                request.fresh_from((end * request.records() as f64).ceil() as u64)
            {
                self.under_way.push((request.worker(), stretch.start));
                return Some(request.head(&stretch, load));
            }
        }
        None
    }

    /// Learns from a chunk if it is a sample, and says whether it is.
    pub fn learn(&mut self, timing: &Timing) -> bool {
        let sample = (timing.worker, timing.records.start);
        let Some(index) = self.under_way.iter().position(|&other| other == sample) else {
            return false;
        };
        self.under_way.swap_remove(index);
        self.timings
            .extend(timing.forecast_seconds.map(|forecast| (sample.1, timing.seconds, forecast)));
        true
    }

    /// Stops waiting for the samples of a worker that has nothing in hand, since they have failed.
    pub fn forget(&mut self, worker: usize) {
        self.under_way.retain(|sample| sample.0 != worker);
    }

    /// The most load for a chunk that starts at `record`. `share` is the worker's part of the whole job's load,
    /// and `share_left` its part of the load that waits.
    pub fn most_load(&self, record: u64, share: f64, share_left: f64, noise_seconds: f64) -> f64 {
        let feared = self.feared_cost(record, noise_seconds);
        if feared < tuning::SURPRISE {
            return f64::INFINITY;
        }
        let of_rest =
            (tuning::CAREFUL_REST.max(1.0 / feared) * share_left).max(tuning::SMALL_SHARE * share);
        of_rest.min(tuning::CAREFUL_SHARE.max(0.5 / feared) * share)
    }
}
