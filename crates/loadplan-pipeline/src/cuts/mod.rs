//! Where to cut a model's layers into stages. A cut is given by the number of layers in each stage.

pub(crate) mod cut;
pub(crate) mod cut_layers;
mod estimates;
mod moves;
mod search;
