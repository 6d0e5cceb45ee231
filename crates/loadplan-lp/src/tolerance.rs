//! The tolerances that several checks share. All are relative, or apply to a scaled program.

/// How far an objective may be from the bound that proves it, as a share of the objective's terms (`Sum::size`).
pub(crate) const GAP: f64 = 1e-6;

/// The share by which the caller's numbers may be off through their own rounding.
pub(crate) const DATA_ROUNDING: f64 = 1e-9;

/// The error that an engine is asked to keep to, in a row or in a whole number.
pub(crate) const ENGINE_ERROR: f64 = 1e-9;

/// The share of a sum's terms that arithmetic in `f64` may leave where the sum should be 0.
pub(crate) const SUM_ROUNDING: f64 = 1e-13;

/// Sets the entries up to `share` of the largest to 0. A proof allows no absolute slack, so noise
/// must become exactly 0. The result is checked afterwards, so `share` may be a guess.
pub(crate) fn without_noise(vector: &[f64], share: f64) -> Vec<f64> {
    let noise = share * largest(vector);
    vector.iter().map(|&entry| if entry.abs() > noise { entry } else { 0.0 }).collect()
}

pub(crate) fn largest(numbers: &[f64]) -> f64 {
    numbers.iter().fold(0.0, |largest, number| largest.max(number.abs()))
}
