//! Runs a peer in the Python named by `LOADPLAN_PYTHON`.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::{Outcome, ensure};

/// What `script` prints. It gets `input` on its standard input.
pub fn run(package: &str, script: &str, argument: &str, input: &str) -> Outcome<String> {
    let python = std::env::var("LOADPLAN_PYTHON")
        .map_err(|_| format!("set LOADPLAN_PYTHON to a Python that has the package {package}"))?;
    let mut child = Command::new(&python)
        .args(["-c", script, argument])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .map_err(|error| format!("cannot run {python}: {error}"))?;
    let sent = child.stdin.take().ok_or("no pipe to Python")?.write_all(input.as_bytes());
    let output = child.wait_with_output()?;
    ensure(output.status.success(), || format!("{package} failed in {python}"))?;
    sent?;
    Ok(String::from_utf8(output.stdout)?)
}
