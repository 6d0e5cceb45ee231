//! The key to the colours. It has lines of its own above the data.

use svg::node::element::Group;

use crate::colour::Colour;
use crate::page::{MARGIN, Page, WIDTH};
use crate::shape::{Area, Tiles, rounded};
use crate::text::Label;

/// A symbol is drawn within this area, which the legend moves into place.
pub(crate) const SYMBOL: Area = Area { left: 0.0, top: -6.0, width: 24.0, height: 12.0 };
const ROOM: f64 = WIDTH - 2.0 * MARGIN;
const LINE_HEIGHT: f64 = 20.0;
const TEXT_OFFSET: f64 = SYMBOL.width + 6.0;
const SPACING: f64 = 16.0;

pub(crate) struct Entry {
    pub symbol: Group,
    pub name: String,
}

impl Entry {
    pub fn swatch(colour: Colour, name: impl Into<String>) -> Self {
        let mut tiles = Tiles::default();
        tiles.add(SYMBOL, colour);
        Self { symbol: tiles.into_group(), name: name.into() }
    }
}

/// Draws the entries on one line if they fit, and otherwise in columns.
pub(crate) fn draw(page: &mut Page, entries: Vec<Entry>) {
    let fewest_columns = if entries.len() > 8 { 4.0 } else { 2.0 };
    let room = ROOM / fewest_columns - TEXT_OFFSET - SPACING;
    let labels: Vec<_> = entries.iter().map(|entry| Label::new(&entry.name, room)).collect();
    let width = |label: &Label| (TEXT_OFFSET + label.width() + SPACING).floor();
    let one_line = labels.iter().map(width).sum::<f64>() <= ROOM;
    let widest = labels.iter().map(width).fold(0.0, f64::max);

    let (mut x, mut y) = (f64::INFINITY, 0.0);
    for (entry, label) in entries.into_iter().zip(&labels) {
        let advance = if one_line { width(label) } else { widest };
        if x + advance > MARGIN + ROOM {
            (x, y) = (MARGIN, page.take(LINE_HEIGHT) + LINE_HEIGHT / 2.0);
        }
        page.add(
            entry.symbol.set("transform", format!("translate({} {})", rounded(x), rounded(y))),
        );
        page.add(label.at(x + TEXT_OFFSET, y, "start").set("class", "legend"));
        x += advance;
    }
}
