//! The best chunk sizes for a pattern.

mod program;
mod repair;

use std::fmt::{self, Display};

use loadplan_core::solver::{Figure, Meter};
use loadplan_lp::{Engine, Optimum, Options, Program};

use crate::model::{Chunks, Job, Message};
use crate::{Error, Pattern, Plan, Worker};

/// The most messages whose sizes come from one linear program.
pub(crate) const MAX_SIZED_MESSAGES: usize = 100_000;

/// The best sizes for a pattern, with a proven floor on the pattern's makespan.
pub(crate) struct Sizes {
    pub loads: Vec<f64>,
    /// No sizes end the pattern sooner.
    pub floor: f64,
}

/// The result of [`size_chunks`].
#[derive(Clone, Debug, PartialEq)]
pub struct Sizing {
    pub(crate) loads: Vec<f64>,
    pub(crate) makespan: f64,
    pub(crate) plan: Plan,
}

impl Sizing {
    /// The size of each message of the pattern. Some may be 0.
    pub fn loads(&self) -> &[f64] {
        &self.loads
    }

    /// The least makespan of the pattern as given, in which an empty chunk still pays its start-up.
    pub fn makespan(&self) -> f64 {
        self.makespan
    }

    /// The chunks that are not empty, each sent as early as it can be. This plan may end sooner than
    /// [`makespan`](Self::makespan), since it pays no start-up for an empty chunk.
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The plan alone.
    pub fn into_plan(self) -> Plan {
        self.plan
    }
}

impl Display for Sizing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "makespan {} for {} messages", Figure(self.makespan), self.loads.len())
    }
}

/// Finds the chunk sizes with which `pattern` ends `load` soonest.
///
/// The linear program in Berlińska 2011 also forces chunks to overlap, by its constraint (3.17). That constraint can
/// only lengthen a schedule, so here an overlap is allowed but not required.
///
/// # Errors
/// [`Error::Infeasible`] if the pattern cannot hold the load. The error gives the most that the pattern can hold.
/// [`Error::TooManyMessages`] above 100,000 messages. [`Error::Input`] for a bad load, a
/// receiver that does not exist, or overlaps so deep that the program would pass 5 million terms.
/// [`Error::Solver`] if the arithmetic of every engine fails.
///
/// # Complexity
/// One linear program with a few variables and rows per message.
///
/// # Example
/// ```
/// # use dlt_memory::{Pattern, Worker, size_chunks};
/// let machine = dlt_star::Worker::builder().transfer_rate(1.0).compute_rate(2.0).build()?;
/// let sizing = size_chunks(&[Worker::new(machine, 3.0)?], 3.0, &Pattern::new([0, 0], [1, 0])?)?;
/// // The second chunk arrives just as the first is done.
/// assert!((sizing.loads()[0] - 1.0).abs() < 1e-9 && (sizing.makespan() - 7.0).abs() < 1e-9);
/// # Ok::<(), dlt_memory::Error>(())
/// ```
///
/// # References
/// Berlińska 2011, program (3.13) to (3.21).
pub fn size_chunks(workers: &[Worker], load: f64, pattern: &Pattern) -> Result<Sizing, Error> {
    size_chunks_with(workers, load, pattern, Engine::Automatic)
}

/// As [`size_chunks`], with an LP engine of the caller's choice. If that fails, another one answers.
///
/// # Errors
/// As [`size_chunks`].
pub fn size_chunks_with(
    workers: &[Worker],
    load: f64,
    pattern: &Pattern,
    engine: Engine,
) -> Result<Sizing, Error> {
    let job = Job::of_any_length(workers, load)?;
    pattern.fits(workers)?;
    let options = Options::default().with_engine(engine);
    let loads = best_sizes(&job, &pattern.messages, |program| program.solve_with(&options))?.loads;
    let makespan = pattern_makespan(&job, &pattern.messages, &loads);
    let plan = Plan::from_valid(workers, chunks(&pattern.messages, &loads));
    Ok(Sizing { loads, makespan, plan })
}

/// The best sizes, with the program's cost counted by `meter`.
pub(crate) fn metered(
    job: &Job,
    messages: &[Message],
    options: Options,
    meter: &mut Meter,
) -> Result<Sizes, Error> {
    meter.spend(40 * messages.len() + job.nodes.len() + fill_in_work(messages) as usize);
    best_sizes(job, messages, |program| solve(program, 80, options, meter))
}

/// Solves within the meter's time, and counts the work. Programs of up to `simplex_rows` rows get
/// the simplex method, whose vertex is exact enough to tell equal makespans apart from better ones.
pub(crate) fn solve(
    program: &Program,
    simplex_rows: usize,
    options: Options,
    meter: &mut Meter,
) -> Result<Optimum, loadplan_lp::Error> {
    let work = work_for(program.row_count() + program.variable_count()) as usize;
    let is_for_simplex = program.row_count() <= simplex_rows;
    meter.spend(if is_for_simplex { 2 * work } else { work });
    if is_for_simplex {
        match program.solve_metered(options.clone().for_exact_vertex(), meter) {
            Err(loadplan_lp::Error::Numerical { .. }) => {}
            result => return result,
        }
    }
    program.solve_metered(options, meter)
}

/// About what [`metered`] will count.
pub(crate) fn expected_work(messages: &[Message]) -> u64 {
    work_for(3 * messages.len()) + fill_in_work(messages)
}

/// The extra steps that sizing takes for a pattern with many workers. A worker's messages then lie far apart, so each
/// row of the program spans many messages, and the solver's matrix factors become dense.
fn fill_in_work(messages: &[Message]) -> u64 {
    let mut workers: Vec<usize> = messages.iter().map(|message| message.worker).collect();
    workers.sort_unstable();
    workers.dedup();
    let width = workers.len().min(messages.len() - workers.len()).saturating_sub(8) as u64;
    messages.len() as u64 * width * (100 + width)
}

/// The steps that a program with this many rows and variables takes.
fn work_for(size: usize) -> u64 {
    let size = size as u64;
    2_000 + size * (400 + 2 * size).min(2_000)
}

fn best_sizes(
    job: &Job,
    messages: &[Message],
    solve: impl FnOnce(&Program) -> Result<Optimum, loadplan_lp::Error>,
) -> Result<Sizes, Error> {
    if messages.len() > MAX_SIZED_MESSAGES {
        return Err(Error::TooManyMessages { limit: MAX_SIZED_MESSAGES });
    }
    let feasible = proportional(job, messages)?;
    if job.load == 0.0 {
        return Ok(Sizes { floor: pattern_makespan(job, messages, &feasible), loads: feasible });
    }
    let fullest = fullest(job, messages);
    let load = job.load.min(fullest.iter().sum());
    let time = pattern_makespan(job, messages, &feasible);
    let (program, sizes, unit) = program::build(job, messages, load, time)?;
    let optimum = solve(&program)?;
    let mut loads: Vec<f64> = sizes.iter().map(|&size| optimum.value(size) * unit).collect();
    repair::restore(job, messages, &mut loads, load, &fullest);
    // The program's objective leaves out the start-ups, and its unit of time is `time` over the number of messages.
    let startups: f64 = messages.iter().map(|message| job.nodes[message.worker].startup).sum();
    let floor = startups + optimum.certified_bound() * time / messages.len() as f64;
    Ok(Sizes { loads, floor })
}

/// The sizes with which the pattern carries the most load, each cut down to the job's load.
fn fullest(job: &Job, messages: &[Message]) -> Vec<f64> {
    Message::fullest(messages, &job.nodes).map(|load| load.min(job.load)).collect()
}

/// Sizes that fit without a program: the fullest ones, shrunk alike to the load.
pub(crate) fn proportional(job: &Job, messages: &[Message]) -> Result<Vec<f64>, Error> {
    let fullest = fullest(job, messages);
    let capacity = fullest.iter().fold(0.0, |sum, load| sum + load);
    if !job.fits_in(capacity) {
        return Err(Error::Infeasible { load: job.load, messages: messages.len(), capacity });
    }
    let share = if job.load < capacity { job.load / capacity } else { 1.0 };
    Ok(fullest.iter().map(|full| full * share).collect())
}

/// The messages that are not empty, as (worker, load).
pub(crate) fn chunks(messages: &[Message], loads: &[f64]) -> Chunks {
    let all = messages.iter().zip(loads).map(|(message, &load)| (message.worker, load));
    all.filter(|&(_, load)| load > 0.0).collect()
}

/// The makespan when every message is sent, and waits as the pattern says.
pub(crate) fn pattern_makespan(job: &Job, messages: &[Message], loads: &[f64]) -> f64 {
    let mut finishes = vec![Vec::new(); job.nodes.len()];
    let (mut clock, mut makespan) = (0.0_f64, 0.0_f64);
    for (message, &load) in messages.iter().zip(loads) {
        let (node, earlier) = (&job.nodes[message.worker], &mut finishes[message.worker]);
        // When the worker finishes the chunk that it got `steps` messages ago, or 0 if there is no such chunk.
        let back =
            |steps: usize| earlier.len().checked_sub(steps).map_or(0.0, |chunk| earlier[chunk]);
        clock = clock.max(back(message.depth + 1)) + node.sending(load);
        let finished = clock.max(back(1)) + node.compute * load;
        earlier.push(finished);
        makespan = makespan.max(finished);
    }
    makespan
}
