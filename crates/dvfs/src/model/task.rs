use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::{Error, Profile};

/// The frequency of a processor of speed 1, at which seconds are cycles.
pub(crate) const UNIT_HERTZ: f64 = 1e9;

/// Work that runs on one processor. [`TaskGraph::new`](crate::TaskGraph::new) checks its numbers.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "crate::stored::StoredTask"))]
#[cfg_attr(feature = "serde", serde(try_from = "crate::stored::StoredTask"))]
#[must_use]
pub struct Task {
    pub(super) work: Work,
    fixed_share: f64,
    name: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) enum Work {
    Cycles(f64),
    /// Kept apart only so that an error can speak of seconds.
    Seconds(f64),
    ByKind(Box<[(Arc<str>, f64)]>),
    Profiled(Profile),
}

impl Task {
    /// A task of this many clock cycles, which may be 0.
    pub fn new(cycles: f64) -> Self {
        Self::of(Work::Cycles(cycles))
    }

    fn of(work: Work) -> Self {
        Self { work, fixed_share: 0.0, name: None }
    }

    /// A task that takes this long on a processor [of speed](crate::Processor::of_speed) 1, or of 1 GHz.
    pub fn of_seconds(seconds: f64) -> Self {
        Self::of(Work::Seconds(seconds))
    }

    /// A task with its seconds on each kind of processor at full speed. It is barred from all other kinds.
    ///
    /// A processor's kind is its [name](crate::Processor::of_kind), in any letter case.
    pub fn of_seconds_on(times: impl IntoIterator<Item = (impl Into<Arc<str>>, f64)>) -> Self {
        let times = times.into_iter().take(crate::MAX_PROCESSORS + 1);
        Self::of(Work::ByKind(times.map(|(kind, seconds)| (kind.into(), seconds)).collect()))
    }

    /// A task that was measured at each frequency. On any processor, the profile takes the place of the operating points.
    pub fn of_profile(profile: &Profile) -> Self {
        Self::of(Work::Profiled(profile.clone()))
    }

    /// Sets the share of its time at full speed that takes as long at any frequency, as waiting for memory does. It is
    /// spread evenly through the task, and draws the power of the frequency.
    pub fn with_fixed_share(self, fixed_share: f64) -> Self {
        Self { fixed_share, ..self }
    }

    /// Sets the name that messages show.
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    /// The clock cycles that it needs. With times by kind or a profile, those of the shortest at 1 GHz.
    pub fn cycles(&self) -> f64 {
        match &self.work {
            Work::Cycles(cycles) => *cycles,
            Work::Seconds(seconds) => seconds * UNIT_HERTZ,
            Work::Profiled(profile) => profile.quickest().1 * UNIT_HERTZ,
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

    /// Its profile, if it has one.
    pub fn profile(&self) -> Option<&Profile> {
        match &self.work {
            Work::Profiled(profile) => Some(profile),
            _ => None,
        }
    }

    /// The share of its time at full speed that takes as long at any frequency.
    pub fn fixed_share(&self) -> f64 {
        self.fixed_share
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

    /// `scaled` holds the profiles so far by their identities, so that tasks go on sharing them.
    pub(super) fn times(
        &self,
        factor: f64,
        scaled: &mut HashMap<usize, Profile>,
    ) -> Result<Self, Error> {
        let work = match &self.work {
            Work::ByKind(times) => Work::ByKind(
                times.iter().map(|(kind, seconds)| (kind.clone(), seconds * factor)).collect(),
            ),
            Work::Profiled(profile) => Work::Profiled(match scaled.entry(profile.identity()) {
                Entry::Occupied(known) => known.get().clone(),
                Entry::Vacant(new) => new.insert(profile.times(factor)?).clone(),
            }),
            Work::Cycles(_) | Work::Seconds(_) => Work::Cycles(self.cycles() * factor),
        };
        Ok(Self { work, fixed_share: self.fixed_share, name: self.name.clone() })
    }

    pub(super) fn validate(&mut self) -> Result<(), InputError> {
        if !(0.0..=1.0).contains(&self.fixed_share) {
            return Err(guard::refuse("fixed_share", self.fixed_share, "give a share from 0 to 1"));
        }
        if self.profile().is_some() {
            let remedy = "its profile has its time at each frequency already";
            return if self.fixed_share > 0.0 {
                Err(guard::refuse("fixed_share", self.fixed_share, remedy))
            } else {
                Ok(())
            };
        }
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
        (self.cycles(), self.seconds_by_kind(), self.profile(), self.fixed_share, self.name())
            == (
                other.cycles(),
                other.seconds_by_kind(),
                other.profile(),
                other.fixed_share,
                other.name(),
            )
    }
}
