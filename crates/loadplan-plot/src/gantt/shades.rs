//! Sorts the amounts of shaded spans, such as their frequencies, into a few steps of paleness.

use std::collections::BTreeMap;

use loadplan_core::Span;
use loadplan_core::solver::Figure;

use crate::colour::{Colour, WHITE};
use crate::legend::Entry;

/// The eye cannot match more steps of one colour to a legend.
pub(super) const STEPS: usize = 5;
/// The share of white in the palest step. With more, two hues would be hard to tell apart.
const PALEST: f64 = 0.72;

/// The least and the greatest of some amounts.
#[derive(Clone, Copy)]
struct Extent {
    least: f64,
    greatest: f64,
}

impl Extent {
    fn of(amount: f64) -> Self {
        Self { least: amount, greatest: amount }
    }

    fn include(&mut self, amount: f64) {
        *self = Self { least: self.least.min(amount), greatest: self.greatest.max(amount) };
    }

    /// The step of `amount`: 0 for the greatest, and the last for the least.
    fn step_of(self, amount: f64) -> usize {
        if amount == self.greatest {
            return 0;
        }
        let share = (self.greatest - amount) / (self.greatest - self.least);
        (share * (STEPS - 1) as f64).round() as usize
    }
}

pub(super) struct Shades {
    by_unit: BTreeMap<&'static str, Extent>,
    /// The amounts that were sorted into each step of each unit.
    by_step: BTreeMap<(&'static str, usize), Extent>,
}

impl Shades {
    pub fn new<'a>(spans: impl Iterator<Item = &'a Span> + Clone) -> Self {
        let shades = spans.filter_map(Span::shade);
        let (mut by_unit, mut by_step) = (BTreeMap::new(), BTreeMap::new());
        for (amount, unit) in shades.clone() {
            by_unit.entry(unit).or_insert(Extent::of(amount)).include(amount);
        }
        for (amount, unit) in shades {
            let step = by_unit[unit].step_of(amount);
            by_step.entry((unit, step)).or_insert(Extent::of(amount)).include(amount);
        }
        Self { by_unit, by_step }
    }

    /// A span without a shade has step 0, the full colour.
    pub fn step_of(&self, span: &Span) -> usize {
        span.shade().map_or(0, |(amount, unit)| self.by_unit[unit].step_of(amount))
    }

    /// The steps that are in use, from pale to full, each with a stripe for each of these colours.
    pub fn legend(&self, colours: Vec<Colour>) -> impl Iterator<Item = Entry> {
        self.by_step.iter().rev().map(move |(&(unit, step), extent)| {
            let (least, greatest) = (Figure(extent.least), Figure(extent.greatest));
            let name = if extent.least == extent.greatest {
                format!("{least} {unit}")
            } else {
                format!("{least} to {greatest} {unit}")
            };
            Entry::stripes(&Vec::from_iter(colours.iter().map(|&full| paled(full, step))), name)
        })
    }
}

pub(super) fn paled(colour: Colour, step: usize) -> Colour {
    colour.towards(WHITE, PALEST * step as f64 / (STEPS - 1) as f64)
}
