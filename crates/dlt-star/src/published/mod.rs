//! The algorithms of Berlińska 2011, chapter 2, by name.
//!
//! They are here as baselines and for study. [`max_load`](crate::max_load) and
//! [`min_makespan`](crate::min_makespan) take any workers, and prove how good their plans are.
//!
//! | Algorithm | Function | Needs | Guarantee for m workers |
//! | --- | --- | --- | --- |
//! | 2.1 | [`HalfProduct::minimize`] | | within ε of the minimum |
//! | 2.2 | [`fptas_max_load`] | free transfers | 1 − ε of the most load |
//! | 2.3 | [`dual_max_load`] | free transfers | the most load, in 1 + ε of the time |
//! | 2.4 | [`fptas_min_makespan`] | free transfers | 1 + ε of the least time |
//! | 2.5 | [`single_worker_max_load`] | | 1/m of the most load |
//! | section 2.5.1 | [`short_sequence_max_load`] | | k/m of the most load |
//! | 2.6 | [`greedy_max_load`] | | 1/m of the most load |
//! | 2.7 | [`single_worker_min_makespan`] | | m times the least time |

mod fptas;
mod greedy;
mod half_product;
mod precision;
mod short_sequence;
mod single_worker;

pub use fptas::{dual_max_load, fptas_max_load, fptas_min_makespan};
pub use greedy::greedy_max_load;
pub use half_product::{HalfProduct, HalfProductMinimum};
pub use short_sequence::short_sequence_max_load;
pub use single_worker::{single_worker_max_load, single_worker_min_makespan};
