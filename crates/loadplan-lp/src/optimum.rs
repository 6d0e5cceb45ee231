use crate::{Engine, Variable};

/// Values that meet a program's rows and bounds. They are optimal, unless a limit stopped the
/// search of an integer program: see [`is_proven`](Self::is_proven).
#[derive(Clone, Debug, PartialEq)]
pub struct Optimum {
    pub(crate) values: Vec<f64>,
    pub(crate) objective: f64,
    /// Set only when the search was stopped.
    pub(crate) open_bound: Option<f64>,
    pub(crate) engine: Engine,
}

impl Optimum {
    /// The sum of cost times value over all variables.
    pub fn objective(&self) -> f64 {
        self.objective
    }

    /// The value of one variable: within its bounds, and exactly whole for an integer.
    ///
    /// # Panics
    ///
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

    /// False if a node or time limit stopped an integer program, so better values may exist.
    pub fn is_proven(&self) -> bool {
        self.open_bound.is_none()
    }

    /// An objective that no solution beats, up to the tolerances. It equals
    /// [`objective`](Self::objective) when that is proven, and is infinite if the search stopped
    /// before it had any bound.
    pub fn bound(&self) -> f64 {
        self.open_bound.unwrap_or(self.objective)
    }
}
