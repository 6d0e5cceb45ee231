//! From a new scheduler to the table and the figures of a paper, written into the current folder.

use loadplan::dvfs::generate::{Generator, Shape};
use loadplan::dvfs::{Mapping, PartialSchedule};
use loadplan::lab::{Experiment, Makespan, Outcome, Scheduler};
use loadplan::plot::{CM, POINT};

/// HEFT, which also counts how soon a task's children could be done after it.
fn lookahead(problem: &Makespan) -> Outcome<Mapping> {
    let (mut schedule, means) = (PartialSchedule::filling_gaps(problem), problem.mean_seconds());
    for task in problem.highest_first(&problem.upward_ranks())? {
        let mut after = vec![0.0_f64; problem.processors().len()];
        for edge in problem.children(task)? {
            let elsewhere = edge.mean_delay() + means[edge.child()];
            for (processor, after) in after.iter_mut().enumerate() {
                *after = after.max(problem.seconds(edge.child(), processor)?.min(elsewhere));
            }
        }
        let slot = schedule.best_slot_with(task, |processor| after[processor])?;
        schedule.place(task, slot.processor())?;
    }
    Ok(schedule.into_mapping()?)
}

fn main() -> Outcome<()> {
    let graphs = Generator::new(Shape::Layered, 100).with_processors(8).with_heterogeneity(1.0);
    let family =
        Makespan::sweep("CCR", [0.1, 0.3, 1.0, 3.0, 10.0], move |ccr| graphs.with_ccr(ccr));
    let rivals = ["HEFT", "PEFT", "CPOP", "ETF", "MinMin"].map(Scheduler::built_in);
    let report = Experiment::new(family)
        .with_scheduler(Scheduler::new("lookahead", lookahead))
        .with_schedulers(rivals.into_iter().collect::<Result<Vec<_>, _>>()?)
        .without_bound()
        .with_count(50)
        .run()?;

    let table = report.against_rest("lookahead")?.table();
    println!("{report}\n\n{table}");
    std::fs::write("comparison.tex", table.to_latex())?;
    report.save_csv("comparison.csv")?;

    let (width, font) = (8.0 * CM, 8.0 * POINT);
    report.quality_chart().with_width(width).with_font_size(font).save("quality.svg")?;
    report.sweep_chart().with_log_x().with_width(width).with_font_size(font).save("sweep.svg")?;
    report.pairwise_chart().with_width(width).with_font_size(font).save("pairs.svg")?;
    println!("\nwrote comparison.tex, comparison.csv, quality.svg, sweep.svg and pairs.svg");
    Ok(())
}
