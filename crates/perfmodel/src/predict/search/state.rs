//! A search: its candidates, its results, and the choice of the next trial.

use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use super::forecast::{Evidence, Forecast, Inputs, SearchConstants};
use super::trial::{Cheapest, Trial};
use crate::mean::mean;
use crate::predict::crashes::Crashes;
use crate::predict::methods::{guess, names};
use crate::predict::runs::parameter::query_point;
use crate::{Configuration, Database, Error, Match, Runs, Scaling, TrialResult};

/// The most candidates of a [`Search`].
const MAX_CANDIDATES: usize = 20_000;

/// The most results that a [`Search`] takes.
const MAX_TRIALS: usize = 1_000;

/// A trial may be stopped once it has cost this many times the best. A run that only just loses may finish, since its
/// exact time tells more than a stop would.
const OVERRUN: f64 = 1.2;

/// Looks for the configuration on which a job costs the least, in few trials. You [`ask`](Self::ask) what to run, run it, and
/// [`tell`](Self::tell) what happened.
///
/// It proposes the candidate with the largest expected saving, by two Gaussian processes on the log of the time. One expects a typical
/// job and the other expects little, and each counts as far as it has predicted the results. The search also learns where runs crash.
///
/// # Example
/// ```
/// # use perfmodel::{Configuration, Search, TrialResult};
/// let on = |machines: u32| (Configuration::new().with("machines", machines), 0.4 * f64::from(machines));
/// let mut search = Search::from_prices_per_hour((1..=40).map(on))?.with_deadline(600.0)?;
/// while let Some(trial) = search.ask().filter(|trial| trial.is_worthwhile()) {
///     let seconds = 100.0 + 6_000.0 / trial.configuration().number("machines").unwrap_or(1.0);
///     let result = match trial.stop_after() {
///         Some(limit) if seconds > limit => TrialResult::Stopped(limit),
///         _ => TrialResult::Completed(seconds),
///     };
///     search.tell(trial.index(), result)?;
/// }
/// assert_eq!(search.best().map(|best| best.index + 1), Some(12));
/// # Ok::<(), perfmodel::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Search {
    /// The candidates, held as runs whose measured value is the price per hour.
    pub(crate) prices: Runs,
    pub(crate) scaling: Option<Scaling>,
    pub(crate) deadline: Option<f64>,
    pub(crate) seed: u64,
    pub(crate) results: Vec<(usize, TrialResult)>,
    /// The candidate that a match suggests.
    pub(crate) borrowed: Option<usize>,
    inputs: Inputs,
    constants: SearchConstants,
}

impl Search {
    /// As [`from_prices_per_hour`](Self::from_prices_per_hour).
    ///
    /// # Errors
    /// As that call.
    pub fn new(candidates: impl IntoIterator<Item = (Configuration, f64)>) -> Result<Self, Error> {
        Self::from_prices_per_hour(candidates)
    }

    /// Takes each candidate with the price of an hour on the whole cluster. Parameters that count machines, cores or memory
    /// are known by their names, as in [`fit`](crate::fit). Where a name leaves doubt, the prices decide.
    ///
    /// # Errors
    /// If there is no candidate or more than 20,000, if they differ in their parameters, or if a price is not above 0.
    pub fn from_prices_per_hour(
        candidates: impl IntoIterator<Item = (Configuration, f64)>,
    ) -> Result<Self, Error> {
        let candidates = candidates.into_iter().take(MAX_CANDIDATES + 1).collect_vec();
        guard::count("candidates.len()", candidates.len(), 1..=MAX_CANDIDATES)?;
        for (index, (_, price)) in candidates.iter().enumerate() {
            guard::positive("price_per_hour", *price, "price")
                .map_err(|error| error.about(format_args!("candidate {index}")))?;
        }
        let prices = Runs::new("price_per_hour", candidates)?;
        Self::start(guess::from_prices(&prices), prices)
    }

    pub(crate) fn start(scaling: Option<Scaling>, prices: Runs) -> Result<Self, Error> {
        let (inputs, constants) =
            (Inputs::new(&prices, scaling.as_ref())?, SearchConstants::default());
        Ok(Self {
            prices,
            scaling,
            deadline: None,
            seed: 1,
            results: Vec::new(),
            borrowed: None,
            inputs,
            constants,
        })
    }

    /// Lets only runs of at most these seconds count.
    ///
    /// # Errors
    /// If it is not finite and above 0.
    pub fn with_deadline(mut self, seconds: f64) -> Result<Self, Error> {
        self.deadline = Some(guard::positive("deadline", seconds, "time")?);
        Ok(self)
    }

    /// Sets the seed that picks the first trial. It is 1 until then.
    #[must_use]
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Says which parameters count the machines, their cores and their memory.
    ///
    /// # Errors
    /// If one is not a parameter with numbers above 0.
    pub fn with_scaling(self, scaling: Scaling) -> Result<Self, Error> {
        let inputs = Inputs::new(&self.prices, Some(&scaling))?;
        Ok(Self { inputs, scaling: Some(scaling), ..self })
    }

    /// For the benchmark that chooses the constants. They are not stored.
    #[doc(hidden)]
    #[must_use]
    pub fn with_constants(self, constants: SearchConstants) -> Self {
        Self { constants, ..self }
    }

    /// Borrows from the known job that a new one resembles (Rizvandi 2013, chapter 7): the next trial is the candidate on
    /// which that job was cheapest, at the input size of the matching trace. A match that [is unknown](Match::is_unknown)
    /// lends nothing.
    ///
    /// # Errors
    /// If that job has no trace at that size with seconds and with the configuration of a candidate.
    pub fn with_match(self, found: &Match, database: &Database) -> Result<Self, Error> {
        if found.is_unknown() {
            return Ok(self);
        }
        let (application, size) = (found.best().application(), found.best().nearest().input_size());
        let costs = database.iter().filter_map(|(name, trace)| {
            let index = self.index_of(trace.configuration()).ok()?;
            let cost = trace.seconds()? * self.price_per_second(index);
            (name == application && trace.input_size() == size).then_some((index, cost))
        });
        let (index, _) = costs.min_by(|a, b| a.1.total_cmp(&b.1)).ok_or_else(|| {
            let remedy =
                "store its traces with their seconds, and with configurations that are candidates";
            InputError::new("application", format!("{application:?}"), remedy)
        })?;
        Ok(Self { borrowed: Some(index), ..self })
    }

    /// Tells the search of runs that you have already, stopped and failed ones too. They are in the unit that their target names, as in `time (ms)` or
    /// `runtime_min`, and otherwise in seconds.
    ///
    /// # Errors
    /// If the target is a rate or has a unit that is no time, for a run that is not one of the candidates, and as [`tell`](Self::tell).
    pub fn with_runs(mut self, runs: &Runs) -> Result<Self, Error> {
        let unit = names::seconds_per_unit(runs.target())?;
        for (configuration, result) in runs.results() {
            let result = match result {
                TrialResult::Completed(time) => TrialResult::Completed(time * unit),
                TrialResult::Stopped(time) => TrialResult::Stopped(time * unit),
                TrialResult::Failed => TrialResult::Failed,
            };
            self.tell(self.index_of(&configuration)?, result)?;
        }
        Ok(self)
    }

    /// The next run, which stays the same until a result is told. `None` once every candidate has been tried.
    pub fn ask(&self) -> Option<Trial> {
        let mut is_new = vec![true; self.prices.rows.len()];
        self.results.iter().for_each(|&(index, _)| is_new[index] = false);
        let untried = (0..is_new.len()).filter(|&index| is_new[index]).collect_vec();
        let best = self.best();
        let (index, saving) = match self.borrowed.filter(|&index| is_new[index]) {
            Some(index) => (index, None),
            None if self.results.is_empty() => {
                let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
                (untried[(rng.random::<u64>() % untried.len() as u64) as usize], None)
            }
            None => {
                let (index, gain) = self.most_promising(&untried, best.as_ref())?;
                (index, best.as_ref().map(|_| -(-gain).exp_m1()))
            }
        };
        let loses_after = best.map(|best| OVERRUN * best.cost / self.price_per_second(index));
        Some(Trial {
            index,
            configuration: self.configuration(index),
            stop_after: loses_after.into_iter().chain(self.deadline).reduce(f64::min),
            expected_saving: saving,
        })
    }

    /// Takes the result of a run of any candidate, proposed or not. A candidate may be run again.
    ///
    /// # Errors
    /// If there is no such candidate, the seconds are not finite and above 0, or there are 1,000 results already.
    pub fn tell(&mut self, index: usize, result: TrialResult) -> Result<(), Error> {
        guard::count("index", index, 0..=self.prices.rows.len() - 1)?;
        guard::count("the number of results", self.results.len() + 1, 0..=MAX_TRIALS)?;
        if let Some(seconds) = result.time() {
            guard::positive("seconds", seconds, "time")?;
        }
        self.results.push((index, result));
        Ok(())
    }

    /// The best so far, if any run has completed in time.
    pub fn best(&self) -> Option<Cheapest> {
        let means = self.evidence().into_iter().filter(|known| known.is_exact);
        let means = means.map(|known| (known.candidate, known.seconds));
        let in_time =
            means.filter(|&(_, seconds)| self.deadline.is_none_or(|deadline| seconds <= deadline));
        let costs = in_time
            .map(|(index, seconds)| (index, seconds, seconds * self.price_per_second(index)));
        let (index, seconds, cost) = costs.min_by(|a, b| a.2.total_cmp(&b.2))?;
        Some(Cheapest { index, configuration: self.configuration(index), seconds, cost })
    }

    /// Each candidate's index with its result, as they were told.
    pub fn results(&self) -> &[(usize, TrialResult)] {
        &self.results
    }

    /// For each candidate with a time: the mean of its completed runs or else the longest of its stopped ones.
    fn evidence(&self) -> Vec<Evidence> {
        let results = self.results.iter().sorted_by_key(|result| result.0).collect_vec();
        let summary = |results: &[&(usize, TrialResult)]| {
            let (mut completed, mut stopped) = (Vec::new(), Vec::new());
            for (_, result) in results {
                match *result {
                    TrialResult::Completed(seconds) => completed.push(seconds),
                    TrialResult::Stopped(seconds) => stopped.push(seconds),
                    TrialResult::Failed => {}
                }
            }
            let is_exact = !completed.is_empty();
            let seconds = match is_exact {
                true => mean(completed.into_iter()),
                false => stopped.into_iter().reduce(f64::max)?,
            };
            let candidate = results[0].0;
            let cost = seconds * self.price_per_second(candidate);
            Some(Evidence { candidate, seconds, cost, is_exact })
        };
        results.chunk_by(|a, b| a.0 == b.0).filter_map(summary).collect()
    }

    /// The candidate with the largest gain, and that gain: the expected fall in the log of the best cost. Until there is
    /// a best, it is a score that grows with the chance of meeting the deadline or, without one, with the expected speed.
    fn most_promising(&self, untried: &[usize], best: Option<&Cheapest>) -> Option<(usize, f64)> {
        let (evidence, normal) = (self.evidence(), Normal::standard());
        let has_times = !evidence.is_empty();
        let forecast =
            Forecast::new(&self.inputs, evidence, best.map(|best| best.cost), self.constants);
        let point = |index: usize| &self.prices.groups[self.prices.rows[index].0].point[..];
        let outcomes = self.results.iter().map(|&(index, result)| (point(index), result));
        let crashes = Crashes::new(&self.prices, self.scaling.as_ref(), outcomes);
        let gain = |index: usize| {
            let survival = 1.0 - crashes.chance(point(index));
            let gain = forecast.expectation(index, |mean, deviation| {
                let reach = |seconds: f64| (seconds.ln() - mean) / deviation;
                let Some(best) = best else { return self.deadline.map_or(-mean, reach) };
                let breaks_even = best.cost / self.price_per_second(index);
                let wins =
                    reach(self.deadline.map_or(breaks_even, |deadline| deadline.min(breaks_even)));
                // The expected improvement of a normal log time, counting only times that beat the best and meet the deadline.
                deviation * (reach(breaks_even) * normal.cdf(wins) + normal.pdf(wins))
            });
            match best {
                Some(_) => gain * survival,
                None if has_times => gain + survival.ln(),
                None => survival,
            }
        };
        untried.iter().map(|&index| (index, gain(index))).min_by(|a, b| b.1.total_cmp(&a.1))
    }

    fn index_of(&self, configuration: &Configuration) -> Result<usize, InputError> {
        let point = query_point(&self.prices.parameters, configuration)?;
        let index =
            self.prices.rows.iter().position(|row| self.prices.groups[row.0].point == point);
        index.ok_or_else(|| {
            InputError::new("run", configuration, "add it to the candidates, with its price")
        })
    }

    fn price_per_second(&self, index: usize) -> f64 {
        self.prices.rows[index].1 / 3_600.0
    }

    fn configuration(&self, index: usize) -> Configuration {
        self.prices.configuration_of()(self.prices.rows[index].0)
    }
}

impl Display for Search {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} trials among {} candidates; ", self.results.len(), self.prices.rows.len())?;
        let Some(best) = self.best() else { return f.write_str("none has completed in time") };
        let (cost, seconds) = (Figure(best.cost), Figure(best.seconds));
        write!(f, "the cheapest is {}, at {cost:.4} for {seconds:.4} s", best.configuration)
    }
}
