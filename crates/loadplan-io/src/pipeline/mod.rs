//! The files of a training step: its stages or layers with plain times, its measured `profile`, and PyTorch's `order`.

pub(crate) mod layers;
pub(crate) mod order;
pub(crate) mod profile;
mod stage_rows;
pub(crate) mod step;
