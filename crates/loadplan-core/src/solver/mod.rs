//! Tools for the loadplan crates themselves. Not part of the public API.

mod figure;
pub mod guard;
mod meter;

pub use figure::Figure;
pub use meter::{Meter, Sense};

/// The first few items joined for a message, and a count of the rest.
pub fn list_briefly(items: &[impl std::fmt::Display]) -> String {
    const SHOWN: usize = 10;
    let mut parts: Vec<_> = items.iter().take(SHOWN).map(ToString::to_string).collect();
    if items.len() > SHOWN {
        parts.push(format!("and {} more", items.len() - SHOWN));
    }
    parts.join("; ")
}
