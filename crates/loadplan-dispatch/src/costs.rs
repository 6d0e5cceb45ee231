//! What the records cost in each part of the input, which turns load into *work*.
//!
//! The first chunks all come from the start, so that they compare the workers. A few samples from
//! scattered places then compare the records. If those agree, the input counts as even. Otherwise each
//! bin learns its cost from the chunks in it, and unseen bins take that of their neighbours.

use std::ops::Range;

const BINS: usize = 128;
pub(crate) const SAMPLES: usize = 16;

/// Costs whose logarithms differ by less count as even.
const EVEN_SPREAD: f64 = 0.35;

/// The share of a surprise in a known bin that is put down to its records; the rest is the worker's.
const CORRECTION: f64 = 0.7;

/// By how much an unseen bin is feared to cost more than its neighbours, as a logarithm.
const MOST_DOUBT: f64 = 0.5;

pub(crate) struct Costs {
    bin_load: f64,
    /// The logarithm of each bin's cost, once a chunk there was timed.
    seen: [Option<f64>; BINS],
    /// The work before each bin: as expected, and as feared.
    expected: [f64; BINS + 1],
    feared: [f64; BINS + 1],
    samples_sent: usize,
    samples_back: usize,
    is_even: bool,
}

impl Costs {
    pub fn new(total_load: f64, is_surveyed: bool) -> Self {
        let (bin_load, samples) = (total_load / BINS as f64, if is_surveyed { 0 } else { SAMPLES });
        let even = std::array::from_fn(|bin| bin as f64 * bin_load);
        let mut seen = [None; BINS];
        seen[0] = Some(0.0);
        Self {
            bin_load,
            seen,
            expected: even,
            feared: even,
            samples_sent: samples,
            samples_back: samples,
            is_even: !is_surveyed,
        }
    }

    pub fn is_even(&self) -> bool {
        self.is_even
    }

    /// Whether samples are still to come back.
    pub fn is_surveying(&self) -> bool {
        self.samples_back < SAMPLES
    }

    /// The position of the next sample, if any is still to be sent. They spread ever more finely.
    pub fn next_sample(&self) -> Option<f64> {
        let place = (self.samples_sent as u8).reverse_bits() as usize * SAMPLES / 256;
        (self.samples_sent < SAMPLES).then_some(
            (SAMPLES as f64 - 0.25 - place as f64) * (BINS / SAMPLES) as f64 * self.bin_load,
        )
    }

    pub fn sample_sent(&mut self) {
        self.samples_sent += 1;
    }

    /// Also for one that is lost or left out.
    pub fn sample_back(&mut self) {
        self.samples_back += 1;
        if self.samples_back == SAMPLES && self.spread() < EVEN_SPREAD {
            *self = Self::new(self.expected.len().saturating_sub(1) as f64 * self.bin_load, false);
        }
    }

    pub fn work(&self, positions: Range<f64>) -> f64 {
        self.between(&self.expected, positions)
    }

    pub fn feared_work(&self, positions: Range<f64>) -> f64 {
        self.between(&self.feared, positions)
    }

    /// The load from `position` that is feared to make this much work.
    pub fn load_for(&self, position: f64, work: f64) -> f64 {
        if self.is_even {
            return work;
        }
        let wanted = self.before(&self.feared, position) + work;
        let bin = self.feared[1..BINS].partition_point(|&sum| sum <= wanted);
        let cost = (self.feared[bin + 1] - self.feared[bin]) / self.bin_load;
        bin as f64 * self.bin_load + (wanted - self.feared[bin]) / cost - position
    }

    pub fn mean(&self) -> f64 {
        if self.is_even { 1.0 } else { self.expected[BINS] / (BINS as f64 * self.bin_load) }
    }

    /// Takes note that the records here took `factor` times as long as expected.
    pub fn observe(&mut self, positions: Range<f64>, factor: f64) {
        let bins = self.bin_of(positions.start)..=self.bin_of(positions.end);
        let is_new = bins.clone().any(|bin| self.seen[bin].is_none());
        let change = factor.clamp(1e-3, 1e3).ln() * if is_new { 1.0 } else { CORRECTION };
        for bin in bins {
            let cost = (self.expected[bin + 1] - self.expected[bin]) / self.bin_load;
            self.seen[bin] = Some((cost.ln() + change).clamp(-14.0, 14.0));
        }
        self.interpolate();
    }

    fn spread(&self) -> f64 {
        let seen = || self.seen.iter().flatten().copied();
        seen().fold(f64::MIN, f64::max) - seen().fold(f64::MAX, f64::min)
    }

    /// A bin is feared to cost as much as its dearer neighbour, and more the further it is from both.
    fn interpolate(&mut self) {
        let doubt = self.spread().min(MOST_DOUBT);
        let mut earlier = (0, self.seen[0].unwrap_or(0.0));
        let mut later = earlier;
        for bin in 0..BINS {
            if let Some(cost) = self.seen[bin] {
                earlier = (bin, cost);
            }
            if later.0 < bin {
                later = (bin..BINS)
                    .find_map(|next| Some((next, self.seen[next]?)))
                    .unwrap_or((2 * BINS, earlier.1));
            }
            let share = (bin - earlier.0) as f64 / (later.0 - earlier.0).max(1) as f64;
            let distance = (bin - earlier.0).min(later.0 - bin).min(3) as f64 / 3.0;
            let (expected, feared) = (
                earlier.1 + share * (later.1 - earlier.1),
                earlier.1.max(later.1) + doubt * distance,
            );
            self.expected[bin + 1] = self.expected[bin] + self.bin_load * expected.exp();
            self.feared[bin + 1] = self.feared[bin] + self.bin_load * feared.exp();
        }
    }

    fn bin_of(&self, position: f64) -> usize {
        ((position / self.bin_load) as usize).min(BINS - 1)
    }

    fn before(&self, sums: &[f64; BINS + 1], position: f64) -> f64 {
        let bin = self.bin_of(position);
        sums[bin] + (sums[bin + 1] - sums[bin]) * (position / self.bin_load - bin as f64)
    }

    fn between(&self, sums: &[f64; BINS + 1], Range { start, end }: Range<f64>) -> f64 {
        let bin = self.bin_of(start);
        match self.bin_of(end) {
            _ if self.is_even => end - start,
            // Apart, since a short range far into the input would be lost to rounding.
            last if last == bin => (end - start) * (sums[bin + 1] - sums[bin]) / self.bin_load,
            _ => self.before(sums, end) - self.before(sums, start),
        }
    }
}
