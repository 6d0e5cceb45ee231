use itertools::Itertools;
use loadplan_core::solver::{Incumbent, Meter, Sense, guard};
use loadplan_lp::{Error as LpError, Options, Program, Variable};

use super::LayerSplit;
use super::layers::valid_receivers;
use crate::fill::LaneFilling;
use crate::layer_program::LayerProgram;
use crate::layer_program::amounts::Amounts;
use crate::layer_program::common_rows::CommonRows;
use crate::model::{equal_shares, layer_name};
use crate::stage::Stage;
use crate::{Budget, Error, Job, Solution};

/// The most mappers in the mixed-integer program. A proof is usually within reach up to 6.
const MAX_ORDERED_MAPPERS: usize = 12;

const DEFAULT_WORK: u64 = 2_000_000_000;

/// With more receivers, the program for one order is slow enough that a time limit or a cancellation must stop it.
const FEW_RECEIVERS: usize = 32;

/// Splits the mappers' load, and chooses the order in which they finish, by a mixed-integer program.
///
/// # Returns
/// The best split found and a bound for this program. It starts from
/// [`mapper_layer_in_order`](super::mapper_layer_in_order), so any budget gives a split. The
/// default budget lasts up to about ten seconds. A target gap is tested before the branch and
/// bound, but does not cut it short.
///
/// # Errors
/// [`Error::Input`] for over 12 mappers, or as `mapper_layer_in_order`.
///
/// # Complexity
/// Branch and bound over m² binary variables for m mappers.
///
/// # Example
/// ```
/// # use dlt_mapreduce::*;
/// let mappers = Mappers::unequal([1.0, 2.0, 2.0]);
/// let job = Job::new(1.0, mappers, [Reducers::new(2, 0.0)], Network::new(1.0))?;
/// let best = published::mapper_layer_any_order(&job, &[0.5, 0.5], &Budget::default())?;
/// // The fast mapper has a channel to itself: it takes T/2, and the others T/3 and 2T/9.
/// assert!(best.is_optimal() && (best.objective() - 18.0 / 19.0).abs() < 1e-6);
/// # Ok::<(), Error>(())
/// ```
///
/// # References
/// Berlińska 2011, program (5.10) to (5.20). Row (5.11) is left out, since a mapper that is ready
/// early may always wait.
pub fn mapper_layer_any_order(
    job: &Job,
    next_shares: &[f64],
    budget: &Budget,
) -> Result<Solution<LayerSplit>, Error> {
    let stage = Stage::all(job).swap_remove(0);
    let about = |error: loadplan_core::InputError| error.about(layer_name(0));
    guard::count("count", stage.count, 1..=MAX_ORDERED_MAPPERS).map_err(about)?;
    let receivers = valid_receivers(job, &stage, next_shares)?;
    let mut meter = Meter::start(budget, DEFAULT_WORK)?;
    let without_waiting = LaneFilling::new(&stage, stage.count as f64).run().time;
    let last_start = stage.startup + stage.ready(stage.count - 1, 0.0);
    let first = split_in_order(&stage, &receivers, (0..stage.count).collect(), &mut meter)?
        .unwrap_or_else(|| LayerSplit::free(&stage, &equal_shares(stage.count), &receivers));
    let (end, unit) = (first.end(), first.end() - stage.startup);
    let mut best = Incumbent::holding(Sense::Minimize, first, end);
    best.prove(last_start.max(stage.startup + without_waiting), &mut meter);
    if meter.running() {
        let (program, has_finished) = build(&stage, &receivers, unit).map_err(about)?;
        let node_steps = program.row_count() * program.variable_count() * 4;
        let steps_left = budget.work_limit().unwrap_or(DEFAULT_WORK).saturating_sub(meter.spent());
        let options = Options::default().with_node_limit(steps_left / node_steps as u64);
        let is_proven = match program.solve_metered(options, &mut meter) {
            Ok(optimum) => {
                let intervals_ready = |&mapper: &usize| {
                    has_finished.iter().filter(|row| optimum.value(row[mapper]) > 0.5).count()
                };
                let order = (0..stage.count).sorted_by_key(intervals_ready).rev().collect();
                if let Some(other) = split_in_order(&stage, &receivers, order, &mut meter)? {
                    best.offer_on_any_budget(other.end(), || other, &mut meter);
                }
                best.prove(stage.startup + optimum.certified_bound() * unit, &mut meter);
                optimum.is_proven()
            }
            Err(LpError::NodeLimit | LpError::TimeLimit | LpError::Cancelled) => false,
            Err(error) => return Err(error.into()),
        };
        if !is_proven {
            // Spending the rest makes the meter say why the search ended: the cancel flag, the time limit, or else the work.
            meter.spend(steps_left as usize);
        }
    }
    let end = best.objective();
    Ok(best.finish(&mut meter, |split| (split, end)))
}

/// The best split for one order, whatever the limit on work. `None` if the time limit or a cancellation stops it.
fn split_in_order(
    stage: &Stage,
    receivers: &[f64],
    order: Vec<usize>,
    meter: &mut Meter,
) -> Result<Option<LayerSplit>, Error> {
    let is_quick = receivers.len() <= FEW_RECEIVERS;
    let mut clock = if is_quick { Meter::limited_to(u64::MAX) } else { meter.clock_only() };
    let split = LayerProgram { order, ..LayerProgram::new(stage, receivers) }.solve(&mut clock);
    if clock.is_cut_short() { Ok(split.ok()) } else { split.map(Some) }
}

/// The program, and its binary variables z[interval][mapper], which are 1 if the mapper has finished computing when the
/// interval starts. Times count in `unit`, the end of a known plan, so a big M just above 1 is large enough.
fn build(
    stage: &Stage,
    receivers: &[f64],
    unit: f64,
) -> Result<(Program, Vec<Vec<Variable>>), loadplan_core::InputError> {
    const SWITCH_COEFFICIENT: f64 = 1.001;
    let count = stage.count;
    let mut common = CommonRows::new(stage, unit, 1.0);
    let amounts = Amounts::new(&mut common, stage, receivers, usize::MAX, |_, _| true)?;
    let lines = (0..count).map(|rank| common.mapper_line(stage, rank)).collect_vec();
    let CommonRows { mut program, shares, times, sending, .. } = common;
    let has_finished = (0..count)
        .map(|_| (0..count).map(|_| program.integer(0.0, 0.0..=1.0)).collect_vec())
        .collect_vec();
    for (interval, row) in has_finished.iter().enumerate() {
        program.equal(row.iter().map(|&z| (z, 1.0)), (interval + 1) as f64);
        for (mapper, (&z, &(start, slope))) in row.iter().zip(&lines).enumerate() {
            program.at_most(
                [(shares[mapper], slope), (times[interval], -1.0), (z, SWITCH_COEFFICIENT)],
                SWITCH_COEFFICIENT - start,
            );
            let sent = amounts.sent[interval][mapper].iter().map(|&amount| (amount, 1.0));
            program
                .at_most(sent.chain([(z, -SWITCH_COEFFICIENT.min(sending * count as f64))]), 0.0);
            match has_finished.get(interval + 1) {
                Some(next) => program.at_most([(z, 1.0), (next[mapper], -1.0)], 0.0),
                None => program
                    .at_most([(shares[mapper], slope + sending), (times[count], -1.0)], -start),
            }
        }
    }
    Ok((program, has_finished))
}
