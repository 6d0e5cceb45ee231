//! Searches over sequences. A small fleet goes through all of them, which proves a bound. A larger fleet
//! edits the sequence of its best plan at random.

use std::collections::HashSet;

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_lp::Error;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::event::{decode, encode, events_of};
use super::sizing::{SizedPlan, Sizing, expected_steps};
use super::{one_at_a_time, shared};
use crate::model::Problem;
use crate::search::{Goal, Search};
use crate::tolerance::LP_ACCURACY;
use crate::{Chunk, Source, Transfer};

fn size(search: &mut Search, sequence: &[usize]) -> SizedPlan {
    let events = decode(search.problem, sequence);
    let sizing = Sizing::new(search, &events);
    match search.problem.source {
        Source::Shared { transfer_rate } => shared::size(search, sizing, &events, transfer_rate),
        _ => one_at_a_time::size(search, sizing, &events),
    }
}

/// Offers the best plan whose events come in the order of these (worker, arrival, departure) times.
pub(crate) fn offer_times(search: &mut Search, times: &[(usize, f64, f64)]) {
    let at = |time| vec![Transfer::new(time..time, 0.0)];
    let chunk = |&(worker, arrival, departure): &(usize, f64, f64)| {
        Chunk::new(worker, at(arrival)).with_upload(at(departure))
    };
    let mut chunks: Vec<_> = times.iter().map(chunk).collect();
    // A worker who gets no load still delays the others by its fixed times, so size again without it.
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

/// Edits the best plan's sequence at random, until many edits in a row have gained nothing.
pub(crate) fn improve(search: &mut Search, rng: &mut Xoshiro256PlusPlus) {
    let (problem, usable) = (search.problem, search.problem.usable_by(search.horizon()));
    let mut current = encode(problem, search.best.plan());
    if current.is_empty() || usable.is_empty() {
        return;
    }
    if expected_steps(problem, search.best.plan().len()) > search.meter.remaining() / 2 {
        return search.meter.skip_stage();
    }
    let (mut tried, mut edits_without_gain) = (HashSet::new(), 0);
    let mut candidate = current.clone();
    while edits_without_gain < 30 * current.len() * usable.len().min(10)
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
            if gain > -LP_ACCURACY && !chunks.is_empty() {
                current = encode(problem, &chunks);
                edits_without_gain *= usize::from(gain < LP_ACCURACY);
                search.offer(chunks);
            }
        }
        if tried.len() * current.len() > 4_000_000 {
            tried.clear();
        }
        candidate = edited(problem, &current, &usable, rng);
    }
}

/// Drops a worker, swaps two, brings one in, or moves one event.
fn edited(
    problem: &Problem,
    sequence: &[usize],
    usable: &[usize],
    rng: &mut Xoshiro256PlusPlus,
) -> Vec<usize> {
    let (mut edited, count) = (sequence.to_vec(), sequence.len());
    let (here, newcomer) = (rng.random_range(0..count), usable[rng.random_range(0..usable.len())]);
    let near = (here + rng.random_range(0..7)).saturating_sub(3).min(count - 1);
    let swap_workers = |edited: &mut [usize], a: usize, b: usize| {
        for worker in edited.iter_mut().filter(|worker| [a, b].contains(worker)) {
            // Turns `a` into `b`, and `b` into `a`.
            *worker = a + b - *worker;
        }
    };
    match rng.random_range(0..10) {
        0 => edited.retain(|&worker| worker != sequence[here]),
        1 => swap_workers(&mut edited, sequence[here], newcomer),
        2 | 3 => swap_workers(&mut edited, sequence[here], sequence[near]),
        4 | 5 => {
            // The newcomer's events go beside those of another worker.
            edited.retain(|&worker| worker != newcomer);
            let beside = |position: &usize| edited[*position] == sequence[here];
            let positions: Vec<_> =
                (0..edited.len()).filter(beside).take(events_of(problem).len()).collect();
            for position in positions.into_iter().rev() {
                edited.insert(position + rng.random_range(0..2), newcomer);
            }
        }
        kind => {
            let worker = edited.remove(here);
            edited.insert(if kind == 6 { rng.random_range(0..count) } else { near }, worker);
        }
    }
    edited
}

/// Sizes every sequence, if the round has enough work left. The weakest of their bounds then holds for every plan.
pub(crate) fn try_all(search: &mut Search) {
    const MOST_WORKERS: usize = 9;
    const MOST_SEQUENCES: u64 = 1_000_000;
    let problem = search.problem;
    let mut usable = problem.usable_by(search.horizon() * (1.0 + RELATIVE_TOLERANCE));
    if usable.len() > MOST_WORKERS {
        return;
    }
    usable
        .sort_by(|&a, &b| problem.nodes[a].first_data().total_cmp(&problem.nodes[b].first_data()));
    let most = MOST_SEQUENCES.min(search.meter.remaining() / expected_steps(problem, usable.len()));
    let mut all = Vec::new();
    for subset in 1..1_usize << usable.len() {
        let members = usable.iter().enumerate().filter(|(bit, _)| subset >> bit & 1 == 1);
        let mut members: Vec<_> = members.map(|(_, &worker)| (worker, 0)).collect();
        if !extend(problem, &mut members, &mut Vec::new(), &mut all, most as usize) {
            if most < MOST_SEQUENCES {
                search.meter.skip_stage();
            }
            return;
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
    if all.is_empty() {
        return;
    }
    // The programs are only nearly exact, so a bound that passes the best plan by that much is set equal to it.
    let objective = search.best.objective();
    let is_near = (bound / objective - 1.0).abs() < 10.0 * LP_ACCURACY;
    search.prove(if is_near { weaker(bound, objective) } else { bound });
}

/// Adds every completion of `sequence` to `all`. Returns `false` as soon as `all` is longer than `most`.
/// `members` has each worker with its number of events so far, in order of when their data can first flow.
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
    let first_data = |position: usize| problem.nodes[members[position].0].first_data();
    let unopened = members.iter().position(|member| member.1 == 0);
    // Downloads open in the order of `members`, and no event comes between two that open at the same time.
    let must_open = unopened.filter(|&next| next > 0 && first_data(next) == first_data(next - 1));
    for position in 0..members.len() {
        let (worker, done) = members[position];
        let is_allowed = done < events.len()
            && match problem.source {
                Source::OneAtATime => done == 0 || unopened.is_none(),
                _ if must_open.is_some() => must_open == Some(position),
                _ => done > 0 || unopened == Some(position),
            };
        if is_allowed {
            members[position].1 += 1;
            sequence.push(worker);
            let fits = extend(problem, members, sequence, all, most);
            sequence.pop();
            members[position].1 -= 1;
            if !fits {
                return false;
            }
        }
    }
    true
}
