//! The adapters. Each takes a scaled program that minimizes, and reports what its engine claims.

#[cfg(feature = "clarabel")]
mod clarabel;
pub(crate) mod microlp;
#[cfg(feature = "minilp")]
mod minilp;

use crate::limits::Limits;
use crate::{Program, effort};
use std::fmt::{self, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The solver behind a program.
///
/// Clarabel and minilp are the default features `clarabel` and `minilp`. Without one, microlp answers
/// in its place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Engine {
    /// microlp for small and for integer programs, and Clarabel for the rest. If the arithmetic of
    /// one fails on a program without integers, the other takes over, up to 4,000 rows.
    #[default]
    Automatic,
    /// The simplex method of minilp, for small programs with numbers of like size.
    ///
    /// It gives no prices, so another engine supplies those that prove its values. It cannot be
    /// stopped, so under a time limit or a cancel flag it is replaced above 200 rows. It has no
    /// guard against cycling. Its panics count as failures, after the process's panic hook has run.
    Minilp,
    /// The simplex method and branch and bound of microlp. It returns a vertex.
    Microlp,
    /// The interior-point method of Clarabel. Among equally good solutions it returns one from
    /// the middle, and a value that belongs on a bound comes back only near it.
    Clarabel,
}

impl Display for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Automatic => "automatic",
            Self::Minilp => "minilp",
            Self::Microlp => "microlp",
            Self::Clarabel => "Clarabel",
        })
    }
}

/// An engine's unchecked answer.
pub(crate) struct Answer {
    pub values: Vec<f64>,
    /// For each row, the objective's change per unit of its limit.
    pub prices: Vec<f64>,
}

/// Why there is no answer. From an engine, the first two are unchecked claims.
pub(crate) enum Halt {
    Infeasible,
    /// With the direction of descent, once it is proven.
    Unbounded(Vec<f64>),
    TimeLimit,
    Cancelled,
    NodeLimit,
    TooLarge {
        needed: u64,
        limit: u64,
        unit: &'static str,
    },
    Failed(String),
}

impl Halt {
    pub fn failed(cause: &str) -> Self {
        Self::Failed(cause.into())
    }

    pub fn out_of_range() -> Self {
        Self::failed("the numbers leave the range of f64")
    }

    pub fn is_limit(&self) -> bool {
        !matches!(self, Self::Infeasible | Self::Unbounded(_) | Self::Failed(_))
    }
}

/// Clarabel draws level near 20 rows; up to here, an exact vertex is worth the little it costs.
const LARGE_ROWS: usize = 30;

/// Beyond this, falling back on the simplex method would take minutes.
const HUGE_ROWS: usize = 4_000;

impl Engine {
    /// The engines that this choice stands for, in the order to try them.
    pub(crate) fn candidates(self, program: &Program) -> impl Iterator<Item = Self> + use<> {
        let all: &[Self] = match self {
            Self::Automatic if program.has_integers() => &[Self::Microlp],
            Self::Automatic if program.rows.len() < LARGE_ROWS => &[Self::Microlp, Self::Clarabel],
            Self::Automatic | Self::Clarabel => &[Self::Clarabel, Self::Microlp],
            Self::Microlp => &[Self::Microlp, Self::Clarabel],
            Self::Minilp => &[Self::Minilp, Self::Microlp, Self::Clarabel],
        };
        all.iter().copied().filter(|engine| engine.is_built())
    }

    pub(crate) fn first_candidate(self, program: &Program) -> Self {
        self.candidates(program).next().unwrap_or(Self::Microlp)
    }

    fn is_built(self) -> bool {
        (self != Self::Clarabel || cfg!(feature = "clarabel"))
            && (self != Self::Minilp || cfg!(feature = "minilp"))
    }

    /// Whether this engine is worth trying when the caller has not named it.
    pub(crate) fn can_stand_in(self, program: &Program) -> bool {
        self == Self::Clarabel || program.rows.len() <= HUGE_ROWS || !Self::Clarabel.is_built()
    }

    /// Fails if this engine could not keep the limits on the program.
    pub(crate) fn admit(self, program: &Program, limits: &Limits) -> Result<(), Halt> {
        match self {
            Self::Minilp => effort::admit_minilp(program, limits),
            Self::Microlp | Self::Automatic => effort::admit_simplex(program, limits),
            Self::Clarabel => effort::admit_factorization(program, limits),
        }
    }

    /// Runs one of the [`candidates`](Self::candidates).
    pub(crate) fn run(
        self,
        program: &Program,
        pace: Pace,
        limits: &Limits,
    ) -> Result<Answer, Halt> {
        limits.check()?;
        contain_panic(|| match self {
            #[cfg(feature = "minilp")]
            Self::Minilp => {
                let values = minilp::run(program)?;
                // Any optimal prices prove any optimal values.
                let priced = match microlp::run(program, pace, limits) {
                    Err(halt) if !halt.is_limit() && Self::Clarabel.is_built() => {
                        Self::Clarabel.admit(program, limits)?;
                        Self::Clarabel.run(program, pace, limits)
                    }
                    priced => priced,
                };
                Ok(Answer { values, prices: priced?.prices })
            }
            #[cfg(feature = "clarabel")]
            Self::Clarabel => clarabel::run(program, pace, limits),
            _ => microlp::run(program, pace, limits),
        })
    }
}

/// Whether an engine may skip the safeguards that a well-scaled program seldom needs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    Quick,
    Careful,
}

fn contain_panic<T>(run: impl FnOnce() -> Result<T, Halt>) -> Result<T, Halt> {
    // An engine's state is dropped as it unwinds, and the program is only read.
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        let message = owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(Halt::Failed(format!("it panicked ({message})")))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_failure_with_its_message() {
        let halt = contain_panic::<()>(|| panic!("singular matrix"));
        assert!(
            matches!(halt, Err(Halt::Failed(cause)) if cause == "it panicked (singular matrix)")
        );
    }
}
