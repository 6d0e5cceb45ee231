//! The adapters. Each takes a scaled program that minimizes, and reports what its engine claims.

mod adapter;
#[cfg(feature = "clarabel")]
mod clarabel;
pub(crate) mod microlp;
#[cfg(feature = "minilp")]
mod minilp;

use crate::limits::{Halt, Limits};
use crate::{Engine, Program, effort};
use adapter::contain_panic;
pub(crate) use adapter::{Answer, Pace};

/// Clarabel is as fast as the simplex method near 20 rows. Up to this size, the exact vertex of the
/// simplex method is worth its small cost.
const LARGE_ROWS: usize = 30;

/// Beyond this, falling back on the simplex method would take minutes.
const HUGE_ROWS: usize = 4_000;

impl Engine {
    /// The engines that this choice stands for, in the order to try them.
    pub(crate) fn candidates(self, program: &Program) -> impl Iterator<Item = Self> + use<> {
        let all: &[Self] = match self {
            Self::Automatic if program.has_integers() => &[Self::Microlp],
            Self::Automatic if program.rows.len() >= LARGE_ROWS => &[Self::Clarabel, Self::Microlp],
            Self::Automatic | Self::Microlp => &[Self::Microlp, Self::Clarabel],
            Self::Clarabel => &[Self::Clarabel, Self::Microlp],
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
                // minilp gives no prices. Those of another engine's optimum prove its values just as well.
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
