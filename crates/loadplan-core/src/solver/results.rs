//! Stores results that have no constructor to go through, such as curves and reports.

use super::guard;
use crate::InputError;

/// Stores a struct as its fields and a version. When it is read, the closure checks whatever its
/// methods rely on.
#[doc(hidden)]
#[macro_export]
macro_rules! store_fields {
    (
        $name:ident { $($(#[$attribute:meta])* $field:ident: $kind:ty),+ $(,)? },
        $check:expr $(,)?
    ) => {
        const _: () = {
            const VERSION: u32 = 1;

            #[derive(serde::Serialize, serde::Deserialize)]
            #[serde(expecting = "a stored result with a version")]
            struct Stored {
                version: u32,
                $($(#[$attribute])* $field: $kind),+
            }

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    Stored { version: VERSION, $($field: Clone::clone(&self.$field)),+ }
                        .serialize(serializer)
                }
            }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    let Stored { version, $($field),+ } = Stored::deserialize(deserializer)?;
                    let value = Self { $($field),+ };
                    let check: fn(&Self) -> Result<(), $crate::InputError> = $check;
                    $crate::solver::guard::version(version, VERSION)
                        .and_then(|()| check(&value))
                        .map_err(serde::de::Error::custom)?;
                    Ok(value)
                }
            }
        };
    };
}

/// Accepts numbers that are finite and not negative, of any size.
pub fn amounts(field: &str, values: impl IntoIterator<Item = f64>) -> Result<(), InputError> {
    match values.into_iter().find(|value| !(value.is_finite() && *value >= 0.0)) {
        Some(value) => Err(guard::refuse(field, value, "give a finite number of 0 or more")),
        None => Ok(()),
    }
}

/// Accepts [`amounts`] that never fall.
pub fn rising(field: &str, values: impl Iterator<Item = f64> + Clone) -> Result<(), InputError> {
    amounts(field, values.clone())?;
    match values.clone().zip(values.skip(1)).find(|(value, next)| next < value) {
        Some((_, next)) => Err(guard::refuse(field, next, "it is below the one before; sort them")),
        None => Ok(()),
    }
}

/// Accepts one or more (time, amount) pairs in order of time.
pub fn curve(field: &str, points: &[(f64, f64)]) -> Result<(), InputError> {
    not_empty(field, points)?;
    rising(field, points.iter().map(|point| point.0))?;
    amounts(field, points.iter().map(|point| point.1))
}

/// Accepts a list with something in it.
pub fn not_empty<T>(field: &str, list: &[T]) -> Result<(), InputError> {
    guard::count(&format!("{field}.len()"), list.len(), 1..=usize::MAX)
}

/// Accepts a gap, which is infinite where nothing was proven.
pub fn gap(value: f64) -> Result<(), InputError> {
    amounts("gap", (value != f64::INFINITY).then_some(value))
}

/// Stores a number that may be infinite, which JSON lacks, as an option.
#[allow(missing_docs, reason = "serde calls these by name")]
pub mod unbounded {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
        value.is_finite().then_some(value).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
        Ok(Option::deserialize(deserializer)?.unwrap_or(f64::INFINITY))
    }
}
