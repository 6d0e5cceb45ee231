//! Where each row goes. A band is a strip that is a whole number of pixels high and holds a whole
//! number of rows. With fractions of either, the chart would show stripes that are not in the data.
//! A section holds the bands of one timeline, below its heading.

use std::collections::HashSet;

use loadplan_core::Row;

use crate::shape::Area;
use crate::text::{LINE_HEIGHT, Label};

const TALLEST_PLOT: usize = 640;
const THINNEST_BAND: usize = 2;
/// Gaps between thinner bands would read as stripes.
const THINNEST_WITH_GAP: f64 = 10.0;
const THINNEST_WITH_LEVEL: f64 = 20.0;
const LABEL_ROOM: f64 = 220.0;
const HEADING_HEIGHT: f64 = LINE_HEIGHT + 10.0;

/// The rows of one timeline. The heading is empty if the chart has no other.
#[derive(Clone, Debug)]
pub(super) struct Section<'a> {
    pub heading: String,
    pub rows: &'a [Row],
}

impl Section<'_> {
    pub fn heading_height(&self) -> f64 {
        if self.heading.is_empty() { 0.0 } else { HEADING_HEIGHT }
    }
}

pub(super) struct Layout {
    pub rows_per_band: usize,
    /// Whether levels have a panel to the right, because there is no room below the spans.
    pub levels_beside: bool,
    pub height: f64,
    /// The pixels from one band's top to the next one's.
    pitch: f64,
    padding: f64,
    level_height: f64,
}

impl Layout {
    /// Fills `height` as nearly as whole pixels can or, without one, takes what the rows need.
    pub fn new(sections: &[Section], has_levels: bool, height: Option<f64>) -> Self {
        let headings: f64 = sections.iter().map(Section::heading_height).sum();
        let tallest = height.map_or(TALLEST_PLOT, |height| (height - headings) as usize);
        let tallest = tallest.max(THINNEST_BAND * sections.len().max(1));
        // Every section but one may need an extra band for its last few rows.
        let most_bands = tallest / THINNEST_BAND - sections.len().saturating_sub(1);
        let rows = sections.iter().map(|section| section.rows.len());
        let rows_per_band = rows.clone().sum::<usize>().div_ceil(most_bands).max(1);
        let bands = rows.map(|rows| rows.div_ceil(rows_per_band)).sum::<usize>().max(1);
        let greatest_pitch = match height {
            Some(_) => tallest,
            None if has_levels => 64,
            None => 40,
        };
        let pitch = (tallest / bands).min(greatest_pitch) as f64;
        let padding = if pitch >= THINNEST_WITH_GAP { (pitch / 8.0).floor() } else { 0.0 };
        let levels_beside = has_levels && pitch < THINNEST_WITH_LEVEL;
        let level_height = if has_levels && !levels_beside { (pitch * 0.3).round() } else { 0.0 };
        let height = headings + bands as f64 * pitch;
        Self { rows_per_band, levels_beside, height, pitch, padding, level_height }
    }

    /// The pixels from the top of the data to the first band of each section.
    pub fn tops(&self, sections: &[Section]) -> Vec<f64> {
        let mut filled = 0.0;
        let top = |section: &Section| {
            let top = filled + section.heading_height();
            filled = top + section.rows.len().div_ceil(self.rows_per_band) as f64 * self.pitch;
            top
        };
        sections.iter().map(top).collect()
    }

    /// The bands of all sections, each with its pixels from the top of the data.
    pub fn bands<'a>(&self, sections: &[Section<'a>]) -> Vec<(&'a [Row], f64)> {
        let bands = sections.iter().zip(self.tops(sections)).flat_map(|(section, top)| {
            let bands = section.rows.chunks(self.rows_per_band).enumerate();
            bands.map(move |(index, band)| (band, top + index as f64 * self.pitch))
        });
        bands.collect()
    }

    /// The areas for spans and for levels.
    pub fn panels(&self, plot: Area) -> (Area, Area) {
        if !self.levels_beside {
            return (plot, plot);
        }
        let (beside, gap) = ((plot.width * 0.3).round(), (plot.width * 0.15).round().min(48.0));
        (plot.columns(0.0, plot.width - beside - gap), plot.columns(plot.width - beside, beside))
    }

    pub fn span_strip(&self, panel: Area, top: f64) -> Area {
        let strip = self.strip(panel, top);
        let below = if self.level_height > 0.0 { self.level_height + 1.0 } else { 0.0 };
        strip.lines(0.0, strip.height - below)
    }

    pub fn level_strip(&self, panel: Area, top: f64) -> Area {
        let strip = self.strip(panel, top);
        if self.levels_beside {
            strip
        } else {
            strip.lines(strip.height - self.level_height, self.level_height)
        }
    }

    fn strip(&self, panel: Area, top: f64) -> Area {
        panel.lines(top + self.padding, self.pitch - 2.0 * self.padding)
    }

    /// Labels that do not touch, each with its distance from the top of the first row.
    pub fn labels(&self, rows: &[Row], page_width: f64) -> Vec<(f64, Label)> {
        let room = LABEL_ROOM.min(page_width * 0.3);
        let row_height = self.pitch / self.rows_per_band as f64;
        let stride = if row_height >= LINE_HEIGHT - 2.0 {
            1
        } else {
            round_up((LINE_HEIGHT + 2.0) / row_height)
        };
        let mut shown = HashSet::new();
        let mut next = 0;
        let labelled = std::iter::from_fn(|| {
            // Rows may share a label, as machines of one type do. Among the next few rows, prefer
            // one whose label has not been shown yet.
            let near = next..rows.len().min(next + stride);
            let is_new = |&index: &usize| !shown.contains(rows[index].label());
            let index = near.clone().find(is_new).or(near.min())?;
            shown.insert(rows[index].label());
            next = index + stride;
            Some((index, &rows[index]))
        });
        labelled
            .map(|(index, row)| ((index as f64 + 0.5) * row_height, Label::new(row.label(), room)))
            .collect()
    }
}

/// The least of 1, 2, 5, 10, 20 and so on that reaches `least`.
fn round_up(least: f64) -> usize {
    let power = 10_usize.pow(least.log10() as u32);
    power * [1, 2, 5].into_iter().find(|digit| (digit * power) as f64 >= least).unwrap_or(10)
}
