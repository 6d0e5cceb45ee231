/// Why there is no answer. `Infeasible` and `Unbounded` are unchecked claims when they come
/// straight from an engine.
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
