//! Predicts a job from its past runs, and recognises a new job by its trace.
//!
//! ```
//! use perfmodel::{Configuration, Runs, fit};
//!
//! let on = |machines: u32| Configuration::new().with("machines", machines);
//! let measured = [(1, 1030.0), (2, 528.0), (3, 365.0), (4, 281.0), (6, 196.0), (8, 156.0)];
//! let model = fit(&Runs::new("seconds", measured.map(|(count, time)| (on(count), time)))?)?;
//! let five = model.predict(&on(5))?;
//! assert!(five.interval(0.9)?.contains(&230.0) && !five.is_outside_range());
//! # Ok::<(), perfmodel::Error>(())
//! ```
//!
//! | Question | Call |
//! | --- | --- |
//! | How long at a new configuration, and how sure is that | [`fit`], then [`Model::predict`] |
//! | The cheapest configuration that meets a deadline | [`Model::cheapest`] |
//! | Which configuration to try next | [`Search`] |
//! | What one kind of model gives | [`Scaling`], [`GaussianProcess`], [`Ernest`], [`published::Polynomial`] |
//! | Which parameters matter | [`published::p_values`] |
//! | Which known job a new one resembles | [`Database::identify`], [`Database::vote`] |
//! | How far apart two series are | [`Dtw`], [`UncertainSeries::squared_distance`] |
//!
//! # Symbols
//!
//! | Rizvandi 2013 | Name | Meaning |
//! | --- | --- | --- |
//! | p | [`Configuration`] | the parameters of a run |
//! | Net load | [`Runs::target`] | what was measured, in any unit |
//! | α | [`Model::coefficients`] | a polynomial's weights |
//! | μ, σ | [`UncertainSeries::means`], [`UncertainSeries::deviations`] | a trace over repeated runs |
//! | τ | `confidence` | a probability above 0 and below 1 |
//! | r boundary | [`SquaredDistance::bound`] | what the distance stays below |

mod configuration;
mod error;
pub mod generate;
mod mean;
mod predict;
#[cfg(feature = "serde")]
mod stored;
mod traces;

pub use configuration::{Configuration, Value};
pub use error::Error;
pub use predict::accuracy::Accuracy;
pub use predict::methods::{Ernest, GaussianProcess, Method, Scaling};
pub use predict::model::{Choice, Deadline, Model, Prediction, Side, fit, fit_among};
pub use predict::published;
pub use predict::runs::{MAX_CATEGORIES, MAX_PARAMETERS, MAX_RUNS, Runs, TrialResult};
pub use predict::search::{Cheapest, Search, SearchConstants, Trial};
pub use traces::{
    Candidate, Cost, Database, Distance, Dtw, Match, Neighbour, SquaredDistance, Trace,
    UncertainSeries, Warping, average_nodes,
};
