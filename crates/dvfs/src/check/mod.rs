//! Replays spells against the rules. It works out every time from the tasks' and processors' own settings, and shares
//! with the planners only the data types and the test of whether the input is usable.

pub(crate) mod calls;
mod clocks;
mod order;
pub(crate) mod replay;
mod sharing;
mod transfers;
mod work;
