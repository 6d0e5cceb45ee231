//! The rows of a table, below its header. Columns go by position, so names may repeat.

use std::collections::{BTreeMap, BTreeSet};

use csv::StringRecord;

use super::cells::Amount;
use super::header;
use super::heading::lists;
use super::number::{Notation, is_number};
use super::records::{MAX_LINE_BYTES, Records, check_line_lengths, line_number, line_starts};
use crate::error::{Error, ErrorKind, check_limit, excerpt, malformed};

/// As many as a spreadsheet has.
const MAX_COLUMNS: usize = 16_384;

/// A label that starts or ends with one of these marks a row of totals.
const TOTALS: &str =
    "total totals subtotal summe gesamt totale totaal razem yhteensä итого 合计 合計";

/// These words mark a row of totals only as the whole label, since they are common in names.
const SUMMARIES: &str = "sum average avg mean median overall";

/// What people and R write in a cell that does not apply.
const PLACEHOLDERS: &str = "- – — n/a na";

/// "none" is not among these, since it could as well mean a limit of 0.
const NO_LIMIT: [&str; 6] = ["unlimited", "no limit", "inf", "infinite", "infinity", "∞"];

/// The most rows of data, and what they are in the plural.
#[derive(Clone, Copy)]
pub(crate) struct RowLimit(pub usize, pub &'static str);

pub(crate) const MAX_ROWS: RowLimit = RowLimit(10_000_000, "rows");

pub(crate) struct Table<'a> {
    text: &'a str,
    from_header: &'a str,
    separator: u8,
    names: StringRecord,
    limit: RowLimit,
    /// For some columns, the values of which a row needs one in order to be read.
    allowed: BTreeMap<usize, Vec<&'a str>>,
}

impl<'a> Table<'a> {
    /// Finds the header by the names that `is_known` accepts. `wanted` describes them in an error.
    pub fn new(
        text: &'a str,
        is_known: impl Fn(&str) -> bool,
        wanted: &str,
        limit: RowLimit,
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
                "{found}; give a header with {wanted}, or say what its columns are with `Columns::with`"
            );
            return Err(malformed(message));
        };
        if let Some(offset) = header.stray_row {
            let message = "this looks like data above the header; move it, or start it with `# `";
            let line = line_number(text, text.len() - offset);
            return Err(malformed(message).on_line(line));
        }
        let (from_header, separator) = (&text[header.offset..], header.separator);
        let names = Records::first(from_header, separator);
        let table = Self { text, from_header, separator, names, limit, allowed: BTreeMap::new() };
        table.check_limit(table.names.len(), MAX_COLUMNS, "columns")?;
        Ok(table)
    }

    /// Skips the rows that have neither `value` nor another allowed one in `column`.
    pub fn allow(&mut self, column: usize, value: &'a str) {
        self.allowed.entry(column).or_default().push(value.trim());
    }

    /// The columns' names as written.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter()
    }

    /// Refuses a header that has more than `most` of some `things`.
    pub fn check_limit(&self, count: usize, most: usize, things: &str) -> Result<(), Error> {
        check_limit("the table", count, most, things)
            .map_err(|error| self.error(error.kind(), error.to_string()))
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
        // A row may leave off notes at its end. If it lacks a number, any of its cells could be the missing one.
        let mut fewest_cells = 0;
        self.scan(|row| {
            let amounts = numeric.iter().filter_map(|&column| Amount::split(row.text(column)));
            amounts.for_each(|amount| notation.learn(amount.number));
            let last_number = (fewest_cells..row.cells.len()).rfind(|&i| is_number(row.text(i)));
            fewest_cells = last_number.map_or(fewest_cells, |column| column + 1);
            Ok(())
        })?;
        let last_named = (0..self.names.len()).rfind(|&column| !self.names[column].is_empty());
        let (named, widest) = (last_named.map_or(0, |column| column + 1), self.names.len());
        self.scan(|row| {
            let cells = row.cells.len();
            let remedy = if self.separator == b' ' && cells != named {
                "put commas between the columns, since spaces do not show where each ends"
            } else if cells < fewest_cells.min(named) {
                "fill it in, or start a comment with `# `"
            } else if cells > widest || row.cells.iter().skip(named).any(|cell| !cell.is_empty()) {
                "name every column, and put quotes around a value that holds the separator"
            } else {
                return visit(&Row { notation: &notation, ..*row });
            };
            let written = excerpt(row.written.trim());
            let message = format!(
                "the header names {named} columns, but the row {written:?} has {cells}; {remedy}"
            );
            Err(row.error(ErrorKind::Format, message))
        })
    }

    /// Visits the rows of data, for their text alone.
    pub fn scan(&self, mut visit: impl FnMut(&Row<'_>) -> Result<(), Error>) -> Result<(), Error> {
        let mut records = Records::new(self.from_header, self.separator);
        let (notation, RowLimit(most, row_kind)) = (&Notation::default(), self.limit);
        let (mut rows, mut values_met) = (0, BTreeSet::new());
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
            if is_blank || *cells == self.names || row.is_comment()? {
                continue;
            }
            let mut is_allowed = true;
            for (&column, values) in &self.allowed {
                let value = values.iter().find(|value| **value == row.text(column));
                values_met.extend(value.map(|value| (column, value)));
                is_allowed &= value.is_some();
            }
            rows += usize::from(is_allowed);
            row.check_limit(rows, most, row_kind)?;
            if is_allowed {
                visit(&row)?;
            }
        }
        // A misspelt value would lose its rows in silence.
        let mut values = self
            .allowed
            .iter()
            .flat_map(|(&column, values)| values.iter().map(move |value| (column, value)));
        values.find(|value| !values_met.contains(value)).map_or(Ok(()), |(column, value)| {
            let [name, value] = [&self.names[column], value].map(excerpt);
            Err(self.error(
                ErrorKind::Options,
                format!("no row has {value:?} under `{name}`; give a cell as it is written"),
            ))
        })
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

    /// The cells that are written. A row can be far shorter than the header.
    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter()
    }

    pub fn is_number(&self, column: usize) -> bool {
        is_number(self.text(column))
    }

    /// Whether the cell is empty, or has a placeholder such as `-` or `n/a`.
    pub fn is_blank(&self, column: usize) -> bool {
        self.text(column).is_empty() || lists(PLACEHOLDERS, self.text(column))
    }

    /// Whether the cell has a word such as `unlimited` or `inf`.
    pub fn is_infinite(&self, column: usize) -> bool {
        NO_LIMIT.iter().any(|word| self.text(column).eq_ignore_ascii_case(word))
    }

    /// A finite number in the table's notation, or what to write instead.
    pub fn number(&self, text: &str) -> Result<f64, String> {
        self.notation.read(text)
    }

    /// Refuses a row whose label says that it sums up the others. The label is the cell in the column
    /// `name`, or else the first that is not empty. Where the user has said that the labels are
    /// categories, `sum` and `mean` can be among them.
    pub fn refuse_total(&self, name: Option<usize>, is_category: bool) -> Result<(), Error> {
        let mut labels = name.map(|name| self.text(name)).into_iter().chain(self.cells());
        let label = labels.find(|label| !label.is_empty()).unwrap_or_default();
        let says = |list, text: &str| {
            lists(list, &text.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase())
        };
        let ends = [label.split(' ').next(), label.rsplit(' ').next()];
        let is_total = || ends.into_iter().flatten().any(|word| says(TOTALS, word));
        if label.contains(char::is_alphabetic)
            && (is_total() || (!is_category && says(SUMMARIES, label)))
        {
            let message =
                format!("{:?} marks a row of totals; delete or rename it", excerpt(label));
            return Err(self.error(ErrorKind::Format, message));
        }
        Ok(())
    }

    /// An error that quotes a cell and its column as they are written.
    pub fn refuse(&self, column: usize, remedy: &str) -> Error {
        let value = match self.text(column) {
            "" => "empty".into(),
            text => format!("{:?}", excerpt(text)),
        };
        let name = &self.table.names[column];
        self.error(ErrorKind::Value, format!("`{}` is {value}; {remedy}", excerpt(name)))
            .in_column(name)
    }

    /// Refuses this row if it takes a count of `things` past `most`.
    pub fn check_limit(&self, count: usize, most: usize, things: &str) -> Result<(), Error> {
        check_limit("this row", count, most, things).map_err(|error| error.on_line(self.line()))
    }

    fn line(&self) -> usize {
        line_number(self.table.text, self.written.len() + self.after)
    }

    /// An error on this row's line.
    pub fn error(&self, kind: ErrorKind, message: impl std::fmt::Display) -> Error {
        Error::new(kind, message).on_line(self.line())
    }

    /// A `#` also starts names (#1) and spreadsheet errors (#N/A), whose rows must not vanish.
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
