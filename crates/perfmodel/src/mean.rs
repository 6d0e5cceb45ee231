/// The mean, or 0 if there are no values. It is exact for equal values, so that a constant has no spread.
pub(crate) fn mean(mut values: impl Iterator<Item = f64>) -> f64 {
    let first = values.next().unwrap_or(0.0);
    let (sum, count) =
        values.fold((0.0, 1.0), |(sum, count), value| (sum + (value - first), count + 1.0));
    first + sum / count
}

/// A spread below this share of the values is only rounding.
pub(crate) const ROUNDING: f64 = 1e-12;
