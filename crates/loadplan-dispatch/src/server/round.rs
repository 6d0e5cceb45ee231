//! Measures a server's throughput under one setting.
//!
//! By Little's law the throughput is the number of slots, times the load done, over the time that slots were
//! taken up. A count of answers for each second would depend on where a burst of answers falls. A slot also
//! counts as taken up while it is empty, and while it holds a request that fails.

use crate::tuning;

/// How many requests a server has in flight, and the load of each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Setting {
    pub requests: usize,
    pub batch: f64,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Round {
    pub setting: Setting,
    pub answers: usize,
    failures: usize,
    /// The failures that came before the server could have done the work.
    pub refusals: usize,
    /// The load that was answered, and the largest of its requests.
    load: f64,
    pub largest_load: f64,
    /// Whether all slots were ever in use.
    pub was_full: bool,
    /// The time for which slots held requests that were answered, held requests that failed, or were empty.
    answer_seconds: f64,
    failed_seconds: f64,
    pub empty_seconds: f64,
    /// The sums of the squares of the answers' latencies, and of the steps from one latency to the next.
    squared_latencies: f64,
    squared_steps: f64,
    last_latency: Option<f64>,
    pub least_latency: f64,
}

impl Round {
    pub fn new(setting: Setting) -> Self {
        Self { setting, least_latency: f64::INFINITY, ..Self::default() }
    }

    pub fn answer(&mut self, load: f64, seconds: f64) {
        self.answers += 1;
        self.load += load;
        self.largest_load = self.largest_load.max(load);
        self.answer_seconds += seconds;
        self.least_latency = self.least_latency.min(seconds);
        self.squared_latencies += seconds * seconds;
        self.squared_steps +=
            self.last_latency.replace(seconds).map_or(0.0, |last| (seconds - last).powi(2));
    }

    pub fn fail(&mut self, seconds: f64, is_refusal: bool) {
        self.failures += 1;
        self.refusals += usize::from(is_refusal);
        self.failed_seconds += seconds;
    }

    pub fn is_long_enough(&self) -> bool {
        self.answers >= self.setting.requests.max(tuning::FEWEST_ANSWERS)
    }

    /// How long it has lasted.
    pub fn seconds(&self) -> f64 {
        (self.answer_seconds + self.failed_seconds + self.empty_seconds)
            / self.setting.requests as f64
    }

    pub fn throughput(&self) -> f64 {
        self.load / self.seconds()
    }

    /// The logarithm of the throughput, less what it must gain to justify its requests and refusals.
    pub fn worth(&self) -> f64 {
        self.throughput().ln()
            - tuning::PRICE_OF_REQUESTS * (self.setting.requests as f64).log2()
            - tuning::PRICE_OF_REFUSALS * self.refused_share()
    }

    pub fn latency(&self) -> f64 {
        self.answer_seconds / self.answers as f64
    }

    pub fn mean_load(&self) -> f64 {
        self.load / self.answers as f64
    }

    /// Whether the requests were about as large as the setting allows.
    pub fn has_used_batch(&self) -> bool {
        self.largest_load > 0.5 * self.setting.batch
    }

    /// The mean number of slots that held a request which was answered.
    pub fn useful_slots(&self) -> f64 {
        self.answer_seconds / self.seconds()
    }

    pub fn refused_share(&self) -> f64 {
        self.refusals as f64 / (self.answers + self.failures) as f64
    }

    /// Whether refusals were common, and have left slots empty.
    pub fn is_refused(&self) -> bool {
        self.refused_time() > tuning::REFUSED_SHARE
    }

    /// The part of the slots' time in which they were left empty after refusals.
    pub fn refused_time(&self) -> f64 {
        let empty_share = self.empty_seconds / (self.seconds() * self.setting.requests as f64);
        if self.refused_share() > tuning::REFUSED_SHARE { empty_share } else { 0.0 }
    }

    /// The variance that one answer adds to the mean latency, over the square of that mean. Requests that wait
    /// in one queue share their delays, which shows in small steps between latencies and makes the variance larger.
    pub fn scatter(&self) -> f64 {
        let (answers, mean) = (self.answers as f64, self.latency());
        let deviations = (self.squared_latencies - answers * mean * mean).max(0.0);
        let sharing =
            (2.0 * deviations / self.squared_steps).max(1.0).min(self.setting.requests as f64);
        sharing * deviations / (answers - 1.0).max(1.0) / (mean * mean)
    }

    /// The relative standard error of the throughput, if latencies scatter at least so much. Refusals and
    /// rests come in bursts, so the time that they waste is known only roughly.
    pub fn uncertainty(&self, least_scatter: f64) -> f64 {
        let waste = (self.setting.requests as f64 / self.useful_slots()).ln();
        let of_waste =
            if self.refusals > 0 { (waste / 2.0).min(tuning::SAME_LATENCY.ln()) } else { 0.0 };
        let failed_share =
            (self.failures - self.refusals) as f64 / (self.answers + self.failures) as f64;
        ((least_scatter.max(self.scatter()) + failed_share) / self.answers as f64)
            .sqrt()
            .hypot(of_waste)
    }

    /// Whether the requests of both rounds were of about one size.
    pub fn has_like_loads(&self, other: &Self) -> bool {
        (self.mean_load() / other.mean_load()).ln().abs() < tuning::CHANGE_OF_SERVER.ln()
    }

    /// Whether the requests that were added since `before` were answered as quickly as those of that round.
    pub fn has_added_for_free(&self, before: &Self) -> bool {
        let factor = self.setting.requests as f64 / before.setting.requests as f64;
        let pace = |round: &Self| round.latency() / round.mean_load();
        // The first answers may all be to requests that have only replaced old ones.
        let enough = before.setting.requests.midpoint(self.setting.requests);
        self.answers >= enough.max(tuning::FEWEST_ANSWERS)
            && self.refusals == 0
            && self.was_full
            && self.has_like_loads(before)
            && (pace(self) / pace(before)).ln()
                + before.uncertainty(0.0).hypot(self.uncertainty(before.scatter()))
                < factor.ln() / 4.0
    }

    /// The time that this round has lost against a better one.
    pub fn lost_seconds(&self, better: &Self) -> f64 {
        let lost_share = (1.0 - self.throughput() / better.throughput()).max(tuning::LEAST_LOSS);
        lost_share * self.seconds()
    }
}
