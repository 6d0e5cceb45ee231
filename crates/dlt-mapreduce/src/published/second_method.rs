use loadplan_core::solver::{Meter, guard};
use loadplan_lp::{Options, Program};

use super::layer_program::{MAX_PROGRAM_SENDERS, shares_of};
use super::{LayerSplit, pipelined_fill, with_equal_reducers};
use crate::model::layer_name;
use crate::shuffle::Pattern;
use crate::shuffle::slotted::Slots;
use crate::stage::Stage;
use crate::{Error, Job, Plan};

/// The second method: every transfer has a fixed slot, which keeps to the channel limit, and each
/// mapper finishes exactly as its first slot opens.
///
/// It uses no more channels than mappers, where (4.64) would read a mapper twice at once, and
/// leaves out the mappers that the first method leaves out.
///
/// # Errors
/// If the job fixes uneven shares for layer 1 or has more than [`MAX_PROGRAM_SENDERS`] mappers, or
/// [`Error::Solver`].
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

/// A floor on the method's time: the first round is no shorter than in the first method, and each
/// later one reads every mapper.
pub(crate) fn slotted_floor(stage: &Stage, reducers: usize) -> f64 {
    let later_rounds = reducers.div_ceil(stage.channels) - 1;
    pipelined_fill(stage, reducers).time + later_rounds as f64 * stage.work() / reducers as f64
}

pub(crate) fn slotted_shares(
    stage: &Stage,
    reducers: usize,
    meter: &mut Meter,
) -> Result<Vec<f64>, Error> {
    guard::count("count", stage.count, 1..=MAX_PROGRAM_SENDERS)
        .map_err(|error| error.about(layer_name(0)))?;
    let pipelined = pipelined_fill(stage, reducers);
    let mappers =
        pipelined.shares.iter().rposition(|&share| share > 0.0).map_or(1, |last| last + 1);
    // A slot that is longer than its reads only moves load to later mappers. If the first method's
    // loads already rise, that lengthens every round, so they are the program's optimum.
    let is_rising = pipelined.shares[..mappers].is_sorted_by(|a, b| *a <= b * (1.0 + 1e-9));
    let mut shares = match is_rising || stage.work() == 0.0 {
        true => pipelined.shares[..mappers].to_vec(),
        false => solve(stage, [mappers, reducers], pipelined.time, meter)?,
    };
    // A mapper without any load would lose its slots, and shift the others'.
    shares.iter_mut().for_each(|share| *share = share.max(1e-18));
    shares.resize(stage.count, 0.0);
    Ok(shares)
}

fn solve(
    stage: &Stage,
    [mappers, reducers]: [usize; 2],
    first_round: f64,
    meter: &mut Meter,
) -> Result<Vec<f64>, Error> {
    let slots = Slots::new(mappers, reducers, stage.channels);
    let unit = first_round + slots.groups() as f64 * stage.work() / reducers as f64;
    // Shares and slots count in those of an equal split.
    let equal = 1.0 / mappers as f64;
    let read = equal * stage.work() / reducers as f64 / unit;
    let compute = |rank| (stage.ready(rank, equal) - stage.ready(rank, 0.0)) / unit;

    let mut program = Program::minimize();
    let shares: Vec<_> = (0..mappers)
        .map(|rank| program.variable(if rank + 1 == mappers { compute(rank) } else { 0.0 }, 0.0..))
        .collect();
    program.equal(shares.iter().map(|&share| (share, 1.0)), mappers as f64);
    let reads = slots.with_reads(&shares, |a, b| {
        let larger = program.variable(0.0, ..);
        [a, b].into_iter().for_each(|part| program.at_least([(larger, 1.0), (part, -1.0)], 0.0));
        larger
    });
    for (round, repeats) in slots.kinds_of_round() {
        for slot in (0..mappers).filter(|&slot| reads.cover(round, slot).next().is_some()) {
            if round == 0 && slot + 1 < mappers {
                // This slot lasts from one mapper's finish to the next one's.
                let length =
                    [(shares[slot + 1], compute(slot + 1)), (shares[slot], -compute(slot))];
                for part in reads.cover(round, slot) {
                    program
                        .at_least(length.into_iter().chain([(part, -read)]), -stage.startup / unit);
                }
            } else {
                let length = program.variable(repeats as f64 * read, ..);
                for part in reads.cover(round, slot) {
                    program.at_least([(length, 1.0), (part, -1.0)], 0.0);
                }
            }
        }
    }
    Ok(shares_of(&program.solve_metered(Options::default(), meter)?, &shares))
}
