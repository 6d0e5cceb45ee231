//! Measures the scoreboard's rows `dispatch.mpi_*`. `benches/peers/unequal_links.sh` starts it on six
//! workers behind links of 20 to 200 Mbit/s.

use std::time::Duration;

use loadplan::dispatch::policy::Queue;
use loadplan::dispatch::{Job, Outcome, Report};
use loadplan::{Budget, fleet};
use loadplan_mpi::Ranks;

/// By worker, in no relation to the links. Together they compute as fast as the links carry.
const SPEEDS: [f64; 6] = [3.0, 1.0, 8.0, 2.0, 6.0, 4.0];
const RECORDS_PER_SECOND: f64 = 2_700.0;
const RECORD_BYTES: usize = 1_000;
const RECORDS: u64 = 400_000;

fn main() -> Outcome<()> {
    let mut ranks = Ranks::start()?;
    let mut best_queue = f64::INFINITY;
    for chunks in [4, 16, 64] {
        for (in_hand, queue) in
            [(1, Queue::fixed(chunks)), (2, Queue::fixed(chunks).with_prefetch())]
        {
            if let Some(report) = run(&mut ranks, Job::new(RECORDS).with_policy(queue))? {
                eprintln!("  fixed {chunks}, {in_hand} in hand: {report}");
                best_queue = best_queue.min(report.seconds());
            }
        }
    }
    let (mut ratios, mut errors) = (Vec::new(), Vec::new());
    for _ in 0..5 {
        let Some(ours) = run(&mut ranks, Job::new(RECORDS))? else {
            run(&mut ranks, Job::new(0))?;
            continue;
        };
        let learned = ours.fleet().ok_or("no rank was timed")?;
        let plan =
            fleet::min_makespan(learned, 2.0 * RECORDS as f64, &Budget::default())?.into_plan();
        let planned =
            run(&mut ranks, Job::following(plan.ranges(2 * RECORDS)?))?.ok_or("no report")?;
        eprintln!("  ours: {ours}\n  twice that, planned for {:.3} s: {planned}", plan.makespan());
        ratios.push(ours.seconds() / best_queue);
        errors.push((plan.makespan() / planned.seconds() - 1.0).abs());
    }
    for (row, mut values) in [("mpi_over_queue", ratios), ("mpi_forecast_error", errors)] {
        values.sort_by(f64::total_cmp);
        values.get(2).inspect(|median| println!("dispatch.{row}\t{median}"));
    }
    Ok(())
}

fn run(ranks: &mut Ranks, job: Job) -> Outcome<Option<Report>> {
    let speed = RECORDS_PER_SECOND * SPEEDS[ranks.rank().saturating_sub(1) % SPEEDS.len()];
    let mut counted = 0;
    let report = ranks.run(
        job,
        |records| Ok("x".repeat(RECORD_BYTES * records.count())),
        |_, text| {
            let records = text.len() / RECORD_BYTES;
            std::thread::sleep(Duration::from_secs_f64(records as f64 / speed));
            Ok(records as u64)
        },
        |_, records| counted += records,
    )?;
    match report {
        Some(report) if report.records_done() != counted => {
            Err(format!("{counted} records came back: {report}").into())
        }
        report => Ok(report),
    }
}
