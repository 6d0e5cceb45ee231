//! The best duration of every task by a deadline, where switching is free.

use loadplan_core::solver::Meter;

use super::flow::Flow;
use super::residual_graph::{Arc, Breakpoint, TOTAL_TICKS};
use super::workload::Workload;
use crate::OperatingPoint;
use crate::graph::hull::Hull;
use crate::graph::mapping::Wait;

/// The flow's unit of price is chosen so that the highest price times the number of tasks equals this. One arc may
/// carry that much flow, which must fit an `i64`.
const MOST_TOTAL_PRICE: f64 = (1_u64 << 60) as f64;

/// Keeps the unit of price above 0 where no task has a choice of speed.
const LEAST_HIGHEST_PRICE: f64 = 1e-200;

/// The nodes for time 0, and for the end of the last task.
const ORIGIN: u32 = 0;
const FINISH: u32 = 1;

/// The curves of a fixed delay and of the deadline. Hull h has the curve 2 + h.
const DELAY: u32 = 0;
const DEADLINE: u32 = 1;

/// Tasks that wait for each other, each on a hull of operating points.
pub(super) struct TradeOff<'a> {
    pub hulls: Vec<&'a Hull>,
    /// By task: its hull and its cycles.
    pub tasks: Vec<(usize, f64)>,
    /// All tasks, ordered so that each comes after the tasks that it waits for.
    pub sequence: &'a [usize],
    /// Grouped by the task that waits, as in `sequence`.
    pub waits: Vec<Wait>,
    /// Paid for each second until the last task ends.
    pub platform_watts: f64,
}

/// The durations of the tasks, with the prices of time that prove them best. Energies leave out idling.
#[derive(Clone, Default)]
pub(super) struct PricedDurations {
    /// By task.
    pub seconds: Vec<f64>,
    /// By task: the joules that a second of its time is worth.
    pub prices: Vec<f64>,
    /// By wait, in the order of [`TradeOff::waits`]: the joules that a second of it is worth. Empty if all are 0.
    pub wait_prices: Vec<f64>,
    /// No plan by the deadline uses fewer joules.
    pub floor: f64,
    /// For a later deadline, the floor falls by at most this much for each second.
    pub deadline_price: f64,
}

impl<'a> TradeOff<'a> {
    pub fn new(workload: &'a Workload) -> Self {
        let mapping = &workload.mapping;
        Self {
            hulls: workload.tables().map(|table| &table.hull).collect(),
            tasks: workload.table_of.iter().copied().zip(workload.cycles.iter().copied()).collect(),
            platform_watts: mapping.graph().platform_watts(),
            sequence: &mapping.sequence,
            waits: mapping.sequence.iter().flat_map(|&task| mapping.waits_of(task)).collect(),
        }
    }

    /// Every task at the point with the least energy per cycle, and the deadline that this needs.
    pub fn without_deadline(&self) -> (PricedDurations, f64) {
        let cheapest = |&(hull, cycles): &(usize, f64)| {
            let (hull, point) = (self.hulls[hull], self.hulls[hull].points()[0]);
            (cycles / point.hertz, cycles * hull.joules_per_cycle(point))
        };
        let (seconds, joules): (Vec<f64>, Vec<f64>) = self.tasks.iter().map(cheapest).unzip();
        let mut ends = seconds.clone();
        for &Wait { before, after, delay } in &self.waits {
            ends[after] = ends[after].max(ends[before] + delay + seconds[after]);
        }
        let (prices, floor) = (vec![0.0; seconds.len()], joules.iter().sum());
        let durations = PricedDurations { seconds, prices, floor, ..Default::default() };
        (durations, ends.into_iter().fold(0.0, f64::max))
    }

    /// About the steps of setting the flow up, and of reading it.
    pub fn steps(&self) -> usize {
        50 + 16 * (self.hulls.len() + self.tasks.len() + self.waits.len())
    }

    /// Full speed must meet `deadline`. `None` if the meter stops first.
    pub fn solve(&self, deadline: f64, meter: &mut Meter) -> Option<PricedDurations> {
        self.solve_in_stages(deadline, meter, |_, _| {})
    }

    /// As `solve`, but calls `at_stage` before each stage of the work, with a function that gives the durations so far.
    /// Each stage is four times as long as the one before. The durations so far are valid, but their floor is weak.
    pub fn solve_in_stages(
        &self,
        deadline: f64,
        meter: &mut Meter,
        mut at_stage: impl FnMut(&dyn Fn() -> PricedDurations, &mut Meter),
    ) -> Option<PricedDurations> {
        let points: usize = self.hulls.iter().map(|hull| hull.points().len()).sum();
        meter.has_time_for(4 * (self.steps() + points)).then_some(())?;
        meter.spend(self.steps());
        let (without_deadline, needed) = self.without_deadline();
        if needed <= deadline && self.platform_watts * needed == 0.0 {
            return Some(without_deadline);
        }
        // No plan gains by ending later than is needed, and a far deadline would make the ticks coarse.
        let deadline = deadline.min(2.0 * needed);
        let tick = deadline / TOTAL_TICKS as f64;
        let busy_hulls =
            self.tasks.iter().filter(|task| task.1 > 0.0).map(|task| self.hulls[task.0]);
        let highest = busy_hulls
            .map(Hull::highest_price)
            .fold(self.platform_watts.max(LEAST_HIGHEST_PRICE), f64::max);
        let unit = highest * self.tasks.len() as f64 / MOST_TOTAL_PRICE;
        let (curves, mut arcs) = (self.curves(tick, unit), self.arcs());
        let times = stretched_times(&curves, &arcs, 2 + 2 * self.tasks.len());
        // The deadline is an arc back from the finish, of negative length.
        arcs.push(Arc { tail: FINISH, head: ORIGIN, curve: DEADLINE, size: times[1] as f64 });
        let mut flow = Flow::new(curves, arcs, &times);
        flow.supply(ORIGIN, FINISH, (self.platform_watts / unit) as i64);
        let mut stage_work = 16 * flow.size() as u64;
        loop {
            at_stage(&|| self.durations_of(&flow, without_deadline.clone(), tick, unit), meter);
            if flow.balance(meter, meter.spent().saturating_add(stage_work)) {
                break;
            }
            meter.running().then_some(())?;
            stage_work = stage_work.saturating_mul(4);
        }
        meter.has_time_for(2 * self.steps()).then_some(())?;
        flow.move_to_earliest_times();
        let (floor, deadline_price) = self.floor_of(&flow, deadline, unit);
        let floor = floor - deadline_price * deadline;
        // A wait leaves a task's end, which is an odd node above `FINISH`, and enters another task's start.
        let is_wait = |arc: &Arc| arc.tail > FINISH && arc.tail % 2 == 1 && arc.head != FINISH;
        Some(PricedDurations {
            wait_prices: flow
                .arcs()
                .filter(|(arc, _)| is_wait(arc))
                .map(|(_, amount)| amount as f64 * unit)
                .collect(),
            floor,
            deadline_price,
            ..self.durations_of(&flow, without_deadline, tick, unit)
        })
    }

    /// Shortens the tasks of `durations` to the flow's times, and prices them.
    fn durations_of(
        &self,
        flow: &Flow,
        mut durations: PricedDurations,
        tick: f64,
        unit: f64,
    ) -> PricedDurations {
        for (arc, amount) in flow.arcs().filter(|(arc, _)| arc.curve > DEADLINE) {
            let task = self.sequence[arc.tail as usize / 2 - 1];
            let ticks = flow.time(arc.head as usize) - flow.time(arc.tail as usize);
            let least = arc.size / self.hulls[arc.curve as usize - 2].fastest().hertz;
            durations.seconds[task] = durations.seconds[task].min(least.max(ticks as f64 * tick));
            durations.prices[task] = amount as f64 * unit;
        }
        durations
    }

    /// Returns (cost, the deadline's price per second). The cost is the least that all tasks and delays can pay, in
    /// joules plus their arc's price for every second. By duality, that cost less the price of the whole deadline is a
    /// floor on the energy.
    fn floor_of(&self, flow: &Flow, deadline: f64, unit: f64) -> (f64, f64) {
        let (mut floor, mut deadline_price) = (0.0, 0.0);
        for (arc, price) in flow.arcs().map(|(arc, amount)| (arc, amount as f64 * unit)) {
            match arc.curve {
                DELAY => floor += price * arc.size,
                DEADLINE => deadline_price = price,
                curve => {
                    floor += self.hulls[curve as usize - 2].least_cost(arc.size, deadline, price);
                }
            }
        }
        (floor, deadline_price)
    }

    fn curves(&self, tick: f64, unit: f64) -> Vec<Vec<Breakpoint>> {
        let breakpoint = |(price, point): (f64, &OperatingPoint)| Breakpoint {
            from: (price / unit) as i64,
            ticks: 1.0 / (point.hertz * tick),
        };
        let fixed = [1.0 / tick, -1.0].map(|ticks| vec![Breakpoint { from: 0, ticks }]);
        let curve = |hull: &&Hull| {
            hull.prices().iter().copied().zip(hull.points()).map(breakpoint).collect()
        };
        fixed.into_iter().chain(self.hulls.iter().map(curve)).collect()
    }

    /// The task at index i of `sequence` starts at node 2 + 2i and ends at 3 + 2i. Each arc is listed
    /// after every arc into its tail.
    fn arcs(&self) -> Vec<Arc> {
        let delay = |tail, head, size| Arc { tail, head, curve: DELAY, size };
        let mut arcs =
            Vec::with_capacity(self.tasks.len() + self.waits.len() + 2 * self.hulls.len());
        let (mut ends, mut is_last) = (vec![0; self.tasks.len()], vec![true; self.tasks.len()]);
        let mut waits = self.waits.iter().peekable();
        for (start, &task) in (2..).step_by(2).zip(self.sequence) {
            if waits.peek().is_none_or(|wait| wait.after != task) {
                arcs.push(delay(ORIGIN, start, 0.0));
            }
            while let Some(wait) = waits.next_if(|wait| wait.after == task) {
                is_last[wait.before] = false;
                arcs.push(delay(ends[wait.before], start, wait.delay));
            }
            let (hull, size) = self.tasks[task];
            let curve = if size > 0.0 { 2 + hull as u32 } else { DELAY };
            arcs.push(Arc { tail: start, head: start + 1, curve, size });
            ends[task] = start + 1;
        }
        let last_ends = ends.into_iter().zip(is_last).filter(|end| end.1);
        arcs.extend(last_ends.map(|(end, _)| delay(end, FINISH, 0.0)));
        arcs
    }
}

/// The times that the flow starts from: the full-speed schedule, stretched to the deadline, with each task filling its
/// window. From there, most imbalances are settled by a search among near neighbours.
fn stretched_times(curves: &[Vec<Breakpoint>], arcs: &[Arc], nodes: usize) -> Vec<i64> {
    let breakpoints = |arc: &Arc| &curves[arc.curve as usize];
    let least =
        |arc: &Arc| breakpoints(arc).last().map_or(0, |breakpoint| breakpoint.ticks_for(arc));
    let mut times = vec![0_i64; nodes];
    for arc in arcs {
        times[arc.head as usize] =
            times[arc.head as usize].max(times[arc.tail as usize] + least(arc));
    }
    // The deadline is rounded up to a multiple of 64 ticks, since it becomes an arc's `size`, which is a float.
    let (makespan, deadline) = (times[1].max(1), (times[1].max(TOTAL_TICKS) | 63) + 1);
    for time in &mut times {
        *time = (i128::from(*time) * i128::from(deadline) / i128::from(makespan)) as i64;
    }
    times[FINISH as usize] = deadline;
    let mut latest = vec![deadline; nodes];
    for arc in arcs.iter().rev() {
        let (tail, head) = (arc.tail as usize, arc.head as usize);
        match arc.curve {
            DELAY => latest[tail] = latest[tail].min(times[head] - least(arc)),
            _ => times[head] = latest[head].min(times[tail] + breakpoints(arc)[0].ticks_for(arc)),
        }
    }
    times
}
