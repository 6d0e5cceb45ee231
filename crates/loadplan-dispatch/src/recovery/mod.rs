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
pub(crate) mod health;
pub(crate) mod offer;
mod refusals;
pub(crate) mod repeats;
mod suspects;
