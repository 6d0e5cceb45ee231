//! Workers on threads that hang, come and go.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use loadplan_dispatch::{Error, Items, Job, Outcome, Threads, is_wanted};

use super::{triple, tripled};
use crate::assert_tiles;

#[test]
fn a_closure_sees_that_its_chunk_is_no_longer_wanted_and_its_partial_result_is_discarded() {
    let calls = AtomicUsize::new(0);
    let work = |records: Range<u64>| {
        if calls.fetch_add(1, SeqCst) != 3 {
            return Ok(records);
        }
        while is_wanted() {
            std::thread::park_timeout(Duration::from_millis(1));
        }
        Ok(0..0)
    };
    let (chunks, report) = Threads::of([work; 2]).map(Job::new(100_000).with_repeats()).unwrap();
    assert_tiles(chunks, 100_000);
    assert_eq!(report.failures(), 0);
}

#[test]
fn a_partial_result_of_a_cancelled_run_does_not_reach_the_sink() {
    let flag = Arc::new(AtomicBool::new(false));
    let work = |_| {
        flag.store(true, SeqCst);
        while is_wanted() {
            std::thread::park_timeout(Duration::from_millis(1));
        }
        Ok(())
    };
    let mut threads = Threads::of([work]).with_cancel_flag(flag.clone());
    let error =
        threads.for_each(100, |records, ()| panic!("{records:?} was not finished")).unwrap_err();
    assert_eq!(error.checkpoint().unwrap().done(), []);
}

#[test]
fn a_detached_closure_that_hangs_delays_neither_this_run_nor_the_next() {
    let (_release, hold) = mpsc::channel::<()>();
    let (hold, calls) = (Arc::new(Mutex::new(hold)), Arc::new(AtomicUsize::new(0)));
    let work = move |items| {
        if calls.fetch_add(1, SeqCst) == 3 {
            hold.lock().unwrap().recv()?;
        }
        triple(items)
    };
    let mut ticks = 0;
    let mut threads = Threads::of_batches(vec![work; 2]).detached().with_progress(|_| ticks += 1);
    for _ in 0..2 {
        assert_eq!(threads.map(0..20_000).unwrap().0, tripled(0..20_000));
    }
    drop(threads);
    assert!(ticks >= 2);
}

#[test]
fn the_only_worker_can_be_replaced_during_a_run() {
    let tagging =
        |tag: u8| move |items: Vec<u64>| Ok(items.into_iter().map(|item| (item, tag)).collect());
    let mut threads = Threads::of_batches([tagging(0)]);
    let (workers, (sender, receiver)) = (threads.workers(), mpsc::channel());
    sender.send(0).unwrap();
    let mut sender = Some(sender);
    // The items go on until the new worker has done one.
    let sink = |index, (item, tag)| {
        assert_eq!(index, item);
        if index == 5 {
            workers.remove(0)?;
            assert_eq!(workers.add(tagging(1)), 1);
        }
        sender.take_if(|sender| tag == 1 || sender.send(index + 1).is_err());
        Ok(())
    };
    assert_eq!(threads.try_for_each(receiver, sink).unwrap().idle_seconds().len(), 2);
    assert_eq!(threads.map(0..2).unwrap().0, [(0, 1), (1, 1)]);
    assert_eq!(workers.remove(0).unwrap_err().field(), "worker");
}

#[test]
fn a_run_without_workers_waits_for_new_ones_only_for_its_patience() {
    let mut threads = Threads::of_batches([triple]);
    let workers = threads.workers();
    let items = Items::of(0..).with_job(|job| job.with_patience(0.01));
    let error = threads.try_for_each(items, |_, _| Ok(_ = workers.remove(0))).unwrap_err();
    assert!(matches!(error, Error::NoWorkerLeft { .. }), "{error}");
}

#[test]
fn the_next_job_knows_the_size_that_a_worker_refuses() {
    let limited = |records: Range<u64>| -> Outcome<()> {
        if records.end - records.start > 50 {
            Err(loadplan_dispatch::Failure::TooLarge.into())
        } else {
            Ok(())
        }
    };
    let mut threads = Threads::of([limited]);
    let [first, second] = [100_000, 1_000].map(|records| threads.map(records).unwrap().1);
    assert!(first.failures() > 0 && second.failures() == 0, "{first}; {second}");
}
