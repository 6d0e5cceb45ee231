//! Which parameters matter.

use itertools::Itertools;
use loadplan_core::solver::guard;

use super::Polynomial;
use super::f_tests::FTests;
use crate::mean::mean;
use crate::predict::methods::least_squares::dot;
use crate::{Error, Runs};

/// Each parameter's name, and its correlation with the target.
///
/// It is Pearson's for a number, which sees only a linear relation; the correlation ratio, from 0
/// to 1, for a category; and 0 for a constant.
pub fn correlations(runs: &Runs) -> Vec<(String, f64)> {
    let centred = |values: Vec<f64>| {
        let centre = mean(values.iter().copied());
        values.into_iter().map(|value| value - centre).collect_vec()
    };
    let targets = centred(runs.rows.iter().map(|row| row.1).collect());
    let each = runs.parameters.iter().enumerate().map(|(position, parameter)| {
        let mut values =
            runs.rows.iter().map(|row| runs.groups[row.0].point[position]).collect_vec();
        if !parameter.is_numeric() {
            // The ratio is the correlation with the means of the categories.
            let mut totals = vec![(0.0, 0.0); parameter.categories.len()];
            for (&index, target) in values.iter().zip(&targets) {
                let total = &mut totals[index as usize];
                *total = (total.0 + target, total.1 + 1.0);
            }
            values
                .iter_mut()
                .for_each(|index| *index = totals[*index as usize].0 / totals[*index as usize].1);
        }
        let values = centred(values);
        let scale = dot(&values, &values).sqrt() * dot(&targets, &targets).sqrt();
        let correlation = if scale > 0.0 { dot(&values, &targets) / scale } else { 0.0 };
        (parameter.name.clone(), correlation.clamp(-1.0, 1.0))
    });
    each.collect()
}

/// The runs with only the parameters whose correlation is at least `least` in size.
///
/// # Errors
/// Unless `least` is from 0 to 1.
pub fn select_by_correlation(runs: &Runs, least: f64) -> Result<Runs, Error> {
    let least = guard::probability("least", least)?;
    let strong = correlations(runs).into_iter().filter(|(_, strength)| strength.abs() >= least);
    runs.with_parameters(strong.map(|(name, _)| name))
}

/// Each parameter's name, and the p-value of the hypothesis that it adds nothing to the others.
///
/// The p-value is from the F-test on all the parameter's terms in `polynomial`, so a curved relation is detected too. A
/// parameter that follows from the others gets 1. Repeats count through their mean, since they share the model's error.
///
/// # Errors
/// Unless there are more distinct configurations than independent terms.
pub fn p_values(runs: &Runs, polynomial: &Polynomial) -> Result<Vec<(String, f64)>, Error> {
    let all = (0..runs.parameters.len()).collect_vec();
    let p_values = FTests::new(runs, polynomial)?.p_values(&all);
    Ok(runs.parameters().map(String::from).zip(p_values).collect())
}

/// Drops the parameter with the highest p-value, again and again, until none is above `level`.
///
/// # Errors
/// As [`p_values`], or unless `level` is from 0 to 1.
pub fn select_by_p_value(runs: &Runs, polynomial: &Polynomial, level: f64) -> Result<Runs, Error> {
    let (level, mut tests) = (guard::probability("level", level)?, FTests::new(runs, polynomial)?);
    let mut kept = (0..runs.parameters.len()).collect_vec();
    while let Some((worst, _)) = (tests.p_values(&kept).into_iter().enumerate())
        .filter(|&(_, p)| p > level)
        .max_by(|a, b| a.1.total_cmp(&b.1))
    {
        tests.remove(kept.remove(worst));
    }
    runs.with_parameters(kept.into_iter().map(|position| &runs.parameters[position].name))
}
