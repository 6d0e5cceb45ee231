//! The `dispatch.*` and `race.*` rows.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::black_box;
use std::process::{Command, Stdio};
use std::sync::OnceLock;

use loadplan::dispatch::{Dispatcher, Job, Threads};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

use crate::timing::{median, median_seconds, seconds};
use crate::{Measure, Outcome, Target, ensure};

pub(crate) const MEASURES: &[Measure] = &[
    ("race.over_strongest", Target::AtMost(0.90), || worst_printed(race()?, "race.over_strongest")),
    ("race.over_hindsight", Target::AtMost(1.0), || worst_printed(race()?, "race.over_hindsight")),
    ("race.worst_kind", Target::AtMost(1.10), || worst_printed(race()?, "race.worst_kind")),
    ("race.unfinished", Target::AtMost(0.0), || worst_printed(race()?, "race.unfinished")),
    ("dispatch.rate_error", Target::AtMost(0.1), || worst_printed(race()?, "dispatch.rate_error")),
    ("dispatch.over_rayon", Target::AtMost(1.05), over_rayon),
    ("dispatch.event_growth", Target::AtMost(3.0), event_growth),
    ("dispatch.mpi_over_queue", Target::AtMost(0.97), || {
        worst_printed(mpi()?, "dispatch.mpi_over_queue")
    }),
    ("dispatch.mpi_forecast_error", Target::AtMost(0.05), || {
        worst_printed(mpi()?, "dispatch.mpi_forecast_error")
    }),
];

pub(crate) type Printed = OnceLock<Result<String, String>>;

/// What a script in this crate prints. It runs once for all of its rows.
pub(crate) fn printed_by(script: &str, printed: &'static Printed) -> Outcome<&'static str> {
    let run = || {
        let mut command = Command::new(format!("{}/{script}", env!("CARGO_MANIFEST_DIR")));
        let output = command.stderr(Stdio::inherit()).output()?;
        ensure(output.status.success(), || output.status.to_string())?;
        Outcome::Ok(String::from_utf8(output.stdout)?)
    };
    let text = printed.get_or_init(|| run().map_err(|error| format!("{script}: {error}")));
    Ok(text.as_deref().map_err(String::as_str)?)
}

fn race() -> Outcome<&'static str> {
    static PRINTED: Printed = OnceLock::new();
    printed_by("race/run.sh", &PRINTED)
}

fn mpi() -> Outcome<&'static str> {
    static PRINTED: Printed = OnceLock::new();
    printed_by("peers/unequal_links.sh", &PRINTED)
}

pub(crate) fn worst_printed(text: &str, row: &str) -> Outcome<f64> {
    let values = text.lines().filter_map(|line| line.strip_prefix(row)?.strip_prefix('\t'));
    let values = values.map(str::parse).collect::<Result<Vec<f64>, _>>()?;
    eprintln!("  {values:?}");
    Ok(values.into_iter().reduce(f64::max).ok_or("the row was not printed")?)
}

/// A chain of dependent multiplications, which cannot be vectorised away.
fn scrambled(record: u64, rounds: u64) -> u64 {
    (0..black_box(rounds))
        .fold(record, |state, _| (state ^ (state >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9))
}

fn over_rayon() -> Outcome<f64> {
    const ROUNDS: u64 = 200_000_000;
    let round_seconds = seconds(|| scrambled(1, ROUNDS)).1 / ROUNDS as f64;
    let cores = std::thread::available_parallelism()?.get() as f64;
    let mut worst = 0.0_f64;
    for (first, last) in [(20e-9, 20e-9), (1e-6, 1e-6), (1e-6 / 30.0, 1e-6)] {
        let records = (2.0 * cores / (0.5 * (first + last))) as u64;
        let (least, rise) =
            (first / round_seconds, (last - first) / round_seconds / records as f64);
        let work = |record: u64| scrambled(record, (least + rise * record as f64) as u64) >> 40;
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..9 {
            let (expected, time) = seconds(|| (0..records).into_par_iter().map(work).sum::<u64>());
            theirs.push(time);
            let (run, time) = seconds(|| {
                Threads::on_all_cores(|part| Ok(part.map(work).sum::<u64>())).map(records)
            });
            ours.push(time);
            ensure(run?.0.iter().sum::<u64>() == expected, || "the sums differ".into())?;
        }
        let (ours, theirs) = (median(ours), median(theirs));
        eprintln!(
            "  {:.0} to {:.0} ns: ours {ours:.3} s, rayon {theirs:.3} s",
            1e9 * first,
            1e9 * last
        );
        worst = worst.max(ours / theirs);
    }
    Ok(worst)
}

/// The time, and unless it is a wake-up, the chunk that came back and its seconds.
type Event = (f64, Option<(u64, f64)>);

fn dispatcher_for(workers: usize) -> Outcome<Dispatcher> {
    Ok(Dispatcher::new(Job::new(300_000 * workers as u64).with_repeats(), workers)?)
}

/// A run of about a minute, with speeds up to tenfold apart, 10% of noise and 10 ms for each chunk.
fn history(workers: usize) -> Outcome<Vec<Event>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let speeds = Vec::from_iter((0..workers).map(|_| rng.random_range(1e3..1e4)));
    let (mut dispatcher, mut free_at) = (dispatcher_for(workers)?, vec![0.0_f64; workers]);
    let (mut events, mut returns, mut now) = (vec![(0.0, None)], BinaryHeap::new(), 0.0);
    while !dispatcher.is_complete() {
        while let Some(chunk) = dispatcher.next_chunk(now)? {
            let worker = chunk.worker();
            let time: f64 =
                0.01 + chunk.records().count() as f64 / speeds[worker] * rng.random_range(0.9..1.1);
            free_at[worker] = free_at[worker].max(now + 1e-3) + time;
            // The bits of positive numbers sort as the numbers do.
            returns.push((Reverse((free_at[worker] + 1e-3).to_bits()), chunk.id(), time.to_bits()));
        }
        let &(Reverse(back), chunk, time) = returns.peek().ok_or("nothing is under way")?;
        now = dispatcher.wake_at().unwrap_or(f64::INFINITY).min(f64::from_bits(back));
        let result = (now == f64::from_bits(back)).then_some((chunk, f64::from_bits(time)));
        if let Some((chunk, time)) = result {
            returns.pop();
            dispatcher.finish(now, chunk, time)?;
        }
        events.push((now, result));
    }
    Ok(events)
}

/// Replays a history, so that only the dispatcher is timed.
fn seconds_per_event(workers: usize) -> Outcome<f64> {
    let events = history(workers)?;
    let (report, time) = median_seconds(|| {
        let mut dispatcher = dispatcher_for(workers)?;
        for &(now, result) in &events {
            result.map(|(chunk, time)| dispatcher.finish(now, chunk, time)).transpose()?;
            while dispatcher.next_chunk(now)?.is_some() {}
        }
        ensure(dispatcher.is_complete(), || "the replay differs".into())?;
        Outcome::Ok(dispatcher.report())
    });
    let each = time / events.len() as f64;
    eprintln!("  {}; {} events of {:.2} µs", report?, events.len(), 1e6 * each);
    Ok(each)
}

fn event_growth() -> Outcome<f64> {
    Ok(seconds_per_event(10_000)? / seconds_per_event(100)?)
}
