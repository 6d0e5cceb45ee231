//! Rizvandi's Tables 3-3 and 4-1, and the saving against the number of processors.

use loadplan::dvfs::published::continuous_joules;
use loadplan::dvfs::{Edge, Mapping, Scheduler, Task, TaskGraph};
use loadplan::lab::{Family, GraphShape, Scaling};
use loadplan::plot::{LineChart, Series};

use crate::{Options, Outcome, SEED, header, mean, objectives, row};

const NAMES: [&str; 6] = ["RDVFS", "MMF", "MVFS", "MFS", "min_energy", "full speed"];

pub fn run(options: &Options) -> Outcome {
    header(
        "Tables 3-3 and 4-1: energy saved in percent",
        &[&["graphs"], &NAMES[..5], &["continuous"]].concat(),
    );
    let mut by_processors = Vec::new();
    for (name, family) in [
        ("random", Scaling::thesis(GraphShape::Random)),
        ("LU", Scaling::thesis(GraphShape::Lu)),
        ("Gauss-Jordan", Scaling::thesis(GraphShape::GaussJordan)),
        ("Gauss-Jordan, even", even(Scaling::thesis(GraphShape::GaussJordan))),
    ] {
        let report = options.compare(&family, &NAMES, 60)?;
        let full = objectives(&report, "full speed");
        let saved = |joules: Vec<f64>| {
            format!(
                "{:.1}",
                mean(joules.iter().zip(&full).map(|(used, full)| 100.0 * (1.0 - used / full)))
            )
        };
        let continuous = (0..full.len()).map(|index| {
            let problem = family.instance(SEED, index)?;
            Ok(continuous_joules(problem.mapping(), problem.deadline())?)
        });
        let continuous = saved(continuous.collect::<Outcome<_>>()?);
        row(
            name,
            NAMES[..5].iter().map(|name| saved(objectives(&report, name))).chain([continuous]),
        );
        for method in ["MVFS", "min_energy"] {
            let points = report.sweep(method, |record| {
                Some(100.0 * (1.0 - record.objective()? / full[record.index()]))
            });
            by_processors.push((format!("{name}, {method}"), points));
        }
    }

    header("Energy saved in percent, by processors", &["", "2", "4", "8", "16", "32"]);
    by_processors
        .iter()
        .for_each(|(name, points)| row(name, points.iter().map(|point| format!("{:.1}", point.1))));
    let chart = LineChart::new()
        .with_title("Figures 3-8 and 4-5")
        .with_x_label("processors")
        .with_y_label("energy saved in percent");
    let lines = by_processors.into_iter().take(4).map(|(name, points)| Series::line(name, points));
    options.save(lines.fold(chart, LineChart::with_series), "saving-by-processors.svg")
}

/// With equal tasks and no delays, which leaves no idle time between tasks, as in Figure 3-7.
fn even(uneven: Family<Scaling>) -> Family<Scaling> {
    let counts = [2.0, 4.0, 8.0, 16.0, 32.0];
    Family::sweep("processors", counts, move |count, seed| {
        let problem = uneven.instance(seed, counts.partition_point(|&other| other < count))?;
        let (graph, processors) = (problem.mapping().graph(), problem.mapping().processors());
        let edges = graph.edges().map(|edge| Edge::new(edge.parent(), edge.child()));
        let mapping: Mapping = Scheduler::List.map(
            &TaskGraph::new(vec![Task::new(7.5e6); graph.tasks().len()], edges)?,
            processors,
        )?;
        let deadline = mapping.makespan();
        Ok(Scaling::new(mapping, deadline)?)
    })
}
