//! Processors that share a clock.
//!
//! Once it is settled which parts of which tasks run together, each clock is a chain of stretches that draw the power of
//! several cores, and the flow finds their best durations exactly. A simulation at likely speeds settles those overlaps.
//! The search repeats the simulation at speeds and starts near those of the best plan so far.

mod overlaps;
pub(super) mod search;
