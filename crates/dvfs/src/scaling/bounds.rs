//! Floors on the energy.
//!
//! A plan may be late by a rounding error. Where a hair of time is worth much energy, a floor must
//! grant that too, or such a plan would pass it.

use itertools::Itertools;
use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::Meter;

use super::trade_off::{PricedDurations, TradeOff};
use crate::makespan::bound::Paths;
use crate::model::Hull;
use crate::model::Wait;
use crate::{Mapping, OperatingPoint, Processor, TaskGraph};

/// The share of the deadline by which a plan of ours can be late.
const PLANNED_LATENESS: f64 = 2e-11;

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
pub(super) fn by_processor(mapping: &Mapping, deadline: f64) -> f64 {
    let (mut loads, mut apart) = (
        vec![0.0; mapping.processors().len()],
        mapping.graph().platform_watts() * mapping.makespan() * (1.0 - ACCEPTED_LATENESS),
    );
    for task in 0..mapping.assignment().len() {
        match loads.get_mut(mapping.pace_place(task)) {
            Some(load) => *load += mapping.cycles(task),
            None => {
                apart += mapping.pace(task).table.hull.least_cost(
                    mapping.cycles(task),
                    deadline * (1.0 + ACCEPTED_LATENESS),
                    0.0,
                );
            }
        }
    }
    granting_rounding(mapping.processors(), deadline, |seconds| {
        let hosts = mapping.processors().iter().zip(&loads);
        apart
            + hosts
                .map(|(host, &cycles)| {
                    fill_cheapest_first(cycles, host.hull.pieces(), deadline + seconds)
                })
                .sum::<f64>()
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
            .map(|task| (ends[task], starts[task], graph.cycles(task)))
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

/// For every mapping of tasks that do not all count in cycles. Each kind's time has a price, and each task takes the kind
/// and the speed that are cheapest within its window. It tunes the prices in up to `passes`.
pub(super) fn by_kinds(
    graph: &TaskGraph,
    processors: &[Processor],
    deadline: f64,
    paths: &Paths,
    passes: usize,
    meter: &mut Meter,
) -> f64 {
    let kinds = processors
        .iter()
        .dedup_with_count()
        .map(|(count, host)| (count as f64, host, graph.times.kind_of(host)))
        .collect_vec();
    let latest = deadline * (1.0 + ACCEPTED_LATENESS);
    // By kind: its price, and the signed change that it took last.
    let mut prices = kinds
        .iter()
        .map(|(_, host, _)| (0.0, 0.1 * host.fastest().watts.max(host.hull.highest_price())))
        .collect_vec();
    let mut best = f64::NEG_INFINITY;
    for pass in 0..passes {
        if !meter.afford(5 * kinds.len() * paths.seconds.len()) && pass > 0 {
            break;
        }
        let (mut paid, mut used) = (0.0, vec![0.0; kinds.len()]);
        for task in 0..paths.seconds.len() {
            let window =
                (latest - paths.margins[0][task] - paths.margins[1][task]).max(paths.seconds[task]);
            let offers = kinds.iter().zip(&prices).enumerate().filter_map(
                |(place, (&(_, host, kind), &(price, _)))| {
                    let hertz = host.fastest().hertz;
                    let cycles = graph
                        .times
                        .seconds(task, kind)
                        .map_or(graph.cycles(task) / host.work_per_cycle(), |seconds| {
                            seconds * hertz
                        });
                    if cycles > hertz * window * (1.0 + 1e-12) {
                        return None;
                    }
                    if graph.has_own_paces() && graph.tasks()[task].has_own_pace() {
                        let offers = graph.tasks()[task].stretches(host).map(|(point, stretch)| {
                            let seconds = cycles / hertz * stretch;
                            ((point.watts - host.idle_watts() + price) * seconds, place, seconds)
                        });
                        return offers.min_by(|a, b| a.0.total_cmp(&b.0));
                    }
                    let seconds = window.min(cycles / host.hull.point_at_price(price).hertz);
                    Some((host.hull.least_cost(cycles, window, price), place, seconds))
                },
            );
            let (cost, place, seconds) =
                offers.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
            (paid, used[place]) = (paid + cost, used[place] + seconds);
        }
        let rent: f64 =
            kinds.iter().zip(&prices).map(|(kind, price)| kind.0 * price.0 * latest).sum();
        best = best.max(paid - rent - 1e-12 * (paid.abs() + rent));
        for ((price, change), (used, kind)) in prices.iter_mut().zip(used.iter().zip(&kinds)) {
            let is_overfull = *used > kind.0 * deadline;
            *change *= if is_overfull != (*change > 0.0) {
                -0.5
            } else if *price > 0.0 {
                1.2
            } else {
                1.0
            };
            *price = (*price + *change).max(0.0);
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
    let edges = graph.sequence.iter().flat_map(|&task| graph.edges_into(task));
    let waits =
        edges.map(|e| Wait { before: e.parent(), after: e.child(), delay: 0.0 }).collect_vec();
    let tasks = graph.tasks().iter().map(|task| (0, task.cycles())).collect();
    let unlimited = TradeOff {
        hulls: vec![&hull],
        tasks,
        sequence: &graph.sequence,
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
        let taken = cycles.min(hertz * deadline);
        (joules, cycles) = (joules + taken * joules_per_cycle, cycles - taken);
    }
    joules
}
