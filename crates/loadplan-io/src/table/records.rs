//! Text split into trimmed cells.

use csv::{Reader, ReaderBuilder, StringRecord};

/// A cursor over the records of a text.
pub(super) struct Records<'a> {
    text: &'a str,
    separator: u8,
    reader: Reader<&'a [u8]>,
    untrimmed: StringRecord,
    /// The current record's cells.
    pub cells: StringRecord,
    /// The current record as written.
    pub written: &'a str,
    /// The text after the current record.
    pub rest: &'a str,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, separator: u8) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(separator)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let (untrimmed, cells) = Default::default();
        Self { text, separator, reader, untrimmed, cells, written: "", rest: text }
    }

    /// The cells of the first record of `text`.
    pub fn first(text: &'a str, separator: u8) -> StringRecord {
        let mut records = Self::new(text, separator);
        records.advance();
        records.cells
    }

    /// Moves to the next record, if there is one.
    pub fn advance(&mut self) -> bool {
        // A flexible reader of valid text in memory has no way to fail.
        let found = self.reader.read_record(&mut self.untrimmed).unwrap_or(false);
        let start = self.text.len() - self.rest.len();
        let end = self.reader.position().byte() as usize;
        self.written = self.text[start..end].trim_start_matches(['\r', '\n']);
        self.rest = &self.text[end..];
        self.trim_cells();
        found
    }

    /// Whether a stray quote has swallowed line ends, which `csv` allows in silence.
    pub fn has_open_quote(&self) -> bool {
        self.untrimmed.iter().filter(|cell| cell.contains(['\r', '\n'])).any(|cell| {
            !self.written.contains(&format!("\"{}\"", cell.trim_end().replace('"', "\"\"")))
                && !self.written.contains(&format!("\"{}\"", cell.replace('"', "\"\"")))
        })
    }

    fn trim_cells(&mut self) {
        self.cells.clear();
        let mut pieces = self.untrimmed.iter();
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
