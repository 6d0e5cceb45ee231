//! The summaries as tables.

use std::fmt::{self, Display};

use loadplan_core::InputError;
use loadplan_core::solver::Figure;

use super::{Report, Statistics, Summary};
use crate::table::{one_line, shortened};
use crate::{Error, Table};

const INTERVALS_NOTE: &str = "Means have their 95% confidence interval.";

impl Report {
    /// The summaries for a paper: mean distances, wins, failures and median time. Printing the report
    /// also gives the median and the worst distances.
    pub fn table(&self) -> Table {
        self.summary_table(false)
    }

    /// Each scheduler's mean distance from the bound [or the best](Self::undominated), with a column for each value of a sweep.
    ///
    /// # Errors
    /// If the report holds no sweep.
    pub fn sweep_table(&self) -> Result<Table, Error> {
        let values = self.sweep_values();
        if values.is_empty() {
            let family = format!("{:?}", self.family);
            return Err(InputError::new("family", family, "the report holds no sweep").into());
        }
        let headings = values.iter().map(|&value| Figure(value).exact());
        let mut table = Table::new([self.family.clone()].into_iter().chain(headings).collect(), 1);
        for name in self.summaries.iter().map(Summary::scheduler) {
            let by_value = self.distances_by_value(name);
            let cells = values.iter().map(|&value| {
                let found = by_value.binary_search_by(|pair| pair.0.total_cmp(&value));
                found.map_or("-".into(), |index| mean_and_interval(&by_value[index].1))
            });
            table.rows.push([name.into()].into_iter().chain(cells).collect());
        }
        let reference = self.reference();
        table.notes.push(format!("Distances from the {reference}, in percent. {INTERVALS_NOTE}"));
        table.notes.extend(self.measures_from_bound().then(|| self.bound_note.clone()));
        table.notes.extend(self.notes_on_shortfalls().chain(self.notes_on_instances()));
        Ok(table)
    }

    fn summary_table(&self, has_spread: bool) -> Table {
        let any_bound = self.summaries.iter().any(|summary| summary.from_bound.is_some());
        let columns_each = if has_spread { 3 } else { 1 };
        let headings = |from: &str| [format!("from {from}, %"), "median".into(), "worst".into()];
        let cells = |distances: Option<Statistics>| match distances {
            Some(gaps) => [mean_and_interval(&gaps), percent(gaps.median()), percent(gaps.worst())],
            None => ["-"; 3].map(String::from),
        };
        let row = |name: String, bound: [String; 3], best: [String; 3], counts: [String; 3]| {
            let bound = &bound[..if any_bound { columns_each } else { 0 }];
            [&[name], bound, &best[..columns_each], &counts].concat()
        };
        let counts = ["wins", "failed", "ms"].map(String::from);
        let mut table =
            Table::new(row("scheduler".into(), headings("bound"), headings("best"), counts), 1);
        for summary in &self.summaries {
            let name = match summary.runs {
                runs if runs < self.instances => format!("{} (on {runs})", summary.scheduler),
                _ => summary.scheduler.clone(),
            };
            let milliseconds = format!("{:.2}", Figure(1e3 * summary.median_seconds));
            let counts = [summary.wins.to_string(), summary.failures.to_string(), milliseconds];
            table.rows.push(row(name, cells(summary.from_bound), cells(summary.from_best), counts));
        }
        let has_failures = self.summaries.iter().any(|summary| summary.failures > 0);
        table.notes = vec![INTERVALS_NOTE.into(), self.bound_note.clone(), self.note_on_times()];
        table.notes.extend(has_failures.then(|| "Distances leave out failures.".into()));
        table.notes.extend(self.notes_on_instances());
        table
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = self.summary_table(true);
        let names = self.summaries.iter().map(Summary::scheduler);
        table.notes.extend(names.filter_map(|name| self.note_on_first_failure(name)));
        let family = one_line(&shortened(&self.family));
        let cancelled = if self.was_cancelled { ", cancelled" } else { "" };
        write!(f, "{family}: {} instances{cancelled}\n{table}", self.instances)
    }
}

fn mean_and_interval(distances: &Statistics) -> String {
    match distances.half_width {
        Some(half_width) => format!("{} ± {}", percent(distances.mean()), percent(half_width)),
        None => percent(distances.mean()),
    }
}

fn percent(share: f64) -> String {
    if share.abs() < 1e4 {
        format!("{:.2}", 100.0 * share)
    } else {
        format!("{:.2e}", 100.0 * share)
    }
}
