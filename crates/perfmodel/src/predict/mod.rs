//! Predicting a job from its past runs. Imports point one way: `runs` ← `methods` ← `crashes` ← `model`, `search` and `published`.

pub(crate) mod accuracy;
mod crashes;
pub(crate) mod methods;
pub(crate) mod model;
pub mod published;
pub(crate) mod runs;
pub(crate) mod search;
