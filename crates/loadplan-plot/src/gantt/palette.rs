//! Which colour each span gets. A hue is the colour of a kind, with its entry in the legend. A
//! swatch is the number of a hue at one step of paleness.

use std::collections::{HashMap, HashSet};

use loadplan_core::Span;

use super::shades::{self, STEPS, Shades};
use crate::colour::{BLACK, BLUE, Colour, GREEN, ORANGE, OTHER, PINK, SKY, VERMILION, YELLOW};
use crate::legend::Entry;

const DISTINCT: [Colour; 8] = [ORANGE, BLUE, GREEN, VERMILION, SKY, PINK, YELLOW, BLACK];
/// For kinds that are not on the scale, in a chart that has one.
const OFF_SCALE: [Colour; 4] = [OTHER, VERMILION, PINK, BLACK];
const OFF_SCALE_REST: Colour = Colour::hex(0x777777);
/// Colours that differ by less in every channel are hard to tell apart.
const LEAST_CONTRAST: u8 = 48;
/// On a scale with more kinds than this, neighbours share a colour.
const MAX_ON_SCALE: usize = 32;
/// The runners give failed work this kind. It takes the colour that warns, unless the user has chosen its place.
const FAILED: &str = "failed";
/// A narrower stripe in the legend would not show its colour.
const MOST_STRIPES: usize = 4;

struct Hue {
    colour: Colour,
    name: String,
    used: bool,
    has_shades: bool,
}

pub(super) struct Palette<'a> {
    hues: Vec<Hue>,
    by_kind: HashMap<&'a str, usize>,
    shades: Shades,
}

impl<'a> Palette<'a> {
    /// The kinds in `first` get the first colours, and those in `scale` go from light to dark.
    pub fn new(
        spans: impl Iterator<Item = &'a Span> + Clone,
        first: &'a [String],
        scale: &'a [String],
    ) -> Self {
        let mut used = HashSet::new();
        let kinds = spans.clone().map(Span::kind);
        let appearing: Vec<_> = kinds.filter(|&kind| used.insert(kind)).collect();
        let shaded = spans.clone().filter(|span| span.shade().is_some());
        let shaded: HashSet<_> = shaded.map(Span::kind).collect();
        let mut seen = HashSet::new();
        let mut scale: Vec<_> =
            scale.iter().map(String::as_str).filter(|&kind| seen.insert(kind)).collect();
        let others = first.iter().map(String::as_str).chain(appearing);
        let mut others: Vec<_> = others.filter(|&kind| seen.insert(kind)).collect();
        let warns = others.contains(&FAILED) && first.iter().all(|kind| kind != FAILED);
        others.retain(|&kind| !(warns && kind == FAILED));
        let are_amounts = scale.is_empty() && first.is_empty() && sort_by_amount(&mut others);
        if are_amounts || scale.is_empty() && others.len() + usize::from(warns) > DISTINCT.len() {
            scale = std::mem::take(&mut others);
        }

        let mut this =
            Self { hues: Vec::new(), by_kind: HashMap::new(), shades: Shades::new(spans) };
        let mut add = |kinds: &[&'a str], colour| {
            let name = match kinds {
                [] => return,
                [only] => (*only).to_owned(),
                [first, .., last] => format!("{first} to {last}"),
            };
            this.by_kind.extend(kinds.iter().map(|&kind| (kind, this.hues.len())));
            let any_in = |set: &HashSet<_>| kinds.iter().any(|kind| set.contains(kind));
            this.hues.push(Hue { colour, name, used: any_in(&used), has_shades: any_in(&shaded) });
        };
        let groups = scale.chunks(scale.len().div_ceil(MAX_ON_SCALE).max(1));
        let darkest = groups.len().saturating_sub(1).max(1) as f64;
        for (index, kinds) in groups.enumerate() {
            add(kinds, Colour::sequential(index as f64 / darkest));
        }
        let mut colours = if scale.is_empty() { DISTINCT.to_vec() } else { OFF_SCALE.to_vec() };
        colours.retain(|&colour| !(warns && colour == VERMILION));
        for (&kind, &colour) in others.iter().zip(&colours) {
            add(&[kind], colour);
        }
        add(others.get(colours.len()..).unwrap_or_default(), OFF_SCALE_REST);
        add(if warns { &[FAILED] } else { &[] }, VERMILION);
        this
    }

    pub fn count(&self) -> usize {
        self.hues.len() * STEPS
    }

    pub fn swatch_of(&self, span: &Span) -> usize {
        self.by_kind[span.kind()] * STEPS + self.shades.step_of(span)
    }

    pub fn colour(&self, swatch: usize) -> Colour {
        shades::paled(self.hues[swatch / STEPS].colour, swatch % STEPS)
    }

    /// Whether the border between the two is hard to see, as between neighbours on the scale.
    pub fn look_alike(&self, one: usize, other: usize) -> bool {
        self.colour(one)
            .0
            .iter()
            .zip(self.colour(other).0)
            .all(|(a, b)| a.abs_diff(b) < LEAST_CONTRAST)
    }

    pub fn legend(&self) -> impl Iterator<Item = Entry> {
        let used = self.hues.iter().filter(|hue| hue.used);
        let shaded = self.hues.iter().filter(|hue| hue.has_shades).map(|hue| hue.colour);
        let shades = self.shades.legend(shaded.take(MOST_STRIPES).collect());
        used.map(|hue| Entry::swatch(hue.colour, &hue.name)).chain(shades)
    }
}

/// If the kinds are several amounts of one unit, such as "800 MHz", sorts them and returns true.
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
