use loadplan_core::solver::{Meter, guard};

use crate::limits::MAX_AMOUNTS;
use crate::shuffle::matching::time_amounts;
use crate::{Error, Network, Transfer};

/// Algorithm 5.1: turns amounts, given as ((sender, receiver), bytes), into transfers from time 0.
///
/// # Returns
/// The transfers by start. They end at the least time possible: that of the busiest sender, of the
/// busiest receiver, or of all amounts shared over the channels.
///
/// The thesis rescales its matrix at each step, and finds each set of transfers by a flow. Here
/// times are whole ticks and one matching is mended as it goes, so rounding can neither stall it
/// nor overfill a machine.
///
/// # Errors
/// For a bad network, an amount that is negative or not finite, or over 100,000 amounts.
///
/// # Complexity
/// One search for an augmenting path for each amount and each machine.
///
/// # Example
/// ```
/// # use dlt_mapreduce::{Network, published::timed_transfers};
/// let amounts = [((0, 0), 2.0), ((1, 1), 2.0), ((2, 2), 2.0)];
/// let transfers = timed_transfers(&amounts, &Network::new(1.0).with_channels(2))?;
/// let end = transfers.iter().map(|t| t.start() + t.bytes()).fold(0.0, f64::max);
/// assert!((end - 3.0).abs() < 1e-12); // one pair is interrupted
/// # Ok::<(), dlt_mapreduce::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, section 5.2.5.
pub fn timed_transfers(
    amounts: &[((usize, usize), f64)],
    network: &Network,
) -> Result<Vec<Transfer>, Error> {
    network.validate().map_err(|error| error.about("the network"))?;
    guard::count("amounts.len()", amounts.len(), 0..=MAX_AMOUNTS)?;
    for &((sender, receiver), bytes) in amounts {
        guard::non_negative("bytes", bytes, "size")
            .map_err(|error| error.about(format_args!("from {sender} to {receiver}")))?;
    }
    let (channels, mut meter) =
        (network.channels().unwrap_or(usize::MAX), Meter::limited_to(u64::MAX));
    Ok(time_amounts(amounts, channels, network.transfer_rate(), &mut meter).0)
}
