//! Workers, jobs, patterns and plans. Nothing here searches.

mod job;
mod node;
mod pattern;
mod plan;
mod ranges;
mod timer;
mod worker;

pub(crate) use job::{Job, check_workers, messages_for};
pub use job::{MAX_MESSAGES, MAX_WORKERS};
pub(crate) use node::Node;
pub use pattern::Pattern;
pub(crate) use pattern::{Message, memory_groups};
pub use plan::Plan;
pub(crate) use timer::{Timer, Times};
pub use worker::Worker;

/// The receiver and the load of each message, in sending order.
pub(crate) type Chunks = Vec<(usize, f64)>;
