use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::guard;

/// The frequency of a processor of speed 1, at which seconds are cycles.
pub(crate) const UNIT_HERTZ: f64 = 1e9;

/// Work that runs on one processor. [`TaskGraph::new`](crate::TaskGraph::new) checks its numbers.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "crate::stored::StoredTask"))]
#[cfg_attr(feature = "serde", serde(from = "crate::stored::StoredTask"))]
#[must_use]
pub struct Task {
    pub(super) work: Work,
    name: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Work {
    Cycles(f64),
    /// Kept apart only so that an error can speak of seconds.
    Seconds(f64),
    ByKind(Box<[(Arc<str>, f64)]>),
}

impl Task {
    /// A task of this many clock cycles, which may be 0.
    pub fn new(cycles: f64) -> Self {
        Self { work: Work::Cycles(cycles), name: None }
    }

    /// A task that takes this long on a processor [of speed](crate::Processor::of_speed) 1, or of 1 GHz.
    pub fn of_seconds(seconds: f64) -> Self {
        Self { work: Work::Seconds(seconds), name: None }
    }

    /// A task with its seconds on each kind of processor at full speed. It is barred from all other kinds.
    ///
    /// A processor's kind is its [name](crate::Processor::of_kind), in any letter case.
    pub fn of_seconds_on(times: impl IntoIterator<Item = (impl Into<Arc<str>>, f64)>) -> Self {
        let times = times.into_iter().take(crate::MAX_PROCESSORS + 1);
        Self {
            work: Work::ByKind(times.map(|(kind, seconds)| (kind.into(), seconds)).collect()),
            name: None,
        }
    }

    /// Sets the name that messages show.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The clock cycles that it needs. With times by kind, those of the shortest at 1 GHz.
    pub fn cycles(&self) -> f64 {
        match &self.work {
            Work::Cycles(cycles) => *cycles,
            Work::Seconds(seconds) => seconds * UNIT_HERTZ,
            Work::ByKind(times) => {
                times.iter().map(|time| time.1).reduce(f64::min).unwrap_or(0.0) * UNIT_HERTZ
            }
        }
    }

    /// Its (kind, seconds), if it has times by kind.
    pub fn seconds_by_kind(&self) -> Option<&[(Arc<str>, f64)]> {
        match &self.work {
            Work::ByKind(times) => Some(times),
            _ => None,
        }
    }

    /// The name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// How messages name it.
    pub(crate) fn label(&self, index: usize) -> String {
        match self.name() {
            Some(name) => format!("task {:?}", name.chars().take(80).collect::<String>()),
            None => format!("task {index}"),
        }
    }

    pub(super) fn times(&self, factor: f64) -> Self {
        let work = match self.seconds_by_kind() {
            Some(times) => Work::ByKind(
                times.iter().map(|(kind, seconds)| (kind.clone(), seconds * factor)).collect(),
            ),
            None => Work::Cycles(self.cycles() * factor),
        };
        Self { work, name: self.name.clone() }
    }

    pub(super) fn validate(&mut self) -> Result<(), InputError> {
        if let Work::Seconds(seconds) = self.work {
            guard::non_negative("seconds", seconds, "time")?;
        }
        let Work::ByKind(times) = &mut self.work else {
            self.work = Work::Cycles(guard::non_negative("cycles", self.cycles(), "number")?);
            return Ok(());
        };
        guard::count("the number of its kinds", times.len(), 1..=crate::MAX_PROCESSORS)?;
        for (kind, seconds) in times {
            *seconds = guard::non_negative("seconds", *seconds, "time").map_err(|error| {
                InputError::new(format!("seconds on {kind:.80}"), error.value(), error.remedy())
            })?;
        }
        Ok(())
    }
}

impl PartialEq for Task {
    fn eq(&self, other: &Self) -> bool {
        (self.cycles(), self.seconds_by_kind(), self.name())
            == (other.cycles(), other.seconds_by_kind(), other.name())
    }
}
