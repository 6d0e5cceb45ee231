//! The runners' chosen numbers. Times are in seconds.

/// How often a run looks at the cancel flag and the roster, reports progress and flushes its output.
pub const TICK: f64 = 0.05;
/// A timer is set at least this far ahead, which is the resolution of tokio's.
pub const SHORTEST_SLEEP: f64 = 1e-3;
/// While results are waiting for the sink, the window is moved at most this often.
pub const FEED_INTERVAL: f64 = 1e-3;
/// The consumer runs a source that is always ready, or a sink on tokio, for about this long without a break.
pub const LONGEST_TURN: f64 = 0.01;
/// While a source is read, the clock is checked after this many items.
pub const ITEMS_PER_CLOCK: u64 = 16;
/// The most items between the source and the board. More would build up a second window there.
pub const ITEMS_READ_AT_ONCE: u64 = 1 << 14;
/// The items of an earlier run are read and dropped in groups of this many.
pub const ITEMS_SKIPPED_AT_ONCE: u64 = 256;
/// An item counts as large if cloning it takes longer than this, as it does for some tens of kilobytes.
pub const LARGE_ITEM: f64 = 5e-6;
/// The size of items is judged by so many of the latest batches. With more, batches grow large before it is known.
pub const CLONE_TIMINGS: usize = 5;
/// A default window holds as many large items as can be cloned in this time: a few hundred megabytes.
pub const WINDOW_CLONE_TIME: f64 = 0.05;
/// In a job without order, no chunk is sent while this many results for each worker wait for the sink.
pub const WAITING_RESULTS: usize = 4;
/// How long a run without workers waits for one to be added, unless the job sets a patience.
pub const WAIT_FOR_WORKERS: f64 = 60.0;
/// The least time between two entries of a journal. Each costs a sync of the output file.
pub const JOURNAL_INTERVAL: f64 = 0.5;
/// The most bytes of a bad record's cause that a journal keeps. Every entry repeats all causes.
pub const LONGEST_CAUSE: usize = 256;
/// With a journal, chunks are kept to about this length, since a kill loses those that are under way.
pub const JOURNALLED_CHUNK: f64 = 1.0;
/// A journal is overwritten from its start once it has this many bytes, which are about 64 short entries.
pub const JOURNAL_BYTES: u64 = 1 << 13;
/// Output is written to its file once this many bytes wait.
pub const OUTPUT_BUFFER: usize = 1 << 16;
