//! Lists of parts that add up to a whole.

use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};

/// A sum that is off by at most this share is not scaled, so that storing a plan does not change it.
const SUM_ROUNDING: f64 = 2e-11;

pub(crate) fn equal_shares(count: usize) -> Vec<f64> {
    vec![1.0 / count as f64; count]
}

pub(crate) fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

/// 0, the first part, the sum of the first two, and so on up to the total.
pub(crate) fn running_sums(parts: impl Iterator<Item = f64>) -> Vec<f64> {
    let sums = parts.scan(0.0, |sum, part| {
        *sum += part;
        Some(*sum)
    });
    [0.0].into_iter().chain(sums).collect()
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

pub(super) fn valid_parts(
    field: &str,
    parts: &[f64],
    count: usize,
    whole: f64,
) -> Result<Vec<f64>, InputError> {
    let sum = valid_sum(field, parts, count)?;
    if (sum - whole).abs() > RELATIVE_TOLERANCE * whole {
        let value = format!("a list that sums to {:.12}", Figure(sum));
        let remedy = format!("make it sum to {}", Figure(whole).exact());
        return Err(InputError::new(field, value, remedy));
    }
    Ok(scaled(parts, sum, whole))
}

fn scaled(parts: &[f64], sum: f64, whole: f64) -> Vec<f64> {
    let factor = if (sum - whole).abs() > SUM_ROUNDING * whole { whole / sum } else { 1.0 };
    parts.iter().map(|part| part.abs() * factor).collect()
}
