//! Floors on the energy that hold for every mapping.

use itertools::Itertools;
use loadplan_core::solver::Meter;

use crate::energy::bounds::{
    ACCEPTED_LATENESS, by_prices, fill_cheapest_first, with_idling_and_lateness,
};
use crate::energy::hardware::relaxed_processors;
use crate::energy::trade_off::TradeOff;
use crate::graph::hull::Hull;
use crate::graph::instance::Instance;
use crate::graph::limits::ROUNDING;
use crate::graph::mapping::Wait;
use crate::makespan::bound::branching::{Branching, can_branch};
use crate::makespan::bound::paths::Paths;
use crate::makespan::neighbours::Neighbours;
use crate::{OperatingPoint, Processor};

/// The heads, the tails and the platform's energy allow for a plan that is late by this share of the deadline, which is
/// well above what the checker accepts.
const PATH_TOLERANCE: f64 = 1e-8;

pub(super) struct Floors<'a> {
    neighbours: &'a Neighbours<'a>,
    instance: &'a Instance,
    /// The instance's processors, as if they always waited at their least power.
    processors: Vec<Processor>,
    deadline: f64,
    paths: Paths,
    pub least_makespan: f64,
}

impl<'a> Floors<'a> {
    pub fn new(neighbours: &'a Neighbours<'a>, deadline: f64) -> Self {
        let (instance, paths) = (&neighbours.platform.instance, Paths::new(neighbours));
        let processors = relaxed_processors(&instance.processors);
        let least_makespan = paths.floor(neighbours.platform);
        Self { neighbours, instance, processors, deadline, paths, least_makespan }
    }

    /// A floor that takes about one pass over the tasks.
    pub fn quick(&self, meter: &mut Meter) -> f64 {
        self.platform_joules()
            + if self.can_pool() { self.pooled() } else { self.by_groups(1, meter) }
    }

    /// The best of the floors that take more work, and whether the meter let all of them finish.
    pub fn thorough(&mut self, meter: &mut Meter) -> (f64, bool) {
        let (platform, mut floor) = (self.neighbours.platform, f64::NEG_INFINITY);
        let latest = self.deadline * (1.0 + PATH_TOLERANCE);
        if can_branch(platform)
            && meter.afford(2 * platform.pass_steps() * platform.hosts())
            && let Some(margins) = Branching::new(self.neighbours).margins(latest)
        {
            self.paths.margins = margins;
            floor = if self.can_pool() { self.pooled() } else { floor };
        }
        let last = match self.can_pool() {
            true => self.by_paths(meter),
            false => meter.running().then(|| self.by_groups(60, meter)),
        };
        (self.platform_joules() + last.into_iter().fold(floor, f64::max), last.is_some())
    }

    fn platform_joules(&self) -> f64 {
        self.instance.graph.platform_watts() * self.least_makespan * (1.0 - PATH_TOLERANCE)
    }

    /// Whether each task is only so many cycles, which any processor can do at any of its operating points.
    fn can_pool(&self) -> bool {
        self.instance.uniform_cycles.is_some()
            && self.instance.graph.index.all_follow_the_clock
            && self.processors.iter().all(Processor::has_table)
    }

    /// A floor as if the cycles spread freely over the processors, but no task ran within its head (the least time
    /// before its start) or its tail (the least time after its end). `pooled_joules` uses the tails in full and the
    /// heads only roughly, so it is also called with the two swapped, as if time ran backwards.
    fn pooled(&self) -> f64 {
        let (cycles, margins) = (&self.instance.graph.index.cycles, &self.paths.margins);
        let mut pieces = Vec::new();
        for (count, processor) in self.processors.iter().dedup_with_count() {
            let (work, hull) = (processor.work_per_cycle(), processor.hull.pieces());
            pieces.extend(hull.map(|(joules, hertz)| (joules / work, count as f64 * hertz * work)));
        }
        pieces.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut floor = f64::NEG_INFINITY;
        for (heads, tails) in [(&margins[0], &margins[1]), (&margins[1], &margins[0])] {
            let mut tasks =
                (0..tails.len()).map(|task| (tails[task], heads[task], cycles[task])).collect_vec();
            tasks.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
            let least_heads =
                heads.iter().copied().k_smallest_by(self.processors.len(), f64::total_cmp);
            let starts = [0, 1, 2, 4, 16]
                .map(|rank| least_heads.as_slice().get(rank).copied().unwrap_or(0.0));
            for start in starts.into_iter().dedup() {
                let joules = |late| pooled_joules(&tasks, &pieces, start, self.deadline + late);
                floor =
                    floor.max(with_idling_and_lateness(&self.processors, self.deadline, joules));
            }
        }
        floor
    }

    /// A floor as if each task had a processor to itself that offers every operating point of the cluster. `None` if
    /// the meter stops first.
    fn by_paths(&self, meter: &mut Meter) -> Option<f64> {
        let (graph, mut points) = (&self.instance.graph, Vec::new());
        meter.has_time_for(10 * (graph.tasks().len() + graph.edges().len())).then_some(())?;
        for processor in self.processors.iter().dedup() {
            points.extend(processor.hull.points().iter().map(|point| OperatingPoint {
                watts: point.watts - processor.idle_watts(),
                hertz: point.hertz * processor.work_per_cycle(),
            }));
        }
        points.sort_by(|a, b| a.hertz.total_cmp(&b.hertz));
        let (hull, sequence) = (Hull::new(&points, 0.0), graph.topological_order());
        let edges = sequence.iter().flat_map(|&task| graph.edges_into(task));
        let unlimited = TradeOff {
            hulls: vec![&hull],
            tasks: graph.index.cycles.iter().map(|&cycles| (0, cycles)).collect(),
            sequence,
            waits: edges
                .map(|edge| Wait { before: edge.parent(), after: edge.child(), delay: 0.0 })
                .collect(),
            platform_watts: 0.0,
        };
        let shortest = graph.critical_path_cycles() / hull.fastest().hertz;
        let durations = unlimited.solve(self.deadline.max(shortest), meter)?;
        Some(by_prices(&durations, &self.processors, self.deadline))
    }

    /// A Lagrangian floor that holds for tasks of any form. Equal processors form a group, and a second on each group
    /// has a price. Each task takes the group and the speed that are cheapest within its window. The floor is what the
    /// tasks pay, less the price of all the groups' time. The prices are tuned in up to `passes` passes.
    fn by_groups(&self, passes: usize, meter: &mut Meter) -> f64 {
        let (mut groups, latest) = (self.groups(), self.deadline * (1.0 + ACCEPTED_LATENESS));
        let (Paths { seconds, margins }, mut clock) = (&self.paths, meter.clock_only());
        let mut best = f64::NEG_INFINITY;
        'passes: for pass in 0..passes {
            if !meter.afford(5 * groups.len() * seconds.len()) && pass > 0 {
                break;
            }
            let (mut paid, mut used) = (0.0, vec![0.0; groups.len()]);
            for task in 0..seconds.len() {
                let (window, mut steps) =
                    ((latest - margins[0][task] - margins[1][task]).max(seconds[task]), 0);
                let offers =
                    groups.iter().map(|group| self.cheapest_run(task, group, window, &mut steps));
                let offers = offers.enumerate().filter_map(|(group, offer)| Some((offer?, group)));
                let ((cost, time), group) =
                    offers.min_by(|a, b| a.0.0.total_cmp(&b.0.0)).unwrap_or_default();
                (paid, used[group]) = (paid + cost, used[group] + time);
                meter.spend(steps);
                if !clock.spend(5 * groups.len() + steps) {
                    break 'passes;
                }
            }
            let rent: f64 = groups.iter().map(|group| group.count * group.price * latest).sum();
            best = best.max(paid - rent - ROUNDING * (paid.abs() + rent));
            for (group, used) in groups.iter_mut().zip(used) {
                group.adjust_price(used > group.count * self.deadline);
            }
        }
        with_idling_and_lateness(&self.processors, self.deadline, |_| best)
    }

    fn groups(&self) -> Vec<Group> {
        let (timings, processors) = (&self.instance.timings, &self.processors);
        let group = |(count, first): (usize, usize)| {
            let host = &processors[first];
            let watts = if host.has_table() {
                host.fastest().watts.max(host.hull.highest_price())
            } else {
                1.0
            };
            Group { first, count: count as f64, price: 0.0, change: 0.1 * watts }
        };
        let are_equal =
            |&a: &usize, &b: &usize| timings[a] == timings[b] && processors[a] == processors[b];
        let alike_together = (0..processors.len()).sorted_by_key(|&index| timings[index]);
        alike_together.dedup_by_with_count(are_equal).map(group).collect()
    }

    /// The (cost, seconds) of a task's cheapest run on a group, where the cost is the joules above idling plus the
    /// price of the time. `None` if the task cannot run there within its `window`.
    fn cheapest_run(
        &self,
        task: usize,
        group: &Group,
        window: f64,
        steps: &mut usize,
    ) -> Option<(f64, f64)> {
        let (host, price) = (&self.processors[group.first], group.price);
        let least_seconds = self.instance.seconds(task, group.first);
        (least_seconds <= window * (1.0 + ROUNDING)).then_some(())?;
        if self.instance.graph.tasks()[task].follows_the_clock() {
            let cycles = least_seconds * host.fastest().hertz;
            let seconds = window.min(cycles / host.hull.point_at_price(price)?.hertz);
            return Some((host.hull.least_cost(cycles, window, price), seconds));
        }
        let stretches = self.instance.stretches(task, group.first);
        *steps += 2 * stretches.len();
        let runs = stretches.into_iter().map(|(point, stretch)| {
            let seconds = least_seconds * stretch;
            ((point.watts - host.idle_watts() + price) * seconds, seconds)
        });
        runs.min_by(|a, b| a.0.total_cmp(&b.0))
    }
}

struct Group {
    /// The index of its first processor.
    first: usize,
    count: f64,
    /// In joules for each second on one of its processors.
    price: f64,
    /// The price's latest change, with its sign.
    change: f64,
}

impl Group {
    /// The price rises while the group is overfull and falls otherwise, in steps that halve at each change of direction.
    fn adjust_price(&mut self, is_overfull: bool) {
        if is_overfull != (self.change > 0.0) {
            self.change *= -0.5;
        } else if self.price > 0.0 {
            self.change *= 1.2;
        }
        self.price = (self.price + self.change).max(0.0);
    }
}

/// The least joules above idling for `tasks`, which are (tail, head, cycles) by falling tail, on the `pieces` of all hulls.
///
/// Tasks with a head below `start` are set aside at the cheapest rate. The others run from `start` on, and each is due
/// its tail before the deadline. Their least energy follows the concave hull of the cycles that are due by each time
/// (Yao, Demers and Shenker 1995).
fn pooled_joules(
    tasks: &[(f64, f64, f64)],
    pieces: &[(f64, f64)],
    start: f64,
    deadline: f64,
) -> f64 {
    // The (seconds, cycles) of the stretches of that hull so far. Each is slower than the one before.
    let (mut stretches, mut now, mut set_aside) = (Vec::<(f64, f64)>::new(), start, 0.0);
    for &(tail, head, cycles) in tasks {
        if head < start {
            set_aside += cycles;
            continue;
        }
        let due = (deadline - tail).max(now);
        let mut last = (due - std::mem::replace(&mut now, due), cycles);
        // Merge while the stretch before is no faster. The cycles per second are compared by cross-multiplying.
        while let Some(before) = stretches.pop_if(|before| before.1 * last.0 <= last.1 * before.0) {
            last = (last.0 + before.0, last.1 + before.1);
        }
        stretches.push(last);
    }
    let joules = |(seconds, cycles)| fill_cheapest_first(cycles, pieces.iter().copied(), seconds);
    set_aside * pieces[0].0 + stretches.into_iter().map(joules).sum::<f64>()
}
