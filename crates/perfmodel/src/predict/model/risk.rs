//! The configurations that runs which never ended warn against.

use crate::predict::crashes::Crashes;
use crate::predict::methods::guess;
use crate::predict::runs::parameter::query_point;
use crate::{Configuration, Error, Runs, TrialResult};

pub(super) struct Risk {
    /// Those that the model knows.
    fitted: Runs,
    /// Completed or not.
    all: Runs,
    /// Of configurations that were tried and never completed, sorted.
    never_completed: Vec<Vec<f64>>,
    crashes: Crashes,
}

impl Risk {
    /// `None` if all runs completed.
    pub fn of(runs: &Runs) -> Result<Option<Self>, Error> {
        if runs.unfinished.is_empty() {
            return Ok(None);
        }
        let all = Runs::new(
            runs.target(),
            runs.results().map(|(configuration, _)| (configuration, 0.0)),
        )?;
        let results =
            Vec::from_iter(all.rows.iter().zip(runs.results()).map(|(row, run)| (row.0, run.1)));
        let mut has_completed = vec![false; all.groups.len()];
        for &(group, result) in &results {
            has_completed[group] |= matches!(result, TrialResult::Completed(_));
        }
        let groups =
            all.groups.iter().zip(has_completed).filter(|(_, has_completed)| !has_completed);
        let mut never_completed = Vec::from_iter(groups.map(|(group, _)| group.point.clone()));
        never_completed.sort_by(|a, b| compare(a, b));
        let points = results.iter().map(|&(group, result)| (&all.groups[group].point[..], result));
        let crashes = Crashes::new(&all, guess::from_times(runs).as_ref(), points);
        Ok(Some(Self { fitted: runs.clone(), all, never_completed, crashes }))
    }

    /// Whether the configuration was tried and never completed, has a category that never did, or is more
    /// likely than not to crash.
    pub fn rules_out(&self, configuration: &Configuration) -> bool {
        query_point(&self.all.parameters, configuration).is_ok_and(|point| {
            self.never_completed.binary_search_by(|tried| compare(tried, &point)).is_ok()
                || query_point(&self.fitted.parameters, configuration).is_err()
                || self.crashes.chance(&point) > 0.5
        })
    }
}

/// Points are finite.
fn compare(a: &[f64], b: &[f64]) -> std::cmp::Ordering {
    a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal)
}
