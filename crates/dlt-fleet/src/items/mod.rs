//! Gives whole items to workers who never wait for the source, so that a worker's end depends only on its load.

pub(crate) mod bound;
pub(crate) mod contiguous;
pub(crate) mod free;
pub(crate) mod packing;
pub(crate) mod search;
