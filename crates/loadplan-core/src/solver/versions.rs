//! Reads a stored struct whose fields depend on its version.
//!
//! The struct that is written has `version` as its first field, marked `#[serde(skip_deserializing)]`.
//! Each older version is a plain struct without that field, and [`Versioned::read`] picks among them.

use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_value::{Value, ValueDeserializer};

use super::guard;

/// A type that is stored with a version. Its `Deserialize` calls [`deserialize`].
pub trait Versioned: Sized {
    /// The name of the stored struct.
    const NAME: &'static str;
    /// The version that is written.
    const NEWEST: u32;
    /// `version`, and then every field that any version has.
    const FIELDS: &'static [&'static str];

    /// Reads the fields that follow `version`, which is from 1 to [`NEWEST`](Self::NEWEST).
    fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error>;
}

/// Reads any version of `T`, from a format with names (JSON) or without (postcard).
pub fn deserialize<'de, T: Versioned, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    deserializer.deserialize_struct(T::NAME, T::FIELDS, VersionFirst(PhantomData))
}

fn read_known<'de, T: Versioned, D: Deserializer<'de>>(
    version: Option<u32>,
    fields: D,
) -> Result<T, D::Error> {
    let version = version.ok_or_else(|| Error::missing_field("version"))?;
    guard::version(version, T::NEWEST).map_err(Error::custom)?;
    T::read(version, fields)
}

struct VersionFirst<T>(PhantomData<T>);

impl<'de, T: Versioned> Visitor<'de> for VersionFirst<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "struct {}", T::NAME)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut fields: A) -> Result<T, A::Error> {
        read_known(fields.next_element()?, SeqAccessDeserializer::new(fields))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<T, A::Error> {
        // A tool that sorts keys puts the version late. Only then are the fields held back in memory.
        let (mut held_back, mut version) = (BTreeMap::new(), None);
        while let Some(name) = fields.next_key::<String>()? {
            match name.as_str() {
                "version" if held_back.is_empty() => {
                    return read_known(fields.next_value()?, MapAccessDeserializer::new(fields));
                }
                "version" => version = fields.next_value()?,
                _ => _ = held_back.insert(Value::String(name), fields.next_value()?),
            }
        }
        read_known(version, ValueDeserializer::new(Value::Map(held_back)))
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    /// Version 1 stored minutes, and version 2 stores seconds and a name.
    #[derive(Debug, PartialEq, Deserialize)]
    #[serde(remote = "Self")]
    struct Pause {
        seconds: f64,
        name: Option<String>,
    }

    #[derive(Deserialize)]
    struct PauseV1 {
        minutes: u32,
    }

    impl Versioned for Pause {
        const NAME: &'static str = "Pause";
        const NEWEST: u32 = 2;
        const FIELDS: &'static [&'static str] = &["version", "minutes", "seconds", "name"];

        fn read<'de, D: Deserializer<'de>>(version: u32, fields: D) -> Result<Self, D::Error> {
            if version == 2 {
                return Self::deserialize(fields);
            }
            Ok(Self {
                seconds: 60.0 * f64::from(PauseV1::deserialize(fields)?.minutes),
                name: None,
            })
        }
    }

    fn from_json(text: &str) -> serde_json::Result<Pause> {
        deserialize(&mut serde_json::Deserializer::from_str(text))
    }

    #[test]
    fn each_version_opens_with_names_in_any_order_and_without_names() {
        let expected = Pause { seconds: 120.0, name: None };
        for text in [
            r#"{"version":1,"minutes":2}"#,
            r#"{"minutes":2,"version":1}"#,
            r#"{"name":null,"version":2,"seconds":120}"#,
        ] {
            assert_eq!(from_json(text).unwrap(), expected);
        }
        let old = postcard::to_stdvec(&(1_u32, 2_u32)).unwrap();
        let new = postcard::to_stdvec(&(2_u32, 120.0, None::<String>)).unwrap();
        for bytes in [old, new] {
            let read: Pause = deserialize(&mut postcard::Deserializer::from_bytes(&bytes)).unwrap();
            assert_eq!(read, expected);
        }
    }

    #[test]
    fn a_later_or_missing_version_is_named() {
        let complaint = |text| from_json(text).unwrap_err().to_string();
        assert!(complaint(r#"{"version":3,"hours":1}"#).starts_with("`version` is 3"));
        assert!(complaint(r#"{"seconds":1}"#).starts_with("missing field `version`"));
    }
}
