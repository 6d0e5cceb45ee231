//! Configurations as points: a number for each parameter, which for a category is its index.

use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{guard, list_briefly};
use unicode_normalization::UnicodeNormalization;

use crate::configuration::{Configuration, Slot, Value};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Parameter {
    pub name: String,
    /// Sorted. A numeric parameter has none.
    pub categories: Vec<String>,
    /// The categories as values that configurations can share.
    pub(super) shared: Vec<Arc<Value>>,
    pub lowest: f64,
    pub highest: f64,
}

impl Parameter {
    pub fn is_numeric(&self) -> bool {
        self.categories.is_empty()
    }

    pub fn varies(&self) -> bool {
        self.lowest < self.highest
    }

    pub(super) fn slot(&self, coordinate: f64) -> Slot {
        match self.is_numeric() {
            true => Slot::Plain(coordinate.into()),
            false => Slot::Shared(Arc::clone(&self.shared[coordinate as usize])),
        }
    }

    fn coordinate(&self, value: Option<&Value>) -> Result<f64, InputError> {
        let written = match value {
            Some(&Value::Number(number)) if self.is_numeric() => {
                return guard::finite(&self.name, number);
            }
            Some(Value::Category(name)) => {
                let same_text =
                    || self.categories.iter().position(|known| composed(known) == composed(name));
                match self.categories.binary_search(name).ok().or_else(same_text) {
                    Some(index) => return Ok(index as f64),
                    None => format!("{name:?}"),
                }
            }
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

/// The name in Unicode's form NFC, which is the same for all ways to encode one text, such as `ü` as one character or
/// as two.
pub(super) fn composed(name: &str) -> String {
    name.nfc().collect()
}

/// `parameters` are sorted by name.
pub(crate) fn index_of(parameters: &[Parameter], name: &str) -> Result<usize, InputError> {
    parameters.binary_search_by(|parameter| parameter.name.as_str().cmp(name)).map_err(|_| {
        let names = parameters.iter().map(|parameter| &parameter.name).collect_vec();
        InputError::new(name, "not a parameter", format!("the runs have: {}", list_briefly(&names)))
    })
}

pub(crate) fn point(
    parameters: &[Parameter],
    configuration: &Configuration,
) -> Result<Vec<f64>, InputError> {
    let names = || configuration.iter().map(|(name, _)| name);
    if names().eq(parameters.iter().map(|parameter| &parameter.name)) {
        let pairs = parameters.iter().zip(configuration.iter());
        return pairs.map(|(parameter, (_, value))| parameter.coordinate(Some(value))).collect();
    }
    names().try_for_each(|name| index_of(parameters, name).map(drop))?;
    parameters
        .iter()
        .map(|parameter| parameter.coordinate(configuration.get(&parameter.name)))
        .collect()
}

/// As [`point`], but a parameter that was constant in the runs may be left out.
pub(crate) fn query_point(
    parameters: &[Parameter],
    configuration: &Configuration,
) -> Result<Vec<f64>, InputError> {
    if configuration.iter().len() >= parameters.len() {
        return point(parameters, configuration);
    }
    configuration.iter().try_for_each(|(name, _)| index_of(parameters, name).map(drop))?;
    let coordinate = |parameter: &Parameter| match configuration.get(&parameter.name) {
        None if !parameter.varies() => Ok(parameter.lowest),
        value => parameter.coordinate(value),
    };
    parameters.iter().map(coordinate).collect()
}

pub(crate) fn numeric_index(parameters: &[Parameter], name: &str) -> Result<usize, InputError> {
    let index = index_of(parameters, name)?;
    let categorical = || InputError::new(name, "categorical", "name a numeric parameter");
    parameters[index].is_numeric().then_some(index).ok_or_else(categorical)
}
