//! The mappers' shares for a shuffle in fixed slots, by program (4.57) to (4.67) of Berlińska 2011.

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::{Meter, guard};
use loadplan_lp::{Options, Program};

use crate::Error;
use crate::fill::pipelined_fill;
use crate::layer_program::shares_of;
use crate::limits::MAX_PROGRAM_SENDERS;
use crate::model::layer_name;
use crate::shuffle::slotted::Slots;
use crate::stage::Stage;

/// A share that keeps a mapper in the plan and adds no time.
const TOKEN_SHARE: f64 = 1e-18;

/// A floor on the shuffle's end: the first round is no shorter than in the first method, and each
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
    let is_rising =
        pipelined.shares[..mappers].is_sorted_by(|a, b| *a <= b * (1.0 + RELATIVE_TOLERANCE));
    let mut shares = match is_rising || stage.work() == 0.0 {
        true => pipelined.shares[..mappers].to_vec(),
        false => solve(stage, [mappers, reducers], pipelined.time, meter)?,
    };
    // A mapper without any load would lose its slots, and shift the others'.
    shares.iter_mut().for_each(|share| *share = share.max(TOKEN_SHARE));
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
    // A share of 1 is an equal share, and a slot of 1 is the time to read such a share.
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
                // This slot lasts from one mapper's finish to the next mapper's, and must hold each of its reads.
                let length =
                    [(shares[slot + 1], compute(slot + 1)), (shares[slot], -compute(slot))];
                for part in reads.cover(round, slot) {
                    program.at_least(
                        length.into_iter().chain([(part, -read)]),
                        -stage.startup_in_turn / unit,
                    );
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
