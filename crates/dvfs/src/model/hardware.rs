//! What sets a real core apart from the thesis's processor: its clock, its sleep, and its work per cycle.

use std::collections::HashMap;
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::{Error, Processor};

/// The most sleep states of one processor.
pub const MAX_SLEEP_STATES: usize = 32;

const MAX_DOMAIN_BYTES: usize = 64;

/// A state in which a processor can wait on less than its idle power.
///
/// Sleeping through a gap costs the energy to enter, the state's power until it is time to wake, and the idle power
/// while waking. After a processor's last task it need not wake.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
#[must_use]
pub struct SleepState {
    pub(super) watts: f64,
    wake_seconds: f64,
    entry_joules: f64,
}

impl SleepState {
    /// A state of this power, as yet free to enter and to leave. [`Processor::with_sleep_state`] checks its numbers.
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
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub(crate) struct Hardware {
    pub work_per_cycle: f64,
    pub clock_domain: Option<Arc<str>>,
    pub sleep_states: Arc<[SleepState]>,
    pub one_frequency_per_task: bool,
}

impl Default for Hardware {
    fn default() -> Self {
        Self {
            work_per_cycle: 1.0,
            clock_domain: None,
            sleep_states: Arc::default(),
            one_frequency_per_task: false,
        }
    }
}

impl Processor {
    /// Sets how many of a task's cycles it does in one of its own, which is 1 until then. Times by kind and profiles
    /// are measured on the processor, and do not change.
    ///
    /// # Errors
    /// If it, or a frequency times it, is not finite and above 0.
    pub fn with_work_per_cycle(mut self, work: f64) -> Result<Self, Error> {
        self.hardware.work_per_cycle = guard::positive("work_per_cycle", work, "number")?;
        for point in [self.points()[0], self.fastest()] {
            guard::positive("work_per_cycle times hertz", work * point.hertz, "number")?;
        }
        Ok(self)
    }

    /// Puts it on a clock that it shares with all processors that have the same `domain`, such as "policy0". Those
    /// that run at the same moment run at the same frequency, and a switch pauses them all.
    ///
    /// # Errors
    /// If it is in another domain already, or the name is not a letter followed by up to 63 letters, digits, `_`, `-`
    /// or `.`. Calls that take the processors refuse unlike tables in one domain.
    ///
    /// # Example
    /// ```
    /// # use dvfs::*;
    /// let cores = vec![Processor::xscale().with_clock_domain("cluster0")?; 2];
    /// let graph = TaskGraph::new([Task::new(8e8), Task::new(4e8)], [])?;
    /// let best = min_energy(&Mapping::new(&graph, &cores, [[0], [1]])?, 1.0, &Budget::default())?;
    /// // On a clock of its own, the short task would run at 400 MHz.
    /// assert_eq!(best.plan().start_frequencies()[0], best.plan().start_frequencies()[1]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_clock_domain(mut self, domain: &str) -> Result<Self, Error> {
        // The name goes into tables and file paths as it is.
        let is_plain = domain.len() <= MAX_DOMAIN_BYTES
            && domain.starts_with(|first: char| first.is_ascii_alphabetic())
            && domain
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "_-.".contains(letter));
        let remedy = match self.clock_domain() {
            Some(other) if other != domain => {
                format!("the processor is in {other:?} already, and has only one clock")
            }
            _ if !is_plain => {
                "give a letter, and then up to 63 letters, digits, `_`, `-` or `.`".into()
            }
            _ => {
                self.hardware.clock_domain = Some(domain.into());
                return Ok(self);
            }
        };
        Err(InputError::new("clock_domain", format!("{:?}", format!("{domain:.80}")), remedy)
            .into())
    }

    /// Adds a sleep state. In each gap the processor takes the cheapest state that it can wake from in time, or idles.
    ///
    /// # Errors
    /// If a number is negative or not finite, or it has [`MAX_SLEEP_STATES`] already.
    pub fn with_sleep_state(mut self, state: SleepState) -> Result<Self, Error> {
        let state = SleepState {
            watts: guard::non_negative("the sleep state's watts", state.watts, "power")?,
            wake_seconds: guard::non_negative("wake_seconds", state.wake_seconds, "time")?,
            entry_joules: guard::non_negative("entry_joules", state.entry_joules, "energy")?,
        };
        guard::count(
            "the number of sleep states",
            self.sleep_states().len() + 1,
            0..=MAX_SLEEP_STATES,
        )?;
        self.hardware.sleep_states = [self.sleep_states(), &[state]].concat().into();
        Ok(self)
    }

    /// Lets its frequency change only between tasks. Otherwise a task may mix frequencies.
    #[must_use]
    pub fn with_one_frequency_per_task(mut self) -> Self {
        self.hardware.one_frequency_per_task = true;
        self
    }

    /// How many of a task's cycles it does in one of its own.
    pub fn work_per_cycle(&self) -> f64 {
        self.hardware.work_per_cycle
    }

    /// The name of its clock, if it has one.
    pub fn clock_domain(&self) -> Option<&str> {
        self.hardware.clock_domain.as_deref()
    }

    /// The sleep states, as they were added.
    pub fn sleep_states(&self) -> &[SleepState] {
        &self.hardware.sleep_states
    }

    /// Whether its frequency changes only between tasks.
    pub fn has_one_frequency_per_task(&self) -> bool {
        self.hardware.one_frequency_per_task
    }

    /// The least power of any state in which it can wait.
    pub(crate) fn least_waiting_watts(&self) -> f64 {
        self.sleep_states().iter().map(SleepState::watts).fold(self.idle_watts(), f64::min)
    }

    /// Without sleep states, and idling at `watts`.
    pub(crate) fn waiting_at(&self, watts: f64) -> Self {
        let mut plain = self.with_table(self.points().into(), watts);
        plain.hardware.sleep_states = Arc::default();
        plain
    }

    /// The joules of a gap, and the state to spend it in.
    pub(crate) fn cheapest_wait(&self, seconds: f64, must_wake: bool) -> (f64, Option<usize>) {
        let asleep = self.sleep_states().iter().enumerate().filter_map(|(index, state)| {
            let waking = if must_wake { state.wake_seconds } else { 0.0 };
            let joules =
                state.entry_joules + state.watts * (seconds - waking) + self.idle_watts() * waking;
            (waking <= seconds).then_some((joules, Some(index)))
        });
        asleep.fold((self.idle_watts() * seconds, None), |best, other| {
            if other.0 < best.0 { other } else { best }
        })
    }
}

/// For each processor, the first one on its clock. `None` if no two share one.
pub(crate) fn shared_clocks(processors: &[Processor]) -> Option<Vec<usize>> {
    processors.iter().find(|processor| processor.clock_domain().is_some())?;
    let mut firsts = HashMap::new();
    let clocks = Vec::from_iter(processors.iter().enumerate().map(|(index, processor)| {
        processor.clock_domain().map_or(index, |domain| *firsts.entry(domain).or_insert(index))
    }));
    clocks.iter().enumerate().any(|(index, &first)| first != index).then_some(clocks)
}

/// Accepts clock domains whose processors are alike.
pub(super) fn valid_domains(processors: &[Processor]) -> Result<(), InputError> {
    for (index, first) in shared_clocks(processors).into_iter().flatten().enumerate() {
        let (own, other) = (&processors[index], &processors[first]);
        let differences = [
            ("operating points", own.points() != other.points()),
            ("idle power", own.idle_watts() != other.idle_watts()),
            ("switching time", own.switch_seconds() != other.switch_seconds()),
            ("sleep states", own.sleep_states() != other.sleep_states()),
            (
                "rule on frequencies per task",
                own.has_one_frequency_per_task() != other.has_one_frequency_per_task(),
            ),
        ];
        if let Some((what, _)) = differences.into_iter().find(|difference| difference.1) {
            let remedy = format!(
                "it differs from processor {first} in its {what}, so it cannot share that clock"
            );
            let error = InputError::new(
                "clock_domain",
                format!("{:?}", own.clock_domain().unwrap_or_default()),
                remedy,
            );
            return Err(error.about(format_args!("processor {index}")));
        }
    }
    Ok(())
}
