//! The relative tolerances of the searches, from the finest to the coarsest.

/// What a single operation can lose to rounding.
pub(crate) const ONE_ROUNDING: f64 = 1e-15;

/// What a short formula can lose, such as a time less a start, divided by a rate.
pub(crate) const FEW_ROUNDINGS: f64 = 1e-14;

/// What a sum over many workers or items can lose.
pub(crate) const SUM_ROUNDING: f64 = 1e-13;

/// A smaller share of a time or a load counts as nothing.
pub(crate) const NEGLIGIBLE_SHARE: f64 = 1e-12;

/// A search for a time stops once its interval is narrower than this share of the time.
pub(crate) const TIME_PRECISION: f64 = 1e-11;

/// A smaller gain is not searched for. It is a tenth of the gap under which a plan counts as optimal.
pub(crate) const NEGLIGIBLE_GAIN: f64 = 1e-10;

/// What the solution of a linear program can be off by. A smaller gain does not prolong a local search.
pub(crate) const LP_ACCURACY: f64 = 1e-7;
