//! Several comparisons at once, corrected for their number.

use std::fmt::{self, Display};

use itertools::{EitherOrBoth, Itertools};
use loadplan_core::InputError;

use super::Report;
use super::comparison::{Comparison, describe_p_value};
use super::summary::Summary;
use super::wilcoxon::correct_by_holm;
use crate::{Error, Table};

/// Comparisons whose p-values are corrected together, by Holm's rule. It prints as its table.
#[derive(Clone, Debug, PartialEq)]
pub struct Pairwise {
    comparisons: Vec<Comparison>,
    is_maximised: bool,
    instances_per_draw: usize,
}

impl Report {
    /// Says whether `scheduler` is better than `rival`.
    ///
    /// # Errors
    /// If either never ran, or the two are the same.
    pub fn compare(&self, scheduler: &str, rival: &str) -> Result<Comparison, Error> {
        self.check_name("scheduler", scheduler)?;
        self.check_name("rival", rival)?;
        if scheduler == rival {
            let remedy = "give two different schedulers";
            return Err(InputError::new("rival", format!("{rival:?}"), remedy).into());
        }
        Ok(self.comparison(scheduler, rival))
    }

    /// Compares `scheduler` with each of the others, in the order of the summaries.
    ///
    /// # Errors
    /// If it never ran.
    pub fn against_rest(&self, scheduler: &str) -> Result<Pairwise, Error> {
        self.check_name("scheduler", scheduler)?;
        let rivals =
            self.summaries.iter().map(Summary::scheduler).filter(|&name| name != scheduler);
        Ok(self.compare_together(rivals.map(|rival| (scheduler, rival))))
    }

    /// Compares each scheduler with every one that follows it in the summaries.
    pub fn pairwise(&self) -> Pairwise {
        self.compare_together(self.summaries.iter().map(Summary::scheduler).tuple_combinations())
    }

    fn compare_together<'a>(&self, pairs: impl Iterator<Item = (&'a str, &'a str)>) -> Pairwise {
        let mut comparisons =
            pairs.map(|(scheduler, rival)| self.comparison(scheduler, rival)).collect_vec();
        correct_by_holm(comparisons.iter_mut().map(|pair| &mut pair.corrected_p_value).collect());
        let is_maximised = self.records.first().is_some_and(|record| record.is_maximised);
        Pairwise { comparisons, is_maximised, instances_per_draw: self.instances_per_draw }
    }

    fn comparison(&self, scheduler: &str, rival: &str) -> Comparison {
        let records = |name| self.records_of(name).map(|(record, _)| record);
        let merged = records(scheduler).merge_join_by(records(rival), |a, b| a.index.cmp(&b.index));
        let pairs = merged.filter_map(EitherOrBoth::both).map(<[_; 2]>::from);
        Comparison::new([scheduler, rival], &pairs.collect_vec(), self.instances)
    }
}

impl Pairwise {
    /// The comparisons, in the order of the table.
    pub fn comparisons(&self) -> &[Comparison] {
        &self.comparisons
    }

    /// A row for each comparison, and a note on each whose ratio does not cover every instance.
    pub fn table(&self) -> Table {
        let header = ["scheduler", "rival", "ratio", "won", "tied", "lost", "p", "verdict"];
        let mut table = Table::new(header.map(String::from).into(), 2);
        for pair in &self.comparisons {
            table.rows.push(vec![
                pair.scheduler().into(),
                pair.rival().into(),
                pair.describe_ratio().unwrap_or("-".into()),
                pair.wins().to_string(),
                pair.ties().to_string(),
                pair.losses().to_string(),
                describe_p_value(pair.corrected_p_value()),
                verdict(pair).into(),
            ]);
        }
        table.notes.push(format!(
            "The ratio is a geometric mean with its 95% interval, and {} 1 favours the scheduler.",
            if self.is_maximised { "above" } else { "below" }
        ));
        table.notes.push(match self.comparisons.len() {
            0 | 1 => "The p-value is Wilcoxon's.".into(),
            tests => format!("The p-values are Wilcoxon's, corrected by Holm for {tests} tests."),
        });
        if self.instances_per_draw > 1 {
            let size = self.instances_per_draw;
            table
                .notes
                .push(format!("The {size} instances of each seed count as one observation."));
        }
        table.notes.extend(self.comparisons.iter().filter_map(|pair| {
            let (scheduler, rival) = (pair.scheduler(), pair.rival());
            let exceptions = pair.describe_exceptions()?;
            Some(format!("Not in the ratio of {scheduler} to {rival}: {exceptions}"))
        }));
        table
    }
}

fn verdict(pair: &Comparison) -> &'static str {
    match pair.better() {
        Some(better) if better == pair.scheduler() => "better",
        Some(_) => "worse",
        None if pair.wins() + pair.ties() + pair.losses() == 0 => "-",
        None if pair.wins() + pair.losses() == 0 => "equal",
        None if pair.has_too_few_differences() => "too few",
        None => "unclear",
    }
}

impl Display for Pairwise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.table().fmt(f)
    }
}
