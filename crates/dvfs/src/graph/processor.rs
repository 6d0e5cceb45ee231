use std::fmt::{self, Display};
use std::sync::Arc;

use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};

use super::hull::Hull;
use super::limits::{MAX_POINTS, MAX_SLEEP_STATES};
use super::operating_point::nearest;
use super::task::CYCLES_PER_SECOND_AT_SPEED_1;
use crate::{Error, OperatingPoint, SleepState};

const MAX_DOMAIN_BYTES: usize = 64;

/// A core or a GPU. For scheduling it needs only a [speed](Self::of_speed) or a [kind](Self::of_kind); for energy, a
/// [table of powers](Self::from_hertz_and_watts). Clones share their table, so `vec![processor; 64]` is cheap.
#[derive(Clone, Debug, PartialEq)]
pub struct Processor {
    pub(crate) name: Option<Arc<str>>,
    pub(crate) kind: Option<Arc<str>>,
    /// A processor has either a speed or operating points.
    speed: Option<f64>,
    points: Arc<[OperatingPoint]>,
    pub(crate) hull: Hull,
    work_per_cycle: f64,
    idle_watts: f64,
    switch_seconds: f64,
    pub(super) clock_domain: Option<Arc<str>>,
    sleep_states: Arc<[SleepState]>,
    one_frequency_per_task: bool,
    free_from: f64,
}

impl Processor {
    /// A processor on which a task [of seconds](crate::Task::of_seconds) takes those seconds over `speed`. It has no
    /// frequencies and no power, so the planners of energy take it only for tasks with a profile.
    ///
    /// # Errors
    /// If the speed is not finite and above 0.
    pub fn of_speed(speed: f64) -> Result<Self, Error> {
        let speed = guard::positive("speed", speed, "number")?;
        guard::positive("speed times 1e9", speed * CYCLES_PER_SECOND_AT_SPEED_1, "number")?;
        Ok(Self { speed: Some(speed), ..Self::of_table(Arc::default()) })
    }

    /// A processor of speed 1 and of this kind, for tasks with [times by kind](crate::Task::of_seconds_on).
    pub fn of_kind(kind: impl Into<String>) -> Self {
        Self { speed: Some(1.0), ..Self::of_table(Arc::default()) }.with_kind(kind)
    }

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
        Ok(Self::of_table(points.into()))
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
        Self::of_table(table.map(point).into()).with_name(name)
    }

    /// `points` rise in frequency.
    fn of_table(points: Arc<[OperatingPoint]>) -> Self {
        Self {
            name: None,
            kind: None,
            speed: None,
            hull: Hull::new(&points, 0.0),
            points,
            work_per_cycle: 1.0,
            idle_watts: 0.0,
            switch_seconds: 0.0,
            clock_domain: None,
            sleep_states: Arc::default(),
            one_frequency_per_task: false,
            free_from: 0.0,
        }
    }

    /// Sets the name that charts show. A processor that was given no kind goes by its name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into().into()), ..self }
    }

    /// Sets the kind, by which it is known to tasks with [times by kind](crate::Task::of_seconds_on).
    #[must_use]
    pub fn with_kind(self, kind: impl Into<String>) -> Self {
        Self { kind: Some(kind.into().into()), ..self }
    }

    /// Sets how many of a task's cycles the processor does in one clock cycle. The default is 1. Tasks with a profile
    /// speed up by the same factor. With a table of powers, a time for its kind counts as measured on it, and does not
    /// change.
    ///
    /// # Errors
    /// If `work`, or a frequency times `work`, is not finite and above 0.
    pub fn with_work_per_cycle(mut self, work: f64) -> Result<Self, Error> {
        self.work_per_cycle = guard::positive("work_per_cycle", work, "number")?;
        let slowest = self.points.first().map(|point| work * point.hertz);
        for cycles_per_second in slowest.into_iter().chain([self.cycles_per_second()]) {
            guard::positive("work_per_cycle times hertz", cycles_per_second, "number")?;
        }
        Ok(self)
    }

    /// Sets the power drawn while no task runs, switching included. For a table that was measured
    /// above idle, call [`with_baseline_watts`](Self::with_baseline_watts) instead: the calls about energy
    /// refuse to run a task by a table that has a power below the idle power.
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
    pub fn with_baseline_watts(mut self, watts: f64) -> Result<Self, Error> {
        let baseline = guard::non_negative("baseline_watts", watts, "power")?;
        if self.has_table() {
            let raised = self.points.iter().map(|point| (point.hertz, point.watts + baseline));
            self.points = Self::from_hertz_and_watts(raised)?.points;
        }
        let raise = |state: &SleepState| state.drawing_more(baseline).validated();
        self.sleep_states = self.sleep_states.iter().map(raise).collect::<Result<_, _>>()?;
        let idle_watts = self.idle_watts + baseline;
        self.with_idle_watts(idle_watts)
    }

    /// Sets the pause that each change of frequency needs, within a task or between two.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn with_switch_seconds(mut self, seconds: f64) -> Result<Self, Error> {
        self.switch_seconds = guard::non_negative("switch_seconds", seconds, "time")?;
        Ok(self)
    }

    /// Puts the processor on a clock that is shared by all processors with the same `domain`, such as "policy0". Those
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
    /// // With a clock each, the tasks would run at 800 and 400 MHz, on 0.9 + 0.17 J.
    /// assert!((best.objective() - 1.32).abs() < 1e-6);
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
                self.clock_domain = Some(domain.into());
                return Ok(self);
            }
        };
        Err(InputError::new("clock_domain", format!("{:?}", format!("{domain:.80}")), remedy)
            .into())
    }

    /// Adds a sleep state. In each gap the processor takes the cheapest state that it can wake from in time, or idles.
    ///
    /// # Errors
    /// If a number is negative or not finite, or it has 32 states already.
    pub fn with_sleep_state(mut self, state: SleepState) -> Result<Self, Error> {
        self.sleep_states = [self.sleep_states(), &[state.validated()?]].concat().into();
        guard::count("the number of sleep states", self.sleep_states.len(), 0..=MAX_SLEEP_STATES)?;
        Ok(self)
    }

    /// Lets its frequency change only between tasks. Otherwise a task may mix frequencies.
    #[must_use]
    pub fn with_one_frequency_per_task(self) -> Self {
        Self { one_frequency_per_task: true, ..self }
    }

    /// Sets the time, in seconds, before which it starts no task. Its node can receive data before then.
    ///
    /// # Errors
    /// If it is negative or not finite.
    pub fn with_free_from(self, seconds: f64) -> Result<Self, Error> {
        Ok(Self { free_from: guard::non_negative("free_from", seconds, "time")? + 0.0, ..self })
    }

    /// The name or, without one, the kind.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref().or(self.kind.as_deref())
    }

    /// The kind or, without one, the name.
    pub fn kind(&self) -> Option<&str> {
        self.kind.as_deref().or(self.name.as_deref())
    }

    /// The speed of a processor that has no table of powers.
    pub fn speed(&self) -> Option<f64> {
        self.speed
    }

    /// The operating points, from the slowest up. There are none if it has only a speed or a kind.
    pub fn points(&self) -> &[OperatingPoint] {
        &self.points
    }

    /// The point with the highest frequency; 0 Hz and 0 W if there is none.
    pub fn fastest(&self) -> OperatingPoint {
        self.points.last().copied().unwrap_or(OperatingPoint { hertz: 0.0, watts: 0.0 })
    }

    /// The power drawn while no task runs.
    pub fn idle_watts(&self) -> f64 {
        self.idle_watts
    }

    /// The pause that a change of frequency needs.
    pub fn switch_seconds(&self) -> f64 {
        self.switch_seconds
    }

    /// How many of a task's cycles it does in one of its own.
    pub fn work_per_cycle(&self) -> f64 {
        self.work_per_cycle
    }

    /// The name of its clock, if it has one.
    pub fn clock_domain(&self) -> Option<&str> {
        self.clock_domain.as_deref()
    }

    /// The sleep states, as they were added.
    pub fn sleep_states(&self) -> &[SleepState] {
        &self.sleep_states
    }

    /// Whether its frequency changes only between tasks.
    pub fn has_one_frequency_per_task(&self) -> bool {
        self.one_frequency_per_task
    }

    /// The time before which it starts no task.
    pub fn free_from(&self) -> f64 {
        self.free_from
    }

    /// The points that are never worth using if switching is free: a mix of other points, or of one
    /// and idling, is as fast and draws no more.
    pub fn wasteful_points(&self) -> Vec<OperatingPoint> {
        self.points.iter().copied().filter(|point| !self.hull.points().contains(point)).collect()
    }

    pub(crate) fn has_table(&self) -> bool {
        self.speed.is_none()
    }

    /// Whether it can run at `hertz`, give or take rounding. Without a table, nothing rules a frequency out.
    pub(super) fn offers(&self, hertz: f64) -> bool {
        nearest(&self.points, hertz, OperatingPoint::hertz)
            .is_none_or(|point| (point.hertz / hertz - 1.0).abs() <= RELATIVE_TOLERANCE)
    }

    /// Its highest frequency, or the frequency that its speed stands for.
    pub(crate) fn full_speed_hertz(&self) -> f64 {
        self.speed.map_or(self.fastest().hertz, |speed| speed * CYCLES_PER_SECOND_AT_SPEED_1)
    }

    /// The cycles of a task that it does in a second at full speed.
    pub(crate) fn cycles_per_second(&self) -> f64 {
        self.full_speed_hertz() * self.work_per_cycle
    }

    /// The same processor with another table, which is not checked, and without sleep states.
    pub(crate) fn with_table(&self, points: Arc<[OperatingPoint]>, idle_watts: f64) -> Self {
        let (hull, speed) =
            (Hull::new(&points, idle_watts), self.speed.filter(|_| points.is_empty()));
        Self { speed, hull, points, idle_watts, sleep_states: Arc::default(), ..self.clone() }
    }

    /// The same processor without sleep states, and idling at `watts`.
    pub(crate) fn always_waiting_at(&self, watts: f64) -> Self {
        self.with_table(self.points.clone(), watts)
    }

    /// The same processor on a clock of its own, and doing one cycle of work in each of its cycles.
    pub(crate) fn as_bare_clock(&self) -> Self {
        Self {
            work_per_cycle: 1.0,
            clock_domain: None,
            sleep_states: Arc::default(),
            ..self.clone()
        }
    }

    /// The least power of any state in which it can wait.
    pub(crate) fn least_waiting_watts(&self) -> f64 {
        self.sleep_states.iter().map(SleepState::watts).fold(self.idle_watts, f64::min)
    }

    /// The least joules for a gap of `seconds`, and the index of the sleep state that reaches them, if one does.
    pub(crate) fn cheapest_wait(&self, seconds: f64, must_wake: bool) -> (f64, Option<usize>) {
        let mut cheapest = (self.idle_watts * seconds, None);
        for (index, state) in self.sleep_states.iter().enumerate() {
            let waking = if must_wake { state.wake_seconds() } else { 0.0 };
            let joules = state.entry_joules()
                + state.watts() * (seconds - waking)
                + self.idle_watts * waking;
            if waking <= seconds && joules < cheapest.0 {
                cheapest = (joules, Some(index));
            }
        }
        cheapest
    }

    /// Accepts a table whose powers can be whole. Without the idle power in it, running slowly would seem to save
    /// energy that it does not.
    pub(crate) fn require_whole_powers(&self) -> Result<(), InputError> {
        self.idle_warning().map_or(Ok(()), |warning| {
            Err(guard::refuse("idle_watts", self.idle_watts, format!("it {warning}")))
        })
    }

    /// What to tell the user if idling draws more than running, as when the table leaves out the
    /// idle power.
    pub(crate) fn idle_warning(&self) -> Option<String> {
        // If any point draws less than idling, so does the first on the hull.
        let point = self.hull.points().first().filter(|point| point.watts < self.idle_watts)?;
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
        if let Some(speed) = self.speed {
            return write!(f, "{name} of speed {}", Figure(speed));
        }
        write!(f, "{name} with {count} frequencies from {} to {}", self.points[0], self.fastest())?;
        self.idle_warning().map_or(Ok(()), |warning| write!(f, " (it {warning})"))
    }
}
