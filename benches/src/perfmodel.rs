//! The `perfmodel.*` rows.

use loadplan::io::read_runs;
use loadplan::perfmodel::generate::random_walk;
use loadplan::perfmodel::{Configuration, Dtw, Runs, fit};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::timing::{mean, median, median_seconds, seconds};
use crate::{Measure, Outcome, Target, ensure, ensure_close, peer};

pub(crate) const MEASURES: &[Measure] = &[
    ("perfmodel.dtw_speedup", Target::AtLeast(5.0), dtw_speedup),
    ("perfmodel.search_speedup", Target::AtLeast(50.0), search_speedup),
    ("perfmodel.c3o_error", Target::AtMost(0.06), || Ok(held_out()?.0)),
    ("perfmodel.coverage", Target::Between(0.85, 0.97), || Ok(held_out()?.1)),
    ("perfmodel.fit_speedup", Target::AtLeast(10.0), fit_speedup),
];

/// The random walks from seed 1 on.
pub fn walks(count: u64, points: usize) -> Vec<Vec<f64>> {
    (1..=count).map(|seed| random_walk(seed).take(points).collect()).collect()
}

/// The seconds, the nearest of the others to the first series, and its distance.
fn dtaidistance(series: &[Vec<f64>], radius: &str) -> Outcome<(f64, usize, f64)> {
    let line =
        |series: &Vec<f64>| series.iter().map(f64::to_string).collect::<Vec<_>>().join(" ") + "\n";
    let input: String = series.iter().map(line).collect();
    let answer = peer::run("dtaidistance", include_str!("../peers/warping.py"), radius, &input)?;
    match answer.split_whitespace().collect::<Vec<_>>()[..] {
        [seconds, index, distance] => Ok((seconds.parse()?, index.parse()?, distance.parse()?)),
        _ => Err(format!("unexpected answer from dtaidistance: {answer}").into()),
    }
}

fn dtw_speedup() -> Outcome<f64> {
    let pair = walks(2, 1_000);
    let (in_c, _, by_c) = dtaidistance(&pair, "none")?;
    let (by_augurs, in_augurs) =
        median_seconds(|| augurs_dtw::Dtw::euclidean().distance(&pair[0], &pair[1]));
    let (ours, time) = median_seconds(|| Dtw::default().distance(&pair[0], &pair[1]));
    ensure_close(ours.clone()?, by_c).and(ensure_close(ours?, by_augurs))?;
    eprintln!(
        "  dtaidistance {:.3} ms, augurs-dtw {:.3} ms, ours {:.3} ms",
        in_c * 1e3,
        in_augurs * 1e3,
        time * 1e3
    );
    Ok(in_c.min(in_augurs) / time)
}

fn search_speedup() -> Outcome<f64> {
    let (mut all, mut totals) = (walks(1_001, 500), (0.0, 0.0));
    for query in 0..5 {
        all.swap(0, query);
        let (theirs, index, distance) = dtaidistance(&all, "50")?;
        let (found, time) =
            median_seconds(|| Dtw::default().with_band(50).nearest(&all[0], &all[1..]));
        let found = found?;
        ensure(found.index() == index, || format!("{found:?} is not series {index}"))?;
        ensure_close(found.distance(), distance)?;
        eprintln!("  dtaidistance {:.0} ms, ours {:.2} ms", theirs * 1e3, time * 1e3);
        totals = (totals.0 + theirs, totals.1 + time);
    }
    Ok(totals.0 / totals.1)
}

/// The MAPE averaged over the jobs, and the share of all runs inside the 90% interval.
fn held_out() -> Outcome<(f64, f64)> {
    let files = std::fs::read_dir(crate::data("runtimes/c3o")?)?.map(|entry| Ok(entry?.path()));
    let mut files = files.collect::<Outcome<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|ending| ending == "tsv"));
    files.sort();
    ensure(!files.is_empty(), || "runtimes/c3o has no job".into())?;
    let (mut by_job, mut inside) = (Vec::new(), Vec::new());
    for file in files {
        let (mut errors, mut times, first) = (Vec::new(), Vec::new(), inside.len());
        for (training, held) in read_runs(&file)?.folds(5)? {
            let (model, time) = seconds(|| fit(&training));
            let model = model?;
            times.push(time);
            for (configuration, measured) in held.iter() {
                let prediction = model.predict(&configuration)?;
                errors.push((prediction.value() / measured - 1.0).abs());
                inside.push(f64::from(prediction.interval(0.9)?.contains(&measured)));
            }
        }
        let (name, error, share) =
            (file.file_name().unwrap_or_default(), mean(&errors), mean(&inside[first..]));
        eprintln!(
            "  {name:?}: MAPE {error:.4}, coverage {share:.3}, {:.2} s for a fit",
            mean(&times)
        );
        by_job.push(error);
    }
    Ok((mean(&by_job), mean(&inside)))
}

/// Runs of a job that slows down where its input does not fit in memory, with 5% of noise.
pub(crate) fn made_up_runs(count: usize, seed: u64) -> Outcome<Runs> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let run = |_| {
        let [machines, memory, gigabytes, iterations] = [(2, 32), (4, 64), (10, 500), (1, 20)]
            .map(|(least, most)| f64::from(rng.random_range(least..=most)));
        let spilled = (1.0 - machines * memory / gigabytes).max(0.0);
        let seconds = 30.0
            + 2.0 * machines
            + gigabytes / machines * (4.0 + iterations * (1.0 + 2.0 * spilled));
        let parameters = [
            ("machines", machines),
            ("memory", memory),
            ("gigabytes", gigabytes),
            ("iterations", iterations),
        ];
        (Configuration::from_iter(parameters), seconds * rng.random_range(0.95..1.05))
    };
    Ok(Runs::new("seconds", (0..count).map(run))?)
}

fn fit_speedup() -> Outcome<f64> {
    let ratio = |seed| -> Outcome<f64> {
        let (runs, mut lines) = (made_up_runs(200, seed)?, Vec::new());
        for (fold, (_, held)) in runs.folds(5)?.enumerate() {
            lines.extend(held.iter().map(|(configuration, seconds)| {
                let values =
                    Vec::from_iter(configuration.iter().map(|(_, value)| value.to_string()));
                format!("{fold} {} {seconds}\n", values.join(" "))
            }));
        }
        let answer =
            peer::run("scikit-learn", include_str!("../peers/gaussian.py"), "", &lines.concat())?;
        let (theirs, their_error) =
            answer.trim().split_once(' ').ok_or("scikit-learn gave no time")?;
        let (theirs, their_error): (f64, f64) = (theirs.parse()?, their_error.parse()?);
        let (model, ours) = median_seconds(|| fit(&runs));
        let error = model?.cross_validation().mape()?;
        eprintln!(
            "  scikit-learn {theirs:.2} s with a MAPE of {their_error:.4}; ours {ours:.3} s with {error:.4}"
        );
        Ok(if error > 1.1 * their_error { 0.0 } else { theirs / ours })
    };
    Ok(median((1..=5).map(ratio).collect::<Outcome<_>>()?))
}
