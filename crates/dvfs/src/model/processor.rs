use std::fmt::{self, Display};
use std::sync::Arc;

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};

use super::task::UNIT_HERTZ;
use crate::Error;
use crate::model::{Hardware, Hull};

/// The most operating points of one processor.
pub const MAX_POINTS: usize = 1_000;

/// The most processors in a cluster.
pub const MAX_PROCESSORS: usize = 10_000;

/// A frequency, and the power drawn while running at it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(deny_unknown_fields))]
pub struct OperatingPoint {
    pub(crate) hertz: f64,
    pub(crate) watts: f64,
}

impl OperatingPoint {
    /// Cycles per second.
    pub fn hertz(&self) -> f64 {
        self.hertz
    }

    /// The whole power, not only that above idling.
    pub fn watts(&self) -> f64 {
        self.watts
    }
}

/// Prints the frequency alone, which is how a [`Plan::timeline`](crate::Plan::timeline) names it.
impl Display for OperatingPoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.hertz {
            1e6.. => write!(f, "{:.9} MHz", Figure(self.hertz / 1e6)),
            _ => write!(f, "{:.9} Hz", Figure(self.hertz)),
        }
    }
}

/// A core or a GPU. Clones share their table, so `vec![processor; 64]` is cheap.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(into = "crate::stored::StoredProcessor"))]
#[cfg_attr(feature = "serde", serde(try_from = "crate::stored::StoredProcessor"))]
pub struct Processor {
    name: Option<Arc<str>>,
    points: Arc<[OperatingPoint]>,
    idle_watts: f64,
    switch_seconds: f64,
    pub(crate) hardware: Hardware,
    pub(crate) hull: Hull,
}

impl Processor {
    /// A processor from (hertz, watts) pairs, in any order and of any shape. It draws nothing while
    /// idle and switches in no time, until you say otherwise.
    ///
    /// # Errors
    /// For an empty or all-zero table, a frequency with two powers, a frequency of 0, or a number
    /// that is negative or not finite.
    ///
    /// # Example
    /// ```
    /// # use dvfs::Processor;
    /// let cpu = Processor::from_hertz_and_watts([(1e9, 1.0), (2e9, 6.0), (3e9, 9.0)])?;
    /// // Half the time at 1 GHz and half at 3 GHz is as fast as 2 GHz, and draws 5 W.
    /// assert_eq!(cpu.wasteful_points()[0].hertz(), 2e9);
    /// # Ok::<(), dvfs::Error>(())
    /// ```
    pub fn from_hertz_and_watts(
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Result<Self, Error> {
        let point = |(index, (hertz, watts))| {
            let about = |error: InputError| error.about(format_args!("point {index}"));
            let hertz = guard::positive("hertz", hertz, "frequency").map_err(about)?;
            let watts = guard::non_negative("watts", watts, "power").map_err(about)?;
            Ok(OperatingPoint { hertz, watts })
        };
        let points = points.into_iter().take(MAX_POINTS + 1).enumerate().map(point);
        let mut points = points.collect::<Result<Vec<_>, InputError>>()?;
        if !(1..=MAX_POINTS).contains(&points.len()) {
            let value = if points.is_empty() { "empty" } else { "too long" };
            let remedy = format!("give 1 to {MAX_POINTS} operating points");
            return Err(InputError::new("points", value, remedy).into());
        }
        if points.iter().all(|point| point.watts == 0.0) {
            let remedy = "give the power that was measured at each frequency";
            return Err(InputError::new("watts", "0 at every point", remedy).into());
        }
        points.sort_by(|a, b| a.hertz.total_cmp(&b.hertz));
        points.dedup();
        if let Some([first, second]) = points.windows(2).find(|pair| pair[0].hertz == pair[1].hertz)
        {
            let value = format!("both {} and {}", Figure(first.watts), Figure(second.watts));
            let error = InputError::new("watts", value, "give one power for each frequency");
            return Err(error.about(first).into());
        }
        Ok(Self::from_sorted(points.into()))
    }

    /// For when only time matters: a processor on which a task [of seconds](crate::Task::of_seconds) takes those
    /// seconds over `speed`. To the planners of energy it has one frequency, and draws 1 W while it runs.
    ///
    /// # Errors
    /// If the speed is not finite and above 0.
    pub fn of_speed(speed: f64) -> Result<Self, Error> {
        Self::from_hertz_and_watts([(guard::positive("speed", speed, "number")? * UNIT_HERTZ, 1.0)])
    }

    /// One of speed 1 with this name, for tasks with [times by kind](crate::Task::of_seconds_on).
    pub fn of_kind(name: impl Into<String>) -> Self {
        Self::from_sorted([OperatingPoint { hertz: UNIT_HERTZ, watts: 1.0 }].into()).with_name(name)
    }

    fn from_sorted(points: Arc<[OperatingPoint]>) -> Self {
        let hull = Hull::new(&points, 0.0);
        Self {
            name: None,
            points,
            idle_watts: 0.0,
            switch_seconds: 0.0,
            hardware: Hardware::default(),
            hull,
        }
    }

    /// Unchecked, for the tables that the planners derive.
    pub(super) fn with_table(&self, points: Arc<[OperatingPoint]>, idle_watts: f64) -> Self {
        Self { hull: Hull::new(&points, idle_watts), points, idle_watts, ..self.clone() }
    }

    /// The Transmeta Crusoe of Rizvandi 2013, Table 3-1, which gives no idle power.
    pub fn crusoe() -> Self {
        let table = [(300, 1.3), (400, 1.9), (533, 3.0), (600, 4.2), (667, 5.3)];
        Self::built_in("Crusoe", table)
    }

    /// The Intel XScale of Rizvandi 2013, Table 3-1, which gives no idle power.
    pub fn xscale() -> Self {
        let table = [(150, 0.08), (400, 0.17), (600, 0.4), (800, 0.9), (1_000, 1.6)];
        Self::built_in("XScale", table)
    }

    fn built_in(name: &str, table: [(u32, f64); 5]) -> Self {
        let point =
            |(megahertz, watts)| OperatingPoint { hertz: f64::from(megahertz) * 1e6, watts };
        Self::from_sorted(table.map(point).into()).with_name(name)
    }

    /// Sets the name that charts show. It is also the processor's kind.
    #[must_use]
    pub fn with_name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into().into());
        self
    }

    /// Sets the power drawn while no task runs, switching included. For a table that was measured
    /// above idle, call [`with_baseline_watts`](Self::with_baseline_watts) instead.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn with_idle_watts(mut self, watts: f64) -> Result<Self, Error> {
        self.idle_watts = guard::non_negative("idle_watts", watts, "power")?;
        self.hull = Hull::new(&self.points, self.idle_watts);
        Ok(self)
    }

    /// Adds power that is drawn all the time, to every operating point, to idling and to sleep. It turns a
    /// table that was measured above idle into one of whole power.
    ///
    /// # Errors
    /// If it is negative or not finite, or a sum is above 1e60.
    ///
    /// # Example
    /// ```
    /// # use dvfs::Processor;
    /// let cpu = Processor::from_hertz_and_watts([(1e9, 0.5)])?.with_baseline_watts(2.0)?;
    /// assert_eq!((cpu.fastest().watts(), cpu.idle_watts()), (2.5, 2.0));
    /// # Ok::<(), dvfs::Error>(())
    /// ```
    pub fn with_baseline_watts(self, watts: f64) -> Result<Self, Error> {
        let baseline = guard::non_negative("baseline_watts", watts, "power")?;
        let raised = self.points.iter().map(|point| (point.hertz, point.watts + baseline));
        let points = Self::from_hertz_and_watts(raised)?.points;
        let idle = self.idle_watts + baseline;
        let mut raised = Self { points, ..self }.with_idle_watts(idle)?;
        for mut state in std::mem::take(&mut raised.hardware.sleep_states).iter().copied() {
            state.watts += baseline;
            raised = raised.with_sleep_state(state)?;
        }
        Ok(raised)
    }

    /// Sets the pause that each change of frequency needs, within a task or between two.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn with_switch_seconds(mut self, seconds: f64) -> Result<Self, Error> {
        self.switch_seconds = guard::non_negative("switch_seconds", seconds, "time")?;
        Ok(self)
    }

    /// The name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The operating points, from the slowest up.
    pub fn points(&self) -> &[OperatingPoint] {
        &self.points
    }

    /// The point with the highest frequency.
    pub fn fastest(&self) -> OperatingPoint {
        self.points[self.points.len() - 1]
    }

    /// The power drawn while no task runs.
    pub fn idle_watts(&self) -> f64 {
        self.idle_watts
    }

    /// The pause that a change of frequency needs.
    pub fn switch_seconds(&self) -> f64 {
        self.switch_seconds
    }

    /// The points that are never worth using if switching is free: a mix of other points, or of one
    /// and idling, is as fast and draws no more.
    pub fn wasteful_points(&self) -> Vec<OperatingPoint> {
        self.points.iter().copied().filter(|point| !self.hull.points().contains(point)).collect()
    }

    /// What to tell the user if the table is that of `of_speed` or `of_kind`.
    pub(crate) fn table_warning(&self) -> Option<String> {
        matches!(*self.points, [OperatingPoint { watts: 1.0, .. }])
            .then(|| "has no table of powers, and counts as 1 W".into())
    }

    /// What to tell the user if idling draws more than running, as when the table leaves out the
    /// idle power.
    pub(crate) fn idle_warning(&self) -> Option<String> {
        let point = self.points.iter().find(|point| point.watts < self.idle_watts)?;
        Some(format!(
            "idles at {} W, above its {} W at {point}; if its table was measured above idle, \
             give the idle power to `with_baseline_watts` instead",
            Figure(self.idle_watts),
            Figure(point.watts)
        ))
    }
}

impl Display for Processor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, count) = (self.name().unwrap_or("a processor"), self.points.len());
        write!(f, "{name} with {count} frequencies from {} to {}", self.points[0], self.fastest())?;
        self.idle_warning().map_or(Ok(()), |warning| write!(f, " (it {warning})"))
    }
}

pub(crate) fn valid_processors(processors: &[Processor]) -> Result<(), InputError> {
    guard::count("processors.len()", processors.len(), 1..=MAX_PROCESSORS)
}
