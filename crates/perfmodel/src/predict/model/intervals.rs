//! Turns a model's own spread into intervals, by the errors that cross-validation has shown.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::Runs;
use crate::predict::methods::Estimate;

/// A thinner tail has no finite quantile in floating point.
const LEAST_TAIL: f64 = 1e-16;

/// No prediction is larger, so that errors can be squared and summed.
pub(super) const LARGEST: f64 = 1e100;

/// Up to this many configurations, no interval is narrower than Student's.
const FEW_CONFIGURATIONS: usize = 10;

/// A spread that comes from a prior counts as much as the errors of this many configurations.
const PRIOR_CONFIGURATIONS: f64 = 4.0;

#[derive(Debug, PartialEq)]
pub(crate) struct Intervals {
    /// Each held-out run's absolute error divided by its predicted spread, sorted.
    pub(crate) scores: Vec<f64>,
    /// The root mean square of the scores.
    pub(crate) typical: f64,
    pub(crate) configurations: usize,
    pub(crate) is_on_logs: bool,
    /// Whether the spread means something even before any error has been seen.
    pub(crate) has_prior: bool,
    /// The least value that was measured.
    pub(crate) least: f64,
}

impl Estimate {
    /// Clamps both numbers to a finite range, so that a fit that overflows on one fold scores badly and puts no NaN into the comparison.
    pub(crate) fn bounded(self) -> Self {
        let bound =
            |number: f64| if number.is_nan() { LARGEST } else { number.clamp(-LARGEST, LARGEST) };
        Self { centre: bound(self.centre), spread: bound(self.spread).max(1.0 / LARGEST) }
    }
}

impl Intervals {
    pub fn new(
        runs: &Runs,
        held_out: &[Option<Estimate>],
        is_on_logs: bool,
        has_prior: bool,
    ) -> Self {
        let score = |&(group, measured): &(usize, f64)| {
            let value = if is_on_logs { measured.ln() } else { measured };
            held_out[group].map(|estimate| (value - estimate.centre).abs() / estimate.spread)
        };
        let mut scores: Vec<_> = runs.rows.iter().filter_map(score).collect();
        scores.sort_by(f64::total_cmp);
        let length = scores.iter().fold(0.0_f64, |length, score| length.hypot(*score));
        Self {
            typical: length / (scores.len() as f64).sqrt(),
            scores,
            configurations: held_out.iter().flatten().count(),
            is_on_logs,
            has_prior,
            least: runs.rows.iter().map(|row| row.1).fold(f64::MAX, f64::min),
        }
    }

    /// Converts a value to the target's unit, by undoing the log if the fit is on logs.
    pub fn restored(&self, value: f64) -> f64 {
        (if self.is_on_logs { value.exp() } else { value }).clamp(-LARGEST, LARGEST)
    }

    /// The value that lies `spreads` times the spread above the centre, in the target's unit.
    pub fn shifted(&self, Estimate { centre, spread }: Estimate, spreads: f64) -> f64 {
        let floor = match self.least {
            ..0.0 => f64::MIN,
            0.0 => 0.0,
            // Every run was above 0, but a negative prediction stays negative, so that a bad model is seen.
            _ => self.restored(centre).min(0.0),
        };
        self.restored(centre + spreads * spread).max(floor)
    }

    pub fn overflows(&self, estimate: Estimate) -> bool {
        !(self.restored(estimate.centre).abs() < LARGEST && estimate.spread.is_finite())
    }

    /// How many spreads on either side of the centre hold this share of runs.
    pub fn reach(&self, share: f64) -> f64 {
        // Repeats share most of their error, so it is the configurations that count as draws.
        let draws = self.configurations as f64;
        if self.has_prior && self.configurations <= FEW_CONFIGURATIONS {
            // Pool the squared scores with the prior, which counts as `PRIOR_CONFIGURATIONS` scores of 1.
            let all = PRIOR_CONFIGURATIONS + draws;
            return ((PRIOR_CONFIGURATIONS + draws * self.typical.powi(2)) / all).sqrt()
                * student(all, share);
        }
        // A new error is below the worst of n earlier errors with probability n / (n + 1).
        let seen = draws / (draws + 1.0);
        let index = ((share / seen).min(1.0) * self.scores.len() as f64).ceil() as usize;
        let score = index.checked_sub(1).map_or(0.0, |index| self.scores[index]);
        let student = |share| student((draws - 3.0).clamp(1.0, 30.0), share);
        // Rarer errors than the worst seen follow Student's tail.
        let reach = if share > seen { score * (student(share) / student(seen)) } else { score };
        if self.configurations > FEW_CONFIGURATIONS {
            return reach;
        }
        // A few errors can all be small by luck, and `fit` favours the model that had such luck.
        reach.max(self.typical * student(share))
    }
}

/// How far Student's distribution must reach on either side to hold `share`.
fn student(degrees: f64, share: f64) -> f64 {
    StudentsT::new(0.0, 1.0, degrees)
        .map_or(0.0, |chance| -chance.inverse_cdf(0.5 * (1.0 - share).max(LEAST_TAIL)).min(0.0))
}
