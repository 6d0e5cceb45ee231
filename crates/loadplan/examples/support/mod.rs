//! What the examples share.
#![allow(dead_code, reason = "no example uses all of it")]

use std::error::Error;
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use loadplan::Budget;

pub type Outcome<T = ()> = Result<T, Box<dyn Error>>;

/// Prints an error as a sentence, which returning it from `main` would not.
pub fn exit_code(outcome: Outcome) -> ExitCode {
    outcome.map_or_else(
        |error| {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

/// The flags of an example that reads a table.
#[cfg(feature = "io")]
#[derive(clap::Args)]
pub struct ColumnFlags {
    /// Says what a column is, as in 'Mbps=bandwidth (Mbit/s)' or 'CPUS=flops (40 GFLOP/s)'
    #[arg(long, value_name = "NAME=MEANING", value_parser = pair)]
    column: Vec<(String, String)>,
    /// Leaves a column out
    #[arg(long, value_name = "NAME")]
    without: Vec<String>,
    /// Reads only the rows with this value, as in 'STATE=idle'
    #[arg(long, value_name = "NAME=VALUE", value_parser = pair)]
    only_rows: Vec<(String, String)>,
}

#[cfg(feature = "io")]
impl ColumnFlags {
    /// Calls `read` with the columns, prints what they were taken for, and adds the flags to an error
    /// that they can mend.
    pub fn read<T>(
        &self,
        read: impl FnOnce(loadplan::io::Columns) -> Result<T, loadplan::io::Error>,
    ) -> Outcome<T> {
        let columns =
            loadplan::io::Columns::default().inspect(|used| println!("columns             {used}"));
        let columns =
            self.column.iter().fold(columns, |all, (name, meaning)| all.with(name, meaning));
        let columns = self.without.iter().fold(columns, |all, name| all.without(name));
        let columns =
            self.only_rows.iter().fold(columns, |all, (name, value)| all.only_rows(name, value));
        read(columns).map_err(|error| {
            if !error.to_string().contains("Columns::") {
                return error.into();
            }
            let name = error.column().unwrap_or("NAME").replace(char::is_control, " ").replace('\'', r"'\''");
            format!("{error}\nhere, those calls are the flags --column='{name}=MEANING', --without='{name}' and --only-rows='{name}=VALUE'").into()
        })
    }
}

fn pair(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.rsplit_once('=').ok_or("put `=` after the column's name")?;
    Ok((name.trim().into(), value.trim().into()))
}

/// Shows the search's progress on a terminal until the budget is dropped.
pub fn with_progress_bar(budget: Budget) -> Outcome<Budget> {
    let style = ProgressStyle::with_template("planning {bar:30} {msg}")?;
    let bar = ProgressBar::new(1000).with_style(style).with_finish(ProgressFinish::AndClear);
    Ok(budget.with_progress(move |progress| {
        bar.set_position((1000.0 * progress.share_spent()) as u64);
        bar.set_message(format!("gap {:.4}%", 100.0 * progress.gap()));
    }))
}

/// A time with its unit.
pub fn seconds(time: f64) -> String {
    if time == 0.0 || (1.0..1e9).contains(&time) {
        format!("{time:.2} s")
    } else if (0.01..1.0).contains(&time) {
        format!("{time:.4} s")
    } else {
        format!("{time:.3e} s")
    }
}

/// Another plan's time against ours.
pub fn compared(time: f64, ours: f64) -> String {
    let ratio = if ours > 0.0 { time / ours } else { 1.0 };
    format!("{} ({ratio:.2} times as long)", seconds(time))
}
