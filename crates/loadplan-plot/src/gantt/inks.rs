//! Which colour each kind of span gets. An ink is a colour with its entry in the legend.

use std::collections::{HashMap, HashSet};

use loadplan_core::{Row, Span};

use crate::colour::{BLACK, BLUE, Colour, GREEN, ORANGE, OTHER, PINK, SKY, VERMILION, YELLOW};
use crate::legend::Entry;

const DISTINCT: [Colour; 8] = [ORANGE, BLUE, GREEN, VERMILION, SKY, PINK, YELLOW, BLACK];
const OFF_SCALE: [Colour; 4] = [OTHER, VERMILION, PINK, BLACK];
const OFF_SCALE_REST: Colour = Colour::hex(0x777777);
/// On a longer scale, neighbours share a colour.
const MOST_SHADES: usize = 32;

struct Ink {
    colour: Colour,
    name: String,
    used: bool,
}

pub(super) struct Inks<'a> {
    inks: Vec<Ink>,
    by_kind: HashMap<&'a str, usize>,
}

impl<'a> Inks<'a> {
    pub fn new(rows: &'a [Row], first: &'a [String], scale: &'a [String]) -> Self {
        let mut used = HashSet::new();
        let kinds = rows.iter().flat_map(Row::spans).map(Span::kind);
        let appearing: Vec<_> = kinds.filter(|&kind| used.insert(kind)).collect();
        let mut seen = HashSet::new();
        let mut scale: Vec<_> =
            scale.iter().map(String::as_str).filter(|&kind| seen.insert(kind)).collect();
        let others = first.iter().map(String::as_str).chain(appearing);
        let mut others: Vec<_> = others.filter(|&kind| seen.insert(kind)).collect();
        let are_amounts = scale.is_empty() && first.is_empty() && sort_by_amount(&mut others);
        if are_amounts || scale.is_empty() && others.len() > DISTINCT.len() {
            scale = std::mem::take(&mut others);
        }

        let mut this = Self { inks: Vec::new(), by_kind: HashMap::new() };
        let mut add = |kinds: &[&'a str], colour| {
            let name = match kinds {
                [] => return,
                [only] => (*only).to_owned(),
                [first, .., last] => format!("{first} to {last}"),
            };
            this.by_kind.extend(kinds.iter().map(|&kind| (kind, this.inks.len())));
            this.inks.push(Ink {
                colour,
                name,
                used: kinds.iter().any(|kind| used.contains(kind)),
            });
        };
        let shades = scale.chunks(scale.len().div_ceil(MOST_SHADES).max(1));
        let darkest = shades.len().saturating_sub(1).max(1) as f64;
        for (index, kinds) in shades.enumerate() {
            add(kinds, Colour::sequential(index as f64 / darkest));
        }
        let palette: &[Colour] = if scale.is_empty() { &DISTINCT } else { &OFF_SCALE };
        for (&kind, &colour) in others.iter().zip(palette) {
            add(&[kind], colour);
        }
        add(others.get(palette.len()..).unwrap_or_default(), OFF_SCALE_REST);
        this
    }

    pub fn count(&self) -> usize {
        self.inks.len()
    }

    pub fn of(&self, span: &Span) -> usize {
        self.by_kind[span.kind()]
    }

    pub fn colour(&self, ink: usize) -> Colour {
        self.inks[ink].colour
    }

    /// Whether the border between the two is hard to see, as between neighbours on the scale.
    pub fn look_alike(&self, one: usize, other: usize) -> bool {
        self.colour(one).0.iter().zip(self.colour(other).0).all(|(a, b)| a.abs_diff(b) < 48)
    }

    pub fn legend(&self) -> impl Iterator<Item = Entry> {
        self.inks.iter().filter(|ink| ink.used).map(|ink| Entry::swatch(ink.colour, &ink.name))
    }
}

/// Sorts kinds such as "800 MHz", and says whether they are several amounts of one unit.
fn sort_by_amount(kinds: &mut [&str]) -> bool {
    fn parts(kind: &str) -> Option<(f64, &str)> {
        let (amount, unit) = kind.split_once(' ')?;
        Some((amount.parse().ok()?, unit))
    }
    let unit = |kind| parts(kind).map(|parts| parts.1);
    let are_amounts = kinds.len() > 1
        && kinds.iter().all(|kind| unit(kind).is_some() && unit(kind) == unit(kinds[0]));
    if are_amounts {
        let amount = |kind| parts(kind).map_or(0.0, |parts| parts.0);
        kinds.sort_by(|a, b| amount(a).total_cmp(&amount(b)));
    }
    are_amounts
}
