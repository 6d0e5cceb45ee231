//! Follows plans on the shared links, and keeps the best.

use loadplan_core::solver::{Incumbent, Meter, Sense};

use super::cluster::Cluster;
use crate::graph::follower::{Follower, Times, Turns};
use crate::makespan::platform::Arrangement;

/// A plan, with its times unless it is the one that the caller gave.
#[derive(Default)]
pub(super) struct TimedPlan {
    pub arrangement: Arrangement,
    pub times: Option<Times>,
}

pub(super) struct Judge<'a> {
    pub cluster: &'a Cluster<'a>,
    follower: Follower<'a>,
    pub best: Incumbent<TimedPlan>,
    /// The steps of the latest plan that was followed to its end.
    pub steps_per_plan: u64,
}

impl<'a> Judge<'a> {
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        let (follower, best) = (Follower::new(&cluster.flat), Incumbent::empty(Sense::Minimize));
        Self { cluster, follower, best, steps_per_plan: 0 }
    }

    /// The times of the plan that was followed last.
    pub fn times(&self) -> &Times {
        &self.follower.times
    }

    /// The plan's makespan, or `None` if that is sure to be above `most` or the meter is cut short. The plan is kept if it
    /// is the best so far.
    pub fn try_plan(
        &mut self,
        plan: &Arrangement,
        turns: Turns,
        most: f64,
        meter: &mut Meter,
    ) -> Option<f64> {
        let makespan = self.follow(plan, turns, most, meter).then(|| self.times().makespan)?;
        if makespan < self.best.objective() {
            // The order that overtaking gave is followed once more, so that the times match a mapping's to the last digit.
            let arrangement = self.as_followed();
            if turns != Turns::Kept && !self.follow(&arrangement, Turns::Kept, f64::INFINITY, meter)
            {
                return None;
            }
            let times = &self.follower.times;
            let timed = || TimedPlan { arrangement, times: Some(times.clone()) };
            self.best.offer(times.makespan, timed, meter);
        }
        Some(makespan)
    }

    /// As [`try_plan`](Self::try_plan) with kept turns, for a plan that the result must match on any budget. The work is
    /// counted on `timing_meter`, and not on the search's `meter`.
    pub fn try_on_any_budget(
        &mut self,
        plan: &Arrangement,
        timing_meter: &mut Meter,
        meter: &mut Meter,
    ) -> Option<f64> {
        let most = self.best.objective();
        // The first test is cheap, and rules out the plans with the most transfers, which are the slowest to follow.
        let may_win = self.cluster.busiest_way_seconds(plan) <= most;
        (may_win && self.follow(plan, Turns::Kept, most, timing_meter)).then_some(())?;
        let times = &self.follower.times;
        let timed = || TimedPlan { arrangement: plan.clone(), times: Some(times.clone()) };
        self.best.offer_on_any_budget(times.makespan, timed, meter);
        Some(times.makespan)
    }

    /// Returns whether it has followed the plan to its end.
    fn follow(&mut self, plan: &Arrangement, turns: Turns, most: f64, meter: &mut Meter) -> bool {
        let (platform, [_, tails]) = (self.cluster.platform, &self.cluster.paths.margins);
        let processor_of = |task| platform.processor(plan.host(task));
        let is_too_late = |task: usize, end: f64| end + tails[task] > most;
        let before = meter.spent();
        let makespan =
            self.follower.follow(processor_of, &plan.sequence, turns, is_too_late, meter);
        if makespan.is_some() {
            self.steps_per_plan = meter.spent() - before;
        }
        makespan.is_some()
    }

    /// The plan that was followed last, with the hosts and turns that its tasks had, and with the sequence by start.
    fn as_followed(&self) -> Arrangement {
        let times = self.times();
        let host =
            |&processor: &u32| self.cluster.platform.host(processor as usize).unwrap_or(0) as u32;
        let mut sequence = times.sequence.clone();
        sequence.sort_by(|&a, &b| times.starts[a as usize].total_cmp(&times.starts[b as usize]));
        Arrangement { hosts: times.processors.iter().map(host).collect(), sequence }
    }
}
