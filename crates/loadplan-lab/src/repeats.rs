//! How often a scheduler is timed on each instance.

/// By default a scheduler is timed about this often in all, which is enough to rank by the median.
/// An experiment with this many instances therefore repeats nothing.
pub(crate) const TIMINGS_WANTED: usize = 100;

/// More runs on one instance would not steady its median further.
const MOST_RUNS: usize = 15;

/// By default the repeats of one scheduler take about this long at most. A run that is too slow to
/// be repeated in that time needs no repeats, since disturbances are small beside it.
const SECONDS_FOR_REPEATS: f64 = 0.25;

/// When the timing of one scheduler on one instance ends.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Repeats {
    pub runs: usize,
    /// The time after which no further run starts. `None` if the user has set the number of runs.
    seconds: Option<f64>,
}

impl Repeats {
    /// The `runs` that the user asked for, or else as many as suit this number of instances.
    pub fn new(runs: Option<usize>, instances: usize) -> Self {
        match runs {
            Some(runs) => Self { runs, seconds: None },
            None => Self {
                // An odd number has a middle run.
                runs: TIMINGS_WANTED.div_ceil(instances).min(MOST_RUNS) | 1,
                seconds: Some(SECONDS_FOR_REPEATS / instances as f64),
            },
        }
    }

    /// Whether to run again after runs that took these `times`.
    pub fn wants_more(self, times: &[f64]) -> bool {
        times.len() < self.runs && self.seconds.is_none_or(|most| times.iter().sum::<f64>() < most)
    }
}

/// The median of at least one time. Of two middle times it takes the shorter, since a disturbance
/// only ever adds time.
pub(crate) fn median_time(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[(times.len() - 1) / 2]
}
