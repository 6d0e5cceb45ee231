//! The parts of messages whose words depend on a number.

use std::ops::Range;

/// A number with its noun, as in "1 record" and "2 records".
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn records_have(records: &Range<u64>) -> String {
    match records.end - records.start {
        1 => format!("record {} has", records.start),
        _ => format!("the records {records:?} have"),
    }
}

/// Names the first few workers, and counts the rest.
pub(crate) fn named_workers(workers: &[usize]) -> String {
    let first = Vec::from_iter(workers.iter().take(8).map(usize::to_string)).join(", ");
    match workers.len() {
        1 => format!("worker {first}"),
        ..=8 => format!("the workers {first}"),
        count => format!("the workers {first} and {} more", count - 8),
    }
}
