//! Berlińska's comparison of heuristics in section 3.6, Figure 3.15.

use loadplan::lab::ManyRounds;
use loadplan::memory::published::{Heuristic, lower_bound};

use crate::{Options, Outcome, SEED, header, mean, row};

pub fn run(options: &Options) -> Outcome {
    let heuristics = Heuristic::all()
        .filter(|heuristic| !matches!(heuristic, Heuristic::BrLp(3..)))
        .map(|heuristic| heuristic.to_string());
    let names: Vec<_> =
        ["min_makespan".into(), "GA".into()].into_iter().chain(heuristics).collect();
    let mut rows = vec![Vec::new(); names.len()];
    for (load, count) in [(2.0, 60), (50.0, 20)] {
        let family = ManyRounds::thesis(Some(load));
        let report = options.compare(&family, &names, count)?;
        let bound = |index| {
            let problem = family.instance(SEED, index)?;
            Ok(lower_bound(problem.workers(), load)?)
        };
        let bounds = (0..report.summaries()[0].runs()).map(bound).collect::<Outcome<Vec<_>>>()?;
        for (name, row) in names.iter().zip(&mut rows) {
            let records = report.records().iter().filter(|record| record.scheduler() == name);
            let ratios =
                records.filter_map(|record| Some(record.objective()? / bounds[record.index()]));
            let proven =
                report.summary(name).and_then(|summary| summary.from_bound()).ok_or("no bound")?;
            row.extend([format!("{:.2}", mean(ratios)), format!("{:.2}", 1.0 + proven.mean())]);
        }
        let chart = report.quality_chart().with_title(format!("Figure 3.15: a load of {load}"));
        options.save(chart, &format!("figure-3-15-load-{load}.svg"))?;
    }
    header(
        "Section 3.6: mean makespan over a bound",
        &["", "V = 2: (3.23)", "ours", "V = 50: (3.23)", "ours"],
    );
    names.iter().zip(rows).for_each(|(name, cells)| row(name, cells));
    Ok(())
}
