mod pattern;
mod plan;
mod ranges;
mod worker;

pub use pattern::Pattern;
pub(crate) use pattern::{Message, windows};
pub use plan::Plan;
pub use worker::Worker;
