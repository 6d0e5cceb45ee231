//! The measurements behind `docs/performance.md`.

pub mod budget;
mod dispatch;
pub mod dvfs;
mod few_runs;
pub mod fleet;
pub mod graphs;
pub mod hardware;
mod held_out;
mod highs;
mod lab;
#[cfg(doctest)]
mod manual;
pub mod mapreduce;
pub mod memory;
mod peer;
pub mod perfmodel;
pub mod pipeline;
mod runners;
mod saga;
mod shared_links;
mod spark;
pub mod star;
pub mod tables;
mod target;
mod timing;
mod workflow;

use std::path::{Path, PathBuf};

pub use target::Target;

/// Any failure, including two sides of a ratio that disagree.
pub type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// A row of the scoreboard: `area.name`, its target, and how to measure it.
pub type Measure = (&'static str, Target, fn() -> Outcome<f64>);

/// Every row of the scoreboard.
pub fn measures() -> Vec<Measure> {
    [
        star::MEASURES,
        memory::MEASURES,
        fleet::MEASURES,
        mapreduce::MEASURES,
        graphs::MEASURES,
        workflow::MEASURES,
        shared_links::MEASURES,
        dvfs::MEASURES,
        hardware::MEASURES,
        pipeline::MEASURES,
        perfmodel::MEASURES,
        few_runs::MEASURES,
        spark::MEASURES,
        dispatch::MEASURES,
        runners::MEASURES,
        lab::MEASURES,
        saga::MEASURES,
        budget::MEASURES,
    ]
    .concat()
}

/// A part of the folder named by `LOADPLAN_DATA`, which counts from the workspace.
fn data(part: &str) -> Outcome<PathBuf> {
    let named = std::env::var_os("LOADPLAN_DATA").ok_or("set LOADPLAN_DATA to the data folder")?;
    Ok(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(named).join(part))
}

/// Installs these Debian packages, unless they are there.
fn need_packages(packages: &[&str]) -> Outcome<()> {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../.ci/need-packages");
    let mut command = std::process::Command::new(script);
    let status = command.args(packages).stdout(std::io::stderr()).status()?;
    ensure(status.success(), || format!("{packages:?} could not be installed"))
}

fn ensure(holds: bool, complaint: impl FnOnce() -> String) -> Outcome<()> {
    if holds { Ok(()) } else { Err(complaint().into()) }
}

fn ensure_close(ours: f64, theirs: f64) -> Outcome<()> {
    ensure((ours - theirs).abs() <= 1e-5 * theirs.abs(), || format!("{ours} is not {theirs}"))
}
