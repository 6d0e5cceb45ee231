use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::thread::sleep;
use std::time::Duration;

use loadplan_dispatch::{Checkpoint, Error, Failure, Items, Job, Outcome, Threads};
use proptest::prelude::*;

use super::{done_until, files, triple, tripled};

#[test]
fn slices_collections_and_iterators_give_their_results_in_order() {
    let text = String::from("a bcd ef");
    let lengths = |words: Vec<&str>| Ok(words.iter().map(|word| word.len()).collect());
    assert_eq!(Threads::of_batches([lengths; 2]).map(text.split(' ')).unwrap().0, [1, 3, 2]);

    let (numbers, offset) = ([1_u64, 2, 3], 10);
    let add = |batch: Vec<&u64>| Ok(batch.into_iter().map(|number| number + offset).collect());
    assert_eq!(Threads::of_batches([add]).map(&numbers).unwrap().0, [11, 12, 13]);

    let mut threads = Threads::of_batches([triple; 3]);
    for count in [0, 1, 2, 1_000, 300_000] {
        let (results, report) = threads.map((0..count).filter(|_| true)).unwrap();
        assert_eq!((results, report.records_done()), (tripled(0..count), count));
    }
}

#[test]
fn a_batch_with_the_wrong_number_of_results_is_a_failure() {
    let worker = |change: isize| {
        move |items: Vec<u64>| {
            let mut results = triple(items)?;
            results.resize(results.len().saturating_add_signed(change), 0);
            Ok(results)
        }
    };
    let (results, _) = Threads::of_batches([-1, 1, 0].map(worker)).map(0..5_000).unwrap();
    assert_eq!(results, tripled(0..5_000));
    let items = Items::of(0..1).with_job(|job| job.with_patience(0.0));
    let error = Threads::of_batches([worker(1)]).map(items).unwrap_err();
    assert!(error.to_string().ends_with("a batch of 1 item gave 2 results"), "{error}");
}

#[test]
fn a_bad_item_gets_a_stand_in_so_that_no_result_shifts() {
    let parse = |lines: Vec<String>| {
        let parse = |(record, line): (u64, &String)| {
            line.parse::<i64>()
                .map_err(|error| Failure::BadRecord { record, cause: error.to_string() })
        };
        Ok((0..).zip(&lines).map(parse).collect::<Result<_, _>>()?)
    };
    let is_bad = |number: i64| [0, 700, 701, 1_999].contains(&number);
    let lines =
        || (0..2_000).map(|number| if is_bad(number) { "x".into() } else { number.to_string() });
    let items = Items::of(lines()).replacing_bad_items(4, |line, _| -(line.len() as i64));
    let (results, report) = Threads::of_batches([parse; 2]).map(items).unwrap();
    assert_eq!(
        results,
        Vec::from_iter((0..2_000).map(|number| if is_bad(number) { -1 } else { number }))
    );
    assert_eq!(report.bad_records().len(), 4);
}

#[test]
fn bad_items_at_the_very_start_are_not_taken_for_broken_workers() {
    let work =
        |items: Vec<u64>| if items[0] < 40 { Err("a comment".into()) } else { triple(items) };
    let items = Items::of(0..5_000).replacing_bad_items(40, |&item, _| 3 * item);
    assert_eq!(Threads::of_batches([work]).map(items).unwrap().0, tripled(0..5_000));
}

#[test]
fn settings_that_do_not_fit_items_are_refused_by_name() {
    let gaps = Checkpoint::new(10, Some(5..6)).unwrap();
    let changes: [(&str, &dyn Fn(Job) -> Job); 5] = [
        ("skipping_bad_records", &|job| job.skipping_bad_records(1)),
        ("block", &|job| job.with_block(2)),
        ("journal", &|job| job.with_journal("unused")),
        ("checkpoint", &|job| job.resuming(&gaps)),
        ("job", &|_| Job::new(10)),
    ];
    for (field, change) in changes {
        let items = Items::of(0..10).with_job(change);
        let error = Threads::of_batches([triple]).try_for_each(items, |_, _| Ok(())).unwrap_err();
        assert!(matches!(&error, Error::Input(error) if error.field() == field), "{error}");
    }
    let error = Threads::of_batches([triple; 0]).map(0..10).unwrap_err();
    assert!(matches!(error, Error::Input(error) if error.field() == "workers"));
    let error = Threads::of([|_| Ok(())]).map(Job::open_ended()).unwrap_err();
    assert!(matches!(error, Error::Input(error) if error.field() == "job"));
}

#[test]
fn a_source_that_fails_or_panics_loses_none_of_the_items_before() {
    for panics in [false, true] {
        let read = move |item| match item {
            4_000 if panics => std::panic::resume_unwind(Box::new("torn")),
            4_000 => Err("torn"),
            _ => Ok(item),
        };
        let mut results = Vec::new();
        let mut threads = Threads::of_batches([triple; 2]);
        let mut keep = |_, result| Ok(results.push(result));
        let error =
            threads.try_for_each(Items::reading((0..9_000).map(read)), &mut keep).unwrap_err();
        assert!(
            matches!(&error, Error::Source { cause, .. } if cause.ends_with("torn")),
            "{error}"
        );
        assert_eq!(done_until(&error), 4_000);
        let rest = Items::of(0..9_000).with_job(|job| job.resuming(error.checkpoint().unwrap()));
        threads.try_for_each(rest, keep).unwrap();
        assert_eq!(results, tripled(0..9_000));
    }
}

#[test]
fn a_source_that_waits_for_each_result_holds_nothing_back() {
    let (sender, receiver) = mpsc::channel();
    sender.send(0).unwrap();
    let mut sender = Some(sender);
    let send_next = |index: u64, result| {
        assert_eq!(result, 3 * index);
        sender.take_if(|sender| index == 50 || sender.send(index + 1).is_err());
        Ok(())
    };
    let report = Threads::of_batches([triple; 2]).try_for_each(receiver, send_next).unwrap();
    assert_eq!(report.records_done(), 51);
}

#[test]
fn a_run_that_ends_early_does_not_wait_for_a_source_that_is_being_read() {
    let (sender, receiver) = mpsc::channel::<Outcome<u64>>();
    sender.send(Ok(1)).unwrap();
    let error = Threads::of_batches([triple])
        .try_for_each(Items::reading(receiver), |_, _| Err("full".into()));
    assert!(matches!(error, Err(Error::Sink { .. })));
}

#[test]
fn an_endless_source_is_read_only_a_window_ahead_until_the_run_is_cancelled() {
    let (read, flag) = (AtomicU64::new(0), Arc::new(AtomicBool::new(false)));
    let items = Items::of((0..).inspect(|_| _ = read.fetch_add(1, SeqCst)))
        .with_job(|job| job.with_window(500));
    let mut accepted = 0;
    let sink = |index, _| {
        assert!(read.load(SeqCst) <= index + 501);
        flag.store(index >= 20_000, SeqCst);
        accepted += 1;
        Ok(())
    };
    let error = Threads::of_batches([triple; 2])
        .with_cancel_flag(flag.clone())
        .try_for_each(items, sink)
        .unwrap_err();
    assert!(matches!(error, Error::Cancelled { .. }));
    assert_eq!(done_until(&error), accepted);
}

#[test]
fn a_source_that_fails_is_not_taken_for_a_shorter_job() {
    let torn = || Items::reading((0..9).map(|item| if item == 5 { Err("torn") } else { Ok(item) }));
    let earlier = Checkpoint::new(9, Some(0..2)).unwrap();
    let rest = torn().with_job(|job| job.resuming(&earlier));
    let error = Threads::of_batches([triple]).try_for_each(rest, |_, _| Ok(())).unwrap_err();
    assert!(matches!(error, Error::Source { item: 5, .. }) && done_until(&error) == 5, "{error}");

    // The run ends for another cause, after it has seen the source fail.
    let picky = |items: Vec<u64>| {
        sleep(Duration::from_millis(5));
        let bad = Failure::BadRecord { record: items.len() as u64 - 1, cause: "four".into() };
        if items.contains(&4) { Err(bad.into()) } else { triple(items) }
    };
    let mut results = Vec::new();
    let mut keep = |_, result| Ok(results.push(result));
    let error = Threads::of_batches([picky]).try_for_each(torn(), &mut keep).unwrap_err();
    let rest = Items::of(0..9).with_job(|job| job.resuming(error.checkpoint().unwrap()));
    Threads::of_batches([triple]).try_for_each(rest, keep).unwrap();
    assert_eq!(results, tripled(0..9));
}

#[test]
fn progress_and_the_journal_go_on_while_a_slow_sink_outlasts_the_workers() {
    let (_, journal) = files("slow sink");
    let observed = AtomicBool::new(false);
    let sink = |index, _| {
        let is_saved = std::fs::read_to_string(&journal)?.contains("done=0..");
        assert!(index < 49 || (is_saved && observed.load(SeqCst)));
        if !is_saved {
            sleep(Duration::from_millis(40));
        }
        Ok(())
    };
    // The window holds all of the items from the start.
    let items =
        Items::of(0..50).with_journal(&journal).with_job(|job| job.with_preferred_batches([50]));
    let mut threads = Threads::of_batches([triple]).with_progress(|_| observed.store(true, SeqCst));
    threads.try_for_each(items, sink).unwrap();
}

#[test]
fn few_items_are_held_if_they_are_large() {
    /// It takes as long to clone as some tens of megabytes do.
    struct Large;
    impl Clone for Large {
        fn clone(&self) -> Self {
            sleep(Duration::from_millis(2));
            Self
        }
    }
    let (read, mut most_held) = (AtomicU64::new(0), 0);
    let items = (0..400).inspect(|_| _ = read.fetch_add(1, SeqCst)).map(|_| Large);
    // An overhead makes the dispatcher want large batches.
    let work = |items: Vec<Large>| {
        sleep(Duration::from_millis(2));
        Ok(vec![(); items.len()])
    };
    let sink = |index, ()| {
        most_held = most_held.max(read.load(SeqCst) - index);
        Ok(())
    };
    Threads::of_batches([work; 2]).try_for_each(items, sink).unwrap();
    assert!(most_held < 100, "{most_held}");
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_run_that_its_sink_keeps_stopping_gives_each_result_once(
        count in 0..3_000_u64,
        workers in 1..5_usize,
        window in 1..400_u64,
        mut stops in prop::collection::btree_set(0..3_000_u64, 0..4),
    ) {
        let (mut results, mut checkpoint) = (Vec::new(), Checkpoint::open_ended([]).unwrap());
        let mut threads = Threads::of_batches(vec![triple; workers]);
        loop {
            let items = Items::of(0..count).with_job(|job| job.with_window(window).resuming(&checkpoint));
            let sink = |index, result| if stops.remove(&index) { Err("stop".into()) } else { Ok(results.push(result)) };
            let Err(error) = threads.try_for_each(items, sink) else { break };
            prop_assert_eq!(done_until(&error), results.len() as u64);
            checkpoint = error.checkpoint().unwrap().clone();
        }
        prop_assert_eq!(results, tripled(0..count));
    }
}
