use std::collections::HashMap;

use loadplan::io::{RunTable, read_runs};
use loadplan::perfmodel::published::Polynomial;
use loadplan::perfmodel::{Configuration, Ernest, Error, GaussianProcess, Model, Runs, fit};

use crate::{Expected, data_folder, files_in};

/// Prints each model's MAPE in percent over some splits. The default must beat the cubic.
fn compare(title: &str, ernest: &Ernest, splits: &[(Runs, Runs)]) {
    let score = |fit: &dyn Fn(&Runs) -> Result<Model, Error>| {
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
    };
    let (cubic, ernest) =
        (score(&|runs| Polynomial::default().fit(runs)).0, score(&|runs| ernest.fit(runs)).0);
    let (process, (default, inside)) =
        (score(&|runs| GaussianProcess::default().fit(runs)).0, score(&fit));
    println!(
        "{title}: cubic {cubic:.1}, Ernest {ernest:.1}, process {process:.1}, default {default:.1} with {inside:.0}% inside"
    );
    assert!(default < cubic, "{title}");
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn every_table_of_runs_is_fitted() {
    let folder = data_folder().join("runtimes");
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
            let (model, name) = (fit(&runs).unwrap(), file.file_name().unwrap().display());
            println!("{name}: {model}");
            assert!(model.cross_validation().mape().unwrap() < 0.5);
            if runs.configurations().len() >= 10 {
                let ernest = size.into_iter().fold(Ernest::new(machines), Ernest::with_size);
                compare(
                    &format!("{name}, 5 folds"),
                    &ernest,
                    &Vec::from_iter(runs.folds(5).unwrap()),
                );
                let limit = if set == "bell" { 32.0 } else { 8.0 };
                let [few, many] = [true, false]
                    .map(|side| runs.filter(|own| (count(own) <= limit) == side).unwrap());
                compare(&format!("{name}, beyond {limit}"), &ernest, &[(few, many)]);
            }
        }
    }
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
