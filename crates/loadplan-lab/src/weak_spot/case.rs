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
    /// The scheduler's and the rival's.
    pub objectives: [f64; 2],
    /// By what factor the rival is better.
    pub ratio: f64,
}

pub(super) struct Contest<'a, P> {
    /// The scheduler and its rival.
    pub schedulers: [&'a Scheduler<P>; 2],
    pub ranges: &'a Ranges,
}

impl<P: Problem> Contest<'_, P> {
    /// The case of an instance as it is. `known` are the numbers of the instance that it was made from.
    pub fn judge(&self, instance: P, known: &[Number]) -> Option<Case<P>> {
        let (numbers, _) = self.change_numbers(&instance, known, |number| number.value);
        self.solve(instance, numbers)
    }

    /// The case in which each number that may change has gone through `change`.
    pub fn judge_changed(
        &self,
        instance: &P,
        known: &[Number],
        change: impl FnMut(Number) -> f64,
    ) -> Option<Case<P>> {
        let (numbers, changed) = self.change_numbers(instance, known, change);
        self.solve(changed?, numbers)
    }

    /// Whether the instance really has numbers in range. A problem is free to overrule a change.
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

    /// A number whose name has no range keeps the range that it started with. It is known by its value, since dropping a
    /// part moves it, or else by its position, since the problem may have rounded it.
    fn range_of(&self, position: usize, name: &str, value: f64, known: &[Number]) -> Option<Range> {
        self.ranges.get(name).copied().unwrap_or_else(|| {
            let fresh = Range::around(value)?;
            let equal = known.iter().filter(|number| (number.name, number.value) == (name, value));
            let same = (equal.min_by_key(|number| number.position.abs_diff(position)))
                .or_else(|| known.iter().find(|number| number.position == position));
            Some(same.map_or(fresh, |number| number.range))
        })
    }
}
