//! Runs HiGHS as a peer, in the Python named by `LOADPLAN_PYTHON`.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::{Outcome, ensure};

pub struct Answer {
    /// The median time of the solve alone.
    pub seconds: f64,
    pub objective: f64,
    /// False if the time limit stopped it.
    pub finished: bool,
}

/// Solves a program in the LP file format.
pub fn solve(program: &str, time_limit: f64) -> Outcome<Answer> {
    let python = std::env::var("LOADPLAN_PYTHON")
        .map_err(|_| "set LOADPLAN_PYTHON to a Python that has the package highspy")?;
    let mut child = Command::new(&python)
        .args(["-c", include_str!("../peers/highs.py"), &time_limit.to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot run {python}: {error}"))?;
    let sent = child.stdin.take().ok_or("no pipe to Python")?.write_all(program.as_bytes());
    let output = child.wait_with_output()?;
    ensure(output.status.success(), || format!("HiGHS failed in {python}"))?;
    sent?;
    match String::from_utf8(output.stdout)?.split_whitespace().collect::<Vec<_>>()[..] {
        [seconds, objective, finished] => Ok(Answer {
            seconds: seconds.parse()?,
            objective: objective.parse()?,
            finished: finished == "True",
        }),
        ref words => Err(format!("unexpected answer from HiGHS: {words:?}").into()),
    }
}
