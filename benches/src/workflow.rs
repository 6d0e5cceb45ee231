//! The `graph_race.*` and `workflow.*` rows.

use std::sync::OnceLock;

use loadplan::dvfs::{Processor, generate};
use loadplan::workflow::Scenario;

use crate::dispatch::{Printed, printed_by, worst_printed};
use crate::timing::seconds;
use crate::{Measure, Outcome, Target};

pub(crate) const MEASURES: &[Measure] = &[
    ("graph_race.over_strongest", Target::AtMost(0.85), || raced("graph_race.over_strongest")),
    ("graph_race.over_hindsight", Target::AtMost(0.95), || raced("graph_race.over_hindsight")),
    ("graph_race.worst", Target::AtMost(2.5), || raced("graph_race.worst")),
    ("workflow.event_milliseconds", Target::AtMost(1.0), event_milliseconds),
];

fn raced(row: &str) -> Outcome<f64> {
    static PRINTED: Printed = OnceLock::new();
    worst_printed(printed_by("graph-race/run.sh", &PRINTED)?, row)
}

/// The time of a whole simulated run of 100,000 tasks on 32 processors, for each task that ends. The tasks take hours,
/// so the default budget is as large as it gets.
fn event_milliseconds() -> Outcome<f64> {
    const TASKS: usize = 100_000;
    let graph = generate::random_graph(TASKS, 1)?.with_cycles_times(1e6)?;
    let processors = (0..32).map(|index| Processor::of_speed(f64::from(1 + index % 4)));
    let scenario = Scenario::new(&graph, &processors.collect::<Result<Vec<_>, _>>()?)?;
    let floor = scenario.floor();
    let scenario = scenario
        .with_noise(0.3, 1)?
        .with_slowdown(3, 0.3 * floor, 4.0)?
        .with_loss(7, 0.6 * floor)?;
    let (report, time) = seconds(|| scenario.run(scenario.job()));
    eprintln!("  {}", report?);
    Ok(1e3 * time / TASKS as f64)
}
