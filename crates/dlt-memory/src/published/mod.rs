//! The algorithms of Berlińska 2011, chapter 3, by name.
//!
//! They are here as baselines and for study. [`min_makespan`](crate::min_makespan) gives better
//! plans, and [`exact_min_makespan`](crate::exact_min_makespan) the same optima far sooner.
//!
//! | Section | Call |
//! | --- | --- |
//! | 3.3.1 | [`branch_and_bound`] |
//! | 3.3.2 | [`Genetic`] |
//! | 3.4.1 | [`coupled`] |
//! | 3.4.6 | [`lower_bound`] |
//! | 3.5 | [`Heuristic`] |

mod branch_and_bound;
mod formulas;
mod genetic;
mod heuristic;
mod receivers;

pub use branch_and_bound::branch_and_bound;
pub use formulas::{coupled, lower_bound};
pub use genetic::{Evolution, Genetic};
pub use heuristic::Heuristic;
