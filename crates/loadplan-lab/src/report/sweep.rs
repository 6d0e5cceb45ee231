//! The results at each value of a swept parameter.

use itertools::Itertools;
use loadplan_core::solver::guard;

use super::{Record, Report, Statistics};
use crate::Error;

impl Report {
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
            has_quick_bounds: self.has_quick_bounds,
            ..Self::new(&format!("{} = {value}", self.family), instances, records)
        })
    }

    /// The mean of some measure at each value of a sweep, as (value, mean). Records for which it is
    /// `None` are left out, and without a sweep or a scheduler of that name there are no points.
    pub fn sweep(
        &self,
        scheduler: &str,
        measure: impl Fn(&Record) -> Option<f64>,
    ) -> Vec<(f64, f64)> {
        let records = self.records_of(scheduler);
        let points = records.filter_map(|(record, _)| record.parameter.zip(measure(record)));
        let mean = |all: Vec<f64>| all.iter().sum::<f64>() / all.len() as f64;
        by_value(points).into_iter().map(|(value, all)| (value, mean(all))).collect()
    }

    /// The values of the swept parameter, from the least. There are none without a sweep.
    pub(super) fn sweep_values(&self) -> Vec<f64> {
        let values = self.records.iter().filter_map(Record::parameter);
        values.sorted_by(f64::total_cmp).dedup().collect()
    }

    /// For each value of a sweep at which the scheduler solved something, its distances from the
    /// [reference](Self::reference).
    pub(super) fn distances_by_value(&self, scheduler: &str) -> Vec<(f64, Statistics)> {
        let is_from_bound = self.measures_from_bound();
        let distances = self.records_of(scheduler).filter_map(|(record, from_best)| {
            let distance = if is_from_bound { record.gap() } else { from_best };
            Some((record.parameter?, (record.draw, distance?)))
        });
        let statistics =
            |(value, all): (f64, Vec<_>)| Some((value, Statistics::new(all.into_iter())?));
        by_value(distances).into_iter().filter_map(statistics).collect()
    }
}

/// Groups items by the value of the parameter, from the least value on.
fn by_value<T: Copy>(items: impl Iterator<Item = (f64, T)>) -> Vec<(f64, Vec<T>)> {
    let items = items.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    let group = |same: &[(f64, T)]| (same[0].0, same.iter().map(|pair| pair.1).collect());
    items.chunk_by(|a, b| a.0 == b.0).map(group).collect()
}
