//! Checks on numbers. Each states what it accepts, so that NaN fails.

use std::ops::RangeInclusive;

use super::Figure;
use crate::InputError;

/// The least size of an accepted number other than 0. Solvers multiply up to four inputs and sum
/// over millions of terms; from here to [`LARGEST`] that neither overflows nor underflows.
pub const SMALLEST: f64 = 1e-60;
/// The largest size of an accepted number.
pub const LARGEST: f64 = 1e60;

/// Accepts a finite number above 0. `noun` says what it is, such as "time".
pub fn positive(field: &str, value: f64, noun: &str) -> Result<f64, InputError> {
    if value.is_finite() && value > 0.0 {
        in_range(field, value)
    } else {
        Err(refuse(field, value, format!("give a finite {noun} above 0")))
    }
}

/// Accepts 0, or what [`positive`] accepts.
pub fn non_negative(field: &str, value: f64, noun: &str) -> Result<f64, InputError> {
    if value == 0.0 {
        // Not `value`, since -0.0 sorts apart from 0.0.
        Ok(0.0)
    } else if value.is_finite() && value > 0.0 {
        in_range(field, value)
    } else {
        Err(refuse(field, value, format!("give a finite {noun} of 0 or more")))
    }
}

/// Accepts what [`non_negative`] accepts, with either sign.
pub fn finite(field: &str, value: f64) -> Result<f64, InputError> {
    if bounded(field, value)? == 0.0 { Ok(0.0) } else { in_range(field, value) }
}

/// Accepts a number of either sign that is not too large, however small it is.
pub fn bounded(field: &str, value: f64) -> Result<f64, InputError> {
    match value.abs() {
        ..=LARGEST => Ok(value),
        size if size.is_finite() => in_range(field, value),
        _ => Err(refuse(field, value, "give a finite number")),
    }
}

/// Accepts a number strictly between 0 and 1.
pub fn proper_fraction(field: &str, value: f64) -> Result<f64, InputError> {
    if value > 0.0 && value < 1.0 {
        Ok(value)
    } else {
        Err(refuse(field, value, "give a number above 0 and below 1"))
    }
}

/// Accepts a number from 0 to 1.
pub fn probability(field: &str, value: f64) -> Result<f64, InputError> {
    if (0.0..=1.0).contains(&value) {
        Ok(value)
    } else {
        Err(refuse(field, value, "give a probability from 0 to 1"))
    }
}

/// Accepts a whole number within `allowed`.
pub fn count(field: &str, value: usize, allowed: RangeInclusive<usize>) -> Result<(), InputError> {
    let remedy = match allowed.into_inner() {
        (least, _) if value < least => format!("give at least {least}"),
        (_, most) if value > most => format!("give at most {most}"),
        _ => return Ok(()),
    };
    Err(InputError::new(field, value, remedy))
}

/// Accepts a list of 1 to `most` workers.
pub fn worker_count(count: usize, most: usize) -> Result<(), InputError> {
    let (value, remedy) = match count {
        0 => ("empty".to_owned(), "give at least one worker".to_owned()),
        _ if count > most => (format!("a list of {count}"), format!("give at most {most} workers")),
        _ => return Ok(()),
    };
    Err(InputError::new("workers", value, remedy))
}

/// Accepts the version of a stored value, from 1 to `newest`.
pub fn version(stored: u32, newest: u32) -> Result<(), InputError> {
    if (1..=newest).contains(&stored) {
        return Ok(());
    }
    let remedy = format!("this release reads formats up to version {newest}, so update loadplan");
    Err(InputError::new("version", stored, remedy))
}

/// An error that quotes `value` in full.
pub fn refuse(field: &str, value: f64, remedy: impl Into<String>) -> InputError {
    InputError::new(field, Figure(value).exact(), remedy)
}

fn in_range(field: &str, value: f64) -> Result<f64, InputError> {
    if (SMALLEST..=LARGEST).contains(&value.abs()) {
        return Ok(value);
    }
    let remedy = format!("choose units that bring it between {SMALLEST:e} and {LARGEST:e}");
    Err(refuse(field, value, remedy))
}
