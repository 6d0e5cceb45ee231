//! Workers, jobs, patterns and plans. Nothing here searches.

pub(crate) mod job;
mod node;
mod pattern;
mod plan;
mod ranges;
pub(crate) mod timer;
mod worker;

pub(crate) use node::Node;
pub use pattern::Pattern;
pub(crate) use pattern::{Message, memory_groups};
pub use plan::Plan;
pub use worker::Worker;

/// The receiver and the load of each message, in sending order.
pub(crate) type Chunks = Vec<(usize, f64)>;
