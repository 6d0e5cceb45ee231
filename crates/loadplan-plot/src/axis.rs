//! An axis turns values into positions, and chooses round values for its ticks.

use std::ops::Range;

use loadplan_core::InputError;
use loadplan_core::solver::Figure;

use crate::text::Label;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Scale {
    #[default]
    Linear,
    Log,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Axis {
    scale: Scale,
    low: f64,
    high: f64,
}

pub(crate) struct Tick {
    /// From 0 at the axis' low end to 1 at its high end.
    pub share: f64,
    pub label: Label,
}

/// Values closer than this share of their size differ by rounding only.
const ROUNDING_SHARE: f64 = 1e-13;
/// On a narrower axis, the step between ticks would lose digits.
const NARROWEST: f64 = 1e-305;
/// Below this ratio between its ends, a logarithmic axis is as good as linear, and taking logarithms
/// would only lose digits.
const LEAST_LOG_RATIO: f64 = 1.000_001;
/// How many lengths of the axis a value may lie beyond its ends, so that clipping cannot overflow.
const FARTHEST_SHARE: f64 = 1e12;
const SMALLEST_POSITIVE: f64 = f64::from_bits(1);

impl Axis {
    /// An axis from `low` to `high`, widened if they are equal. Both are finite.
    pub fn new(scale: Scale, low: f64, high: f64) -> Self {
        let size = low.abs().max(high.abs());
        if high - low > (size * ROUNDING_SHARE).max(NARROWEST) {
            return Self { scale, low, high };
        }
        match scale {
            Scale::Linear if size <= NARROWEST * 10.0 => Self { scale, low: 0.0, high: 1.0 },
            Scale::Linear => Self::clamped(scale, low - size / 10.0, high + size / 10.0),
            Scale::Log => Self::clamped(scale, low / 10.0, high * 10.0),
        }
    }

    /// An axis over a range that the user has given as `field`.
    pub fn over(scale: Scale, field: &str, range: &Range<f64>) -> Result<Self, InputError> {
        let Range { start, end } = *range;
        let remedy = match scale {
            _ if !(start.is_finite() && end.is_finite() && start < end) => {
                "give finite ends, the lower one first"
            }
            Scale::Log if start <= 0.0 => "start above 0, or use a linear axis",
            _ => return Ok(Self::new(scale, start, end)),
        };
        let value = format!("{}..{}", Figure(start).exact(), Figure(end).exact());
        Err(InputError::new(field, value, remedy))
    }

    pub fn contains(self, value: f64) -> bool {
        (self.low..=self.high).contains(&value)
    }

    /// Whether any of the stretch from `start` up to `end` is on the axis.
    pub fn meets(self, start: f64, end: f64) -> bool {
        start < self.high && end > self.low
    }

    /// An axis that holds `values` with a margin. The margin does not cross 0.
    pub fn around(scale: Scale, values: impl Iterator<Item = f64>) -> Self {
        const MARGIN: f64 = 0.04;
        let extent = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        let (low, high) =
            extent.unwrap_or(if scale == Scale::Log { (1.0, 10.0) } else { (0.0, 1.0) });
        let Self { low, high, .. } = Self::new(scale, low, high);
        if scale == Scale::Log {
            let factor = ((high.ln() - low.ln()) * MARGIN).exp();
            return Self::clamped(scale, low / factor, high * factor);
        }
        let margin = high * MARGIN - low * MARGIN;
        let floor = if low >= 0.0 { 0.0 } else { f64::MIN };
        Self::clamped(scale, (low - margin).max(floor), high + margin)
    }

    fn clamped(scale: Scale, low: f64, high: f64) -> Self {
        let least = if scale == Scale::Log { SMALLEST_POSITIVE } else { f64::MIN };
        Self { scale, low: low.max(least), high: high.min(f64::MAX) }
    }

    /// Where `value` lies, from 0 at the low end to 1 at the high end.
    pub fn share(self, value: f64) -> f64 {
        self.unclamped_share(value).clamp(0.0, 1.0)
    }

    /// As [`share`](Self::share), but below 0 or above 1 for a value that is off the axis.
    pub fn unclamped_share(self, value: f64) -> f64 {
        let Self { scale, low, high } = self;
        let share = match scale {
            Scale::Log if high / low > LEAST_LOG_RATIO => {
                (value.ln() - low.ln()) / (high.ln() - low.ln())
            }
            // Halved, so that no difference overflows.
            _ => (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0),
        };
        if self.contains(value) {
            share.clamp(0.0, 1.0)
        } else {
            share.clamp(-FARTHEST_SHARE, FARTHEST_SHARE)
        }
    }

    /// Round values on an axis `length` pixels long, as many as leave each label its `room`.
    pub fn ticks(self, length: f64, room: impl Fn(&Label) -> f64) -> Vec<Tick> {
        let fits = |ticks: &Vec<Tick>| {
            ticks.windows(2).all(|pair| {
                let needed = room(&pair[0].label).max(room(&pair[1].label));
                (pair[1].share - pair[0].share) * length >= needed
            })
        };
        (1..=10)
            .rev()
            .map(|most| self.labelled(&self.round_values(most)))
            .find(fits)
            .unwrap_or_default()
    }

    /// Round values that cut the axis into about `most` parts, or fewer.
    fn round_values(self, most: i32) -> Vec<f64> {
        let (low, high) = (self.low.log10(), self.high.log10());
        let mut values: Vec<f64> = if self.scale == Scale::Log && high - low >= 0.9 {
            let stride = ((high - low) / f64::from(most)).ceil() as i32;
            let digits: &[i64] =
                if (high - low) * 3.0 <= f64::from(most) { &[1, 2, 5] } else { &[1] };
            (low.floor() as i32..=high.ceil() as i32)
                .filter(|exponent| exponent % stride == 0)
                .flat_map(|exponent| digits.iter().map(move |&digit| decimal(digit, exponent)))
                .collect()
        } else {
            let least_step = (self.high / 2.0 - self.low / 2.0) / f64::from(most) * 2.0;
            let least_step = least_step.clamp(SMALLEST_POSITIVE * 10.0, 1e308);
            let exponent = least_step.log10().floor() as i32;
            let digit = [1, 2, 5]
                .into_iter()
                .find(|&digit| decimal(digit, exponent) >= least_step)
                .unwrap_or(10);
            let step = decimal(digit, exponent);
            ((self.low / step).floor() as i64..=(self.high / step).ceil() as i64)
                .map(|multiple| decimal(multiple * digit, exponent))
                .collect()
        };
        values.retain(|value| self.contains(*value));
        values
    }

    /// Ticks for these values, whose labels all use the same notation.
    fn labelled(self, values: &[f64]) -> Vec<Tick> {
        let plain = values.iter().all(|&value| !Figure(value).exact().contains('e'));
        let decimals =
            |value: &f64| value.to_string().split_once('.').map_or(0, |parts| parts.1.len());
        let shared_decimals = values.iter().map(decimals).max().unwrap_or(0);
        let tick = |&value: &f64| {
            let text = match self.scale {
                _ if value == 0.0 => "0".to_owned(),
                Scale::Linear if plain => format!("{value:.shared_decimals$}"),
                Scale::Log if plain => value.to_string(),
                _ => format!("{value:e}").trim_end_matches("e0").to_owned(),
            };
            Tick { share: self.share(value), label: Label::new(&text, f64::INFINITY) }
        };
        values.iter().map(tick).collect()
    }
}

/// The number nearest to `digits` × 10^`exponent`. A product would print as 0.30000000000000004.
fn decimal(digits: i64, exponent: i32) -> f64 {
    format!("{digits}e{exponent}").parse().expect("two integers around `e` make a number")
}
