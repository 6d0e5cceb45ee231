use itertools::Itertools;
use loadplan_plot::{LineChart, Series};

use super::{Record, Report, Summary};

impl Report {
    /// Of the schedulers that solved every instance, those that no other beats on both mean time and
    /// mean distance from the bound. The fastest comes first. If no instance has a bound, this call and
    /// the charts measure from the best scheduler.
    pub fn undominated(&self) -> Vec<&Summary> {
        self.front().map(|(summary, _)| summary).collect()
    }

    /// The undominated schedulers, each with its mean seconds and its mean ratio.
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
            .with_x_label("mean seconds")
            .with_y_label(format!("mean ratio to the {}", self.reference()))
            .with_log_x()
            .with_log_y()
            .with_series(Series::labelled_points("scheduler", labelled))
            .with_series(Series::steps("undominated", steps));
        self.notes_on_omissions().into_iter().fold(chart, LineChart::with_note)
    }

    fn notes_on_omissions(&self) -> Vec<String> {
        const MOST_NOTES: usize = 10;
        let note = |summary: &Summary| {
            let Summary { scheduler, runs, failures, .. } = summary;
            let reason = match (failures, self.instances) {
                (0, all) if *runs < all => format!("applies to {runs} of {all} instances"),
                (0, _) => format!("is infinitely far from the {}", self.reference()),
                (_, all) => format!("failed on {failures} of {all} instances"),
            };
            format!("Not shown: {scheduler}, which {reason}")
        };
        let omitted = self.summaries.iter().filter(|summary| self.point_of(summary).is_none());
        let mut notes = omitted.map(note).collect_vec();
        if notes.len() > MOST_NOTES {
            let more = notes.split_off(MOST_NOTES - 1).len();
            notes.push(format!("and {more} more"));
        }
        notes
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

    /// The mean of some measure at each value of a sweep, as (value, mean). Records for which it is
    /// `None` are left out, and without a sweep or a scheduler of that name there are no points.
    pub fn sweep(
        &self,
        scheduler: &str,
        measure: impl Fn(&Record) -> Option<f64>,
    ) -> Vec<(f64, f64)> {
        let records = self.records_of(scheduler);
        means_by_value(records.filter_map(|(record, _)| record.parameter.zip(measure(record))))
    }

    /// Each scheduler's mean distance from the bound against the swept parameter.
    pub fn sweep_chart(&self) -> LineChart {
        let has_bounds = self.has_bounds();
        let line = |summary: &Summary| {
            let percents =
                self.records_of(summary.scheduler()).filter_map(|(record, from_best)| {
                    let gap = if has_bounds { record.gap() } else { from_best };
                    record.parameter.zip(gap.map(|gap| 100.0 * gap))
                });
            let means = means_by_value(percents).into_iter();
            Series::line(summary.scheduler(), means.filter(|point| point.1.is_finite()))
        };
        let chart = LineChart::new()
            .with_x_label(&self.family)
            .with_y_label(format!("mean distance from the {} in percent", self.reference()));
        self.summaries.iter().map(line).fold(chart, LineChart::with_series)
    }

    fn has_bounds(&self) -> bool {
        self.summaries.iter().any(|summary| summary.from_bound.is_some())
    }

    /// What the charts measure from.
    fn reference(&self) -> &'static str {
        if self.has_bounds() { "bound" } else { "best" }
    }

    /// The schedulers that solved every instance, each with its mean seconds and its mean ratio.
    fn complete(&self) -> impl Iterator<Item = (&Summary, (f64, f64))> {
        self.summaries.iter().filter_map(|summary| Some((summary, self.point_of(summary)?)))
    }

    fn point_of(&self, summary: &Summary) -> Option<(f64, f64)> {
        let gaps = if self.has_bounds() { summary.from_bound } else { summary.from_best };
        let gap = gaps.map(|gaps| gaps.mean()).filter(|gap| gap.is_finite())?;
        let is_complete = summary.runs - summary.failures == self.instances;
        is_complete.then_some((summary.mean_seconds.max(1e-9), 1.0 + gap))
    }
}

fn means_by_value(points: impl Iterator<Item = (f64, f64)>) -> Vec<(f64, f64)> {
    let points = points.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
    let mean = |same: &[(f64, f64)]| {
        (same[0].0, same.iter().map(|point| point.1).sum::<f64>() / same.len() as f64)
    };
    points.chunk_by(|a, b| a.0 == b.0).map(mean).collect()
}
