use loadplan_core::solver::{Meter, guard};

use super::LayerSplit;
use crate::layer_program::LayerProgram;
use crate::layer_split::backwards;
use crate::model::{layer_name, scaled_shares};
use crate::stage::Stage;
use crate::{Error, Job, Plan};

/// Splits one layer of reducers so that its shuffle ends soonest, for given shares of the next.
///
/// # Arguments
/// `layer` counts from 1. `next_shares` is empty for the last layer, which stores its results. If the
/// job fixes the next layer's shares, they must be those.
///
/// # Returns
/// The optimum of the program, in which sorting time is interpolated between powers of two. Shares
/// that the job fixes are kept, and only timed.
///
/// # Errors
/// [`Error::Input`] for a layer that does not exist, shares that do not fit, unequal reducers, over 20,000
/// reducers, or a program of over 100,000 amounts.
///
/// # Complexity
/// A program with a few rows per reducer, if the next shares are equal or none is above
/// 1 / channels. Otherwise one with r²/2 amounts for each share that is large enough to matter.
///
/// # Example
/// ```
/// # use dlt_mapreduce::{Network, generate::reference_chain, published::reducer_layer};
/// let job = reference_chain(5, Network::new(1e-5))?;
/// // With one file to write, the first reducer ends early and writes while the others sort.
/// assert!(reducer_layer(&job, 2, &[])?.shares().is_sorted_by(|a, b| a < b));
/// # Ok::<(), dlt_mapreduce::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, program (5.1) to (5.9).
pub fn reducer_layer(job: &Job, layer: usize, next_shares: &[f64]) -> Result<LayerSplit, Error> {
    guard::count("layer", layer, 1..=job.reducers().len())?;
    let stage = Stage::all(job).swap_remove(layer);
    let receivers = valid_receivers(job, &stage, next_shares)?;
    match stage.fixed_shares() {
        Some(shares) => Ok(LayerSplit::free(&stage, shares, &receivers)),
        None => LayerProgram::new(&stage, &receivers).solve(&mut Meter::limited_to(u64::MAX)),
    }
}

/// Splits the mappers' load, for mappers that begin to send in their starting order (FIFO).
///
/// That order is the best for identical mappers and equal shares (Theorem 5.1). The program starts
/// every mapper, so it never ends before the last start-up.
///
/// # Errors
/// As [`reducer_layer`], or for over 200 unequal mappers.
///
/// # Example
/// ```
/// # use dlt_mapreduce::{generate::reference_system, published::mapper_layer_in_order};
/// let split = mapper_layer_in_order(&reference_system(10)?, &[0.01; 100])?;
/// assert_eq!(split.end().round(), 168_951.0);
/// # Ok::<(), dlt_mapreduce::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, section 5.2.4.
pub fn mapper_layer_in_order(job: &Job, next_shares: &[f64]) -> Result<LayerSplit, Error> {
    let stage = Stage::all(job).swap_remove(0);
    let receivers = valid_receivers(job, &stage, next_shares)?;
    LayerProgram::new(&stage, &receivers).solve(&mut Meter::limited_to(u64::MAX))
}

/// Plans a chain from its last layer back, by [`reducer_layer`] and [`mapper_layer_in_order`].
///
/// # Returns
/// A heuristic plan: an uneven split that helps one layer slows the shuffle into it.
///
/// # Errors
/// As `reducer_layer` and `mapper_layer_in_order`.
///
/// # References
/// Berlińska 2011, section 5.2.3.
pub fn layer_by_layer(job: &Job) -> Result<Plan, Error> {
    let mut meter = Meter::limited_to(u64::MAX);
    let layers = backwards(&Stage::all(job), |stage, receivers| {
        LayerProgram::new(stage, receivers).solve(&mut meter)
    })?;
    Ok(Plan::from_layers(job, layers))
}

pub(super) fn valid_receivers(
    job: &Job,
    stage: &Stage,
    next_shares: &[f64],
) -> Result<Vec<f64>, Error> {
    let receivers = match job.reducers().get(stage.layer) {
        Some(next) => scaled_shares("next_shares", next_shares, next.count())
            .and_then(|shares| next.admit("next_shares", shares)),
        None => guard::count("next_shares.len()", next_shares.len(), 0..=0)
            .map(|()| stage.receivers(None).to_vec()),
    };
    Ok(receivers.map_err(|error| error.about(layer_name(stage.layer)))?)
}
