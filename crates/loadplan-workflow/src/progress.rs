use std::fmt::{self, Display};

use loadplan_core::solver::Figure;

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub(crate) done: usize,
    pub(crate) tasks: usize,
    pub(crate) seconds_left: Option<f64>,
}

impl Progress {
    /// The tasks that are done. The number falls when a loss destroys files.
    pub fn done(&self) -> usize {
        self.done
    }

    /// The tasks of the whole graph.
    pub fn tasks(&self) -> usize {
        self.tasks
    }

    /// The expected time from the latest event to the end; `None` if the policy makes no forecast.
    pub fn seconds_left(&self) -> Option<f64> {
        self.seconds_left
    }
}

impl Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} tasks", self.done, self.tasks)?;
        self.seconds_left.map_or(Ok(()), |left| write!(f, ", about {:.2} s left", Figure(left)))
    }
}
