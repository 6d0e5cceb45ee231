use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt::{self, Debug, Display};
use std::sync::Arc;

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

/// Parameters by name. The values are checked by the call that takes the configuration.
///
/// # Example
/// ```
/// let large = perfmodel::Configuration::new().with("type", "m4").with("machines", 8);
/// assert_eq!(large.to_string(), "machines = 8, type = m4");
/// assert_eq!(large.number("machines"), Some(8.0));
/// ```
#[derive(Clone, Default, PartialEq)]
pub struct Configuration {
    /// Sorted. All configurations that come from one `Runs` share this list.
    pub(crate) names: Arc<Vec<String>>,
    /// In the order of the names.
    pub(crate) values: Vec<Slot>,
}

/// A value in a configuration. Configurations that come from `Runs` share their category strings, since a copy in each
/// configuration would take more memory than everything else.
#[derive(Clone)]
pub(crate) enum Slot {
    Plain(Value),
    Shared(Arc<Value>),
}

impl Slot {
    fn value(&self) -> &Value {
        match self {
            Self::Plain(value) => value,
            Self::Shared(value) => value,
        }
    }
}

impl PartialEq for Slot {
    fn eq(&self, other: &Self) -> bool {
        self.value() == other.value()
    }
}

impl Configuration {
    /// A configuration without parameters.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets a parameter, or replaces its value.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        let (name, slot) = (name.into(), Slot::Plain(value.into()));
        match self.names.binary_search(&name) {
            Ok(index) => self.values[index] = slot,
            Err(index) => {
                Arc::make_mut(&mut self.names).insert(index, name);
                self.values.insert(index, slot);
            }
        }
        self
    }

    /// A parameter's value.
    pub fn get(&self, name: &str) -> Option<&Value> {
        let index = self.names.binary_search_by(|other| other.as_str().cmp(name)).ok()?;
        Some(self.values[index].value())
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
        self.names.iter().map(String::as_str).zip(self.values.iter().map(Slot::value))
    }

    /// Saves memory by using the list of names in `other`, if the two lists are equal.
    #[cfg(feature = "serde")]
    pub(crate) fn share_names(&mut self, other: &Self) {
        if self.names == other.names {
            self.names = Arc::clone(&other.names);
        }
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
        let pairs = pairs.into_iter().map(|(name, value)| (name.into(), Slot::Plain(value.into())));
        // The map sorts by name, and keeps the last value of each.
        let (names, values) = BTreeMap::from_iter(pairs).into_iter().unzip();
        Self { names: Arc::new(names), values }
    }
}

impl PartialOrd for Configuration {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.iter().partial_cmp(other.iter())
    }
}

impl Debug for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Configuration").field(&BTreeMap::from_iter(self.iter())).finish()
    }
}

impl Display for Configuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.values.is_empty() {
            true => f.pad("no parameters"),
            false => {
                f.pad(&self.iter().map(|(name, value)| format!("{name} = {value}")).join(", "))
            }
        }
    }
}
