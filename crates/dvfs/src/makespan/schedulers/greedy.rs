//! ETF, MinMin and MaxMin, which compare all ready tasks at each turn.

use std::cmp::Reverse;

use itertools::Itertools;
use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

use super::arrivals::Arrivals;
use super::in_order::place_in_order;
use super::partial_schedule::PartialSchedule;
use super::ranks::static_levels;
use crate::Error;

/// Which of the ready tasks is placed next.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pick {
    /// The task that can start first. Of equal hosts it takes the one on which it ends first.
    EarliestStart,
    EarliestEnd,
    /// The task whose earliest end is the latest.
    LatestEnd,
}

/// A host for a task. A smaller offer is a better one.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Offer {
    /// (the time that the rule compares, the task's end). The rule compares either the task's start or its end.
    times: (f64, f64),
    host: usize,
}

struct Candidate {
    task: usize,
    arrivals: Arrivals,
    /// The task's best offer. Offers only get worse, so it stays the best until a task is placed on its host.
    best: Offer,
}

/// Once the meter stops, the remaining tasks are placed in topological order instead.
pub(super) fn place_all(
    pick: Pick,
    schedule: &mut PartialSchedule,
    meter: &mut Meter,
) -> Result<(), Error> {
    let (platform, graph) = (schedule.platform, schedule.platform.graph());
    let levels = match pick {
        Pick::EarliestStart => static_levels(platform),
        _ => vec![0.0; platform.tasks()],
    };
    let sign = if pick == Pick::LatestEnd { -1.0 } else { 1.0 };
    let key = |&Candidate { task, best, .. }: &Candidate| {
        (OrderedFloat(sign * best.times.0), Reverse(OrderedFloat(levels[task])), task)
    };
    let mut unplaced_parents =
        (0..platform.tasks()).map(|task| graph.parents(task).len()).collect_vec();
    let mut newly_ready = unplaced_parents.iter().positions(|&count| count == 0).collect_vec();
    let (mut candidates, mut steps) = (Vec::new(), 0);
    while meter.spend(
        std::mem::take(&mut steps) + candidates.len() + (newly_ready.len() + 1) * platform.hosts(),
    ) {
        for task in newly_ready.drain(..) {
            let (arrivals, none_yet) =
                (schedule.arrivals(task)?, Offer { times: (-1.0, -1.0), host: 0 });
            let best = best_offer(pick, schedule, task, &arrivals, none_yet, &mut 0);
            candidates.push(Candidate { task, arrivals, best });
        }
        let Some((chosen, _)) = candidates.iter().enumerate().min_by_key(|(_, one)| key(one))
        else {
            return Ok(());
        };
        let Candidate { task, best: Offer { host, .. }, .. } = candidates.swap_remove(chosen);
        schedule.place(task, platform.processor(host))?;
        for other in candidates.iter_mut().filter(|other| other.best.host == host) {
            other.best =
                best_offer(pick, schedule, other.task, &other.arrivals, other.best, &mut steps);
        }
        for child in graph.adjacency.children.of(task).iter().map(|&child| child as usize) {
            unplaced_parents[child] -= 1;
            newly_ready.extend((unplaced_parents[child] == 0).then_some(child));
        }
    }
    let order = graph.topological_order().iter().copied();
    let rest = order.filter(|&task| schedule.placed(task).is_none()).collect_vec();
    place_in_order(schedule, &rest, |_, _| 0.0, meter)
}

/// Finds the task's best offer. None can be better than the `previous` best, and an equal one cannot come from an
/// earlier host. So the search starts at the previous host, and ends at the first equal offer.
#[inline]
fn best_offer(
    pick: Pick,
    schedule: &PartialSchedule,
    task: usize,
    arrivals: &Arrivals,
    previous: Offer,
    steps: &mut usize,
) -> Offer {
    let mut best = Offer { times: (f64::INFINITY, f64::INFINITY), host: 0 };
    for host in (previous.host..schedule.platform.hosts()).chain(0..previous.host) {
        let slot = schedule.slot_after(arrivals, task, host);
        let (start, end) = (slot.start(), slot.end());
        let compared = if pick == Pick::EarliestStart && end.is_finite() { start } else { end };
        let offer = Offer { times: (compared, end), host };
        *steps += 1;
        if offer < best {
            best = offer;
        }
        if offer.times <= previous.times {
            break;
        }
    }
    best
}
