//! Which configuration to try next.

mod belief;
mod forecast;
mod state;
mod trial;

pub use forecast::SearchConstants;
pub use state::Search;
pub use trial::{Cheapest, Trial};
