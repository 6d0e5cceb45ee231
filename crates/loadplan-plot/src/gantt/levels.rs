//! Draws levels. Each column of pixels shows its peak, so that no excess is averaged away.

use std::collections::BTreeMap;

use loadplan_core::{Level, RELATIVE_TOLERANCE, Row};
use svg::node::element::Group;

use crate::axis::Axis;
use crate::colour::Colour;
use crate::legend::{Entry, SYMBOL};
use crate::shape::{Area, Tiles};

const EMPTY: Colour = Colour::hex(0xe9ebf0);
const FULL: Colour = Colour::hex(0x707a8f);
const EXCESS: Colour = Colour::hex(0x99001a);
const SHADES: f64 = 16.0;

pub(super) struct Levels<'a> {
    time: Axis,
    /// The highest value of each kind of level, which counts as full where no capacity is given.
    highest: BTreeMap<&'a str, f64>,
    all_have_capacity: bool,
    any_excess: bool,
}

impl<'a> Levels<'a> {
    /// `None` if no row has a level.
    pub fn new(rows: impl Iterator<Item = &'a Row>, time: Axis) -> Option<Self> {
        let mut this =
            Self { time, highest: BTreeMap::new(), all_have_capacity: true, any_excess: false };
        for level in rows.filter_map(Row::level) {
            let peak = stretches(level).map(|(_, _, value)| value).fold(0.0, f64::max);
            let highest = this.highest.entry(level.kind()).or_default();
            *highest = highest.max(peak);
            this.all_have_capacity &= level.capacity().is_some();
            this.any_excess |= level.capacity().is_some_and(|capacity| is_excess(peak / capacity));
        }
        (!this.highest.is_empty()).then_some(this)
    }

    pub fn legend(&self, shaded: bool) -> Vec<Entry> {
        let mut tiles = Tiles::default();
        let ramp: Vec<_> =
            (0..SYMBOL.width as u32).map(|column| f64::from(column / 6) / 3.0).collect();
        add_strip(&mut tiles, SYMBOL, &ramp, shaded);
        let kinds = self.highest.keys().copied().collect::<Vec<_>>().join(", ");
        let full = if self.all_have_capacity { "capacity" } else { "peak" };
        let position = if shaded { " (right)" } else { "" };
        let name = format!("{kinds}, 0 to {full}{position}");
        let excess = self.any_excess.then(|| Entry::swatch(EXCESS, "over capacity"));
        [Entry { symbol: tiles.into_group(), name }].into_iter().chain(excess).collect()
    }

    /// Draws each band's levels in its strip, as a shade or else as a height.
    pub fn draw(&self, strips: impl Iterator<Item = (&'a [Row], Area)>, shaded: bool) -> Group {
        let mut tiles = Tiles::default();
        for (band, strip) in strips.filter(|(band, _)| band.iter().any(|row| row.level().is_some()))
        {
            let mut peaks = vec![0.0; strip.width as usize];
            for level in band.iter().filter_map(Row::level) {
                self.raise(&mut peaks, level, strip);
            }
            add_strip(&mut tiles, strip, &peaks, shaded);
        }
        tiles.into_group().set("class", "levels")
    }

    /// Raises the peak of each column to the share of its capacity that `level` reaches there.
    fn raise(&self, peaks: &mut [f64], level: &Level, strip: Area) {
        let full = level.capacity().unwrap_or(self.highest[level.kind()]);
        let shown = stretches(level).filter(|&(start, end, value)| {
            value > 0.0 && (self.time.meets(start, end) || self.time.contains(start))
        });
        for (start, end, value) in shown {
            let column = |time| (self.time.share(time) * strip.width).round() as usize;
            let first = column(start).min(peaks.len() - 1);
            let past = column(end).max(first + 1);
            peaks[first..past].iter_mut().for_each(|peak| *peak = peak.max(value / full));
        }
    }
}

/// The (start, end, value) of each step that lasts for some time.
fn stretches(level: &Level) -> impl Iterator<Item = (f64, f64, f64)> {
    let ends = level.steps().iter().skip(1).map(|step| step.0).chain([f64::INFINITY]);
    let all = level.steps().iter().zip(ends).map(|(&(start, value), end)| (start, end, value));
    all.filter(|(start, end, _)| end > start)
}

fn is_excess(share: f64) -> bool {
    share > 1.0 + RELATIVE_TOLERANCE
}

fn add_strip(tiles: &mut Tiles, strip: Area, shares: &[f64], shaded: bool) {
    let tile = |&share: &f64| match share {
        _ if is_excess(share) => (EXCESS, strip.height),
        _ if shaded => {
            (EMPTY.towards(FULL, (share.min(1.0) * SHADES).ceil() / SHADES), strip.height)
        }
        _ => (FULL, (share.min(1.0) * strip.height).ceil()),
    };
    let filled: Vec<_> = shares.iter().map(tile).collect();
    for (columns, (colour, height)) in strip.runs(&filled) {
        tiles.add(columns.lines(0.0, strip.height - height), EMPTY);
        tiles.add(columns.lines(strip.height - height, height), colour);
    }
}
