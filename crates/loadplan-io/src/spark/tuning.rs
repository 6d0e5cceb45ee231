//! The chosen numbers of a forecast. `docs/spark.md` says on which logs each was chosen.

/// The standard deviation of the logarithm of the ratio of two runs' times, when nothing was changed
/// between them. Repeats in a cloud differ by a few percent.
pub(super) const RUN_TO_RUN: f64 = 0.05;

/// The standard deviation of a forecast's logarithm that one doubling of the cores adds. It stands for
/// all that a replay cannot see, such as a network that fills up.
pub(super) const PER_DOUBLING: f64 = 0.1;

/// A doubling of the input counts as this many doublings of the cores, since one log shows only
/// roughly which part of a task's time grows with its data.
pub(super) const WEIGHT_OF_INPUT: f64 = 2.0;

/// The variance grows with this power of the number of doublings. At 1, each doubling would bring an
/// error of its own, and at 2, the first error would repeat with each doubling. Real errors do some of both.
pub(super) const GROWTH_OF_VARIANCE: f64 = 1.25;

/// The spread above counts as much as this many logs, when further logs show how well they predict
/// each other. So one lucky agreement cannot make an interval much narrower.
pub(super) const WEIGHT_OF_PRIOR_SPREAD: f64 = 5.0;

/// A task takes up to this many milliseconds however little data it has, to start and to open files.
pub(super) const MOST_OVERHEAD: f64 = 250.0;

/// Bytes in a millisecond, slower than Spark handles any data. Time that a task's bytes explain at
/// this rate is never taken for overhead.
pub(super) const SLOWEST_RATE: f64 = 1_000.0;

/// A stage of one wave is taken for bookkeeping, such as listing a table's files, if it is within all of
/// these: the milliseconds of a task, the bytes that it moves, and their share of the largest stage's.
/// Its time does not grow with the input.
pub(super) const BOOKKEEPING_MILLISECONDS: u64 = 10_000;
pub(super) const BOOKKEEPING_BYTES: f64 = 1e6;
pub(super) const BOOKKEEPING_SHARE: f64 = 0.01;

/// A task with this many times the median's time or bytes stands out from its stage.
pub(super) const SKEWED: f64 = 2.0;

/// Two logs are of one job if they share this much of the words that describe them. It leaves room
/// for a step that Spark adds only on large input, such as listing the files.
pub(super) const SHARED_WORDS_OF_ONE_JOB: f64 = 0.8;

/// More cores help as long as unlimited cores would save this share of the time.
pub(super) const WORTH_MORE_CORES: f64 = 0.05;
