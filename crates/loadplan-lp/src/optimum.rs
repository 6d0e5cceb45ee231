use crate::{Engine, Variable};

/// Values that meet a program's rows and bounds. They are optimal, unless a limit stopped the
/// search of an integer program: see [`is_proven`](Self::is_proven).
#[derive(Clone, Debug, PartialEq)]
pub struct Optimum {
    pub(crate) values: Vec<f64>,
    pub(crate) objective: f64,
    /// The checked bound, which is not rounded to the objective.
    pub(crate) bound: f64,
    pub(crate) is_proven: bool,
    pub(crate) engine: Engine,
    pub(crate) replaced_engine: Option<Engine>,
}

impl Optimum {
    pub(crate) fn proven(values: Vec<f64>, objective: f64, bound: f64, engine: Engine) -> Self {
        Self { values, objective, bound, is_proven: true, engine, replaced_engine: None }
    }

    /// The sum of cost times value over all variables.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// The value of one variable: within its bounds, and exactly whole for an integer.
    ///
    /// # Panics
    /// As indexing [`values`](Self::values) does, if the solved program had no such variable.
    pub fn value(&self, variable: Variable) -> f64 {
        self.values[variable.index()]
    }

    /// All values, by [`Variable::index`].
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The engine that found the values; never [`Engine::Automatic`].
    pub fn engine(&self) -> Engine {
        self.engine
    }

    /// The engine that the caller named, if it failed or could not keep the limits, so that the
    /// values come from another one. `None` under [`Engine::Automatic`].
    pub fn replaced_engine(&self) -> Option<Engine> {
        self.replaced_engine
    }

    /// True if a checked bound puts the objective within 1e-6 of the best, relative to its terms.
    /// False if a limit stopped an integer program first, so better values may exist.
    pub fn is_proven(&self) -> bool {
        self.is_proven
    }

    /// An objective that no solution beats, up to the tolerances. It equals
    /// [`objective`](Self::objective) when that is proven, and is infinite if the search stopped
    /// before it had any bound.
    pub fn bound(&self) -> f64 {
        if self.is_proven { self.objective } else { self.bound }
    }

    /// The bound that the checked evidence gives, which is never rounded to the objective. The objective may be
    /// slightly better than this bound, since the values meet the rows only within a tolerance.
    #[doc(hidden)]
    pub fn certified_bound(&self) -> f64 {
        self.bound
    }
}
