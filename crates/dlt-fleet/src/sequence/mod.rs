//! Plans from an order of events, whose best sizes and times are a linear program.
//!
//! A sequence lists each used worker once for each of its events, which come in their natural order.
//! So every shuffle of it is valid, and every schedule follows some sequence. Small fleets go through
//! them all, which is a proof. Larger ones edit the sequence of the best plan at random.

mod port;
mod shared;

use std::collections::HashSet;

use loadplan_lp::{Error, Optimum, Options, Program, Variable};
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use crate::greedy::load_of;
use crate::model::Problem;
use crate::search::{Goal, Search};
use crate::{Chunk, Source};

/// A smaller share of the mean load is an engine's way of saying 0.
const ZERO_LOAD_SHARE: f64 = 1e-8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// The download may begin. Only a shared source has this event.
    Opening,
    Arrival,
    /// The results may begin to flow.
    Departure,
}

fn events_of(problem: &Problem) -> &'static [Event] {
    let all = &[Event::Opening, Event::Arrival, Event::Departure];
    &all[usize::from(problem.source == Source::OneAtATime)..2 + usize::from(problem.has_results())]
}

/// Each entry of a sequence, as (worker, event).
fn decode(problem: &Problem, sequence: &[usize]) -> Vec<(usize, Event)> {
    let earlier =
        |place: usize| sequence[..place].iter().filter(|&&w| w == sequence[place]).count();
    let entry = |place: usize| (sequence[place], events_of(problem)[earlier(place)]);
    let mut events: Vec<_> = (0..sequence.len()).map(entry).collect();
    if problem.source == Source::OneAtATime {
        events.sort_by_key(|&(_, event)| event);
    }
    events
}

fn encode(problem: &Problem, chunks: &[Chunk]) -> Vec<usize> {
    let mut timed = Vec::new();
    for chunk in chunks {
        timed.extend(events_of(problem).iter().map(|event| match event {
            Event::Opening => (problem.nodes[chunk.worker].first_data(), chunk.worker),
            Event::Arrival => (chunk.arrival(), chunk.worker),
            Event::Departure => (chunk.first_result(), chunk.worker),
        }));
    }
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    timed.into_iter().map(|(_, worker)| worker).collect()
}

/// A program in units that keep its numbers near 1, with the goal's objective.
struct Sizing {
    program: Program,
    goal: Goal,
    end: Variable,
    time_unit: f64,
    load_unit: f64,
    /// (worker, its load)
    loads: Vec<(usize, Variable)>,
}

impl Sizing {
    fn new(search: &Search, events: &[(usize, Event)]) -> Self {
        let workers: Vec<_> = events.iter().filter(|entry| entry.1 == Event::Arrival).collect();
        let (mut program, end, gain) = match search.goal {
            Goal::LeastTimeFor(_) => {
                let mut program = Program::minimize();
                let end = program.variable(1.0, 0.0..);
                (program, end, 0.0)
            }
            Goal::MostLoadBy(_) => {
                let mut program = Program::maximize();
                let end = program.variable(0.0, 0.0..=1.0);
                (program, end, 1.0)
            }
        };
        let loads: Vec<_> =
            workers.iter().map(|entry| (entry.0, program.variable(gain, 0.0..))).collect();
        if let Goal::LeastTimeFor(_) = search.goal {
            program.equal(loads.iter().map(|&(_, load)| (load, 1.0)), loads.len() as f64);
        }
        let (time_unit, load_unit) = (search.horizon(), search.load() / loads.len() as f64);
        Self { program, goal: search.goal, end, time_unit, load_unit, loads }
    }

    fn load_of(&self, worker: usize) -> Variable {
        self.loads.iter().find(|entry| entry.0 == worker).map_or(self.end, |entry| entry.1)
    }

    fn time(&self, time: f64) -> f64 {
        time / self.time_unit
    }

    fn rate(&self, rate: f64) -> f64 {
        rate * self.load_unit / self.time_unit
    }

    /// Requires `later >= earlier + fixed + rate * load`.
    fn after(&mut self, later: Variable, earlier: Variable, fixed: f64, rate: f64, load: Variable) {
        let (fixed, rate) = (self.time(fixed), self.rate(rate));
        self.program.at_least([(later, 1.0), (earlier, -1.0), (load, -rate)], fixed);
    }

    fn solve(&self, search: &mut Search) -> Result<Optimum, Error> {
        let size = self.program.row_count() + self.program.variable_count();
        if !search.meter.afford(steps_for(size)) {
            return Err(Error::Cancelled);
        }
        let options =
            if size <= 200 { Options::default().for_exact_vertex() } else { Options::default() };
        self.program.solve_metered(options, &mut search.meter)
    }

    /// The loads that are not 0, in the order of their arrival.
    fn loads(&self, optimum: &Optimum) -> Vec<(usize, f64)> {
        let values = self.loads.iter().map(|&(worker, load)| (worker, optimum.value(load)));
        let kept = values.filter(|&(_, load)| load > ZERO_LOAD_SHARE);
        kept.map(|(worker, load)| (worker, load * self.load_unit)).collect()
    }

    fn bound(&self, optimum: &Optimum) -> f64 {
        optimum.certified_bound()
            * match self.goal {
                Goal::LeastTimeFor(_) => self.time_unit,
                Goal::MostLoadBy(_) => self.load_unit,
            }
    }
}

fn steps_for(size: usize) -> usize {
    3_000 + size * (400 + 4 * size).min(2_500)
}

/// About the steps of sizing a sequence for this many workers.
pub(crate) fn expected_steps(problem: &Problem, workers: usize) -> u64 {
    let events = workers * events_of(problem).len();
    let amounts = if problem.source == Source::OneAtATime { 0 } else { workers * events / 2 };
    steps_for((5 * events + amounts).min(1 << 30)) as u64
}

/// The best chunks for a sequence, and a bound for it.
fn size(search: &mut Search, sequence: &[usize]) -> Result<(Option<Vec<Chunk>>, f64), Error> {
    let events = decode(search.problem, sequence);
    let sizing = Sizing::new(search, &events);
    match search.problem.source {
        Source::Shared { transfer_rate } => shared::size(search, sizing, &events, transfer_rate),
        _ => port::size(search, sizing, &events),
    }
}

/// Makes up for an engine's rounding. `timed` gives the chunks with every load scaled alike.
fn fitted(search: &Search, timed: impl Fn(f64) -> Vec<Chunk>) -> Option<Vec<Chunk>> {
    match search.goal {
        Goal::LeastTimeFor(load) => {
            Some(load_of(&timed(1.0))).filter(|&sum| sum > 0.0).map(|sum| timed(load / sum))
        }
        Goal::MostLoadBy(deadline) => [0.0, 1e-11, 1e-9, 1e-7, 1e-5, 1e-3]
            .into_iter()
            .map(|cut| timed(1.0 - cut))
            .find(|chunks| search.problem.makespan(chunks) <= deadline * (1.0 + 1e-15)),
    }
}

/// Sizes the sequence that these times suggest: each worker with its arrival and its departure.
pub(crate) fn offer_times(search: &mut Search, times: &[(usize, f64, f64)]) {
    let at = |time| vec![crate::Transfer::new(time..time, 0.0)];
    let chunk = |&(worker, arrival, departure): &(usize, f64, f64)| {
        Chunk::new(worker, at(arrival)).with_upload(at(departure))
    };
    let mut chunks: Vec<_> = times.iter().map(chunk).collect();
    // A worker that gets nothing still holds the others up, so it is dropped, and they are sized again.
    for _ in 0..3 {
        if chunks.is_empty()
            || expected_steps(search.problem, chunks.len()) > search.meter.remaining() / 8
        {
            return;
        }
        let Ok((Some(sized), _)) = size(search, &encode(search.problem, &chunks)) else { return };
        search.offer(sized.clone());
        if sized.len() == std::mem::replace(&mut chunks, sized).len() {
            return;
        }
    }
}

/// Edits the best plan's sequence until that fails for long, or the meter has counted to `until`.
pub(crate) fn improve(search: &mut Search, until: u64, rng: &mut Xoshiro256PlusPlus) {
    let (problem, usable) = (search.problem, search.problem.usable_by(search.horizon()));
    let mut current = encode(problem, search.best.plan());
    if current.is_empty() || usable.is_empty() {
        return;
    }
    if expected_steps(problem, search.best.plan().len()) > search.meter.remaining() / 2 {
        return search.meter.defer();
    }
    let (mut tried, mut edits_without_gain) = (HashSet::new(), 0);
    let mut candidate = current.clone();
    while edits_without_gain < 30 * current.len() * usable.len().min(10)
        && search.meter.spent() < until
        && search.meter.spend(current.len().pow(2) + 50)
    {
        edits_without_gain += 1;
        let decoded = decode(problem, &candidate).into_iter().map(|(worker, _)| worker as u32);
        if !candidate.is_empty()
            && tried.insert(decoded.collect::<Vec<_>>())
            && let Ok((Some(chunks), _)) = size(search, &candidate)
        {
            let ratio = search.objective_of(&chunks) / search.best.objective();
            let gain =
                if let Goal::MostLoadBy(_) = search.goal { ratio - 1.0 } else { 1.0 - ratio };
            if gain > -1e-7 && !chunks.is_empty() {
                current = encode(problem, &chunks);
                edits_without_gain *= usize::from(gain < 1e-7);
                search.offer(chunks);
            }
        }
        if tried.len() * current.len() > 4_000_000 {
            tried.clear();
        }
        candidate = edited(problem, &current, &usable, rng);
    }
}

fn edited(
    problem: &Problem,
    sequence: &[usize],
    usable: &[usize],
    rng: &mut Xoshiro256PlusPlus,
) -> Vec<usize> {
    let (mut edited, count) = (sequence.to_vec(), sequence.len());
    let (here, newcomer) = (rng.random_range(0..count), usable[rng.random_range(0..usable.len())]);
    let near = (here + rng.random_range(0..7)).saturating_sub(3).min(count - 1);
    let exchange = |edited: &mut [usize], a: usize, b: usize| {
        for worker in edited {
            *worker = if *worker == a {
                b
            } else if *worker == b {
                a
            } else {
                *worker
            };
        }
    };
    match rng.random_range(0..10) {
        0 => edited.retain(|&worker| worker != sequence[here]),
        1 => exchange(&mut edited, sequence[here], newcomer),
        2 | 3 => exchange(&mut edited, sequence[here], sequence[near]),
        4 | 5 => {
            // The newcomer's events go beside those of another worker.
            edited.retain(|&worker| worker != newcomer);
            let beside = |place: &usize| edited[*place] == sequence[here];
            let places: Vec<_> =
                (0..edited.len()).filter(beside).take(events_of(problem).len()).collect();
            for place in places.into_iter().rev() {
                edited.insert(place + rng.random_range(0..2), newcomer);
            }
        }
        kind => {
            let worker = edited.remove(here);
            edited.insert(if kind == 6 { rng.random_range(0..count) } else { near }, worker);
        }
    }
    edited
}

/// Sizes every sequence, if the round has the work for that, and proves the best of their bounds.
pub(crate) fn try_all(search: &mut Search) {
    const MOST_WORKERS: usize = 9;
    let problem = search.problem;
    let mut usable = problem.usable_by(search.horizon() * (1.0 + 1e-9));
    if usable.len() > MOST_WORKERS {
        return;
    }
    usable
        .sort_by(|&a, &b| problem.nodes[a].first_data().total_cmp(&problem.nodes[b].first_data()));
    let most = search.meter.remaining() / expected_steps(problem, usable.len());
    let mut all = Vec::new();
    for subset in 1..1_usize << usable.len() {
        let members = usable.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 == 1);
        let mut members: Vec<_> = members.map(|(_, &worker)| (worker, 0)).collect();
        if !extend(problem, &mut members, &mut Vec::new(), &mut all, most.min(1_000_000) as usize) {
            return if most < 1_000_000 {
                search.meter.defer();
            };
        }
    }
    let (mut bound, weaker): (f64, fn(f64, f64) -> f64) = match search.goal {
        Goal::LeastTimeFor(_) => (f64::INFINITY, f64::min),
        Goal::MostLoadBy(_) => (0.0, f64::max),
    };
    for sequence in &all {
        match size(search, sequence) {
            Ok((chunks, for_sequence)) => {
                chunks.into_iter().for_each(|chunks| search.offer(chunks));
                bound = weaker(bound, for_sequence);
            }
            Err(Error::Infeasible) => {}
            Err(_) => return,
        }
    }
    // A program's bound is only as exact as its scaled numbers.
    let objective = search.best.objective();
    if !all.is_empty() && (bound / objective - 1.0).abs() < 1e-6 {
        bound = weaker(bound, objective);
    }
    if !all.is_empty() {
        search.prove(bound);
    }
}

/// Adds every completion of `sequence` to `all`, and says whether they were at most `most`. Each of
/// `members` has its number of events so far; they are sorted by their first data.
fn extend(
    problem: &Problem,
    members: &mut [(usize, usize)],
    sequence: &mut Vec<usize>,
    all: &mut Vec<Vec<usize>>,
    most: usize,
) -> bool {
    let events = events_of(problem);
    if sequence.len() == members.len() * events.len() {
        all.push(sequence.clone());
        return all.len() <= most;
    }
    let first_data = |place: usize| problem.nodes[members[place].0].first_data();
    let unopened = members.iter().position(|member| member.1 == 0);
    // Openings keep their order, and nothing comes between two at the same time.
    let must_open = unopened.filter(|&next| next > 0 && first_data(next) == first_data(next - 1));
    for place in 0..members.len() {
        let (worker, done) = members[place];
        let is_allowed = done < events.len()
            && match problem.source {
                Source::OneAtATime => done == 0 || unopened.is_none(),
                _ if must_open.is_some() => must_open == Some(place),
                _ => done > 0 || unopened == Some(place),
            };
        if is_allowed {
            members[place].1 += 1;
            sequence.push(worker);
            let fits = extend(problem, members, sequence, all, most);
            sequence.pop();
            members[place].1 -= 1;
            if !fits {
                return false;
            }
        }
    }
    true
}
