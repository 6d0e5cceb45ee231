//! Reads and plans whatever files the folder named by `LOADPLAN_DATA` holds, and compares them with
//! the `expected.csv` beside them. Run with `cargo test --test real_data -- --ignored`.

mod dvfs_files;
mod dvfs_plans;
mod from_the_field;
mod perfmodel_runs;
mod perfmodel_traces;
mod spark;
mod star;
mod timings;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

fn data_folder() -> PathBuf {
    let named = std::env::var_os("LOADPLAN_DATA").expect("set LOADPLAN_DATA to the data folder");
    // Cargo runs tests in the crate's folder, but people name paths from the workspace's.
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(named);
    assert!(folder.is_dir(), "LOADPLAN_DATA names {folder:?}, which is not a folder");
    folder
}

/// The files in `folder` with one of these endings, by name. There must be at least one.
fn files_in(folder: &Path, endings: &[&str]) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap_or_else(|error| panic!("{folder:?}: {error}"));
    let mut files: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|path| {
        path.extension().is_some_and(|ending| endings.iter().any(|wanted| ending == *wanted))
            && !path.ends_with("expected.csv")
    });
    files.sort();
    assert!(!files.is_empty(), "{folder:?} has no file that ends in {endings:?}");
    files
}

/// The row of `folder/expected.csv` for `file`.
struct Expected(HashMap<String, String>);

impl Expected {
    fn of(folder: &Path, file: &Path) -> Self {
        let mut reader = csv::Reader::from_path(folder.join("expected.csv")).unwrap();
        let mut rows = reader.deserialize::<HashMap<String, String>>().map(Result::unwrap);
        let row = rows.find(|row| folder.join(&row["file"]) == file);
        Self(row.unwrap_or_else(|| panic!("expected.csv has no row for {file:?}")))
    }

    #[track_caller]
    fn assert_close(&self, column: &str, found: f64) {
        let expected: f64 = self.0[column].parse().unwrap();
        assert!(
            (found - expected).abs() <= 1e-6 * expected.abs(),
            "{column}: {found} is not {expected}"
        );
    }
}
