use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use super::limits::MAX_PROCESSORS;
use crate::{Error, Profile};

/// Where seconds and cycles meet, a speed of 1 stands for 1 GHz.
pub(crate) const CYCLES_PER_SECOND_AT_SPEED_1: f64 = 1e9;

/// Work that runs on one processor. [`TaskGraph::new`](crate::TaskGraph::new) checks its numbers.
#[derive(Clone, Debug)]
#[must_use]
pub struct Task {
    pub(crate) work: Work,
    recorded_hertz: Option<f64>,
    is_as_measured: bool,
    fixed_share: f64,
    /// Sorted, and without repeats.
    pins: Option<Arc<[usize]>>,
    name: Option<Box<str>>,
    label: Option<Box<str>>,
    task_type: Option<Arc<str>>,
    earliest_start: f64,
}

/// The ways to say how long a task takes.
#[derive(Clone, Debug)]
pub(crate) enum Work {
    Unknown,
    Cycles(f64),
    Seconds(f64),
    ByKind(Box<[(Arc<str>, f64)]>),
    Profiled(Profile),
}

impl Task {
    /// A task of this many clock cycles, which may be 0.
    pub fn new(cycles: f64) -> Self {
        // Adding 0 turns -0.0, which sorts apart from 0.0, into 0.0.
        Self::untimed().with_work(Work::Cycles(cycles + 0.0))
    }

    /// A task that takes this long on a processor [of speed](crate::Processor::of_speed) 1. On a processor with
    /// frequencies it takes this long at its [recorded clock](Self::with_recorded_hertz), or else at 1 GHz.
    pub fn of_seconds(seconds: f64) -> Self {
        Self::untimed().with_seconds(seconds)
    }

    /// A task with its seconds on each [kind](crate::Processor::kind) of processor at full speed. It is barred from all
    /// other kinds. The letter case of a kind does not matter.
    pub fn of_seconds_on(times: impl IntoIterator<Item = (impl Into<Arc<str>>, f64)>) -> Self {
        Self::untimed().with_seconds_on(times)
    }

    /// A task that was measured at each frequency. Its profile gives its time and energy, in place of the processor's
    /// powers. A processor with a table runs it only at the frequencies that the table and the profile both have.
    pub fn of_profile(profile: &Profile) -> Self {
        Self::untimed().with_work(Work::Profiled(profile.clone()))
    }

    /// A task whose time is not known yet. A graph can hold it, but cannot be planned until it has a time.
    pub fn untimed() -> Self {
        Self {
            work: Work::Unknown,
            recorded_hertz: None,
            is_as_measured: false,
            fixed_share: 0.0,
            pins: None,
            name: None,
            label: None,
            task_type: None,
            earliest_start: 0.0,
        }
    }

    /// Replaces its time, as [`of_seconds`](Self::of_seconds) gives it. Its other settings stay.
    pub fn with_seconds(self, seconds: f64) -> Self {
        self.with_work(Work::Seconds(seconds + 0.0))
    }

    /// Replaces its time, as [`of_seconds_on`](Self::of_seconds_on) gives it. Its other settings stay.
    pub fn with_seconds_on(
        self,
        times: impl IntoIterator<Item = (impl Into<Arc<str>>, f64)>,
    ) -> Self {
        let times = times.into_iter().take(MAX_PROCESSORS + 1);
        self.with_work(Work::ByKind(
            times.map(|(kind, seconds)| (kind.into(), seconds + 0.0)).collect(),
        ))
    }

    fn with_work(self, work: Work) -> Self {
        Self { work, recorded_hertz: None, is_as_measured: false, ..self }
    }

    /// Sets the clock at which a task of seconds was timed. Only processors with frequencies take note of it.
    ///
    /// # Example
    /// ```
    /// # use dvfs::*;
    /// let graph = TaskGraph::new([Task::of_seconds(100.0).with_recorded_hertz(2.4e9)], [])?;
    /// let seconds_on = |processor| Mapping::new(&graph, &[processor], [[0]]).map(|mapping| mapping.makespan());
    /// assert_eq!(seconds_on(Processor::from_hertz_and_watts([(1.2e9, 5.0)])?)?, 200.0);
    /// assert_eq!(seconds_on(Processor::of_speed(1.0)?)?, 100.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn with_recorded_hertz(self, hertz: f64) -> Self {
        Self { recorded_hertz: Some(hertz), ..self }
    }

    /// Says that its profile, or its times by kind, were measured on the very processors that it will run on. Their
    /// speed, work per cycle and frequencies then change nothing.
    pub fn with_times_as_measured(self) -> Self {
        Self { is_as_measured: true, ..self }
    }

    /// Sets the share of the task's time at full speed that does not depend on the frequency, such as waiting for
    /// memory. That time is spread evenly through the task, and draws the power of whichever frequency is set.
    pub fn with_fixed_share(self, fixed_share: f64) -> Self {
        Self { fixed_share, ..self }
    }

    /// Lets it run only on these processors, by their indices in the list that a planner gets.
    ///
    /// # Example
    /// ```
    /// # use dvfs::*;
    /// let graph = TaskGraph::new([Task::of_seconds(8.0).pinned_to([0])], [])?;
    /// let processors = [Processor::of_speed(1.0)?, Processor::of_speed(4.0)?];
    /// assert_eq!(min_makespan(&graph, &processors, &Budget::default())?.objective(), 8.0);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn pinned_to(self, processors: impl IntoIterator<Item = usize>) -> Self {
        // An index that is too high gets the task refused, so an endless range need not be read to its end.
        let pins = processors.into_iter().take_while_inclusive(|&index| index < MAX_PROCESSORS);
        Self { pins: Some(pins.sorted_unstable().dedup().collect()), ..self }
    }

    /// Sets the name that messages show, and by which a table of times knows it.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into().into()), ..self }
    }

    /// Sets what people call it, where its name is only an id. Charts show the label. Several tasks may share one.
    pub fn with_label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into().into()), ..self }
    }

    /// Sets its type, such as the program that it runs. Charts colour tasks by type, and a run learns for each type how
    /// the times are off. It changes no plan.
    pub fn with_type(self, task_type: impl Into<Arc<str>>) -> Self {
        Self { task_type: Some(task_type.into()), ..self }
    }

    /// Sets the time, in seconds, before which it may not start.
    pub fn with_earliest_start(self, seconds: f64) -> Self {
        Self { earliest_start: seconds + 0.0, ..self }
    }

    /// Whether it has a time in any form.
    pub fn has_time(&self) -> bool {
        !matches!(self.work, Work::Unknown)
    }

    /// Its time at speed 1, if it was given in seconds or in cycles.
    pub fn seconds(&self) -> Option<f64> {
        match self.work {
            Work::Seconds(seconds) => Some(seconds),
            Work::Cycles(cycles) => Some(cycles / CYCLES_PER_SECOND_AT_SPEED_1),
            _ => None,
        }
    }

    /// The clock cycles that it needs. With times by kind or a profile, its shortest time counts as a run at 1 GHz.
    /// A task without a time has 0.
    pub fn cycles(&self) -> f64 {
        let seconds = match &self.work {
            Work::Cycles(cycles) => return *cycles,
            Work::Unknown => 0.0,
            Work::Seconds(seconds) => *seconds,
            Work::Profiled(profile) => profile.quickest().1,
            Work::ByKind(times) => times.iter().map(|time| time.1).reduce(f64::min).unwrap_or(0.0),
        };
        seconds * self.recorded_hertz.unwrap_or(CYCLES_PER_SECOND_AT_SPEED_1)
    }

    /// Its (kind, seconds), if it has times by kind.
    pub fn seconds_by_kind(&self) -> Option<&[(Arc<str>, f64)]> {
        match &self.work {
            Work::ByKind(times) => Some(times),
            _ => None,
        }
    }

    /// Its profile, if it has one.
    pub fn profile(&self) -> Option<&Profile> {
        match &self.work {
            Work::Profiled(profile) => Some(profile),
            _ => None,
        }
    }

    /// The clock at which it was timed, if that is known.
    pub fn recorded_hertz(&self) -> Option<f64> {
        self.recorded_hertz
    }

    /// Whether its times hold [as they were measured](Self::with_times_as_measured).
    pub fn has_times_as_measured(&self) -> bool {
        self.is_as_measured
    }

    /// The share of its time at full speed that takes as long at any frequency.
    pub fn fixed_share(&self) -> f64 {
        self.fixed_share
    }

    /// The only processors that may run it, by rising index, if it is pinned.
    pub fn pins(&self) -> Option<&[usize]> {
        self.pins.as_deref()
    }

    /// The name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The label, if it has one.
    pub fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    /// The type, if it has one.
    pub fn task_type(&self) -> Option<&str> {
        self.task_type.as_deref()
    }

    /// The time before which it may not start.
    pub fn earliest_start(&self) -> f64 {
        self.earliest_start
    }

    /// Whether its time falls in proportion to frequency, and its power is its processor's.
    pub(crate) fn follows_the_clock(&self) -> bool {
        self.fixed_share == 0.0 && self.profile().is_none()
    }

    /// The task's time at `hertz` divided by its time at the `highest` frequency, for a task without a profile.
    pub(crate) fn stretch(&self, hertz: f64, highest: f64) -> f64 {
        1.0 + (1.0 - self.fixed_share) * (highest / hertz - 1.0)
    }

    /// How messages name the task at this index.
    pub(super) fn describe(&self, index: usize) -> String {
        let quoted = |text: &str| format!("{:?}", format!("{text:.80}"));
        let name = self.name().map_or_else(|| index.to_string(), quoted);
        match self.label().filter(|&label| Some(label) != self.name()) {
            Some(label) => format!("task {name} ({})", quoted(&label.replace('\n', " "))),
            None => format!("task {name}"),
        }
    }

    /// `scaled_profiles` has the profiles that were scaled so far, so that tasks which shared one still do.
    pub(super) fn scaled(
        &self,
        factor: f64,
        scaled_profiles: &mut HashMap<usize, Profile>,
    ) -> Result<Self, Error> {
        let work = match &self.work {
            Work::Unknown => Work::Unknown,
            Work::Cycles(cycles) => Work::Cycles(cycles * factor),
            Work::Seconds(seconds) => Work::Cycles(seconds * CYCLES_PER_SECOND_AT_SPEED_1 * factor),
            Work::ByKind(times) => Work::ByKind(
                times.iter().map(|(kind, seconds)| (kind.clone(), seconds * factor)).collect(),
            ),
            Work::Profiled(profile) => {
                Work::Profiled(match scaled_profiles.entry(profile.identity()) {
                    Entry::Occupied(known) => known.get().clone(),
                    Entry::Vacant(new) => new.insert(profile.scaled(factor)?).clone(),
                })
            }
        };
        Ok(Self { work, recorded_hertz: None, ..self.clone() })
    }

    pub(super) fn validate(&self) -> Result<(), InputError> {
        self.validate_fixed_share()?;
        guard::non_negative("earliest_start", self.earliest_start, "time")?;
        if let Some(pins) = self.pins() {
            guard::count("the number of its pins", pins.len(), 1..=usize::MAX)?;
            guard::count("pinned_to", pins[pins.len() - 1], 0..=MAX_PROCESSORS - 1)?;
        }
        if let Some(hertz) = self.recorded_hertz {
            guard::positive("recorded_hertz", hertz, "frequency")?;
            if !matches!(self.work, Work::Seconds(_)) {
                return Err(guard::refuse(
                    "recorded_hertz",
                    hertz,
                    "only a task of seconds has one",
                ));
            }
        }
        if self.is_as_measured && !matches!(self.work, Work::ByKind(_) | Work::Profiled(_)) {
            let remedy = "that is only for a task with a profile or with times by kind";
            return Err(InputError::new("times_as_measured", "set", remedy));
        }
        match &self.work {
            Work::Unknown | Work::Profiled(_) => Ok(()),
            Work::Cycles(cycles) => guard::non_negative("cycles", *cycles, "number").map(drop),
            Work::Seconds(seconds) => guard::non_negative("seconds", *seconds, "time")
                .and_then(|_| guard::non_negative("cycles", self.cycles(), "number"))
                .map(drop),
            Work::ByKind(times) => {
                guard::count("the number of its kinds", times.len(), 1..=MAX_PROCESSORS)?;
                times.iter().try_for_each(|(kind, seconds)| {
                    guard::non_negative("seconds", *seconds, "time").map(drop).map_err(|error| {
                        let field = format!("seconds on {kind:.80}");
                        InputError::new(field, error.value(), error.remedy())
                    })
                })
            }
        }
    }

    fn validate_fixed_share(&self) -> Result<(), InputError> {
        let share = self.fixed_share;
        let remedy = match share {
            0.0 => return Ok(()),
            _ if self.profile().is_some() => {
                "its profile has its time at each frequency already".into()
            }
            0.0..=1.0 => return Ok(()),
            1.0..=100.0 => {
                format!(
                    "give a share from 0 to 1, so {} for {}%",
                    Figure(share / 100.0),
                    Figure(share)
                )
            }
            _ => "give a share from 0 to 1".into(),
        };
        Err(guard::refuse("fixed_share", share, remedy))
    }
}

/// A task of seconds equals the task of as many cycles as it has at speed 1.
impl PartialEq for Task {
    fn eq(&self, other: &Self) -> bool {
        let is_same_work = match (&self.work, &other.work) {
            (Work::Unknown, Work::Unknown) => true,
            (Work::ByKind(a), Work::ByKind(b)) => a == b,
            (Work::Profiled(a), Work::Profiled(b)) => a == b,
            _ => self.seconds().and(other.seconds()).is_some() && self.cycles() == other.cycles(),
        };
        let settings = |task: &Self| (task.recorded_hertz, task.is_as_measured, task.fixed_share);
        is_same_work
            && settings(self) == settings(other)
            && (&self.pins, &self.name, &self.label) == (&other.pins, &other.name, &other.label)
            && (&self.task_type, self.earliest_start) == (&other.task_type, other.earliest_start)
    }
}
