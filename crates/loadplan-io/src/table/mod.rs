//! The one reader of delimited tables. It settles layout and notation; callers give columns a
//! meaning. Columns go by position, so names may repeat.

mod header;
mod label;
mod number;
mod records;
mod totals;
pub(crate) mod unit;

use csv::StringRecord;

use crate::error::excerpt;
use crate::{Error, ErrorKind};
pub(crate) use label::Label;
use number::{Notation, is_number};
use records::{Records, line_number, line_starts};
pub(crate) use totals::Totals;

const MAX_LINE_BYTES: usize = 1 << 20;

/// As many as a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;

pub(crate) const MAX_ROWS: usize = 10_000_000;

/// A line is split into cells that take many times its bytes, so its length has to be bounded.
pub(crate) fn check_line_lengths(text: &str) -> Result<(), Error> {
    if text.as_bytes().split(|byte| b"\r\n".contains(byte)).any(|line| line.len() > MAX_LINE_BYTES)
    {
        let message = format!("a line is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20);
        return Err(Error::new(ErrorKind::TooLarge, message));
    }
    Ok(())
}

pub(crate) struct Table<'a> {
    text: &'a str,
    from_header: &'a str,
    separator: u8,
    names: StringRecord,
    max_rows: usize,
    /// What the rows are, in the plural.
    row_kind: &'static str,
}

impl<'a> Table<'a> {
    /// Finds the header by the names that `is_known` accepts. `wanted` describes them in an error.
    pub fn new(
        text: &'a str,
        is_known: impl Fn(&str) -> bool,
        wanted: &str,
    ) -> Result<Self, Error> {
        let text = text.trim_start_matches('\u{feff}');
        check_line_lengths(text)?;
        let Some(header) = header::find(text, is_known) else {
            let found = match line_starts(text).next().and_then(|rest| rest.lines().next()) {
                Some(line) => {
                    format!("no header was found in the text that starts {:?}", excerpt(line))
                }
                None => "the table is empty".into(),
            };
            let message = format!(
                "{found}; give a header with {wanted}, and commas, semicolons, tabs or `|` between columns"
            );
            return Err(Error::new(ErrorKind::Format, message));
        };
        if let Some(offset) = header.stray_row {
            let message = "this looks like data above the header; move it, or start it with `# `";
            let line = line_number(text, text.len() - offset);
            return Err(Error::new(ErrorKind::Format, message).on_line(line));
        }
        let (from_header, separator) = (&text[header.offset..], header.separator);
        let names = Records::first(from_header, separator);
        let table =
            Self { text, from_header, separator, names, max_rows: MAX_ROWS, row_kind: "rows" };
        if table.names.len() > MAX_COLUMNS {
            let message =
                format!("{} columns are past the limit of {MAX_COLUMNS}", table.names.len());
            return Err(table.error(ErrorKind::TooLarge, message));
        }
        Ok(table)
    }

    /// Lowers the limit on rows of data, which the first pass over the table enforces.
    pub fn with_max_rows(self, max_rows: usize, row_kind: &'static str) -> Self {
        Self { max_rows, row_kind, ..self }
    }

    /// The columns' names as written.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter()
    }

    /// A column's name, for a message.
    pub fn name(&self, column: usize) -> String {
        format!("`{}`", excerpt(self.names.get(column).unwrap_or_default()))
    }

    /// An error on the header's line.
    pub fn error(&self, kind: ErrorKind, message: String) -> Error {
        Error::new(kind, message).on_line(line_number(self.text, self.from_header.len()))
    }

    /// Visits the rows of data. The cells of the `numeric` columns settle what 1,234 means.
    pub fn for_each_row(
        &self,
        numeric: &[usize],
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut notation = Notation::new(self.separator);
        // A row may leave off notes at its end, but not numbers: a gap could be anywhere.
        let mut fewest_cells = 0;
        self.scan(&Notation::default(), |row| {
            numeric.iter().for_each(|&column| notation.learn(row.text(column)));
            let last_number = (fewest_cells..row.cells.len()).rfind(|&i| is_number(row.text(i)));
            fewest_cells = last_number.map_or(fewest_cells, |column| column + 1);
            Ok(())
        })?;
        let last_named = (0..self.names.len()).rfind(|&column| !self.names[column].is_empty());
        let (named, widest) = (last_named.map_or(0, |column| column + 1), self.names.len());
        self.scan(&notation, |row| {
            let cells = row.cells.len();
            let remedy = if cells < fewest_cells.min(named) {
                "fill it in, or start a comment with `# `"
            } else if cells > widest || row.cells.iter().skip(named).any(|cell| !cell.is_empty()) {
                "name every column, and put quotes around a value that holds the separator"
            } else {
                return visit(row);
            };
            let written = excerpt(row.written.trim());
            let message = format!(
                "the header names {named} columns, but the row {written:?} has {cells}; {remedy}"
            );
            Err(row.error(ErrorKind::Format, message))
        })
    }

    fn scan(
        &self,
        notation: &Notation,
        mut visit: impl FnMut(&Row<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let mut records = Records::new(self.from_header, self.separator);
        let mut rows = 0;
        while records.advance() {
            let Records { cells, written, rest, .. } = &records;
            let row = Row { table: self, notation, cells, written, after: rest.len() };
            if records.has_open_quote() {
                let message = "a quote opens here and does not close; close it or remove it";
                return Err(row.error(ErrorKind::Format, message));
            }
            if records.is_too_long {
                let message =
                    format!("the row is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20);
                return Err(row.error(ErrorKind::TooLarge, message));
            }
            let is_blank = !written.contains(char::is_alphanumeric);
            // Joined files repeat their header.
            if !is_blank && *cells != self.names && !row.is_comment()? {
                rows += 1;
                if rows > self.max_rows {
                    let message = format!(
                        "this row is past the limit of {} {}",
                        self.max_rows, self.row_kind
                    );
                    return Err(row.error(ErrorKind::TooLarge, message));
                }
                visit(&row)?;
            }
        }
        Ok(())
    }
}

pub(crate) struct Row<'a> {
    table: &'a Table<'a>,
    notation: &'a Notation,
    cells: &'a StringRecord,
    written: &'a str,
    /// The bytes that follow the row. Lines are counted only for an error.
    after: usize,
}

impl Row<'_> {
    /// The trimmed cell; empty if the row ends before it.
    pub fn text(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    /// How many cells are written. A row can be far shorter than the header.
    pub fn width(&self) -> usize {
        self.cells.len()
    }

    pub fn is_number(&self, column: usize) -> bool {
        is_number(self.text(column))
    }

    /// The cell as a finite number.
    pub fn number(&self, column: usize) -> Result<f64, Error> {
        self.number_or_remedy(column).map_err(|remedy| self.refuse(column, &remedy))
    }

    /// The cell as a finite number, or what to write instead.
    pub fn number_or_remedy(&self, column: usize) -> Result<f64, String> {
        self.notation.read(self.text(column))
    }

    /// An error that quotes a cell and its column as they are written.
    pub fn refuse(&self, column: usize, remedy: &str) -> Error {
        let value = match self.text(column) {
            "" => "empty".into(),
            text => format!("{:?}", excerpt(text)),
        };
        self.error(ErrorKind::Value, format!("{} is {value}; {remedy}", self.table.name(column)))
    }

    /// An error on this row's line.
    pub fn error(&self, kind: ErrorKind, message: impl std::fmt::Display) -> Error {
        Error::new(kind, message).on_line(line_number(self.table.text, self.remaining()))
    }

    fn remaining(&self) -> usize {
        self.written.len() + self.after
    }

    /// `#` also starts names (#1) and spreadsheet errors (#N/A), which must not vanish.
    fn is_comment(&self) -> Result<bool, Error> {
        let Some(comment) = self.written.trim_start().strip_prefix('#') else { return Ok(false) };
        let is_prose = comment.contains(char::is_lowercase) && !self.cells.iter().any(is_number);
        if is_prose || comment.starts_with([' ', '#']) {
            return Ok(true);
        }
        let message = format!(
            "{:?} may start a comment or be a value; put a space after `#`, or quotes around the value",
            excerpt(self.text(0))
        );
        Err(self.error(ErrorKind::Format, message))
    }
}
