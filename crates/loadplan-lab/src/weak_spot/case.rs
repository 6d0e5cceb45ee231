//! An instance with its numbers, and the two schedulers that are compared on it.

use super::ranges::{Range, Ranges};
use crate::report::gap;
use crate::{Problem, Scheduler};

/// A number that the search may change.
#[derive(Clone, Copy)]
pub(super) struct Number {
    /// Its place among all the numbers of the instance.
    pub position: usize,
    pub name: &'static str,
    pub value: f64,
    pub range: Range,
}

/// An instance that both schedulers solve.
#[derive(Clone)]
pub(super) struct Case<P> {
    pub instance: P,
    pub numbers: Vec<Number>,
    /// The objectives of the scheduler and of the rival.
    pub objectives: [f64; 2],
    /// The factor by which the rival is better.
    pub ratio: f64,
}

pub(super) struct Contest<'a, P> {
    /// The scheduler and its rival.
    pub schedulers: [&'a Scheduler<P>; 2],
    pub ranges: &'a Ranges,
}

impl<P: Problem> Contest<'_, P> {
    /// Runs both schedulers on an instance. `known` are the numbers of the instance that it was made from.
    pub fn judge(&self, instance: P, known: &[Number]) -> Option<Case<P>> {
        let (numbers, _) = self.change_numbers(&instance, known, |number| number.value);
        self.solve(instance, numbers)
    }

    /// As [`judge`](Self::judge), after each number that may change has gone through `change`.
    pub fn judge_changed(
        &self,
        instance: &P,
        known: &[Number],
        change: impl FnMut(Number) -> f64,
    ) -> Option<Case<P>> {
        let (numbers, changed) = self.change_numbers(instance, known, change);
        self.solve(changed?, numbers)
    }

    /// Whether all numbers of the instance are within their ranges. They may not be, since a problem can overrule a change.
    pub fn is_in_range(&self, case: &Case<P>) -> bool {
        let (numbers, _) =
            self.change_numbers(&case.instance, &case.numbers, |number| number.value);
        numbers.iter().all(|number| number.range.contains(number.value))
    }

    fn solve(&self, instance: P, numbers: Vec<Number>) -> Option<Case<P>> {
        let objective = |scheduler: &Scheduler<P>| scheduler.run(&instance)?.result.ok();
        let objectives = [objective(self.schedulers[0])?, objective(self.schedulers[1])?];
        let ratio = 1.0 + gap(objectives[0], objectives[1], P::IS_MAXIMISED);
        Some(Case { instance, numbers, objectives, ratio })
    }

    fn change_numbers(
        &self,
        instance: &P,
        known: &[Number],
        mut change: impl FnMut(Number) -> f64,
    ) -> (Vec<Number>, Option<P>) {
        let (mut numbers, mut count) = (Vec::with_capacity(known.len() + 1), 0);
        let changed = instance.with_named_numbers(&mut |name, value| {
            let position = count;
            count += 1;
            let Some(range) = self.range_of(position, name, value, known) else { return value };
            let number = Number { position, name, value, range };
            let value = change(number);
            numbers.push(Number { value, ..number });
            value
        });
        (numbers, changed)
    }

    /// The range of the number's name. If the name has none, the number keeps the range that it has among the `known` ones.
    fn range_of(&self, position: usize, name: &str, value: f64, known: &[Number]) -> Option<Range> {
        if let Some(&range) = self.ranges.get(name) {
            return range;
        }
        let fresh = Range::around(value)?;
        let in_place = known.binary_search_by_key(&position, |number| number.position);
        let in_place = in_place.ok().map(|index| &known[index]);
        // Dropping a part moves a number to another position, and the problem may round its value.
        let is_equal = |number: &&Number| (number.name, number.value) == (name, value);
        let distance = |number: &&Number| number.position.abs_diff(position);
        let moved = || known.iter().filter(is_equal).min_by_key(distance);
        let same = in_place.filter(is_equal).or_else(moved).or(in_place);
        Some(same.map_or(fresh, |number| number.range))
    }
}
