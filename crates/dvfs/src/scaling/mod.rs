//! Which frequency runs when. The default planners all rest on `trade_off`, the best durations for a fixed mapping.

mod bounds;
mod curve;
mod flow;
mod hardware;
mod map_and_scale;
mod min_energy;
mod rounding;
mod shared_clocks;
pub(crate) mod single_task;
pub(crate) mod slack_reclamation;
mod spells;
mod switching;
mod trade_off;

pub use curve::{Curve, energy_curve};
pub use map_and_scale::map_and_scale;
pub use min_energy::min_energy;
pub use single_task::{TaskPlan, Window, min_task_energy};
