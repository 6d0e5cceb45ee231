//! The least cost against the deadline.
//!
//! That cost never rises with the deadline. So a plan's cost holds for every later deadline, and a floor holds
//! for every earlier one. The next deadline to try goes where the costs and the floors are furthest apart.

use std::fmt::{self, Display};

use loadplan_core::solver::{Figure, Meter};
use loadplan_core::{Budget, RELATIVE_TOLERANCE, StopReason};

use super::cost::CostSearch;
use super::time_and_load::{default_work, min_makespan};
use crate::model::Problem;
use crate::{Error, Fleet, Source, input};

/// Two deadlines count as the same if their relative difference is below this.
const RESOLUTION: f64 = 1e-6;

/// The least cost against the deadline: each plan found that no other beats on both time and cost.
#[derive(Clone, Debug, PartialEq)]
pub struct Frontier {
    pub(crate) points: Vec<(f64, f64)>,
    pub(crate) floors: Vec<(f64, f64)>,
    pub(crate) gap: f64,
    pub(crate) stop_reason: StopReason,
}

impl Frontier {
    /// The plans as (makespan, cost), from the fastest to the cheapest. For a plan, give its makespan to
    /// [`min_cost`](crate::min_cost) as the deadline.
    pub fn points(&self) -> &[(f64, f64)] {
        &self.points
    }

    /// The floors as a staircase of (deadline, cost): from each deadline until the next, no plan costs less.
    pub fn bound_points(&self) -> &[(f64, f64)] {
        &self.floors
    }

    /// The least cost found by `deadline`; `None` before the fastest plan.
    pub fn cost_at(&self, deadline: f64) -> Option<f64> {
        let in_time = |point: &&(f64, f64)| point.0 <= deadline * (1.0 + RELATIVE_TOLERANCE);
        self.points.iter().take_while(in_time).last().map(|point| point.1)
    }

    /// At every deadline from the first point on, [`cost_at`](Self::cost_at) is proven within this
    /// share of the least cost for a deadline that is a millionth earlier.
    pub fn gap(&self) -> f64 {
        self.gap
    }

    /// Why no more deadlines were tried.
    pub fn stop_reason(&self) -> StopReason {
        self.stop_reason
    }
}

impl Display for Frontier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ends = [self.points[0], self.points[self.points.len() - 1]];
        let [(soonest, most), (latest, least)] =
            ends.map(|point| (Figure(point.0), Figure(point.1)));
        let (count, gap) = (self.points.len(), Figure(100.0 * self.gap));
        write!(
            f,
            "{count} plans, from cost {most} by {soonest} to {least} by {latest}; gap {gap:.2}%"
        )
    }
}

/// Finds what each deadline costs for `load`, from the fastest plan to the cheapest.
///
/// # Returns
/// A staircase of plans, and one of floors below it. With no limit at the source it tries up to 200
/// deadlines by default, which often finds every step. With a limited source it tries 32, in up to about ten seconds.
///
/// # Errors
/// If the load or the target gap is negative or not finite, a worker has no price, or every price is 0.
/// [`Error::Infeasible`] if the load does not fit the workers' largest loads.
///
/// # Example
/// ```
/// # use dlt_fleet::{Budget, Fleet, Worker, cost_frontier};
/// let machine = dlt_star::Worker::builder().throughput(1.0).build()?;
/// let hourly = Worker::new(machine).with_price(1.0)?.with_billing_step(60.0)?;
/// let frontier = cost_frontier(&Fleet::of_types([(hourly, 3)])?, 60.0, &Budget::default())?;
/// let rounded: Vec<_> = frontier.points().iter().map(|point| (point.0.round(), point.1)).collect();
/// assert_eq!(rounded, [(20.0, 180.0), (30.0, 120.0), (60.0, 60.0)]);
/// # Ok::<(), dlt_fleet::Error>(())
/// ```
pub fn cost_frontier(fleet: &Fleet, load: f64, budget: &Budget) -> Result<Frontier, Error> {
    let load = input::load(fleet, load)?;
    input::prices(fleet)?;
    // With a limit at the source each deadline takes far more work, so fewer are tried.
    let (deadlines, work) = match fleet.source() {
        Source::Unlimited => (200, 2 * default_work(fleet)),
        _ => (32, 6 * default_work(fleet)),
    };
    let mut meter = Meter::in_rounds(budget, work)?;
    let fastest = min_makespan(fleet, load, &meter.clock.budget())?;
    let problem = Problem::new(fleet);
    let mut samples = Samples {
        problem: &problem,
        load,
        work_for_each: work / deadlines,
        points: vec![(fastest.objective(), fastest.plan().cost())],
        floors: Vec::new(),
    };
    // Once even the slowest worker could do the whole load alone, a later deadline allows nothing cheaper.
    let alone = problem.lines.iter().map(|line| line.end_of(load)).fold(0.0, f64::max);
    // Small workers cannot do it alone, and may have to wait for each other's start-ups.
    let startups = problem.nodes.iter().filter(|_| problem.has_limits).map(|node| node.startup);
    samples.add(2.0 * (alone + startups.sum::<f64>()).max(fastest.objective()), &mut meter);
    loop {
        let (gap, next) = samples.widest_gap();
        meter.record(1.0 + gap, 1.0);
        let may_go_on = meter.running() || meter.next_round();
        match next {
            Some(deadline) if may_go_on => samples.add(deadline, &mut meter),
            _ => break,
        }
    }
    let (gap, _) = samples.widest_gap();
    let Samples { points, floors, .. } = samples;
    // A floor holds up to its own deadline, so its step of the staircase starts at the previous deadline.
    let starts = [points[0].0].into_iter().chain(floors.iter().map(|floor| floor.0));
    let mut floors: Vec<_> = starts.zip(&floors).map(|(start, floor)| (start, floor.1)).collect();
    floors.dedup_by_key(|floor| floor.1);
    Ok(Frontier { points, floors, gap, stop_reason: meter.stop_reason() })
}

struct Samples<'a> {
    problem: &'a Problem<'a>,
    load: f64,
    work_for_each: u64,
    /// The undominated plans as (makespan, cost), by rising makespan.
    points: Vec<(f64, f64)>,
    /// Each deadline that was tried, as (deadline, best floor on the cost), by rising deadline.
    floors: Vec<(f64, f64)>,
}

impl Samples<'_> {
    fn add(&mut self, deadline: f64, meter: &mut Meter) {
        let mut search =
            CostSearch::new(self.problem, self.load, deadline, meter.part(self.work_for_each));
        search.start();
        let first = search.best.plan().clone();
        search.improve();
        // A search that was cut short counts with its first plan only, so that more budget is never worse.
        let chunks = if search.meter.is_cut_short() { &first } else { search.best.plan() };
        if !chunks.is_empty() {
            self.points.push((self.problem.makespan(chunks), self.problem.cost(chunks)));
            self.points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
            self.points.dedup_by(|later, kept| later.1 >= kept.1 * (1.0 - RELATIVE_TOLERANCE));
        }
        let index = self.floors.partition_point(|floor| floor.0 < deadline);
        self.floors.insert(index, (deadline, search.best.bound()));
        let mut highest = 0.0_f64;
        for (_, floor) in self.floors.iter_mut().rev() {
            highest = highest.max(*floor);
            *floor = highest;
        }
        meter.spend_part(&search.meter);
        meter.spend(self.work_for_each.saturating_sub(search.meter.spent()) as usize);
    }

    /// The largest gap, and the deadline that promises to narrow a gap most.
    fn widest_gap(&self) -> (f64, Option<f64>) {
        let (mut widest, mut next) = (0.0_f64, None);
        let mut most_promise = 0.0;
        for (index, &(time, cost)) in self.points.iter().enumerate() {
            // This plan is the best known from `time` until just before the next.
            let until = self
                .points
                .get(index + 1)
                .map_or(f64::INFINITY, |next| next.0 * (1.0 - RESOLUTION));
            let after =
                self.floors.partition_point(|floor| floor.0 < until).min(self.floors.len() - 1);
            let gap_to = |floor: f64| {
                if cost <= floor * (1.0 + RELATIVE_TOLERANCE) { 0.0 } else { cost / floor - 1.0 }
            };
            widest = widest.max(gap_to(self.floors[after].1));

            // `tried` is the latest deadline tried in `time..until`, with its floor. Only later ones are unexplored.
            let tried = after
                .checked_sub(1)
                .map(|index| self.floors[index])
                .filter(|floor| floor.0 >= time);
            // A gap is infinite if its floor is 0. Both are capped, since infinity less infinity is NaN.
            let promise = gap_to(self.floors[after].1).min(f64::MAX)
                - tried.map_or(0.0, |floor| gap_to(floor.1).min(1e300));
            if promise > most_promise && until > time && until < self.floors[after].0 {
                let from = tried.map_or(time, |floor| floor.0);
                // If two halvings of the stretch found no cheaper plan, the cost probably falls only at its end.
                // Trying the end then closes the gap at once.
                let is_step =
                    (until / from).powi(3) < until / time || until < from * (1.0 + RESOLUTION);
                (most_promise, next) =
                    (promise, Some(if is_step { until } else { from.sqrt() * until.sqrt() }));
            }
        }
        (widest, next)
    }
}
