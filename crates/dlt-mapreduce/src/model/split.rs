use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};

use super::layer_name;
use crate::Job;

/// Who gets how much. It is checked against a job by [`Plan::new`](crate::Plan::new) and
/// [`check`](crate::check()).
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct Split {
    mapper_loads: Vec<f64>,
    reducer_shares: Vec<Vec<f64>>,
}

impl Split {
    /// The bytes of each mapper, and for each layer of reducers the shares of its input.
    ///
    /// A machine that gets nothing is not started.
    pub fn new(
        mapper_loads: impl Into<Vec<f64>>,
        reducer_shares: impl IntoIterator<Item = impl Into<Vec<f64>>>,
    ) -> Self {
        let reducer_shares = reducer_shares.into_iter().map(Into::into).collect();
        Self { mapper_loads: mapper_loads.into(), reducer_shares }
    }

    /// The same amount for every machine of a layer, except where the job fixes the shares.
    pub fn equal(job: &Job) -> Self {
        let mappers = job.mappers().count();
        let shares = (job.reducers().iter())
            .map(|layer| layer.shares().unwrap_or_else(|| equal_shares(layer.count())));
        Self::new(vec![job.load() / mappers as f64; mappers], shares)
    }

    /// The bytes of each mapper.
    pub fn mapper_loads(&self) -> &[f64] {
        &self.mapper_loads
    }

    /// For each layer of reducers, each one's share of the layer's input.
    pub fn reducer_shares(&self) -> &[Vec<f64>] {
        &self.reducer_shares
    }

    /// This split with its sums made exact, if it fits `job`.
    pub(crate) fn validated(&self, job: &Job) -> Result<Self, InputError> {
        let mapper_loads =
            valid_parts("mapper_loads", &self.mapper_loads, job.mappers().count(), job.load())
                .map_err(|error| error.about(layer_name(0)))?;
        let (given, layers) = (self.reducer_shares.len(), job.reducers().len());
        if given != layers {
            let remedy = format!("give one list for each of the {layers} layers of reducers");
            return Err(InputError::new("reducer_shares", format!("{given} lists"), remedy));
        }
        let mut reducer_shares = Vec::new();
        for (layer, (shares, reducers)) in (1..).zip(self.reducer_shares.iter().zip(job.reducers()))
        {
            let about = |error: InputError| error.about(layer_name(layer));
            let shares = valid_parts("shares", shares, reducers.count(), 1.0).map_err(about)?;
            reducer_shares.push(reducers.admit("shares", shares).map_err(about)?);
        }
        Ok(Self { mapper_loads, reducer_shares })
    }
}

pub(crate) fn equal_shares(count: usize) -> Vec<f64> {
    vec![1.0 / count as f64; count]
}

pub(crate) fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

/// Shares that a person has written. Fractions that fall short of 1 are more likely a slip than a scale.
pub(crate) fn listed_shares(
    field: &str,
    shares: &[f64],
    count: usize,
) -> Result<Vec<f64>, InputError> {
    let sum = valid_sum(field, shares, count)?;
    if sum > 0.5 && sum < 1.0 - RELATIVE_TOLERANCE {
        let value = format!("a list that sums to {:.12}", Figure(sum));
        let remedy = "make it sum to 1 or, if only the ratios count, multiply each by 10";
        return Err(InputError::new(field, value, remedy));
    }
    scaled_shares(field, shares, count)
}

/// Shares in any scale, as parts of 1.
pub(crate) fn scaled_shares(
    field: &str,
    shares: &[f64],
    count: usize,
) -> Result<Vec<f64>, InputError> {
    let sum = valid_sum(field, shares, count)?;
    if !sum.is_normal() {
        let value = format!("a list that sums to {}", Figure(sum));
        return Err(InputError::new(field, value, "give shares with a finite sum above 0"));
    }
    Ok(scaled(shares, sum, 1.0))
}

fn valid_sum(field: &str, parts: &[f64], count: usize) -> Result<f64, InputError> {
    if parts.len() != count {
        let remedy = format!("give one for each of the {count} machines");
        return Err(InputError::new(field, format!("a list of {}", parts.len()), remedy));
    }
    if let Some(index) = parts.iter().position(|part| !(part.is_finite() && *part >= 0.0)) {
        let field = format!("{field}[{index}]");
        return Err(guard::refuse(&field, parts[index], "give a finite number of 0 or more"));
    }
    Ok(parts.iter().sum())
}

fn valid_parts(
    field: &str,
    parts: &[f64],
    count: usize,
    whole: f64,
) -> Result<Vec<f64>, InputError> {
    let sum = valid_sum(field, parts, count)?;
    if (sum - whole).abs() > RELATIVE_TOLERANCE * whole {
        let value = format!("a list that sums to {:.12}", Figure(sum));
        return Err(InputError::new(
            field,
            value,
            format!("make it sum to {}", Figure(whole).exact()),
        ));
    }
    Ok(scaled(parts, sum, whole))
}

fn scaled(parts: &[f64], sum: f64, whole: f64) -> Vec<f64> {
    // A sum that is off by rounding alone stays, so that storing a plan does not change it.
    let factor = if (sum - whole).abs() > 2e-11 * whole { whole / sum } else { 1.0 };
    parts.iter().map(|part| part.abs() * factor).collect()
}
