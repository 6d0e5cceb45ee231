//! Follows plans on the shared links, and keeps the best.

use loadplan_core::solver::{Incumbent, Meter, Sense};

use super::cluster::Cluster;
use crate::graph::follower::{Follower, Times, Turns};
use crate::makespan::platform::Arrangement;

/// A plan, with its times unless it is the one that the caller gave.
#[derive(Default)]
pub(super) struct Timed {
    pub arrangement: Arrangement,
    pub times: Option<Times>,
}

pub(super) struct Judge<'a> {
    pub cluster: &'a Cluster<'a>,
    follower: Follower<'a>,
    pub best: Incumbent<Timed>,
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

    /// The plan's makespan. It is `None` if that is sure to be above `most`, or the meter is cut short.
    fn follow(
        &mut self,
        plan: &Arrangement,
        turns: Turns,
        most: f64,
        meter: &mut Meter,
    ) -> Option<f64> {
        let (platform, tails) = (self.cluster.platform, &self.cluster.paths.margins[1]);
        let processor_of = |task| platform.processor(plan.host(task));
        let (is_too_late, before) =
            (|task: usize, end: f64| end + tails[task] > most, meter.spent());
        let makespan =
            self.follower.follow(processor_of, &plan.sequence, turns, is_too_late, meter)?;
        self.steps_per_plan = meter.spent() - before;
        Some(makespan)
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
    pub fn try_promised(
        &mut self,
        plan: &Arrangement,
        timing_meter: &mut Meter,
        meter: &mut Meter,
    ) -> Option<f64> {
        (self.busiest_way_seconds(plan) <= self.best.objective()).then_some(())?;
        let makespan = self.follow(plan, Turns::Kept, self.best.objective(), timing_meter)?;
        let timed =
            || Timed { arrangement: plan.clone(), times: Some(self.follower.times.clone()) };
        self.best.offer_on_any_budget(makespan, timed, meter);
        Some(makespan)
    }

    /// The time that the plan's bytes take on the way that has most to do. It rules out the plans with the most transfers,
    /// which are the slowest to follow.
    fn busiest_way_seconds(&self, plan: &Arrangement) -> f64 {
        let (flat, node_of) =
            (&self.cluster.flat, |task: usize| self.cluster.platform.node(plan.host(task)));
        // By node: the seconds of its way out and its way in, and the last file that it has received.
        let (mut seconds, mut last_files) =
            (vec![[0.0; 2]; flat.nodes()], vec![None; flat.nodes()]);
        for file in 0..flat.files() {
            let from = node_of(flat.writer(file));
            for to in flat.readers(file).iter().map(|&reader| node_of(reader as usize)) {
                if to != from && last_files[to].replace(file) != Some(file) {
                    seconds[from][0] += flat.bytes(file) / flat.way_out(from);
                    seconds[to][1] += flat.bytes(file) / flat.way_in(to);
                }
            }
        }
        seconds.into_iter().flatten().fold(0.0, f64::max)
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
