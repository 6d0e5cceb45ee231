use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::solver::Figure;
use unicode_width::UnicodeWidthStr;

use super::{Report, Statistics, Summary, describe_instance};

const HEADER: [&str; 10] = [
    "scheduler",
    "from bound, %",
    "median",
    "worst",
    "from best, %",
    "median",
    "worst",
    "wins",
    "failed",
    "ms",
];

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (family, instances) = (&self.family, self.instances);
        writeln!(
            f,
            "{}: {instances} instances{}",
            plain(family),
            if self.was_cancelled { ", cancelled" } else { "" }
        )?;
        let rows = self.summaries.iter().map(|summary| cells(summary, instances));
        let rows = std::iter::once(HEADER.map(String::from).to_vec()).chain(rows).collect_vec();
        let widths = (0..HEADER.len())
            .map(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0))
            .collect_vec();
        for row in &rows {
            write!(f, "{}{}", row[0], " ".repeat(widths[0] - row[0].width()))?;
            row.iter()
                .zip(&widths)
                .skip(1)
                .try_for_each(|(cell, width)| write!(f, "  {cell:>width$}"))?;
            writeln!(f)?;
        }
        write!(f, "Means have their 95% confidence interval.")?;
        if let Some((index, cause)) = self.missing.first() {
            write!(
                f,
                "\n{} more could not be made; instance {index}: {}",
                self.missing.len(),
                plain(cause)
            )?;
        }
        for summary in self.summaries.iter().filter(|summary| summary.failures > 0) {
            let mut failures = self.records_of(&summary.scheduler);
            if let Some((record, failure)) =
                failures.find_map(|(record, _)| Some((record, record.failure()?)))
            {
                write!(
                    f,
                    "\n{} first fails on {}, {}",
                    plain(&summary.scheduler),
                    plain(&describe_instance(record.index, record.instance_name())),
                    plain(&failure.to_string())
                )?;
            }
        }
        Ok(())
    }
}

fn cells(summary: &Summary, instances: usize) -> Vec<String> {
    let percent = |share: f64| {
        if share.abs() < 1e4 {
            format!("{:.2}", 100.0 * share)
        } else {
            format!("{:.2e}", 100.0 * share)
        }
    };
    let distances = |gaps: Option<Statistics>| match gaps {
        Some(gaps) => {
            let interval =
                gaps.half_width.map_or(String::new(), |half| format!(" ± {}", percent(half)));
            [percent(gaps.mean()) + &interval, percent(gaps.median()), percent(gaps.worst())]
        }
        None => ["-"; 3].map(String::from),
    };
    let part =
        if summary.runs < instances { format!(" (on {})", summary.runs) } else { String::new() };
    let counts = [
        summary.wins.to_string(),
        summary.failures.to_string(),
        format!("{:.2}", Figure(1e3 * summary.mean_seconds)),
    ];
    [
        &[plain(&summary.scheduler) + &part][..],
        &distances(summary.from_bound),
        &distances(summary.from_best),
        &counts,
    ]
    .concat()
}

/// The user's text, cut short and on one line.
fn plain(text: &str) -> String {
    let mut characters = text.chars().map(|c| if c.is_control() { ' ' } else { c });
    let start: String = characters.by_ref().take(160).collect();
    if characters.next().is_some() { start + "…" } else { start }
}
