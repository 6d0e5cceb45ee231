//! The algorithms of Rizvandi 2013, chapters 3 to 5, as baselines.
//!
//! Each slows a task within its own window, and moves no other. The thesis never defines that
//! window. Here it runs from the task's start at full speed to the earliest of the next start on
//! its processor, each child's start less the edge's delay, and the deadline.

mod continuous;

pub use continuous::{continuous_joules, continuous_task_joules};

pub use crate::energy::slack_reclamation::method::Method;
