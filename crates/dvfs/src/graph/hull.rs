//! The operating points that are worth mixing.

use std::sync::Arc;

use crate::OperatingPoint;

/// The lower convex hull of a processor's operating points and of idling (0 Hz at the idle power). Idling itself is
/// not listed, so the first point has the least energy per cycle above idling, and the last is the fastest.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Hull {
    points: Arc<[OperatingPoint]>,
    idle_watts: f64,
    prices: Arc<[f64]>,
}

impl Hull {
    /// `points` are sorted by frequency.
    pub fn new(points: &[OperatingPoint], idle_watts: f64) -> Self {
        let mut hull = vec![OperatingPoint { hertz: 0.0, watts: idle_watts }];
        for equally_fast in points.chunk_by(|a, b| a.hertz == b.hertz) {
            let watts = equally_fast.iter().map(|point| point.watts).fold(f64::INFINITY, f64::min);
            let point = OperatingPoint { watts, ..equally_fast[0] };
            while let [.., before, last] = hull[..]
                && slope(before, last) >= slope(last, point)
            {
                hull.pop();
            }
            hull.push(point);
        }
        let mut price = 0.0_f64;
        // A step's price is the p at which its two points have the same cost per cycle, (watts − idle watts + p) /
        // hertz. Prices rise along a convex hull. The running maximum keeps them rising under rounding too.
        let price_of_step = |pair: &[OperatingPoint]| {
            price =
                price.max(slope(pair[0], pair[1]) * pair[0].hertz - (pair[0].watts - idle_watts));
            price
        };
        let prices = std::iter::once(0.0).chain(hull[1..].windows(2).map(price_of_step)).collect();
        Self { points: hull[1..].into(), idle_watts, prices }
    }

    pub fn points(&self) -> &[OperatingPoint] {
        &self.points
    }

    pub fn fastest(&self) -> OperatingPoint {
        self.points[self.points.len() - 1]
    }

    /// Joules above idling for each cycle at `point`.
    pub fn joules_per_cycle(&self, point: OperatingPoint) -> f64 {
        (point.watts - self.idle_watts) / point.hertz
    }

    /// For each point, the *price of time* (the joules that a second is worth) from which it is cheaper than the slower
    /// point before it. The first price is 0. The prices are the same for every task, whatever its size.
    pub fn prices(&self) -> &[f64] {
        &self.prices
    }

    pub fn highest_price(&self) -> f64 {
        self.prices[self.prices.len() - 1]
    }

    /// The point to run at if a second is worth `price` joules. `None` for a processor without a table.
    pub fn point_at_price(&self, price: f64) -> Option<OperatingPoint> {
        self.points.get(self.index_at_price(price)).copied()
    }

    fn index_at_price(&self, price: f64) -> usize {
        self.prices[1..].partition_point(|&step| step < price)
    }

    /// The least cost of doing `cycles` within `seconds`: the joules above idling, plus `price` for each second taken.
    /// The cost is worked out from a point that is fast enough. A slower point could take so long that rounding would
    /// swamp the result.
    pub fn least_cost(&self, cycles: f64, seconds: f64, price: f64) -> f64 {
        let cost = |point| cycles * (self.joules_per_cycle(point) + price / point.hertz);
        let too_slow = self.points.partition_point(|point| point.hertz * seconds < cycles);
        let (cheapest, slowest) = (self.index_at_price(price), too_slow.min(self.points.len() - 1));
        if cheapest >= slowest {
            return cost(self.points[cheapest]);
        }
        // The cheapest point is too slow, so the task fills its time by mixing `point` with the slower point before it.
        // Each second that the mix adds saves `step` joules and costs `price`.
        let (point, step) = (self.points[slowest], self.prices[slowest]);
        cost(point) - (step - price) * (seconds - cycles / point.hertz).max(0.0)
    }

    /// The pieces of the hull from idling up, as (joules per further cycle, further hertz).
    pub fn pieces(&self) -> impl Iterator<Item = (f64, f64)> + '_ {
        let idle = OperatingPoint { hertz: 0.0, watts: self.idle_watts };
        let starts = std::iter::once(idle).chain(self.points.iter().copied());
        starts.zip(self.points.iter()).map(|(from, &to)| (slope(from, to), to.hertz - from.hertz))
    }
}

fn slope(from: OperatingPoint, to: OperatingPoint) -> f64 {
    (to.watts - from.watts) / (to.hertz - from.hertz)
}
