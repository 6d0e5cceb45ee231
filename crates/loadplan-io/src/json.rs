//! Parses JSON, and words its errors for the user of a reader.
//!
//! A parsed list takes many times the memory of its text, so readers leave long lists as text and
//! visit their items one by one.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::error::Category;
use serde_json::value::RawValue;

use crate::error::{Error, excerpt, malformed};

/// A value that has not been parsed yet. It borrows from the text of the document.
pub(crate) type Unparsed<'a> = &'a RawValue;

#[derive(Clone, Copy)]
pub(crate) struct Document<'a> {
    text: &'a str,
    format: &'static str,
}

impl<'a> Document<'a> {
    /// `format` names what the text should be.
    pub fn new(text: &'a str, format: &'static str) -> Self {
        Self { text, format }
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Result<T, Error> {
        serde_json::from_str(self.text).map_err(|error| self.fault(self.text, &error))
    }

    /// Parses several JSON values that follow each other, as when files have been concatenated.
    #[cfg(feature = "perfmodel")]
    pub fn parse_each<T: Deserialize<'a>>(self) -> impl Iterator<Item = Result<T, Error>> {
        let values = serde_json::Deserializer::from_str(self.text).into_iter();
        values.map(move |value| value.map_err(|error| self.fault(self.text, &error)))
    }

    /// Visits the items of a list, if there is one.
    pub fn for_each<T: Deserialize<'a>>(
        self,
        list: Option<Unparsed<'a>>,
        visit: impl FnMut(T) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(list) = list.map(RawValue::get) else { return Ok(()) };
        let mut refusal = None;
        serde_json::Deserializer::from_str(list)
            .deserialize_seq(Items { visit, refusal: &mut refusal, item: PhantomData })
            .map_err(|error| refusal.unwrap_or_else(|| self.fault(list, &error)))
    }

    /// Restates an error from parsing `part`, a slice of the text, with its line and column in the
    /// whole text.
    fn fault(self, part: &str, error: &serde_json::Error) -> Error {
        let Self { text, format } = self;
        let lines_above = part.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = (part.as_ptr().addr() - text.as_ptr().addr())
            + lines_above.map(str::len).sum::<usize>()
            + error.column();
        let read = &text[..text.ceil_char_boundary(offset)];
        let before = read.rsplit('\n').next().unwrap_or_default();
        let (line, column, whole) = (read.split('\n').count(), before.len(), error.to_string());
        let cause = whole.rsplit_once(" at line ").map_or(&*whole, |(cause, _)| cause);
        let cause = &cause[..cause.floor_char_boundary(400)];
        // serde names no field, and a file may be one long line, so show what leads to the fault.
        let before = &before[before.ceil_char_boundary(before.len().saturating_sub(60))..];
        let place = format!("at column {column} (`{}`)", excerpt(before.trim()));
        let message = match error.classify() {
            Category::Eof if text.trim().is_empty() => "the file is empty".into(),
            Category::Eof => "the file is cut short, or a bracket or quote does not close".into(),
            Category::Syntax
                if text.ends_with(before) && before.ends_with(['.', 'e', 'E', '-', '+']) =>
            {
                "the file is cut short".into()
            }
            Category::Data => format!("this is not {format} {place}: {cause}"),
            _ => format!("this is not JSON {place}: {cause}"),
        };
        malformed(message).on_line(line)
    }
}

struct Items<'r, T, F> {
    visit: F,
    /// Carries the visitor's error past serde, which has room only for its own.
    refusal: &'r mut Option<Error>,
    item: PhantomData<T>,
}

impl<'a, T: Deserialize<'a>, F: FnMut(T) -> Result<(), Error>> Visitor<'a> for Items<'_, T, F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(mut self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            if let Err(error) = (self.visit)(item) {
                *self.refusal = Some(error);
                return Err(de::Error::custom("refused"));
            }
        }
        Ok(())
    }
}

/// A string, or a whole number that serves as one. It borrows from the text where it can.
pub(crate) struct Name<'a>(pub Cow<'a, str>);

impl<'de: 'a, 'a> Deserialize<'de> for Name<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NameVisitor).map(Self)
    }
}

struct NameVisitor;

impl<'a> Visitor<'a> for NameVisitor {
    type Value = Cow<'a, str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string")
    }

    fn visit_borrowed_str<E>(self, name: &'a str) -> Result<Self::Value, E> {
        Ok(name.into())
    }

    fn visit_str<E>(self, name: &str) -> Result<Self::Value, E> {
        Ok(name.to_owned().into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Self::Value, E> {
        Ok(number.to_string().into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(number.to_string().into())
    }
}
