use itertools::Itertools;
use loadplan_plot::{HeatMap, LineChart, Series};

use super::{Report, Summary};

/// More notes would crowd out the data.
const MOST_NOTES: usize = 10;

/// A heat map shows no larger ratio, so that both a ratio and its inverse are finite.
const LARGEST_RATIO: f64 = 1e300;

impl Report {
    /// Of the schedulers that solved every instance, those that no other beats on both median time and
    /// mean distance from the bound. The fastest comes first.
    ///
    /// This call, the charts and the sweep's table measure from the best scheduler instead if a solved instance has
    /// no bound, or if each of several schedulers is on average more than 20% from the quick bound.
    pub fn undominated(&self) -> Vec<&Summary> {
        self.front().map(|(summary, _)| summary).collect()
    }

    /// The undominated schedulers, each with its median milliseconds and its mean ratio.
    fn front(&self) -> impl Iterator<Item = (&Summary, (f64, f64))> {
        let mut least = f64::INFINITY;
        let by_time =
            self.complete().sorted_by(|a, b| a.1.0.total_cmp(&b.1.0).then(a.1.1.total_cmp(&b.1.1)));
        let is_better = move |&(_, (_, ratio)): &(_, (f64, f64))| {
            let before = least;
            least = least.min(ratio);
            ratio < before
        };
        by_time.filter(is_better)
    }

    /// Quality against time, as in Berlińska 2011, Figure 3.15. A line joins the
    /// [undominated](Self::undominated) schedulers. Notes name those that are left out, because they
    /// did not solve every instance.
    pub fn quality_chart(&self) -> LineChart {
        let labelled = self.complete().map(|(summary, (x, y))| (summary.scheduler(), x, y));
        let steps = self.front().map(|(_, point)| point);
        let chart = LineChart::new()
            .with_title("Quality against time")
            .with_x_label("median time (ms)")
            .with_y_label(format!("mean ratio to the {}", self.reference()))
            .with_log_x()
            .with_log_y()
            .with_series(Series::labelled_points("", labelled))
            .with_series(Series::steps("undominated", steps));
        first_few(self.notes_on_omissions()).into_iter().fold(chart, LineChart::with_note)
    }

    fn notes_on_omissions(&self) -> impl Iterator<Item = String> {
        let is_from_bound = self.measures_from_bound();
        let is_omitted = move |summary: &&Summary| self.point_of(summary, is_from_bound).is_none();
        self.summaries.iter().filter(is_omitted).map(|summary| {
            let reason = (self.shortfall(summary))
                .unwrap_or_else(|| format!("is infinitely far from the {}", self.reference()));
            format!("Not shown: {}, which {reason}", summary.scheduler)
        })
    }

    /// For each scheduler, the share of instances that it solved within a factor of the best
    /// (Dolan and Moré 2002).
    pub fn profile_chart(&self) -> LineChart {
        let finite = |gap: &f64| gap.is_finite();
        let (end, instances) = (
            1.0 + self.from_best.iter().flatten().copied().filter(finite).fold(0.01, f64::max),
            self.instances as f64,
        );
        let profile = |summary: &Summary| {
            let ratios = self
                .records_of(summary.scheduler())
                .filter_map(|pair| pair.1.filter(finite))
                .map(|gap| 1.0 + gap)
                .sorted_by(f64::total_cmp)
                .collect_vec();
            let share = |ratio: f64| {
                (ratio, ratios.partition_point(|&other| other <= ratio) as f64 / instances)
            };
            Series::steps(
                summary.scheduler(),
                [1.0].into_iter().chain(ratios.iter().copied()).chain([end]).dedup().map(share),
            )
        };
        let chart = LineChart::new()
            .with_title("Performance profiles")
            .with_x_label("ratio to the best")
            .with_y_label("share of instances");
        self.summaries.iter().map(profile).fold(chart.with_log_x(), LineChart::with_series)
    }

    /// Each scheduler's mean distance from the bound [or the best](Self::undominated) against the swept parameter, in a band that shows
    /// the 95% confidence interval. Notes name the schedulers whose means leave instances out.
    pub fn sweep_chart(&self) -> LineChart {
        let mut chart = LineChart::new()
            .with_x_label(&self.family)
            .with_y_label(format!("distance from the {} (%)", self.reference()));
        let mut notes = self.notes_on_shortfalls().collect_vec();
        notes.extend(self.sweep_values().is_empty().then(|| "The report holds no sweep.".into()));
        for name in self.summaries.iter().map(Summary::scheduler) {
            let (finite, infinite): (Vec<_>, Vec<_>) = (self.distances_by_value(name).into_iter())
                .partition(|(_, distances)| (100.0 * distances.mean()).is_finite());
            let means = finite.iter().map(|(value, distances)| (*value, 100.0 * distances.mean()));
            let intervals = finite.iter().filter_map(|(value, distances)| {
                let (low, high) = distances.interval()?.into_inner();
                Some((*value, 100.0 * low.max(0.0), 100.0 * high))
            });
            chart = chart.with_series(Series::line(name, means));
            if intervals.clone().next().is_some() {
                chart = chart.with_series(Series::band(name, intervals));
            }
            if let Some((value, _)) = infinite.first() {
                notes.push(format!("{name} is infinitely far away at {value}."));
            }
        }
        first_few(notes).into_iter().fold(chart, LineChart::with_note)
    }

    /// A heat map of the [pairwise](Self::pairwise) ratios. Blue means that the row is the better, and
    /// a dot that the corrected test agrees.
    pub fn pairwise_chart(&self) -> HeatMap {
        let names = || self.summaries.iter().map(Summary::scheduler);
        let mut chart = HeatMap::new(names(), names())
            .with_label("objective of the row over that of the column")
            .with_note("A dot marks p < 0.05, corrected by Holm.");
        if self.records.first().is_some_and(|record| record.is_maximised) {
            chart = chart.with_blue_above_one();
        }
        let pairs = (0..self.summaries.len()).tuple_combinations();
        for ((row, column), comparison) in pairs.zip(self.pairwise().comparisons()) {
            let Some(ratio) = comparison.ratio() else { continue };
            let ratio = ratio.clamp(1.0 / LARGEST_RATIO, LARGEST_RATIO);
            chart = chart.with_ratio(row, column, ratio).with_ratio(column, row, 1.0 / ratio);
            if comparison.test_confirms_ratio() {
                chart = chart.with_dot(row, column).with_dot(column, row);
            }
        }
        first_few(self.notes_on_shortfalls()).into_iter().fold(chart, HeatMap::with_note)
    }

    /// The schedulers that solved every instance, each with its median milliseconds and its mean ratio.
    fn complete(&self) -> impl Iterator<Item = (&Summary, (f64, f64))> {
        let is_from_bound = self.measures_from_bound();
        (self.summaries.iter())
            .filter_map(move |summary| Some((summary, self.point_of(summary, is_from_bound)?)))
    }

    fn point_of(&self, summary: &Summary, is_from_bound: bool) -> Option<(f64, f64)> {
        let gaps = if is_from_bound { summary.from_bound } else { summary.from_best };
        let gap = gaps.map(|gaps| gaps.mean()).filter(|gap| gap.is_finite())?;
        let is_complete = summary.solved() == self.instances;
        is_complete.then_some((1e3 * summary.median_seconds.max(1e-9), 1.0 + gap))
    }
}

fn first_few(notes: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut notes = Vec::from_iter(notes);
    if notes.len() > MOST_NOTES {
        let more = notes.split_off(MOST_NOTES - 1).len();
        notes.push(format!("and {more} more"));
    }
    notes
}
