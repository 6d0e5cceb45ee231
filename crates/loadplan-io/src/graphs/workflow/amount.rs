//! Runtimes and sizes. They are parsed late, so that an error can name their task.

use std::ops::RangeInclusive;

use crate::error::excerpt;
use crate::json::Unparsed;

/// For a runtime or size above 0. Cycles and sums of bytes then stay within what a graph takes.
const ALLOWED: RangeInclusive<f64> = 1e-50..=1e50;

/// A runtime or a size, or what is wrong with it.
pub(super) fn amount(field: &str, value: Option<Unparsed<'_>>) -> Result<f64, String> {
    let text = value.map_or("", |value| value.get());
    let number = text.parse().ok().filter(|number| *number == 0.0 || ALLOWED.contains(number));
    let quotes = if text.starts_with('"') { ", without quotes" } else { "" };
    number.ok_or_else(|| {
        format!("`{field}` is {}; give 0, or a number from 1e-50 to 1e50{quotes}", shown(value))
    })
}

/// An entry may repeat, but not with another number.
pub(super) fn agree(field: &str, earlier: Option<f64>, value: f64) -> Result<(), String> {
    match earlier.filter(|&earlier| earlier != value) {
        Some(earlier) => Err(format!("`{field}` is both {earlier:?} and {value:?}; keep one")),
        None => Ok(()),
    }
}

/// A value, for a message.
pub(super) fn shown(value: Option<Unparsed<'_>>) -> String {
    value.map_or("missing".into(), |value| excerpt(value.get()))
}
