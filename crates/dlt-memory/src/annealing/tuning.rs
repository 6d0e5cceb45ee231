//! The chosen numbers of annealing. Times are in units of the plan's mean time per message.

/// The messages that are annealed together. A longer window makes each edit slower, and a shorter one cannot rearrange
/// the workers that get few messages.
pub(super) const WINDOW: usize = 128;

/// An edit moves a message by at most this many positions. Short moves are tried more often.
pub(super) const LONGEST_MOVE: usize = 32;

/// With fewer steps than this for each message, annealing hardly gets back to the plan that it started from. If the
/// work is too little for the whole plan, a sample is annealed.
pub(super) const STEPS_PER_MESSAGE: u64 = 12_000;

/// A sample needs this many messages for each worker, since every repetition makes each worker wait once.
pub(super) const LEAST_SAMPLED_PER_WORKER: usize = 10;

/// Of this many equal parts of a sample, the first and the last are not repeated, since they start and end the job.
pub(super) const SAMPLE_PARTS: usize = 8;

/// A plan that is proven to be within this share of the best is not annealed.
pub(super) const LEAST_GAP: f64 = 0.005;

/// The sizing never lets the sender pause, so annealing needs a plan whose sender is busy this share of the time.
pub(super) const LEAST_SENDING: f64 = 0.5;

/// A guess at what a unit of the sender's time is worth, as a share of the plan's load per unit of time.
pub(super) const SENDER_PRICE: f64 = 0.5;

/// How much dearer missing load gets as more of the window's load is missing. A higher value keeps the search nearer to
/// its target, but blocks the edits that add or remove a large chunk.
pub(super) const STIFFNESS: f64 = 2.0;

/// After each edit, the price of missing load changes by this much, times the share of the window's load that is
/// missing. The price is limited, so that it recovers quickly after a long shortfall.
pub(super) const PRICE_STEP: f64 = 0.01;
pub(super) const HIGHEST_LOAD_PRICE: f64 = 3.0;

const FIRST_TEMPERATURE: f64 = 0.03;
const LAST_TEMPERATURE: f64 = 0.002;

/// The temperature once the share `progress` of a window's work is done.
pub(super) fn temperature(progress: f64) -> f64 {
    FIRST_TEMPERATURE * (LAST_TEMPERATURE / FIRST_TEMPERATURE).powf(progress)
}
