use std::fmt::{self, Display};

use loadplan_core::solver::Figure;

use crate::Trace;

/// A known application, and how near it came.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub(crate) application: String,
    pub(crate) votes: usize,
    pub(crate) distance: f64,
    pub(crate) nearest: Trace,
}

impl Candidate {
    /// Its name.
    pub fn application(&self) -> &str {
        &self.application
    }

    /// For how many of the queries it was the nearest.
    pub fn votes(&self) -> usize {
        self.votes
    }

    /// The distance of its nearest trace, averaged over the queries.
    pub fn distance(&self) -> f64 {
        self.distance
    }

    /// Its trace that came nearest to any query.
    pub fn nearest(&self) -> &Trace {
        &self.nearest
    }
}

/// The known applications, from the most alike to the least. Some application is always the
/// nearest, so ask whether the job [is unknown](Self::is_unknown) before you trust it.
#[derive(Clone, Debug, PartialEq)]
pub struct Match {
    /// Not empty.
    pub(crate) ranking: Vec<Candidate>,
    pub(crate) is_unknown: bool,
}

impl Match {
    /// The application with the most votes. Of several with as many votes, it is the nearest.
    pub fn best(&self) -> &Candidate {
        &self.ranking[0]
    }

    /// Whether the database cannot name the job. That is so if even the best match is nearly as far away as the applications are
    /// from each other, if the job is idle, or if its trace is a straight line where the best match has phases. A database of a
    /// single trace has nothing to judge a distance by, and knows only that very trace.
    pub fn is_unknown(&self) -> bool {
        self.is_unknown
    }

    /// The second application in the ranking, unless only one application is known.
    pub fn runner_up(&self) -> Option<&Candidate> {
        self.ranking.get(1)
    }

    /// By what share of the larger distance the best is nearer than the runner-up: 0 for a tie, and
    /// 1 for a perfect match. It is negative if the best won on votes alone.
    pub fn margin(&self) -> Option<f64> {
        let (best, second) = (self.best().distance, self.runner_up()?.distance);
        Some(if best == second { 0.0 } else { (second - best) / second.abs().max(best.abs()) })
    }

    /// All known applications, from the best match to the worst.
    pub fn ranking(&self) -> &[Candidate] {
        &self.ranking
    }
}

impl Display for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Candidate { application, votes, distance, .. } = self.best();
        f.write_str(if self.is_unknown { "unknown; the nearest is " } else { "" })?;
        write!(f, "{application} at a distance of {:.4}", Figure(*distance))?;
        let all: usize = self.ranking.iter().map(Candidate::votes).sum();
        if all > 1 {
            write!(f, ", with {votes} of {all} votes")?;
        }
        match self.runner_up().zip(self.margin()) {
            Some((second, margin)) => {
                write!(f, "; then {}, by a margin of {:.0}%", second.application, 100.0 * margin)
            }
            None => Ok(()),
        }
    }
}
