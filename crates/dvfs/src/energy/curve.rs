//! The least energy against the deadline. The curve is convex, so it lies below the chords between the points found,
//! and above the tangents at those points. The next point goes where a chord is furthest from the tangents.

use std::collections::BinaryHeap;
use std::fmt::{self, Display};

use loadplan_core::solver::{Figure, Meter, Sense, report_false_bound};
use loadplan_core::{RELATIVE_TOLERANCE, StopReason};
use ordered_float::OrderedFloat;

use super::bounds::{self, idle_watts};
use super::hardware::{self, is_ideal};
use super::min_energy::DEFAULT_WORK;
use super::switching::target_end;
use super::trade_off::{PricedDurations, TradeOff};
use super::workload::Workload;
use crate::graph::limits::DEADLINE_TOLERANCE;
use crate::makespan::first_plan::first_plan_meter;
use crate::{Budget, Error, Mapping, Plan, Window};

/// The least energy of a mapping at every deadline, from [`energy_curve`].
#[derive(Clone, Debug, PartialEq)]
pub struct Curve {
    pub(crate) points: Vec<(f64, f64)>,
    pub(crate) idle_watts: f64,
    pub(crate) gap: f64,
    pub(crate) stop_reason: StopReason,
    pub(crate) is_reachable: bool,
}

impl Curve {
    /// (deadline, joules), from the makespan to the deadline at which no task has to hurry.
    pub fn points(&self) -> &[(f64, f64)] {
        &self.points
    }

    /// The joules by `deadline`; `None` if it is too short or not finite.
    ///
    /// The curve is straight between its points, and after the last it rises by the idle power.
    pub fn joules_at(&self, deadline: f64) -> Option<f64> {
        let after =
            self.points.partition_point(|point| point.0 <= deadline * (1.0 + DEADLINE_TOLERANCE));
        let (from, joules) = self.points[after.checked_sub(1).filter(|_| deadline.is_finite())?];
        let slope = |&(to, next): &(f64, f64)| (next - joules) / (to - from);
        let slope = self.points.get(after).map_or(self.idle_watts, slope);
        Some(joules + (deadline - from).max(0.0) * slope)
    }

    /// The earliest point with the least energy. Where idling draws power, later is not always less.
    pub fn cheapest(&self) -> (f64, f64) {
        self.points.iter().copied().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    /// Whether a plan can reach every point. If not, the processors take time to switch, share a clock, sleep or keep
    /// one frequency per task, and the curve is that of processors without those limits: plans need at least as much.
    pub fn is_reachable(&self) -> bool {
        self.is_reachable
    }

    /// At every deadline, the curve is proven within this share of the exact curve.
    pub fn gap(&self) -> f64 {
        self.gap
    }

    /// Why no more points were added.
    pub fn stop_reason(&self) -> StopReason {
        self.stop_reason
    }
}

impl Display for Curve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(soonest, most), (later, least)] =
            [self.points[0], self.cheapest()].map(|point| (Figure(point.0), Figure(point.1)));
        let gap = Figure(100.0 * self.gap);
        let floor = if self.is_reachable { "" } else { "at least " };
        write!(
            f,
            "{floor}{most} J within {soonest} s, down to {least} J within {later} s; gap {gap:.2}%"
        )
    }
}

/// Finds the least energy of a mapping for every deadline.
///
/// # Returns
/// A curve that is exact if the budget lasts, which by default is about a second, or a dozen
/// plans of a large graph. [`min_energy`](crate::min_energy) gives the plan at any point.
///
/// The curve is the bound that `min_energy` proves: switching and sleeping count as free, tasks may mix frequencies,
/// and each processor has its own clock. [`Curve::is_reachable`] says whether these processors meet those assumptions.
///
/// # Errors
/// If the budget's target gap is out of range, or a task's power is not known.
///
/// # Example
/// ```
/// # use dvfs::*;
/// let graph = TaskGraph::new([Task::new(1.2e9)], [])?;
/// let curve = energy_curve(&Mapping::new(&graph, &[Processor::xscale()], [[0]])?, &Budget::default())?;
/// assert_eq!(curve.to_string(), "1.92 J within 1.2 s, down to 0.51 J within 3 s; gap 0%");
/// # Ok::<(), Error>(())
/// ```
pub fn energy_curve(mapping: &Mapping, budget: &Budget) -> Result<Curve, Error> {
    let mut meter = Meter::start(budget, u64::MAX)?;
    mapping.require_powers()?;
    let is_reachable = is_ideal(mapping);
    let mapping = &hardware::relaxed(mapping);
    let idle_watts = idle_watts(mapping.processors());
    let mut tables_meter = first_plan_meter(Workload::most_steps(mapping), &meter);
    let Some(workload) = Workload::new(mapping, &mut tables_meter)? else {
        let joules = Plan::at_full_speed(mapping, mapping.makespan())?.energy().joules();
        let (points, stop_reason) = (vec![(mapping.makespan(), joules)], meter.stop_reason());
        return Ok(Curve { points, idle_watts, gap: f64::INFINITY, stop_reason, is_reachable });
    };

    let trade_off = TradeOff::new(&workload);
    // The default limit is raised or lowered once the work of one point is known.
    let mut work_limit = budget.work_limit().unwrap_or(DEFAULT_WORK);
    let solve = |deadline: f64, work_limit: u64, meter: &mut Meter| {
        let mut part = meter.part(work_limit.saturating_sub(meter.spent()));
        let durations = trade_off.solve(deadline, &mut part);
        if meter.spend_part(&part) && meter.spent() >= work_limit {
            meter.end_round();
        }
        durations
    };
    let (soonest, (mut slowest, mut latest)) = (mapping.makespan(), trade_off.without_deadline());
    let fastest = solve(soonest, work_limit, &mut meter).unwrap_or_else(|| {
        // Each task fills the time until the next start of the full-speed schedule.
        let (starts, ends) = (mapping.full_speed_starts(), mapping.window_ends(soonest));
        let seconds = ends.iter().zip(starts).map(|(end, start)| end - start).collect();
        PricedDurations { seconds, ..slowest.clone() }
    });
    // Where the platform draws power, the curve ends at the makespan of the best plan that has no deadline to meet.
    if mapping.graph().platform_watts() > 0.0
        && let Some(unhurried) = solve(2.0 * latest, work_limit, &mut meter)
    {
        (latest, slowest) = (mapping.end_with(&unhurried.seconds), unhurried);
    }
    let mut samples = vec![Sample::new(&workload, soonest, &fastest)];
    // Each stretch between two neighbouring samples, as (widest gap, deadline of that gap, index of the earlier sample,
    // index of the later sample).
    let mut stretches = BinaryHeap::new();
    let stretch = |samples: &[Sample], from: usize, to: usize| {
        let (gap, deadline) = widest_gap(samples[from], samples[to]);
        (OrderedFloat(gap), OrderedFloat(deadline), from, to)
    };
    if latest > soonest * (1.0 + RELATIVE_TOLERANCE) {
        samples.push(Sample::new(&workload, latest, &slowest));
        stretches.push(stretch(&samples, 0, 1));
    }
    let (gap, stop_reason) = loop {
        let (OrderedFloat(gap), OrderedFloat(deadline), from, to) =
            stretches.pop().unwrap_or_default();
        if gap <= budget.target_gap() {
            break (gap, StopReason::TargetReached);
        }
        let is_between = samples[from].deadline < deadline && deadline < samples[to].deadline;
        let durations =
            (is_between && meter.running()).then(|| solve(deadline, work_limit, &mut meter));
        let Some(durations) = durations.flatten() else { break (gap, meter.stop_reason()) };
        let middle = Sample::new(&workload, deadline, &durations);
        if samples.len() == 2 {
            work_limit = budget.work_limit().unwrap_or(100_000_000 + 6 * meter.spent());
        }
        samples.push(middle);
        let new = samples.len() - 1;
        stretches.extend([stretch(&samples, from, new), stretch(&samples, new, to)]);
    };
    samples.sort_by(|a, b| a.deadline.total_cmp(&b.deadline));
    let points = samples.iter().map(|sample| (sample.deadline, sample.joules)).collect();
    Ok(Curve { points, idle_watts, gap, stop_reason, is_reachable })
}

/// The joules of a plan at one deadline. No plan at any deadline is below the line that passes through (`deadline`,
/// `floor`) with this `slope`.
#[derive(Clone, Copy)]
struct Sample {
    deadline: f64,
    joules: f64,
    floor: f64,
    slope: f64,
}

impl Sample {
    fn new(workload: &Workload, deadline: f64, durations: &PricedDurations) -> Self {
        let (mapping, seconds) = (&workload.mapping, &durations.seconds);
        let task_joules = |task: usize| {
            let window = Window::of_seconds(seconds[task]).with_cycles(workload.cycles[task]);
            let table = workload.table(task).processor;
            table.hull.mix(window).joules_above_idle(table)
        };
        let idle_watts = idle_watts(mapping.processors());
        let idle = idle_watts * deadline;
        let platform = mapping.graph().platform_watts() * target_end(mapping, deadline, seconds);
        let joules = (idle + platform + (0..seconds.len()).map(task_joules).sum::<f64>()).max(0.0);
        let proven = bounds::by_prices(durations, mapping.processors(), deadline);
        if Sense::Minimize.refutes(joules, proven) {
            report_false_bound(joules, proven);
            return Self { deadline, joules, floor: 0.0, slope: 0.0 };
        }
        let slope = idle_watts - durations.deadline_price;
        Self { deadline, joules, floor: idle + durations.floor, slope }
    }
}

/// The widest relative gap between the chord of two samples and their floors, and the deadline at which it is reached.
fn widest_gap(first: Sample, second: Sample) -> (f64, f64) {
    let width = second.deadline - first.deadline;
    let floors = |part: f64| {
        [
            first.floor + first.slope * part * width,
            second.floor - second.slope * (1.0 - part) * width,
        ]
    };
    // How far the first sample's floor is above the second's, at each end. The floors cross where that is 0.
    let [lead, lag] = [0.0, 1.0].map(|part| floors(part)[0] - floors(part)[1]);
    let crossing = if lead > 0.0 && lag < 0.0 { lead / (lead - lag) } else { 0.0 };
    let gap_at = |part: f64| {
        let joules = first.joules + part * (second.joules - first.joules);
        let floor = floors(part).into_iter().fold(0.0, f64::max);
        let is_closed = joules - floor <= RELATIVE_TOLERANCE * first.joules.max(second.joules);
        (if is_closed { 0.0 } else { joules / floor - 1.0 }, first.deadline + part * width)
    };
    let gaps = [0.0, 1.0, crossing].map(gap_at);
    gaps.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
}
