//! The runners' chosen numbers. Times are in seconds.

/// How often a run looks at the cancel flag and the roster, reports progress and flushes its output.
pub const TICK: f64 = 0.05;
/// A timer is set at least this far ahead, which is the resolution of tokio's.
pub const SHORTEST_SLEEP: f64 = 1e-3;
/// While results are waiting for the sink, the window is moved at most this often.
pub const FEED_INTERVAL: f64 = 1e-3;
/// A source that is always ready is read for at most this long before its items are sent.
pub const READING_TIME: f64 = 0.01;
pub const ITEMS_PER_CLOCK: u64 = 16;
/// At most so many items are between the source and the board, so that no second window builds up there.
pub const ITEMS_READ_AT_ONCE: u64 = 1 << 14;
/// The items of an earlier run are read and dropped so many at a time.
pub const ITEMS_SKIPPED_AT_ONCE: u64 = 256;
/// In a job without order, no chunk is sent while this many results for each worker wait for the sink.
pub const WAITING_RESULTS: usize = 4;
/// How long a run without workers waits for one to be added, unless the job sets a patience.
pub const WAIT_FOR_WORKERS: f64 = 60.0;
/// The least time between two entries of a journal. Each costs a sync of the output file.
pub const JOURNAL_INTERVAL: f64 = 0.5;
/// With a journal, chunks are kept to about this length, since a kill loses those that are under way.
pub const JOURNALLED_CHUNK: f64 = 1.0;
/// A journal starts again from its first entry once it has about this many.
pub const JOURNAL_ENTRIES: u64 = 64;
/// Output is written to its file once this many bytes wait.
pub const OUTPUT_BUFFER: usize = 1 << 16;
