//! Runs HiGHS as a peer.

use crate::{Outcome, peer};

pub struct Answer {
    /// The median time of the solve alone.
    pub seconds: f64,
    pub objective: f64,
    /// False if the time limit stopped it.
    pub finished: bool,
}

/// Solves a program in the LP file format.
pub fn solve(program: &str, time_limit: f64) -> Outcome<Answer> {
    let answer =
        peer::run("highspy", include_str!("../peers/highs.py"), &time_limit.to_string(), program)?;
    match answer.split_whitespace().collect::<Vec<_>>()[..] {
        [seconds, objective, finished] => Ok(Answer {
            seconds: seconds.parse()?,
            objective: objective.parse()?,
            finished: finished == "True",
        }),
        ref words => Err(format!("unexpected answer from HiGHS: {words:?}").into()),
    }
}
