use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;
use nalgebra::DMatrix;

use super::Estimate;
use super::least_squares::{LeastSquares, dot, reduced, table};
use crate::Runs;
use crate::predict::runs::{Group, parameter};

/// A prediction of 0 still has this spread, as a share of the largest run.
const LEAST_SPREAD: f64 = 1e-6;

/// The most configurations that `likeliest` looks at.
const SAMPLE: usize = 200;

/// The scaling model of Ernest: weights of 0 or more on 1, size / machines, log machines and
/// machines. It ignores all other parameters.
///
/// # Example
/// ```
/// # use perfmodel::{Configuration, Ernest, Runs};
/// let on = |nodes: u32| Configuration::new().with("nodes", nodes);
/// let runs = Runs::new("seconds", (1..=6).map(|n| (on(n), 5.0 + 600.0 / f64::from(n))))?;
/// let far = Ernest::new("nodes").fit(&runs)?.predict(&on(100))?;
/// assert!((far.value() - 11.0).abs() < 1e-6 && far.is_outside_range());
/// # Ok::<(), perfmodel::Error>(())
/// ```
///
/// # References
/// Venkataraman, Yang, Franklin, Recht and Stoica (2016).
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[must_use]
pub struct Ernest {
    pub(super) machines: String,
    pub(super) size: Option<String>,
}

impl Ernest {
    /// Names the parameter that counts the machines. The size is 1 until you name it too.
    pub fn new(machines: impl Into<String>) -> Self {
        Self { machines: machines.into(), size: None }
    }

    /// Names the parameter that holds the size of the input.
    pub fn with_size(self, size: impl Into<String>) -> Self {
        Self { size: Some(size.into()), ..self }
    }

    pub(crate) fn parameters(&self) -> usize {
        1 + usize::from(self.size.is_some())
    }

    /// The model with the parameters for machines and size that fit best. `None` if no parameter can be a number of machines.
    pub(crate) fn likeliest(runs: &Runs) -> Option<Self> {
        let sample = runs.groups.iter().take(SAMPLE).collect_vec();
        let from = |least: f64| {
            let all = runs.parameters.iter().enumerate();
            all.filter(move |(_, parameter)| {
                parameter.is_numeric() && parameter.varies() && parameter.lowest >= least
            })
        };
        let counts = from(1.0).filter(|&(position, _)| {
            sample.iter().all(|group| group.point[position].fract() == 0.0)
        });
        let sizes = || std::iter::once(None).chain(from(0.0).map(|(position, _)| Some(position)));
        let pairs = counts.flat_map(|(machines, _)| sizes().map(move |size| (machines, size)));
        let errors =
            pairs.filter(|&(machines, size)| size != Some(machines)).map(|(machines, size)| {
                let fit = non_negative(table(&sample, |point| terms(point, machines, size)));
                (fit.1, machines, size)
            });
        let (_, machines, size) = errors.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let name = |position: usize| runs.parameters[position].name.clone();
        Some(Self { machines: name(machines), size: size.map(name) })
    }

    fn validate(
        &self,
        point: &[f64],
        machines: usize,
        size: Option<usize>,
    ) -> Result<(), InputError> {
        guard::positive(&self.machines, point[machines], "number")?;
        let Some((name, size)) = self.size.as_ref().zip(size) else { return Ok(()) };
        guard::non_negative(name, point[size], "size").map(drop)
    }

    pub(super) fn solve(&self, runs: &Runs, groups: &[&Group]) -> Result<Fitted, InputError> {
        let position = |name: &String| parameter::numeric_index(&runs.parameters, name);
        let (machines, size) =
            (position(&self.machines)?, self.size.as_ref().map(position).transpose()?);
        for (index, &(group, _)) in runs.rows.iter().enumerate() {
            self.validate(&runs.groups[group].point, machines, size)
                .map_err(|error| error.about(format_args!("run {index}")))?;
        }
        let mut table = table(groups, |point| terms(point, machines, size));
        let typical = groups.iter().map(|group| group.mean().abs()).fold(guard::SMALLEST, f64::max);
        let weights = non_negative(table.clone()).0;
        for unused in weights.iter().positions(|&weight| weight == 0.0) {
            table.column_mut(unused).fill(0.0);
        }
        let free = LeastSquares::new(table);
        let least_spread = LEAST_SPREAD * typical;
        Ok(Fitted { names: self.clone(), machines, size, weights, free, least_spread })
    }
}

fn terms(point: &[f64], machines: usize, size: Option<usize>) -> Vec<f64> {
    let (machines, size) = (point[machines], size.map_or(1.0, |position| point[position]));
    vec![1.0, size / machines, machines.ln(), machines]
}

/// The best weights of 0 or more, and their squared error. The best weights are the unconstrained fit of some subset of
/// the terms, so every subset is tried.
fn non_negative(table: DMatrix<f64>) -> (Vec<f64>, f64) {
    let (table, mut best) = (reduced(table), (vec![0.0; 4], f64::INFINITY));
    for subset in (0..4).powerset() {
        let fit = LeastSquares::new(table.select_columns(&[&subset[..], &[4]].concat()));
        if fit.squared_error < best.1 && fit.weights.iter().all(|&weight| weight >= 0.0) {
            best = (vec![0.0; 4], fit.squared_error);
            subset.iter().zip(fit.weights).for_each(|(&term, weight)| best.0[term] = weight);
        }
    }
    best
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fitted {
    names: Ernest,
    /// The indices of the parameters that `names` names.
    machines: usize,
    size: Option<usize>,
    weights: Vec<f64>,
    /// The unconstrained fit of the terms in use, whose spread says how far a point is from the runs.
    free: LeastSquares,
    least_spread: f64,
}

impl Fitted {
    pub fn estimate(&self, point: &[f64]) -> Result<Estimate, InputError> {
        self.names.validate(point, self.machines, self.size)?;
        let terms = terms(point, self.machines, self.size);
        let centre = dot(&self.weights, &terms);
        let spread = centre.abs().max(self.least_spread) * self.free.spread(&terms);
        Ok(Estimate { centre, spread })
    }

    pub fn coefficients(&self) -> Vec<(String, f64)> {
        let Ernest { machines, size } = &self.names;
        let per_machine = format!("{} / {machines}", size.as_deref().unwrap_or("1"));
        let names = ["1".into(), per_machine, format!("ln {machines}"), machines.clone()];
        names.into_iter().zip(self.weights.iter().copied()).collect()
    }
}
