use std::fmt::{self, Display};

use loadplan_core::solver::{Figure, Meter, guard, report_false_bound};
use loadplan_core::{Budget, RELATIVE_TOLERANCE, StopReason};

use super::search::{Search, default_work};
use super::subset::LossSchedule;
use super::time_and_load::{order_is_known, solve, sorted_by_link};
use crate::envelope::{EXACT_LOSS, Envelope, Line, Request, Stage, rises_above};
use crate::sequence::{Goal, Node};
use crate::{Error, Worker, input};

/// The most load against time, from 0 to a horizon, with a proven ceiling at every time.
///
/// Both are convex and piecewise linear. For the plan at a point, call
/// [`max_load`](crate::max_load) or [`min_makespan`](crate::min_makespan).
#[derive(Clone, Debug, PartialEq)]
pub struct LoadCurve {
    pub(crate) points: Vec<(f64, f64)>,
    pub(crate) ceiling: Vec<(f64, f64)>,
    pub(crate) gap: f64,
    pub(crate) stop_reason: StopReason,
}

impl LoadCurve {
    /// The corners as (time, load), from time 0 to the horizon. Plans reach every point on the
    /// straight lines between them.
    pub fn points(&self) -> &[(f64, f64)] {
        &self.points
    }

    /// The corners of the ceiling, in the same form.
    pub fn bound_points(&self) -> &[(f64, f64)] {
        &self.ceiling
    }

    /// The load that can be done by `time`, or `None` outside the curve.
    pub fn load_at(&self, time: f64) -> Option<f64> {
        interpolate(&self.points, time, |point| point)
    }

    /// A load that no plan passes by `time`, or `None` outside the curve.
    pub fn bound_at(&self, time: f64) -> Option<f64> {
        interpolate(&self.ceiling, time, |point| point)
    }

    /// The time in which `load` can be done, or `None` outside the curve.
    pub fn makespan_for(&self, load: f64) -> Option<f64> {
        interpolate(&self.points, load, |(time, load)| (load, time))
    }

    /// The largest [`Solution::gap`](crate::Solution::gap) at any time. At 0 the whole curve is
    /// optimal.
    pub fn gap(&self) -> f64 {
        self.gap
    }

    /// Why the search ended.
    pub fn stop_reason(&self) -> StopReason {
        self.stop_reason
    }
}

impl Display for LoadCurve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (time, load) = self.points.last().copied().unwrap_or_default();
        let [time, load, gap] = [time, load, 100.0 * self.gap].map(Figure);
        write!(f, "{} points, up to load {load} by {time}; gap {gap:.2}%", self.points.len())
    }
}

/// Finds the most load for every time from 0 to `horizon`, which also gives the least time for
/// every load up to there.
///
/// # Returns
/// The curve and its ceiling. With equal transfer rates, one pass gives all of it. Otherwise it
/// plans for one time after another, wherever the gap is widest. The default budget is at most
/// about two seconds at a few thousand workers.
///
/// # Errors
/// For no workers, a horizon that is not finite and above 0, or a bad target gap.
///
/// # Example
/// ```
/// # use dlt_star::{Budget, Worker, load_curve};
/// let workers = vec![Worker::builder().startup(1.0).compute_rate(1.0).build()?; 2];
/// let curve = load_curve(&workers, 4.0, &Budget::default())?;
/// assert_eq!(curve.points(), [(0.0, 0.0), (1.0, 0.0), (2.0, 1.0), (4.0, 5.0)]);
/// assert_eq!(curve.makespan_for(3.0), Some(3.0));
/// # Ok::<(), dlt_star::Error>(())
/// ```
pub fn load_curve(workers: &[Worker], horizon: f64, budget: &Budget) -> Result<LoadCurve, Error> {
    input::workers(workers)?;
    let horizon = guard::positive("horizon", horizon, "time")?;
    let one_plan = default_work(workers.iter().filter(|worker| worker.startup() < horizon).count());
    let mut meter = Meter::in_rounds(budget, (8 * one_plan).min(600_000_000).max(one_plan))?;
    let mut nodes = sorted_by_link(workers);
    nodes.retain(|node| node.startup < horizon);
    let can_sweep = order_is_known(&nodes) && nodes.iter().any(|node| node.startup > 0.0);
    let mut bounds = CurveBounds::new(&nodes, horizon);
    bounds.record(&mut meter);
    loop {
        if can_sweep {
            bounds.sweep(&nodes, &mut meter);
        }
        // A sweep's error is a share of the load at the horizon, so the gap can still be wide at early times.
        bounds.sample(&nodes, &mut meter);
        if !meter.next_round() {
            break;
        }
    }
    let gap = Some(bounds.widest().1).filter(|&gap| gap > RELATIVE_TOLERANCE).unwrap_or(0.0);
    let CurveBounds { points, ceiling, .. } = bounds;
    Ok(LoadCurve { points, ceiling, gap, stop_reason: meter.stop_reason() })
}

/// What is known of the true curve. Each known sequence gives a line below it, and each bound a point above
/// it. The curve is convex, so the straight lines between those points are above it too.
struct CurveBounds {
    horizon: f64,
    lines: Vec<Line>,
    points: Vec<(f64, f64)>,
    ceiling: Vec<(f64, f64)>,
    /// The ceiling that needs no search, to fall back on.
    first_ceiling: Vec<(f64, f64)>,
}

impl CurveBounds {
    fn new(nodes: &[Node], horizon: f64) -> Self {
        // No plan does more than every worker would if it were served first.
        let mut by_startup = nodes.to_vec();
        by_startup.sort_by(|a, b| a.startup.total_cmp(&b.startup));
        let (mut ceiling, mut speed) = (vec![(0.0, 0.0)], 0.0);
        let starts = by_startup.iter().map(|node| (node.startup, node.speed));
        for (time, joining) in starts.chain([(horizon, 0.0)]) {
            let (last_time, load) = ceiling[ceiling.len() - 1];
            if time > last_time {
                ceiling.push((time, load + speed * (time - last_time)));
            }
            speed += joining;
        }
        let (lines, first_ceiling) = (vec![Line::ZERO], ceiling.clone());
        let mut bounds = Self { horizon, lines, points: Vec::new(), ceiling, first_ceiling };
        bounds.add_lines(nodes.iter().map(|node| Stage::from(node).gain));
        bounds
    }

    /// Where the best order is known, the envelope of its subsets is the whole curve.
    fn sweep(&mut self, order: &[Node], meter: &mut Meter) {
        let stages: Vec<Stage> = order.iter().map(Stage::from).collect();
        let mut losses = LossSchedule::new(stages.len(), meter);
        while let Some(loss) = losses.next(meter) {
            // A loss is a share of the load at the horizon, so only 0 leaves the early times exact.
            let (times, loss) = (0.0..=self.horizon, if loss <= EXACT_LOSS { 0.0 } else { loss });
            let request = Request { times, least_time: 0.0, enough: f64::INFINITY, loss };
            let Some(envelope) = Envelope::build(&stages, &request, meter) else { return };
            self.add_lines(envelope.lines());
            let raised = self.points.iter().map(|&(time, load)| (time, load + envelope.error));
            self.add_ceilings(raised.collect::<Vec<_>>());
            self.record(meter);
        }
    }

    /// Plans for one time after another, where the bounds are furthest apart.
    fn sample(&mut self, nodes: &[Node], meter: &mut Meter) {
        let mut effort = (meter.remaining() / 64).min(default_work(nodes.len()) / 4);
        let mut tried = Vec::new();
        while meter.running() && meter.has_time_for(32 * nodes.len()) {
            let time = self.widest().0;
            let attempts = tried.iter().filter(|&&earlier| earlier == time).count();
            effort = effort.saturating_mul(if attempts > 0 { 2 } else { 1 }).max(1);
            let mut search = Search::new(nodes, Goal::MostLoadBy(time), meter.part(effort));
            solve(&mut search, nodes);
            meter.spend_part(&search.meter);
            // The line of an unfinished search is left out. A larger budget would find another line, which may be lower
            // at other times, and more budget must never give a worse curve.
            if !meter.is_cut_short() {
                let stages = search.best().iter().rev().map(Stage::from);
                self.add_lines([stages.fold(Line::ZERO, |rest, stage| stage.then(rest))]);
            }
            self.add_ceilings([(time, search.bound())]);
            self.record(meter);
            tried.push(time);
            let bookkeeping = 32 * (nodes.len() + self.points.len() + self.ceiling.len());
            meter.spend(bookkeeping + tried.len());
            if attempts > 0 && search.meter.stop_reason() != StopReason::WorkLimit {
                return;
            }
        }
    }

    /// Tells the meter the gap. If a plan refutes the ceiling, the ceiling is reset to `first_ceiling`.
    fn record(&mut self, meter: &mut Meter) {
        let top = self.points.last().map_or(0.0, |point| point.1);
        // The tolerance is a share of the highest load. Just after a start-up, a load is the difference of
        // two nearly equal times, and so has few exact digits.
        let refuted = self.points.iter().find_map(|&(time, load)| {
            let bound = interpolate(&self.ceiling, time * (1.0 + EXACT_LOSS), |point| point)
                .or(self.ceiling.last().map(|point| point.1))?;
            (load - bound > RELATIVE_TOLERANCE * top).then_some((load, bound))
        });
        if let Some((load, bound)) = refuted {
            report_false_bound(load, bound);
            self.ceiling.clone_from(&self.first_ceiling);
        }
        meter.record(top, top * (1.0 + self.widest().1));
    }

    /// The time at which the gap is widest, and that gap. The ceiling is convex, so the widest gap is at a corner of
    /// the curve.
    fn widest(&self) -> (f64, f64) {
        let gaps = self.points.iter().filter(|point| point.1 > 0.0).map(|&(time, load)| {
            let bound = interpolate(&self.ceiling, time, |point| point).unwrap_or(load);
            (time, (bound / load - 1.0).max(0.0))
        });
        gaps.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((self.horizon, 0.0))
    }

    fn add_lines(&mut self, lines: impl IntoIterator<Item = Line>) {
        self.lines.extend(lines);
        self.lines.sort_by(|a, b| a.slope.total_cmp(&b.slope).then(a.offset.total_cmp(&b.offset)));
        self.lines.dedup_by_key(|line| line.slope);
        keep_convex(&mut self.lines, rises_above);
        self.points = vec![(0.0, 0.0)];
        let mut highest = self.lines[0];
        for &line in &self.lines[1..] {
            let time = highest.meets(line);
            if time >= self.horizon {
                break;
            }
            let (last_time, last_load) = self.points[self.points.len() - 1];
            if time > last_time {
                self.points.push((time, highest.at(time).max(last_load)));
            }
            highest = line;
        }
        self.points.push((self.horizon, highest.at(self.horizon)));
    }

    fn add_ceilings(&mut self, points: impl IntoIterator<Item = (f64, f64)>) {
        self.ceiling.extend(points);
        self.ceiling.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        self.ceiling.dedup_by_key(|point| point.0);
        keep_convex(&mut self.ceiling, |first, middle, last| {
            (middle.1 - first.1) * (last.0 - first.0) < (last.1 - first.1) * (middle.0 - first.0)
        });
    }
}

/// Drops each item for which `needed(previous, item, next)` is false, as in a scan for a convex hull. The first and the
/// last item stay.
fn keep_convex<T: Copy>(items: &mut Vec<T>, needed: impl Fn(T, T, T) -> bool) {
    let mut kept = 0;
    for next in 0..items.len() {
        while kept >= 2 && !needed(items[kept - 2], items[kept - 1], items[next]) {
            kept -= 1;
        }
        items[kept] = items[next];
        kept += 1;
    }
    items.truncate(kept);
}

/// The least y at `x` on the line through `points`, each read as (x, y) by `axes`.
fn interpolate(points: &[(f64, f64)], x: f64, axes: fn((f64, f64)) -> (f64, f64)) -> Option<f64> {
    let index = points.partition_point(|&point| axes(point).0 < x);
    let (x1, y1) = axes(*points.get(index)?);
    if x1 == x {
        return Some(y1);
    }
    let (x0, y0) = axes(points[index.checked_sub(1)?]);
    Some(y0 + (y1 - y0) * ((x - x0) / (x1 - x0)))
}
