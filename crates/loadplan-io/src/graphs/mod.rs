//! Task graphs from files.

mod dot;
mod errors;
mod stg;
mod times;
mod workflow;

pub use dot::*;
pub use stg::*;
pub use times::*;
pub use workflow::*;
