//! Berlińska's Figure 2.2 and Table 2.3.

use loadplan::lab::{Family, OneRoundByDeadline};
use loadplan::plot::{LineChart, Series};
use loadplan::star::generate::UniformWorkers;
use loadplan::star::published::greedy_max_load;

use crate::{Options, Outcome, SEED, header, mean, objectives, row};

const NAMES: [&str; 3] = ["single worker", "greedy", "max_load"];

pub fn run(options: &Options) -> Outcome {
    let columns = [
        "deadline",
        "2.5: mean, worst",
        "2.6: mean, worst",
        "max_load: mean, worst",
        "workers of 2.6: mean, most",
    ];
    header("Figure 2.2: load over the thesis's bound, on slow links", &columns);
    let mut curves = [const { Vec::new() }; 3];
    for deadline in [1.0, 10.0, 100.0, 1_000.0, 10_000.0] {
        let means = qualities(options, UniformWorkers::slow_links(), deadline, 100)?;
        curves.iter_mut().zip(means).for_each(|(curve, mean)| curve.push((deadline, mean)));
    }
    let chart = LineChart::new().with_title("Figure 2.2b: 100 workers on slow links").with_log_x();
    let chart = chart.with_x_label("deadline").with_y_label("mean load over the thesis's bound");
    let lines = NAMES.into_iter().zip(curves).map(|(name, curve)| Series::line(name, curve));
    options.save(lines.fold(chart, LineChart::with_series), "figure-2-2.svg")?;

    header("Table 2.3: the same on fast links", &columns);
    qualities(options, UniformWorkers::fast_links(), 10_000.0, 40).map(drop)
}

/// Prints a row, and returns its means.
fn qualities(
    options: &Options,
    ranges: UniformWorkers,
    deadline: f64,
    count: usize,
) -> Outcome<[f64; 3]> {
    let family: Family<_> = OneRoundByDeadline::uniform(ranges, 100, deadline);
    let report = options.compare(&family, &NAMES, count)?;
    let (mut bounds, mut used) = (Vec::new(), Vec::new());
    for index in 0..report.summaries()[0].runs() {
        let problem = family.instance(SEED, index)?;
        let alone = problem.workers().iter().map(|worker| {
            (deadline - worker.startup()) / (worker.compute_rate() + worker.transfer_rate())
        });
        bounds.push(alone.sum::<f64>());
        used.push(greedy_max_load(problem.workers(), deadline)?.workers_used() as f64);
    }
    let shares = NAMES.map(|name| {
        Vec::from_iter(
            objectives(&report, name).iter().zip(&bounds).map(|(load, bound)| load / bound),
        )
    });
    let cells = shares.iter().map(|ratios| {
        format!("{:.3}, {:.3}", mean(ratios.clone()), ratios.iter().copied().fold(1.0, f64::min))
    });
    row(
        deadline,
        cells.chain([format!(
            "{:.1}, {}",
            mean(used.clone()),
            used.iter().copied().fold(0.0, f64::max)
        )]),
    );
    Ok(shares.map(mean))
}
