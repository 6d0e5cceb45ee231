//! The rules that size chunks: ours, those of work queues, and the trait for your own. Give one to
//! [`Job::with_policy`](crate::Job::with_policy). Retries, rests and repeats are the same for all.

mod adaptive;
mod growth;
pub(crate) mod planned;
mod queue;
pub(crate) mod request;
mod rule;
mod small_sizes;
mod survey;

pub use adaptive::Adaptive;
pub use queue::Queue;
pub use request::{Outlook, Request};
pub use rule::{Decision, Policy, Timing};
