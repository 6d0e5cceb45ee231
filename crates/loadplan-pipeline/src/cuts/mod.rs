//! Where to cut a model's layers into stages.
//!
//! A cut is given by its `counts`, the number of layers in each stage. A *prefix* has the counts of only the first stages.

mod best_suffixes;
pub(crate) mod cut;
pub(crate) mod cut_layers;
mod estimates;
mod first_cuts;
mod moves;
mod search;
mod totals;
