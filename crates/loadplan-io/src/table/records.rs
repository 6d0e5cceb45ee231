//! Text split into trimmed cells.

use std::io::{Read, Take};

use csv::{Reader, ReaderBuilder, StringRecord};

use crate::error::{Error, too_large};

pub(super) const MAX_LINE_BYTES: usize = 1 << 20;

/// A line is split into cells that take many times its bytes, so its length has to be bounded.
pub(crate) fn check_line_lengths(text: &str) -> Result<(), Error> {
    if text.as_bytes().split(|byte| b"\r\n".contains(byte)).any(|line| line.len() > MAX_LINE_BYTES)
    {
        let message = format!("a line is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20);
        return Err(too_large(message));
    }
    Ok(())
}

/// A cursor over the records of a text.
pub(super) struct Records<'a> {
    text: &'a str,
    separator: u8,
    reader: Reader<Take<&'a [u8]>>,
    untrimmed: StringRecord,
    /// The current record's cells.
    pub cells: StringRecord,
    /// The current record as written.
    pub written: &'a str,
    /// The text after the current record.
    pub rest: &'a str,
    /// Whether quoted line ends take the current record past the limit of a line. It may be cut.
    pub is_too_long: bool,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: u8) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes().take(0));
        let (untrimmed, cells) = Default::default();
        Self {
            text,
            separator,
            reader,
            untrimmed,
            cells,
            written: "",
            rest: text,
            is_too_long: false,
        }
    }

    /// The cells of the first record of `text`.
    pub fn first(text: &'a str, separator: u8) -> StringRecord {
        let mut records = Self::new(text, separator);
        records.advance();
        records.cells
    }

    /// Moves to the next record, if there is one.
    pub fn advance(&mut self) -> bool {
        let start = self.text.len() - self.rest.trim_start_matches(['\r', '\n']).len();
        // Cells take many times their text, so a record is not read far past the limit.
        let last = self.text.ceil_char_boundary(start + 2 * MAX_LINE_BYTES);
        let source = self.reader.get_mut();
        let buffered = self.text.len() - source.get_ref().len();
        source.set_limit(last.saturating_sub(buffered) as u64);
        // A flexible reader of valid text in memory has no way to fail.
        let found = self.reader.read_record(&mut self.untrimmed).unwrap_or(false);
        let end = self.reader.position().byte() as usize;
        (self.written, self.rest) = (&self.text[start.min(end)..end], &self.text[end..]);
        self.is_too_long = self.written.trim_end_matches(['\r', '\n']).len() > MAX_LINE_BYTES;
        self.trim_cells();
        found
    }

    /// Whether a stray quote has swallowed line ends, which `csv` allows in silence.
    pub fn has_open_quote(&self) -> bool {
        let mut rest = self.written;
        self.untrimmed.iter().filter(|cell| cell.contains(['\r', '\n'])).any(|cell| {
            // Padding may stand inside the closing quote or after it.
            let opened = format!("\"{}", cell.trim_end().replace('"', "\"\""));
            let mut ends = rest.match_indices(&opened).map(|(start, _)| start + opened.len());
            let closed = ends.find_map(|end| rest[end..].trim_start().strip_prefix('"'));
            rest = closed.unwrap_or_default();
            closed.is_none()
        })
    }

    fn trim_cells(&mut self) {
        self.cells.clear();
        // A run of spaces is one separator.
        let mut pieces =
            self.untrimmed.iter().filter(|piece| self.separator != b' ' || !piece.is_empty());
        while let Some(piece) = pieces.next() {
            // `csv` takes a quote after padding for plain text, and splits inside it.
            let padded = piece.starts_with(char::is_whitespace);
            let Some(opened) = piece.trim_start().strip_prefix('"').filter(|_| padded) else {
                // Fixed-width exports pad with NUL.
                self.cells.push_field(piece.trim_matches(|c: char| c.is_whitespace() || c == '\0'));
                continue;
            };
            let mut cell = opened.to_owned();
            while !cell.trim_end().ends_with('"') {
                let Some(piece) = pieces.next() else { break };
                cell.push(self.separator.into());
                cell.push_str(piece);
            }
            let cell = cell.trim();
            self.cells
                .push_field(cell.strip_suffix('"').unwrap_or(cell).replace("\"\"", "\"").trim());
        }
    }
}

/// Each line of `text` that is not blank, with all that follows it.
pub(super) fn line_starts(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    text.split_inclusive(['\r', '\n']).filter_map(move |line| {
        let from_here = rest;
        rest = &rest[line.len()..];
        line.contains(char::is_alphanumeric).then_some(from_here)
    })
}

/// The line of `text` on which its last `remaining` bytes start, under any kind of line end.
pub(super) fn line_number(text: &str, remaining: usize) -> usize {
    let before = &text[..text.len() - remaining];
    1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count()
}
