//! Noticing a row that sums up the others.

use super::{Row, Table, line_number};
use crate::{Error, ErrorKind};

const WORDS: [&str; 13] = [
    "total", "totals", "subtotal", "sum", "average", "avg", "mean", "median", "overall", "summe",
    "gesamt", "totale", "totaal",
];

/// Fewer cells than this add up by chance, as 1, 2, 3 do.
const CONVINCING_CELLS: usize = 6;

/// Watches the rows of a table go by.
#[derive(Default)]
pub(crate) struct Totals {
    sums: Vec<f64>,
    rows: usize,
    any_named: bool,
    /// Where the latest row starts, if it is the sum of all before it.
    suspect: Option<usize>,
}

impl Totals {
    /// Refuses a row that is labelled as a summary, by its name or its first cell.
    pub fn check_label(row: &Row<'_>, name: Option<usize>) -> Result<(), Error> {
        let is_summary = |word: &str| {
            let word = word.trim_matches(|c: char| !c.is_alphanumeric());
            WORDS.iter().any(|summary| word.eq_ignore_ascii_case(summary))
        };
        let first = row.cells.iter().position(|cell| !cell.is_empty());
        let label = name.filter(|&name| !row.text(name).is_empty()).or(first);
        match label.filter(|&column| row.text(column).split_whitespace().any(is_summary)) {
            Some(column) => {
                let label = super::excerpt(row.text(column));
                let message = format!("{label:?} marks a row of totals; delete or rename it");
                Err(row.error(ErrorKind::Format, message))
            }
            None => Ok(()),
        }
    }

    /// Takes a row's numbers, and refuses a row that lacks a name and holds a column's sum.
    pub fn add(&mut self, row: &Row<'_>, is_named: bool, values: &[f64]) -> Result<(), Error> {
        self.sums.resize(values.len(), 0.0);
        let columns = || self.sums.iter().zip(values).filter(|(sum, _)| **sum != 0.0);
        // Loose enough for a sum that was rounded for display.
        let sums =
            columns().filter(|&(sum, value)| (sum - value).abs() <= 1e-4 * sum.abs()).count();
        if self.rows > 1 && sums > 0 && self.any_named && !is_named {
            let message = "this row has no name and sums the rows above; delete it or name it";
            return Err(row.error(ErrorKind::Format, message));
        }
        let is_sum = self.rows > 1 && sums == columns().count();
        self.suspect = (is_sum && sums * self.rows >= CONVINCING_CELLS).then(|| row.remaining());
        self.sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
        self.rows += 1;
        self.any_named |= is_named;
        Ok(())
    }

    /// Refuses a last row that holds the sum of every column, whatever it is called.
    pub fn finish(self, table: &Table<'_>) -> Result<(), Error> {
        let message = "the last row sums the rows above; delete it or, if it is data, move it up";
        self.suspect.map_or(Ok(()), |remaining| {
            Err(Error::new(ErrorKind::Format, message).on_line(line_number(table.text, remaining)))
        })
    }
}
