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
mod split;
mod timeline;

pub use job::{Job, MAX_LAYERS};
pub use mappers::{LoadUnit, MAX_MAPPERS, Mappers};
pub use network::{Network, Storage};
pub use phases::Phases;
pub use plan::Plan;
pub(crate) use rates::Rates;
#[cfg(feature = "serde")]
pub(crate) use reducers::Shares;
pub use reducers::{MAX_REDUCERS, Reducers};
pub use schedule::{Schedule, Timetable, Transfer};
pub use split::Split;
#[cfg(feature = "serde")]
pub(crate) use split::scaled_shares;
pub(crate) use split::{equal_shares, largest, listed_shares};

/// How errors name a layer.
pub(crate) fn layer_name(layer: usize) -> String {
    match layer {
        0 => "layer 0 (the mappers)".to_owned(),
        _ => format!("layer {layer}"),
    }
}
