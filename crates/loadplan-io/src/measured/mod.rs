//! Runs and series, from tables whose columns the user has named.

mod moment;
mod outcome;
mod parameter;
mod runs;
mod series;

pub use runs::{RunTable, read_runs};
pub use series::{SeriesTable, read_series};
