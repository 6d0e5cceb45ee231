//! Which key goes to which reducer.
//!
//! A [`Histogram`] has the weight of each key, best in bytes. A reducer takes the weight of its keys over its
//! speed. Keys are bytes, and sort as such, so give a number as `to_be_bytes`.
//!
//! ```
//! use dlt_mapreduce::{Budget, keys};
//!
//! let words = keys::Histogram::new([("the", 60.0), ("of", 20.0), ("and", 10.0), ("to", 10.0)])?;
//! let best = keys::by_hash(&words, &[1.0, 1.0], 1_000, &Budget::default())?;
//! assert_eq!(best.plan().weights(), [60.0, 40.0]);
//! assert_eq!(best.plan().limiting_key(), Some(&b"the"[..]));
//! assert_eq!(best.plan().reducer("of"), 1);
//! # Ok::<(), dlt_mapreduce::Error>(())
//! ```
//!
//! | You want | Call |
//! | --- | --- |
//! | Any order of output | [`by_hash`] |
//! | Sorted output | [`by_range`] |
//! | The time of your own boundaries | [`Partitioner::from_boundaries`] |
//! | The time of a partitioner on other keys | [`check`] |
//! | A plan for the whole job | [`Reducers::with_partitioner`](crate::Reducers::with_partitioner) |

mod bound;
mod cuts;
mod hashed;
mod heavy;
mod histogram;
pub(crate) mod partitioner;
mod ranged;

pub use hashed::by_hash;
pub use histogram::Histogram;
pub use partitioner::{Partitioner, check};
pub use ranged::by_range;

/// A key for a message: escaped, and cut if it is long.
pub(crate) fn quoted(key: &[u8]) -> String {
    const SHOWN: usize = 40;
    let text = String::from_utf8_lossy(&key[..key.len().min(SHOWN)]);
    format!("{text:?}{}", if key.len() > SHOWN { "…" } else { "" })
}
