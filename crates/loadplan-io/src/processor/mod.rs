//! Processors, from a table of their power at each frequency or from Linux's energy model.

mod energy_model;
mod power_table;

pub use energy_model::read_energy_model;
pub use power_table::{parse_processor, read_processor};
