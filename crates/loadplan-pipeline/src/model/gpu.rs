use loadplan_core::InputError;
use loadplan_core::solver::guard;

/// One rank of a pipeline, which runs one pass at a time. A [`Cluster`](crate::Cluster) checks its numbers.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Gpu {
    pub(crate) kind: Option<String>,
    pub(crate) memory_limit: Option<f64>,
    pub(crate) idle_watts: Option<f64>,
    pub(crate) slowdown: f64,
}

impl Default for Gpu {
    /// A GPU with unlimited memory, on which every pass takes its given time.
    fn default() -> Self {
        Self { kind: None, memory_limit: None, idle_watts: None, slowdown: 1.0 }
    }
}

impl Gpu {
    /// A GPU of a kind, such as "A100", which chooses among the times of [`Layers`](crate::Layers).
    pub fn of_kind(kind: impl Into<String>) -> Self {
        Self { kind: Some(kind.into()), ..Self::default() }
    }

    /// Sets the memory that its stages share, in the unit of their own memory.
    pub fn with_memory_limit(self, limit: f64) -> Self {
        Self { memory_limit: Some(limit), ..self }
    }

    /// Sets the power that it draws while it waits or loads a microbatch. Planning energy needs it.
    pub fn with_idle_watts(self, watts: f64) -> Self {
        Self { idle_watts: Some(watts), ..self }
    }

    /// Makes every pass take `factor` times as long, at the same power.
    pub fn with_slowdown(self, factor: f64) -> Self {
        Self { slowdown: factor, ..self }
    }

    /// Its kind, if it has one.
    pub fn kind(&self) -> Option<&str> {
        self.kind.as_deref()
    }

    /// Its memory, unless that is unlimited.
    pub fn memory_limit(&self) -> Option<f64> {
        self.memory_limit
    }

    /// The power that it draws while it waits, if that is known.
    pub fn idle_watts(&self) -> Option<f64> {
        self.idle_watts
    }

    /// The factor on the time of every pass.
    pub fn slowdown(&self) -> f64 {
        self.slowdown
    }

    pub(crate) fn validate(&self) -> Result<(), InputError> {
        guard::positive("memory_limit", self.memory_limit.unwrap_or(1.0), "size")?;
        guard::non_negative("idle_watts", self.idle_watts.unwrap_or(0.0), "power")?;
        guard::positive("slowdown", self.slowdown, "factor").map(drop)
    }
}
