//! Run-time schedulers: ours, three to compare it with, and the trait for your own.

mod adaptive;
mod dmdas;
mod fixed;
mod heft;
mod interface;

pub use adaptive::Adaptive;
pub use dmdas::Dmdas;
#[doc(inline)]
pub use dvfs::flat::{Flat, Input};
pub use fixed::Fixed;
pub use heft::ReplannedHeft;
pub use interface::Policy;

pub use crate::event::Event;
pub use crate::state::copies::Transit;
pub use crate::state::ledger::Stage;
pub use crate::state::view::{Outlook, State};
