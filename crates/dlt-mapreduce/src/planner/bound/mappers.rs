//! A floor for the mappers on all channels, in any order of finishing.
//!
//! The bound is Lagrangian: the limit on lanes is dropped, and using a lane has a price that rises with time. Each
//! mapper then sends as soon as it is ready, and takes the load with the largest *gain*: that load less the price of
//! sending it. The load that can be done by a time T is at most the sum of the gains, plus the price of all lanes until
//! T. If that total is U times the job's load, with U ≥ 1, no plan ends before T / U.

use itertools::Itertools;
use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::Meter;

use crate::fill::{FilledShares, LaneFilling};
use crate::planner::partition;
use crate::stage::Stage;

/// `None` if the search is cut short first.
pub(super) fn floor(stage: &Stage, meter: &mut Meter) -> Option<f64> {
    meter.has_time_for(LaneFilling::steps(stage)).then_some(())?;
    let mappers = match stage.unequal_mappers() {
        Some(mappers) if !partition::is_exact(stage, stage.channels) => mappers,
        _ => return Some(partition::best(stage, stage.channels, meter).time),
    };
    let plan = partition::even(stage, stage.channels);
    if plan.time == 0.0 {
        return Some(0.0);
    }
    let knots = (2_000_000 / stage.count).clamp(8, 64);
    meter.has_time_for(stage.count * knots * 30).then_some(())?;
    meter.spend(stage.count * knots * 30);
    let price = PriceCurve::from_plan(stage, mappers, &plan, knots);
    let most_load = |scale: f64| {
        let price =
            PriceCurve(price.0.iter().map(|&(time, price)| (time, scale * price)).collect());
        let gain = |(rank, mapper): (usize, &(usize, f64))| {
            let most = stage.share_within(rank, plan.time, stage.work(), f64::MAX);
            price.best_gain(stage.ready(rank, 0.0), mapper.1, stage.work(), most)
        };
        stage.channels as f64 * price.total() + mappers.iter().enumerate().map(gain).sum::<f64>()
    };
    let least = [0.0, 0.5, 1.0].map(most_load).into_iter().fold(f64::INFINITY, f64::min);
    Some(plan.time / least.max(1.0))
}

/// A piecewise linear price of lane time, as (time, price) knots. It starts at a price of 0, and stops at the plan's
/// end.
struct PriceCurve(Vec<(f64, f64)>);

impl PriceCurve {
    /// Estimates the prices from `plan`. On one lane of an optimal plan, ln(1 − work·price) falls by each mapper's
    /// `partition::weight` while that mapper sends. The curve uses the mean of that fall over the lanes.
    fn from_plan(
        stage: &Stage,
        mappers: &[(usize, f64)],
        plan: &FilledShares,
        knots: usize,
    ) -> Self {
        let sending = (plan.shares.iter().enumerate().filter(|(_, share)| **share > 0.0))
            .map(|(rank, &share)| {
                let ready = stage.ready(rank, share);
                (ready, ready + stage.work() * share, partition::weight(stage, mappers[rank].1))
            })
            .collect_vec();
        let first = sending
            .iter()
            .map(|task| task.0)
            .fold(plan.time, f64::min)
            .max(RELATIVE_TOLERANCE * plan.time);
        let knot = |knot: usize| {
            let time = plan.time * (first / plan.time).powf(1.0 - knot as f64 / knots as f64);
            let done = |&(start, end, weight): &(f64, f64, f64)| match time {
                _ if knot == 0 || time <= start => 0.0,
                _ if time >= end => weight,
                _ => weight * (time / start).ln() / (end / start).ln(),
            };
            let mean = sending.iter().map(done).sum::<f64>() / stage.channels as f64;
            (time, -(-mean).exp_m1() / stage.work())
        };
        Self((0..=knots).map(knot).collect())
    }

    fn at(&self, time: f64) -> f64 {
        match self.0.partition_point(|knot| knot.0 <= time) {
            0 => 0.0,
            next if next == self.0.len() => self.0[next - 1].1,
            next => {
                let ((from, low), (to, high)) = (self.0[next - 1], self.0[next]);
                low + (high - low) * (time - from) / (to - from)
            }
        }
    }

    fn total(&self) -> f64 {
        self.0.windows(2).map(|pair| (pair[1].0 - pair[0].0) * (pair[0].1 + pair[1].1) / 2.0).sum()
    }

    /// A mapper's largest gain over the shares up to `most`. Integrates the gain's slope, which is linear between the
    /// shares at which the sending starts or ends at a knot.
    fn best_gain(&self, start: f64, compute: f64, work: f64, most: f64) -> f64 {
        let both = compute + work;
        let slope = |share: f64| {
            1.0 - both * self.at(start + both * share) + compute * self.at(start + compute * share)
        };
        let meeting = |rate: f64| self.0.iter().map(move |knot| (knot.0 - start) / rate);
        let bends =
            meeting(both).merge(meeting(compute)).filter(|share| (0.0..most).contains(share));
        let (mut gain, mut best) = (0.0, 0.0_f64);
        let points =
            [0.0].into_iter().chain(bends).chain([most]).map(|share| (share, slope(share)));
        for ((from, before), (to, after)) in points.tuple_windows() {
            if before > 0.0 && after < 0.0 {
                best = best.max(gain + (to - from) * before / (before - after) * before / 2.0);
            }
            gain += (to - from) * (before + after) / 2.0;
            best = best.max(gain);
        }
        best
    }
}
