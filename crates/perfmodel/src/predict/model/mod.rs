//! A fitted model of any kind, and what it answers.

mod choice;
mod dependence;
mod fitted;
pub(crate) mod intervals;
mod prediction;
mod risk;
mod select;

pub use choice::{Choice, Deadline};
pub use fitted::{Model, Side};
pub use prediction::Prediction;
pub use select::{fit, fit_among};
