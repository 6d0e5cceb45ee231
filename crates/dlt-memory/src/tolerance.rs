//! The tolerances that the planners share, each as a share of the quantity that is compared.

/// A load counts as sent when no more than this share of it is left.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 2e-10;

/// The share by which a memory may be overfilled through rounding; half of the checker's.
pub(crate) const MEMORY_TOLERANCE: f64 = 5e-10;

/// Two times of one replay that differ by less are the same moment.
pub(crate) const SAME_TIME: f64 = 1e-13;

/// The most rounding in a number that comes from a short formula.
pub(crate) const ROUNDING: f64 = 1e-12;

/// The most error in a number that comes from a linear program.
pub(crate) const SOLVER_ERROR: f64 = 1e-6;
