use std::collections::HashMap;

use loadplan::io::{RunTable, read_runs};
use loadplan::perfmodel::published::Polynomial;
use loadplan::perfmodel::{
    Configuration, Ernest, Error, GaussianProcess, Model, Runs, fit, fit_among,
};

use crate::{Expected, data_folder, files_in};

/// A table of runs whose first column counts the machines.
struct Table {
    name: String,
    runs: Runs,
    machines: String,
    expected: Expected,
}

impl Table {
    /// Those in every folder of `runtimes` that has no `expected.csv` of its own.
    fn all() -> Vec<Self> {
        let root = data_folder().join("runtimes");
        let mut folders =
            Vec::from_iter(root.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        folders.retain(|folder| folder.is_dir() && !folder.join("expected.csv").exists());
        folders.sort();
        assert!(!folders.is_empty(), "{root:?} has no folder of runs");
        let table = |file: std::path::PathBuf| {
            let text = std::fs::read_to_string(&file).unwrap();
            Self {
                name: file.strip_prefix(&root).unwrap().display().to_string(),
                runs: read_runs(&file).unwrap(),
                machines: text.trim_start_matches('#').split([',', '\t']).next().unwrap().into(),
                expected: Expected::of(&root, &file),
            }
        };
        folders.iter().flat_map(|folder| files_in(folder, &["csv", "tsv"])).map(table).collect()
    }

    fn machines_of(&self, configuration: &Configuration) -> f64 {
        configuration.number(&self.machines).unwrap()
    }

    fn fewest_and_most_machines(&self) -> (f64, f64) {
        let counts = self.runs.iter().map(|run| self.machines_of(&run.0));
        counts.fold((f64::MAX, 0.0), |(fewest, most), count| (count.min(fewest), count.max(most)))
    }

    /// The runs whose number of machines passes a test, and the others.
    fn split(&self, is_first: impl Fn(f64) -> bool) -> (Runs, Runs) {
        let side =
            |wanted| self.runs.filter(|run| is_first(self.machines_of(run)) == wanted).unwrap();
        (side(true), side(false))
    }

    /// Whether a part of it is enough to fit every model.
    fn is_large(&self) -> bool {
        self.runs.configurations().len() >= 10
    }
}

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

/// Prints a row of the table in `docs/prediction.md`. The default must be about as good as the best of the others. Returns the
/// percentage of runs inside its intervals.
fn compare(table: &Table, range: &str, splits: &[(Runs, Runs)]) -> f64 {
    let first = &table.runs.configurations()[0];
    let sizes = table
        .runs
        .parameters()
        .filter(|&name| name != table.machines && first.number(name).is_some());
    let plain = Ernest::new(&table.machines);
    let kinds = [plain.clone()].into_iter().chain(sizes.map(|size| plain.clone().with_size(size)));
    let best_ernest = fit_among(&table.runs, kinds).unwrap();

    let cubic = score(|runs| Polynomial::default().fit(runs), splits).0;
    let ernest = score(|runs| best_ernest.method().fit(runs), splits).0;
    let process = score(|runs| GaussianProcess::default().fit(runs), splits).0;
    let (default, inside) = score(fit, splits);
    let name = &table.name;
    println!(
        "{name}, {range}: cubic {cubic:.1}, Ernest {ernest:.1}, process {process:.1}, default {default:.1} with {inside:.0}% inside"
    );
    assert!(default <= 1.0 + 1.5 * cubic.min(ernest).min(process), "{name}, {range}");
    inside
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
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn every_table_of_runs_is_fitted() {
    for table in Table::all() {
        let (Table { name, runs, expected, .. }, most) =
            (&table, table.fewest_and_most_machines().1);
        let rows = runs.iter().len() as f64;
        expected.assert_close("rows", rows);
        expected.assert_close("configurations", runs.configurations().len() as f64);
        expected.assert_close("max_first_column", most);
        expected.assert_close("mean_runtime", runs.iter().map(|run| run.1).sum::<f64>() / rows);
        assert_states_its_error(name, &fit(runs).unwrap());
        if table.is_large() {
            assert!(
                compare(&table, "inside", &Vec::from_iter(runs.folds(5).unwrap())) > 80.0,
                "{name}"
            );
            compare(&table, "outside", &[table.split(|machines| 3.0 * machines <= 2.0 * most)]);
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

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn intervals_hold_most_runs_below_the_smallest_cluster() {
    for table in Table::all().iter().filter(|table| table.is_large()) {
        let fewest = table.fewest_and_most_machines().0;
        let (error, inside) = score(fit, &[table.split(|machines| machines > fewest)]);
        println!(
            "{} on {fewest} machines: off by {error:.0}%, with {inside:.0}% inside",
            table.name
        );
        assert!(inside > 50.0, "{}", table.name);
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn a_changed_cluster_is_flagged_if_it_has_totals_that_go_stale() {
    for table in Table::all() {
        let (model, all) = (fit(&table.runs).unwrap(), table.runs.configurations());
        let is_total = |name: &str| {
            let ratios = all.iter().map(|run| Some(run.number(name)? / table.machines_of(run)));
            let mut ratios: Vec<_> = ratios.flatten().collect();
            ratios.sort_by(f64::total_cmp);
            ratios.dedup();
            // A total has one ratio for each type of machine, and there are few types.
            name != table.machines && (1..=3).contains(&ratios.len()) && table.is_large()
        };
        let has_totals = table.runs.parameters().any(is_total);
        for run in &all {
            assert!(!model.predict(run).unwrap().is_outside_range(), "{run}");
            let changed = run.clone().with(&table.machines, table.machines_of(run) / 3.0);
            let at_odds =
                model.predict(&changed).unwrap().parameters_at_odds().contains(&table.machines);
            assert!(at_odds || !has_totals, "{changed}");
        }
    }
}

#[test]
#[ignore = "needs LOADPLAN_DATA"]
fn the_cheapest_cluster_is_one_that_completed() {
    use loadplan::perfmodel::{Configuration, Deadline, TrialResult};

    for file in crate::files_in(&data_folder().join("configurations"), &["csv"]) {
        let table = RunTable::default().with_target("seconds");
        let all =
            table.with_parameters(["job", "machines", "cores", "memory_gib"]).read(file).unwrap();
        let clusters = all.configurations();
        let jobs = std::collections::BTreeSet::from_iter(
            clusters.iter().map(|cluster| cluster.category("job")),
        );
        for job in jobs {
            let runs = all.filter(|cluster| cluster.category("job") == job).unwrap();
            let cores = |cluster: &Configuration| {
                cluster.number("machines").unwrap() * cluster.number("cores").unwrap()
            };
            let (candidates, results): (Vec<_>, Vec<_>) = runs.results().unzip();
            let model = loadplan::perfmodel::fit(&runs).unwrap();
            let choice = model
                .cheapest(candidates, Deadline::new(1e5), |cluster, _| cores(cluster))
                .unwrap();
            assert!(matches!(results[choice.index()], TrialResult::Completed(_)), "{choice}");
        }
    }
}
