//! The instance on which one scheduler loses most to another.

mod case;
mod climber;
mod ranges;
mod search;
mod simplify;
mod tuning;

pub use search::{WeakSpot, WeakSpotSearch};
