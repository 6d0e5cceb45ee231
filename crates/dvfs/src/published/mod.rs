//! The algorithms of Rizvandi 2013, chapters 3 to 5, as baselines.
//!
//! Each slows a task within its own window, and moves no other. The thesis never defines that
//! window. Here it runs from the task's start at full speed to the earliest of the next start on
//! its processor, each child's start less the edge's delay, and the deadline.

mod continuous;
mod method;
mod program;

pub use continuous::{continuous_joules, continuous_task_joules};
pub use method::Method;

use crate::{Error, Mapping};

/// The deadline once it is valid, and when each task's window ends.
fn window_ends(mapping: &Mapping, deadline: f64) -> Result<(f64, Vec<f64>), Error> {
    let deadline = crate::model::valid_deadline("deadline", deadline, mapping.makespan())?;
    Ok((deadline, mapping.window_ends(mapping.full_speed_starts(), deadline)))
}
