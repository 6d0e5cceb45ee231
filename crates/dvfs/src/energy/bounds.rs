//! Floors on the energy.
//!
//! A plan may be late by a rounding error. Where a hair of time is worth much energy, a floor must
//! grant that too, or such a plan would pass it.

use itertools::Itertools;
use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::Meter;

use super::trade_off::{PricedDurations, TradeOff};
use super::workload::Workload;
use crate::graph::hull::Hull;
use crate::graph::instance::Instance;
use crate::graph::limits::{PLANNED_LATENESS, ROUNDING};
use crate::graph::mapping::Wait;
use crate::makespan::bound::Paths;
use crate::{OperatingPoint, Processor, TaskGraph};

/// What the checker's tolerances on the deadline and on the cycles come to.
const ACCEPTED_LATENESS: f64 = 2.0 * RELATIVE_TOLERANCE;

/// The checker's tolerances are granted where they are worth more than this share of the energy.
/// Granting them everywhere would leave every plan a hair from optimal.
const WORTH_GRANTING: f64 = 1e-7;

/// Adds idling to a floor above it, which `if_later_by` gives for any further seconds of time.
fn granting_rounding(
    processors: &[Processor],
    deadline: f64,
    if_later_by: impl Fn(f64) -> f64,
) -> f64 {
    // Where a task draws less than idling, the energy is a small difference of large terms.
    let idle = idle_watts(processors) * deadline * (1.0 - PLANNED_LATENESS);
    let [planned, accepted] =
        [PLANNED_LATENESS, ACCEPTED_LATENESS].map(|share| idle + if_later_by(share * deadline));
    if planned - accepted > WORTH_GRANTING * planned { accepted } else { planned }
}

/// For one mapping, as if no task had to wait for another processor.
pub(super) fn by_processor(workload: &Workload, deadline: f64) -> f64 {
    let mapping = &workload.mapping;
    let mut loads = vec![0.0; mapping.processors().len()];
    // Tasks with derived tables cannot be pooled with the others, so each counts at its own cheapest.
    let mut unpooled =
        mapping.graph().platform_watts() * mapping.makespan() * (1.0 - ACCEPTED_LATENESS);
    for (task, &cycles) in workload.cycles.iter().enumerate() {
        match loads.get_mut(workload.table_of[task]) {
            Some(load) => *load += cycles,
            None => {
                let hull = &workload.table(task).processor.hull;
                unpooled += hull.least_cost(cycles, deadline * (1.0 + ACCEPTED_LATENESS), 0.0);
            }
        }
    }
    granting_rounding(mapping.processors(), deadline, |late| {
        let joules = |(host, &cycles): (&Processor, &f64)| {
            fill_cheapest_first(cycles, host.hull.pieces(), deadline + late)
        };
        unpooled + mapping.processors().iter().zip(&loads).map(joules).sum::<f64>()
    })
}

/// For the tasks and hulls that `durations` was found for.
pub(super) fn by_prices(
    durations: &PricedDurations,
    processors: &[Processor],
    deadline: f64,
) -> f64 {
    granting_rounding(processors, deadline, |seconds| durations.floor_if_later_by(seconds))
}

/// For every mapping, as if the cycles spread freely over the processors, but each task had to leave its margins
/// at the start and before the deadline. The tasks must count in cycles.
///
/// With the margins of one side, the least cost follows the concave hull of the cycles that are due by each time (Yao,
/// Demers and Shenker 1995). On the other side, a few tasks are set aside, and the rest start when the first of them can.
pub(super) fn pooled(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: f64,
    margins: &[Vec<f64>; 2],
) -> f64 {
    let kinds = processors.iter().dedup_with_count();
    let pieces = kinds.flat_map(|(count, processor)| {
        let work = processor.work_per_cycle();
        processor
            .hull
            .pieces()
            .map(move |(joules, hertz)| (joules / work, count as f64 * hertz * work))
    });
    let pieces = pieces.sorted_by(|a, b| a.0.total_cmp(&b.0));
    let pieces = pieces.as_slice();
    let mut floor = f64::NEG_INFINITY;
    for (starts, ends) in [(&margins[0], &margins[1]), (&margins[1], &margins[0])] {
        let by_end = (0..ends.len())
            .map(|task| (ends[task], starts[task], graph.index.cycles[task]))
            .sorted_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let firsts =
            starts.iter().copied().k_smallest_by(processors.len(), f64::total_cmp).collect_vec();
        for first in [0, 1, 2, 4, 16]
            .into_iter()
            .map(|aside| firsts.get(aside).copied().unwrap_or(0.0))
            .dedup()
        {
            floor = floor.max(granting_rounding(processors, deadline, |late| {
                // The (seconds, cycles) of stretches whose speeds fall.
                let (mut stretches, mut now, mut aside) = (Vec::<(f64, f64)>::new(), first, 0.0);
                for &(end, start, cycles) in by_end.as_slice() {
                    if start < first {
                        aside += cycles;
                        continue;
                    }
                    let due = (deadline + late - end).max(now);
                    let mut last = (due - std::mem::replace(&mut now, due), cycles);
                    while let Some(before) =
                        stretches.pop_if(|before| before.1 * last.0 <= last.1 * before.0)
                    {
                        last = (last.0 + before.0, last.1 + before.1);
                    }
                    stretches.push(last);
                }
                let filled = stretches.into_iter().map(|(seconds, cycles)| {
                    fill_cheapest_first(cycles, pieces.iter().copied(), seconds)
                });
                aside * pieces[0].0 + filled.sum::<f64>()
            }));
        }
    }
    floor
}

/// For every mapping of any tasks. Equal processors form a group, and a second on each group has a price. Each task takes
/// the group and the speed that are cheapest within its window. The prices are tuned in up to `passes`.
///
/// `processors` are the instance's, but may wait at less power.
pub(super) fn by_groups(
    instance: &Instance,
    processors: &[Processor],
    deadline: f64,
    paths: &Paths,
    passes: usize,
    meter: &mut Meter,
) -> f64 {
    struct Group {
        first: usize,
        count: f64,
        price: f64,
        /// The price's latest change, with its sign.
        change: f64,
    }
    let are_equal = |&a: &usize, &b: &usize| {
        instance.timings[a] == instance.timings[b] && processors[a] == processors[b]
    };
    let group = |(count, first): (usize, usize)| {
        let host = &processors[first];
        let scale = if host.has_table() {
            host.fastest().watts.max(host.hull.highest_price())
        } else {
            1.0
        };
        Group { first, count: count as f64, price: 0.0, change: 0.1 * scale }
    };
    let mut groups = (0..processors.len()).dedup_by_with_count(are_equal).map(group).collect_vec();
    let latest = deadline * (1.0 + ACCEPTED_LATENESS);
    let (mut best, mut clock) = (f64::NEG_INFINITY, meter.clock_only());
    'passes: for pass in 0..passes {
        if !meter.afford(5 * groups.len() * paths.seconds.len()) && pass > 0 {
            break;
        }
        let (mut paid, mut used) = (0.0, vec![0.0; groups.len()]);
        for (task, settings) in instance.graph.tasks().iter().enumerate() {
            let window =
                (latest - paths.margins[0][task] - paths.margins[1][task]).max(paths.seconds[task]);
            let mut points_tried = 0;
            // The (cost, seconds) of the task on a group, unless it is too slow there.
            let mut cheapest_on = |&Group { first, price, .. }: &Group| {
                let (host, least_seconds) = (&processors[first], instance.seconds(task, first));
                (least_seconds <= window * (1.0 + ROUNDING)).then_some(())?;
                if settings.follows_the_clock() {
                    let cycles = least_seconds * host.fastest().hertz;
                    let seconds = window.min(cycles / host.hull.point_at_price(price)?.hertz);
                    return Some((host.hull.least_cost(cycles, window, price), seconds));
                }
                let stretches = instance.stretches(task, first);
                points_tried += stretches.len();
                let costs = stretches.into_iter().map(|(point, stretch)| {
                    let seconds = least_seconds * stretch;
                    ((point.watts - host.idle_watts() + price) * seconds, seconds)
                });
                costs.min_by(|a, b| a.0.total_cmp(&b.0))
            };
            let offers = groups
                .iter()
                .enumerate()
                .filter_map(|(index, group)| Some((cheapest_on(group)?, index)));
            let ((cost, seconds), group) =
                offers.min_by(|a, b| a.0.0.total_cmp(&b.0.0)).unwrap_or_default();
            (paid, used[group]) = (paid + cost, used[group] + seconds);
            meter.spend(2 * points_tried);
            if !clock.spend(5 * groups.len() + 2 * points_tried) {
                break 'passes;
            }
        }
        let rent: f64 = groups.iter().map(|group| group.count * group.price * latest).sum();
        best = best.max(paid - rent - ROUNDING * (paid.abs() + rent));
        // A price rises while its group is overfull and falls otherwise, in steps that halve at each change of direction.
        for (group, used) in groups.iter_mut().zip(used) {
            if (used > group.count * deadline) != (group.change > 0.0) {
                group.change *= -0.5;
            } else if group.price > 0.0 {
                group.change *= 1.2;
            }
            group.price = (group.price + group.change).max(0.0);
        }
    }
    granting_rounding(processors, deadline, |_| best)
}

/// For every mapping, as if each task had a processor to itself that offers every point of the
/// cluster. The tasks must count in cycles. `None` if the meter stops first.
pub(super) fn by_paths(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: f64,
    meter: &mut Meter,
) -> Option<f64> {
    meter.has_time_for(10 * (graph.tasks().len() + graph.edges().len())).then_some(())?;
    let above_idle = |processor: &Processor| {
        let points = processor.hull.points().iter();
        points
            .map(|p| OperatingPoint {
                watts: p.watts - processor.idle_watts(),
                hertz: p.hertz * processor.work_per_cycle(),
            })
            .collect_vec()
    };
    let points = (processors.iter().dedup().flat_map(above_idle))
        .sorted_by(|a, b| a.hertz.total_cmp(&b.hertz).then(a.watts.total_cmp(&b.watts)))
        .dedup_by(|a, b| a.hertz == b.hertz);
    let hull = Hull::new(&points.collect_vec(), 0.0);
    let edges = graph.topological_order().iter().flat_map(|&task| graph.edges_into(task));
    let waits =
        edges.map(|e| Wait { before: e.parent(), after: e.child(), delay: 0.0 }).collect_vec();
    let tasks = graph.tasks().iter().map(|task| (0, task.cycles())).collect();
    let unlimited = TradeOff {
        hulls: vec![&hull],
        tasks,
        sequence: graph.topological_order(),
        waits,
        platform_watts: 0.0,
    };
    let shortest = graph.critical_path_cycles() / hull.fastest().hertz;
    let durations = unlimited.solve(deadline.max(shortest), meter)?;
    Some(by_prices(&durations, processors, deadline))
}

pub(super) fn idle_watts(processors: &[Processor]) -> f64 {
    processors.iter().map(Processor::idle_watts).sum()
}

/// Fills pieces of hulls, the cheapest first, for the whole time until the deadline.
fn fill_cheapest_first(
    mut cycles: f64,
    pieces: impl Iterator<Item = (f64, f64)>,
    deadline: f64,
) -> f64 {
    let mut joules = 0.0;
    for (joules_per_cycle, hertz) in pieces {
        if cycles == 0.0 {
            break;
        }
        let taken = cycles.min(hertz * deadline);
        (joules, cycles) = (joules + taken * joules_per_cycle, cycles - taken);
    }
    joules
}
