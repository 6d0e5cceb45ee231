//! Runs and series from tables whose columns the user has named.

mod moment;
mod packed;
mod runs;
mod series;

use perfmodel::Value;

use crate::table::{Label, Row, Table, unit};
use crate::{Error, ErrorKind};
pub use runs::{RunTable, read_runs};
pub use series::{SeriesTable, read_series};

/// Without regard to case, spacing or punctuation.
fn is_called(written: &str, name: &str) -> bool {
    written == name || Label::new(written).is_like(&Label::new(name))
}

/// The one column that `matches`. `wanted` describes it in an error.
fn only_column(
    table: &Table<'_>,
    wanted: &str,
    matches: impl Fn(&str) -> bool,
) -> Result<usize, Error> {
    let mut found =
        table.names().enumerate().filter(|(_, name)| matches(name)).map(|(column, _)| column);
    let message = match (found.next(), found.next()) {
        (Some(column), None) => return Ok(column),
        (Some(first), Some(second)) => {
            format!(
                "{} and {} could both be {wanted}; name one, or rename one",
                table.name(first),
                table.name(second)
            )
        }
        _ => format!("no column is {wanted}"),
    };
    Err(table.error(ErrorKind::Format, message))
}

fn named_column(table: &Table<'_>, name: &str) -> Result<usize, Error> {
    let is_exact = table.names().any(|written| written == name);
    only_column(table, &format!("`{name}`"), |written| {
        if is_exact { written == name } else { is_called(written, name) }
    })
}

/// As written, less the `#` that may start a header.
fn column_name<'a>(table: &'a Table<'_>, column: usize) -> &'a str {
    let name = table.names().nth(column).unwrap_or_default();
    if column == 0 { name.trim_start_matches(['#', ' ']) } else { name }
}

/// A column of numbers or of categories.
struct Column {
    index: usize,
    name: String,
    is_numeric: bool,
    /// Whether the caller asked for categories.
    is_declared: bool,
}

impl Column {
    /// One number makes a column numeric, so that a stray `n/a` is an error and not a category.
    fn all(table: &Table<'_>, indices: &[usize]) -> Result<Vec<Self>, Error> {
        if indices.is_empty() {
            return Ok(Vec::new());
        }
        let new = |&index: &usize| Self {
            index,
            name: column_name(table, index).into(),
            is_numeric: false,
            is_declared: false,
        };
        let mut columns: Vec<_> = indices.iter().map(new).collect();
        table.for_each_row(&[], |row| {
            for column in &mut columns {
                column.is_numeric = column.is_numeric || row.is_number(column.index);
            }
            Ok(())
        })?;
        for (place, column) in columns.iter().enumerate() {
            if columns[..place].iter().any(|other| other.name == column.name) {
                let message =
                    format!("two columns are called {}; rename one", table.name(column.index));
                return Err(table.error(ErrorKind::Format, message));
            }
        }
        Ok(columns)
    }

    fn value(&self, row: &Row<'_>) -> Result<(&str, Value), Error> {
        let value = if self.is_numeric {
            number(row, self.index)?.into()
        } else {
            self.category(row)?.into()
        };
        Ok((&self.name, value))
    }

    fn category<'r>(&self, row: &'r Row<'_>) -> Result<&'r str, Error> {
        let remedy = match row.text(self.index) {
            "" => "give a value, or leave the column out",
            text if !self.is_declared && has_unit(text) => {
                "move the unit to the header, or declare the column categorical"
            }
            text => return Ok(text),
        };
        Err(row.refuse(self.index, remedy))
    }
}

/// As in `9 GB`, which as a category would lose its order.
fn has_unit(cell: &str) -> bool {
    let rest = cell.trim_start_matches(|c: char| c.is_ascii_digit() || ".,".contains(c));
    if rest.len() == cell.len() {
        return false;
    }
    let written = rest.trim().to_lowercase();
    let is_prefix = ["k", "m", "g", "t"].contains(&written.trim_end_matches('i'));
    let is_size = is_prefix
        || (written.len() <= 3 && (written.ends_with(['b', '%']) || written.ends_with("hz")));
    is_size || unit::time(&written).is_some()
}

fn number(row: &Row<'_>, column: usize) -> Result<f64, Error> {
    loadplan_core::solver::guard::finite("", row.number(column)?)
        .map_err(|error| row.refuse(column, error.remedy()))
}
