//! The columns that make up a configuration: the parameters of runs, and the labels of series.

use std::collections::HashMap;

use itertools::Itertools;
use perfmodel::{Configuration, Value};

use crate::error::{Error, ErrorKind};
use crate::table::{Column, Holds, Layout, Role, Row, Several, Unit};

pub(super) const NUMERIC: Role = Role {
    holds: Holds::Numbers,
    ..Role::text("parameter", "a parameter", "").several(Several::AllCount)
};

pub(super) const CATEGORY: Role =
    Role::text("category", "a parameter", "").several(Several::AllCount);

/// Reads rows as one number for each parameter, since a `Configuration` takes over ten times the memory.
pub(super) struct Parameters<'a> {
    parameters: Vec<Parameter<'a>>,
    most_categories: usize,
}

struct Parameter<'a> {
    column: &'a Column,
    /// Each as it is first spelt. Its position stands for it in a row.
    categories: Vec<String>,
    positions: HashMap<String, usize>,
}

/// Makes `column` a parameter. One number makes it numeric, so that a stray `n/a` is an error and not a category.
pub(super) fn assign(column: &mut Column) {
    column.assign(if column.cells.has_number { &NUMERIC } else { &CATEGORY }, None);
}

/// The name as written, less the `#` that may start a header.
pub(super) fn name(column: &Column) -> &str {
    let name = &column.heading.text;
    if column.index == 0 { name.trim_start_matches(['#', ' ']) } else { name }
}

impl<'a> Parameters<'a> {
    pub fn new(layout: &'a Layout<'_>, most_categories: usize) -> Result<Self, Error> {
        let columns =
            || layout.columns.iter().filter(|column| column.is(&NUMERIC) || column.is(&CATEGORY));
        if let Some(twice) = columns().duplicates_by(|&column| name(column)).next() {
            return Err(
                layout.refuse(format!("two columns are called {}; rename one", twice.quoted()))
            );
        }
        let new = |column| Parameter { column, categories: Vec::new(), positions: HashMap::new() };
        Ok(Self { parameters: columns().map(new).collect(), most_categories })
    }

    pub fn count(&self) -> usize {
        self.parameters.len()
    }

    pub fn read(&mut self, row: &Row<'_>) -> Result<Vec<f64>, Error> {
        let read = |parameter: &mut Parameter<'_>| match parameter.column.is(&NUMERIC) {
            true => parameter.column.read_unconverted(row),
            false => Ok(parameter.category(row, self.most_categories)? as f64),
        };
        self.parameters.iter_mut().map(read).collect()
    }

    /// The configuration of a row that [`read`](Self::read) gave.
    pub fn configuration(&self, cells: &[f64]) -> Configuration {
        let value = |(parameter, &cell): (&Parameter<'a>, &f64)| match parameter.column.is(&NUMERIC)
        {
            true => (name(parameter.column), Value::from(cell)),
            false => (name(parameter.column), parameter.categories[cell as usize].as_str().into()),
        };
        self.parameters.iter().zip(cells).map(value).collect()
    }
}

impl Parameter<'_> {
    fn category(&mut self, row: &Row<'_>, most: usize) -> Result<usize, Error> {
        let (column, cell) = (self.column, row.text(self.column.index));
        if let Some(&position) = self.positions.get(cell) {
            return Ok(position);
        }
        if cell.is_empty() {
            return Err(row
                .refuse(column.index, &format!("give a value, or {}", column.how_to_leave_out())));
        }
        let position = *self.positions.entry(folded(cell)).or_insert(self.categories.len());
        if position == most {
            let (name, remedy) = (column.quoted(), column.how_to_leave_out());
            let message = format!(
                "{name} is past the limit of {most} categories here; if it only labels the rows, {remedy}"
            );
            return Err(row.error(ErrorKind::TooLarge, message));
        }
        if position == self.categories.len() {
            self.categories.push(cell.into());
        }
        self.positions.insert(cell.into(), position);
        Ok(position)
    }
}

/// A category in lower case, except for words that may be units: `100Mb/s` is not `100MB/s`.
fn folded(category: &str) -> String {
    let mut after_number = false;
    let fold = |piece: &str| {
        let word = piece.trim_end_matches(|c: char| !c.is_alphabetic());
        let is_unit = Unit::parse(word, None).is_some() && (word.len() > 1 || after_number);
        let may_be_unit = is_unit || (after_number && word.eq_ignore_ascii_case("m"));
        after_number = piece.ends_with(char::is_numeric) || (after_number && piece == " ");
        // Only milli and mega, and bits and bytes, differ by case alone.
        if may_be_unit && word.contains(['m', 'M', 'b', 'B']) {
            piece.into()
        } else {
            piece.to_lowercase()
        }
    };
    category.split_inclusive(|c: char| !c.is_alphabetic()).map(fold).collect()
}
