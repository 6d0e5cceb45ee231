//! The algorithms of Berlińska 2011, chapters 4 and 5, as baselines.
//!
//! | Thesis | Call |
//! | --- | --- |
//! | 4.4.1, one reducer | [`single_reducer`] |
//! | 4.4.2, first method | [`first_method`] |
//! | 4.4.2, second method | [`second_method`] |
//! | 4.5, phases and speed-up | [`Plan::phases`](crate::Plan::phases), [`speedup`] |
//! | 5.2.1, a reducer layer | [`reducer_layer`] |
//! | 5.2.2, the mapper layer | [`mapper_layer_any_order`], [`mapper_layer_in_order`] |
//! | 5.2.3, the whole chain | [`layer_by_layer`] |
//! | Algorithm 5.1 | [`timed_transfers`] |
//!
//! The methods of chapter 4 split the mappers' load for reducers with equal shares. In a chain the
//! later layers get equal shares too, and free shuffles.

mod first_method;
mod layers;
mod mixed_integer;
mod second_method;
mod timed_transfers;

pub use crate::layer_split::LayerSplit;
pub use first_method::{Pipeline, first_method, single_reducer, speedup};
pub use layers::{layer_by_layer, mapper_layer_in_order, reducer_layer};
pub use mixed_integer::mapper_layer_any_order;
pub use second_method::second_method;
pub use timed_transfers::timed_transfers;
