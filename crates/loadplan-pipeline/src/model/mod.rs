//! What a step is, and what an answer is. Nothing here plans or checks.

pub(crate) mod cluster;
pub(crate) mod cost;
pub(crate) mod error;
pub(crate) mod gpu;
pub(crate) mod layers;
pub(crate) mod limits;
pub(crate) mod order;
pub(crate) mod pass;
pub(crate) mod plan;
pub(crate) mod stage;
pub(crate) mod step;
pub(crate) mod violation;
