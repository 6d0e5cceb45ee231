/// What it costs to pair two values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cost {
    /// Their squared difference. The distance is the root of the sum.
    #[default]
    Squared,
    /// Their absolute difference, as in (7-1) of Rizvandi 2013. The distance is the sum.
    Absolute,
}

impl Cost {
    #[inline(always)]
    pub(super) fn of(self, difference: f64) -> f64 {
        match self {
            Self::Squared => difference * difference,
            Self::Absolute => difference.abs(),
        }
    }

    pub(super) fn distance(self, total: f64) -> f64 {
        match self {
            Self::Squared => total.sqrt(),
            Self::Absolute => total,
        }
    }
}

/// The lesser of two numbers in one instruction, where `f64::min` takes several to handle NaN.
#[inline(always)]
pub(super) fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}
