//! What a stream with results in order costs, in time and in memory.

use std::ops::Range;
use std::process::Command;
use std::thread::{scope, sleep};
use std::time::Duration;

use loadplan::dispatch::{self, Threads};

use crate::timing::{median, seconds};
use crate::{Outcome, ensure};

pub(super) const MEMORY_ROW: &str = "dispatch.stream_memory";
/// Set for a child process, which runs a stream of so many items and prints its peak memory.
const ITEMS_OF_CHILD: &str = "LOADPLAN_STREAM_ITEMS";

const SPEEDS: [f64; 6] = [1.0, 2.0, 3.0, 4.0, 6.0, 8.0];
const OVERHEAD: f64 = 0.002;
const RUN_SECONDS: f64 = 10.0;

/// The numbers below `count`, from an iterator that does not tell its length.
fn unknown_length(count: u64) -> impl Iterator<Item = u64> + Send {
    (0..).take_while(move |&item| item < count)
}

/// The seconds of a job of so many records, as a stream in order or counted.
fn time(records: u64, is_stream: bool) -> dispatch::Outcome<f64> {
    let seconds_per_record = RUN_SECONDS * SPEEDS.iter().sum::<f64>() / records as f64;
    let work = |speed: f64, batch: Vec<u64>| {
        sleep(Duration::from_secs_f64(OVERHEAD + seconds_per_record * batch.len() as f64 / speed));
        Ok(batch)
    };
    let (report, time) = seconds(|| {
        if is_stream {
            let mut threads =
                Threads::of_batches(SPEEDS.map(|speed| move |batch| work(speed, batch)));
            threads.try_for_each(unknown_length(records), in_order())
        } else {
            let workers =
                SPEEDS.map(|speed| move |records: Range<u64>| work(speed, records.collect()));
            Threads::of(workers).for_each(records, |_, _| {})
        }
    });
    if report?.records_done() == records { Ok(time) } else { Err("records are missing".into()) }
}

fn in_order() -> impl FnMut(u64, u64) -> dispatch::Outcome<()> {
    let mut expected = 0..;
    move |_, result| {
        if expected.next() == Some(result) { Ok(()) } else { Err("out of order".into()) }
    }
}

/// The worst of a job of few records and one of many; medians of 5 runs, which sleep side by side.
pub(super) fn over_known() -> Outcome<f64> {
    let mut worst = 0.0_f64;
    for records in [2_000, 200_000] {
        let [stream, counted] = scope(|scope| {
            let start = |is_stream| [(); 5].map(|()| scope.spawn(move || time(records, is_stream)));
            [true, false].map(start).map(|runs| {
                let times = runs
                    .into_iter()
                    .map(|run| run.join().unwrap_or(Err("a run has panicked".into())));
                times.collect::<Result<_, _>>().map(median).map_err(|error| error.to_string())
            })
        });
        let (stream, counted) = (stream?, counted?);
        eprintln!("  {records} records: {stream:.3} s as a stream, {counted:.3} s counted");
        worst = worst.max(stream / counted);
    }
    Ok(worst)
}

/// Each size runs in a process of its own, which is the scoreboard again.
pub(super) fn memory() -> Outcome<f64> {
    if let Ok(items) = std::env::var(ITEMS_OF_CHILD) {
        let echo = |batch: Vec<u64>| Ok(batch);
        let report = Threads::of_batches([echo; 4])
            .try_for_each(unknown_length(items.parse()?), in_order())?;
        let status = std::fs::read_to_string("/proc/self/status")?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        let kilobytes = peak.ok_or("the peak memory is not known")?.trim();
        eprintln!("  {report}; at most {kilobytes} kB");
        println!("{kilobytes}");
        std::process::exit(0);
    }
    let peak = |items: &str| {
        let mut command = Command::new(std::env::current_exe()?);
        let output = command.arg(MEMORY_ROW).env(ITEMS_OF_CHILD, items).output()?;
        eprint!(
            "{}",
            String::from_utf8(output.stderr)?.trim_start_matches(&format!("{MEMORY_ROW}\n"))
        );
        ensure(output.status.success(), || "the child has failed".into())?;
        Outcome::Ok(String::from_utf8(output.stdout)?.trim().parse::<f64>()?)
    };
    Ok(peak("100000000")? / peak("10000000")?)
}
