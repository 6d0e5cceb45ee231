//! A mapping, together with the table of speeds and powers that each of its tasks runs by.
//!
//! The planners assume that a task's time falls in proportion to frequency. That is false for a task with a profile or a
//! fixed share. Such a task gets a derived table, whose "hertz" are the speeds that the task really reaches.

use std::collections::HashMap;

use loadplan_core::InputError;
use loadplan_core::solver::Meter;

use crate::graph::limits::MAX_TIMES;
use crate::{Mapping, OperatingPoint, Plan, Processor, Profile, Spell};

/// About the steps of deriving one point of a table.
const STEPS_PER_POINT: usize = 20;

pub(crate) struct Workload {
    pub mapping: Mapping,
    /// By task: its cycles. Dividing them by the hertz of any point of the task's table gives its time at that point.
    pub cycles: Vec<f64>,
    /// By task: an index into [`tables`](Self::tables).
    pub table_of: Vec<usize>,
    /// Each derived table, with the real frequency to set for each of its points.
    derived: Vec<(Processor, Vec<f64>)>,
    /// By task: the cores that it keeps busy. Empty if every task uses one core.
    cores: Vec<u32>,
}

/// The table that one task runs by.
#[derive(Clone, Copy)]
pub(crate) struct Table<'a> {
    pub processor: &'a Processor,
    /// The frequency to set for each of its points. Empty unless the table is derived.
    frequencies: &'a [f64],
}

impl Workload {
    /// `None` if the meter is cut short first.
    pub fn new(mapping: &Mapping, meter: &mut Meter) -> Result<Option<Self>, InputError> {
        Self::with_cores(mapping, Vec::new(), meter)
    }

    /// For a mapping whose tasks each stand for several cores that run together on one clock.
    pub fn with_cores(
        mapping: &Mapping,
        cores: Vec<u32>,
        meter: &mut Meter,
    ) -> Result<Option<Self>, InputError> {
        mapping.require_powers()?;
        let (cycles, table_of, derived) = Default::default();
        let mut workload = Self { mapping: mapping.clone(), cycles, table_of, derived, cores };
        // The tables are derived only after their total size is checked. Until then, note the first task that needs each.
        let (mut known, mut first_users) = (HashMap::new(), Vec::new());
        for (task, settings) in mapping.graph().tasks().iter().enumerate() {
            let (host, cores) = (mapping.host(task), workload.cores_of(task));
            let table = if settings.follows_the_clock() && cores == 1 {
                mapping.assignment()[task]
            } else {
                // Tasks share a derived table if they and their processors agree in all that the table holds.
                let profile = settings.profile().map(Profile::identity);
                let of_task =
                    (settings.fixed_share().to_bits(), profile, settings.has_times_as_measured());
                let numbers = [host.idle_watts(), host.switch_seconds(), host.full_speed_hertz()]
                    .map(f64::to_bits);
                let of_host = (host.points().as_ptr(), numbers, host.has_one_frequency_per_task());
                *known.entry((of_task, of_host, cores)).or_insert_with(|| {
                    first_users.push(task);
                    mapping.processors().len() + first_users.len() - 1
                })
            };
            workload.table_of.push(table);
            workload.cycles.push(match &mapping.instance.uniform_cycles {
                Some(cycles) => cycles[task] / host.work_per_cycle(),
                None => mapping.least_seconds(task) * host.full_speed_hertz(),
            });
        }
        if first_users.iter().map(|&task| points_of(mapping, task)).sum::<usize>() > MAX_TIMES {
            let remedy = format!(
                "round the fixed shares, so that their number on each kind of processor, times its operating points, sums to at most {MAX_TIMES}"
            );
            let field = "the number of different fixed shares and profiles";
            return Err(InputError::new(field, first_users.len(), remedy));
        }
        for task in first_users {
            meter.spend(STEPS_PER_POINT * points_of(mapping, task));
            if meter.is_cut_short() {
                return Ok(None);
            }
            workload.derived.push(workload.derive_table(task));
        }
        Ok(Some(workload))
    }

    /// A rough upper limit on the steps of [`new`](Self::new).
    pub fn most_steps(mapping: &Mapping) -> usize {
        let tasks = mapping.graph().tasks().iter().enumerate();
        let derived = tasks.filter(|(_, settings)| !settings.follows_the_clock());
        derived.map(|(task, _)| STEPS_PER_POINT * points_of(mapping, task)).sum()
    }

    /// The processors' tables, and then the derived ones.
    pub fn tables(&self) -> impl Iterator<Item = &Processor> {
        self.mapping.processors().iter().chain(self.derived.iter().map(|(processor, _)| processor))
    }

    pub fn most_points(&self) -> usize {
        self.tables().map(|table| table.points().len()).max().unwrap_or(0)
    }

    pub fn table(&self, task: usize) -> Table<'_> {
        match self.table_of[task].checked_sub(self.mapping.processors().len()) {
            Some(index) => {
                Table { processor: &self.derived[index].0, frequencies: &self.derived[index].1 }
            }
            None => Table { processor: self.mapping.host(task), frequencies: &[] },
        }
    }

    /// `spells` must be valid.
    pub fn plan(&self, deadline: f64, spells: Vec<Spell>) -> Plan {
        Plan::with_watts(&self.mapping, deadline, spells, |task, watts| {
            self.watts_of_all_cores(task, watts)
        })
    }

    fn cores_of(&self, task: usize) -> u32 {
        self.cores.get(task).copied().unwrap_or(1)
    }

    /// The mapping has one processor for all the task's cores, so the other cores add only what they draw above idling.
    fn watts_of_all_cores(&self, task: usize, watts: f64) -> f64 {
        watts + f64::from(self.cores_of(task) - 1) * (watts - self.mapping.host(task).idle_watts())
    }

    /// Returns a task's derived table, and the frequency to set for each point. The table's last point is the task's
    /// full speed, and has the processor's highest frequency as its "hertz".
    fn derive_table(&self, task: usize) -> (Processor, Vec<f64>) {
        let (instance, processor, host) =
            (&self.mapping.instance, self.mapping.assignment()[task], self.mapping.host(task));
        let derive = |(point, stretch): (OperatingPoint, f64)| {
            let watts = self.watts_of_all_cores(task, point.watts);
            (OperatingPoint { hertz: host.full_speed_hertz() / stretch, watts }, point.hertz)
        };
        let mut rows = Vec::from_iter(instance.stretches(task, processor).into_iter().map(derive));
        let full_speed = instance.full_speed_hertz(task, processor);
        rows.sort_by(|a, b| {
            a.0.hertz.total_cmp(&b.0.hertz).then((a.1 == full_speed).cmp(&(b.1 == full_speed)))
        });
        let (points, frequencies): (Vec<_>, Vec<_>) = rows.into_iter().unzip();
        (host.with_table(points.into(), host.idle_watts()), frequencies)
    }
}

fn points_of(mapping: &Mapping, task: usize) -> usize {
    let profile = mapping.graph().tasks()[task].profile();
    profile.map_or(mapping.host(task).points().len(), |profile| profile.options().len())
}

impl Table<'_> {
    /// The frequency to set for one of its points.
    pub fn frequency_of(&self, point: OperatingPoint) -> f64 {
        if self.frequencies.is_empty() {
            return point.hertz;
        }
        let points = self.processor.points();
        let no_faster = &points[..points.partition_point(|other| other.hertz <= point.hertz)];
        no_faster
            .iter()
            .rposition(|other| *other == point)
            .map_or(point.hertz, |index| self.frequencies[index])
    }

    /// The point that a frequency gives, if the table has that frequency.
    pub fn point_at(&self, hertz: f64) -> Option<OperatingPoint> {
        let points = self.processor.points();
        let index = match self.frequencies {
            [] => points.binary_search_by(|point| point.hertz.total_cmp(&hertz)).ok(),
            frequencies => frequencies.iter().rposition(|&frequency| frequency == hertz),
        };
        index.map(|index| points[index])
    }
}
