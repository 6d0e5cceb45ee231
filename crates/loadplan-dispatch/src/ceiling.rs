//! The search for the largest chunk that does well on one worker.
//!
//! It bisects between a load that has done well and one that has not, and now and then tries above
//! that, since limits change and one failure may be chance. A trial that goes badly loses time, so the
//! next one waits until the overheads of staying small have cost a part of that time.

use crate::tuning;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ceiling {
    /// The largest load that has done well.
    pub proven: f64,
    too_large: Option<f64>,
    /// The trials that went badly since `too_large` was last disproved.
    pub refusals: i32,
    /// The next trial waits until small chunks have cost these seconds of extra overheads.
    price: f64,
    /// The part of that cost which is still to come, from 1 down to 0.
    unpaid: f64,
}

impl Ceiling {
    /// The most load for the next chunk. A trial is larger than what is proven by `step` at least.
    pub fn limit(&self, step: f64) -> f64 {
        match self.too_large {
            // A first refusal that lost no time may be chance, so it limits only the next chunk.
            Some(too_large) if self.is_tentative() && self.unpaid > 0.0 => {
                self.proven.max(too_large / 2.0)
            }
            _ if self.is_tentative() => f64::INFINITY,
            _ if self.unpaid > 0.0 => self.proven,
            _ => self.trial().max(self.proven + step),
        }
    }

    fn is_tentative(&self) -> bool {
        self.refusals == 1 && self.price == 0.0
    }

    fn trial(&self) -> f64 {
        let least = tuning::CEILING_PRECISION * self.proven;
        match self.too_large {
            None => f64::INFINITY,
            Some(too_large) if too_large <= least => least,
            Some(too_large) => (self.proven * too_large).sqrt(),
        }
    }

    /// Notes a chunk that did well, on a worker with this overhead.
    pub fn accept(&mut self, load: f64, overhead: f64) {
        self.proven = self.proven.max(load);
        let saving = overhead * (1.0 - self.proven / self.trial());
        self.unpaid -= if saving >= self.price {
            1.0
        } else {
            (saving / self.price).max(1.0 / tuning::RETRIAL_CHUNKS)
        };
        if self.too_large.is_some_and(|too_large| load >= too_large) {
            self.lift();
        }
    }

    /// Notes a chunk that was too large. The next trial waits for a part of `lost_seconds`, and twice as
    /// long for each earlier refusal.
    pub fn refuse(&mut self, load: f64, lost_seconds: f64) {
        if self.proven >= load || self.proven == 0.0 {
            self.proven = load / 2.0;
        }
        self.too_large = Some(self.too_large.map_or(load, |known| known.min(load)));
        self.price = tuning::RETRIAL_COST * lost_seconds * f64::from(self.refusals).exp2();
        self.unpaid = 1.0;
        self.refusals += 1;
    }

    /// Forgets the limit, but not what is proven.
    pub fn lift(&mut self) {
        *self = Self { proven: self.proven, ..Self::default() };
    }
}
