use std::collections::BTreeMap;
use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

/// The value of a parameter.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "snake_case"))]
#[non_exhaustive]
pub enum Value {
    /// A quantity, such as a number of machines.
    Number(f64),
    /// A name without an order, such as a machine type.
    Category(String),
}

macro_rules! from_numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                // Adding 0 turns -0 into 0.
                Self::Number(number as f64 + 0.0)
            }
        }
    )*};
}
from_numbers!(f64, i32, i64, u32, u64, usize);

impl From<&str> for Value {
    fn from(name: &str) -> Self {
        Self::Category(name.into())
    }
}

impl From<String> for Value {
    fn from(name: String) -> Self {
        Self::Category(name)
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => f.pad(&Figure(*number).exact()),
            Self::Category(name) => f.pad(name),
        }
    }
}

/// Parameters by name. The call that takes it checks its values.
///
/// # Example
/// ```
/// let large = perfmodel::Configuration::new().with("type", "m4").with("machines", 8);
/// assert_eq!(large.to_string(), "machines = 8, type = m4");
/// assert_eq!(large.number("machines"), Some(8.0));
/// ```
#[derive(Clone, Debug, Default, PartialEq, PartialOrd)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(transparent))]
pub struct Configuration(BTreeMap<String, Value>);

impl Configuration {
    /// A configuration without parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a parameter, or replaces its value.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    /// A parameter's value.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.0.get(name)
    }

    /// A parameter's value, if it is a number.
    pub fn number(&self, name: &str) -> Option<f64> {
        if let Value::Number(number) = self.get(name)? { Some(*number) } else { None }
    }

    /// A parameter's value, if it is a category.
    pub fn category(&self, name: &str) -> Option<&str> {
        if let Value::Category(category) = self.get(name)? { Some(category) } else { None }
    }

    /// The parameters, sorted by name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    pub(crate) fn validate(&self) -> Result<(), InputError> {
        self.iter().try_for_each(|(name, value)| match value {
            Value::Number(number) => guard::finite(name, *number).map(drop),
            Value::Category(_) => Ok(()),
        })
    }
}

impl<N: Into<String>, V: Into<Value>> FromIterator<(N, V)> for Configuration {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        pairs.into_iter().fold(Self::new(), |all, (name, value)| all.with(name, value))
    }
}

impl Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.is_empty() {
            true => f.pad("no parameters"),
            false => {
                f.pad(&self.iter().map(|(name, value)| format!("{name} = {value}")).join(", "))
            }
        }
    }
}
