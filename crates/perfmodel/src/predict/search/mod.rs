//! Which configuration to try next.

mod belief;

use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use statrs::distribution::{Continuous, ContinuousCDF, Normal};

use self::belief::Belief;
use crate::predict::methods::scaling::Roles;
use crate::predict::methods::{guess, names};
use crate::predict::runs::parameter::point;
use crate::{Configuration, Error, Runs, Scaling};

/// The most candidates of a [`Search`].
const MAX_CANDIDATES: usize = 20_000;

/// The most results that a [`Search`] takes.
const MAX_TRIALS: usize = 1_000;

/// A trial may be stopped once it has cost this many times the best. A run that only just loses may finish, since its
/// exact time tells more than a stop would.
const OVERRUN: f64 = 1.2;

/// A trial is worth its cost while it is expected to save this share of the best.
const WORTHWHILE: f64 = 0.01;

/// Looks for the configuration on which a job costs the least, in few trials. You [`ask`](Self::ask) what to run, run it, and
/// [`tell`](Self::tell) what happened.
///
/// It proposes the candidate with the largest expected saving, by a Gaussian process on the log of the time.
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
    belief: Belief,
}

/// How a trial ended.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum TrialResult {
    /// The job ended well after these seconds.
    Completed(f64),
    /// It was still running after these seconds.
    Stopped(f64),
    /// It crashed. That says nothing of its time, and the candidate is not proposed again.
    Failed,
}

/// A run that a [`Search`] proposes.
#[derive(Clone, Debug, PartialEq)]
pub struct Trial {
    index: usize,
    configuration: Configuration,
    stop_after: Option<f64>,
    expected_saving: Option<f64>,
}

impl Trial {
    /// Its index among the candidates.
    pub fn index(&self) -> usize {
        self.index
    }

    /// What to run.
    pub fn configuration(&self) -> &Configuration {
        &self.configuration
    }

    /// The seconds after which it has lost to the best or missed the deadline, and may be stopped.
    pub fn stop_after(&self) -> Option<f64> {
        self.stop_after
    }

    /// The share of the best cost that it is expected to save, once there is a best.
    pub fn expected_saving(&self) -> Option<f64> {
        self.expected_saving
    }

    /// False if it is expected to save under 1%. No other trial is expected to save more, so the search may then end.
    pub fn is_worthwhile(&self) -> bool {
        self.expected_saving.is_none_or(|saving| saving >= WORTHWHILE)
    }
}

/// The cheapest candidate that has completed within the deadline.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cheapest {
    /// Its index among the candidates.
    pub index: usize,
    /// The configuration.
    pub configuration: Configuration,
    /// The mean of its completed runs.
    pub seconds: f64,
    /// Its price for that many seconds.
    pub cost: f64,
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
        let belief = prior(&prices, scaling.as_ref())?;
        Ok(Self { prices, scaling, deadline: None, seed: 1, results: Vec::new(), belief })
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
        let belief = prior(&self.prices, Some(&scaling))?;
        let mut search = Self { belief, scaling: Some(scaling), ..self };
        for (index, result) in std::mem::take(&mut search.results) {
            search.tell(index, result)?;
        }
        Ok(search)
    }

    /// Tells the search of runs that you have already. They are in the unit that their target names, as in `time (ms)` or
    /// `runtime_min`, and otherwise in seconds.
    ///
    /// # Errors
    /// If the target is a rate or has a unit that is no time, for a run that is not one of the candidates, and as [`tell`](Self::tell).
    pub fn with_runs(mut self, runs: &Runs) -> Result<Self, Error> {
        let unit = names::seconds_per_unit(runs.target())?;
        for (configuration, time) in runs.iter() {
            let tried = point(&self.prices.parameters, &configuration)?;
            let index =
                self.prices.rows.iter().position(|row| self.prices.groups[row.0].point == tried);
            let absent = || {
                InputError::new("run", &configuration, "add it to the candidates, with its price")
            };
            self.tell(index.ok_or_else(absent)?, TrialResult::Completed(time * unit))?;
        }
        Ok(self)
    }

    /// The next run, which stays the same until a result is told. `None` once every candidate has been tried.
    pub fn ask(&self) -> Option<Trial> {
        let mut is_new = vec![true; self.prices.rows.len()];
        self.results.iter().for_each(|&(index, _)| is_new[index] = false);
        let untried = (0..is_new.len()).filter(|&index| is_new[index]).collect_vec();
        let best = self.best();
        let (index, saving) = if self.results.iter().all(|result| result.1 == TrialResult::Failed) {
            let mut rng = Xoshiro256PlusPlus::seed_from_u64(
                self.seed.wrapping_add(self.results.len() as u64),
            );
            (untried[rng.random::<u64>().checked_rem(untried.len() as u64)? as usize], 0.0)
        } else {
            let gains = untried.into_iter().map(|index| (index, self.gain(index, best.as_ref())));
            gains.min_by(|a, b| b.1.total_cmp(&a.1))?
        };
        let loses_after =
            best.as_ref().map(|best| OVERRUN * best.cost / self.price_per_second(index));
        Some(Trial {
            index,
            configuration: self.configuration(index),
            stop_after: loses_after.into_iter().chain(self.deadline).reduce(f64::min),
            expected_saving: best.map(|_| -(-saving).exp_m1()),
        })
    }

    /// Takes the result of a run of any candidate, proposed or not. A candidate may be run again.
    ///
    /// # Errors
    /// If there is no such candidate, the seconds are not finite and above 0, or there are 1,000 results already.
    pub fn tell(&mut self, index: usize, result: TrialResult) -> Result<(), Error> {
        guard::count("index", index, 0..=self.prices.rows.len() - 1)?;
        guard::count("the number of results", self.results.len() + 1, 0..=MAX_TRIALS)?;
        let log = |seconds| guard::positive("seconds", seconds, "time").map(f64::ln);
        match result {
            TrialResult::Completed(seconds) => self.belief.learn_exactly(index, log(seconds)?),
            TrialResult::Stopped(seconds) => self.belief.learn_at_least(index, log(seconds)?),
            TrialResult::Failed => {}
        }
        self.results.push((index, result));
        Ok(())
    }

    /// The best so far, if any run has completed in time.
    pub fn best(&self) -> Option<Cheapest> {
        let completed = self.results.iter().filter_map(|&(index, result)| match result {
            TrialResult::Completed(seconds) => Some((index, seconds)),
            _ => None,
        });
        let completed = completed.sorted_by_key(|run| run.0).collect_vec();
        let means = completed
            .chunk_by(|a, b| a.0 == b.0)
            .map(|runs| (runs[0].0, crate::mean::mean(runs.iter().map(|run| run.1))));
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

    /// The expected fall in the log of the best cost. Until there is a best, the gain is a score that grows with the
    /// chance of meeting the deadline or, without a deadline, with the expected speed.
    fn gain(&self, index: usize, best: Option<&Cheapest>) -> f64 {
        let (mean, deviation, normal) =
            (self.belief.means[index], self.belief.deviation(index), Normal::standard());
        let reach = |seconds: f64| (seconds.ln() - mean) / deviation;
        let Some(best) = best else { return self.deadline.map_or(-mean, reach) };
        let breaks_even = best.cost / self.price_per_second(index);
        let wins = reach(self.deadline.map_or(breaks_even, |deadline| deadline.min(breaks_even)));
        // The expected improvement of a normal log time, counting only times that beat the best and meet the deadline.
        deviation * (reach(breaks_even) * normal.cdf(wins) + normal.pdf(wins))
    }

    fn price_per_second(&self, index: usize) -> f64 {
        self.prices.rows[index].1 / 3_600.0
    }

    fn configuration(&self, index: usize) -> Configuration {
        self.prices.configuration_of()(self.prices.rows[index].0)
    }
}

/// Time is expected to fall in proportion to the cores or, where those are unknown, to the price. So no size of cluster is favoured.
fn prior(prices: &Runs, scaling: Option<&Scaling>) -> Result<Belief, InputError> {
    let roles = match scaling {
        Some(scaling) => scaling.roles(&prices.parameters)?,
        None => Roles::none(prices.parameters.clone()),
    };
    let candidate = |&(group, price): &(usize, f64)| {
        let encoded = roles.encode(&prices.groups[group].point)?;
        let mean = if scaling.is_some() { encoded.size - encoded.cores } else { -price.ln() };
        Ok((encoded.inputs, mean))
    };
    let (inputs, means) = prices.rows.iter().map(candidate).collect::<Result<_, InputError>>()?;
    Ok(Belief::new(inputs, roles.numeric(), means))
}

impl Display for Trial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.configuration)?;
        self.stop_after
            .iter()
            .try_for_each(|&seconds| write!(f, ", for at most {:.4} s", Figure(seconds)))?;
        self.expected_saving
            .iter()
            .try_for_each(|saving| write!(f, "; expected to save {:.1}%", 100.0 * saving))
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

impl Display for Cheapest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (seconds, cost) = (Figure(self.seconds), Figure(self.cost));
        write!(f, "{}: {seconds} s, at a cost of {cost}", self.configuration)
    }
}
