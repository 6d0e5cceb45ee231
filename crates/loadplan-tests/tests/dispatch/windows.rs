//! Streams and results in order, on workers that take one chunk at a time and on servers.

use std::collections::BTreeMap;
use std::ops::Range;

use loadplan_dispatch::policy::Queue;
use loadplan_dispatch::{Checkpoint, Chunk, Dispatcher, Error, Failure, Job};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::assert_tiles;

/// Reads as far as the dispatcher wants, and returns how far that is.
fn read(dispatcher: &mut Dispatcher, now: f64, records: u64) -> u64 {
    let read = dispatcher.records_wanted().min(records).max(dispatcher.progress().records());
    if dispatcher.is_open_ended() {
        dispatcher.supply(now, read).unwrap();
        if read == records {
            dispatcher.end_input(now).unwrap();
        }
    }
    read
}

/// Runs a job on workers that take `seconds` for a chunk, with a consumer that takes `per_second` results in a
/// second. Returns the time, and the most records that were read and not taken.
fn timed(
    job: Job,
    records: u64,
    workers: usize,
    per_second: f64,
    seconds: impl Fn(&Chunk) -> f64,
) -> (f64, u64) {
    let mut dispatcher = Dispatcher::new(job, workers).unwrap();
    let (mut now, mut free_at, mut replies) = (0.0, vec![0.0_f64; workers], BTreeMap::new());
    let (mut taken, mut most_held) = (0, 0);
    while !dispatcher.is_complete() {
        if dispatcher.is_in_order() {
            taken = dispatcher.settled_until().min((per_second * now) as u64);
            dispatcher.consume(now, taken).unwrap();
        }
        most_held = most_held.max(read(&mut dispatcher, now, records) - taken);
        if let Some(chunk) = dispatcher.next_chunk(now).unwrap() {
            let free_at = &mut free_at[chunk.worker()];
            *free_at = free_at.max(now) + seconds(&chunk);
            // The bits of positive numbers sort as the numbers do.
            replies.insert((free_at.to_bits(), chunk.id()), seconds(&chunk));
            continue;
        }
        let next = replies.keys().next().map_or(f64::INFINITY, |key| f64::from_bits(key.0));
        let is_behind = dispatcher.is_in_order() && taken < dispatcher.settled_until();
        let wakes = [dispatcher.wake_at(), is_behind.then_some(now + 0.01)];
        now = wakes.into_iter().flatten().fold(next, f64::min);
        if let Some(((_, id), seconds)) = (now == next).then(|| replies.pop_first()).flatten() {
            dispatcher.finish(now, id, seconds).unwrap();
        }
    }
    (now, most_held)
}

fn size(chunk: &Chunk) -> f64 {
    (chunk.records().end - chunk.records().start) as f64
}

#[test]
fn a_stream_in_order_ends_as_soon_as_a_counted_job() {
    for (records, overhead) in [(2_000, 1e-4), (200_000, 1e-3), (200_000, 0.02), (20_000_000, 1e-5)]
    {
        let rate = 240.0 / records as f64;
        let seconds = |chunk: &Chunk| {
            overhead + rate * size(chunk) / [1.0, 2.0, 3.0, 4.0, 6.0, 8.0][chunk.worker()]
        };
        let time = |job| timed(job, records, 6, f64::MAX, seconds).0;
        let ratio = time(Job::open_ended().in_order()) / time(Job::new(records));
        assert!(ratio < 1.05, "{ratio} for {records} records with {overhead} s");
    }
}

#[test]
fn a_longer_stream_holds_no_more_records() {
    for rate in [2e-8, 1e-5] {
        let held = |records| {
            timed(Job::open_ended().in_order(), records, 4, f64::MAX, |chunk| {
                1e-5 + rate * size(chunk)
            })
            .1
        };
        assert!(held(100_000_000) as f64 <= 1.2 * held(10_000_000) as f64, "{rate}");
    }
}

#[test]
fn a_slow_consumer_holds_the_workers_back() {
    let seconds = |chunk: &Chunk| 1e-4 + 1e-3 * size(chunk);
    let (time, held) = timed(Job::open_ended().in_order(), 20_000, 4, 200.0, seconds);
    assert!(held < 2_000 && time < 100.0, "{held} records, {time} s");
}

#[test]
fn a_worker_that_hangs_on_the_oldest_record_does_not_stop_the_others() {
    let time = |hangs: bool| {
        let seconds = |chunk: &Chunk| match chunk.worker() {
            0 if hangs && chunk.records().start > 1_000 => 1e6,
            _ => 1e-3 + 1e-3 * size(chunk),
        };
        timed(Job::open_ended().in_order().with_repeats(), 100_000, 5, f64::MAX, seconds).0
    };
    assert!(time(true) < 1.02 * time(false) * 5.0 / 4.0, "{} s", time(true));
}

#[test]
fn a_very_slow_worker_does_not_hold_up_a_given_window() {
    let seconds = |chunk: &Chunk| size(chunk) * if chunk.worker() == 0 { 2.0 } else { 1e-3 };
    let (time, held) = timed(Job::open_ended().with_window(200), 60_000, 3, f64::MAX, seconds);
    assert!(held <= 200 && time < 40.0, "{held} records, {time} s");
}

#[test]
fn events_that_do_not_fit_the_job_are_refused() {
    let field = |outcome: Result<(), Error>| match outcome {
        Err(Error::Input(error)) => error.field().to_owned(),
        other => panic!("{other:?}"),
    };
    let mut counted = Dispatcher::new(10, 1).unwrap();
    assert_eq!(field(counted.supply(0.0, 11)), "records");
    assert_eq!(field(counted.consume(0.0, 0)), "until");
    assert_eq!(field(counted.set_requests_in_flight(0, 2)), "requests_in_flight");
    assert_eq!(
        field(Dispatcher::new(Job::new(9).with_block(3).with_window(2), 1).map(drop)),
        "window"
    );

    let earlier = Checkpoint::open_ended(Some(0..5)).unwrap();
    assert_eq!(field(Dispatcher::new(Job::new(4).resuming(&earlier), 1).map(drop)), "checkpoint");
    let mut stream = Dispatcher::new(Job::open_ended().in_order().resuming(&earlier), 1).unwrap();
    stream.supply(0.0, 4).unwrap();
    assert_eq!(field(stream.supply(0.0, 3)), "records");
    assert_eq!(field(stream.consume(0.0, 6)), "until");
    assert_eq!(field(stream.end_input(0.0)), "checkpoint");
}

/// One history of random events, in which the source and the consumer move by fits and starts.
fn play(seed: u64) {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let (records, workers, block) =
        (rng.random_range(0..1_500), rng.random_range(1..6), [1, 1, 7][seed as usize % 3]);
    let [is_stream, is_on_servers, may_repeat, has_window] = rng.random::<[bool; 4]>();
    let window = if has_window { rng.random_range(block..200) } else { u64::MAX };
    let [has_weights, has_memories, has_batches, has_queue] =
        [(); 4].map(|()| rng.random_bool(0.25));
    let weights = Vec::from_iter((0..records).map(|_| rng.random::<f64>().powi(8)));
    let memories =
        Vec::from_iter((0..workers).map(|worker| block as f64 * [1.0, 0.1, 30.0][worker % 3]));
    let batches = Vec::from_iter((0..workers).map(|_| block * rng.random_range(1..100)));
    let job = || {
        let job = if has_weights { Job::of_weights(weights.clone()) } else { Job::new(records) };
        let job = if is_stream { Job::open_ended() } else { job };
        let job = if has_memories { job.with_memories(memories.clone()) } else { job };
        let job = if has_batches { job.with_preferred_batches(batches.clone()) } else { job };
        let job = if has_queue { job.with_policy(Queue::guided()) } else { job };
        let job =
            job.in_order().with_block(block).skipping_bad_records(usize::MAX).with_patience(1e60);
        let job = if has_window { job.with_window(window) } else { job };
        let job = if is_on_servers { job.on_servers() } else { job };
        if may_repeat { job.with_repeats() } else { job.without_repeats() }
    };
    let mut dispatcher = Dispatcher::new(job(), workers).unwrap();
    let (mut now, mut under_way, mut kept) = (0.0, Vec::<Chunk>::new(), Vec::<Range<u64>>::new());
    let (mut supplied, mut taken, mut mishaps_left) = (0, 0, rng.random_range(0..40));
    for step in 0.. {
        assert!(step < 50_000, "seed {seed} does not end: {dispatcher:?}");
        if dispatcher.is_open_ended() && rng.random_bool(0.5) {
            supplied = supplied.max(
                dispatcher.records_wanted().min(records).min(supplied + rng.random_range(0..300)),
            );
            dispatcher.supply(now, supplied).unwrap();
            if supplied == records {
                dispatcher.end_input(now).unwrap();
            }
        }
        if rng.random_bool(0.5) {
            taken = dispatcher.settled_until().min(taken + block * rng.random_range(0..100));
            dispatcher.consume(now, taken).unwrap();
        }
        while let Some(chunk) =
            dispatcher.next_chunk(now).unwrap_or_else(|error| panic!("seed {seed}: {error}"))
        {
            let sent = chunk.records();
            assert!(
                sent.start % block == 0 && sent.end <= taken.saturating_add(window),
                "seed {seed}"
            );
            assert!(!is_stream || sent.end <= supplied, "seed {seed}");
            under_way.push(chunk);
        }
        let done = dispatcher.checkpoint().done().to_vec();
        assert_eq!(done, Vec::from_iter(Some(0..taken).filter(|_| taken > 0)), "seed {seed}");
        if dispatcher.is_complete() {
            break;
        }
        now += 0.01 * rng.random::<f64>();
        if under_way.is_empty() {
            now = dispatcher.wake_at().map_or(now, |time| time.max(now));
            continue;
        }
        let chunk = under_way.swap_remove(rng.random_range(0..under_way.len()));
        let is_unwanted = dispatcher.unwanted().any(|id| id == chunk.id());
        let mishap = if mishaps_left > 0 { rng.random_range(0..20) } else { u8::MAX };
        mishaps_left -= i32::from(mishap < 8);
        let record = chunk.records().start;
        match mishap {
            0 | 1 => dispatcher.fail(now, chunk.id(), "no luck").unwrap(),
            2 => dispatcher.fail(now, chunk.id(), Failure::Busy { seconds: 0.1 }).unwrap(),
            3 => dispatcher
                .fail(now, chunk.id(), Failure::BadRecord { record, cause: "bad".into() })
                .unwrap(),
            4 => dispatcher.abandon(now, chunk.id()).unwrap(),
            5 => {
                dispatcher.lose(now, chunk.worker()).unwrap();
                dispatcher.join(now, None, None).unwrap();
                under_way.retain(|other| other.worker() != chunk.worker());
            }
            6 => {
                now += 50.0 * rng.random::<f64>();
                under_way.push(chunk);
            }
            7 => {
                kept = Vec::from_iter(done);
                dispatcher =
                    Dispatcher::new(job().resuming(&dispatcher.checkpoint()), workers).unwrap();
                (now, supplied, under_way) = (0.0, 0, Vec::new());
            }
            _ => {
                let is_kept =
                    dispatcher.finish(now, chunk.id(), 0.01 * rng.random::<f64>()).unwrap();
                assert_eq!(is_kept, !is_unwanted, "seed {seed}");
                kept.extend(is_kept.then(|| chunk.records()));
            }
        }
    }
    kept.extend(dispatcher.report().bad_records().iter().map(|(block, _)| block.clone()));
    assert_tiles(kept, records);
}

#[test]
fn any_history_stays_in_its_window_and_keeps_each_record_once() {
    (0..600).for_each(play);
}
