use loadplan_core::InputError;
use loadplan_core::solver::guard;

/// A state in which a processor can wait on less than its idle power.
///
/// Sleeping through a gap costs the energy to enter, the state's power until it is time to wake, and the idle power
/// while waking. After a processor's last task it need not wake.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct SleepState {
    watts: f64,
    wake_seconds: f64,
    entry_joules: f64,
}

impl SleepState {
    /// A state of this power, as yet free to enter and to leave. [`Processor::with_sleep_state`](crate::Processor::with_sleep_state) checks its numbers.
    pub fn of_watts(watts: f64) -> Self {
        Self { watts, wake_seconds: 0.0, entry_joules: 0.0 }
    }

    /// Sets the time to wake.
    pub fn with_wake_seconds(self, wake_seconds: f64) -> Self {
        Self { wake_seconds, ..self }
    }

    /// Sets the energy to enter.
    pub fn with_entry_joules(self, entry_joules: f64) -> Self {
        Self { entry_joules, ..self }
    }

    /// The whole power while asleep.
    pub fn watts(&self) -> f64 {
        self.watts
    }

    /// The time to wake.
    pub fn wake_seconds(&self) -> f64 {
        self.wake_seconds
    }

    /// The energy to enter.
    pub fn entry_joules(&self) -> f64 {
        self.entry_joules
    }

    pub(super) fn drawing_more(self, watts: f64) -> Self {
        Self { watts: self.watts + watts, ..self }
    }

    pub(super) fn validated(self) -> Result<Self, InputError> {
        Ok(Self {
            watts: guard::non_negative("the sleep state's watts", self.watts, "power")?,
            wake_seconds: guard::non_negative("wake_seconds", self.wake_seconds, "time")?,
            entry_joules: guard::non_negative("entry_joules", self.entry_joules, "energy")?,
        })
    }
}
