//! The part of the linear program that is the same for every source.

use loadplan_lp::{Error, Optimum, Options, Program, Variable};

use super::event::{Event, events_of};
use crate::model::{Problem, load_of};
use crate::search::{Goal, Search};
use crate::tolerance::{NEGLIGIBLE_GAIN, ONE_ROUNDING};
use crate::{Chunk, Source, closed_form};

/// A load in the program's solution counts as 0 if it is below this share of the mean load.
const ZERO_LOAD_SHARE: f64 = 1e-8;

/// The shares by which loads are cut, one after another, until a plan meets its deadline.
const LOAD_CUTS: [f64; 6] = [0.0, 1e-11, 1e-9, 1e-7, 1e-5, 1e-3];

/// The best plan for a sequence, unless rounding spoilt it; and a bound on all plans with that sequence.
pub(super) type SizedPlan = Result<(Option<Vec<Chunk>>, f64), Error>;

/// A linear program with the search's objective. Its units of time and load keep its numbers near 1.
pub(super) struct Sizing {
    pub program: Program,
    /// The makespan.
    pub end: Variable,
    time_unit: f64,
    load_unit: f64,
    /// Each worker with the variable for its load.
    pub loads: Vec<(usize, Variable)>,
}

impl Sizing {
    pub fn new(search: &Search, events: &[(usize, Event)]) -> Self {
        let workers: Vec<_> = events.iter().filter(|entry| entry.1 == Event::Arrival).collect();
        let is_for_time = matches!(search.goal, Goal::LeastTimeFor(_));
        let mut program = if is_for_time { Program::minimize() } else { Program::maximize() };
        let (end, gain) = match is_for_time {
            true => (program.variable(1.0, 0.0..), 0.0),
            false => (program.variable(0.0, 0.0..=1.0), 1.0),
        };
        let (time_unit, load_unit) = (search.horizon(), search.load() / workers.len() as f64);
        let mut load_of = |worker: usize| {
            // The margin keeps a load that just fills the workers from being lost to rounding.
            let largest = search.problem.lines[worker].largest_load * (1.0 + NEGLIGIBLE_GAIN);
            (worker, program.variable(gain, 0.0..=largest / load_unit))
        };
        let loads: Vec<_> = workers.iter().map(|entry| load_of(entry.0)).collect();
        if is_for_time {
            program.equal(loads.iter().map(|&(_, load)| (load, 1.0)), loads.len() as f64);
        }
        Self { program, end, time_unit, load_unit, loads }
    }

    pub fn load_of(&self, worker: usize) -> Variable {
        self.loads.iter().find(|entry| entry.0 == worker).map_or(self.end, |entry| entry.1)
    }

    /// A new variable for a time that is `earliest` or later.
    pub fn time_from(&mut self, earliest: f64) -> Variable {
        self.program.variable(0.0, earliest / self.time_unit..)
    }

    /// A time per unit of load, in the program's units.
    pub fn rate(&self, rate: f64) -> f64 {
        rate * self.load_unit / self.time_unit
    }

    /// Requires `later >= earlier + fixed + rate * load`.
    pub fn after(
        &mut self,
        later: Variable,
        earlier: Variable,
        fixed: f64,
        rate: f64,
        load: Variable,
    ) {
        let (fixed, rate) = (fixed / self.time_unit, self.rate(rate));
        self.program.at_least([(later, 1.0), (earlier, -1.0), (load, -rate)], fixed);
    }

    pub fn solve(&self, search: &mut Search) -> Result<Optimum, Error> {
        let size = self.program.row_count() + self.program.variable_count();
        if !search.meter.afford(steps_for(size)) {
            return Err(Error::Cancelled);
        }
        let options =
            if size <= 200 { Options::default().for_exact_vertex() } else { Options::default() };
        self.program.solve_metered(options, &mut search.meter)
    }

    /// Turns a solution into a plan. `timed` makes valid chunks of (worker, load) pairs in order of arrival.
    /// The solution is only nearly exact, so all loads are scaled alike until the plan meets the goal.
    pub fn finish(
        &self,
        search: &Search,
        optimum: &Optimum,
        timed: impl Fn(&[(usize, f64)]) -> Vec<Chunk>,
    ) -> SizedPlan {
        let scaled = |scale: f64| {
            let values = self.loads.iter().map(|&(worker, load)| (worker, optimum.value(load)));
            let used = values.filter(|&(_, load)| load > ZERO_LOAD_SHARE);
            let loads = used.map(|(worker, load)| (worker, scale * (load * self.load_unit)));
            timed(&closed_form::within_limits(&search.problem.lines, loads.collect()))
        };
        Ok(match search.goal {
            Goal::LeastTimeFor(load) => {
                let sum = load_of(&scaled(1.0));
                let plan = (sum > 0.0).then(|| scaled(load / sum));
                let is_whole =
                    |chunks: &Vec<Chunk>| (load_of(chunks) - load).abs() <= NEGLIGIBLE_GAIN * load;
                (plan.filter(is_whole), optimum.certified_bound() * self.time_unit)
            }
            Goal::MostLoadBy(deadline) => {
                let latest = deadline * (1.0 + ONE_ROUNDING);
                let mut plans = LOAD_CUTS.into_iter().map(|cut| scaled(1.0 - cut));
                let on_time = plans.find(|chunks| search.problem.makespan(chunks) <= latest);
                (on_time, optimum.certified_bound() * self.load_unit)
            }
        })
    }
}

/// The steps of solving a program with this many rows and variables.
fn steps_for(size: usize) -> usize {
    3_000 + size * (400 + 4 * size).min(2_500)
}

/// About the steps of sizing a sequence for this many workers.
pub(super) fn expected_steps(problem: &Problem, workers: usize) -> u64 {
    let events = workers * events_of(problem).len();
    let amounts = if problem.source == Source::OneAtATime { 0 } else { workers * events / 2 };
    steps_for((5 * events + amounts).min(1 << 30)) as u64
}
