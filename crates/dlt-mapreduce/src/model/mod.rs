//! Jobs, and what the planners make of them.

mod job;
mod mappers;
mod network;
mod phases;
mod plan;
mod ranges;
mod rates;
mod reducers;
mod schedule;
mod shares;
mod split;
mod timeline;

pub use job::Job;
pub use mappers::Mappers;
pub use network::{Network, Storage};
pub use phases::Phases;
pub use plan::Plan;
pub(crate) use plan::shuffle_of;
pub(crate) use rates::Rates;
pub use reducers::Reducers;
#[cfg(feature = "serde")]
pub(crate) use reducers::Shares;
pub use schedule::{Schedule, Transfer};
pub(crate) use shares::{equal_shares, largest, running_sums, scaled_shares};
pub use split::Split;

/// How errors name a layer.
pub(crate) fn layer_name(layer: usize) -> String {
    match layer {
        0 => "layer 0 (the mappers)".to_owned(),
        _ => format!("layer {layer}"),
    }
}
