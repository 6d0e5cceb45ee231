//! Recognising a job by its trace (Rizvandi 2013, chapter 7).

mod database;
mod distance;
mod dtw;
mod familiarity;
mod series;
mod trace;
mod verdict;

pub use database::Database;
pub use distance::{Distance, SquaredDistance};
pub use dtw::{Cost, Dtw, Neighbour, Warping};
pub use series::{UncertainSeries, average_nodes};
pub use trace::Trace;
pub use verdict::{Candidate, Match};
