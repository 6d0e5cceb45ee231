//! Records as CSV and JSON.

use std::path::Path;

use itertools::Itertools;
use serde::Serialize;

use super::{Record, Report};
use crate::Error;

const VERSION: u32 = 1;

#[derive(Serialize)]
struct Row {
    version: u32,
    family: String,
    /// As text, since 64 bits do not survive a spreadsheet or JavaScript.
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
}

impl Record {
    /// The first line of a CSV file, for rows from [`to_csv`](Self::to_csv).
    pub const CSV_HEADER: &str =
        "version,family,seed,index,parameter,scheduler,objective,bound,gap,seconds,failure,message";

    /// Its row, without a line end. Text that a spreadsheet could take for a formula or a number
    /// gets a `'` in front.
    pub fn to_csv(&self) -> String {
        let as_text = |text: &str| {
            let is_value =
                ["true", "false", "nan", "inf"].iter().any(|word| text.eq_ignore_ascii_case(word));
            if is_value || text.starts_with(|c: char| !c.is_alphabetic()) {
                format!("'{text}")
            } else {
                text.into()
            }
        };
        let mut row = self.row(as_text);
        row.seed = if row.seed.len() > 15 { as_text(&row.seed) } else { row.seed };
        let mut bytes = Vec::new();
        // Writing plain fields to memory cannot fail.
        csv::WriterBuilder::new()
            .has_headers(false)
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
            failure: self.failure().map(|own| own.kind().to_string()),
            message: self.failure().map(|own| text(own.message())),
        }
    }
}

impl Report {
    /// A header, and [a row](Record::to_csv) for each record.
    pub fn to_csv(&self) -> String {
        std::iter::once(Record::CSV_HEADER.into())
            .chain(self.records.iter().chain(&self.unfinished).map(Record::to_csv))
            .join("\n")
            + "\n"
    }

    /// A list with [an object](Record::to_json) for each record.
    pub fn to_json(&self) -> String {
        format!(
            "[\n{}\n]\n",
            self.records.iter().chain(&self.unfinished).map(Record::to_json).join(",\n")
        )
    }

    /// Writes [`to_csv`](Self::to_csv) to a file, replacing any that is there.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn save_csv(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        save(path.as_ref(), &self.to_csv())
    }

    /// Writes [`to_json`](Self::to_json) to a file, replacing any that is there.
    ///
    /// # Errors
    /// If it cannot be written.
    pub fn save_json(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        save(path.as_ref(), &self.to_json())
    }
}

fn save(path: &Path, text: &str) -> Result<(), Error> {
    std::fs::write(path, text).map_err(|source| Error::Write { path: path.into(), source })
}
