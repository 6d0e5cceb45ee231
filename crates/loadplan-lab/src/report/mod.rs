//! What an experiment found.

mod charts;
mod comparison;
mod export;
mod notes;
mod pairwise;
mod record;
mod summary;
mod sweep;
mod tables;
mod wilcoxon;

use std::collections::BTreeMap;

use itertools::Itertools;
use loadplan_core::InputError;

pub use comparison::Comparison;
pub use pairwise::Pairwise;
pub use record::Record;
pub(crate) use record::{best_of, describe_instance, gap};
pub use summary::{Statistics, Summary};

/// A quick bound is too loose to measure from if even the best scheduler is on average this far from it.
/// The distances then show the bound's error, and hide the differences between the schedulers.
const LOOSEST_QUICK_BOUND: f64 = 0.2;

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
    /// Whether no search has tightened the bounds.
    pub(crate) has_quick_bounds: bool,
}

impl Report {
    /// `records` are sorted by instance.
    pub(crate) fn new(family: &str, instances: usize, records: Vec<Record>) -> Self {
        let distances_from_best = |rivals: &[Record]| {
            let is_maximised = rivals[0].is_maximised;
            let best = best_of(rivals.iter().filter_map(Record::objective), is_maximised);
            let distance = |record: &Record| Some(gap(record.objective()?, best?, is_maximised));
            rivals.iter().map(distance).collect_vec()
        };
        let by_instance = records.chunk_by(|a, b| a.index == b.index);
        let from_best = by_instance.flat_map(distances_from_best).collect_vec();
        let names = records.iter().map(Record::scheduler);
        let indices = names.zip(0..).into_group_map().into_iter();
        let indices = BTreeMap::from_iter(indices.map(|(name, all)| (name.to_owned(), all)));
        let summary = |indices: &Vec<usize>| {
            Summary::new(&indices.iter().map(|&at| (&records[at], from_best[at])).collect_vec())
        };
        let mut summaries = indices.values().sorted_by_key(|all| all[0]).map(summary).collect_vec();
        // A scheduler that skips or fails the hard instances must not lead the table.
        let is_partial = |summary: &Summary| summary.solved() < instances;
        let mean = |summary: &Summary| summary.from_best.map_or(f64::INFINITY, |gaps| gaps.mean());
        summaries
            .sort_by(|a, b| is_partial(a).cmp(&is_partial(b)).then(mean(a).total_cmp(&mean(b))));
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
            has_quick_bounds: false,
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

    /// Whether the cancel flag cut the experiment short.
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

    /// Whether sweeps and charts measure from the bound, and not from the best scheduler.
    fn measures_from_bound(&self) -> bool {
        let mut solved = self.records.iter().filter(|record| record.result.is_ok()).peekable();
        let mut distances = self.summaries.iter().filter_map(Summary::from_bound);
        let is_too_loose = self.has_quick_bounds
            && self.summaries.len() > 1
            && distances.all(|gaps| gaps.mean() > LOOSEST_QUICK_BOUND);
        !is_too_loose && solved.peek().is_some() && solved.all(|record| record.bound.is_some())
    }

    /// What sweeps and charts measure from.
    fn reference(&self) -> &'static str {
        if self.measures_from_bound() { "bound" } else { "best" }
    }

    /// One scheduler's records, each with its distance from the best.
    fn records_of(&self, scheduler: &str) -> impl Iterator<Item = (&Record, Option<f64>)> {
        let indices = self.indices.get(scheduler).into_iter().flatten();
        indices.map(|&index| (&self.records[index], self.from_best[index]))
    }
}
