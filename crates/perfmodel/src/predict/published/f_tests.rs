//! The F-test of each parameter against the others.

use itertools::Itertools;
use nalgebra::DMatrix;
use statrs::distribution::{ContinuousCDF, FisherSnedecor};

use super::Polynomial;
use crate::predict::methods::least_squares::{is_independent, reduced};
use crate::predict::methods::polynomial::Term;
use crate::predict::methods::reduction::short_table;
use crate::{Error, Method, Runs};

/// A squared error below this share of the target's squared length is rounding.
const SQUARED_ROUNDING: f64 = 1e-24;

pub(super) struct FTests {
    /// What is left once the intercept, if there is one, has been fitted.
    residuals: Residuals,
    configurations: usize,
    /// The squared error that rounding alone can cause. It is added to both errors in a test.
    floor: f64,
}

impl FTests {
    pub fn new(runs: &Runs, polynomial: &Polynomial) -> Result<Self, Error> {
        let basis = polynomial.basis(runs)?;
        let table = short_table(&runs.groups.iter().collect_vec(), |point| basis.at(point));
        let table = reduced(table);
        let floor = SQUARED_ROUNDING * table.column(basis.terms.len()).norm_squared();
        let column = |(index, term): (usize, &Term)| Column {
            parameter: match *term {
                Term::Intercept => None,
                Term::Power(index, _) | Term::Category(index, _) => Some(index),
            },
            length: table.column(index).norm(),
        };
        let columns = basis.terms.iter().enumerate().map(column).collect();
        let all = Residuals { columns, table, rank: 0 };
        let rank = all.after(|_| true).rank;
        if runs.groups.len() <= rank {
            let model = format!("a test of {}", Method::from(polynomial.clone()));
            return Err(Error::TooFewRuns { model, found: runs.groups.len(), needed: rank + 1 });
        }
        let residuals = all.after(|parameter| parameter.is_none());
        Ok(Self { residuals, configurations: runs.groups.len(), floor })
    }

    /// Takes a parameter out of the model.
    pub fn remove(&mut self, parameter: usize) {
        let Residuals { columns, table, .. } = &mut self.residuals;
        let dropped = columns.iter().positions(|column| column.parameter == Some(parameter));
        *table = std::mem::take(table).remove_columns_at(&dropped.collect_vec());
        columns.retain(|column| column.parameter != Some(parameter));
    }

    /// `parameters` are those still in the model, in order.
    pub fn p_values(&self, parameters: &[usize]) -> Vec<f64> {
        self.p_values_within(&self.residuals, parameters)
    }

    /// Each test needs all other parameters fitted. The tests of one half share the fit of the other half, so all
    /// tests together cost as much as a few fits.
    fn p_values_within(&self, residuals: &Residuals, parameters: &[usize]) -> Vec<f64> {
        if parameters.len() <= 1 {
            return parameters.iter().map(|_| self.p_value(residuals)).collect();
        }
        let (low, high) = parameters.split_at(parameters.len() / 2);
        let is_low = |parameter: Option<usize>| parameter < Some(high[0]);
        let mut found = self.p_values_within(&residuals.after(|other| !is_low(other)), low);
        found.extend(self.p_values_within(&residuals.after(is_low), high));
        found
    }

    /// The p-value of the one parameter that `without` has not fitted.
    fn p_value(&self, without: &Residuals) -> f64 {
        let with = without.after(|_| true);
        let [larger, error] = [without, &with].map(|fit| fit.squared_error() + self.floor);
        let gained = (with.rank - without.rank) as f64;
        let left = self.configurations as f64 - with.rank as f64;
        match FisherSnedecor::new(gained, left) {
            Ok(chance) if larger > error && error > 0.0 => {
                chance.sf((larger - error) / gained / (error / left))
            }
            _ => 1.0,
        }
    }
}

#[derive(Clone, Copy)]
struct Column {
    /// `None` for the intercept.
    parameter: Option<usize>,
    /// The length of the column before anything was fitted.
    length: f64,
}

/// What is left of each remaining term once the terms fitted so far are projected out. The table's last column is what
/// is left of the target.
struct Residuals {
    columns: Vec<Column>,
    table: DMatrix<f64>,
    /// The rank of the terms fitted so far.
    rank: usize,
}

impl Residuals {
    fn squared_error(&self) -> f64 {
        self.table.column(self.columns.len()).norm_squared()
    }

    /// The residuals after also fitting the terms whose parameter `is_fitted` accepts, by Householder's reflections.
    fn after(&self, is_fitted: impl Fn(Option<usize>) -> bool) -> Self {
        let (fitted, others): (Vec<_>, Vec<_>) =
            (0..self.columns.len()).partition(|&index| is_fitted(self.columns[index].parameter));
        let order = [&fitted[..], &others, &[self.columns.len()]].concat();
        let (mut table, mut gained) = (self.table.select_columns(&order), 0);
        for (column, &index) in fitted.iter().enumerate() {
            let mut vector = table.view_range(gained.., column).into_owned();
            let left = vector.norm();
            if !is_independent(left, self.columns[index].length) {
                continue;
            }
            vector[0] += left.copysign(vector[0]);
            vector.normalize_mut();
            for mut later in table.view_range_mut(gained.., column + 1..).column_iter_mut() {
                later.axpy(-2.0 * vector.dot(&later), &vector, 1.0);
            }
            gained += 1;
        }
        Self {
            columns: others.iter().map(|&index| self.columns[index]).collect(),
            table: table.view_range(gained.., fitted.len()..).into_owned(),
            rank: self.rank + gained,
        }
    }
}
