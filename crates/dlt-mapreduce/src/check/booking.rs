//! Books machines and channels for stretches of time. An overlap is forgiven only if rounding explains it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use loadplan_core::RELATIVE_TOLERANCE;
use ordered_float::OrderedFloat;

use crate::Job;
use crate::limits::ROUNDING;

#[derive(Clone, Copy)]
pub(crate) struct Tolerance {
    tick: f64,
}

impl Tolerance {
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
        let Booking { until: OrderedFloat(until), overlap: OrderedFloat(overlap) } = booking;
        *overlap = (*overlap + duration.min(*until - start)).max(0.0);
        let is_free = *overlap <= self.slack(start);
        *until = until.max(start + duration);
        if !is_free {
            *overlap = 0.0;
        }
        is_free
    }
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Booking {
    until: OrderedFloat<f64>,
    /// The sum of the overlaps so far, less the pauses, so that many tiny overlaps cannot add up to a real one.
    overlap: OrderedFloat<f64>,
}

pub(crate) struct Channels {
    limit: usize,
    tolerance: Tolerance,
    bookings: BinaryHeap<Reverse<Booking>>,
}

impl Channels {
    pub fn new(job: &Job, tolerance: Tolerance) -> Self {
        let limit = job.network().channels().unwrap_or(usize::MAX);
        Self { limit, tolerance, bookings: BinaryHeap::new() }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    /// Books the channel that is free first, and says whether that channel was free at `start`.
    pub fn occupy(&mut self, start: f64, duration: f64) -> bool {
        let is_full = self.bookings.len() >= self.limit;
        if let Some(mut first) = self.bookings.peek_mut()
            && (is_full || *first.0.until <= start)
        {
            return self.tolerance.occupy(&mut first.0, start, duration);
        }
        self.bookings
            .push(Reverse(Booking { until: (start + duration).into(), ..Booking::default() }));
        true
    }
}
