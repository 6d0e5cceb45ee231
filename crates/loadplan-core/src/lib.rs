//! What every loadplan crate shares: a [`Budget`] goes into a planner, and a [`Solution`] or an
//! [`InputError`] comes out. A [`Timeline`] describes any plan for drawing.
//!
//! Depend on `loadplan`, which re-exports these types.

mod budget;
mod input_error;
mod ranges;
mod solution;
#[doc(hidden)]
pub mod solver;
mod timeline;

pub use budget::{Budget, Progress};
pub use input_error::InputError;
pub use solution::{Solution, StopReason};
pub use timeline::{Level, Row, Span, Timeline};

/// Two times, or two loads, count as equal when they differ by at most this share of their size.
///
/// Checkers allow this much rounding, and bounds are proven up to it.
pub const RELATIVE_TOLERANCE: f64 = 1e-9;
