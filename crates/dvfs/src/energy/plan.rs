use std::fmt::{self, Display};

use itertools::Itertools;
use loadplan_core::Timeline;
use loadplan_core::solver::Figure;

use crate::graph::instance::Instance;
use crate::graph::mapping::valid_deadline;
use crate::graph::operating_point::nearest;
use crate::{Energy, Error, Mapping, OperatingPoint, Processor, Schedule, Spell, TaskGraph, check};

/// A mapping, a deadline, and which frequency to run when.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    mapping: Mapping,
    deadline: f64,
    schedule: Schedule,
    energy: Energy,
}

impl Plan {
    /// Every task as early as it can and at full speed: what scaling is measured against.
    ///
    /// # Errors
    /// [`Error::Infeasible`] if the deadline is below the mapping's makespan. [`Error::Input`] if a task's power is not known.
    pub fn at_full_speed(mapping: &Mapping, deadline: f64) -> Result<Self, Error> {
        let deadline = valid_deadline("deadline", deadline, mapping.makespan())?;
        mapping.require_powers()?;
        Ok(Self::new(mapping, deadline, mapping.schedule().spells))
    }

    /// Keeps a schedule of your own as it is, to draw or store it, or to take its mapping.
    ///
    /// # Errors
    /// As [`check`](crate::check()).
    pub fn from_schedule(
        graph: &TaskGraph,
        processors: &[Processor],
        deadline: f64,
        schedule: impl AsRef<Schedule>,
    ) -> Result<Self, Error> {
        let schedule = schedule.as_ref();
        check(graph, processors, deadline, schedule)?;
        let mut hosts = vec![0; graph.tasks().len()];
        let mut middles = vec![0.0; hosts.len()];
        for spell in schedule.spells() {
            // Sorting by the middle, not the start, puts an empty task before a long one that starts at the same time.
            (hosts[spell.task], middles[spell.task]) =
                (spell.processor, spell.start + spell.seconds / 2.0);
        }
        let sequence = graph.order_by(|task| middles[task]);
        let instance = Instance::new(graph, processors)?;
        instance.require_plain_timing()?;
        let mapping = Mapping::in_sequence(&instance, &hosts, &sequence)?;
        Ok(Self::new(&mapping, deadline, schedule.spells().to_vec()))
    }

    /// `spells` must be valid.
    pub(crate) fn new(mapping: &Mapping, deadline: f64, spells: Vec<Spell>) -> Self {
        Self::with_watts(mapping, deadline, spells, |_, watts| watts)
    }

    /// `adjust` gets a task and the power of its operating point, and returns the power that the task draws.
    pub(super) fn with_watts(
        mapping: &Mapping,
        deadline: f64,
        mut spells: Vec<Spell>,
        adjust: impl Fn(usize, f64) -> f64,
    ) -> Self {
        spells.sort_by(|a, b| a.task.cmp(&b.task).then(a.start.total_cmp(&b.start)));
        let processors = mapping.processors();
        let (mut busy, mut idle_seconds) = (0.0, vec![deadline; processors.len()]);
        for spell in spells.iter().filter(|spell| spell.seconds > 0.0) {
            busy += spell.seconds * adjust(spell.task, point_of(mapping, spell).watts);
            idle_seconds[spell.processor] -= spell.seconds;
        }
        let mut plan = Self {
            mapping: mapping.clone(),
            deadline,
            schedule: Schedule::new(spells),
            energy: Energy::default(),
        };
        let mut idle = 0.0;
        for (index, processor) in processors.iter().enumerate() {
            let joules_of_gap = |(start, end, must_wake): (f64, f64, bool)| {
                processor.cheapest_wait(end - start, must_wake).0
            };
            idle += match processor.sleep_states() {
                [] => processor.idle_watts() * idle_seconds[index].max(0.0),
                _ => plan.gaps(index).map(joules_of_gap).sum(),
            };
        }
        plan.energy =
            Energy { busy, idle, platform: mapping.graph().platform_watts() * plan.makespan() };
        plan
    }

    /// The same spells, at the powers of `mapping`.
    pub(crate) fn priced_by(self, mapping: &Mapping) -> Self {
        Self::new(mapping, self.deadline, self.schedule.spells)
    }

    /// Each stretch in which a processor runs nothing, as (start, end, whether the processor runs again afterwards).
    pub(super) fn gaps(&self, processor: usize) -> impl Iterator<Item = (f64, f64, bool)> + '_ {
        let spells = self.mapping.orders()[processor].iter().flat_map(|&task| self.spells_of(task));
        let busy = spells
            .filter(|spell| spell.seconds > 0.0)
            .map(|spell| (spell.start, spell.end(), true));
        let all = [(0.0, 0.0, true)].into_iter().chain(busy).chain([(self.deadline, 0.0, false)]);
        let between = all.tuple_windows().map(|(before, after)| (before.1, after.0, after.2));
        between.filter(|gap| gap.0 < gap.1)
    }

    /// The graph, the processors, and who runs what.
    pub fn mapping(&self) -> &Mapping {
        &self.mapping
    }

    /// The deadline, in seconds. Energy is counted until then.
    pub fn deadline(&self) -> f64 {
        self.deadline
    }

    /// When the last task ends.
    pub fn makespan(&self) -> f64 {
        self.spells().iter().map(Spell::end).fold(0.0, f64::max)
    }

    /// What all processors use from time 0 to the deadline.
    pub fn energy(&self) -> Energy {
        self.energy
    }

    /// The spells, as a schedule that you can change and check.
    pub fn schedule(&self) -> &Schedule {
        &self.schedule
    }

    /// Every spell, by task and then by start.
    pub fn spells(&self) -> &[Spell] {
        self.schedule.spells()
    }

    /// One task's spells, by start.
    pub fn spells_of(&self, task: usize) -> &[Spell] {
        let first_of = |task| self.spells().partition_point(|spell| spell.task < task);
        &self.spells()[first_of(task)..first_of(task.saturating_add(1))]
    }

    /// A row for each processor, with a span for each spell. A span's kind is one of
    /// [`frequency_labels`](Self::frequency_labels).
    pub fn timeline(&self) -> Timeline {
        self.mapping.timeline_of(|task| {
            let running = self.spells_of(task).iter().filter(|spell| spell.seconds > 0.0);
            running
                .map(|spell| (point_of(&self.mapping, spell).to_string(), spell.start..spell.end()))
        })
    }

    /// The frequencies in use, such as "600 MHz", from low to high: a chart's colour scale.
    pub fn frequency_labels(&self) -> Vec<String> {
        let running = self.spells().iter().filter(|spell| spell.seconds > 0.0);
        let points = running.map(|spell| point_of(&self.mapping, spell));
        let distinct = points.sorted_by(|a, b| a.hertz.total_cmp(&b.hertz));
        distinct.dedup_by(|a, b| a.hertz == b.hertz).map(|point| point.to_string()).collect()
    }
}

impl AsRef<Schedule> for Plan {
    fn as_ref(&self) -> &Schedule {
        &self.schedule
    }
}

impl Display for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (joules, deadline) = (Figure(self.energy.joules()), Figure(self.deadline));
        let (tasks, used) = (self.mapping.assignment().len(), self.mapping.processors_used());
        let all = self.mapping.processors().len();
        write!(
            f,
            "{joules} J for {tasks} tasks within {deadline} s, on {used} of {all} processors"
        )?;
        // Profiles take the place of the powers that the warning is about.
        let has_profiles = !self.mapping.graph().index.profiles.is_empty();
        let mut processors = self.mapping.processors().iter().enumerate().filter(|_| !has_profiles);
        match processors.find_map(|(index, processor)| Some((index, processor.idle_warning()?))) {
            Some((index, warning)) => write!(f, " (processor {index} {warning})"),
            None => Ok(()),
        }
    }
}

/// The operating point of a valid spell, whose frequency may have been rounded, or left at 0 for full speed.
pub(super) fn point_of(mapping: &Mapping, spell: &Spell) -> OperatingPoint {
    let host = mapping.host(spell.task);
    let hertz = match spell.hertz {
        0.0 => mapping.instance.full_speed_hertz(spell.task, mapping.assignment()[spell.task]),
        hertz => hertz,
    };
    let point = match mapping.graph().tasks()[spell.task].profile() {
        Some(profile) => nearest(profile.options(), hertz, |option| option.0)
            .map(|(hertz, seconds, joules)| OperatingPoint { hertz, watts: joules / seconds }),
        None => nearest(host.points(), hertz, OperatingPoint::hertz),
    };
    point.unwrap_or(host.fastest())
}
