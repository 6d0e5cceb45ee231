//! Configurations as points: a number for each parameter, which for a category is its index.

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{guard, list_briefly};

use super::{Configuration, MAX_CATEGORIES, Value};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameter {
    pub name: String,
    /// Sorted. A numeric parameter has none.
    pub categories: Vec<String>,
    pub lowest: f64,
    pub highest: f64,
}

impl Parameter {
    /// Its first value sets its kind.
    pub fn new<'a>(
        name: &str,
        values: impl Iterator<Item = &'a Value>,
    ) -> Result<Self, InputError> {
        let mut values = values.peekable();
        let is_numeric = matches!(values.peek(), Some(Value::Number(_)));
        let (mut lowest, mut highest, mut names) = (f64::INFINITY, f64::NEG_INFINITY, Vec::new());
        for value in values {
            match value {
                &Value::Number(number) => {
                    (lowest, highest) = (lowest.min(number), highest.max(number));
                }
                Value::Category(category) if !is_numeric => names.push(category),
                Value::Category(_) => {}
            }
        }
        let categories = names.into_iter().sorted().dedup().cloned().collect_vec();
        if categories.len() > MAX_CATEGORIES {
            let value = format!("one of {} categories", categories.len());
            let remedy = format!("give at most {MAX_CATEGORIES}, or leave out a column of labels");
            return Err(InputError::new(name, value, remedy));
        }
        if !is_numeric {
            (lowest, highest) = (0.0, categories.len() as f64 - 1.0);
        }
        Ok(Self { name: name.into(), categories, lowest, highest })
    }

    pub fn is_numeric(&self) -> bool {
        self.categories.is_empty()
    }

    pub fn varies(&self) -> bool {
        self.lowest < self.highest
    }

    pub fn value(&self, coordinate: f64) -> Value {
        match self.is_numeric() {
            true => coordinate.into(),
            false => self.categories[coordinate as usize].as_str().into(),
        }
    }

    fn coordinate(&self, value: Option<&Value>) -> Result<f64, InputError> {
        let written = match value {
            Some(&Value::Number(number)) if self.is_numeric() => {
                return guard::finite(&self.name, number);
            }
            Some(Value::Category(name)) => match self.categories.binary_search(name) {
                Ok(index) => return Ok(index as f64),
                Err(_) => format!("{name:?}"),
            },
            Some(number) => number.to_string(),
            None => "missing".into(),
        };
        let remedy = match self.is_numeric() {
            true => "give a number, as the runs do".into(),
            false => {
                format!("give a category that the runs have: {}", list_briefly(&self.categories))
            }
        };
        Err(InputError::new(&self.name, written, remedy))
    }
}

/// `parameters` are sorted by name.
pub(crate) fn place(parameters: &[Parameter], name: &str) -> Result<usize, InputError> {
    parameters.binary_search_by(|parameter| parameter.name.as_str().cmp(name)).map_err(|_| {
        let names = parameters.iter().map(|parameter| &parameter.name).collect_vec();
        InputError::new(name, "not a parameter", format!("the runs have: {}", list_briefly(&names)))
    })
}

pub(crate) fn point(
    parameters: &[Parameter],
    configuration: &Configuration,
) -> Result<Vec<f64>, InputError> {
    configuration.iter().try_for_each(|(name, _)| place(parameters, name).map(drop))?;
    parameters
        .iter()
        .map(|parameter| parameter.coordinate(configuration.get(&parameter.name)))
        .collect()
}
