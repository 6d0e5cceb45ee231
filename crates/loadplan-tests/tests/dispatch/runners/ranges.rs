use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use loadplan_dispatch::{Checkpoint, Error, Failure, Job, Outcome, Threads, map_slice};

use crate::{assert_tiles, fleet};

fn echo(records: Range<u64>) -> Outcome<Range<u64>> {
    Ok(records)
}

#[test]
fn results_come_in_order() {
    for count in [0, 1, 2, 1_000, 300_000] {
        let items = Vec::from_iter(0..count);
        assert_eq!(
            map_slice(&items, |item| 3 * item).unwrap(),
            Vec::from_iter((0..count).map(|item| 3 * item))
        );
    }
}

#[test]
fn a_trillion_records_need_few_chunks() {
    let (chunks, report) = Threads::of([echo; 8]).map(1_000_000_000_000).unwrap();
    assert!(chunks.len() < 20_000, "{report}");
    assert_tiles(chunks, 1_000_000_000_000);
}

#[test]
fn workers_that_always_fail_or_panic_are_worked_around() {
    let worker = |kind: u8| {
        move |records| match kind {
            0 => Err("offline".into()),
            1 => std::panic::resume_unwind(Box::new("broken")),
            _ => echo(records),
        }
    };
    assert_tiles(Threads::of([0, 1, 2].map(worker)).map(50_000).unwrap().0, 50_000);
}

#[test]
fn a_bad_record_ends_the_run_and_the_rest_can_be_resumed() {
    for workers in [1, 2, 5] {
        let picky = |records: Range<u64>| {
            if records.contains(&4_321) { Err("a bad line".into()) } else { Ok(()) }
        };
        let mut kept = Vec::new();
        let error = Threads::of(vec![picky; workers])
            .for_each(10_000, |records, ()| kept.push(records))
            .unwrap_err();
        assert!(
            matches!(&error, Error::Failed { records, cause, .. } if records.contains(&4_321) && cause == "a bad line")
        );
        let rest = Job::new(10_000).resuming(error.checkpoint().unwrap());
        kept.extend(Threads::of([echo; 3]).map(rest).unwrap().0);
        assert_tiles(kept, 10_000);
    }
}

#[test]
fn a_cancelled_run_can_be_resumed() {
    let (flag, mut kept) = (Arc::new(AtomicBool::new(false)), Vec::new());
    let work = |records: Range<u64>| Ok(flag.fetch_or(records.end > 1, Ordering::Relaxed));
    let mut threads = Threads::of([work; 2]).with_cancel_flag(flag.clone());
    let error = threads.for_each(1_000_000, |records, _| kept.push(records)).unwrap_err();
    assert!(matches!(error, Error::Cancelled { .. }));
    kept.extend(
        Threads::of([echo; 2])
            .map(Job::new(1_000_000).resuming(error.checkpoint().unwrap()))
            .unwrap()
            .0,
    );
    assert_tiles(kept, 1_000_000);
}

#[test]
fn a_plan_is_carried_out_as_it_is() {
    let plan = dlt_fleet::min_makespan(&fleet(&[1.0, 3.0], 0.0), 400.0, &Default::default())
        .unwrap()
        .into_plan();
    let (ranges, mut last) = (plan.ranges(400).unwrap(), None);
    let worker = |index: usize| move |records| Ok((index, records));
    let done = Threads::of([0, 1].map(worker))
        .with_progress(|progress| last = Some(progress.done()))
        .map(Job::following(ranges.clone()));
    assert_eq!((done.unwrap().0.as_slice(), last), (ranges.as_slice(), Some(400)));
}

#[test]
#[should_panic = "the disk is full"]
fn a_panic_of_the_caller_does_not_hang_the_run() {
    _ = Threads::of([echo; 4]).for_each(1_000_000, |_, _| panic!("the disk is full"));
}

#[test]
fn resuming_a_failed_map_does_again_what_it_dropped() {
    let sum = |records: Range<u64>| Ok(records.sum::<u64>());
    let picky = |records: Range<u64>| {
        if records.contains(&900) { Err("a bad line".into()) } else { sum(records) }
    };
    let earlier = Checkpoint::new(1_000, std::iter::once(0..100)).unwrap();
    for (job, expected) in
        [(Job::new(1_000), 499_500), (Job::new(1_000).resuming(&earlier), 494_550)]
    {
        let error = Threads::of([picky; 2]).map(job).unwrap_err();
        let rest = Job::new(1_000).resuming(error.checkpoint().unwrap());
        assert_eq!(Threads::of([sum; 2]).map(rest).unwrap().0.iter().sum::<u64>(), expected);
    }
}

#[test]
fn a_closure_can_say_why_it_has_failed() {
    let worker = |is_gone: bool| {
        move |records: Range<u64>| match records.contains(&70) {
            _ if is_gone => Err(Failure::WorkerGone("unplugged".into()).into()),
            true => Err(Failure::BadRecord { record: 70, cause: "empty".into() }.into()),
            false => echo(records),
        }
    };
    let job = Job::new(1_000).skipping_bad_records(1);
    let (mut done, report) = Threads::of([true, false].map(worker)).map(job).unwrap();
    assert_eq!(report.bad_records(), [(70..71, "empty".into())]);
    done.push(70..71);
    assert_tiles(done, 1_000);
    let error = Threads::of([worker(true)]).map(1_000).unwrap_err();
    assert!(matches!(error, Error::NoWorkerLeft { cause, .. } if cause.ends_with("unplugged")));
}

#[test]
fn a_job_in_order_reaches_the_sink_in_order_also_past_bad_and_resumed_records() {
    let picky = |records: Range<u64>| match records.contains(&7_000) {
        true => Err(Failure::BadRecord { record: 7_000, cause: "empty".into() }.into()),
        false => echo(records),
    };
    let earlier = Checkpoint::new(900_000, [0..10, 500..600_000]).unwrap();
    let resumed = Job::new(900_000).resuming(&earlier);
    for (job, gaps) in [
        (resumed, vec![0..10, 500..600_000]),
        (Job::new(900_000).skipping_bad_records(1), Vec::from_iter(Some(7_000..7_001))),
    ] {
        let mut kept = Vec::new();
        Threads::of([picky; 3]).for_each(job.in_order(), |_, records| kept.push(records)).unwrap();
        assert!(kept.is_sorted_by_key(|records| records.start));
        assert_tiles([kept, gaps].concat(), 900_000);
    }
}

#[test]
fn a_failing_sink_ends_the_run_with_a_checkpoint_of_what_it_has_accepted() {
    let mut kept = Vec::new();
    let sink = |records, _| {
        if kept.len() == 5 {
            return Err("the disk is full".into());
        }
        kept.push(records);
        Ok(())
    };
    let error = Threads::of([echo; 4]).try_for_each(1_000_000, sink).unwrap_err();
    assert_eq!(error.to_string(), "a result could not be stored: the disk is full");
    let rest = Job::new(1_000_000).resuming(error.checkpoint().unwrap());
    kept.extend(Threads::of([echo; 2]).map(rest).unwrap().0);
    assert_tiles(kept, 1_000_000);
}

#[test]
fn a_bad_record_outside_its_chunk_keeps_its_cause() {
    let work = |_| -> loadplan_dispatch::Outcome<()> {
        Err(loadplan_dispatch::Failure::BadRecord { record: 7, cause: "empty".into() }.into())
    };
    let error = Threads::of([work]).map(Job::new(1).with_patience(0.0)).unwrap_err().to_string();
    assert!(error.contains("`record` is 7") && error.contains("empty"), "{error}");
}
