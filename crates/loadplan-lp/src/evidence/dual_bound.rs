//! The dual bound. It values each row's limit at that row's price, and puts each variable at
//! whichever of its bounds is cheapest for its reduced cost. Any prices give a valid bound, so
//! nothing here trusts an engine.

use super::prices::{reduced_costs, signed};
#[cfg(feature = "clarabel")]
use super::reprice::{Pinned, reprice};

use crate::implied;
use crate::limits::{Halt, Limits};
use crate::program::{Column, Program};
use crate::sum::Sum;
use crate::tolerance::{GAP, SUM_ROUNDING, without_noise};

/// Guesses at the share of the largest price below which a price is noise.
const NOISE_SHARES: [f64; 3] = [SUM_ROUNDING, 1e-8, 1.0];

#[derive(Clone, Copy)]
pub(crate) struct DualBound {
    pub value: f64,
    /// How far below the optimum rounding may leave the bound, even at the best prices.
    pub rounding: f64,
    /// The sum of the absolute values of the bound's terms.
    pub size: f64,
}

impl DualBound {
    const NONE: Self = Self { value: f64::NEG_INFINITY, rounding: 0.0, size: 0.0 };

    fn reaches(self, wanted: f64) -> bool {
        self.value + self.rounding >= wanted
    }

    pub fn or_higher(self, other: Self) -> Self {
        if other.value > self.value { other } else { self }
    }
}

/// The dual bound when the variables have the ranges in `columns`. The engine's `values` only say how large each
/// variable is likely to be, which matters where a reduced cost is mere rounding.
pub(crate) fn at(
    program: &Program,
    columns: &[Column],
    values: &[f64],
    prices: &[f64],
) -> DualBound {
    let limits =
        program.rows.iter().zip(prices).map(|(row, &price)| signed(row, price) * row.limit);
    let mut bound = Sum::of(limits);
    let (mut size_at_values, mut size_at_ends) = (bound.size, bound.size);
    for ((column, &value), reduced) in
        columns.iter().zip(values).zip(reduced_costs(program, prices))
    {
        let mut end = column.least_end(reduced.total());
        // A reduced cost that should be 0 keeps some rounding, which times an infinite bound would ruin the dual bound.
        // So such a variable is taken to stay near the engine's value.
        if reduced.total().abs() <= SUM_ROUNDING * reduced.size {
            let radius = value.abs().max(if column.integer { 1.0 } else { 0.0 });
            end = end.clamp(value - radius, value + radius);
        }
        bound.add(reduced.total() * end);
        size_at_values += reduced.size * value.abs();
        size_at_ends += reduced.size * end.abs();
    }
    let value = bound.total() - 2.0 * f64::EPSILON * size_at_ends;
    let rounding = 64.0 * f64::EPSILON * size_at_values;
    if value.is_finite() && rounding.is_finite() {
        DualBound { value, rounding, size: bound.size }
    } else {
        DualBound::NONE
    }
}

/// The best bound from these prices. Ever more costly corrections of the prices are tried until the bound reaches
/// `wanted`.
pub(crate) fn improved(
    program: &Program,
    values: &[f64],
    prices: &[f64],
    wanted: f64,
    limits: &Limits,
) -> Result<DualBound, Halt> {
    let mut best = at(program, &program.columns, values, prices);
    if best.reaches(wanted) {
        return Ok(best);
    }
    limits.check()?;
    // Either the best objective is above the cutoff, or the best values are within the bounds that the cutoff implies.
    // So a dual bound for those narrower ranges holds, once it is capped at the cutoff.
    let objective = Sum::of_objective(program, values);
    let cutoff = objective.total() + GAP * objective.size;
    let mut columns = program.columns.clone();
    if !implied::narrow(program, &mut columns, cutoff) {
        columns.clone_from(&program.columns);
    }
    let mut is_enough = |prices: &[f64]| {
        let bound = at(program, &columns, values, prices);
        best = best.or_higher(DualBound { value: bound.value.min(cutoff), ..bound });
        best.reaches(wanted)
    };
    if is_enough(prices)
        || NOISE_SHARES.iter().any(|&share| is_enough(&without_noise(prices, share)))
    {
        return Ok(best);
    }
    #[cfg(feature = "clarabel")]
    for pinned in [Pinned::Interior, Pinned::OpenEnded] {
        let mut prices = prices.to_vec();
        for _ in 0..3 {
            reprice(program, values, &mut prices, pinned, limits)?;
            if is_enough(&prices) {
                return Ok(best);
            }
        }
    }
    Ok(best)
}
