//! Tools for the loadplan crates themselves. Not part of the public API.

mod figure;
pub mod guard;
mod meter;

pub use figure::Figure;
pub use meter::{Meter, Sense};
