//! Learns how the estimates are off.

mod filter;
pub(crate) mod learner;
