//! Runtimes and sizes.

use std::ops::RangeInclusive;

use serde_json::Value;

use crate::error::excerpt;

/// For a runtime or size above 0. Cycles and sums of bytes then stay within what a graph takes.
const ALLOWED: RangeInclusive<f64> = 1e-50..=1e50;

/// A runtime or a size, or what is wrong with it.
pub(super) fn amount(field: &str, value: Option<&Value>) -> Result<f64, String> {
    let number =
        value.and_then(Value::as_f64).filter(|number| *number == 0.0 || ALLOWED.contains(number));
    let quotes = if value.is_some_and(Value::is_string) { ", without quotes" } else { "" };
    number.ok_or_else(|| {
        format!("`{field}` is {}; give 0, or a number from 1e-50 to 1e50{quotes}", shown(value))
    })
}

/// A value, for a message.
pub(super) fn shown(value: Option<&Value>) -> String {
    value.map_or("missing".into(), |value| excerpt(&value.to_string()))
}
