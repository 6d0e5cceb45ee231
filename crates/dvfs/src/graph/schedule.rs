use std::fmt::{self, Display};

use loadplan_core::solver::Figure;

use crate::Transfer;

/// A stretch for which a task runs at one frequency.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct Spell {
    pub(crate) task: usize,
    pub(crate) processor: usize,
    pub(crate) start: f64,
    pub(crate) seconds: f64,
    pub(crate) hertz: f64,
}

impl Spell {
    /// A spell of `task` on processor 0 at time 0, of no length.
    ///
    /// That is all that a task of 0 cycles needs; the frequency of an empty spell is not looked at.
    pub fn of_task(task: usize) -> Self {
        Self { task, processor: 0, start: 0.0, seconds: 0.0, hertz: 0.0 }
    }

    /// Sets the processor.
    pub fn on_processor(self, processor: usize) -> Self {
        Self { processor, ..self }
    }

    /// Sets the start, in seconds.
    pub fn starting_at(self, start: f64) -> Self {
        Self { start, ..self }
    }

    /// Sets the length.
    pub fn lasting(self, seconds: f64) -> Self {
        Self { seconds, ..self }
    }

    /// Sets the frequency, which must be one of the processor's, or of the task's profile. Without one, the spell runs at full speed.
    pub fn at_hertz(self, hertz: f64) -> Self {
        Self { hertz, ..self }
    }

    /// The task.
    pub fn task(&self) -> usize {
        self.task
    }

    /// The processor.
    pub fn processor(&self) -> usize {
        self.processor
    }

    /// When it starts.
    pub fn start(&self) -> f64 {
        self.start
    }

    /// How long it lasts.
    pub fn seconds(&self) -> f64 {
        self.seconds
    }

    /// When it ends.
    pub fn end(&self) -> f64 {
        self.start + self.seconds
    }

    /// The frequency.
    pub fn hertz(&self) -> f64 {
        self.hertz
    }
}

/// Spells and transfers in any order, which nothing has checked yet.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schedule {
    pub(crate) spells: Vec<Spell>,
    transfers: Vec<Transfer>,
}

impl Schedule {
    /// A schedule of these spells.
    pub fn new(spells: impl IntoIterator<Item = Spell>) -> Self {
        Self { spells: spells.into_iter().collect(), transfers: Vec::new() }
    }

    /// Sets when data moves. A needed transfer that is not listed starts as soon as its data is written.
    #[must_use]
    pub fn with_transfers(self, transfers: impl IntoIterator<Item = Transfer>) -> Self {
        Self { transfers: transfers.into_iter().collect(), ..self }
    }

    /// The spells.
    pub fn spells(&self) -> &[Spell] {
        &self.spells
    }

    /// The transfers that are listed.
    pub fn transfers(&self) -> &[Transfer] {
        &self.transfers
    }
}

impl AsRef<Self> for Schedule {
    fn as_ref(&self) -> &Self {
        self
    }
}

/// What all processors use from time 0 to the deadline.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Energy {
    pub(crate) busy: f64,
    pub(crate) idle: f64,
    pub(crate) platform: f64,
}

impl Energy {
    /// The total.
    pub fn joules(&self) -> f64 {
        self.busy + self.idle + self.platform
    }

    /// The part used while running tasks.
    pub fn busy_joules(&self) -> f64 {
        self.busy
    }

    /// The part used while waiting, sleeping or switching, and by unused processors.
    pub fn idle_joules(&self) -> f64 {
        self.idle
    }

    /// The part that the [platform](crate::TaskGraph::with_platform_watts) uses.
    pub fn platform_joules(&self) -> f64 {
        self.platform
    }
}

impl Display for Energy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} J, of which {} J idle", Figure(self.joules()), Figure(self.idle))?;
        if self.platform > 0.0 {
            write!(f, " and {} J for the platform", Figure(self.platform))
        } else {
            Ok(())
        }
    }
}
