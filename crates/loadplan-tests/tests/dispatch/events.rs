use loadplan_dispatch::{Chunk, Dispatcher, Failure, Job};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::driver::{fails_at_once, run};
use crate::fleet;

fn drain(dispatcher: &mut Dispatcher, now: f64) -> Vec<Chunk> {
    std::iter::from_fn(|| dispatcher.next_chunk(now).unwrap()).collect()
}

#[test]
fn senseless_events_are_refused_and_change_nothing() {
    let [mut calm, mut pestered] = [(); 2].map(|()| Dispatcher::new(100_000, 3).unwrap());
    for dispatcher in [&mut calm, &mut pestered] {
        drain(dispatcher, 5.0);
        dispatcher.finish(6.0, 0, 0.5).unwrap();
        dispatcher.lose(6.0, 2).unwrap();
    }
    let refusals = [
        (pestered.finish(9.0, 99, 1.0).err(), "chunk 99 was never handed out"),
        (pestered.finish(9.0, 0, 1.0).err(), "chunk 0 is no longer under way"),
        (pestered.fail(9.0, 2, "late").err(), "chunk 2 is no longer under way"),
        (pestered.finish(5.5, 1, 1.0).err(), "`now` is 5.5; time cannot run back from 6"),
        (pestered.finish(f64::NAN, 1, 1.0).err(), "`now` is NaN"),
        (pestered.finish(9.0, 1, f64::NAN).err(), "`compute_seconds` is NaN"),
        (pestered.finish(9.0, 1, -1.0).err(), "`compute_seconds` is -1"),
        (pestered.note_waiting(1, f64::INFINITY).err(), "`seconds` is inf"),
        (pestered.next_chunk(f64::INFINITY).err(), "`now` is inf"),
        (pestered.fail(9.0, 1, Failure::Busy { seconds: f64::NAN }).err(), "`seconds` is NaN"),
        (
            pestered.fail(9.0, 1, Failure::BadRecord { record: 9_999, cause: String::new() }).err(),
            "`record` is 9999",
        ),
        (pestered.lose(9.0, 3).err(), "`worker` is 3"),
        (pestered.lose(9.0, 2).err(), "it has left already"),
        (pestered.join(9.0, None, Some(0.0)).err(), "`memory` is 0"),
    ];
    for (error, complaint) in refusals {
        assert!(
            error.as_ref().is_some_and(|error| error.to_string().contains(complaint)),
            "{error:?}"
        );
    }
    assert_eq!(calm.report(), pestered.report());
    assert_eq!(calm.finish(7.0, 1, 0.5), pestered.finish(7.0, 1, 0.5));
    assert_eq!(drain(&mut calm, 7.0), drain(&mut pestered, 7.0));
}

#[test]
fn a_job_that_cannot_run_names_its_fault() {
    let other = Dispatcher::new(7, 1).unwrap().checkpoint();
    let small = fleet(&[1.0], 0.0).workers()[0].clone().with_largest_load(4.0).unwrap();
    let small = dlt_fleet::Fleet::new([small]).unwrap();
    for (job, workers, complaint) in [
        (Job::new(9), 0, "`workers` is 0"),
        (Job::new(9).with_block(0), 2, "`block` is 0"),
        (Job::of_weights([1.0, f64::NAN]), 2, "record 1"),
        (Job::new(9).with_memories([1.0]), 2, "give one for each of the 2 workers"),
        (Job::of_weights([5.0]).with_hints(&small), 1, "a block has a load of 5"),
        (Job::of_weights([1.0, 5.0]).with_memories([4.0, 2.0]), 2, "a block has a load of 5"),
        (Job::new(9).with_hints(&fleet(&[1.0], 0.0)), 2, "`hints` is a list of 1"),
        (Job::new(9).resuming(&other), 2, "of 7 records"),
        (Job::new(9).with_patience(-1.0), 2, "`patience` is -1"),
        (Job::new(9).with_largest_batches([4, 0]), 2, "worker 1: `largest_batch` is 0"),
        (Job::new(9).with_block(4).with_preferred_batches([6]), 1, "whole blocks of 4"),
        (Job::new(9).with_most_failures(0), 2, "`most_failures` is 0"),
    ] {
        let message = Dispatcher::new(job, workers).unwrap_err().to_string();
        assert!(message.contains(complaint), "{message}");
    }
}

#[test]
fn a_failed_chunk_goes_to_a_worker_that_has_not_failed() {
    let mut dispatcher = Dispatcher::new(1, 5).unwrap();
    let mut tried = Vec::new();
    for attempt in 0..5 {
        let [chunk] = &drain(&mut dispatcher, 0.0)[..] else { panic!("one record is one chunk") };
        assert!(!tried.contains(&chunk.worker()));
        tried.push(chunk.worker());
        dispatcher.fail(0.0, chunk.id(), format_args!("attempt {attempt}")).unwrap();
    }
}

#[test]
fn the_job_can_say_how_many_failures_make_a_block_bad() {
    let run = run(Job::new(1_000).with_most_failures(2), 1_000, 2, |call| {
        if call.records.contains(&500) {
            fails_at_once("a bad line")
        } else {
            call.takes(0.01, 0.01)
        }
    });
    assert_eq!(run.calls.iter().filter(|call| call.records == (500..501)).count(), 2);
    let message = run.error.unwrap().to_string();
    assert!(
        message.starts_with("record 500 has failed")
            && message.contains("last with: a bad line; to go on, allow")
    );
}

#[test]
fn a_silent_worker_holds_up_only_a_job_without_repeats() {
    for (job, can_end) in [(Job::new(10_000), false), (Job::new(10_000).with_repeats(), true)] {
        let (mut dispatcher, mut now, mut queue) =
            (Dispatcher::new(job, 2).unwrap(), 0.0, Vec::new());
        while !dispatcher.is_complete() {
            queue.extend(
                drain(&mut dispatcher, now).into_iter().filter(|chunk| chunk.worker() == 0),
            );
            if queue.is_empty() {
                let Some(time) = dispatcher.wake_at() else { break };
                now = time;
                continue;
            }
            let chunk = queue.remove(0);
            let seconds = 0.01 + 0.001 * chunk.records().count() as f64;
            now += seconds;
            dispatcher.finish(now, chunk.id(), seconds).unwrap();
        }
        assert_eq!(dispatcher.is_complete(), can_end);
        assert!(
            dispatcher.progress().done() > 9_900 && (now < 10.6 || !can_end),
            "{now}: {dispatcher:?}"
        );
    }
}

#[test]
fn the_noise_of_a_tiny_chunk_does_not_upset_what_was_learned() {
    let (mut dispatcher, mut now) =
        (Dispatcher::new(Job::new(1_000_001).with_block(1_000), 1).unwrap(), 0.0);
    let mut queue = Vec::new();
    while !dispatcher.is_complete() {
        queue.extend(drain(&mut dispatcher, now));
        let chunk = queue.remove(0);
        let records = chunk.records().count() as f64;
        let hiccup = if records <= 2_000.0 && now > 0.5 { 0.003 } else { 0.0 };
        now += 1e-6 * records + 2.0 * hiccup;
        dispatcher.finish(now, chunk.id(), 1e-6 * records + hiccup).unwrap();
    }
    let learned = &dispatcher.report().machines()[0];
    assert!(learned.compute_rate() + learned.transfer_rate() < 1.5e-6, "{learned:?}");
}

/// A job of 100 s for worker 0, which is `ratio` times as fast as worker 1. A call of it fails at once
/// if `fails` says so, by its number and time.
fn run_with_failures(ratio: f64, fails: impl Fn(u64, f64) -> bool) -> loadplan_dispatch::Report {
    let mut dispatcher = Dispatcher::new(100_000, 2).unwrap();
    let (mut now, mut free_at, mut calls, mut returns) = (0.0, [0.0_f64; 2], 0, Vec::new());
    while !dispatcher.is_complete() {
        for chunk in drain(&mut dispatcher, now) {
            let worker = chunk.worker();
            calls += u64::from(worker == 0);
            let seconds = 0.01 + [0.001, 0.001 * ratio][worker] * chunk.records().count() as f64;
            let seconds = Some(seconds).filter(|_| worker == 1 || !fails(calls, now));
            free_at[worker] = free_at[worker].max(now) + seconds.unwrap_or(0.001);
            returns.push((free_at[worker], chunk.id(), seconds));
        }
        returns.sort_by(|a, b| b.0.total_cmp(&a.0));
        if let Some(time) =
            dispatcher.wake_at().filter(|&time| returns.last().is_none_or(|next| time < next.0))
        {
            now = time;
            continue;
        }
        let (back, id, seconds) = returns.pop().unwrap();
        now = back;
        match seconds {
            Some(seconds) => assert!(dispatcher.finish(now, id, seconds).unwrap()),
            None => dispatcher.fail(now, id, "down").unwrap(),
        }
    }
    dispatcher.report()
}

#[test]
fn a_fast_worker_that_fails_now_and_then_does_not_leave_the_job_to_a_slow_one() {
    let mut total = 0.0;
    for seed in 1..=20 {
        let fails =
            |call, _| Xoshiro256PlusPlus::seed_from_u64(1_000 * seed + call).random_bool(0.15);
        let report = run_with_failures(10.0, fails);
        let failures = format!("; {} of the chunks failed", report.failures());
        assert!(report.to_string().ends_with(&failures), "{report}");
        total += report.seconds();
    }
    // Without failures it takes 91 s. The slow one would need 150 s for what fails once.
    assert!(total / 20.0 < 110.0, "{total}");
}

#[test]
fn a_worker_that_has_broken_down_is_soon_left_alone() {
    let report = run_with_failures(4.0, |call, _| call > 8);
    assert!(report.failures() <= 12 && report.seconds() < 405.0, "{report}");
}

#[test]
fn a_worker_is_used_again_after_an_outage() {
    for outage in [0.0..5.0, 20.0..25.0] {
        let report = run_with_failures(10.0, |_, time| outage.contains(&time));
        assert!(report.failures() >= 3 && report.seconds() < 110.0, "{report}");
    }
}

#[test]
fn a_checkpoint_fits_only_records_of_the_same_weights() {
    let rising = Vec::from_iter((1..=200).map(f64::from));
    let falling = Vec::from_iter(rising.iter().rev().copied());
    let jobs = || [Job::of_weights(&rising[..]), Job::of_weights(&falling[..]), Job::new(200)];
    for (first, job) in jobs().into_iter().enumerate() {
        let checkpoint = Dispatcher::new(job, 2).unwrap().checkpoint();
        for (second, job) in jobs().into_iter().enumerate() {
            match Dispatcher::new(job.resuming(&checkpoint), 2) {
                Ok(_) => assert_eq!(first, second),
                Err(error) => {
                    assert!(first != second && error.to_string().contains("other weights"));
                }
            }
        }
    }
}
