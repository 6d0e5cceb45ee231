//! Follows plans on the shared links, and keeps the best.

use loadplan_core::solver::{Incumbent, Meter, Sense};

use crate::graph::flat::Flat;
use crate::graph::follower::{Follower, Times, Turns};
use crate::makespan::bound::paths::Paths;
use crate::makespan::platform::{Arrangement, Platform};

/// A plan, with its times unless it is the one that the caller gave.
#[derive(Default)]
pub(super) struct Timed {
    pub arrangement: Arrangement,
    pub times: Option<Times>,
}

pub(super) struct Judge<'a> {
    platform: &'a Platform,
    /// Their tails show early that a plan will end too late.
    paths: &'a Paths,
    follower: Follower<'a>,
    pub best: Incumbent<Timed>,
}

impl<'a> Judge<'a> {
    pub fn new(platform: &'a Platform, flat: &'a Flat, paths: &'a Paths) -> Self {
        Self {
            platform,
            paths,
            follower: Follower::new(flat),
            best: Incumbent::empty(Sense::Minimize),
        }
    }

    /// The times of the plan that was followed last.
    pub fn times(&self) -> &Times {
        &self.follower.times
    }

    /// The plan's makespan. It is `None` if that is sure to be above `most`, or the meter is cut short.
    pub fn follow(
        &mut self,
        plan: &Arrangement,
        turns: Turns,
        most: f64,
        meter: &mut Meter,
    ) -> Option<f64> {
        let (platform, tails) = (self.platform, &self.paths.margins[1]);
        let processor_of = |task| platform.processor(plan.host(task));
        self.follower.follow(
            processor_of,
            &plan.sequence,
            turns,
            |task, end| end + tails[task] > most,
            meter,
        )
    }

    /// As [`follow`](Self::follow), and keeps the plan if it is the best.
    pub fn try_plan(
        &mut self,
        plan: &Arrangement,
        turns: Turns,
        most: f64,
        meter: &mut Meter,
    ) -> Option<f64> {
        let makespan = self.follow(plan, turns, most, meter)?;
        if makespan < self.best.objective() {
            // The turns that overtaking gave are followed once more, so that the times match a mapping's to the last digit.
            let taken = self.as_followed();
            let makespan = match turns {
                Turns::Kept => makespan,
                Turns::Overtaking => self.follow(&taken, Turns::Kept, f64::INFINITY, meter)?,
            };
            let times = &self.follower.times;
            self.best.offer(
                makespan,
                || Timed { arrangement: taken, times: Some(times.clone()) },
                meter,
            );
        }
        Some(makespan)
    }

    /// As [`try_plan`](Self::try_plan) with kept turns, for a plan that no limit on work may pass over. `timing_meter` counts
    /// the work, and `meter` is the search's.
    pub fn try_promised(&mut self, plan: Arrangement, timing_meter: &mut Meter, meter: &mut Meter) {
        if let Some(makespan) = self.follow(&plan, Turns::Kept, self.best.objective(), timing_meter)
        {
            let times = &self.follower.times;
            self.best.offer_on_any_budget(
                makespan,
                || Timed { arrangement: plan, times: Some(times.clone()) },
                meter,
            );
        }
    }

    /// The plan that was followed last, with the hosts and turns that its tasks had, and with the sequence by start.
    pub fn as_followed(&self) -> Arrangement {
        let times = self.times();
        let host = |&processor: &u32| self.platform.host(processor as usize).unwrap_or(0) as u32;
        let mut sequence = times.sequence.clone();
        sequence.sort_by(|&a, &b| times.starts[a as usize].total_cmp(&times.starts[b as usize]));
        Arrangement { hosts: times.processors.iter().map(host).collect(), sequence }
    }
}
