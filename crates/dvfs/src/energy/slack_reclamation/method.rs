use std::fmt::{self, Display};
use std::str::FromStr;

use itertools::{Itertools, iproduct};
use loadplan_core::InputError;
use loadplan_core::solver::Meter;

use super::program;
use crate::energy::single_task::{Mix, Window, cheapest_mix};
use crate::energy::spells::{Targets, follow};
use crate::energy::workload::Workload;
use crate::graph::clock_domains::{first_on_shared_clock, refuse_domain};
use crate::graph::mapping::valid_deadline;
use crate::{Error, Mapping, Plan, Processor, TaskPlan};

/// A task switches only if its window holds this many switching times (section 3.4.2).
const LEAST_SWITCHING_TIMES: f64 = 20.0;

/// A way to slow each task within its own window.
///
/// A task's *ideal frequency* is the one that just fills its window. If that is below the lowest frequency, MMF, MVFS
/// and SMFS have no pair to mix, so they run at the lowest frequency and then idle.
/// A task that may not switch, or whose window is under 20 switching times, gets the one frequency of RDVFS. The thesis
/// neglects the switches themselves; here each gets its pause, so that the plans are valid.
///
/// # Example
/// ```
/// # use dvfs::{Processor, Window, published::Method};
/// let window = Window::of_seconds(1.0).with_cycles(580e6);
/// let joules = |name: &str| name.parse::<Method>()?.plan_task(&Processor::crusoe(), window);
/// // Crusoe's 600 MHz lies above the line between its neighbours, and only MVFS passes it over.
/// assert!(joules("MVFS")?.energy().joules() < joules("SMFS")?.energy().joules());
/// # Ok::<(), dvfs::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Method {
    /// The lowest frequency that is fast enough. Figure 3-2 prints the next lower frequency instead.
    Rdvfs,
    /// The highest and the lowest frequency, or RDVFS if that uses less (section 3.3). The two
    /// energies are compared, since (3-8) and (3-12) disagree.
    Mmf,
    /// Any mix of frequencies, by the linear program (4-1); (4-2) drops the idle power. Where the program's arithmetic
    /// fails, on tables that span many orders of magnitude, the hull gives the same optimum.
    Mfs,
    /// The best pair on either side of the ideal frequency (Figure 5-3).
    Mvfs,
    /// The two neighbours of the ideal frequency (Figure 5-4).
    Smfs,
    /// [`min_task_energy`](crate::min_task_energy), which is not in the thesis. It needs no rule
    /// on switching, and without a switching time equals MFS.
    TaskOptimum,
}

impl Method {
    /// Every method.
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::Rdvfs, Self::Mmf, Self::Smfs, Self::Mvfs, Self::Mfs, Self::TaskOptimum].into_iter()
    }

    /// Plans one task.
    ///
    /// # Errors
    /// [`Error::Infeasible`] if the window is too short. [`Error::Input`] for a bad number, or a processor with sleep states or without a table.
    pub fn plan_task(self, processor: &Processor, window: Window) -> Result<TaskPlan, Error> {
        let window = window.on(processor)?;
        Ok(TaskPlan::new(processor, window, self.mix(processor, window)))
    }

    /// Plans every task of a mapping. The thesis takes the mapping's makespan as the deadline.
    ///
    /// # Errors
    /// [`Error::Infeasible`] if the deadline is below that makespan. [`Error::Input`] if processors share a clock, or a task's power is not known.
    ///
    /// # Complexity
    /// Linear in the tasks and edges. MVFS tries every pair of points, and MFS solves a program.
    pub fn plan(self, mapping: &Mapping, deadline: f64) -> Result<Plan, Error> {
        let meter = &mut Meter::limited_to(u64::MAX);
        match Workload::new(mapping, meter)? {
            Some(workload) => self.plan_metered(&workload, deadline, meter),
            None => Plan::at_full_speed(mapping, deadline),
        }
    }

    /// Once the meter is cut short, the remaining tasks run at full speed.
    pub(crate) fn plan_metered(
        self,
        workload: &Workload,
        deadline: f64,
        meter: &mut Meter,
    ) -> Result<Plan, Error> {
        let (deadline, ends) = window_ends(&workload.mapping, deadline)?;
        let latest_starts = workload.mapping.full_speed_starts();
        let targets = Targets { ends: &ends, latest_starts, keeps_starts: true };
        let mix = |processor: &Processor, window| self.mix(processor, window);
        Ok(workload
            .plan(deadline, follow(workload, &targets, meter, |points| self.steps(points), mix)))
    }

    /// About the steps that one task takes among this many operating points.
    pub(crate) fn steps(self, points: usize) -> usize {
        match self {
            Self::Mvfs => 10 + points * points,
            Self::Mfs => 1_000 + 100 * points,
            _ => 10 + points,
        }
    }

    fn mix(self, processor: &Processor, window: Window) -> Mix {
        let (points, fastest) = (processor.points(), processor.fastest());
        let rounded_up = window.at(*points.iter().find(|p| window.fits(p)).unwrap_or(&fastest));
        let running = window.after_switch(processor);
        let (slow, fast) = points.split_at(points.partition_point(|point| !running.fits(point)));
        let may_switch = window.cycles > 0.0
            && !processor.has_one_frequency_per_task()
            && window.seconds >= LEAST_SWITCHING_TIMES * processor.switch_seconds()
            && !fast.is_empty();
        match self {
            Self::TaskOptimum => cheapest_mix(processor, window),
            Self::Mfs if may_switch => {
                rounded_up.or_cheaper(program::solve(processor, running), processor)
            }
            _ if !may_switch || slow.is_empty() => rounded_up,
            Self::Mmf => rounded_up.or_cheaper(running.between(slow[0], fastest), processor),
            Self::Smfs => running.between(slow[slow.len() - 1], fast[0]),
            Self::Mvfs => iproduct!(slow, fast)
                .map(|(&slow, &fast)| running.between(slow, fast))
                .reduce(|best, other| best.or_cheaper(other, processor))
                .unwrap_or(rounded_up),
            Self::Rdvfs | Self::Mfs => rounded_up,
        }
    }
}

/// Checks the deadline and the clocks. Returns the deadline, and when each task's window ends.
pub(crate) fn window_ends(mapping: &Mapping, deadline: f64) -> Result<(f64, Vec<f64>), Error> {
    let deadline = valid_deadline("deadline", deadline, mapping.makespan())?;
    if let Some(index) = first_on_shared_clock(mapping.processors()) {
        let remedy = "the published methods need a clock for each processor, so call `min_energy`";
        return Err(refuse_domain(mapping.processors(), index, remedy).into());
    }
    Ok((deadline, mapping.window_ends(deadline)))
}

impl Display for Method {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Rdvfs => "RDVFS",
            Self::Mmf => "MMF",
            Self::Mfs => "MFS",
            Self::Mvfs => "MVFS",
            Self::Smfs => "SMFS",
            Self::TaskOptimum => "task optimum",
        })
    }
}

impl FromStr for Method {
    type Err = Error;

    /// Takes the name as it prints, in any letter case.
    fn from_str(name: &str) -> Result<Self, Error> {
        Self::all().find(|method| method.to_string().eq_ignore_ascii_case(name)).ok_or_else(|| {
            let remedy = format!("give one of {}", Self::all().format(", "));
            InputError::new("method", format!("{name:?}"), remedy).into()
        })
    }
}
