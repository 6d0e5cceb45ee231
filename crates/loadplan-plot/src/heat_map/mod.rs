//! A grid of ratios, in colours that diverge from 1.

mod layout;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};
use svg::node::element::{Circle, Group};

use crate::colour::{BLUE, Colour, OTHER, VERMILION, WHITE};
use crate::error::Error;
use crate::format::{Format, USUAL_WIDTH};
use crate::page::{self, Page};
use crate::shape::{Area, Tiles, rounded};
use crate::text::{FONT_SIZE, LINE_HEIGHT, Label, SMALL_FONT_SIZE, tooltip};
use layout::{LARGEST_CELL, NAME_GAP, SCALE_HEIGHT, draw_names};

/// The most rows, and the most columns. More would not leave each a legible name.
const MAX_NAMES: usize = 200;
/// The pixels that a chart of the default width has beside its cells.
const ROOM_FOR_NAMES: f64 = 300.0;
const SCALE_WIDTH: f64 = 240.0;
/// The scale reaches at least this ratio, so that rounding errors get no colour.
const LEAST_REACH: f64 = 1.01;
/// The colour of a ratio of 1. It is not white, which is for cells without a ratio.
const NEUTRAL: Colour = Colour::hex(0xf1f1f1);
/// The ends of the scale are this share of the way to the full colours, so that dark text stays legible.
const STRONGEST: f64 = 0.7;

/// A grid of ratios, such as those between pairs of schedulers. Ratios below 1 are blue, and those
/// above are orange. A cell shows its number if there is room, and in a tooltip anyway.
///
/// ```
/// use loadplan_plot::HeatMap;
///
/// let chart = HeatMap::new(["mine"], ["HEFT", "CPOP"]).with_ratio(0, 0, 1.02).with_ratio(0, 1, 0.9);
/// assert!(chart.with_dot(0, 1).to_svg()?.contains("0.900"));
/// # Ok::<(), loadplan_plot::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct HeatMap {
    title: String,
    label: String,
    notes: Vec<String>,
    format: Format,
    rows: Vec<String>,
    columns: Vec<String>,
    /// By row and column.
    ratios: BTreeMap<(usize, usize), f64>,
    dots: BTreeSet<(usize, usize)>,
    is_blue_above_one: bool,
}

impl HeatMap {
    /// An empty grid with these names.
    pub fn new(
        rows: impl IntoIterator<Item = impl Into<String>>,
        columns: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        let columns = Vec::from_iter(columns.into_iter().map(Into::into));
        let cell_width = (USUAL_WIDTH / columns.len() as f64).clamp(LINE_HEIGHT, LARGEST_CELL.0);
        let width = (cell_width * columns.len().min(MAX_NAMES) as f64 + ROOM_FOR_NAMES).round();
        Self {
            rows: rows.into_iter().map(Into::into).collect(),
            columns,
            format: Format { width, ..Format::default() },
            ..Self::default()
        }
    }

    /// Fills a cell. Rows and columns count from 0.
    pub fn with_ratio(mut self, row: usize, column: usize, ratio: f64) -> Self {
        self.ratios.insert((row, column), ratio);
        self
    }

    /// Marks a cell with a dot.
    pub fn with_dot(mut self, row: usize, column: usize) -> Self {
        self.dots.insert((row, column));
        self
    }

    /// Swaps the colours, as suits a ratio of which more is better.
    pub fn with_blue_above_one(self) -> Self {
        Self { is_blue_above_one: true, ..self }
    }

    /// Sets the heading.
    pub fn with_title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Sets the text below the scale of colours.
    pub fn with_label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Adds a line of text at the foot.
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Sets the size of the whole chart in pixels, or in multiples of [`CM`](crate::CM).
    pub fn with_size(mut self, width: f64, height: f64) -> Self {
        (self.format.width, self.format.height) = (width, Some(height));
        self
    }

    /// Sets the width alone, and lets the chart be as high as it needs.
    pub fn with_width(mut self, width: f64) -> Self {
        (self.format.width, self.format.height) = (width, None);
        self
    }

    /// Sets the size of the text in pixels, or in multiples of [`POINT`](crate::POINT). It is 12
    /// pixels by default.
    pub fn with_font_size(mut self, size: f64) -> Self {
        self.format.font_size = size;
        self
    }

    /// The chart as an SVG document.
    ///
    /// # Errors
    /// If a ratio is not finite and above 0, a cell is outside the grid, there are more than 200 rows
    /// or columns, or the size leaves no room for each name.
    pub fn to_svg(&self) -> Result<String, Error> {
        self.check()?;
        let mut page = Page::new(self.format, &self.title)?;
        page.caption(&self.label);
        self.notes.iter().for_each(|note| page.caption(note));
        let grid = draw_names(&mut page, self.format, &self.rows, &self.columns)?;
        let reach = self.ratios.values().map(|ratio| ratio.ln().abs()).fold(0.0, f64::max);
        let reach = reach.max(LEAST_REACH.ln());
        page.add(self.cells(grid, reach));
        self.draw_scale(&mut page, grid, reach);
        Ok(page.finish())
    }

    /// Writes the chart to an SVG file, replacing any that is there.
    ///
    /// # Errors
    /// As for [`to_svg`](Self::to_svg), or if the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        page::save(path.as_ref(), self.to_svg()?)
    }

    fn check(&self) -> Result<(), InputError> {
        guard::count("rows.len()", self.rows.len(), 1..=MAX_NAMES)?;
        guard::count("columns.len()", self.columns.len(), 1..=MAX_NAMES)?;
        for &(row, column) in self.ratios.keys().chain(&self.dots) {
            guard::count("row", row, 0..=self.rows.len() - 1)?;
            guard::count("column", column, 0..=self.columns.len() - 1)?;
        }
        match self.ratios.iter().find(|(_, ratio)| !(ratio.is_finite() && **ratio > 0.0)) {
            Some((&(row, column), &ratio)) => {
                Err(guard::refuse("ratio", ratio, "give a finite number above 0")
                    .about(format_args!("{:?}, {:?}", self.rows[row], self.columns[column])))
            }
            None => Ok(()),
        }
    }

    /// `reach` is the logarithm of the ratio that gets the strongest colour.
    fn cells(&self, grid: Area, reach: f64) -> Group {
        let width = grid.width / self.columns.len() as f64;
        let height = grid.height / self.rows.len() as f64;
        let area_of = |(row, column): (usize, usize)| {
            grid.columns(column as f64 * width, width).lines(row as f64 * height, height)
        };
        let number = |ratio: f64, digits| {
            Label::sized(&ratio_text(ratio, digits), f64::INFINITY, SMALL_FONT_SIZE)
        };
        // All cells show the same number of digits, or none. The margin keeps room for a dot.
        let digits = [4, 3].into_iter().find(|&digits| {
            self.ratios.values().all(|&ratio| number(ratio, digits).width() + 6.0 <= width)
                && height >= 2.0 * SMALL_FONT_SIZE
        });

        let mut cells = Group::new().set("class", "cells");
        for (&cell, &ratio) in &self.ratios {
            let (area, row, column) = (area_of(cell), &self.rows[cell.0], &self.columns[cell.1]);
            let tooltip = tooltip(&[row, ", ", column, ": ", &ratio_text(ratio, 4)]);
            let tile =
                area.rectangle().set("fill", self.colour(ratio.ln() / reach)).set("stroke", WHITE);
            cells = cells.add(tile.add(tooltip));
            if let Some(digits) = digits {
                let (x, y) = area.centre();
                cells = cells.add(number(ratio, digits).at(x, y, "middle"));
            }
        }
        for &cell in &self.dots {
            let area = area_of(cell);
            let (x, y) =
                if digits.is_some() { (area.right() - 4.0, area.top + 4.0) } else { area.centre() };
            cells =
                cells.add(Circle::new().set("cx", rounded(x)).set("cy", rounded(y)).set("r", 1.7));
        }
        cells.add(grid.rectangle().set("fill", "none").set("stroke", OTHER))
    }

    /// Draws the colours below the grid, with the ratios at their ends and in their middle.
    fn draw_scale(&self, page: &mut Page, grid: Area, reach: f64) {
        let width = SCALE_WIDTH.min(0.6 * page.room()).floor();
        let centre = grid.centre().0.min(page.margin() + page.room() - width / 2.0 - FONT_SIZE);
        let left = (centre - width / 2.0).max(page.margin() + FONT_SIZE).round();
        let scale = page.take_strip(left, width, SCALE_HEIGHT);
        let colours =
            (0..width as u32).map(|x| self.colour(2.0 * (f64::from(x) + 0.5) / width - 1.0));
        let mut tiles = Tiles::default();
        scale.runs(&Vec::from_iter(colours)).for_each(|(area, colour)| tiles.add(area, colour));
        page.add(tiles.into_group());
        for position in [-1.0, 0.0, 1.0] {
            let text =
                if position == 0.0 { "1".into() } else { ratio_text((position * reach).exp(), 3) };
            let x = scale.centre().0 + position * width / 2.0;
            let y = scale.bottom() + NAME_GAP + LINE_HEIGHT / 2.0;
            page.add(Label::new(&text, f64::INFINITY).at(x, y, "middle").set("class", "x-tick"));
        }
    }

    /// The colour at a `position` on the scale, from -1 to 1. The square root keeps small
    /// differences visible beside one large one.
    fn colour(&self, position: f64) -> Colour {
        let full = if (position > 0.0) == self.is_blue_above_one { BLUE } else { VERMILION };
        NEUTRAL.towards(full, STRONGEST * position.abs().sqrt())
    }
}

/// A ratio in about this many digits, counting a 0 before the point.
fn ratio_text(ratio: f64, digits: usize) -> String {
    match ratio {
        0.01..10.0 => format!("{ratio:.*}", digits - 1),
        _ => format!("{:.*}", digits - 1, Figure(ratio)),
    }
}
