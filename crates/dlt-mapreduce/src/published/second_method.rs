use loadplan_core::solver::Meter;

use super::LayerSplit;
use super::first_method::with_equal_reducers;
use crate::shuffle::Pattern;
use crate::slot_program::slotted_shares;
use crate::{Error, Job, Plan};

/// The second method: every transfer has a fixed slot, which keeps to the channel limit, and each
/// mapper finishes exactly as its first slot opens.
///
/// The plan uses no more channels than there are mappers, since with more, (4.64) would have two reducers read one
/// mapper at once. Mappers that the first method leaves out are left out here too.
///
/// # Errors
/// If the job fixes uneven shares for layer 1 or has more than 20,000 mappers, or [`Error::Solver`].
///
/// # Complexity
/// One linear program with about 10 rows per mapper, for any number of channels. None is
/// needed if the first method's loads rise.
///
/// # Example
/// ```
/// # use dlt_mapreduce::{generate::reference_system, published::second_method};
/// let shuffle_end = second_method(&reference_system(10)?)?.layer_ends()[0];
/// assert!((shuffle_end - 206_357.0).abs() < 1.0);
/// # Ok::<(), dlt_mapreduce::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, (4.57) to (4.67).
pub fn second_method(job: &Job) -> Result<Plan, Error> {
    with_equal_reducers(job, |stage, receivers| {
        let shares = slotted_shares(stage, receivers.len(), &mut Meter::limited_to(u64::MAX))?;
        Ok(LayerSplit::new(stage, &shares, receivers, Pattern::Slotted))
    })
}
