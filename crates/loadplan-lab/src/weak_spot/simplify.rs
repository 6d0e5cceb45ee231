//! Making a case small before the search, and small and round after it.

use itertools::Itertools;

use super::case::{Case, Contest};
use super::ranges::to_digits;
use super::tuning::{CUTS_COMPARED, MOST_CUTS_TRIED, MOST_TRIES};
use crate::Problem;

/// Drops parts until at most `most_numbers` are left. It compares a few cuts at a time, and takes the one with the highest
/// ratio. It never gives up a loss, so a weakness that shows only on large instances stays.
pub(super) fn cut_down<P: Problem>(
    contest: &Contest<P>,
    mut case: Case<P>,
    most_numbers: usize,
) -> Case<P> {
    while case.numbers.len() > most_numbers {
        let is_usable = |cut: &Case<P>| {
            cut.numbers.len() < case.numbers.len() && (cut.ratio > 1.0 || case.ratio <= 1.0)
        };
        let by_merit = |a: &Case<P>, b: &Case<P>| {
            a.ratio.total_cmp(&b.ratio).then(b.numbers.len().cmp(&a.numbers.len()))
        };
        let groups = case.instance.smaller().take(MOST_CUTS_TRIED).chunks(CUTS_COMPARED);
        let best = groups.into_iter().find_map(|cuts| {
            cuts.filter_map(|cut| contest.judge(cut, &[])).filter(is_usable).max_by(by_merit)
        });
        drop(groups);
        let Some(best) = best else { break };
        case = best;
    }
    case
}

/// Drops parts for as long as the ratio stays at `least_ratio` or above.
pub(super) fn without_needless_parts<P: Problem>(
    contest: &Contest<P>,
    mut case: Case<P>,
    least_ratio: f64,
) -> Case<P> {
    let mut tries = 0..MOST_TRIES;
    loop {
        let smaller = case.instance.smaller().zip(&mut tries);
        let cuts = smaller.filter_map(|(cut, _)| contest.judge(cut, &case.numbers));
        let Some(cut) = first_to_keep(contest, cuts, least_ratio) else { return case };
        case = cut;
    }
}

/// Rounds each number to one digit, if the ratio stays at `least_ratio` or above.
pub(super) fn with_round_numbers<P: Problem>(
    contest: &Contest<P>,
    mut case: Case<P>,
    least_ratio: f64,
) -> Case<P> {
    for old in case.numbers.clone().into_iter().take(MOST_TRIES) {
        let values =
            [f64::round, f64::floor, f64::ceil].map(|round| to_digits(old.value, 1, round));
        let cases = values
            .into_iter()
            .filter(|&value| value != old.value && old.range.contains(value))
            .filter_map(|value| {
                contest.judge_changed(&case.instance, &case.numbers, |number| {
                    if number.position == old.position { value } else { number.value }
                })
            });
        if let Some(rounder) = first_to_keep(contest, cases, least_ratio) {
            case = rounder;
        }
    }
    case
}

fn first_to_keep<P: Problem>(
    contest: &Contest<P>,
    mut cases: impl Iterator<Item = Case<P>>,
    least_ratio: f64,
) -> Option<Case<P>> {
    cases.find(|case| case.ratio >= least_ratio && contest.is_in_range(case))
}
