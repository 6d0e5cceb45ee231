//! The key to the colours, which stands between the title and the data.

use svg::node::element::Group;

use crate::colour::Colour;
use crate::format::USUAL_WIDTH;
use crate::page::Page;
use crate::shape::{Area, Tiles, rounded};
use crate::text::{LINE_HEIGHT, Label};

/// A symbol is drawn within this area, which the legend moves into place.
pub(crate) const SYMBOL: Area = Area { left: 0.0, top: -6.0, width: 24.0, height: 12.0 };
const TEXT_OFFSET: f64 = SYMBOL.width + 6.0;

pub(crate) struct Entry {
    pub symbol: Group,
    pub name: String,
}

impl Entry {
    pub fn swatch(colour: Colour, name: impl Into<String>) -> Self {
        Self::stripes(&[colour], name)
    }

    pub fn stripes(colours: &[Colour], name: impl Into<String>) -> Self {
        let (mut tiles, width) = (Tiles::default(), SYMBOL.width / colours.len() as f64);
        for (index, &colour) in colours.iter().enumerate() {
            tiles.add(SYMBOL.columns(index as f64 * width, width), colour);
        }
        Self { symbol: tiles.into_group(), name: name.into() }
    }
}

/// Draws the entries in columns, or one after another if they fit on a line or room is scarce.
pub(crate) fn draw(page: &mut Page, entries: Vec<Entry>) {
    let fewest_columns = if entries.len() > 8 { 4.0 } else { 2.0 };
    let (spacing, line_height) = (4.0 + page.spacing(12.0), LINE_HEIGHT + page.spacing(4.0));
    let column = (page.room().max(USUAL_WIDTH - 40.0) / fewest_columns).min(page.room());
    let room = column - TEXT_OFFSET - spacing;
    let labels: Vec<_> = entries.iter().map(|entry| Label::new(&entry.name, room)).collect();
    let width = |label: &Label| (TEXT_OFFSET + label.width() + spacing).floor();
    let is_packed = page.is_narrow() || labels.iter().map(width).sum::<f64>() <= page.room();
    let widest = labels.iter().map(width).fold(0.0, f64::max);

    let (mut x, mut y) = (f64::INFINITY, 0.0);
    for (entry, label) in entries.into_iter().zip(&labels) {
        let advance = if is_packed { width(label) } else { widest };
        if x + advance > page.margin() + page.room() {
            (x, y) = (page.margin(), page.take(line_height) + line_height / 2.0);
        }
        page.add(
            entry.symbol.set("transform", format!("translate({} {})", rounded(x), rounded(y))),
        );
        page.add(label.at(x + TEXT_OFFSET, y, "start").set("class", "legend"));
        x += advance;
    }
}
