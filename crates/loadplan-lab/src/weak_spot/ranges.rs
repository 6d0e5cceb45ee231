//! The values that a number may take.

use std::collections::BTreeMap;

use itertools::Itertools;
use loadplan_core::solver::guard;
use loadplan_core::{InputError, RELATIVE_TOLERANCE};

use super::tuning::{LEAST_SPAN, WIDEST_SPAN};
use crate::problem::UNNAMED;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range {
    pub low: f64,
    pub high: f64,
}

/// By the name of a number. `None` leaves the numbers of that name as they are.
pub(super) type Ranges = BTreeMap<String, Option<Range>>;

impl Range {
    /// The range of a number that shares none with others. `None` for a 0, which stays 0.
    pub fn around(value: f64) -> Option<Self> {
        let ends = [value / WIDEST_SPAN.sqrt(), value * WIDEST_SPAN.sqrt()];
        let (low, high) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
        (value != 0.0 && value.is_finite()).then_some(Self { low, high })
    }

    /// About the span of these positive values, with ends of one digit.
    fn spanning(least: f64, most: f64) -> Self {
        let widening = (LEAST_SPAN * least / most).sqrt().max(1.0);
        let high = to_digits(most * widening, 1, f64::ceil);
        let low = to_digits((least / widening).max(high / WIDEST_SPAN), 1, f64::floor);
        Self { low, high }
    }

    /// A problem may work a number out again from others, so rounding is allowed for.
    pub fn contains(self, value: f64) -> bool {
        (value - value.clamp(self.low, self.high)).abs() <= RELATIVE_TOLERANCE * value.abs()
    }

    /// The nearest value in the range that is an end or has few digits. Searching only among such values keeps the result
    /// readable, and keeps it from resting on a difference in the last bit.
    pub fn nearest(self, value: f64) -> f64 {
        let relative_width = (self.high - self.low) / self.high.abs();
        let digits = if relative_width > 0.5 { 2 } else { 4 };
        to_digits(value, digits, f64::round).clamp(self.low, self.high)
    }
}

/// Rounds to this many significant digits. It uses no logarithm, since that differs between platforms.
pub(super) fn to_digits(value: f64, digits: usize, round: fn(f64) -> f64) -> f64 {
    // Printing first removes the error of binary fractions, which would make 0.3 round down to 0.2.
    let text = format!("{value:.12e}");
    let rounded = text.split_once('e').and_then(|(mantissa, exponent)| {
        let shift = digits as i32 - 1;
        let whole = round(format!("{mantissa}e{shift}").parse().ok()?);
        format!("{whole}e{}", exponent.parse::<i32>().ok()? - shift).parse().ok()
    });
    rounded.unwrap_or(value)
}

/// The ranges that the user has `given`, and for every other name one that spans its `samples`. Numbers without a
/// name get none, and nor does a name with a negative or infinite sample.
pub(super) fn with_defaults(
    given: &Ranges,
    samples: &[(&'static str, f64)],
) -> Result<Ranges, InputError> {
    let values_by_name: BTreeMap<_, _> =
        samples.iter().copied().into_group_map().into_iter().collect();
    for (name, range) in given {
        if !values_by_name.contains_key(name.as_str()) {
            let remedy = format!("give one of {}", values_by_name.keys().format(", "));
            return Err(InputError::new("name", format!("{name:?}"), remedy));
        }
        if let Some(Range { low, high }) = *range {
            let field = format!("the range of {name}");
            if guard::non_negative(&field, low, "number")?
                > guard::non_negative(&field, high, "number")?
            {
                let value = format!("{low}..={high}");
                return Err(InputError::new(field, value, "give the lower end first"));
            }
        }
    }
    let default = |(name, values): (&str, Vec<f64>)| {
        let ends = values.into_iter().filter(|&value| value > 0.0).minmax().into_option();
        (name.to_owned(), ends.map(|(least, most)| Range::spanning(least, most)))
    };
    let shares_a_range = |(name, values): &(&str, Vec<f64>)| {
        *name != UNNAMED && values.iter().all(|value| (0.0..f64::INFINITY).contains(value))
    };
    let defaults = values_by_name.into_iter().filter(shares_a_range).map(default);
    Ok(defaults.chain(given.clone()).collect())
}
