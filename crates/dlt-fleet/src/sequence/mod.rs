//! Plans from an order of events. Once that order is fixed, the best loads and times are a linear program.
//!
//! A *sequence* lists each used worker once for each of its events. The first mention of a worker is its
//! first event, and so on. So every shuffle of a sequence is valid, and every schedule follows some sequence.

mod event;
mod one_at_a_time;
mod search;
mod shared;
mod sizing;

pub(crate) use search::{improve, offer_times, try_all};
