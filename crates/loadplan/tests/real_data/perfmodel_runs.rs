use std::collections::HashMap;

use loadplan::io::{RunTable, read_runs};
use loadplan::perfmodel::published::Polynomial;
use loadplan::perfmodel::{Configuration, Ernest, Error, GaussianProcess, Model, Runs, fit};

use crate::{Expected, data_folder, files_in};

/// In percent: the MAPE of the cubic, of Ernest's model and of the Gaussian process, and the runs
/// within the default's 90% interval.
type Figures = [f64; 4];

/// The table of `docs/prediction.md`, inside the trained range and outside it. Outside, SciPy's
/// `nnls` gives the same for Ernest's model, and NumPy's `lstsq` for the cubic, except on C3O's
/// k-means, whose runs do not fix its weights.
const DOCUMENTED: [(&str, Figures, Figures); 6] = [
    ("c3o/grep.tsv", [15.0, 39.0, 2.9, 90.0], [140.0, 60.0, 5.7, 82.0]),
    ("c3o/kmeans.tsv", [98.0, 65.0, 9.7, 90.0], [1841.0, 61.0, 8.6, 100.0]),
    ("c3o/sort.tsv", [18.0, 25.0, 4.7, 90.0], [316.0, 22.0, 9.4, 89.0]),
    ("bell/grep.spark.csv", [16.0, 10.0, 4.0, 99.0], [976.0, 28.0, 7.9, 100.0]),
    ("bell/kmeans.flink.csv", [33.0, 3.6, 2.5, 97.0], [2147.0, 6.2, 3.3, 71.0]),
    ("bell/wordcount.flink.csv", [43.0, 2.9, 2.1, 99.0], [3010.0, 6.2, 5.1, 65.0]),
];

/// In percent: the MAPE on the held-out runs, and how many are within the 90% interval.
fn score(fit: impl Fn(&Runs) -> Result<Model, Error>, splits: &[(Runs, Runs)]) -> (f64, f64) {
    let (mut error, mut inside, mut count) = (0.0, 0.0, 0.0);
    for (training, held) in splits {
        let model = fit(training).unwrap();
        for (configuration, measured) in held.iter() {
            let prediction = model.predict(&configuration).unwrap();
            error += (prediction.value() / measured - 1.0).abs();
            inside += f64::from(prediction.interval(0.9).unwrap().contains(&measured));
            count += 1.0;
        }
    }
    (100.0 * error / count, 100.0 * inside / count)
}

/// Prints each model's figures over some splits. They must round to the documented ones.
fn compare(title: &str, ernest: &Ernest, splits: &[(Runs, Runs)], documented: Figures) {
    let cubic = score(|runs| Polynomial::default().fit(runs), splits).0;
    let ernest = score(|runs| ernest.fit(runs), splits).0;
    let process = score(|runs| GaussianProcess::default().fit(runs), splits).0;
    let (default, inside) = score(fit, splits);
    println!(
        "{title}: cubic {cubic:.1}, Ernest {ernest:.1}, process {process:.1}, default {default:.1} with {inside:.0}% inside"
    );
    let pairs = [cubic, ernest, process, inside].into_iter().zip(documented);
    for (found, expected) in pairs.chain([(default, documented[2])]) {
        let last_digit = if expected < 10.0 { 0.1 } else { 1.0 };
        assert!((found - expected).abs() <= 0.6 * last_digit, "{title}: {found} is not {expected}");
    }
}

/// The error that a model states must be that of fitting its method anew without each fold.
fn assert_states_its_error(title: &str, model: &Model) {
    let configurations = model.runs().configurations().len();
    let folds = if configurations <= 25 { configurations } else { 5 };
    let splits = Vec::from_iter(model.runs().folds(folds).unwrap());
    let measured = score(|runs| model.method().fit(runs), &splits).0;
    let stated = 100.0 * model.cross_validation().mape().unwrap();
    println!("{title}: {model}; refitted {measured:.3}%");
    // A new fit scales the parameters by the range of its fold, so the two are not equal.
    assert!((stated / measured - 1.0).abs() < 0.15, "{title}: {stated} is not {measured}");
    assert!(stated < 12.0, "{title}: {stated}");
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn every_table_of_runs_is_fitted() {
    let folder = data_folder().join("runtimes");
    let mut documented =
        HashMap::from(DOCUMENTED.map(|(name, inside, outside)| (name, (inside, outside))));
    for (set, machines, size) in [
        ("c3o", "instance_count", Some("data_size_MB")),
        ("bell", "Nodes", None),
        ("ernest", "Cores", Some("Input Fraction")),
    ] {
        for file in files_in(&folder.join(set), &["csv", "tsv"]) {
            let (runs, expected) = (read_runs(&file).unwrap(), Expected::of(&folder, &file));
            let count = |configuration: &Configuration| configuration.number(machines).unwrap();
            let most = runs.configurations().iter().map(count).fold(0.0, f64::max);
            expected.assert_close("rows", runs.iter().len() as f64);
            expected.assert_close("configurations", runs.configurations().len() as f64);
            expected.assert_close("max_first_column", most);
            expected.assert_close(
                "mean_runtime",
                runs.iter().map(|run| run.1).sum::<f64>() / runs.iter().len() as f64,
            );
            let name = format!("{set}/{}", file.file_name().unwrap().display());
            assert_states_its_error(&name, &fit(&runs).unwrap());
            if let Some((inside, outside)) = documented.remove(name.as_str()) {
                let ernest = size.into_iter().fold(Ernest::new(machines), Ernest::with_size);
                let folds = Vec::from_iter(runs.folds(5).unwrap());
                compare(&format!("{name}, 5 folds"), &ernest, &folds, inside);
                let limit = if set == "bell" { 32.0 } else { 8.0 };
                let [few, many] = [true, false]
                    .map(|side| runs.filter(|run| (count(run) <= limit) == side).unwrap());
                compare(&format!("{name}, beyond {limit}"), &ernest, &[(few, many)], outside);
            }
        }
    }
    assert!(documented.is_empty(), "the folder lacks {:?}", documented.keys());
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn coefficients_agree_with_nist() {
    let folder = data_folder().join("runtimes/nist");
    let mut certified: HashMap<String, Vec<(String, f64)>> = HashMap::new();
    for row in csv::Reader::from_path(folder.join("certified.csv")).unwrap().deserialize() {
        let (dataset, _, term, estimate, _): (String, String, String, f64, f64) = row.unwrap();
        certified.entry(dataset).or_default().push((term, estimate));
    }
    assert!(!certified.is_empty());
    for (dataset, terms) in certified {
        let runs = RunTable::default()
            .with_target("y")
            .read(folder.join(format!("{dataset}.csv")))
            .unwrap();
        let has_intercept = terms[0].0 == "1";
        let polynomial = Polynomial::of_degree(
            (terms.len() - usize::from(has_intercept)) / runs.parameters().len(),
        );
        let polynomial = if has_intercept { polynomial } else { polynomial.without_intercept() };
        let found: HashMap<_, _> =
            polynomial.fit(&runs).unwrap().coefficients().into_iter().collect();
        let worst = terms
            .iter()
            .map(|(term, estimate)| (found[term] / estimate - 1.0).abs())
            .fold(0.0, f64::max);
        println!("{dataset}: off by {worst:.1e} at most");
        assert!(worst < 1e-8, "{dataset}: {found:?}");
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn intervals_hold_most_runs_below_the_smallest_cluster() {
    for job in ["grep", "kmeans", "sort"] {
        let runs = read_runs(data_folder().join(format!("runtimes/c3o/{job}.tsv"))).unwrap();
        let [many, two] = [true, false].map(|side| {
            runs.filter(|run| (run.number("instance_count").unwrap() >= 4.0) == side).unwrap()
        });
        let (error, inside) = score(fit, &[(many, two)]);
        println!("{job} on 2 machines: off by {error:.0}%, with {inside:.0}% inside");
        assert!(inside > 50.0, "{job}");
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn a_cluster_with_stale_totals_is_flagged() {
    let model = fit(&read_runs(data_folder().join("runtimes/c3o/sort.tsv")).unwrap()).unwrap();
    for run in model.runs().configurations() {
        assert!(model.predict(&run).unwrap().parameters_at_odds().is_empty());
        let stale = run.clone().with("instance_count", run.number("instance_count").unwrap() / 2.0);
        assert!(model.predict(&stale).unwrap().parameters_at_odds().contains(&"slots".into()));
    }
}
