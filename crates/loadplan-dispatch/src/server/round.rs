//! Measures a server's throughput under one setting.
//!
//! By Little's law the throughput is the number of slots, times the load done, over the time that slots were
//! taken up. A count of answers for each second would depend on where a burst of answers falls. A slot also
//! counts as taken up while it is empty, and while it holds a request that fails.

use crate::tuning;

/// How many requests a server has in flight, and the load of each.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Setting {
    pub requests: usize,
    pub batch: f64,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Round {
    pub setting: Setting,
    pub answers: usize,
    pub failures: usize,
    /// The load that was answered, and the largest of its requests.
    pub load: f64,
    pub largest_load: f64,
    /// Whether all slots were ever in use.
    pub was_full: bool,
    /// The sums of the answers' latencies, and of their squares.
    answer_seconds: f64,
    squared_seconds: f64,
    /// The time for which slots were empty, or held requests that failed.
    pub wasted_seconds: f64,
    failed_seconds: f64,
}

impl Round {
    pub fn new(setting: Setting) -> Self {
        Self {
            setting,
            answers: 0,
            failures: 0,
            load: 0.0,
            largest_load: 0.0,
            was_full: false,
            answer_seconds: 0.0,
            squared_seconds: 0.0,
            wasted_seconds: 0.0,
            failed_seconds: 0.0,
        }
    }

    pub fn answer(&mut self, load: f64, seconds: f64) {
        self.answers += 1;
        self.load += load;
        self.largest_load = self.largest_load.max(load);
        self.answer_seconds += seconds;
        self.squared_seconds += seconds * seconds;
    }

    pub fn fail(&mut self, seconds: f64) {
        self.failures += 1;
        self.failed_seconds += seconds;
        self.wasted_seconds += seconds;
    }

    /// How long it has lasted.
    pub fn seconds(&self) -> f64 {
        (self.answer_seconds + self.wasted_seconds) / self.setting.requests as f64
    }

    pub fn throughput(&self) -> f64 {
        self.load / self.seconds()
    }

    pub fn latency(&self) -> f64 {
        self.answer_seconds / self.answers as f64
    }

    pub fn failed_share(&self) -> f64 {
        self.failures as f64 / (self.answers + self.failures) as f64
    }

    /// The mean number of slots that held a request which was answered.
    pub fn useful_slots(&self) -> f64 {
        self.answer_seconds / self.seconds()
    }

    /// The variance of one latency, over the square of the mean.
    pub fn scatter(&self) -> f64 {
        let answers = self.answers as f64;
        let ratio = answers * self.squared_seconds / self.answer_seconds.powi(2);
        (ratio - 1.0).max(0.0) * answers / (answers - 1.0).max(1.0)
    }

    pub fn mean_load(&self) -> f64 {
        self.load / self.answers as f64
    }

    /// The relative standard error of the throughput, if latencies scatter at least so much. Refusals and
    /// rests come in bursts, so the time that they waste is known only roughly.
    pub fn uncertainty(&self, least_scatter: f64) -> f64 {
        let of_waste = (self.setting.requests as f64 / self.useful_slots()).ln();
        let of_waste = if self.failures > 0 { of_waste / 2.0 } else { 0.0 };
        (least_scatter.max(self.scatter()) / self.answers as f64).sqrt().hypot(of_waste)
    }

    pub fn is_long_enough(&self) -> bool {
        self.answers >= self.setting.requests.max(tuning::FEWEST_ANSWERS)
    }

    pub fn is_refused(&self) -> bool {
        self.failed_share() > tuning::REFUSED_SHARE
    }

    /// The part of the slots' time in which they were left empty after refusals.
    pub fn refused_time(&self) -> f64 {
        let empty = (self.wasted_seconds - self.failed_seconds)
            / (self.answer_seconds + self.wasted_seconds);
        if self.is_refused() { empty } else { 0.0 }
    }

    /// The logarithm of the throughput, less what it must gain to justify its requests and failures.
    pub fn worth(&self) -> f64 {
        self.throughput().ln()
            - tuning::PRICE_OF_REQUESTS * (self.setting.requests as f64).log2()
            - tuning::PRICE_OF_FAILURES * self.failed_share()
    }

    /// Whether the requests were about as large as the setting allows.
    pub fn has_used_batch(&self) -> bool {
        self.largest_load > 0.5 * self.setting.batch
    }
}
