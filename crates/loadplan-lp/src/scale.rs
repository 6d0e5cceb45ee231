//! Engines have absolute tolerances, so they get a copy of the program with numbers near 1. All
//! factors are powers of two, which change no digit: a check of the copy holds for the original.
//!
//! Integers keep the unit 1. Their coefficients are often deliberately huge, so a row that also has
//! real variables is scaled by the real ones alone.

use crate::limits::{Halt, Limits};
use crate::program::{Program, Row, Term};

/// How the unit of each variable is chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scaling {
    /// One unit for all variables, which keeps the caller's proportions. See [`has_like_columns`].
    Uniform,
    /// Units that bring the coefficients near 1, and the largest demand to 1. A demand is a limit
    /// or bound that keeps the variables from all being 0.
    ByDemand,
    /// As `ByDemand`, but the median of the limits and bounds that are not demands is brought to 1.
    ByCapacity,
    /// As `ByDemand`, but the largest limit or bound is brought to 1.
    ByLargest,
}

/// A program that minimizes, and the way back to the caller's.
pub(crate) struct Scaled {
    pub program: Program,
    units: Vec<f64>,
    row_factors: Vec<f64>,
    /// The caller's objective per unit of the copy's objective; negative if the caller maximizes.
    pub objective_unit: f64,
}

impl Scaled {
    /// `None` if a number would leave the range of `f64`. All scalings but the uniform one start
    /// from the [`balanced_exponents`].
    pub fn new(original: &Program, scaling: Scaling, balanced: &[i32]) -> Option<Self> {
        let exponents = match scaling {
            Scaling::Uniform => vec![uniform_exponent(original); original.columns.len()],
            _ => fitted_to_hints(original, balanced.to_vec(), scaling),
        };
        let units: Vec<_> = exponents.into_iter().map(power_of_two).collect();

        let mut exact = true;
        let mut multiply = |number: &mut f64, factor: f64| {
            if *number != 0.0 && number.is_finite() {
                *number *= factor;
                exact &= number.is_normal();
            }
        };
        let mut program = original.clone();
        let mut row_factors = Vec::with_capacity(program.rows.len());
        for row in &mut program.rows {
            let terms = &mut program.terms[row.span()];
            let (mut real, mut integer) = (0.0_f64, 0.0_f64);
            for term in terms.iter_mut() {
                multiply(&mut term.coefficient, units[term.column]);
                let is_integer = original.columns[term.column].integer;
                let largest = if is_integer { &mut integer } else { &mut real };
                *largest = largest.max(term.coefficient.abs());
            }
            let size = [real, integer, row.limit.abs()].into_iter().find(|&size| size > 0.0);
            let factor = power_of_two(-size.map_or(0, exponent));
            terms.iter_mut().for_each(|term| multiply(&mut term.coefficient, factor));
            multiply(&mut row.limit, factor);
            row_factors.push(factor);
        }
        for (column, &unit) in program.columns.iter_mut().zip(&units) {
            multiply(&mut column.cost, unit);
            multiply(&mut column.lower, 1.0 / unit);
            multiply(&mut column.upper, 1.0 / unit);
        }
        let costs = exponent_range(program.columns.iter().map(|column| column.cost));
        // The range of the costs is centred on 1, so that small costs stay above the engines' tolerances. The largest
        // cost is kept to about 2^20.
        let centre = costs.map_or(0, |(least, most)| ((least + most) / 2).max(most - 20));
        let objective_unit = power_of_two(centre) * if original.maximizes { -1.0 } else { 1.0 };
        for column in &mut program.columns {
            multiply(&mut column.cost, 1.0 / objective_unit);
        }
        program.maximizes = false;
        exact.then_some(Self { program, units, row_factors, objective_unit })
    }

    /// Turns values of the copy into values of the original.
    pub fn restore(&self, values: &mut [f64]) {
        for (value, unit) in values.iter_mut().zip(&self.units) {
            // Adding 0 turns -0 into 0.
            *value = *value * unit + 0.0;
        }
    }

    /// Turns prices of the copy into prices of the original's rows.
    pub fn restore_prices(&self, prices: &mut Vec<f64>) {
        prices.truncate(self.row_factors.len());
        for (price, factor) in prices.iter_mut().zip(&self.row_factors) {
            *price *= factor * self.objective_unit;
        }
    }
}

/// Whether one unit can serve all variables. Each variable that shares a row with others must have, in at least one
/// such row, a coefficient within a factor of 2^10 of the row's largest.
pub(crate) fn has_like_columns(program: &Program) -> bool {
    let mut weights = vec![None; program.columns.len()];
    for row in program.rows.iter().filter(|row| row.span().len() > 1) {
        let terms = program.terms_of(row);
        let largest = terms.iter().map(|term| exponent(term.coefficient)).fold(i32::MIN, i32::max);
        for term in terms {
            let weight = exponent(term.coefficient) - largest;
            weights[term.column] = weights[term.column].max(Some(weight));
        }
    }
    !program.has_integers() && weights.iter().flatten().all(|&weight| weight >= -10)
}

/// Whether the demands, the costs and each row's coefficients all span narrow ranges. Then the smallest of each stays
/// well above the engines' tolerances when the largest is scaled to 1.
pub(crate) fn has_narrow_ranges(program: &Program) -> bool {
    let narrow = |range: Option<(i32, i32)>| range.is_none_or(|(low, high)| high - low <= 22);
    let demands = size_hints(program, |_| 0).filter(|hint| hint.demands);
    let coefficients = |row| program.terms_of(row).iter().map(|term| term.coefficient);
    narrow(range(demands.map(|hint| hint.exponent)))
        && narrow(exponent_range(program.columns.iter().map(|column| column.cost)))
        && program.rows.iter().all(|row| narrow(exponent_range(coefficients(row))))
}

/// A limit or bound, as a hint that the value of `column` is about 2^`exponent` units. The hint `demands` if it forbids
/// the variables to be all 0; otherwise it is called a capacity.
#[derive(Clone, Copy)]
pub(crate) struct SizeHint {
    pub source: Source,
    pub column: usize,
    pub exponent: i32,
    pub demands: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Source {
    Row(usize),
    Lower,
    Upper,
}

pub(crate) fn size_hints(
    program: &Program,
    unit: impl Fn(usize) -> i32 + Copy,
) -> impl Iterator<Item = SizeHint> {
    let limits = program.rows.iter().enumerate().filter_map(move |(index, row)| {
        let size = |term: &Term| (exponent(term.coefficient) + unit(term.column), term.column);
        let (largest, column) = real_terms(program, row).map(size).max()?;
        // The real variables are scaled alone, so an integer's coefficient counts as part of the row's limit.
        let terms = program.terms_of(row).iter();
        let integers = terms.filter(|term| program.columns[term.column].integer);
        let switched = integers.fold(0.0, |most, term| term.coefficient.abs().max(most));
        let limit = row.limit.abs().max(switched);
        let demands = switched == 0.0 && row.excess(0.0) > 0.0;
        (limit > 0.0).then(|| SizeHint {
            source: Source::Row(index),
            column,
            exponent: exponent(limit) - largest,
            demands,
        })
    });
    let bounds = program.columns.iter().enumerate().flat_map(move |(index, column)| {
        let ends = [
            (column.lower, column.lower > 0.0, Source::Lower),
            (column.upper, column.upper < 0.0, Source::Upper),
        ];
        ends.into_iter().filter(|end| end.0.is_normal()).map(move |(bound, demands, source)| {
            SizeHint { source, column: index, exponent: exponent(bound) - unit(index), demands }
        })
    });
    limits.chain(bounds)
}

fn real_terms<'a>(program: &'a Program, row: &Row) -> impl Iterator<Item = &'a Term> + use<'a> {
    program.terms_of(row).iter().filter(|term| !program.columns[term.column].integer)
}

/// The size hints of variables that share a unit.
#[derive(Clone, Default)]
struct GroupHints {
    largest_demand: Option<i32>,
    capacities: Vec<i32>,
}

impl GroupHints {
    fn add(&mut self, hint: &SizeHint) {
        if hint.demands {
            self.largest_demand = self.largest_demand.max(Some(hint.exponent));
        } else {
            self.capacities.push(hint.exponent);
        }
    }

    fn exponent(&mut self, scaling: Scaling) -> Option<i32> {
        let capacities = &mut self.capacities;
        let middle = capacities.len().checked_sub(1).map(|last| last / 2);
        let median = middle.map(|middle| *capacities.select_nth_unstable(middle).1);
        match scaling {
            Scaling::ByCapacity => median.or(self.largest_demand),
            Scaling::ByLargest => self.largest_demand.max(capacities.iter().copied().max()),
            _ => self.largest_demand.or(median),
        }
    }
}

fn uniform_exponent(program: &Program) -> i32 {
    let mut hints = GroupHints::default();
    size_hints(program, |_| 0).for_each(|hint| hints.add(&hint));
    hints.exponent(Scaling::Uniform).unwrap_or(0)
}

/// Exponents for the columns that bring the logarithms of the coefficients nearest to their row's
/// mean, in the sense of least squares.
pub(crate) fn balanced_exponents(program: &Program, limits: &Limits) -> Result<Vec<i32>, Halt> {
    const MOST_STEPS: usize = 200;
    // The exponents are rounded in the end, so a rough solution will do.
    const SETTLED: f64 = 1e-3;
    let width = program.columns.len();
    // Sums, for each column, how far its entries stand above the means of their rows.
    let deviations = |entry: &dyn Fn(&Term) -> f64| {
        let mut sums = vec![0.0; width];
        for row in &program.rows {
            let terms = || real_terms(program, row);
            let mean = terms().map(entry).sum::<f64>() / terms().count() as f64;
            terms().for_each(|term| sums[term.column] += entry(term) - mean);
        }
        sums
    };
    let dot = |left: &[f64], right: &[f64]| left.iter().zip(right).map(|(a, b)| a * b).sum::<f64>();

    // Conjugate gradients, since plain averaging takes n² passes along a chain of n rows.
    let mut exponents = vec![0.0; width];
    let mut residual = deviations(&|term| -logarithm(term.coefficient));
    let mut direction = residual.clone();
    let mut size = dot(&residual, &residual);
    for _ in 0..MOST_STEPS {
        if size < SETTLED {
            break;
        }
        limits.check()?;
        let image = deviations(&|term| direction[term.column]);
        let step = size / dot(&direction, &image);
        for column in 0..width {
            exponents[column] += step * direction[column];
            residual[column] -= step * image[column];
        }
        let previous = std::mem::replace(&mut size, dot(&residual, &residual));
        for (direction, residual) in direction.iter_mut().zip(&residual) {
            *direction = residual + size / previous * *direction;
        }
    }
    Ok(exponents.iter().map(|exponent| exponent.round().clamp(-1e4, 1e4) as i32).collect())
}

/// Shifts the balanced exponents. Balancing leaves one common factor open for each group of
/// variables that rows connect, and the group's limits and bounds settle it. A group without any is
/// scaled so that its costs are as large as those of the other groups.
fn fitted_to_hints(program: &Program, mut exponents: Vec<i32>, scaling: Scaling) -> Vec<i32> {
    let groups = groups(program);
    let mut hints = vec![GroupHints::default(); groups.len()];
    for hint in size_hints(program, |column| exponents[column]) {
        hints[groups[hint.column]].add(&hint);
    }
    let mut shifts: Vec<_> = hints.iter_mut().map(|hints| hints.exponent(scaling)).collect();
    let mut costs = vec![None; groups.len()];
    for ((column, &group), unit) in program.columns.iter().zip(&groups).zip(&exponents) {
        if column.integer {
            shifts[group] = Some(0);
        }
        if column.cost != 0.0 {
            costs[group] = costs[group].max(Some(exponent(column.cost) + unit));
        }
    }
    let settled = costs.iter().zip(&shifts).filter_map(|(&cost, &shift)| Some(cost? + shift?));
    let largest_cost = settled.max().unwrap_or(0);
    for (exponent, &group) in exponents.iter_mut().zip(&groups) {
        *exponent += shifts[group].or(costs[group].map(|cost| largest_cost - cost)).unwrap_or(0);
    }
    exponents
}

/// Each column's group, named by the group's lowest column. Real variables that share a row are in the same group.
pub(crate) fn groups(program: &Program) -> Vec<usize> {
    // A union-find forest, in which every column points to a lower one or to itself.
    let mut groups = Vec::from_iter(0..program.columns.len());
    let root = |groups: &mut [usize], mut column: usize| {
        while groups[column] != column {
            groups[column] = groups[groups[column]];
            column = groups[column];
        }
        column
    };
    for row in &program.rows {
        for (left, right) in real_terms(program, row).zip(real_terms(program, row).skip(1)) {
            let (left, right) = (root(&mut groups, left.column), root(&mut groups, right.column));
            groups[left.max(right)] = left.min(right);
        }
    }
    (0..groups.len()).map(|column| root(&mut groups, column)).collect()
}

/// log2 |number|, rounded down.
fn exponent(number: f64) -> i32 {
    (number.abs().to_bits() >> 52) as i32 - 1023
}

/// log2 |number| to within 0.09, and unlike `f64::log2` the same on every platform.
fn logarithm(number: f64) -> f64 {
    number.abs().to_bits() as f64 / (1_u64 << 52) as f64 - 1023.0
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent.clamp(-1022, 1022) + 1023) as u64) << 52)
}

fn exponent_range(numbers: impl Iterator<Item = f64>) -> Option<(i32, i32)> {
    range(numbers.filter(|&number| number != 0.0).map(exponent))
}

fn range(exponents: impl Iterator<Item = i32>) -> Option<(i32, i32)> {
    exponents.map(|each| (each, each)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}
