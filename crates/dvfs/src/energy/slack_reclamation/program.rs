//! Program (4-1), with each point's measured power in place of αf³ + γ.

use loadplan_lp::{Options, Program};

use crate::Processor;
use crate::energy::single_task::{Mix, Window};

/// The cheapest mix of frequencies, by the program. The window must be long enough for the task at the fastest point.
pub(super) fn solve(processor: &Processor, window: Window) -> Mix {
    let (points, fastest) = (processor.points(), processor.fastest());
    // Work is counted in shares of the task, and time in the task's least time, which keeps the numbers near 1.
    let room = window.seconds * fastest.hertz / window.cycles;
    let mut program = Program::minimize();
    let parts: Vec<_> = (points.iter())
        .map(|&point| program.variable(processor.hull.joules_per_cycle(point), 0.0..))
        .collect();
    program.equal(parts.iter().map(|&part| (part, 1.0)), 1.0);
    let times = parts.iter().zip(points).map(|(&part, point)| (part, fastest.hertz / point.hertz));
    program.at_most(times, room.clamp(1.0, 2.0 * fastest.hertz / points[0].hertz));
    let Ok(optimum) = program.solve_with(&Options::default().for_tiny_program()) else {
        return processor.hull.mix(window);
    };

    // A vertex uses at most two points. Their times are worked out again, to be free of the solver's rounding.
    let mut used = points.iter().zip(&parts).filter(|(_, part)| optimum.value(**part) > 0.0);
    let slow = used.next().map_or(fastest, |used| *used.0);
    let fast = used.next_back().map_or(slow, |used| *used.0);
    window.between(slow, if window.fits(&fast) { fast } else { fastest })
}
