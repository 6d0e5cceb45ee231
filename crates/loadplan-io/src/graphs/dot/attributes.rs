//! The attributes of nodes and edges that bear on a task graph. All others are dropped when read.

use std::rc::Rc;

use loadplan_core::solver::guard;

use super::syntax::Id;
use crate::error::{Error, excerpt, invalid};
use crate::table::{Amount, Heading};

const NODE_NUMBERS: [&str; 4] = ["seconds", "cycles", "weight", "size"];
const NODE_TEXTS: [&str; 2] = ["label", "shape"];
const EDGE_NUMBERS: [&str; 4] = ["delay", "bytes", "weight", "size"];

/// Words in the names that other programs give to an edge's data and delay. No attribute of Graphviz has them.
const WORDS_FOR_BYTES: &str = "data datasize volume bytes";
const WORDS_FOR_DELAY: &str = "cost comm communication transfer time duration latency delay";

#[derive(Clone)]
enum Value {
    /// An empty string, by which DOT takes back a default.
    Unset,
    Number(f64),
    Text(Rc<str>),
}

/// Values by their attribute's name, in lower case.
#[derive(Clone, Default)]
pub(super) struct Attributes(Vec<(&'static str, Value)>);

impl Attributes {
    pub fn of_node(pairs: &[(Id<'_>, Id<'_>)]) -> Result<Self, Error> {
        let mut attributes = Self::default();
        for (key, value) in pairs {
            if let Some(name) = find(&NODE_NUMBERS, key) {
                attributes.set(name, number(key, value)?);
            } else if let Some(name) = find(&NODE_TEXTS, key) {
                let text = if value.is_html { &without_tags(&value.text) } else { &*value.text };
                attributes.set(name, Value::Text(text.into()));
            }
        }
        Ok(attributes)
    }

    pub fn of_edge(pairs: &[(Id<'_>, Id<'_>)]) -> Result<Self, Error> {
        let mut attributes = Self::default();
        let has_cost = pairs.iter().any(|(key, _)| find(&EDGE_NUMBERS, key).is_some());
        for (key, value) in pairs {
            match find(&EDGE_NUMBERS, key) {
                // SimGrid's files mark an edge that carries no data in this way.
                Some("size") if value.text.trim().parse() == Ok(-1.0) => {
                    attributes.set("size", Value::Number(0.0));
                }
                Some(name) => attributes.set(name, number(key, value)?),
                None => refuse_wrong_name(key, value, has_cost)?,
            }
        }
        Ok(attributes)
    }

    /// Takes over every value that `newer` has.
    pub fn update(&mut self, newer: &Self) {
        newer.0.iter().for_each(|(name, value)| self.set(name, value.clone()));
    }

    pub fn updated(&self, newer: &Self) -> Self {
        let mut attributes = self.clone();
        attributes.update(newer);
        attributes
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.0.iter().find_map(|entry| match entry {
            (key, Value::Number(number)) if *key == name => Some(*number),
            _ => None,
        })
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        self.0.iter().find_map(|entry| match entry {
            (key, Value::Text(text)) if *key == name => Some(&**text),
            _ => None,
        })
    }

    fn set(&mut self, name: &'static str, value: Value) {
        self.0.retain(|(key, _)| *key != name);
        self.0.push((name, value));
    }
}

fn find(names: &[&'static str], key: &Id<'_>) -> Option<&'static str> {
    names.iter().copied().find(|name| name.eq_ignore_ascii_case(&key.text))
}

fn number(key: &Id<'_>, value: &Id<'_>) -> Result<Value, Error> {
    if value.text.is_empty() {
        return Ok(Value::Unset);
    }
    let number = guard::non_negative("", value.text.trim().parse().unwrap_or(f64::NAN), "number");
    number.map(Value::Number).map_err(|error| {
        let message = format!("`{}` is {:?}; {}", key.text, excerpt(&value.text), error.remedy());
        invalid(message)
    })
}

/// Refuses a number under a name that is probably a mistake, since the edge would otherwise cost nothing. Nodes need no
/// such check: the planners refuse a task without a time.
fn refuse_wrong_name(key: &Id<'_>, value: &Id<'_>, has_cost: bool) -> Result<(), Error> {
    let written = key.text.to_ascii_lowercase();
    let is_misspelling_of = |name: &&str| {
        written.len().abs_diff(name.len()) <= 1 && strsim::osa_distance(&written, name) == 1
    };
    let words = Heading::new(&key.text);
    let meant = match written.as_str() {
        _ if Amount::split(value.text.trim()).is_none() => None,
        "seconds" => Some("delay"),
        "height" | "side" => None,
        _ if !has_cost && words.has_word(WORDS_FOR_BYTES) => Some("bytes"),
        _ if !has_cost && words.has_word(WORDS_FOR_DELAY) => Some("delay"),
        _ => EDGE_NUMBERS.into_iter().find(is_misspelling_of),
    };
    meant.map_or(Ok(()), |meant| {
        let message = format!("an edge has no `{}`; did you mean `{meant}`?", excerpt(&key.text));
        Err(invalid(message))
    })
}

/// The texts between the tags of an HTML label, each on a line.
fn without_tags(html: &str) -> String {
    let texts = html.split('<').map(|part| part.split_once('>').map_or(part, |(_tag, text)| text));
    Vec::from_iter(texts.map(str::trim).filter(|text| !text.is_empty())).join("\n")
}
