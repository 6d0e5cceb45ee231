//! Books machines and channels for stretches of time, and forgives rounding alone.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use loadplan_core::RELATIVE_TOLERANCE;

use super::ROUNDING;
use crate::Job;

#[derive(Clone, Copy)]
pub(crate) struct Clock {
    tick: f64,
}

impl Clock {
    pub fn spanning(horizon: f64) -> Self {
        Self { tick: ROUNDING * horizon }
    }

    fn slack(self, time: f64) -> f64 {
        self.tick + RELATIVE_TOLERANCE * time
    }

    pub fn is_before(self, time: f64, other: f64) -> bool {
        other - time > self.slack(other)
    }

    /// Books a stretch of time, and says whether it was free.
    pub fn occupy(self, booking: &mut Booking, start: f64, duration: f64) -> bool {
        let overlap = (booking.overlap + duration.min(booking.until - start)).max(0.0);
        let is_free = overlap <= self.slack(start);
        booking.until = booking.until.max(start + duration);
        booking.overlap = if is_free { overlap } else { 0.0 };
        is_free
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Booking {
    until: f64,
    /// Overlaps within the tolerance add up until a pause, so that many cannot hide a real one.
    overlap: f64,
}

impl Booking {
    /// The bits of times from 0 up sort as the times do.
    fn to_bits(self) -> Reverse<[u64; 2]> {
        Reverse([self.until, self.overlap].map(|time| time.abs().to_bits()))
    }

    fn from_bits(bits: Reverse<[u64; 2]>) -> Self {
        let [until, overlap] = bits.0.map(f64::from_bits);
        Self { until, overlap }
    }
}

pub(crate) struct Channels {
    limit: usize,
    clock: Clock,
    bookings: BinaryHeap<Reverse<[u64; 2]>>,
}

impl Channels {
    pub fn new(job: &Job, clock: Clock) -> Self {
        let limit = job.network().channels().unwrap_or(usize::MAX);
        Self { limit, clock, bookings: BinaryHeap::new() }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Books the channel that is free first, and says whether there was one.
    pub fn occupy(&mut self, start: f64, duration: f64) -> bool {
        let is_full = self.bookings.len() >= self.limit;
        if let Some(mut first) = self.bookings.peek_mut()
            && let mut booking = Booking::from_bits(*first)
            && (is_full || booking.until <= start)
        {
            let is_free = self.clock.occupy(&mut booking, start, duration);
            *first = booking.to_bits();
            return is_free;
        }
        self.bookings.push(Booking { until: start + duration, overlap: 0.0 }.to_bits());
        true
    }
}
