//! The largest inputs, and the few tolerances. `docs/limits.md` states them for users.

/// The most tasks in a graph.
pub const MAX_TASKS: usize = 1_000_000;

/// The most edges in a graph.
pub const MAX_EDGES: usize = 10_000_000;

/// The most processors in a cluster.
pub const MAX_PROCESSORS: usize = 10_000;

/// The most operating points of one processor, and the most options of a profile.
#[doc(hidden)]
pub const MAX_POINTS: usize = 1_000;

/// The most entries in a table of times, such as tasks times kinds of processor.
#[doc(hidden)]
pub const MAX_TIMES: usize = 50_000_000;

/// The most nodes of a network, and the most processors in a table of links.
pub(crate) const MAX_LINKED: usize = 2_000;

/// The most shared links of a network, and the most links on all its distinct routes together.
pub(crate) const MAX_SHARED_LINKS: usize = 1_000_000;
pub(crate) const MAX_CROSSINGS: usize = 20_000_000;

/// The most readers of all files together.
pub(crate) const MAX_READS: usize = 20_000_000;

pub(crate) const MAX_SLEEP_STATES: usize = 32;

/// The relative error that a sum of times or energies can pick up from floating-point arithmetic.
pub(crate) const ROUNDING: f64 = 1e-12;

/// A mapping meets a deadline that its makespan passes by no more than this share.
pub(crate) const DEADLINE_TOLERANCE: f64 = 1e-11;

/// The share of the deadline by which a plan of ours can be late: the lateness that its mapping may have, plus the same
/// amount for rounding in the plan.
pub(crate) const PLANNED_LATENESS: f64 = 2.0 * DEADLINE_TOLERANCE;
