//! The words on bars: a name where it fits, and a tooltip.

use loadplan_core::solver::Figure;
use loadplan_core::{Row, Span};
use svg::Node;
use svg::node::element::Group;

use super::inks::Inks;
use super::lanes::Bar;
use crate::colour::{BLACK, WHITE};
use crate::shape::Area;
use crate::text::{self, FONT_SIZE, Label};

/// Each takes ten times the bytes of its bar.
const MOST_TOOLTIPS: usize = 10_000;
/// A pointer cannot be held on a thinner bar.
const THINNEST_WITH_TOOLTIP: f64 = 4.0;
/// Of a name that is cut to less, too little is left to tell it by.
const NARROWEST_CUT_NAME: f64 = 6.0 * FONT_SIZE;
const PADDING: f64 = 2.0;

pub(super) struct Notes<'a> {
    inks: &'a Inks<'a>,
    /// The deadline's line, in pixels from the left edge.
    deadline: Option<f64>,
    names: Group,
    tooltips: Vec<(Area, &'a Row, &'a Span)>,
}

impl<'a> Notes<'a> {
    pub fn new(inks: &'a Inks<'a>, deadline: Option<f64>) -> Self {
        Self { inks, deadline, names: Group::new(), tooltips: Vec::new() }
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
        let inks = self.inks;
        let look = |bar: &Bar| (row.spans()[bar.span].name(), inks.colour(bar.ink).is_dark());
        // A task that changes its frequency has several bars, which share its name.
        for bars in
            lane.chunk_by(|bar, next| look(bar) == look(next) && next.start - bar.end < 0.01)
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
        if self.tooltips.len() > MOST_TOOLTIPS {
            self.tooltips.sort_by(|a, b| b.0.width.total_cmp(&a.0.width));
            self.tooltips.truncate(MOST_TOOLTIPS);
        }
        let mut tooltips =
            Group::new().set("class", "tooltips").set("fill", "none").set("pointer-events", "all");
        for (area, row, span) in self.tooltips {
            let (name, colon) = span.name().map_or(("", ""), |name| (name, ": "));
            let times = format!(", {} to {}", Figure(span.start()), Figure(span.end()));
            let parts = [name, colon, span.kind(), " on ", row.label(), &times];
            tooltips.append(area.rectangle().add(text::tooltip(&parts)));
        }
        Group::new().add(self.names).add(tooltips)
    }
}
