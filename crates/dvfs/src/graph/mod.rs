//! Tasks, processors, links and mappings: the model that the planners of time and of energy share.

pub(crate) mod adjacency;
pub(crate) mod clock_domains;
mod delays;
pub(crate) mod edge;
pub(crate) mod error;
pub(crate) mod file;
mod fit;
pub(crate) mod flat;
pub(crate) mod follower;
#[cfg(feature = "petgraph")]
mod from_petgraph;
pub(crate) mod hull;
pub(crate) mod instance;
mod labels;
pub(crate) mod limits;
pub(crate) mod links;
pub(crate) mod mapping;
pub(crate) mod network;
mod network_code;
pub(crate) mod operating_point;
pub(crate) mod packed_lists;
pub(crate) mod processor;
pub(crate) mod profile;
pub(crate) mod route;
pub(crate) mod schedule;
pub(crate) mod sleep_state;
pub(crate) mod task;
pub(crate) mod task_graph;
mod task_index;
pub(crate) mod transfer;
pub(crate) mod violation;
