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
