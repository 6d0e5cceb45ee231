//! The largest inputs that are accepted, which `docs/limits.md` lists, and the tolerances that several files share.

pub(crate) const MAX_MAPPERS: usize = 1_000_000;
/// In one layer.
pub(crate) const MAX_REDUCERS: usize = 100_000;
/// Layers of reducers.
pub(crate) const MAX_LAYERS: usize = 100;
/// Machines in a layer that a linear program splits.
pub(crate) const MAX_PROGRAM_SENDERS: usize = 20_000;
/// Amounts in one program for uneven receivers, or in one call of Algorithm 5.1.
pub(crate) const MAX_AMOUNTS: usize = 100_000;

/// The relative error that a few roundings can add to a time or a share.
pub(crate) const ROUNDING: f64 = 1e-12;
/// How far a linear program's values may be off, as a share of the end.
pub(crate) const ENGINE_TOLERANCE: f64 = 1e-8;
