//! How much work goes into the bound of each instance.

use loadplan_core::Budget;

use crate::Problem;
use crate::answer::amount;
use crate::failure::guarded;

/// Where an experiment gets its bounds.
#[derive(Clone, Debug)]
pub(crate) enum BoundSource {
    Quick,
    Search(Budget),
    Omitted,
}

impl BoundSource {
    pub fn is_omitted(&self) -> bool {
        matches!(self, Self::Omitted)
    }

    /// The problem's bound, or what is wrong with it.
    pub fn bound_of(&self, problem: &impl Problem) -> Result<Option<f64>, String> {
        let bound = || match self {
            Self::Quick => problem.bound(),
            Self::Search(budget) => problem.bound_within(budget),
            Self::Omitted => None,
        };
        guarded(|| bound().map(|bound| amount("bound", bound)).transpose())
            .map_err(|failure| failure.message().into())
    }

    /// The report's sentence on its bounds. `provers` are the schedulers that proved bounds too.
    pub fn describe(&self, provers: &[&str]) -> String {
        let source = match self {
            Self::Omitted => return "The bound was left out.".into(),
            Self::Quick if provers.is_empty() => {
                return "The bound is the quick one, which may be far from the optimum.".into();
            }
            Self::Quick => "the quick one".into(),
            Self::Search(budget) => format!("that of a search with {}", describe_limits(budget)),
        };
        match provers {
            [] => format!("The bound is {source}."),
            _ => format!("The bound is that of {}, or {source} if tighter.", provers.join(" or ")),
        }
    }
}

fn describe_limits(budget: &Budget) -> String {
    let mut limits = vec![match budget.work_limit() {
        None => "the default limit on work".into(),
        Some(u64::MAX) => "no limit on work".into(),
        Some(steps) => format!("a limit of {steps} steps"),
    }];
    limits.extend(budget.time_limit().map(|limit| format!("a time limit of {limit:?}")));
    if budget.target_gap() > 0.0 {
        limits.push(format!("a target gap of {}", budget.target_gap()));
    }
    limits.join(" and ")
}

/// The tightest of some bounds.
pub(crate) fn tightest<P: Problem>(bounds: impl IntoIterator<Item = f64>) -> Option<f64> {
    bounds.into_iter().reduce(if P::IS_MAXIMISED { f64::min } else { f64::max })
}
