//! A random walk over instances that accepts ever smaller setbacks.

use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use super::case::{Case, Contest, Number};
use super::ranges::Range;
use super::tuning::{FIRST_SETBACK, REWIRING_SHARE};
use crate::Problem;

/// Walks from `best` for this many steps, and replaces it with each better case on the way.
pub(super) fn climb<P: Problem>(
    contest: &Contest<P>,
    best: &mut Case<P>,
    steps: usize,
    may_rewire: bool,
    rng: &mut Xoshiro256PlusPlus,
) {
    let mut current = best.clone();
    for step in 0..steps {
        let rewired = match may_rewire && rng.random_bool(REWIRING_SHARE) {
            true => current.instance.rewired(&mut |count| below(count, rng)),
            false => None,
        };
        let next = match rewired {
            Some(instance) => contest.judge_changed(&instance, &current.numbers, |number| {
                number.range.nearest(number.value)
            }),
            None => with_moved_numbers(contest, &current, rng),
        };
        let setback = FIRST_SETBACK * (1.0 - step as f64 / steps as f64) * rng.random::<f64>();
        if let Some(next) = next.filter(|next| next.ratio >= current.ratio * (1.0 - setback)) {
            current = next;
            if current.ratio > best.ratio && contest.is_in_range(&current) {
                *best = current.clone();
            }
        }
    }
}

/// Moves one number, and on average one more.
fn with_moved_numbers<P: Problem>(
    contest: &Contest<P>,
    case: &Case<P>,
    rng: &mut Xoshiro256PlusPlus,
) -> Option<Case<P>> {
    let numbers = &case.numbers;
    let certain = numbers.get(below(numbers.len(), rng))?.position;
    contest.judge_changed(&case.instance, numbers, |number| {
        match number.position == certain || below(numbers.len(), rng) == 0 {
            true => number.range.nearest(moved(number, rng)),
            false => number.value,
        }
    })
}

/// Weak spots lie at the ends of the ranges, and where two choices of a scheduler are nearly equal. So a number jumps to
/// an end, jumps anywhere, or takes a step that is either large or small.
fn moved(
    Number { value, range: Range { low, high }, .. }: Number,
    rng: &mut Xoshiro256PlusPlus,
) -> f64 {
    let (fraction, is_upward) = (rng.random::<f64>(), rng.random::<bool>());
    let scaled = |factor: f64| if is_upward { value * factor } else { value / factor };
    match below(4, rng) {
        0 if is_upward => high,
        0 => low,
        // The square favours the low end, which a range of several decades needs.
        1 => low + (high - low) * fraction * fraction,
        2 => scaled(1.0 + fraction),
        _ => scaled(1.01 + 0.1 * fraction),
    }
}

/// Uniform below `count`, or 0 if that is 0.
pub(super) fn below(count: usize, rng: &mut Xoshiro256PlusPlus) -> usize {
    (rng.random::<u64>() % count.max(1) as u64) as usize
}
