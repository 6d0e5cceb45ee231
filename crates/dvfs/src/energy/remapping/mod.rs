//! Chooses the mapping as well as the frequencies.
//!
//! Each candidate mapping gets its best frequencies. The prices of time from that solution show which tasks hold the
//! others up, and those tasks are moved most often. A mapping on time always beats a late one, and a move is kept if it
//! is no worse. See `docs/methods.md`.

mod floors;
pub(crate) mod map_and_scale;
mod trials;
