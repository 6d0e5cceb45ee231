//! All that is known about a run. The ledger has the tasks, the queues have their order, and the copies have the files.

pub(crate) mod copies;
mod events;
pub(crate) mod ledger;
mod queues;
mod recovery;
mod resuming;
mod steering;
pub(crate) mod view;
