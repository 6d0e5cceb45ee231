//! Workers from a table or a SimGrid platform.

#[cfg(feature = "fleet")]
mod fleet;
#[cfg(feature = "memory")]
mod memory;
#[cfg(any(feature = "memory", feature = "fleet"))]
mod memory_column;
mod reader;
mod roles;

#[cfg(feature = "fleet")]
pub use fleet::read_fleet_workers;
#[cfg(feature = "memory")]
pub use memory::read_workers_with_memory;
pub use reader::{WorkerTable, read_workers};
