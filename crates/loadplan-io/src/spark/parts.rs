//! The files of a log, which Spark and Databricks each roll over in their own way.

use std::path::{Path, PathBuf};

use crate::error::{Error, malformed};
use crate::file;

/// In lower case.
pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Whether Databricks has rolled this file over, as `eventlog-2024-02-13--19-00.gz`, so that the
/// log goes on in another file.
pub(super) fn is_dated(path: &Path) -> bool {
    let name = file_name(path);
    let date = name.strip_prefix("eventlog-").and_then(|rest| rest.split_once("--"));
    date.is_some_and(|(day, _)| day.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-'))
}

/// The files to read, in order.
pub(super) fn of(path: &Path) -> Result<Vec<PathBuf>, Error> {
    let parts = if path.is_dir() { in_folder(path)? } else { vec![path.to_owned()] };
    if parts.iter().any(|part| file_name(part).ends_with(".compact")) {
        return Err(malformed("the history server has compacted this log, which drops its tasks"));
    }
    if file_name(path).ends_with(".zip") && !path.is_dir() {
        return Err(malformed("this is a zip archive; unpack it, and give the log inside"));
    }
    Ok(parts)
}

fn in_folder(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let files = file::entries(folder, usize::MAX)?;
    let numbered = files.iter().filter_map(|file| {
        let number = file_name(file).strip_prefix("events_")?.split('_').next()?.parse().ok()?;
        Some((number, file.clone()))
    });
    let mut numbered: Vec<(usize, PathBuf)> = numbered.collect();
    if numbered.is_empty() {
        return of_databricks(&files);
    }
    numbered.sort();
    // Compaction removes the first parts, and has its own message.
    let is_compacted = numbered.iter().any(|(_, part)| file_name(part).ends_with(".compact"));
    for (expected, &(number, _)) in (1..).zip(&numbered).filter(|_| !is_compacted) {
        if number < expected {
            return Err(malformed(format!("part {number} is there twice; keep one")));
        } else if number > expected {
            return Err(malformed(format!("part {expected} is missing")));
        }
    }
    Ok(numbered.into_iter().map(|(_, part)| part).collect())
}

/// The dated files, whose names sort by time, and then the current file, `eventlog`.
fn of_databricks(sorted_files: &[PathBuf]) -> Result<Vec<PathBuf>, Error> {
    let stem = |file: &Path| file_name(file).split('.').next().unwrap_or_default().to_owned();
    let dated = sorted_files.iter().filter(|file| is_dated(file));
    let current = sorted_files.iter().filter(|file| stem(file) == "eventlog");
    let parts = Vec::from_iter(dated.chain(current).cloned());
    match parts.windows(2).find(|pair| stem(&pair[0]) == stem(&pair[1])) {
        Some(pair) => Err(malformed(format!("part `{}` is there twice; keep one", stem(&pair[0])))),
        None if parts.is_empty() => Err(malformed(
            "it has no file `events_1_…` or `eventlog`; give one log, or the folder of its parts",
        )),
        None => Ok(parts),
    }
}
