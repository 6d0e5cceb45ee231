//! ETF, MinMin and MaxMin, which compare all ready tasks at each turn.

use std::cmp::Reverse;

use loadplan_core::solver::Meter;
use ordered_float::OrderedFloat;

use super::board::{Arrivals, Board};
use super::{Scheduler, upward_ranks};

struct Ready {
    task: usize,
    arrivals: Arrivals,
    /// Its soonest start or end, and the place of that. Booking another place cannot change it.
    best: (f64, usize),
}

/// It gives up its rule once the meter stops.
pub(super) fn place_all(rule: Scheduler, board: &mut Board, meter: &mut Meter) {
    let (platform, adjacency) = (board.platform, &board.platform.graph.adjacency);
    let levels = match rule {
        Scheduler::Etf => upward_ranks(platform, &platform.mean_seconds(), |_| 0.0),
        _ => vec![0.0; platform.tasks()],
    };
    // Nothing is sooner than `floor`.
    let best_place = |board: &Board,
                      task: usize,
                      arrivals: &Arrivals,
                      (floor, last): (f64, usize),
                      steps: &mut usize| {
        let mut best = (f64::INFINITY, 0);
        // An equal time can only be on a later place than the last best.
        for place in (last..platform.places()).chain(0..last) {
            let seconds = platform.seconds(task, place);
            let start = board.slot(place, arrivals.at(place), seconds).start;
            let time =
                if rule == Scheduler::Etf && seconds.is_finite() { start } else { start + seconds };
            (best, *steps) = (if (time, place) < best { (time, place) } else { best }, *steps + 1);
            if time <= floor {
                break;
            }
        }
        best
    };
    let mut waits =
        Vec::from_iter((0..platform.tasks()).map(|task| adjacency.parents.of(task).len()));
    let mut arrived = Vec::from_iter((0..waits.len()).filter(|&task| waits[task] == 0));
    let (mut ready, mut is_placed) = (Vec::<Ready>::new(), vec![false; waits.len()]);
    let mut steps = 0;
    while meter
        .spend(std::mem::take(&mut steps) + ready.len() + (arrived.len() + 1) * platform.places())
    {
        for task in arrived.drain(..) {
            let arrivals = board.arrivals(task);
            ready.push(Ready {
                task,
                best: best_place(board, task, &arrivals, (-1.0, 0), &mut 0),
                arrivals,
            });
        }
        let sign = if rule == Scheduler::MaxMin { -1.0 } else { 1.0 };
        let key = |ready: &Ready| {
            (
                OrderedFloat(sign * ready.best.0),
                Reverse(OrderedFloat(levels[ready.task])),
                ready.task,
            )
        };
        let Some((chosen, _)) = ready.iter().enumerate().min_by_key(|(_, ready)| key(ready)) else {
            return;
        };
        let Ready { task, arrivals, best: (_, place) } = ready.swap_remove(chosen);
        board.book(
            task,
            place,
            board.slot(place, arrivals.at(place), platform.seconds(task, place)),
        );
        is_placed[task] = true;
        for other in ready.iter_mut().filter(|other| other.best.1 == place) {
            other.best = best_place(board, other.task, &other.arrivals, other.best, &mut steps);
        }
        for &child in adjacency.children.of(task) {
            waits[child as usize] -= 1;
            arrived.extend((waits[child as usize] == 0).then_some(child as usize));
        }
    }
    let rest =
        Vec::from_iter(platform.graph.sequence.iter().copied().filter(|&task| !is_placed[task]));
    board.place_all(&rest, |_, _| 0.0, meter);
}
