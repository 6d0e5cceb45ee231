//! The largest inputs, and the tolerances. `docs/limits.md` states them for users.

/// The most passes in a step. A split backward pass counts as two.
pub const MAX_PASSES: usize = dvfs::MAX_TASKS;

/// The most stages in a step, and the most layers in a model.
pub const MAX_STAGES: usize = 1_024;

/// The most stages on one GPU.
pub(crate) const MAX_STAGES_PER_GPU: usize = 64;

/// The most kinds of GPU that layers have times for.
pub(crate) const MAX_KINDS: usize = 1_024;

/// The share of its limit by which a GPU's memory may be exceeded, so that rounding never decides whether an order fits.
pub(crate) const MEMORY_TOLERANCE: f64 = 1e-12;

/// The share of a deadline by which a plan may be late. The floors on energy allow for that lateness too.
pub(crate) const DEADLINE_TOLERANCE: f64 = 1e-10;
