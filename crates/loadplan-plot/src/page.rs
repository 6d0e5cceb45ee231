//! The sheet that a chart fills from top to bottom, with its title, axes and grid.

use std::path::Path;

use loadplan_core::InputError;
use loadplan_core::solver::guard;
use svg::node::element::{Group, Rectangle};
use svg::{Document, Node};

use crate::axis::{Axis, Tick};
use crate::colour::{AXIS, GRID, TEXT, WHITE};
use crate::error::Error;
use crate::format::Format;
use crate::shape::{Area, Tiles, rounded};
use crate::text::{BOLD_WIDTH, FONT_SIZE, LINE_HEIGHT, Label};

/// The pixels between an axis and its labels.
pub(crate) const GAP: f64 = 8.0;
const LOWEST_PLOT: f64 = 3.0 * LINE_HEIGHT;
/// On a page narrower than this many pixels, white space shrinks.
const NARROW: f64 = 600.0;

pub(crate) struct Page {
    format: Format,
    content: Group,
    width: f64,
    /// The pixels from the top that are filled so far.
    height: f64,
    /// The lines of text below the data, each with the white space above it.
    captions: Vec<(f64, Label)>,
}

impl Page {
    pub fn new(format: Format, title: &str) -> Result<Self, InputError> {
        format.check()?;
        let width = format.width / format.scale();
        let mut page =
            Self { format, content: Group::new(), width, height: 0.0, captions: Vec::new() };
        page.take(page.end_margin());
        let size = if page.is_narrow() { FONT_SIZE } else { 16.0 };
        let lines = Label::wrapped(title, page.room() / BOLD_WIDTH, size);
        for line in &lines {
            let top = page.take(size + 4.0);
            page.add(
                line.at(page.margin(), top + size / 2.0 + 2.0, "start").set("font-weight", "bold"),
            );
        }
        page.take(if lines.is_empty() { 0.0 } else { page.spacing(8.0) });
        Ok(page)
    }

    /// Whether room is scarce, as in a column of a paper.
    pub fn is_narrow(&self) -> bool {
        self.width < NARROW
    }

    /// The `usual` pixels of white space, or fewer where room is scarce.
    pub fn spacing(&self, usual: f64) -> f64 {
        if self.is_narrow() { (usual / 3.0).floor() } else { usual }
    }

    /// The white space at the left and the right.
    pub fn margin(&self) -> f64 {
        self.spacing(20.0)
    }

    /// The white space at the top and the bottom.
    fn end_margin(&self) -> f64 {
        self.margin() - 4.0
    }

    /// The width between the margins.
    pub fn room(&self) -> f64 {
        self.width - 2.0 * self.margin()
    }

    /// Claims the next `height` pixels, and returns their top.
    pub fn take(&mut self, height: f64) -> f64 {
        self.height += height;
        self.height - height
    }

    /// Adds `text`, if there is any, to the lines that will stand below the data.
    pub fn caption(&mut self, text: &str) {
        for (index, line) in Label::wrapped(text, self.room(), FONT_SIZE).into_iter().enumerate() {
            self.captions.push((if index == 0 { self.spacing(6.0) } else { 0.0 }, line));
        }
    }

    /// The height that is left for the data, or `None` if the page grows as needed.
    pub fn plot_height(&self) -> Result<Option<f64>, InputError> {
        self.plot_height_of_at_least(LOWEST_PLOT)
    }

    /// As [`plot_height`](Self::plot_height), for data that needs `lowest` pixels.
    pub fn plot_height_of_at_least(&self, lowest: f64) -> Result<Option<f64>, InputError> {
        let Some(height) = self.format.height else { return Ok(None) };
        let captions: f64 = self.captions.iter().map(|(above, _)| above + LINE_HEIGHT).sum();
        let frame =
            self.height + self.above_plot() + GAP + LINE_HEIGHT + captions + self.end_margin();
        let least = (frame + lowest) * self.format.scale();
        if height < least {
            let remedy = format!(
                "the title, legend and labels leave no room for the data; give at least {} pixels, or a smaller font",
                least.ceil()
            );
            return Err(guard::refuse("height", height, remedy));
        }
        Ok(Some((height / self.format.scale() - frame).floor()))
    }

    /// The white space above the data, into which half of the highest tick's label reaches.
    fn above_plot(&self) -> f64 {
        LINE_HEIGHT / 2.0 + self.spacing(4.0)
    }

    /// Claims the area for the data and the line for tick labels, and writes the captions below.
    pub fn take_plot(&mut self, left: f64, height: f64) -> Area {
        // The last tick's label may reach beyond the data.
        let right = (self.width - 2.0 * self.margin()).floor();
        let left = left.ceil().min(right - LINE_HEIGHT);
        self.take_strip(left, right - left, height)
    }

    /// As [`take_plot`](Self::take_plot), for an area that need not reach the right margin.
    pub fn take_strip(&mut self, left: f64, width: f64, height: f64) -> Area {
        self.take(self.above_plot());
        let top = self.take(height + GAP + LINE_HEIGHT);
        let plot = Area { left, top, width, height };
        for (above, line) in std::mem::take(&mut self.captions) {
            let y = self.take(above + LINE_HEIGHT) + above + LINE_HEIGHT / 2.0;
            self.add(line.at(
                self.centre_on_page(&line, plot.left + plot.width / 2.0),
                y,
                "middle",
            ));
        }
        plot
    }

    /// The position nearest to `x` at which `label` can be centred without leaving the page.
    fn centre_on_page(&self, label: &Label, x: f64) -> f64 {
        x.min(self.width - label.width() / 2.0).max(label.width() / 2.0)
    }

    pub fn add(&mut self, node: impl Node) {
        self.content.append(node);
    }

    /// Draws an axis below `plot`, and its grid.
    pub fn x_axis(&mut self, plot: Area, axis: Axis) {
        let mut lines = Tiles::default();
        lines.add(plot.lines(plot.height, 1.0), AXIS);
        let between = self.spacing(24.0);
        for Tick { share, label } in axis.ticks(plot.width, |label| label.width() + between) {
            let line = plot.columns((share * (plot.width - 1.0)).round(), 1.0);
            lines.add(line, GRID);
            lines.add(line.lines(plot.height + 1.0, 4.0), AXIS);
            let x = self.centre_on_page(&label, line.left + 0.5);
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

    pub fn finish(self) -> String {
        let (width, scale) = (self.width, self.format.scale());
        let height =
            self.format.height.map_or(self.height + self.end_margin(), |height| height / scale);
        Document::new()
            .set("width", rounded(width * scale))
            .set("height", rounded(height * scale))
            .set("viewBox", (0.0, 0.0, rounded(width), rounded(height)))
            .set("font-family", "Helvetica, Arial, sans-serif")
            .set("fill", TEXT)
            .add(
                Rectangle::new()
                    .set("width", width.ceil())
                    .set("height", height.ceil())
                    .set("fill", WHITE),
            )
            .add(self.content)
            .to_string()
    }
}

pub(crate) fn save(path: &Path, svg: String) -> Result<(), Error> {
    std::fs::write(path, svg).map_err(|cause| Error::Write { path: path.to_owned(), cause })
}
