use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::Estimate;
use super::least_squares::{LeastSquares, dot};
use super::reduction::short_table;
use crate::Runs;
use crate::predict::runs::{Group, Parameter};

const MAX_DEGREE: usize = 30;
const MAX_TERMS: usize = 1_000;

/// The limit on configurations times terms, which bounds the time of a fit.
const MAX_ENTRIES: usize = 50_000_000;

/// Model (8-1): a sum of powers of each parameter, without products of two. By default a cubic.
///
/// A categorical parameter adds a constant for each category. A term that the earlier ones already
/// explain, such as a constant column or the cube of a parameter with three values, gets the weight
/// 0. Outside the trained range a polynomial is useless.
///
/// # Example
/// ```
/// # use perfmodel::{Configuration, Runs, published::Polynomial};
/// let runs = (0..6).map(|x| (Configuration::new().with("x", x), f64::from(7 + 2 * x * x)));
/// let weights = Polynomial::of_degree(2).fit(&Runs::new("y", runs)?)?.coefficients();
/// assert!(weights[2].0 == "x^2" && (weights[2].1 - 2.0).abs() < 1e-12);
/// # Ok::<(), perfmodel::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[must_use]
pub struct Polynomial {
    pub(super) degree: usize,
    has_intercept: bool,
}

impl Default for Polynomial {
    fn default() -> Self {
        Self::of_degree(3)
    }
}

impl Polynomial {
    /// With an intercept. A fit refuses a degree above 30, or more than 1,000 terms.
    pub fn of_degree(degree: usize) -> Self {
        Self { degree, has_intercept: true }
    }

    /// Leaves out the constant term.
    pub fn without_intercept(self) -> Self {
        Self { has_intercept: false, ..self }
    }

    pub(crate) fn basis(&self, runs: &Runs) -> Result<Basis, InputError> {
        guard::count("degree", self.degree, usize::from(!self.has_intercept)..=MAX_DEGREE)?;
        // Low powers first, so that of two dependent terms the simpler stays.
        let mut terms = Vec::from_iter(self.has_intercept.then_some(Term::Intercept));
        for power in 1..=self.degree {
            for (position, parameter) in runs.parameters.iter().enumerate() {
                let categories = if power == 1 { parameter.categories.len() } else { 0 };
                terms.extend(parameter.is_numeric().then_some(Term::Power(position, power)));
                terms.extend((0..categories).map(|index| Term::Category(position, index)));
            }
        }
        let most = MAX_TERMS.min(MAX_ENTRIES / runs.groups.len());
        if terms.len() > most {
            let remedy = format!("that makes {} terms, and these runs allow {most}", terms.len());
            return Err(InputError::new("degree", self.degree, remedy));
        }
        Ok(Basis { parameters: runs.parameters.clone(), terms, has_intercept: self.has_intercept })
    }

    pub(super) fn solve(&self, runs: &Runs, groups: &[&Group]) -> Result<Fitted, InputError> {
        let basis = self.basis(runs)?;
        let squares = LeastSquares::new(short_table(groups, |point| basis.at(point)));
        Ok(Fitted { squares, basis })
    }
}

/// A term of the polynomial. `Power` holds (parameter index, exponent), and `Category` (parameter index, category
/// index).
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Term {
    Intercept,
    Power(usize, usize),
    Category(usize, usize),
}

/// The terms of a fit. Parameters are centred and scaled before they are raised to a power. Such powers span the same
/// polynomials as the plain ones.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Basis {
    parameters: Arc<[Parameter]>,
    pub terms: Vec<Term>,
    has_intercept: bool,
}

impl Basis {
    pub fn at(&self, point: &[f64]) -> Vec<f64> {
        let value = |&term: &Term| match term {
            Term::Intercept => 1.0,
            Term::Category(position, index) => f64::from(point[position] == index as f64),
            Term::Power(position, power) => self
                .factors(position, power)
                .map(|(centre, scale)| (point[position] - centre) / scale)
                .product(),
        };
        self.terms.iter().map(value).collect()
    }

    /// The (centre, scale) of each factor (x − centre) / scale of a power. Without an intercept every term must be 0 at
    /// x = 0, so the first factor is not centred.
    fn factors(&self, position: usize, power: usize) -> impl Iterator<Item = (f64, f64)> + use<> {
        let Parameter { lowest, highest, .. } = self.parameters[position];
        let or_one = |scale: f64| if scale > 0.0 { scale } else { 1.0 };
        let centred = (0.5 * (lowest + highest), or_one(0.5 * (highest - lowest)));
        let first = if self.has_intercept {
            centred
        } else {
            (0.0, or_one(highest.abs().max(lowest.abs())))
        };
        std::iter::once(first).chain(std::iter::repeat_n(centred, power - 1))
    }

    fn name(&self, term: Term) -> String {
        let name = |position: usize| &self.parameters[position].name;
        match term {
            Term::Intercept => "1".into(),
            Term::Power(position, 1) => name(position).clone(),
            Term::Power(position, power) => format!("{}^{power}", name(position)),
            Term::Category(position, index) => {
                format!("{} = {}", name(position), self.parameters[position].categories[index])
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fitted {
    basis: Basis,
    pub squares: LeastSquares,
}

impl Fitted {
    pub fn estimate(&self, point: &[f64]) -> Estimate {
        let terms = self.basis.at(point);
        Estimate { centre: dot(&self.squares.weights, &terms), spread: self.squares.spread(&terms) }
    }

    pub fn centre(&self, point: &[f64]) -> f64 {
        dot(&self.squares.weights, &self.basis.at(point))
    }

    /// The weights of plain powers of the parameters, in the user's units.
    pub fn coefficients(&self) -> Vec<(String, f64)> {
        let terms = &self.basis.terms;
        let mut totals = vec![0.0; terms.len()];
        for (&term, &weight) in terms.iter().zip(&self.squares.weights) {
            let mut parts = vec![(term, weight)];
            if let Term::Power(position, power) = term {
                // Multiply the factors out. `product[k]` is the weight of x to the power k.
                let mut product = vec![weight];
                for (centre, scale) in self.basis.factors(position, power) {
                    let shifted =
                        std::iter::once(&0.0).chain(&product).zip(product.iter().chain([&0.0]));
                    product =
                        shifted.map(|(lower, same)| (lower - centre * same) / scale).collect();
                }
                let raw =
                    |power| if power == 0 { Term::Intercept } else { Term::Power(position, power) };
                parts = (0..).map(raw).zip(product).collect();
            }
            for (part, weight) in parts {
                if let Some(at) = terms.iter().position(|&other| other == part) {
                    totals[at] += weight;
                }
            }
        }
        terms.iter().map(|&term| self.basis.name(term)).zip(totals).collect()
    }
}
