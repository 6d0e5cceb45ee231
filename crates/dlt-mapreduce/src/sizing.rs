//! How many machines a job needs for a deadline, and how much sooner more of them end it.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use loadplan_core::StopReason;
use loadplan_core::solver::{Figure, Meter, guard};

use crate::limits::ROUNDING;
use crate::planner::{default_work, search};
use crate::{Budget, Error, Job, Reducers};

/// The default limit on work, which takes about a minute.
const DEFAULT_WORK: u64 = 10_000_000_000;

/// A number of mappers and of reducers, and a time that a plan on them reaches.
///
/// [`Job::limited_to`] makes the job of that size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Size {
    pub(crate) mappers: usize,
    pub(crate) reducers: usize,
    /// The most reducers in a layer whose shares are listed.
    pub(crate) fixed_reducers: usize,
    pub(crate) makespan: f64,
    pub(crate) bound: f64,
}

impl Size {
    /// The number of mappers: the fastest of the job's.
    pub fn mappers(&self) -> usize {
        self.mappers
    }

    /// The most reducers in any layer that can be resized. A layer whose shares are listed always
    /// keeps all its reducers. If no layer can be resized, this is the size of the largest.
    pub fn reducers(&self) -> usize {
        self.reducers
    }

    /// The makespan of the plan that was found.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// No plan of this size ends sooner.
    pub fn bound(&self) -> f64 {
        self.bound
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mappers, reducers, fixed_reducers, makespan, .. } = self;
        write!(f, "{mappers} mappers and {reducers} reducers")?;
        if fixed_reducers > reducers {
            write!(f, " ({fixed_reducers} where the shares are listed)")?;
        }
        write!(f, " take {}", Figure(*makespan))
    }
}

/// A list of sizes, which a spent budget may have cut short.
#[derive(Clone, Debug, PartialEq)]
pub struct Sizes {
    pub(crate) sizes: Vec<Size>,
    pub(crate) stop_reason: StopReason,
}

impl Sizes {
    /// The sizes.
    pub fn sizes(&self) -> &[Size] {
        &self.sizes
    }

    /// Whether the budget lasted for the whole list.
    pub fn is_complete(&self) -> bool {
        self.stop_reason == StopReason::Exhausted
    }

    /// Why the list ends.
    pub fn stop_reason(&self) -> StopReason {
        self.stop_reason
    }
}

impl Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sizes.as_slice() {
            [] => f.write_str("no size")?,
            [only] => write!(f, "{only}")?,
            [first, .., last] => write!(f, "{} sizes, from {first} to {last}", self.sizes.len())?,
        }
        f.write_str(if self.is_complete() { "" } else { "; the budget ran out" })
    }
}

/// The numbers of mappers and of reducers that meet `deadline`, and would miss it with fewer of either.
///
/// # Arguments
/// `job` has the most machines on offer. In a chain the number of reducers limits every layer.
/// A layer whose shares are listed keeps its size.
///
/// # Returns
/// The pairs, from the fewest reducers up. Each meets the deadline. That no smaller pair does is
/// proven where [`min_makespan`](crate::min_makespan) is optimal, and otherwise up to its gap.
///
/// # Errors
/// [`Error::Infeasible`], with what is possible, if all machines together miss the deadline.
///
/// # Complexity
/// Usually a few plans for each pair, and O(log n) plans at worst for n machines.
///
/// # Example
/// ```
/// # use dlt_mapreduce::*;
/// let job = Job::new(16.0, Mappers::equal(16, 4.0), [Reducers::new(4, 1.0)], Network::new(0.0))?;
/// // Mapping takes 64 / m, and 1 to 4 reducers take 64, 24, 12.9 and 8.
/// let found = undominated_sizes(&job, 41.0, &Budget::default())?;
/// let pairs: Vec<_> = found.sizes().iter().map(|size| (size.mappers(), size.reducers())).collect();
/// assert_eq!(pairs, [(4, 2), (3, 3), (2, 4)]);
/// # Ok::<(), Error>(())
/// ```
pub fn undominated_sizes(job: &Job, deadline: f64, budget: &Budget) -> Result<Sizes, Error> {
    let deadline = guard::non_negative("deadline", deadline, "time")?;
    let mut sizer = Sizer { job, meter: Meter::start(budget, DEFAULT_WORK)?, sizes: Vec::new() };
    let (mappers, reducers) = (job.mappers().count(), *reducer_counts(job).end());
    // An exact fit must not be lost to rounding.
    let latest = deadline * (1.0 + ROUNDING);
    if sizer.size(mappers, reducers, Some(latest)).is_some_and(|all| all.makespan > latest)
        && let Some(Size { makespan, bound, .. }) = sizer.size(mappers, reducers, None)
    {
        return Err(Error::Infeasible { deadline, makespan, bound });
    }
    sizer.descend(latest);
    Ok(sizer.finish())
}

/// The least makespan for each number of `machines`, each of which can run a mapper and then a
/// reducer of every layer. `job` has the most mappers and reducers that may be used. A layer
/// whose shares are listed keeps its size, even where that is more than the machines.
///
/// # Errors
/// If a number of machines is 0.
///
/// # Example
/// ```
/// # use dlt_mapreduce::{Budget, generate::reference_system, time_curve};
/// let curve = time_curve(&reference_system(100)?, &[1, 10, 100, 1000], &Budget::default())?;
/// assert!(curve.sizes().is_sorted_by(|a, b| a.makespan() > b.makespan()));
/// # Ok::<(), dlt_mapreduce::Error>(())
/// ```
pub fn time_curve(job: &Job, machines: &[usize], budget: &Budget) -> Result<Sizes, Error> {
    if let Some(index) = machines.iter().position(|&count| count == 0) {
        guard::count(&format!("machines[{index}]"), 0, 1..=usize::MAX)?;
    }
    let mut sizer = Sizer { job, meter: Meter::start(budget, DEFAULT_WORK)?, sizes: Vec::new() };
    let (fewest, most) = reducer_counts(job).into_inner();
    for &count in machines {
        let size = sizer.size(count.min(job.mappers().count()), count.clamp(fewest, most), None);
        sizer.sizes.extend(size);
    }
    Ok(sizer.finish())
}

/// The numbers of reducers to choose from.
fn reducer_counts(job: &Job) -> RangeInclusive<usize> {
    let resizable = job.reducers().iter().filter(|layer| !layer.has_listed_shares());
    match resizable.map(Reducers::count).max() {
        Some(most) => 1..=most,
        None => fixed_reducers(job)..=fixed_reducers(job),
    }
}

fn fixed_reducers(job: &Job) -> usize {
    let fixed = job.reducers().iter().filter(|layer| layer.has_listed_shares());
    fixed.map(Reducers::count).max().unwrap_or(0)
}

struct Sizer<'a> {
    job: &'a Job,
    meter: Meter,
    sizes: Vec<Size>,
}

impl Sizer<'_> {
    /// `None` once the budget is spent, since a plan that was cut short proves nothing.
    fn size(&mut self, mappers: usize, reducers: usize, deadline: Option<f64>) -> Option<Size> {
        // Choosing the fastest mappers sorts them all.
        self.meter.afford(2_000 + 10 * self.job.mappers().count()).then_some(())?;
        let job = self.job.limited_to(mappers, reducers).ok()?;
        let mut part = self.meter.part(default_work(&job));
        let best = search(&job, &mut part, deadline);
        let (makespan, fixed_reducers) = (best.objective(), fixed_reducers(self.job));
        let bound = best.finish(&mut part, |_| ((), makespan)).bound();
        let size = Size { mappers, reducers, fixed_reducers, makespan, bound };
        self.meter.spend_part(&part).then_some(size)
    }

    /// Finds the pairs in order: it adds reducers until the deadline is met, and then removes mappers while it still is.
    fn descend(&mut self, deadline: f64) -> Option<()> {
        let mut mappers = self.job.mappers().count();
        let (mut reducers, most) = reducer_counts(self.job).into_inner();
        let meets = |sizer: &mut Self, mappers, reducers| {
            Some(sizer.size(mappers, reducers, Some(deadline))?.makespan <= deadline)
        };
        while mappers > 0 {
            reducers +=
                first_true(most + 1 - reducers, |more| meets(self, mappers, reducers + more))?;
            if reducers > most {
                break;
            }
            mappers -= first_true(mappers - 1, |fewer| {
                Some(!meets(self, mappers - 1 - fewer, reducers)?)
            })?;
            let size = self.size(mappers, reducers, Some(deadline))?;
            self.sizes.push(size);
            (mappers, reducers) = (mappers - 1, reducers + 1);
        }
        Some(())
    }

    fn finish(self) -> Sizes {
        Sizes { sizes: self.sizes, stop_reason: self.meter.stop_reason() }
    }
}

/// The first index below `count` from which `holds` is true, or `count`. Its strides double, since the
/// answer is usually near 0.
fn first_true(count: usize, mut holds: impl FnMut(usize) -> Option<bool>) -> Option<usize> {
    let (mut low, mut high, mut stride) = (0, count, 1);
    while low < high {
        let probe = (low + stride - 1).min((low + high) / 2);
        (low, high) = if holds(probe)? { (low, probe) } else { (probe + 1, high) };
        stride = stride.saturating_mul(2).min(count);
    }
    Some(low)
}
