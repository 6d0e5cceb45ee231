//! Processors, graphs, mappings and plans. Nothing here searches.

mod adjacency;
mod cubic;
mod edge;
mod graph;
mod hull;
mod mapping;
mod packed_lists;
mod plan;
mod processor;
mod schedule;
mod task;
mod times;

pub(crate) use adjacency::Link;
pub use cubic::CubicModel;
pub use edge::Edge;
pub use graph::{MAX_EDGES, MAX_LINKED_PROCESSORS, MAX_TASKS, TaskGraph};
pub(crate) use hull::Hull;
pub use mapping::Mapping;
pub(crate) use mapping::{Wait, valid_deadline};
pub(crate) use packed_lists::PackedLists;
pub use plan::Plan;
pub(crate) use plan::at_fixed_points;
pub(crate) use processor::valid_processors;
pub use processor::{MAX_POINTS, MAX_PROCESSORS, OperatingPoint, Processor};
pub use schedule::{Energy, Schedule, Spell};
pub use task::Task;
pub(crate) use times::Kind;
pub use times::MAX_TIMES;
