//! The work of one stage, cut into tasks for other cores or another size of input.
//!
//! A slot's first task of a stage is slower, while code is loaded and compiled. This *warm-up* does not
//! grow with the input. Nor does a task's *overhead*, which is paid once for each task. A *wave* is one
//! task for each slot.

use super::splitting::Splitting;
use super::traffic::Task;
use super::tuning::{MOST_OVERHEAD, SLOWEST_RATE};

/// The fewest lanes into which a stage's slots are grouped. It keeps the error of grouping under 1%.
const LEAST_LANES: f64 = 128.0;

/// Times are in milliseconds.
#[derive(Clone, PartialEq)]
pub(super) struct Work {
    warm_up: f64,
    /// The time of the first 0, 1, 2, … tasks together, without the warm-up.
    totals: Vec<f64>,
    /// The share of the tasks' time that is overhead.
    overhead_share: f64,
    splitting: Splitting,
}

impl Work {
    /// The `tasks` ran on `slots`, and there is at least one. No task of the first wave is shorter than
    /// `warm_up`.
    pub fn new(
        tasks: &[Task],
        slots: usize,
        warm_up: u64,
        splitting: Splitting,
        bytes_moved: f64,
    ) -> Self {
        let mut totals = vec![0.0];
        for (turn, task) in tasks.iter().enumerate() {
            let length = task.length - if turn < slots { warm_up } else { 0 };
            totals.push(totals[turn] + length as f64);
        }
        let total = totals[tasks.len()];
        let overhead =
            (total - bytes_moved / SLOWEST_RATE).clamp(0.0, MOST_OVERHEAD * tasks.len() as f64);
        Self {
            warm_up: warm_up as f64,
            totals,
            overhead_share: overhead / total.max(1.0),
            splitting,
        }
    }

    /// The number of tasks on unlimited cores.
    pub fn most_tasks(&self, input_factor: f64) -> usize {
        self.splitting.tasks(usize::MAX, input_factor).ceil() as usize
    }

    /// The tasks to replay, as a number of lanes and each task's length in microseconds.
    ///
    /// A lane is a slot, unless the stage has many more tasks than were logged. Then a lane stands for
    /// several slots that run equal tasks side by side, and all but the last few waves are added to the
    /// first. So a replay takes no longer for a large input than for a small one.
    pub fn tasks(
        &self,
        slots: usize,
        cores: usize,
        input_factor: f64,
    ) -> (usize, impl Iterator<Item = u64>) {
        let logged = (self.totals.len() - 1) as f64;
        let data_factor = if self.splitting.grows { input_factor } else { 1.0 };
        let count = self.splitting.tasks(cores, data_factor);
        let size_factor = data_factor * logged / count;
        let time_factor = self.overhead_share + (1.0 - self.overhead_share) * size_factor;

        let slots = slots as f64;
        let lanes = (slots * logged / count).ceil().max(LEAST_LANES).min(slots);
        let count = if lanes < slots { count * lanes / slots } else { count };
        let early_waves = (((count - logged) / lanes).floor() - 1.0).max(0.0);
        // On an input of absurd size, the subtraction loses all its digits.
        let count = (count - early_waves * lanes).clamp(1.0, logged + 2.0 * lanes);
        let lead = self.warm_up + early_waves * time_factor * self.total_of(logged) / logged;

        // Each new task covers an equal stretch of the logged tasks, which keeps their order and skew.
        let stretch = logged / count;
        let lengths = (0..count.ceil() as usize).map(move |turn| {
            let [from, to] = [turn, turn + 1].map(|turn| self.total_of(turn as f64 * stretch));
            let lead = if (turn as f64) < lanes { lead } else { 0.0 };
            (1e3 * (lead + time_factor * (to - from) / stretch)).round() as u64
        });
        (lanes as usize, lengths)
    }

    /// The time of the first `tasks` logged tasks, which need not be a whole number.
    fn total_of(&self, tasks: f64) -> f64 {
        let whole = (tasks as usize).min(self.totals.len() - 1);
        let next = self.totals.get(whole + 1).unwrap_or(&self.totals[whole]);
        self.totals[whole] + tasks.fract() * (next - self.totals[whole])
    }
}

/// By how many milliseconds the first wave of tasks was slower than the later ones. It is `None` if there
/// is less than half a wave of later tasks to compare with.
pub(super) fn measured_warm_up(tasks: &[Task], slots: usize) -> Option<u64> {
    let (first, later) = tasks.split_at(slots.min(tasks.len()));
    if 2 * later.len() < first.len() {
        return None;
    }
    let mean = |tasks: &[Task], amount: fn(&Task) -> u64| {
        tasks.iter().map(|task| amount(task) as f64).sum::<f64>() / tasks.len() as f64
    };
    let [first_length, later_length] = [first, later].map(|tasks| mean(tasks, |task| task.length));
    let [first_bytes, later_bytes] = [first, later].map(|tasks| mean(tasks, |task| task.bytes));
    // Spark starts with the largest files, so the first tasks may be longer because they read more.
    let size_ratio = (first_bytes / later_bytes.max(1.0)).max(1.0);
    let excess = (first_length - size_ratio * later_length) as u64;
    // No task can have spent longer warming up than it ran.
    Some(first.iter().map(|task| task.length).fold(excess, u64::min))
}
