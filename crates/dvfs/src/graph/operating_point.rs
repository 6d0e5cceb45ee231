use std::fmt::{self, Display};

use loadplan_core::solver::Figure;

/// A frequency, and the power drawn while running at it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct OperatingPoint {
    pub(crate) hertz: f64,
    pub(crate) watts: f64,
}

impl OperatingPoint {
    /// Cycles per second.
    pub fn hertz(&self) -> f64 {
        self.hertz
    }

    /// The whole power, not only that above idling.
    pub fn watts(&self) -> f64 {
        self.watts
    }
}

/// Prints the frequency alone, which is how a [`Plan::timeline`](crate::Plan::timeline) names it.
impl Display for OperatingPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.hertz {
            1e6.. => write!(f, "{:.9} MHz", Figure(self.hertz / 1e6)),
            _ => write!(f, "{:.9} Hz", Figure(self.hertz)),
        }
    }
}

/// The item whose frequency is nearest to `hertz`. The items rise in frequency.
pub(crate) fn nearest<T: Copy>(items: &[T], hertz: f64, hertz_of: impl Fn(&T) -> f64) -> Option<T> {
    let first_above = items.partition_point(|item| hertz_of(item) < hertz);
    let distance = |item: &T| (hertz_of(item) - hertz).abs();
    let either_side = items[first_above.saturating_sub(1)..].iter().copied().take(2);
    either_side.min_by(|a, b| distance(a).total_cmp(&distance(b)))
}
