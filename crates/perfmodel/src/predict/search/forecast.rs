//! The times that a search expects: a mixture of a confident belief and a vague one.
//!
//! A confident prior finds a typical job's cheapest cluster sooner, and misleads on other jobs. So the two
//! start with equal weights, and each is weighted by how well it has predicted the results so far.

use itertools::Itertools;
use loadplan_core::InputError;

use super::belief::Belief;
use crate::predict::methods::gaussian::Kernel;
use crate::predict::methods::scaling::Roles;
use crate::{Runs, Scaling};

/// Only this many candidates, the cheapest, are learned from, which bounds the time to choose a trial.
const MOST_LEARNED_FROM: usize = 100;

/// The variance of the log of one candidate's time that its neighbours do not explain: a deviation of 10%.
const NUGGET: f64 = 0.01;

/// The variance of the power by which time depends on each input, in the confident belief and in the vague one.
const TRENDS: [f64; 2] = [0.0625, 0.25];

/// The vague belief lets time vary by a factor of about 1.6 around a power law, as an input changes by a factor of e.
const VAGUE_RELEVANCE: f64 = 1.0;
const VAGUE_VARIANCE: f64 = 0.25;

/// The numbers that were chosen on real jobs.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SearchConstants {
    /// One over the squared length scale of the confident belief.
    pub relevance: f64,
    /// The variance of the confident belief around a power law.
    pub variance: f64,
    /// A run that cost more than this many times the best counts only as costing at least that. Time often jumps
    /// where a job no longer fits in memory, and the size of the jump would spoil the forecast for good neighbours.
    pub ceiling: f64,
}

impl Default for SearchConstants {
    fn default() -> Self {
        Self { relevance: 0.25, variance: 0.36, ceiling: 1.2 }
    }
}

/// What the results say of one candidate's time.
pub(super) struct Evidence {
    pub candidate: usize,
    pub seconds: f64,
    pub cost: f64,
    /// If not, the time is at least `seconds`.
    pub is_exact: bool,
}

/// The candidates as the beliefs see them.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Inputs {
    /// For the confident belief: the cores and the memory of the whole cluster, where those are known.
    totals: View,
    /// For the vague belief: the parameters as they are.
    plain: View,
    /// The expected log of each candidate's time. It falls in proportion to the cores or, where those are
    /// unknown, to the price. So no size of cluster is favoured.
    expected: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq)]
struct View {
    numeric: Vec<bool>,
    by_candidate: Vec<Vec<f64>>,
}

impl Inputs {
    pub fn new(prices: &Runs, scaling: Option<&Scaling>) -> Result<Self, InputError> {
        let plain = Roles::none(prices.parameters.clone());
        let roles =
            scaling.map_or(Ok(plain.clone()), |scaling| scaling.roles(&prices.parameters))?;
        let encoded = |roles: &Roles| -> Result<Vec<_>, InputError> {
            prices.rows.iter().map(|row| roles.encode(&prices.groups[row.0].point)).collect()
        };
        let view = |roles: &Roles| {
            let by_candidate = encoded(roles)?.into_iter().map(|point| point.inputs).collect();
            Ok::<_, InputError>(View { numeric: roles.numeric(), by_candidate })
        };
        let expected = match scaling {
            Some(_) => encoded(&roles)?.iter().map(|point| point.size - point.cores).collect(),
            None => prices.rows.iter().map(|row| -row.1.ln()).collect(),
        };
        Ok(Self { totals: view(&roles)?, plain: view(&plain)?, expected })
    }

    fn belief<'a>(&self, view: &'a View, relevance: f64, smooth: f64, trend: f64) -> Belief<'a> {
        let (numeric, relevance) = (view.numeric.clone(), vec![relevance; view.numeric.len()]);
        let kernel = Kernel { numeric, relevance, smooth, trend, nugget: NUGGET };
        Belief::new(&view.by_candidate, kernel, self.expected.clone())
    }
}

pub(super) struct Forecast<'a> {
    beliefs: [Belief<'a>; 2],
    /// They add up to 1.
    weights: [f64; 2],
}

impl<'a> Forecast<'a> {
    pub fn new(
        inputs: &'a Inputs,
        evidence: Vec<Evidence>,
        best_cost: Option<f64>,
        constants: SearchConstants,
    ) -> Self {
        let mut beliefs = [
            inputs.belief(&inputs.totals, constants.relevance, constants.variance, TRENDS[0]),
            inputs.belief(&inputs.plain, VAGUE_RELEVANCE, VAGUE_VARIANCE, TRENDS[1]),
        ];
        let ceiling = best_cost.map_or(f64::INFINITY, |cost| constants.ceiling * cost);
        let capped = |known: Evidence| match known.cost > ceiling {
            true => Evidence {
                seconds: known.seconds * (ceiling / known.cost),
                is_exact: false,
                ..known
            },
            false => known,
        };
        let cheapest = evidence
            .into_iter()
            .sorted_by(|a, b| a.cost.total_cmp(&b.cost))
            .take(MOST_LEARNED_FROM);
        // A floor is learned only approximately, and best after the exact times.
        for known in cheapest.map(capped).sorted_by_key(|known| !known.is_exact) {
            for belief in &mut beliefs {
                match known.is_exact {
                    true => belief.learn_exactly(known.candidate, known.seconds.ln()),
                    false => belief.learn_at_least(known.candidate, known.seconds.ln()),
                }
            }
        }
        let vague = 1.0 / (1.0 + (beliefs[0].score - beliefs[1].score).exp());
        Self { beliefs, weights: [1.0 - vague, vague] }
    }

    /// The weighted mean of `value`, which takes a belief's mean and deviation of the log of the candidate's time.
    pub fn expectation(&self, candidate: usize, value: impl Fn(f64, f64) -> f64) -> f64 {
        let values = self
            .beliefs
            .iter()
            .map(|belief| value(belief.means[candidate], belief.deviation(candidate)));
        values.zip(self.weights).map(|(value, weight)| value * weight).sum()
    }
}
