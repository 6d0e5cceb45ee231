//! The `perfmodel.*` rows for people with few runs, on `configurations` in the data folder.

use std::collections::BTreeMap;

use loadplan::perfmodel::{Configuration, Runs, Search, SearchConstants, TrialResult, fit};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;
use serde::Deserialize;

use crate::timing::{mean, median};
use crate::{Measure, Outcome, Target, data};

pub(crate) const MEASURES: &[Measure] = &[
    ("perfmodel.three_runs_error", Target::AtMost(0.30), || Ok(from_three_runs()?.0)),
    ("perfmodel.three_runs_width", Target::AtMost(5.0), || Ok(from_three_runs()?.1)),
    ("perfmodel.trials", Target::AtMost(10.0), || Ok(mean(&trials()?))),
    ("perfmodel.worst_trials", Target::AtMost(20.0), || {
        Ok(trials()?.into_iter().fold(0.0, f64::max))
    }),
];

/// The seconds at which Scout's authors stopped a run.
const TIME_LIMIT: f64 = 7_200.0;

#[derive(Deserialize)]
struct Run {
    job: String,
    family: String,
    cores: f64,
    memory_gib: f64,
    machines: f64,
    price_per_hour: f64,
    seconds: f64,
    completed: bool,
}

impl Run {
    fn configuration(&self) -> Configuration {
        [("machines", self.machines), ("cores", self.cores), ("memory_gib", self.memory_gib)]
            .into_iter()
            .collect()
    }

    fn cost(&self, seconds: f64) -> f64 {
        self.machines * self.price_per_hour * seconds / 3_600.0
    }
}

fn jobs() -> Outcome<BTreeMap<String, Vec<Run>>> {
    let mut jobs = BTreeMap::<_, Vec<_>>::new();
    for run in csv::Reader::from_path(data("configurations/scout.csv")?)?.deserialize::<Run>() {
        let run = run?;
        jobs.entry(run.job.clone()).or_default().push(run);
    }
    Ok(jobs)
}

/// The MAPE, and the median width of the 90% intervals.
fn from_three_runs() -> Outcome<(f64, f64)> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let (mut errors, mut widths, mut inside) = (Vec::new(), Vec::new(), Vec::new());
    for mut runs in jobs()?.into_values() {
        runs.retain(|run| run.completed);
        for _ in 0..50 {
            runs.shuffle(&mut rng);
            let model = fit(&Runs::new(
                "seconds",
                runs[..3].iter().map(|run| (run.configuration(), run.seconds)),
            )?)?;
            let mut own = Vec::new();
            for run in &runs[3..] {
                let prediction = model.predict(&run.configuration())?;
                let interval = prediction.interval(0.9)?;
                own.push((prediction.value() / run.seconds - 1.0).abs());
                widths.push(interval.end() / interval.start());
                inside.push(f64::from(interval.contains(&run.seconds)));
            }
            errors.push(mean(&own));
        }
    }
    eprintln!("  the 90% intervals hold {:.1}%", 100.0 * mean(&inside));
    Ok((mean(&errors), if mean(&inside) < 0.8 { f64::INFINITY } else { median(widths) }))
}

/// Each job's mean trials. The jobs of a family get the constants that do best on the other families.
fn trials() -> Outcome<Vec<f64>> {
    let jobs = jobs()?;
    let choice = |bits: usize| {
        let pick = |bit: usize, options: [f64; 2]| options[bits >> bit & 1];
        SearchConstants {
            relevance: pick(0, [0.25, 1.0]),
            variance: pick(1, [0.09, 0.36]),
            ceiling: pick(2, [1.2, 2.0]),
        }
    };
    let mut table = Vec::new();
    for constants in (0..8).map(choice) {
        let by_job = jobs.values().map(|runs| {
            Ok(mean(&replay(runs, constants)?.iter().map(|end| end.0).collect::<Vec<_>>()))
        });
        let by_job = by_job.collect::<Outcome<Vec<f64>>>()?;
        eprintln!("  {constants:?}: {:.1}, from {by_job:.0?}", mean(&by_job));
        table.push(by_job);
    }
    let families = Vec::from_iter(jobs.values().map(|runs| &runs[0].family));
    let mut held_out = Vec::new();
    for (job, name) in jobs.keys().enumerate() {
        let on_others = |by_job: &[f64]| -> f64 {
            by_job
                .iter()
                .zip(&families)
                .filter(|pair| *pair.1 != families[job])
                .map(|pair| pair.0)
                .sum()
        };
        let best = table
            .iter()
            .min_by(|a, b| on_others(a).total_cmp(&on_others(b)))
            .ok_or("no constants")?;
        eprintln!("  {name}: {:.1}", best[job]);
        held_out.push(best[job]);
    }
    let ends = jobs
        .values()
        .map(|runs| replay(runs, SearchConstants::default()))
        .collect::<Outcome<Vec<_>>>()?
        .concat();
    let (counts, excess): (Vec<_>, Vec<_>) = ends.into_iter().map(|end| end.1).unzip();
    eprintln!(
        "  with the shipped constants, it ends by itself after {:.1} trials, {:.1}% above the cheapest",
        mean(&counts),
        100.0 * mean(&excess)
    );
    Ok(held_out)
}

/// For each of 20 seeds: the trials until one is within 5% of the cheapest; and the trials and the excess cost when the
/// search would end by itself.
fn replay(runs: &[Run], constants: SearchConstants) -> Outcome<Vec<(f64, (f64, f64))>> {
    let completed = runs.iter().filter(|run| run.completed);
    let least = completed.map(|run| run.cost(run.seconds)).fold(f64::MAX, f64::min);
    let fresh = Search::new(runs.iter().map(|run| (run.configuration(), run.cost(3_600.0))))?;
    let with_seed = |seed| {
        let mut search = fresh.clone().with_constants(constants).with_seed(seed);
        let (mut found, mut ended) = (None, None);
        while let Some(trial) = search.ask().filter(|_| found.is_none() || ended.is_none()) {
            let (run, count) = (&runs[trial.index()], search.results().len() as f64);
            let best = search.best().filter(|_| !trial.is_worthwhile());
            ended = ended.or(best.map(|best| (count, best.cost / least - 1.0)));
            let result = match trial.stop_after() {
                Some(limit) if run.seconds > limit => TrialResult::Stopped(limit),
                _ if run.completed => TrialResult::Completed(run.seconds),
                _ if run.seconds >= TIME_LIMIT => TrialResult::Stopped(run.seconds),
                _ => TrialResult::Failed,
            };
            search.tell(trial.index(), result)?;
            found = found
                .or(search.best().filter(|best| best.cost <= 1.05 * least).map(|_| count + 1.0));
        }
        let found = found.ok_or("the search never came near the cheapest")?;
        Ok((found, ended.unwrap_or((runs.len() as f64, 0.0))))
    };
    (1..=20).map(with_seed).collect()
}
