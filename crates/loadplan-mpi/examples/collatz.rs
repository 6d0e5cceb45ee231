//! Counts Collatz steps on MPI ranks: adaptively, and then by a plan made from what that run learned.
//!
//! `mpirun --bind-to none -n 3 collatz [RECORDS]`. To make the ranks unequal, rank r does its work
//! 2r − 1 times.

use std::hint::black_box;
use std::ops::Range;
use std::process::ExitCode;

use loadplan::dispatch::{Job, Outcome, Report};
use loadplan::{Budget, fleet};
use loadplan_mpi::Ranks;

fn main() -> ExitCode {
    compare()
        .inspect_err(|error| eprintln!("error: {error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn compare() -> Outcome<()> {
    let records = std::env::args().nth(1).map_or(Ok(1_000_000), |text| text.parse());
    let records = records
        .ok()
        .filter(|count| (1_000..=100_000_000).contains(count))
        .ok_or("give 1000 to 100000000 records")?;
    let mut ranks = Ranks::start()?;
    let expected = (ranks.rank() == 0).then(|| total_steps(&numbers(0..records)));
    let Some(adaptive) = run(&mut ranks, Job::new(records), expected)? else {
        return run(&mut ranks, Job::new(records), expected).map(drop);
    };
    println!("adaptive  {adaptive}");
    let learned = adaptive.fleet().ok_or("no rank was timed")?;
    let plan = fleet::min_makespan(learned, records as f64, &Budget::default())?.into_plan();
    if let Some(planned) = run(&mut ranks, Job::following(plan.ranges(records)?), expected)? {
        println!("planned   {planned}; the forecast was {:.3} s", plan.makespan());
    }
    println!("Both gave {} steps, as one process does.", expected.unwrap_or(0));
    Ok(())
}

fn run(ranks: &mut Ranks, job: Job, expected: Option<u64>) -> Outcome<Option<Report>> {
    let (times, mut total) = (2 * ranks.rank(), 0);
    let report = ranks.run(
        job,
        |records| Ok(numbers(records)),
        |_, numbers| Ok((1..times).fold(0, |_, _| black_box(total_steps(black_box(&numbers))))),
        |_, steps| total += steps,
    )?;
    match expected {
        Some(expected) if total != expected => {
            Err(format!("the ranks counted {total} steps, but one process counts {expected}")
                .into())
        }
        _ => Ok(report),
    }
}

/// Scattered numbers of 32 bits, so that every long range costs about the same.
fn numbers(records: Range<u64>) -> Vec<u64> {
    records.map(|index| (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) | 1).collect()
}

fn total_steps(numbers: &[u64]) -> u64 {
    let steps = |&start: &u64| {
        // On the way, such a number can pass 64 bits.
        let next = |&number: &u128| {
            (number > 1).then(|| if number % 2 == 0 { number / 2 } else { 3 * number + 1 })
        };
        std::iter::successors(Some(u128::from(start)), next).count() as u64 - 1
    };
    numbers.iter().map(steps).sum()
}
