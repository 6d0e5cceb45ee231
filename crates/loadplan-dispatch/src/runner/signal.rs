//! How a closure on a thread hears that its result is no longer wanted.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

/// One worker's flags in one run.
#[derive(Default)]
pub(super) struct Signal {
    /// The result of its present call would be discarded.
    pub is_superseded: AtomicBool,
    /// The run has ended, or the worker has been removed.
    pub is_dismissed: AtomicBool,
    /// The closure has heard one of the two, so it may return only a part of its result.
    pub was_heard: AtomicBool,
}

thread_local! {
    pub(super) static SIGNAL: RefCell<Option<Arc<Signal>>> = const { RefCell::new(None) };
}

/// In a worker's closure on [`Threads`](crate::Threads), whether its result is still wanted. It is not once
/// another worker has done the same records, the worker has been removed, or the run has ended.
///
/// After a `false`, return at once: whatever you return is discarded, and counts as no failure. On any thread
/// but the one that called the closure, this is always `true`.
///
/// # Example
/// ```
/// use loadplan_dispatch::{Job, Threads, is_wanted};
///
/// let sum = |records: std::ops::Range<u64>| Ok(records.take_while(|_| is_wanted()).sum::<u64>());
/// let (sums, _) = Threads::of([sum; 2]).map(Job::new(1_000).with_repeats())?;
/// assert_eq!(sums.iter().sum::<u64>(), 499_500);
/// # Ok::<(), loadplan_dispatch::Error>(())
/// ```
pub fn is_wanted() -> bool {
    SIGNAL.with_borrow(|signal| {
        let Some(signal) = signal else { return true };
        let is_unwanted = signal.is_superseded.load(SeqCst) || signal.is_dismissed.load(SeqCst);
        if is_unwanted {
            signal.was_heard.store(true, SeqCst);
        }
        !is_unwanted
    })
}
