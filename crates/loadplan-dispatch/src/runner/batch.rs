//! The two things that a worker can be given: a range of records, or the items themselves.

use std::ops::Range;

use super::outcome::Outcome;
use crate::failure::Failure;
use crate::wording::counted;

/// The argument of a worker that returns `Out`.
pub(super) trait Batch<Out> {
    type Item: Clone;
    /// What the sink gets: one for each range, or one for each item.
    type Value;

    fn new(records: Range<u64>, items: Vec<Self::Item>) -> Self;

    fn values(records: Range<u64>, outcome: Outcome<Out>) -> Result<Vec<Self::Value>, Failure>;
}

impl<T> Batch<T> for Range<u64> {
    type Item = ();
    type Value = T;

    fn new(records: Range<u64>, _: Vec<()>) -> Self {
        records
    }

    fn values(_: Range<u64>, outcome: Outcome<T>) -> Result<Vec<T>, Failure> {
        outcome.map(|value| vec![value]).map_err(Failure::from_error)
    }
}

impl<I: Clone, T> Batch<Vec<T>> for Vec<I> {
    type Item = I;
    type Value = T;

    fn new(_: Range<u64>, items: Vec<I>) -> Self {
        items
    }

    fn values(records: Range<u64>, outcome: Outcome<Vec<T>>) -> Result<Vec<T>, Failure> {
        let items = records.end - records.start;
        match outcome.map_err(Failure::from_error) {
            Ok(values) if values.len() as u64 != items => Err(format!(
                "a batch of {} gave {}",
                counted(items, "item"),
                counted(values.len() as u64, "result")
            )
            .into()),
            // The worker knows only the item's position in its batch.
            Err(Failure::BadRecord { record, cause }) => Err(if record < items {
                Failure::BadRecord { record: records.start + record, cause }
            } else {
                format!("{cause}, at position {record} of a batch of only {items} items").into()
            }),
            other => other,
        }
    }
}
