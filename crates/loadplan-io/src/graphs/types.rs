//! The types of tasks, where only their names or labels show them.

use std::collections::HashMap;
use std::sync::Arc;

/// Makes each guess a task's type. If all guesses differ, they are only names, and no task gets a type.
pub(super) fn from_guesses<'a>(
    guesses: impl Iterator<Item = Option<&'a str>>,
) -> Vec<Option<Arc<str>>> {
    let mut known = HashMap::new();
    let mut shared =
        |guess: &'a str| Arc::clone(known.entry(guess).or_insert_with(|| guess.into()));
    let mut types = Vec::from_iter(guesses.map(|guess| guess.map(&mut shared)));
    if known.len() == types.iter().flatten().count() {
        types.fill(None);
    }
    types
}

/// A name without the number at its end, as `mProject` of `mProject_ID0000002` or `align` of `align-7`.
pub(super) fn without_number(name: &str) -> &str {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let marked = stem.strip_suffix("_ID").or_else(|| stem.strip_suffix(['_', '-']));
    marked.filter(|marked| stem.len() < name.len() && !marked.is_empty()).unwrap_or(name)
}
