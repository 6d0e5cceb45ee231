//! The words on bars: a name where it fits, and a tooltip.

use loadplan_core::solver::Figure;
use loadplan_core::{Row, Span};
use svg::Node;
use svg::node::element::Group;

use super::lanes::Bar;
use super::palette::Palette;
use crate::colour::{BLACK, WHITE};
use crate::shape::Area;
use crate::text::{self, FONT_SIZE, Label};

/// A tooltip takes ten times the bytes of its bar, so only the widest bars get one.
const MAX_TOOLTIPS: usize = 10_000;
/// A pointer cannot be held on a thinner bar.
const THINNEST_WITH_TOOLTIP: f64 = 4.0;
/// A name that is cut to fewer pixels could not be recognised, and is left out.
const NARROWEST_CUT_NAME: f64 = 6.0 * FONT_SIZE;
/// Bars that are fewer pixels apart count as touching.
const TOUCHING: f64 = 0.01;
const PADDING: f64 = 2.0;

pub(super) struct Notes<'a> {
    palette: &'a Palette<'a>,
    /// The deadline's line, in pixels from the left edge.
    deadline: Option<f64>,
    names: Group,
    tooltips: Vec<(Area, &'a Row, &'a Span)>,
}

impl<'a> Notes<'a> {
    pub fn new(palette: &'a Palette<'a>, deadline: Option<f64>) -> Self {
        Self { palette, deadline, names: Group::new(), tooltips: Vec::new() }
    }

    /// `lane` holds bars of `row`, in order of time.
    pub fn add(&mut self, row: &'a Row, lane: &[Bar], strip: Area) {
        if strip.height >= THINNEST_WITH_TOOLTIP {
            let area = |bar: &Bar| strip.columns(bar.start, bar.width().max(1.0));
            self.tooltips.extend(lane.iter().map(|bar| (area(bar), row, &row.spans()[bar.span])));
        }
        if strip.height < FONT_SIZE {
            return;
        }
        let palette = self.palette;
        let look = |bar: &Bar| (row.spans()[bar.span].name(), palette.colour(bar.swatch).is_dark());
        // A task that changes its frequency has several bars, which share its name.
        for bars in
            lane.chunk_by(|bar, next| look(bar) == look(next) && next.start - bar.end < TOUCHING)
        {
            if let (Some(name), is_dark) = look(&bars[0]) {
                self.add_name(name, is_dark, (bars[0].start, bars[bars.len() - 1].end), strip);
            }
        }
    }

    fn add_name(&mut self, name: &str, on_dark: bool, (start, end): (f64, f64), strip: Area) {
        let (start, end) = match self.deadline.filter(|line| (start..end).contains(line)) {
            Some(line) if line - start > end - line => (start, line),
            Some(line) => (line, end),
            None => (start, end),
        };
        let room = end - start - 2.0 * PADDING;
        let label = Label::new(name, room);
        if !label.is_cut() || room >= NARROWEST_CUT_NAME {
            let text = label.at(
                strip.left + (start + end) / 2.0,
                strip.top + strip.height / 2.0,
                "middle",
            );
            self.names
                .append(text.set("fill", if on_dark { WHITE } else { BLACK }).set("class", "name"));
        }
    }

    pub fn into_group(mut self) -> Group {
        if self.tooltips.len() > MAX_TOOLTIPS {
            self.tooltips.sort_by(|a, b| b.0.width.total_cmp(&a.0.width));
            self.tooltips.truncate(MAX_TOOLTIPS);
        }
        let mut tooltips =
            Group::new().set("class", "tooltips").set("fill", "none").set("pointer-events", "all");
        for (area, row, span) in self.tooltips {
            let (name, colon) = span.name().map_or(("", ""), |name| (name, ": "));
            let times = format!(", {} to {}", Figure(span.start()), Figure(span.end()));
            let shade = span.shade().map(|(amount, unit)| format!(" at {} {unit}", Figure(amount)));
            let parts =
                [name, colon, span.kind(), &shade.unwrap_or_default(), " on ", row.label(), &times];
            tooltips.append(area.rectangle().add(text::tooltip(&parts)));
        }
        Group::new().add(self.names).add(tooltips)
    }
}
