//! ETF, MinMin and MaxMin, which compare all ready tasks at each turn.

use std::cmp::Reverse;

use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

use super::board::{Arrivals, Board};
use super::ranks::upward_ranks;

/// Which of the ready tasks is booked next.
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

struct Ready {
    task: usize,
    arrivals: Arrivals,
    /// The task's best offer. Offers only get worse, so it stays the best until a task is booked on its host.
    best: Offer,
}

/// Once the meter stops, the remaining tasks are booked in topological order instead.
pub(super) fn book_all(pick: Pick, board: &mut Board, meter: &mut Meter) {
    let (platform, graph) = (board.platform, board.platform.graph());
    let ranks = match pick {
        Pick::EarliestStart => upward_ranks(platform, &platform.mean_seconds(), |_| 0.0),
        _ => vec![0.0; platform.tasks()],
    };
    let mut unbooked_parents =
        Vec::from_iter((0..platform.tasks()).map(|task| graph.parents(task).len()));
    let mut newly_ready =
        Vec::from_iter((0..platform.tasks()).filter(|&task| unbooked_parents[task] == 0));
    let (mut ready, mut is_booked, mut steps) =
        (Vec::<Ready>::new(), vec![false; platform.tasks()], 0);
    while meter.spend(
        std::mem::take(&mut steps) + ready.len() + (newly_ready.len() + 1) * platform.hosts(),
    ) {
        for task in newly_ready.drain(..) {
            let (arrivals, none_yet) =
                (board.arrivals(task), Offer { times: (-1.0, -1.0), host: 0 });
            ready.push(Ready {
                task,
                best: best_offer(pick, board, task, &arrivals, none_yet, &mut 0),
                arrivals,
            });
        }
        let sign = if pick == Pick::LatestEnd { -1.0 } else { 1.0 };
        let key = |ready: &Ready| {
            (
                OrderedFloat(sign * ready.best.times.0),
                Reverse(OrderedFloat(ranks[ready.task])),
                ready.task,
            )
        };
        let Some((chosen, _)) = ready.iter().enumerate().min_by_key(|(_, ready)| key(ready)) else {
            return;
        };
        let Ready { task, arrivals, best: Offer { host, .. } } = ready.swap_remove(chosen);
        board.book(task, host, board.slot(host, arrivals.on(host), platform.seconds(task, host)));
        is_booked[task] = true;
        for other in ready.iter_mut().filter(|other| other.best.host == host) {
            other.best =
                best_offer(pick, board, other.task, &other.arrivals, other.best, &mut steps);
        }
        for child in graph.adjacency.children.of(task).iter().map(|&child| child as usize) {
            unbooked_parents[child] -= 1;
            newly_ready.extend((unbooked_parents[child] == 0).then_some(child));
        }
    }
    let rest =
        Vec::from_iter(graph.topological_order().iter().copied().filter(|&task| !is_booked[task]));
    board.book_all(&rest, |_, _| 0.0, meter);
}

/// Finds the task's best offer. None can be better than the `previous` best, and an equal one cannot come from an
/// earlier host. So the search starts at the previous host, and ends at the first equal offer.
fn best_offer(
    pick: Pick,
    board: &Board,
    task: usize,
    arrivals: &Arrivals,
    previous: Offer,
    steps: &mut usize,
) -> Offer {
    let mut best = Offer { times: (f64::INFINITY, f64::INFINITY), host: 0 };
    for host in (previous.host..board.platform.hosts()).chain(0..previous.host) {
        let seconds = board.platform.seconds(task, host);
        let start = board.slot(host, arrivals.on(host), seconds).start;
        let end = start + seconds;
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
