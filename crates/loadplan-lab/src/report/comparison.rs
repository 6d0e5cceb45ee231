//! Whether one scheduler is better than another.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use itertools::Itertools;
use loadplan_core::solver::Figure;

use super::record::{Record, gap};
use super::summary::Statistics;
use super::wilcoxon::SignedRankTest;
use crate::table::one_line;

/// A p-value below this level is significant.
const LEVEL: f64 = 0.05;

/// With fewer differences than this, even a scheduler that always wins does not reach [`LEVEL`].
const FEWEST_DIFFERENCES: usize = 6;

/// How the test counts a loss that has no ratio. It is above the logarithm of any finite ratio.
const WORST_LOSS: f64 = 1e4;

/// A scheduler beside a rival, instance by instance. It prints as a few sentences.
///
/// A failure where the other succeeds is a loss, which the test ranks above every other. So failing
/// on the hard instances never helps. An instance is [left out](Self::left_out) only if both fail,
/// or if either does not apply.
///
/// The instances of a sweep that share a seed are not independent, so the interval and the test
/// take their mean as one observation. [`Report::at`](crate::Report::at) gives one value alone.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    scheduler: String,
    rival: String,
    is_maximised: bool,
    instances: usize,
    wins: usize,
    ties: usize,
    losses: usize,
    /// The losses in which the scheduler failed, and the wins in which the rival failed.
    failures: [usize; 2],
    /// The wins and losses in which one objective is 0.
    zeros: usize,
    log_ratios: Option<Statistics>,
    test: SignedRankTest,
    pub(super) corrected_p_value: f64,
}

impl Comparison {
    /// `pairs` holds the records of the instances to which both apply, in order. The report has
    /// `instances` in all.
    pub(super) fn new(names: [&str; 2], pairs: &[[&Record; 2]], instances: usize) -> Self {
        let is_maximised = pairs.first().is_some_and(|[record, _]| record.is_maximised);
        let (mut failures, mut zeros) = ([0; 2], 0);
        // Both lists hold (draw, logarithm). A deficit is above 0 where the scheduler is the worse.
        let (mut log_ratios, mut deficits) = (Vec::new(), Vec::new());
        for [record, rival] in pairs {
            let deficit = match (record.objective(), rival.objective()) {
                (None, None) => continue,
                (None, Some(_)) => {
                    failures[0] += 1;
                    WORST_LOSS
                }
                (Some(_), None) => {
                    failures[1] += 1;
                    -WORST_LOSS
                }
                (Some(objective), Some(other)) => {
                    let log_ratio = log_ratio(objective, other);
                    if log_ratio.is_finite() {
                        log_ratios.push((record.draw, log_ratio));
                    } else {
                        zeros += 1;
                    }
                    let deficit = if is_maximised { -log_ratio } else { log_ratio };
                    deficit.clamp(-WORST_LOSS, WORST_LOSS)
                }
            };
            deficits.push((record.draw, deficit));
        }
        let count = |holds: fn(f64) -> bool| deficits.iter().filter(|pair| holds(pair.1)).count();
        let mean =
            |draw: &[(usize, f64)]| draw.iter().map(|pair| pair.1).sum::<f64>() / draw.len() as f64;
        let test = SignedRankTest::new(deficits.chunk_by(|a, b| a.0 == b.0).map(mean));
        Self {
            scheduler: names[0].into(),
            rival: names[1].into(),
            is_maximised,
            instances,
            wins: count(|deficit| deficit < 0.0),
            ties: count(|deficit| deficit == 0.0),
            losses: count(|deficit| deficit > 0.0),
            failures,
            zeros,
            log_ratios: Statistics::new(log_ratios.into_iter()),
            test,
            corrected_p_value: test.p_value,
        }
    }

    /// The name of the scheduler whose wins and losses these are.
    pub fn scheduler(&self) -> &str {
        &self.scheduler
    }

    /// The rival's name.
    pub fn rival(&self) -> &str {
        &self.rival
    }

    /// The geometric mean of the scheduler's objective over the rival's. It covers the instances that
    /// both solved, except where just one objective is 0. `None` if there is no such instance.
    pub fn ratio(&self) -> Option<f64> {
        self.log_ratios.map(|logarithms| logarithms.mean().exp())
    }

    /// The 95% confidence interval of the ratio, by Student's t on the logarithms. `None` with fewer
    /// than two observations.
    pub fn interval(&self) -> Option<RangeInclusive<f64>> {
        let logarithms = self.log_ratios?.interval()?;
        Some(logarithms.start().exp()..=logarithms.end().exp())
    }

    /// The instances on which the scheduler did better, or only the rival failed.
    pub fn wins(&self) -> usize {
        self.wins
    }

    /// The instances on which the objectives differ by no more than the relative tolerance.
    pub fn ties(&self) -> usize {
        self.ties
    }

    /// The instances on which the rival did better, or only the scheduler failed.
    pub fn losses(&self) -> usize {
        self.losses
    }

    /// The instances on which both failed, or to which one does not apply.
    pub fn left_out(&self) -> usize {
        self.instances - self.wins - self.ties - self.losses
    }

    /// The two-sided p-value of Wilcoxon's signed-rank test on the logarithms of the ratios. Ties are
    /// dropped, and if nothing is left it is 1. It is exact for up to 50 differences.
    pub fn p_value(&self) -> f64 {
        self.test.p_value
    }

    /// The p-value after Holm's correction for the other comparisons of its
    /// [`Pairwise`](crate::Pairwise). For a single comparison the two are equal.
    pub fn corrected_p_value(&self) -> f64 {
        self.corrected_p_value
    }

    /// The name of the better one, if the corrected p-value is below 0.05.
    pub fn better(&self) -> Option<&str> {
        let leader = if self.test.leans_negative { &self.scheduler } else { &self.rival };
        (self.corrected_p_value < LEVEL).then_some(leader)
    }

    /// Whether the scheduler that the ratio favours is significantly better. Failures or a few large
    /// differences can make the ratio and the test disagree.
    pub(super) fn test_confirms_ratio(&self) -> bool {
        let favours_scheduler = self.ratio().map(|ratio| (ratio > 1.0) == self.is_maximised);
        self.better().is_some() && favours_scheduler == Some(self.test.leans_negative)
    }

    /// The ratio and its interval, as in "0.971 (0.962 to 0.980)".
    pub(super) fn describe_ratio(&self) -> Option<String> {
        let digits = |ratio: f64| match ratio {
            0.01..1e3 => format!("{ratio:.3}"),
            _ => format!("{:.3}", Figure(ratio)),
        };
        let interval = self.interval().map_or(String::new(), |interval| {
            format!(" ({} to {})", digits(*interval.start()), digits(*interval.end()))
        });
        Some(digits(self.ratio()?) + &interval)
    }

    /// A sentence on the instances that the ratio does not cover, if there are any.
    pub(super) fn describe_exceptions(&self) -> Option<String> {
        let exceptions = [
            (self.failures[0], format!("lost because only {} failed", self.scheduler)),
            (self.failures[1], format!("won because only {} failed", self.rival)),
            (self.zeros, "decided by an objective of 0".into()),
            (self.left_out(), "left out because both failed or one does not apply".into()),
        ];
        let exceptions = exceptions.iter().filter(|(count, _)| *count > 0);
        let listed = exceptions.map(|(count, cause)| format!("{count} {cause}")).join("; ");
        (!listed.is_empty()).then(|| format!("{listed}."))
    }

    pub(super) fn has_too_few_differences(&self) -> bool {
        (1..FEWEST_DIFFERENCES).contains(&self.test.differences)
    }

    fn describe_verdict(&self) -> String {
        let name = if self.corrected_p_value > self.p_value() { "corrected p" } else { "p" };
        let p_value = match describe_p_value(self.corrected_p_value) {
            bound if bound.starts_with('<') => format!("{name} {bound}"),
            value => format!("{name} = {value}"),
        };
        match self.better() {
            Some(better) => format!("{better} is better (Wilcoxon, {p_value})."),
            None if self.left_out() == self.instances => "No instance compares them.".into(),
            None if self.wins + self.losses == 0 => "They never differ.".into(),
            None if self.has_too_few_differences() => format!(
                "There are too few instances to tell: the test needs {FEWEST_DIFFERENCES} \
                independent differences, and has {}.",
                self.test.differences
            ),
            None => format!("The difference is not significant (Wilcoxon, {p_value})."),
        }
    }
}

/// The logarithm of the ratio. It is 0 for a tie, even of two zeros, and infinite if just one objective is 0.
fn log_ratio(objective: f64, other: f64) -> f64 {
    if gap(objective.max(other), objective.min(other), false) == 0.0 {
        return 0.0;
    }
    objective.ln() - other.ln()
}

pub(super) fn describe_p_value(p_value: f64) -> String {
    if p_value < 0.001 { "< 0.001".into() } else { format!("{p_value:.3}") }
}

impl Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { scheduler, rival, wins, ties, losses, .. } = self;
        let direction = if self.is_maximised { "above" } else { "below" };
        let interval = if self.interval().is_some() { ", with its 95% interval" } else { "" };
        let lines = [
            Some(format!("{scheduler} against {rival}: {wins} won, {ties} tied, {losses} lost.")),
            self.describe_ratio().map(|ratio| {
                format!("Mean ratio{interval}: {ratio}; {direction} 1 favours {scheduler}.")
            }),
            self.describe_exceptions().map(|exceptions| format!("Not in the ratio: {exceptions}")),
            Some(self.describe_verdict()),
        ];
        write!(f, "{}", lines.iter().flatten().map(|line| one_line(line)).format("\n"))
    }
}
