use std::fmt::{self, Display};

use loadplan_core::solver::Figure;

use crate::wording::counted;

/// How far a run has come.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub(crate) done: u64,
    pub(crate) records: u64,
    pub(crate) is_open_ended: bool,
    pub(crate) seconds_left: Option<f64>,
}

impl Progress {
    /// The records whose results have been kept.
    pub fn done(&self) -> u64 {
        self.done
    }

    /// The records of the whole job or, while its end is not known, those that have been read.
    pub fn records(&self) -> u64 {
        self.records
    }

    /// Whether the job's end is still unknown.
    pub fn is_open_ended(&self) -> bool {
        self.is_open_ended
    }

    /// The expected time from the latest event to the end; `None` until a worker's speed and the job's
    /// length are known.
    pub fn seconds_left(&self) -> Option<f64> {
        self.seconds_left
    }
}

impl Display for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_open_ended {
            return f.write_str(&counted(self.done, "record"));
        }
        write!(f, "{} of {}", self.done, counted(self.records, "record"))?;
        self.seconds_left.map_or(Ok(()), |left| write!(f, ", about {:.2} s left", Figure(left)))
    }
}
