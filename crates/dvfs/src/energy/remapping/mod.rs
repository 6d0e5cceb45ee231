//! Chooses the mapping as well as the frequencies.
//!
//! Each candidate mapping is scaled optimally, and the prices that this gives show which tasks hold
//! the others up. Those are moved most often. A mapping on time always beats a late one, and a move
//! is kept if it is no worse. See `docs/methods.md`.

mod floors;
pub(crate) mod map_and_scale;
mod trials;
