//! Records as CSV and JSON.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde::Serialize;

use super::{Record, Report};
use crate::Error;

const VERSION: u32 = 2;

const CSV_HEADER: &str = "version,family,seed,index,parameter,scheduler,objective,bound,gap,\
    seconds,failure,message,instance";

#[derive(Serialize)]
struct Row {
    version: u32,
    family: String,
    /// As text, since 64 bits do not survive JavaScript.
    seed: String,
    index: usize,
    parameter: Option<f64>,
    scheduler: String,
    objective: Option<f64>,
    bound: Option<f64>,
    gap: Option<f64>,
    seconds: f64,
    failure: Option<String>,
    message: Option<String>,
    instance: Option<String>,
}

impl Record {
    /// The first line of a CSV file of rows from [`to_csv`](Self::to_csv).
    pub fn csv_header(&self) -> &'static str {
        CSV_HEADER
    }

    /// Its row, without a line end. Text is in quotes, and if a spreadsheet would run it as a
    /// formula, it gets a `'` in front.
    pub fn to_csv(&self) -> String {
        let row = self.row(guard_against_formula);
        let mut bytes = Vec::new();
        // Writing plain fields to memory cannot fail.
        csv::WriterBuilder::new()
            .buffer_capacity(256)
            .has_headers(false)
            .quote_style(csv::QuoteStyle::NonNumeric)
            .from_writer(&mut bytes)
            .serialize(row)
            .unwrap_or_default();
        String::from_utf8_lossy(bytes.strip_suffix(b"\n").unwrap_or(&bytes)).into()
    }

    /// The same fields as a JSON object on one line. An infinite gap is `null`.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.row(str::to_owned)).unwrap_or_default()
    }

    fn row(&self, text: impl Fn(&str) -> String) -> Row {
        Row {
            version: VERSION,
            family: text(&self.family),
            seed: self.seed.to_string(),
            index: self.index,
            parameter: self.parameter,
            scheduler: text(&self.scheduler),
            objective: self.objective(),
            bound: self.bound,
            gap: self.gap(),
            seconds: self.seconds,
            failure: self.failure().map(|failure| failure.kind().to_string()),
            message: self.failure().map(|failure| text(failure.message())),
            instance: self.instance_name().map(&text),
        }
    }
}

impl Report {
    /// A header, and [a row](Record::to_csv) for each record.
    pub fn to_csv(&self) -> String {
        self.csv_parts().collect()
    }

    /// A list with [an object](Record::to_json) for each record.
    pub fn to_json(&self) -> String {
        self.json_parts().collect()
    }

    /// Writes [`to_csv`](Self::to_csv) to a file, replacing any that is there.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        save(path.as_ref(), self.csv_parts())
    }

    /// Writes [`to_json`](Self::to_json) to a file, replacing any that is there.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn save_json(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        save(path.as_ref(), self.json_parts())
    }

    fn csv_parts(&self) -> impl Iterator<Item = String> {
        std::iter::once(CSV_HEADER.to_owned())
            .chain(self.records.iter().chain(&self.unfinished).map(Record::to_csv))
            .map(|line| line + "\n")
    }

    fn json_parts(&self) -> impl Iterator<Item = String> {
        let objects = self.records.iter().chain(&self.unfinished).map(Record::to_json);
        let listed = itertools::intersperse(objects, ",\n".to_owned());
        std::iter::once("[\n".to_owned()).chain(listed).chain(["\n]\n".to_owned()])
    }
}

/// A spreadsheet runs a cell that starts with one of four signs, also in their full-width forms, and
/// may first trim white space. A negative number is no formula.
fn guard_against_formula(text: &str) -> String {
    let trimmed = text.trim_start_matches(|c: char| c.is_whitespace() || c.is_control());
    let is_formula = trimmed.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠'])
        && !trimmed.parse().is_ok_and(f64::is_finite);
    if is_formula { format!("'{text}") } else { text.into() }
}

/// Writes part by part, since the text of millions of records takes more room than they do.
fn save(path: &Path, mut parts: impl Iterator<Item = String>) -> Result<(), Error> {
    let written = File::create(path).map(BufWriter::new).and_then(|mut file| {
        parts.try_for_each(|part| file.write_all(part.as_bytes()))?;
        file.flush()
    });
    written.map_err(|source| Error::Write { path: path.into(), source })
}
