//! From a new scheduler to the table and the figures of a paper, written into the current folder.

use loadplan::dvfs::generate::{Generator, Shape};
use loadplan::dvfs::{Mapping, PartialSchedule, Slot};
use loadplan::lab::{Experiment, Makespan, Outcome, Scheduler};
use loadplan::plot::{CM, POINT};

/// HEFT, but a task also pays for the time that it takes on a processor, which others then lack.
fn thrifty(problem: &Makespan) -> Outcome<Mapping> {
    let mut schedule = PartialSchedule::filling_gaps(problem);
    for task in problem.highest_first(&problem.upward_ranks())? {
        let cost = |slot: &Slot| slot.end() + (slot.end() - slot.start());
        let slots = schedule.slots(task)?;
        let slot = slots.min_by(|a, b| cost(a).total_cmp(&cost(b))).ok_or("no processor")?;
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
        .with_scheduler(Scheduler::new("thrifty", thrifty))
        .with_schedulers(rivals.into_iter().collect::<Result<Vec<_>, _>>()?)
        .without_bound()
        .with_count(50)
        .run()?;

    let table = report.against_rest("thrifty")?.table();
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
