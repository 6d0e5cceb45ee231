//! The program for one layer whose machines begin to send in a given order.
//!
//! The program is scaled so that an equal share is 1 and an estimate of the end is 1. In bytes and seconds the numbers
//! are so far apart that the LP engines go wrong.

pub(crate) mod amounts;
mod chords;
pub(crate) mod common_rows;
mod lane_rows;

use loadplan_core::InputError;
use loadplan_core::solver::{Meter, guard};
use loadplan_lp::{Optimum, Options, Variable};

use crate::Error;
use crate::fill::{FilledShares, LaneFilling};
use crate::layer_split::LayerSplit;
use crate::limits::{ENGINE_TOLERANCE, MAX_PROGRAM_SENDERS};
use crate::model::{largest, layer_name};
use crate::stage::Stage;
use amounts::Amounts;
use chords::Chords;
use common_rows::CommonRows;
use lane_rows::LaneRows;

/// The most unequal mappers that the program in starting order splits.
const MAX_UNEQUAL_MAPPERS: usize = 200;

pub(crate) struct LayerProgram<'a> {
    pub stage: &'a Stage,
    pub receivers: &'a [f64],
    /// The ranks, in the order in which they begin to send.
    pub order: Vec<usize>,
    /// The straight pieces that stand for sorting time, per doubling of the size.
    pub pieces: usize,
    /// The largest share allowed.
    pub cap: f64,
    /// The mappers from this rank on get nothing, and are not waited for.
    pub started: usize,
}

impl<'a> LayerProgram<'a> {
    pub fn new(stage: &'a Stage, receivers: &'a [f64]) -> Self {
        let order = (0..stage.count).collect();
        Self { stage, receivers, order, pieces: 1, cap: f64::INFINITY, started: stage.count }
    }

    pub fn solve(&self, meter: &mut Meter) -> Result<LayerSplit, Error> {
        let stage = self.stage;
        if stage.has_unequal_reducers() {
            let remedy = "the published programs need identical reducers; call `min_makespan`";
            return Err(InputError::new("rates", "unequal", remedy)
                .about(layer_name(stage.layer))
                .into());
        }
        let most = if stage.unequal_mappers().is_some() {
            MAX_UNEQUAL_MAPPERS
        } else {
            MAX_PROGRAM_SENDERS
        };
        guard::count("count", stage.count, 1..=most)
            .map_err(|e| e.about(layer_name(stage.layer)))?;
        let lanes = stage.lanes(largest(self.receivers));
        let guess = LaneFilling { cap: self.cap, ..LaneFilling::new(stage, lanes) }.run();
        let last_start = stage.ready(self.started - 1, 0.0);
        if guess.time <= last_start {
            // The end is the last start-up whatever the shares, so the program cannot choose them.
            let split = LayerSplit::free(stage, &guess.shares, self.receivers);
            return Ok(split.ending(stage.startup + last_start));
        }

        let mut kept_apart = 1;
        loop {
            if let Some(split) = self.attempt(&guess, kept_apart, meter)? {
                return Ok(split);
            }
            kept_apart *= 2;
        }
    }

    /// Solves with all but `kept_apart` classes of receivers lumped together. `None` if that loses the optimum.
    fn attempt(
        &self,
        guess: &FilledShares,
        kept_apart: usize,
        meter: &mut Meter,
    ) -> Result<Option<LayerSplit>, Error> {
        let stage = self.stage;
        let mut common = CommonRows::new(stage, guess.time, self.cap);
        let mut chords = Chords::new(stage, self.pieces);
        match &mut chords {
            Some(chords) => chords.add_around(&mut common, &guess.shares),
            None => self.add_mapper_rows(&mut common),
        }
        let whole_lanes = exact_lanes(stage, self.receivers);
        // Where the network decides the end, many splits are optimal, and each one that the engine picks needs new
        // chords. `early` is (end, shares) of a split planned for a 10% faster network, whose reducers are ready early.
        // That split is returned as soon as the program's optimum rises to its end, which proves it optimal.
        let early = chords.as_ref().zip(whole_lanes).map(|(chords, lanes)| {
            let fill = LaneFilling::new(stage, lanes as f64);
            let shares = LaneFilling { work: 0.9 * fill.work, cap: self.cap, ..fill }.run().shares;
            (chords.end(&common, &shares, lanes), shares)
        });
        let mut lanes = whole_lanes.map(|lanes| {
            let is_symmetric = stage.unequal_mappers().is_none() && self.order.is_sorted();
            LaneRows::new(&mut common, lanes, is_symmetric)
        });
        let is_ready = |interval, sender| sender <= interval;
        let mut amounts = (lanes.is_none())
            .then(|| Amounts::new(&mut common, stage, self.receivers, kept_apart, is_ready))
            .transpose()
            .map_err(|error| error.about(layer_name(stage.layer)))?;
        let mut relaxed_end = f64::INFINITY;
        let optimum = loop {
            let size = common.program.row_count() + common.program.variable_count();
            meter.spend(size * if amounts.is_some() { 10_000 } else { 2_000 });
            let optimum = common.program.solve_metered(Options::default(), meter)?;
            if let Some((end, shares)) = &early
                && *end <= optimum.objective() * (1.0 + 10.0 * ENGINE_TOLERANCE)
            {
                let split = LayerSplit::free(stage, shares, self.receivers);
                return Ok(Some(split.ending(stage.startup + end * common.unit)));
            }
            let more_chords =
                chords.as_mut().is_some_and(|chords| chords.add_violated(&mut common, &optimum));
            let more_rows =
                lanes.as_mut().is_some_and(|lanes| lanes.add_violated(&mut common, &optimum));
            if optimum.objective() > relaxed_end * (1.0 + 10.0 * ENGINE_TOLERANCE) {
                return Ok(None);
            }
            if !(more_chords || more_rows) {
                if !amounts.as_mut().is_some_and(|amounts| amounts.restrict(&mut common, &optimum))
                {
                    break optimum;
                }
                relaxed_end = optimum.objective();
            }
        };

        let mut shares = vec![0.0; stage.count];
        for (&rank, share) in self.order.iter().zip(shares_of(&optimum, &common.shares)) {
            shares[rank] = share;
        }
        // A tiny share from the engine's rounding would start a mapper that is meant to stay off.
        shares[self.started..].fill(0.0);
        let mut split = LayerSplit::free(stage, &shares, self.receivers);
        if let Some(amounts) = amounts {
            let senders: Vec<_> = self.order.iter().map(|&rank| stage.index(rank)).collect();
            let pattern =
                amounts.timed(&optimum, stage, &split.shuffle, &senders, &mut meter.clock_only());
            let pattern = pattern.ok_or(loadplan_lp::Error::TimeLimit)?;
            split = split.or_sooner(LayerSplit::new(stage, &shares, self.receivers, pattern));
        }
        Ok(Some(split.ending(stage.startup + optimum.objective() * common.unit)))
    }

    fn add_mapper_rows(&self, common: &mut CommonRows) {
        for (index, &rank) in self.order.iter().enumerate() {
            if rank >= self.started {
                common.program.equal([(common.shares[index], 1.0)], 0.0);
                continue;
            }
            let (start, slope) = common.mapper_line(self.stage, rank);
            common
                .program
                .at_least([(common.times[index], 1.0), (common.shares[index], -slope)], start);
        }
    }
}

/// The number of lanes, if lanes alone describe the shuffle exactly: the channels are the tighter limit, or all
/// receivers that get anything have equal shares.
pub(crate) fn exact_lanes(stage: &Stage, receivers: &[f64]) -> Option<usize> {
    let (most, tolerance) = (largest(receivers), 10.0 * ENGINE_TOLERANCE);
    let as_large = receivers.iter().filter(|&&share| share >= most * (1.0 - tolerance)).count();
    if stage.work() == 0.0 || most * stage.channels as f64 <= 1.0 + tolerance {
        Some(stage.channels)
    } else {
        (as_large as f64 * most >= 1.0 - tolerance).then_some(as_large)
    }
}

/// The values of `shares`, scaled to sum to 1.
pub(crate) fn shares_of(optimum: &Optimum, shares: &[Variable]) -> Vec<f64> {
    let total: f64 = shares.iter().map(|&share| optimum.value(share)).sum();
    shares.iter().map(|&share| optimum.value(share) / total).collect()
}

#[cfg(test)]
mod tests {
    use super::{Error, LayerProgram, Meter, Stage};
    use crate::layer_split::backwards;
    use crate::{Budget, Plan, check, generate::random_job, min_makespan};

    #[test]
    fn finer_pieces_end_no_later_and_never_pass_the_bound() -> Result<(), Error> {
        let assert_at_most = |a: f64, b: f64| assert!(a <= b * (1.0 + 1e-6), "{a} > {b}");
        for seed in 0..100 {
            let (job, mut meter) = (random_job(7, seed)?, Meter::limited_to(u64::MAX));
            let layers = backwards(&Stage::all(&job), |stage, receivers| {
                let program = LayerProgram::new(stage, receivers);
                let coarse = program.solve(&mut meter)?;
                let fine = LayerProgram { pieces: 8, ..program }.solve(&mut meter)?;
                assert_at_most(fine.duration(), fine.end());
                assert_at_most(fine.end(), coarse.end());
                Ok::<_, Error>(fine)
            })?;
            let makespan = check(&job, &Plan::from_layers(&job, layers))?;
            assert_at_most(min_makespan(&job, &Budget::default())?.bound(), makespan);
        }
        Ok(())
    }
}
