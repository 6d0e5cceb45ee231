//! The curve of a job's time against its cores.

use itertools::Itertools;
use loadplan_core::solver::Figure;
use loadplan_plot::{LineChart, Series};

use super::forecast::SparkForecast;

/// The most numbers of cores at which the curve is worked out, beside those of the logs.
const POINTS: u32 = 60;

/// A log is drawn if its input is within this share of the forecast's.
const SAME_INPUT: f64 = 0.02;

impl SparkForecast<'_> {
    /// Draws the time against the cores with its interval, up to twice the [useful](Self::useful_cores)
    /// or the logged cores. Logs of the same input are marked.
    pub fn chart(&self) -> LineChart {
        let logged_cores = self.runs.iter().map(|run| run.log.cores);
        let least = self.least_cores() as f64;
        let most = 2.0 * logged_cores.clone().fold(self.useful_cores(), usize::max) as f64;
        let cores_at = |step: u32| least * (most / least).powf(f64::from(step) / f64::from(POINTS));
        let cores = (0..=POINTS).map(|step| cores_at(step).round() as usize).chain(logged_cores);
        let times = cores.sorted_unstable().dedup().map(|cores| self.time_on(cores)).collect_vec();

        let band = times
            .iter()
            .map(|time| (time.cores as f64, *time.interval.start(), *time.interval.end()));
        let line = times.iter().map(|time| (time.cores as f64, time.seconds));
        let chart = LineChart::new()
            .with_x_label("cores")
            .with_y_label("time (s)")
            .with_log_x()
            .with_log_y()
            .with_series(Series::band(
                format!("{}% interval", Figure(100.0 * self.confidence)),
                band,
            ))
            .with_series(Series::line("forecast", line));
        let logged = (self.runs.iter())
            .filter(|run| (run.point.input / self.input_factor - 1.0).abs() <= SAME_INPUT)
            .map(|run| (run.log.cores as f64, run.replay.logged_seconds))
            .collect_vec();
        if logged.is_empty() { chart } else { chart.with_series(Series::points("logged", logged)) }
    }
}
