//! Workers, fleets and nodes from a platform file of SimGrid.

mod connections;
#[cfg(feature = "star")]
mod delivery;
mod document;
mod element;
mod links;
mod network;
#[cfg(feature = "dvfs")]
mod node_links;
#[cfg(feature = "dvfs")]
mod nodes;
#[cfg(feature = "dvfs")]
mod pairs;
mod points;
mod quantity;
mod routes;
#[cfg(feature = "fleet")]
mod sharing;
mod topology;
#[cfg(feature = "star")]
mod workers;

#[cfg(feature = "dvfs")]
pub use nodes::{Platform, parse_platform, read_platform};
#[cfg(feature = "star")]
pub(crate) use {document::is_xml, workers::Reader};
