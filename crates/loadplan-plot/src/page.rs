//! The sheet that a chart fills from top to bottom, with its title, axes and grid.

use std::path::Path;

use svg::node::element::{Group, Rectangle};
use svg::{Document, Node};

use crate::Error;
use crate::axis::{Axis, Tick};
use crate::colour::{AXIS, GRID, TEXT, WHITE};
use crate::shape::{Area, Tiles};
use crate::text::{LINE_HEIGHT, Label};

pub(crate) const WIDTH: f64 = 1000.0;
pub(crate) const MARGIN: f64 = 20.0;
/// Between an axis and its labels.
pub(crate) const GAP: f64 = 8.0;
/// Where the data ends. The last tick's label may reach beyond.
pub(crate) const RIGHT: f64 = WIDTH - 2.0 * MARGIN;

pub(crate) struct Page {
    content: Group,
    height: f64,
}

impl Page {
    pub fn new(title: &str) -> Self {
        let mut page = Self { content: Group::new(), height: MARGIN - 4.0 };
        if !title.is_empty() {
            // Bold letters are wider by about a seventh.
            let label = Label::sized(title, (WIDTH - 2.0 * MARGIN) / 1.15, 16.0);
            let top = page.take(28.0);
            page.add(label.at(MARGIN, top + 10.0, "start").set("font-weight", "bold"));
        }
        page
    }

    /// Claims the next `height` pixels, and returns their top.
    pub fn take(&mut self, height: f64) -> f64 {
        self.height += height;
        self.height - height
    }

    /// Claims the area for the data, and the line below it for tick labels.
    pub fn take_plot(&mut self, left: f64, height: f64) -> Area {
        let top = self.take(12.0 + height + GAP + LINE_HEIGHT) + 12.0;
        Area { left: left.ceil(), top, width: RIGHT - left.ceil(), height }
    }

    pub fn add(&mut self, node: impl Node) {
        self.content.append(node);
    }

    /// Draws an axis below `plot`, and its grid.
    pub fn x_axis(&mut self, plot: Area, axis: Axis) {
        let mut lines = Tiles::default();
        lines.add(plot.lines(plot.height, 1.0), AXIS);
        for Tick { share, label } in axis.ticks(plot.width, |label| label.width() + 24.0) {
            let line = plot.columns((share * (plot.width - 1.0)).round(), 1.0);
            lines.add(line, GRID);
            lines.add(line.lines(plot.height + 1.0, 4.0), AXIS);
            let half = label.width() / 2.0;
            let x = (line.left + 0.5).clamp(half, WIDTH - half);
            self.add(
                label
                    .at(x, plot.bottom() + GAP + LINE_HEIGHT / 2.0, "middle")
                    .set("class", "x-tick"),
            );
        }
        self.add(lines.into_group());
    }

    /// Draws an axis left of `plot`, and its grid.
    pub fn y_axis(&mut self, plot: Area, ticks: &[Tick]) {
        let mut lines = Tiles::default();
        lines.add(plot.columns(-1.0, 1.0).lines(0.0, plot.height + 1.0), AXIS);
        for Tick { share, label } in ticks {
            let line = plot.lines(((1.0 - share) * plot.height).round(), 1.0);
            lines.add(line, GRID);
            lines.add(line.columns(-5.0, 4.0), AXIS);
            self.add(label.at(plot.left - GAP, line.top + 0.5, "end").set("class", "y-tick"));
        }
        self.add(lines.into_group());
    }

    /// Writes `text`, if there is any, on the next line and centred on `plot`.
    pub fn caption(&mut self, plot: Area, text: &str) {
        if !text.is_empty() {
            let y = self.take(LINE_HEIGHT + 6.0) + 6.0 + LINE_HEIGHT / 2.0;
            self.add(Label::new(text, plot.width).at(plot.left + plot.width / 2.0, y, "middle"));
        }
    }

    pub fn finish(self) -> String {
        let height = self.height + MARGIN - 4.0;
        Document::new()
            .set("width", WIDTH)
            .set("height", height)
            .set("viewBox", (0.0, 0.0, WIDTH, height))
            .set("font-family", "Helvetica, Arial, sans-serif")
            .set("fill", TEXT)
            .add(Rectangle::new().set("width", WIDTH).set("height", height).set("fill", WHITE))
            .add(self.content)
            .to_string()
    }
}

pub(crate) fn save(path: &Path, svg: String) -> Result<(), Error> {
    std::fs::write(path, svg).map_err(|cause| Error::Write { path: path.to_owned(), cause })
}
