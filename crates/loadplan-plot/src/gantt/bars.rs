//! Draws spans: one by one where there is room, and blended where there is not.

use loadplan_core::{Row, Span};
use svg::node::element::Group;

use super::blend;
use super::lanes::{self, Bar};
use super::notes::Notes;
use super::palette::Palette;
use crate::axis::Axis;
use crate::shape::{Area, Tiles};

const THINNEST_LANE: f64 = 3.0;
/// A lane with fewer pixels per bar is blended, since widening its short bars to a pixel each would
/// overstate their time.
const PIXELS_PER_BAR: f64 = 4.0;
/// A narrower bar cannot spare a pixel to set it off from the next.
const NARROWEST_WITH_GAP: f64 = 4.0;

pub(super) struct Bars<'a> {
    palette: &'a Palette<'a>,
    time: Axis,
    tiles: Tiles,
    /// Bars that were widened to a pixel, and so are drawn on top of their neighbours.
    slivers: Tiles,
    notes: Notes<'a>,
}

impl<'a> Bars<'a> {
    pub fn new(palette: &'a Palette<'a>, time: Axis, notes: Notes<'a>) -> Self {
        Self { palette, time, tiles: Tiles::default(), slivers: Tiles::default(), notes }
    }

    pub fn add(&mut self, band: &'a [Row], strip: Area) {
        let (palette, time) = (self.palette, self.time);
        let bar = |(index, span): (usize, &Span)| Bar {
            span: index,
            swatch: palette.swatch_of(span),
            start: time.share(span.start()) * strip.width,
            end: time.share(span.end()) * strip.width,
        };
        let spans = band.iter().flat_map(Row::spans).enumerate();
        let shows = |span: &Span| span.end() > span.start() && time.meets(span.start(), span.end());
        let lasting = spans.filter(|(_, span)| shows(span)).map(bar);
        let [row] = band else {
            return self.add_blended(lasting, band.len(), strip);
        };
        let mut bars = Vec::with_capacity(row.spans().len());
        bars.extend(lasting);
        let most_lanes = ((strip.height / THINNEST_LANE) as usize).max(1);
        let Some(lanes) = lanes::split(&mut bars, most_lanes) else {
            return self.add_blended(bars.into_iter(), 1, strip);
        };
        let pitch = strip.height / lanes.len() as f64;
        let gap = if pitch >= 2.0 * THINNEST_LANE { 1.0 } else { 0.0 };
        for (index, lane) in lanes.iter().enumerate() {
            let top = (index as f64 * pitch).round() + if index > 0 { gap } else { 0.0 };
            let strip = strip.lines(top, ((index + 1) as f64 * pitch).round() - top);
            if lane.count() as f64 * PIXELS_PER_BAR <= strip.width {
                let bars = Vec::from_iter(lane.bars());
                self.add_each(&bars, strip);
                self.notes.add(row, &bars, strip);
            } else {
                self.add_blended(lane.bars(), 1, strip);
            }
        }
    }

    fn add_blended(&mut self, bars: impl Iterator<Item = Bar>, rows: usize, strip: Area) {
        let colours = blend::columns(bars, rows, strip.width as usize, self.palette);
        for (columns, colour) in strip.runs(&colours) {
            if let Some(colour) = colour {
                self.tiles.add(columns, colour);
            }
        }
    }

    fn add_each(&mut self, lane: &[Bar], strip: Area) {
        let mut free_from = 0.0;
        for (index, bar) in lane.iter().enumerate() {
            let colour = self.palette.colour(bar.swatch);
            if bar.width() < 1.0 {
                // A sliver moves right by up to two pixels, so that it does not hide the one before.
                let left = bar.start.max(free_from).min(bar.start + 2.0).min(strip.width - 1.0);
                self.slivers.add(strip.columns(left, 1.0), colour);
                free_from = left + 1.0;
                continue;
            }
            let touches_next = lane.get(index + 1).is_some_and(|next| {
                next.start - bar.end < 1.0 && self.palette.look_alike(bar.swatch, next.swatch)
            });
            let gap = if touches_next && bar.width() >= NARROWEST_WITH_GAP { 1.0 } else { 0.0 };
            self.tiles.add(strip.columns(bar.start, bar.width() - gap), colour);
        }
    }

    pub fn into_group(self) -> Group {
        let group = Group::new().set("class", "spans");
        group
            .add(self.tiles.into_group())
            .add(self.slivers.into_group())
            .add(self.notes.into_group())
    }
}
