//! Task graphs from files.

mod dot;
mod errors;
mod stg;
mod times;
mod types;
mod workflow;

pub use dot::{parse_dot, read_dot};
pub use stg::{parse_stg, read_stg};
pub use times::{parse_task_times, read_task_times};
pub use workflow::{WORKFLOW_HERTZ, parse_workflow, read_workflow};
