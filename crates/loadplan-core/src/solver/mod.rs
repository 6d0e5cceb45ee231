//! Tools for the loadplan crates themselves. Not part of the public API.
//!
//! A search counts its work on a [`Meter`], and keeps its best plan and bound in an [`Incumbent`].

mod clock;
mod figure;
pub mod guard;
mod incumbent;
mod meter;
#[cfg(feature = "serde")]
pub mod results;
mod rounding;
mod sense;
#[cfg(feature = "serde")]
pub mod stored;
#[cfg(feature = "serde")]
pub mod versions;

pub use clock::Clock;
pub use figure::Figure;
pub use incumbent::{Incumbent, report_false_bound};
pub use meter::Meter;
pub use rounding::{Portion, round_to_blocks};
pub use sense::Sense;
pub(crate) use sense::gap_between;

pub use crate::ranges::Ranges;

/// The first few items joined for a message, and a count of the rest.
pub fn list_briefly(items: &[impl std::fmt::Display]) -> String {
    const SHOWN: usize = 10;
    let mut parts: Vec<_> = items.iter().take(SHOWN).map(ToString::to_string).collect();
    if items.len() > SHOWN {
        parts.push(format!("and {} more", items.len() - SHOWN));
    }
    parts.join("; ")
}
