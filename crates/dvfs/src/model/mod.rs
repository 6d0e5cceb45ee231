//! Processors, graphs, mappings and plans. Nothing here searches.

mod adjacency;
mod cubic;
mod graph;
mod hull;
mod mapping;
mod packed_lists;
mod plan;
mod processor;
mod schedule;

pub use cubic::CubicModel;
pub use graph::{Edge, MAX_EDGES, MAX_TASKS, Task, TaskGraph};
pub(crate) use hull::Hull;
pub use mapping::Mapping;
pub(crate) use mapping::{Wait, valid_deadline};
pub use plan::Plan;
pub(crate) use plan::at_fixed_points;
pub(crate) use processor::valid_processors;
pub use processor::{MAX_POINTS, MAX_PROCESSORS, OperatingPoint, Processor};
pub use schedule::{Energy, Schedule, Spell};
