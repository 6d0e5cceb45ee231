//! The row `lab.overhead`.

use loadplan::dvfs::generate::{Generator, Shape};
use loadplan::dvfs::{self, check_makespan};
use loadplan::lab::{Experiment, Makespan, Record, Scheduler};

use crate::timing::{median, seconds};
use crate::{Measure, Outcome, Target, ensure};

pub(crate) const MEASURES: &[Measure] = &[("lab.overhead", Target::AtMost(2.0), overhead)];

const GRAPHS: usize = 1_000;
const ROUNDS: usize = 5;

/// An experiment on default settings, over a loop that makes, schedules and checks as many graphs
/// without the lab. The lab derives its own seeds, so the graphs are alike but not the same.
fn overhead() -> Outcome<f64> {
    let generator = Generator::new(Shape::Layered, 100).with_processors(8);
    let rules = [dvfs::Scheduler::Heft, dvfs::Scheduler::Cpop, dvfs::Scheduler::Etf];
    let by_hand = || -> Outcome<f64> {
        let mut total = 0.0;
        for seed in 0..GRAPHS as u64 {
            let costs = generator.generate(seed)?;
            for rule in rules {
                let schedule = rule.map_costs(&costs)?.schedule();
                total += check_makespan(costs.graph(), costs.processors(), schedule, 0.0)?;
            }
        }
        Ok(total)
    };
    let in_lab = || -> Outcome<f64> {
        let mut experiment = Experiment::new(Makespan::drawn(generator)).with_count(GRAPHS);
        for rule in rules {
            experiment = experiment.with_scheduler(Scheduler::built_in(&rule.to_string())?);
        }
        Ok(experiment.run()?.records().iter().filter_map(Record::objective).sum())
    };
    // The two take turns, so that a change in the machine's speed affects them alike.
    let mut ratios = Vec::new();
    for _ in 0..ROUNDS {
        let ((by_hand, loop_seconds), (in_lab, lab_seconds)) = (seconds(by_hand), seconds(in_lab));
        let (by_hand, in_lab) = (by_hand?, in_lab?);
        ensure((in_lab / by_hand - 1.0).abs() < 0.05, || {
            format!("the makespans sum to {in_lab} in the lab, and to {by_hand} in the loop")
        })?;
        eprintln!("  the lab takes {lab_seconds:.3} s, and the loop {loop_seconds:.3} s");
        ratios.push(lab_seconds / loop_seconds);
    }
    Ok(median(ratios))
}
