//! What an experiment found.

mod charts;
mod comparison;
mod export;
mod pairwise;
mod record;
mod summary;
mod tables;
mod wilcoxon;

use std::collections::BTreeMap;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::Error;
use crate::repeats::median_time;
pub use comparison::Comparison;
pub use pairwise::Pairwise;
pub use record::Record;
pub(crate) use record::{describe_instance, gap};
pub use summary::{Statistics, Summary};

/// The records of an experiment, and each scheduler's summary. It prints as a table.
#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    family: String,
    /// The number of instances on which every scheduler has had its turn.
    instances: usize,
    /// The number of values of a sweep, or else 1.
    pub(crate) instances_per_draw: usize,
    records: Vec<Record>,
    pub(crate) unfinished: Vec<Record>,
    pub(crate) missing: Vec<(usize, String)>,
    /// For each record, its distance from the best scheduler on its instance.
    from_best: Vec<Option<f64>>,
    summaries: Vec<Summary>,
    /// For each scheduler, the indices of its records.
    indices: BTreeMap<String, Vec<usize>>,
    pub(crate) was_cancelled: bool,
    /// A sentence that says where the bounds come from.
    pub(crate) bound_note: String,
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
                median_seconds: median_time(runs().map(Record::seconds).collect()),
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
            instances_per_draw: 1,
            records,
            unfinished: Vec::new(),
            missing: Vec::new(),
            from_best,
            summaries,
            indices,
            was_cancelled: false,
            bound_note: String::new(),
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

    /// The part of a sweep at one value of its parameter, with tables and tests of its own.
    ///
    /// # Errors
    /// If no record has this value; the error lists the values.
    pub fn at(&self, value: f64) -> Result<Self, Error> {
        let is_at = |record: &&Record| record.parameter == Some(value);
        let records = self.records.iter().filter(is_at).cloned().collect_vec();
        if records.is_empty() {
            let remedy = match &self.sweep_values()[..] {
                [] => "the report holds no sweep".into(),
                values => format!("give one of {}", values.iter().format(", ")),
            };
            return Err(guard::refuse(&self.family, value, remedy).into());
        }
        let instances = records.iter().map(|record| record.index).dedup().count();
        let position = |index: usize| index % self.instances_per_draw;
        let missing =
            self.missing.iter().filter(|(index, _)| position(*index) == position(records[0].index));
        Ok(Self {
            missing: missing.cloned().collect(),
            was_cancelled: self.was_cancelled,
            bound_note: self.bound_note.clone(),
            ..Self::new(&format!("{} = {value}", self.family), instances, records)
        })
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

    /// The values of the swept parameter, from the least. There are none without a sweep.
    fn sweep_values(&self) -> Vec<f64> {
        let values = self.records.iter().filter_map(Record::parameter);
        values.sorted_by(f64::total_cmp).dedup().collect()
    }

    /// Refuses the name of a scheduler that never ran.
    fn check_name(&self, field: &str, name: &str) -> Result<(), InputError> {
        if self.indices.contains_key(name) {
            return Ok(());
        }
        let remedy = match self.indices.len() {
            0 => "the report holds no finished instance".into(),
            _ => format!("give one that ran: {}", self.indices.keys().format(", ")),
        };
        Err(InputError::new(field, format!("{name:?}"), remedy))
    }

    /// Whether every valid answer has a bound. If not, sweeps and charts measure from the best scheduler.
    fn has_bounds(&self) -> bool {
        let mut solved = self.records.iter().filter(|record| record.result.is_ok()).peekable();
        solved.peek().is_some() && solved.all(|record| record.bound.is_some())
    }

    /// What sweeps and charts measure from.
    fn reference(&self) -> &'static str {
        if self.has_bounds() { "bound" } else { "best" }
    }

    /// For each value of a sweep at which the scheduler solved something, its distances from the
    /// [reference](Self::reference).
    fn distances_by_value(&self, scheduler: &str) -> Vec<(f64, Statistics)> {
        let has_bounds = self.has_bounds();
        let distances = self.records_of(scheduler).filter_map(|(record, from_best)| {
            let distance = if has_bounds { record.gap() } else { from_best };
            Some((record.parameter?, (record.draw, distance?)))
        });
        let distances = distances.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        (distances.chunk_by(|a, b| a.0 == b.0))
            .filter_map(|same| Some((same[0].0, Statistics::new(same.iter().map(|pair| pair.1))?)))
            .collect()
    }

    /// What keeps a scheduler from having solved every instance, as in "failed on 3 of 30 instances".
    fn shortfall(&self, summary: &Summary) -> Option<String> {
        match (summary.failures, summary.runs, self.instances) {
            (0, runs, all) if runs == all => None,
            (0, runs, all) => Some(format!("applies to {runs} of {all} instances")),
            (failures, runs, all) if runs == all => {
                Some(format!("failed on {failures} of {all} instances"))
            }
            (failures, runs, all) => {
                Some(format!("applies to {runs} of {all} instances, and failed on {failures}"))
            }
        }
    }

    /// A sentence for each scheduler whose means leave instances out.
    fn notes_on_shortfalls(&self) -> impl Iterator<Item = String> {
        self.summaries.iter().filter_map(|summary| {
            Some(format!("{} {}.", summary.scheduler, self.shortfall(summary)?))
        })
    }

    /// One scheduler's records, each with its distance from the best.
    fn records_of(&self, scheduler: &str) -> impl Iterator<Item = (&Record, Option<f64>)> {
        let indices = self.indices.get(scheduler).into_iter().flatten();
        indices.map(|&index| (&self.records[index], self.from_best[index]))
    }
}
