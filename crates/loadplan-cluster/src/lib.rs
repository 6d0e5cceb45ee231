//! Describes the machines that a job may use. The planners and the dispatcher share these types, and
//! nothing here plans or runs anything.
//!
//! | Type | Describes | In `loadplan` |
//! | --- | --- | --- |
//! | [`Machine`] | A speed of computing, and a link | `star::Worker` |
//! | [`Worker`] | A machine with its boot time, batches and price | `fleet::Worker` |
//! | [`Source`] | What the holder of the input can send at once | `fleet::Source` |
//! | [`Fleet`] | Workers, their source, and the size of their results | `fleet::Fleet` |
//!
//! Any units will do if all numbers share them. Methods that name a unit, and printing, take times to
//! be seconds.

mod fleet;
mod machine;
#[cfg(feature = "serde")]
mod stored;
mod worker;

pub use fleet::{Fleet, MAX_WORKERS, Source};
pub use machine::{Machine, MachineBuilder};
pub use worker::Worker;
