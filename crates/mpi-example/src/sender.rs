use std::time::Instant;

use loadplan::Budget;
use loadplan::star::{Plan, Timings, Worker, baseline, min_makespan};
use mpi::point_to_point::MatchedReceiveVec;
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, Destination};

use crate::{ACKNOWLEDGE, COMPUTE, Outcome, job, wait_for};

const RUNS: usize = 5;

pub fn run(world: &SimpleCommunicator) -> Outcome<()> {
    let count = std::env::args().nth(1).map_or(Ok(1_000_000), |text| text.parse());
    let count = count
        .ok()
        .filter(|count| (1_000..=100_000_000).contains(count))
        .ok_or("give 1000 to 100000000 records")?;
    if world.size() < 2 {
        return Err("start at least two ranks, as in `mpirun -n 3`".into());
    }
    let records = job::records(count);
    let expected = job::total_steps(&records);
    let workers = (1..world.size())
        .map(|rank| calibrate(world, rank, &records))
        .collect::<Outcome<Vec<_>>>()?;

    let best = min_makespan(&workers, count as f64, &Budget::default())?.into_plan();
    println!("\n{:<12} {:>10} {:>10} {:>7}", "plan", "predicted", "measured", "error");
    for (name, plan) in
        [("min_makespan", best), ("equal split", baseline::equal_split(&workers, count as f64)?)]
    {
        let mut times = (0..RUNS)
            .map(|_| execute(world, &plan, &records, expected))
            .collect::<Outcome<Vec<_>>>()?;
        times.sort_by(f64::total_cmp);
        let (predicted, measured) = (plan.makespan(), times[RUNS / 2]);
        println!(
            "{name:<12} {predicted:>8.3} s {measured:>8.3} s {:>+6.1}%",
            100.0 * (predicted / measured - 1.0)
        );
    }
    println!(
        "\nTimes are medians of {RUNS} runs. Each gave {expected} steps, as one process does."
    );
    Ok(())
}

fn calibrate(world: &SimpleCommunicator, rank: i32, records: &[u64]) -> Outcome<Worker> {
    let (mut timings, process) = (Timings::default(), world.process_at_rank(rank));
    for size in [1_000, 100, 20, 10].repeat(3).into_iter().map(|part| records.len() / part) {
        let start = Instant::now();
        process.send_with_tag(&records[..size], ACKNOWLEDGE);
        answer(world, rank);
        timings = timings.with_transfers([(size as f64, start.elapsed().as_secs_f64())]);
        process.send_with_tag(&records[..size], COMPUTE);
        timings = timings.with_computations([(size as f64, answer(world, rank)[1] as f64 / 1e9)]);
    }
    let calibration = timings.calibrate()?;
    println!("rank {rank}: {calibration}");
    Ok(calibration.into_worker())
}

/// Sends the planned ranges in order, and returns the seconds until the last answer.
fn execute(
    world: &SimpleCommunicator,
    plan: &Plan,
    records: &[u64],
    expected: u64,
) -> Outcome<f64> {
    let (ranges, start) = (plan.ranges(records.len() as u64)?, Instant::now());
    for (worker, range) in ranges.iter() {
        let part = &records[range.start as usize..range.end as usize];
        world.process_at_rank(worker as i32 + 1).send_with_tag(part, COMPUTE);
    }
    match ranges.iter().map(|(worker, _)| answer(world, worker as i32 + 1)[0]).sum::<u64>() {
        total if total == expected => Ok(start.elapsed().as_secs_f64()),
        total => {
            Err(format!("the ranks counted {total} steps, but one process counts {expected}")
                .into())
        }
    }
}

fn answer(world: &SimpleCommunicator, rank: i32) -> Vec<u64> {
    wait_for(&world.process_at_rank(rank)).matched_receive_vec().0
}
