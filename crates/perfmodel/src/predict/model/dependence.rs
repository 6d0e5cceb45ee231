//! Parameters that follow from others in every run, as the total cores do from the machines and their type. The runs cannot
//! say what happens where such a tie is broken.

use std::ops::RangeInclusive;

use itertools::{Itertools, iproduct};
use nalgebra::DVector;

use crate::Runs;
use crate::predict::methods::names::Hint;

/// Ties are sought in this many configurations, and then tested on all.
const SAMPLE: usize = 400;

/// Categories are left out once there would be more columns than this.
const MOST_COLUMNS: usize = 200;

/// With fewer configurations than columns, some column always follows from the others. So a tie counts only if the
/// configurations outnumber the independent columns by this many.
const EVIDENCE: usize = 3;

/// As shares of a column's range: runs within `KEPT` of a tie establish it, and a configuration beyond `BROKEN` breaks it.
const KEPT: f64 = 2e-3;
const BROKEN: f64 = 2e-2;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Column {
    One,
    Is {
        position: usize,
        category: f64,
    },
    /// A number, or its log, shifted and scaled to lie from 0 to 1.
    Number {
        position: usize,
        is_log: bool,
        low: f64,
        range: f64,
    },
}

impl Column {
    fn at(self, point: &[f64]) -> f64 {
        match self {
            Self::One => 1.0,
            Self::Is { position, category } => f64::from(point[position] == category),
            Self::Number { position, is_log, low, range } => {
                (if is_log { point[position].ln() } else { point[position] } - low) / range
            }
        }
    }

    fn parameter(self) -> Option<usize> {
        match self {
            Self::One => None,
            Self::Is { position, .. } | Self::Number { position, .. } => Some(position),
        }
    }
}

/// Weighted columns that add up to 0 in every run.
#[derive(Clone, Debug, PartialEq)]
struct Tie {
    /// The index of the column that follows from the others.
    follower: usize,
    terms: Vec<(Column, f64)>,
    /// The largest absolute value that the weighted sum has in any run.
    worst_error: f64,
}

impl Tie {
    fn error(&self, point: &[f64]) -> f64 {
        self.terms.iter().map(|(column, weight)| weight * column.at(point)).sum::<f64>().abs()
    }

    fn holds(&self, point: &[f64]) -> bool {
        // On a range of 1 to 1,000 machines, 2 in place of 6 is a large change, though a small share of the range. So
        // the tolerance shrinks with the largest term at this point.
        let size = |&(column, weight): &(Column, f64)| match column {
            Column::Number { position, is_log: false, range, .. } => {
                (weight * point[position] / range).abs()
            }
            Column::Number { .. } => 1.0,
            Column::One | Column::Is { .. } => 0.0,
        };
        let largest = self.terms.iter().map(size).reduce(f64::max).filter(|&size| size > 0.0);
        self.error(point) <= self.worst_error.max(BROKEN * largest.unwrap_or(1.0).min(1.0))
    }
}

/// Cores or memory that grow with the machines. The parameters' names make such a tie likely, so it needs neither many
/// runs nor an exact tie.
#[derive(Clone, Debug, PartialEq)]
struct Total {
    total: usize,
    machines: usize,
    /// The range of ln(total / machines) over all runs, widened by `BROKEN`.
    per_machine: RangeInclusive<f64>,
}

impl Total {
    fn all(runs: &Runs) -> impl Iterator<Item = Self> {
        let named = runs.parameters.iter().enumerate().filter_map(|(index, parameter)| {
            let is_amount = parameter.is_numeric() && parameter.varies() && parameter.lowest > 0.0;
            Some((index, Hint::of(&parameter.name).filter(|_| is_amount)?.0))
        });
        let (machines, amounts): (Vec<_>, Vec<_>) =
            named.partition(|&(_, hint)| hint == Hint::Machines);
        iproduct!(machines, amounts).filter_map(|((machines, _), (total, hint))| {
            let ratios =
                runs.groups.iter().map(|group| (group.point[total] / group.point[machines]).ln());
            let (least, most) = ratios.minmax().into_option()?;
            let spread_of_machines =
                (runs.parameters[machines].highest / runs.parameters[machines].lowest).ln();
            let allowed_spread = match hint {
                Hint::Cores | Hint::Memory if runs.groups.len() < 2 * EVIDENCE => KEPT,
                Hint::Cores | Hint::Memory | Hint::CoresInAll | Hint::MemoryInAll => {
                    spread_of_machines / 2.0
                }
                _ => return None,
            };
            let per_machine = least - BROKEN..=most + BROKEN;
            (most - least <= allowed_spread).then_some(Self { total, machines, per_machine })
        })
    }

    fn holds(&self, point: &[f64]) -> bool {
        self.per_machine.contains(&(point[self.total] / point[self.machines]).ln())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Dependence {
    /// The ties among plain values (sums) and among logs (products), sorted by `follower`.
    ties: Vec<Tie>,
    totals: Vec<Total>,
}

impl Dependence {
    pub fn of(runs: &Runs) -> Self {
        let all = [false, true].into_iter().flat_map(|on_logs| ties(runs, &columns(runs, on_logs)));
        let kept = all.filter_map(|tie| {
            let errors = runs.groups.iter().map(|group| tie.error(&group.point));
            let worst_error = errors.fold(0.0, f64::max);
            (worst_error <= BROKEN).then_some(Tie { worst_error, ..tie })
        });
        Self {
            ties: kept.sorted_by_key(|tie| tie.follower).collect(),
            totals: Total::all(runs).collect(),
        }
    }

    /// The indices of the parameters in each tie that `point` breaks. Where the runs fit both a sum and a product, the
    /// point need satisfy only one of the two.
    pub fn broken_by(&self, point: &[f64]) -> Vec<usize> {
        let alternatives = self.ties.chunk_by(|a, b| a.follower == b.follower);
        let broken = alternatives.filter(|ties| !ties.iter().any(|tie| tie.holds(point)));
        let simplest = broken.filter_map(|ties| ties.iter().min_by_key(|tie| tie.terms.len()));
        let in_ties = simplest.flat_map(|tie| &tie.terms).filter_map(|term| term.0.parameter());
        let stale = self.totals.iter().filter(|total| !total.holds(point));
        in_ties
            .chain(stale.flat_map(|stale| [stale.total, stale.machines]))
            .sorted()
            .dedup()
            .collect()
    }
}

/// The categories come first, so that numbers are found to follow from them.
fn columns(runs: &Runs, on_logs: bool) -> Vec<Column> {
    let varying = || runs.parameters.iter().enumerate().filter(|(_, parameter)| parameter.varies());
    let mut columns = vec![Column::One];
    for (position, parameter) in varying() {
        if columns.len() + parameter.categories.len() + runs.parameters.len() <= MOST_COLUMNS {
            columns.extend(
                (1..parameter.categories.len())
                    .map(|category| Column::Is { position, category: category as f64 }),
            );
        }
    }
    columns.extend(varying().filter(|(_, parameter)| parameter.is_numeric()).map(
        |(position, parameter)| {
            let is_log =
                on_logs && parameter.lowest > 0.0 && parameter.lowest.ln() < parameter.highest.ln();
            let [low, high] = [parameter.lowest, parameter.highest]
                .map(|end| if is_log { end.ln() } else { end });
            Column::Number { position, is_log, low, range: high - low }
        },
    ));
    columns
}

/// Finds the columns that depend on earlier ones, by Gram-Schmidt. Each orthonormal direction is stored with the
/// weights that express it as a sum of the original columns.
fn ties(runs: &Runs, columns: &[Column]) -> Vec<Tie> {
    let sample = &runs.groups[..runs.groups.len().min(SAMPLE)];
    let (mut directions, mut ties) = (Vec::<(DVector<f64>, DVector<f64>)>::new(), Vec::new());
    for (follower, column) in columns.iter().enumerate() {
        let mut rest = DVector::from_fn(sample.len(), |row, _| column.at(&sample[row].point));
        let mut weights =
            DVector::from_fn(columns.len(), |position, _| f64::from(position == follower));
        for (direction, parts) in &directions {
            let overlap = direction.dot(&rest);
            rest.axpy(-overlap, direction, 1.0);
            weights.axpy(-overlap, parts, 1.0);
        }
        if rest.amax() > KEPT {
            let length = rest.norm();
            directions.push((rest / length, weights / length));
        } else if sample.len() >= directions.len() + EVIDENCE {
            let terms = columns.iter().copied().zip(weights.iter().copied());
            let terms = terms.filter(|term| term.1.abs() > KEPT);
            ties.push(Tie { follower, terms: terms.collect(), worst_error: 0.0 });
        }
    }
    ties
}
