//! The time and the peak memory of planning a training step on the default budget. One run takes seconds, so each is run once.

use std::time::Instant;

use loadplan::Budget;
use loadplan::pipeline::{Error, min_energy, min_makespan};
use loadplan_benches::pipeline::made_up_step;

fn main() -> Result<(), Error> {
    // The peak is that of the process so far, so the runs go from small to large.
    for (gpus, microbatches) in [(8, 32), (32, 256)] {
        let (step, start) = (made_up_step(gpus, microbatches)?, Instant::now());
        let shortest = min_makespan(&step, &Budget::default())?;
        println!("min_makespan: {:.2?}, {}; {shortest}", start.elapsed(), peak_memory());
        let start = Instant::now();
        let cheapest = min_energy(&step, 1.1 * shortest.objective(), &Budget::default())?;
        println!("min_energy: {:.2?}, {}; {cheapest}", start.elapsed(), peak_memory());
    }
    Ok(())
}

/// Only Linux tells it.
fn peak_memory() -> String {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    format!("peak memory {}", peak.unwrap_or("unknown").trim())
}
