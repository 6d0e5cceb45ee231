//! JSON, with faults in the reader's own terms.

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::error::Category;

use crate::error::excerpt;
use crate::{Error, ErrorKind};

/// For a runtime or size above 0. Cycles and sums of bytes then stay within what a graph takes.
const ALLOWED: RangeInclusive<f64> = 1e-50..=1e50;

pub(super) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| {
        let (line, column, whole) = (error.line(), error.column(), error.to_string());
        let cause = excerpt(whole.rsplit_once(" at line ").map_or(&whole, |(cause, _)| cause));
        // serde names no field, and a file may be one long line, so show what leads to the fault.
        let before = text.split('\n').nth(line.saturating_sub(1)).unwrap_or_default();
        let before = &before[..before.ceil_char_boundary(column)];
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(60))..];
        let place = format!("at column {column} (`{}`)", excerpt(before.trim()));
        let message = match error.classify() {
            Category::Eof if text.trim().is_empty() => "the file is empty".into(),
            Category::Eof => "the file is cut short, or a bracket or quote does not close".into(),
            Category::Syntax
                if text.ends_with(before) && before.ends_with(['.', 'e', 'E', '-', '+']) =>
            {
                "the file is cut short".into()
            }
            Category::Data => format!("this is not WfFormat {place}: {cause}"),
            _ => format!("this is not JSON {place}: {cause}"),
        };
        Error::new(ErrorKind::Format, message).on_line(line)
    })
}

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
