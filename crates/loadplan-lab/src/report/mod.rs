//! What an experiment found.

mod charts;
mod export;
mod record;
mod summary;
mod table;

use std::collections::BTreeMap;

pub use record::Record;
pub(crate) use record::{describe_instance, gap};
pub use summary::{Statistics, Summary};

/// The records of an experiment, and each scheduler's summary. It prints as a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    family: String,
    /// The number of instances on which every scheduler has had its turn.
    instances: usize,
    records: Vec<Record>,
    pub(crate) unfinished: Vec<Record>,
    pub(crate) missing: Vec<(usize, String)>,
    /// For each record, its distance from the best scheduler on its instance.
    from_best: Vec<Option<f64>>,
    summaries: Vec<Summary>,
    /// For each scheduler, the indices of its records.
    indices: BTreeMap<String, Vec<usize>>,
    pub(crate) was_cancelled: bool,
}

impl Report {
    /// `records` are sorted by instance.
    pub(crate) fn new(family: &str, instances: usize, records: Vec<Record>) -> Self {
        let from_best: Vec<_> = (records.chunk_by(|a, b| a.index == b.index))
            .flat_map(|rivals| {
                let is_maximised = rivals[0].is_maximised;
                let best = rivals.iter().filter_map(Record::objective).reduce(if is_maximised {
                    f64::max
                } else {
                    f64::min
                });
                rivals.iter().map(move |record| Some(gap(record.objective()?, best?, is_maximised)))
            })
            .collect();
        let mut indices: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        records
            .iter()
            .enumerate()
            .for_each(|(index, record)| indices.entry(&record.scheduler).or_default().push(index));
        let summary = |(&scheduler, indices): (&&str, &Vec<usize>)| {
            let (runs, behind) = (
                || indices.iter().map(|&index| &records[index]),
                || {
                    indices
                        .iter()
                        .filter_map(|&index| Some((records[index].draw, from_best[index]?)))
                },
            );
            let summary = Summary {
                scheduler: scheduler.into(),
                runs: indices.len(),
                wins: behind().filter(|(_, gap)| *gap == 0.0).count(),
                failures: runs().filter_map(Record::failure).count(),
                mean_seconds: runs().map(Record::seconds).sum::<f64>() / indices.len() as f64,
                from_bound: Statistics::new(runs().filter_map(|run| Some((run.draw, run.gap()?)))),
                from_best: Statistics::new(behind()),
            };
            (summary, indices[0])
        };
        let mut summaries: Vec<_> = indices.iter().map(summary).collect();
        // Skipping or failing the hard instances must not lead the table.
        let rank = |(summary, first): &(Summary, usize)| {
            (
                summary.runs - summary.failures < instances,
                summary.from_best.map_or(f64::INFINITY, |gaps| gaps.mean()),
                *first,
            )
        };
        summaries
            .sort_by(|a, b| rank(a).partial_cmp(&rank(b)).unwrap_or(std::cmp::Ordering::Equal));
        let summaries = summaries.into_iter().map(|(summary, _)| summary).collect();
        let indices =
            indices.into_iter().map(|(name, indices)| (name.to_owned(), indices)).collect();
        Self {
            family: family.into(),
            instances,
            records,
            unfinished: Vec::new(),
            missing: Vec::new(),
            from_best,
            summaries,
            indices,
            was_cancelled: false,
        }
    }

    /// Every record, by instance and then in the order of the schedulers.
    pub fn records(&self) -> &[Record] {
        &self.records
    }

    /// The schedulers by their mean distance from the best; those that solved every instance first.
    pub fn summaries(&self) -> &[Summary] {
        &self.summaries
    }

    /// One scheduler's summary, unless it never ran.
    pub fn summary(&self, scheduler: &str) -> Option<&Summary> {
        self.summaries.iter().find(|summary| summary.scheduler == scheduler)
    }

    /// Whether the cancel flag cut it short.
    pub fn was_cancelled(&self) -> bool {
        self.was_cancelled
    }

    /// The records of instances that a cancellation cut short. They are saved with the others, but
    /// count in no summary or chart.
    pub fn unfinished_records(&self) -> &[Record] {
        &self.unfinished
    }

    /// The instances that the family could not make: each index, and why.
    pub fn missing_instances(&self) -> &[(usize, String)] {
        &self.missing
    }

    /// One scheduler's records, each with its distance from the best.
    fn records_of(&self, scheduler: &str) -> impl Iterator<Item = (&Record, Option<f64>)> {
        let indices = self.indices.get(scheduler).into_iter().flatten();
        indices.map(|&index| (&self.records[index], self.from_best[index]))
    }
}
