//! What happens after a failure or a silence, under every policy.
//!
//! A failure is evidence about one of four things:
//!
//! | Cause | What shows it | Answer |
//! | --- | --- | --- |
//! | The size | Large chunks fail, and smaller ones succeed | A ceiling for that worker |
//! | The worker | It fails even at one block | It rests, for longer each time |
//! | The moment | Workers fail, and nothing succeeds | All rest, until the patience runs out |
//! | The records | One block fails on workers that succeed at others in between | Bisection, down to that block |

pub(crate) mod blame;
mod guilt;
pub(crate) mod health;
pub(crate) mod offer;
mod patience;
mod refusals;
pub(crate) mod repeats;
mod rests;
mod suspects;

/// A fraction from 0 to 1. The fractions of consecutive numbers are spread evenly, however many there are.
fn scatter(number: u64) -> f64 {
    const GOLDEN_RATIO: f64 = 1.618_033_988_749_895;
    (number as f64 * GOLDEN_RATIO).fract()
}
