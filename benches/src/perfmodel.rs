//! The `perfmodel.*` rows.

use loadplan::io::read_runs;
use loadplan::perfmodel::generate::random_walk;
use loadplan::perfmodel::{Dtw, fit};

use crate::timing::{mean, median_seconds, seconds};
use crate::{Measure, Outcome, Target, ensure, ensure_close, peer};

pub(crate) const MEASURES: &[Measure] = &[
    ("perfmodel.dtw_speedup", Target::AtLeast(5.0), dtw_speedup),
    ("perfmodel.search_speedup", Target::AtLeast(10.0), search_speedup),
    ("perfmodel.c3o_error", Target::AtMost(0.05), || Ok(held_out()?.0)),
    ("perfmodel.coverage", Target::Between(0.85, 0.97), || Ok(held_out()?.1)),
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
