//! Models, databases and searches as JSON files.

use std::path::Path;

use perfmodel::{Database, Model, Search};
use serde::Serialize;

use crate::error::{Error, invalid};
use crate::file;
use crate::json::Document;

/// Saves a fitted model, with its runs and a format version. A failed save leaves the old file whole.
///
/// # Errors
/// If the file cannot be written, or would be larger than [`MAX_FILE_BYTES`](crate::MAX_FILE_BYTES).
pub fn save_model(path: impl AsRef<Path>, model: &Model) -> Result<(), Error> {
    save(path.as_ref(), model)
}

/// Reads what [`save_model`] wrote, in this release or an earlier one.
///
/// # Errors
/// If the file cannot be read, is damaged, or comes from a later release.
pub fn read_model(path: impl AsRef<Path>) -> Result<Model, Error> {
    file::read(path.as_ref(), |text| Document::new(text, "a stored model").parse())
}

/// Saves a database of traces, with a format version. A failed save leaves the old file whole.
///
/// # Errors
/// As [`save_model`].
pub fn save_database(path: impl AsRef<Path>, database: &Database) -> Result<(), Error> {
    save(path.as_ref(), database)
}

/// Reads what [`save_database`] wrote, in this release or an earlier one.
///
/// # Errors
/// As [`read_model`].
pub fn read_database(path: impl AsRef<Path>) -> Result<Database, Error> {
    file::read(path.as_ref(), |text| Document::new(text, "a stored database").parse())
}

/// Saves a search with its results so far, and a format version. A failed save leaves the old file whole.
///
/// # Errors
/// As [`save_model`].
pub fn save_search(path: impl AsRef<Path>, search: &Search) -> Result<(), Error> {
    save(path.as_ref(), search)
}

/// Reads what [`save_search`] wrote, in this release or an earlier one.
///
/// # Errors
/// As [`read_model`].
pub fn read_search(path: impl AsRef<Path>) -> Result<Search, Error> {
    file::read(path.as_ref(), |text| Document::new(text, "a stored search").parse())
}

fn save(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    let text = serde_json::to_vec(value).map_err(|error| invalid(error).in_file(path))?;
    file::replace(path, &text)
}
