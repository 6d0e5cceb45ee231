//! The sentences below tables and charts, which say what the figures leave out.

use itertools::Itertools;

use super::{Report, Summary, describe_instance};
use crate::table::shortened;

impl Report {
    /// What keeps a scheduler from having solved every instance, as in "failed on 3 of 30 instances".
    pub(super) fn shortfall(&self, summary: &Summary) -> Option<String> {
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
    pub(super) fn notes_on_shortfalls(&self) -> impl Iterator<Item = String> {
        self.summaries.iter().filter_map(|summary| {
            Some(format!("{} {}.", summary.scheduler, self.shortfall(summary)?))
        })
    }

    pub(super) fn note_on_times(&self) -> String {
        let runs = self.records.iter().map(|record| record.timed_runs);
        let each = match runs.minmax().into_option() {
            None | Some((_, 1)) => "one run".into(),
            Some((fewest, most)) if fewest == most => format!("{most} runs"),
            Some((_, most)) => format!("up to {most} runs"),
        };
        format!("Times are medians over the instances, with {each} on each.")
    }

    /// Sentences on the instances that have no bound, were not made, or were never reached.
    pub(super) fn notes_on_instances(&self) -> impl Iterator<Item = String> {
        let instances = self.records.iter().dedup_by(|a, b| a.index == b.index);
        let unbounded = instances.clone().filter(|record| record.bound.is_none()).count();
        let notes = [
            (1..instances.count())
                .contains(&unbounded)
                .then(|| format!("There is no bound for {unbounded} of the instances.")),
            self.missing.first().map(|(index, cause)| {
                let (count, cause) = (self.missing.len(), shortened(cause));
                format!("{count} more could not be made; instance {index}: {cause}")
            }),
            self.was_cancelled.then(|| "The experiment was cancelled before its end.".into()),
        ];
        notes.into_iter().flatten()
    }

    pub(super) fn note_on_first_failure(&self, scheduler: &str) -> Option<String> {
        let mut records = self.records_of(scheduler);
        let (record, failure) =
            records.find_map(|(record, _)| Some((record, record.failure()?)))?;
        Some(format!(
            "{} first fails on {}, {}",
            shortened(scheduler),
            shortened(&describe_instance(record.index, record.instance_name())),
            shortened(&failure.to_string())
        ))
    }
}
