//! Runs as one number for each cell. A `Configuration` takes over ten times that, so each is made
//! only when it is handed on.

use std::collections::HashMap;

use perfmodel::{Configuration, MAX_CATEGORIES, Value};

use super::{Column, number};
use crate::error::excerpt;
use crate::table::Row;
use crate::{Error, ErrorKind};

pub(super) struct PackedRuns<'a> {
    columns: &'a [Column],
    target: usize,
    /// For each column, the number that stands for each of its categories.
    categories: Vec<HashMap<String, usize>>,
    /// The parameters, and then the target. Apart, so that each is freed as it is handed on.
    rows: Vec<Vec<f64>>,
}

impl<'a> PackedRuns<'a> {
    pub fn new(columns: &'a [Column], target: usize) -> Self {
        Self { columns, target, categories: vec![HashMap::new(); columns.len()], rows: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// Returns the cells of the row that are numbers.
    pub fn push(&mut self, row: &Row<'_>) -> Result<Vec<f64>, Error> {
        let mut cells = Vec::with_capacity(self.columns.len() + 1);
        for (column, known) in self.columns.iter().zip(&mut self.categories) {
            cells.push(match column.is_numeric {
                true => number(row, column.index)?,
                false => category_number(row, column, known)? as f64,
            });
        }
        cells.push(number(row, self.target)?);
        let is_numeric = self.columns.iter().map(|column| column.is_numeric).chain([true]);
        let numbers = cells.iter().zip(is_numeric).filter_map(|(&cell, is)| is.then_some(cell));
        let numbers = numbers.collect();
        self.rows.push(cells);
        Ok(numbers)
    }

    pub fn unpack(self) -> impl Iterator<Item = (Configuration, f64)> {
        let in_order = |known: HashMap<String, usize>| {
            let mut names = vec![String::new(); known.len()];
            known.into_iter().for_each(|(name, number)| names[number] = name);
            names
        };
        let categories: Vec<_> = self.categories.into_iter().map(in_order).collect();
        self.rows.into_iter().map(move |cells| {
            let parameter = |(place, column): (usize, &'a Column)| match column.is_numeric {
                true => (&column.name, Value::from(cells[place])),
                false => (&column.name, categories[place][cells[place] as usize].as_str().into()),
            };
            (self.columns.iter().enumerate().map(parameter).collect(), cells[self.columns.len()])
        })
    }
}

fn category_number(
    row: &Row<'_>,
    column: &Column,
    known: &mut HashMap<String, usize>,
) -> Result<usize, Error> {
    let (category, next) = (column.category(row)?, known.len());
    if let Some(&number) = known.get(category) {
        return Ok(number);
    }
    if next == MAX_CATEGORIES {
        let message = format!(
            "`{}` is past the limit of {MAX_CATEGORIES} categories here; leave out a column of labels",
            excerpt(&column.name)
        );
        return Err(row.error(ErrorKind::TooLarge, message));
    }
    known.insert(category.into(), next);
    Ok(next)
}
