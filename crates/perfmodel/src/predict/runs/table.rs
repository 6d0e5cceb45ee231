//! Takes runs one at a time and keeps only their numbers, which need far less room than their
//! configurations.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use itertools::{Itertools, izip};
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use super::parameter::{self, Parameter};
use crate::{Configuration, Value};

/// The most runs in [`Runs`](crate::Runs).
pub const MAX_RUNS: usize = 1_000_000;

/// The most parameters of a run.
pub const MAX_PARAMETERS: usize = 100;

/// The most categories of one parameter.
pub const MAX_CATEGORIES: usize = 500;

/// A run's point, what was measured, and the run's index.
pub(super) type Row = (Vec<f64>, f64, usize);

/// The parameters, and a row for each run. Categories with the same `key` are joined, under the spelling that sorts first.
pub(super) fn read(
    target: &str,
    runs: impl Iterator<Item = (Configuration, f64)>,
    key: fn(&str) -> String,
) -> Result<(Vec<Parameter>, Vec<Row>), InputError> {
    let mut runs = runs.take(MAX_RUNS + 1).peekable();
    let first = runs.peek().into_iter().flat_map(|run| run.0.iter());
    let mut columns = first.map(|(name, value)| Column::new(name, value)).collect_vec();
    guard::count("parameters.len()", columns.len(), 0..=MAX_PARAMETERS)?;
    // The error for a faulty run lists the categories of all runs, so reading goes on after a fault.
    let (mut rows, mut count, mut faulty, mut is_refused) = (Vec::new(), 0, None, false);
    for (index, (configuration, measured)) in runs.enumerate() {
        let mut point = Vec::with_capacity(columns.len());
        let mut given = configuration.iter().peekable();
        for column in &mut columns {
            while given.next_if(|(name, _)| *name < column.name.as_str()).is_some() {}
            let value = given.next_if(|(name, _)| *name == column.name);
            point.extend(value.and_then(|(_, value)| column.add(value)));
        }
        let is_whole = point.len() == columns.len() && point.len() == configuration.iter().len();
        if let Some(position) =
            columns.iter().position(|column| column.codes.len() > MAX_CATEGORIES)
        {
            // The error is about the first such column, so the later ones need no more memory.
            columns.truncate(position + 1);
            is_refused = true;
        }
        if !is_refused && is_whole && guard::finite(target, measured).is_ok() {
            rows.push((point, measured, index));
        } else if !is_refused {
            (faulty, is_refused) = (Some((index, configuration.clone(), measured)), true);
        }
        count += 1;
    }
    guard::count("runs.len()", count, 1..=MAX_RUNS)?;
    let parameters: Vec<_> = columns.iter().map(|column| column.parameter(key)).try_collect()?;
    if let Some((index, configuration, measured)) = faulty {
        parameter::point(&parameters, &configuration)
            .and_then(|_| guard::finite(target, measured))
            .map_err(|error| error.about(format_args!("run {index}")))?;
    }
    let positions = columns
        .iter()
        .zip(&parameters)
        .map(|(column, parameter)| column.sorted_codes(parameter, key));
    let positions = positions.collect_vec();
    for (point, _, _) in &mut rows {
        for (coordinate, positions) in
            izip!(point, &positions).filter(|(_, positions)| !positions.is_empty())
        {
            *coordinate = positions[*coordinate as usize] as f64;
        }
    }
    Ok((parameters, rows))
}

/// What has been seen of a parameter. Its first value sets its kind.
struct Column {
    name: String,
    is_numeric: bool,
    lowest: f64,
    highest: f64,
    /// The categories, numbered as they appear.
    codes: HashMap<String, usize>,
}

impl Column {
    fn new(name: &str, first: &Value) -> Self {
        Self {
            name: name.into(),
            is_numeric: matches!(first, Value::Number(_)),
            lowest: f64::INFINITY,
            highest: f64::NEG_INFINITY,
            codes: HashMap::new(),
        }
    }

    /// The number or the category's code, unless the value does not suit the column.
    fn add(&mut self, value: &Value) -> Option<f64> {
        match value {
            &Value::Number(number) if self.is_numeric => {
                (self.lowest, self.highest) = (self.lowest.min(number), self.highest.max(number));
                guard::finite(&self.name, number).ok()
            }
            Value::Category(category) if !self.is_numeric => {
                let next = self.codes.len();
                let code = self.codes.get(category).copied().unwrap_or_else(|| {
                    self.codes.insert(category.clone(), next);
                    next
                });
                Some(code as f64)
            }
            _ => None,
        }
    }

    fn parameter(&self, key: fn(&str) -> String) -> Result<Parameter, InputError> {
        let count = self.codes.len();
        if count > MAX_CATEGORIES {
            let remedy = format!("give at most {MAX_CATEGORIES}, or leave out a column of labels");
            return Err(InputError::new(&self.name, format!("one of {count} categories"), remedy));
        }
        let mut seen = HashSet::new();
        let categories =
            self.codes.keys().sorted().filter(|name| seen.insert(key(name))).cloned().collect_vec();
        let (lowest, highest) = if self.is_numeric {
            (self.lowest, self.highest)
        } else {
            (0.0, categories.len() as f64 - 1.0)
        };
        let shared = categories.iter().map(|name| Arc::new(name.as_str().into())).collect();
        Ok(Parameter { name: self.name.clone(), categories, shared, lowest, highest })
    }

    /// For each code, the category's index in sorted order.
    fn sorted_codes(&self, parameter: &Parameter, key: fn(&str) -> String) -> Vec<usize> {
        let by_key: HashMap<_, _> =
            parameter.categories.iter().map(|name| key(name)).zip(0..).collect();
        self.codes
            .iter()
            .sorted_by_key(|(_, code)| **code)
            .map(|(name, _)| by_key[&key(name)])
            .collect()
    }
}
