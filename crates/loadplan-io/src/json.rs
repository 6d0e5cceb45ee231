//! JSON, with faults in the reader's own terms.

use serde::de::DeserializeOwned;
use serde_json::error::Category;

use crate::error::excerpt;
use crate::{Error, ErrorKind};

/// `format` names what the text should be.
pub(crate) fn parse<T: DeserializeOwned>(text: &str, format: &str) -> Result<T, Error> {
    serde_json::from_str(text).map_err(|error| {
        let (line, column, whole) = (error.line(), error.column(), error.to_string());
        let cause = whole.rsplit_once(" at line ").map_or(&*whole, |(cause, _)| cause);
        let cause = &cause[..cause.floor_char_boundary(400)];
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
            Category::Data => format!("this is not {format} {place}: {cause}"),
            _ => format!("this is not JSON {place}: {cause}"),
        };
        Error::new(ErrorKind::Format, message).on_line(line)
    })
}
