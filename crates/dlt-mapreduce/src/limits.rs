//! The largest inputs that are accepted, which `docs/limits.md` lists, and the tolerances that several files share.

pub(crate) const MAX_MAPPERS: usize = 1_000_000;
/// The most reducers in one layer.
pub(crate) const MAX_REDUCERS: usize = 100_000;
/// The most layers of reducers.
pub(crate) const MAX_LAYERS: usize = 100;
/// The most machines in a layer that a linear program splits.
pub(crate) const MAX_PROGRAM_SENDERS: usize = 20_000;
/// The most amounts (data from a sender to a receiver) in a program for uneven receivers, or in `timed_transfers`.
pub(crate) const MAX_AMOUNTS: usize = 100_000;

/// The relative error that a few roundings can add to a time or a share.
pub(crate) const ROUNDING: f64 = 1e-12;
/// How far a linear program's values may be off, as a share of the end.
pub(crate) const ENGINE_TOLERANCE: f64 = 1e-8;
