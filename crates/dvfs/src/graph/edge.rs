use loadplan_core::InputError;
use loadplan_core::solver::guard;

/// One task must end before another starts. [`TaskGraph::new`](crate::TaskGraph::new) checks its numbers.
///
/// Its delay and its data count only if the two run on different processors or, with a [`Network`](crate::Network), on
/// different nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Edge {
    pub(super) parent: usize,
    pub(super) child: usize,
    delay_seconds: f64,
    bytes: f64,
}

impl Edge {
    /// `child` waits for `parent`. Both are indices into the list of tasks.
    pub fn new(parent: usize, child: usize) -> Self {
        Self { parent, child, delay_seconds: 0.0, bytes: 0.0 }
    }

    /// Sets a fixed delay. The default is 0.
    pub fn with_delay_seconds(self, delay_seconds: f64) -> Self {
        Self { delay_seconds, ..self }
    }

    /// Sets the data to move, which [`TaskGraph::with_bytes_per_second`](crate::TaskGraph::with_bytes_per_second) turns into more delay.
    /// A graph with data to move must have that speed before it is planned.
    pub fn with_bytes(self, bytes: f64) -> Self {
        Self { bytes, ..self }
    }

    /// The task that comes first.
    pub fn parent(&self) -> usize {
        self.parent
    }

    /// The task that waits.
    pub fn child(&self) -> usize {
        self.child
    }

    /// The fixed delay.
    pub fn delay_seconds(&self) -> f64 {
        self.delay_seconds
    }

    /// The data to move.
    pub fn bytes(&self) -> f64 {
        self.bytes
    }

    pub(super) fn whole_delay(&self, bytes_per_second: Option<f64>) -> f64 {
        self.delay_seconds + bytes_per_second.map_or(0.0, |speed| self.bytes / speed)
    }

    pub(super) fn validate(&self, tasks: usize) -> Result<(), InputError> {
        for (field, task) in [("parent", self.parent), ("child", self.child)] {
            if task >= tasks {
                let remedy = format!("there are {tasks} tasks, which count from 0");
                return Err(InputError::new(field, task, remedy));
            }
        }
        guard::non_negative("delay_seconds", self.delay_seconds, "time")?;
        guard::non_negative("bytes", self.bytes, "size").map(drop)
    }
}
