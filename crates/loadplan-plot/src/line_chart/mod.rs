//! The line chart: its settings, its axes, and the order in which its parts are drawn.

mod clip;
mod covered;
mod labels;
mod marks;
mod series;
mod style;
mod thin;

use std::ops::Range;
use std::path::Path;

use loadplan_core::InputError;
use loadplan_core::solver::guard;

use crate::axis::{Axis, Scale};
use crate::error::Error;
use crate::format::Format;
use crate::legend;
use crate::page::{self, GAP, Page};
use crate::shape::{Area, Point};
use crate::text::{FONT_SIZE, LINE_HEIGHT, Label, SMALL_FONT_SIZE};
use covered::Covered;
use labels::{Key, MAX_LABELS};
use marks::Marks;
pub use series::Series;

/// Unless the chart's height is given, the plot has this many pixels, or this share of a narrow page's
/// width.
const PLOT_HEIGHT: f64 = 440.0;
const NARROW_PLOT_SHAPE: f64 = 0.6;
/// This bounds the file's size, since a series takes some bytes however many points are dropped.
const MAX_SERIES: usize = 10_000;

/// How labelled points get their names. A chart takes the first way that leaves every label clear.
#[derive(Clone, Copy, PartialEq)]
enum Naming {
    Usual,
    Small,
    /// Small names on a plot that is half as high again, if the chart's height is not given.
    SmallOnHigherPlot,
    /// Numbers on that same plot, and a key that lists the names.
    NumbersAndKey,
}

/// Lines, markers, staircases and bands over two axes that fit the data.
///
/// The first 21 names each get a look of their own. Further series are drawn in grey behind them,
/// and counted in the legend.
///
/// ```
/// use loadplan_plot::{LineChart, Series};
///
/// let chart = LineChart::new().with_series(Series::line("gap", [(1.0, 0.1), (2.0, 0.0)]));
/// assert!(chart.to_svg().is_ok());
/// assert_eq!(
///     chart.with_log_y().to_svg().unwrap_err().to_string(),
///     "series \"gap\", point 1: `y` is 0; give a number above 0, or use a linear axis",
/// );
/// ```
#[derive(Clone, Debug, Default)]
pub struct LineChart {
    title: String,
    x_label: String,
    y_label: String,
    notes: Vec<String>,
    x_scale: Scale,
    y_scale: Scale,
    x_range: Option<Range<f64>>,
    y_range: Option<Range<f64>>,
    format: Format,
    series: Vec<Series>,
}

impl LineChart {
    /// An empty chart with linear axes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the heading.
    #[must_use]
    pub fn with_title(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// Sets the text below the x axis.
    #[must_use]
    pub fn with_x_label(mut self, label: impl Into<String>) -> Self {
        self.x_label = label.into();
        self
    }

    /// Sets the text beside the y axis.
    #[must_use]
    pub fn with_y_label(mut self, label: impl Into<String>) -> Self {
        self.y_label = label.into();
        self
    }

    /// Adds a line of text at the foot.
    #[must_use]
    pub fn with_note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Makes the x axis logarithmic.
    #[must_use]
    pub fn with_log_x(mut self) -> Self {
        self.x_scale = Scale::Log;
        self
    }

    /// Makes the y axis logarithmic.
    #[must_use]
    pub fn with_log_y(mut self) -> Self {
        self.y_scale = Scale::Log;
        self
    }

    /// Sets the ends of the x axis. What lies beyond them is cut off.
    #[must_use]
    pub fn with_x_range(mut self, range: Range<f64>) -> Self {
        self.x_range = Some(range);
        self
    }

    /// Sets the ends of the y axis. What lies beyond them is cut off.
    #[must_use]
    pub fn with_y_range(mut self, range: Range<f64>) -> Self {
        self.y_range = Some(range);
        self
    }

    /// Sets the size of the whole chart in pixels, or in multiples of [`CM`](crate::CM).
    #[must_use]
    pub fn with_size(mut self, width: f64, height: f64) -> Self {
        (self.format.width, self.format.height) = (width, Some(height));
        self
    }

    /// Sets the width alone, and lets the chart be as high as its legend, notes and labels need.
    #[must_use]
    pub fn with_width(mut self, width: f64) -> Self {
        (self.format.width, self.format.height) = (width, None);
        self
    }

    /// Sets the size of the text in pixels, or in multiples of [`POINT`](crate::POINT). It is 12
    /// pixels by default. Lines and markers keep their proportion to it.
    #[must_use]
    pub fn with_font_size(mut self, size: f64) -> Self {
        self.format.font_size = size;
        self
    }

    /// Adds a series. One with an empty name is left out of the legend.
    #[must_use]
    pub fn with_series(mut self, series: Series) -> Self {
        self.series.push(series);
        self
    }

    /// The chart as an SVG document.
    ///
    /// # Errors
    /// If a number is not finite, or not above 0 on a logarithmic axis; if a band's `high` is below
    /// its `low`; if there are more than 10,000 series; if a range is empty; or if the size does not
    /// suit the font or the labels. Points are counted from 0.
    pub fn to_svg(&self) -> Result<String, Error> {
        self.check()?;
        let axes = self.axes()?;
        for naming in
            [Naming::Usual, Naming::Small, Naming::SmallOnHigherPlot, Naming::NumbersAndKey]
        {
            if let Some(document) = self.draw(axes, naming)? {
                return Ok(document);
            }
        }
        let remedy =
            "the points leave no room for their labels; give a larger size, or a smaller font";
        Err(guard::refuse("width", self.format.width, remedy).into())
    }

    /// Writes the chart to an SVG file, replacing any that is there.
    ///
    /// # Errors
    /// As for [`to_svg`](Self::to_svg), or if the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        page::save(path.as_ref(), self.to_svg()?)
    }

    /// The document, or `None` if this way of naming points leaves a label without a clear place.
    fn draw(&self, axes: (Axis, Axis), naming: Naming) -> Result<Option<String>, InputError> {
        let (x_axis, y_axis) = axes;
        let labelled =
            self.series.iter().flat_map(|series| series.labels.iter().zip(&series.points));
        let (names, points): (Vec<_>, Vec<_>) = labelled
            .filter(|(_, (x, y))| x_axis.contains(*x) && y_axis.contains(*y))
            .take(MAX_LABELS)
            .map(|(name, &point)| (name.as_str(), point))
            .unzip();
        let marks = Marks::new(&self.series);
        let mut page = Page::new(self.format, &self.title)?;
        legend::draw(&mut page, marks.legend());
        page.caption(&self.x_label);
        self.notes.iter().for_each(|note| page.caption(note));
        let key = (naming == Naming::NumbersAndKey).then(|| Key::reserve(&mut page, &names));
        let key = key.transpose()?;
        let usual = if page.is_narrow() { NARROW_PLOT_SHAPE * page.room() } else { PLOT_HEIGHT };
        let height = match (page.plot_height()?, naming) {
            (Some(_), Naming::SmallOnHigherPlot) => return Ok(None),
            (Some(height), _) => height,
            (None, Naming::SmallOnHigherPlot | Naming::NumbersAndKey) => (1.5 * usual).floor(),
            (None, _) => usual.floor(),
        };
        let plot = self.draw_axes(&mut page, axes, height);

        let to_pixels = |(x, y)| {
            (
                plot.left + x_axis.unclamped_share(x) * plot.width,
                plot.bottom() - y_axis.unclamped_share(y) * plot.height,
            )
        };
        let mut covered = (!names.is_empty()).then(|| Covered::new(plot));
        page.add(marks.draw(plot, to_pixels, covered.as_mut()));
        if let Some(covered) = &covered {
            let points = Vec::from_iter(points.into_iter().map(to_pixels));
            let size = if naming == Naming::Usual { FONT_SIZE } else { SMALL_FONT_SIZE };
            let drawn = match &key {
                Some(key) => labels::draw_numbers(&names, &points, key, plot, covered),
                None => labels::draw_names(&names, &points, size, plot, covered),
            };
            let Some(drawn) = drawn else { return Ok(None) };
            page.add(drawn);
        }
        Ok(Some(page.finish()))
    }

    /// An axis without a range fits the points within the other axis' range. If that range holds no
    /// point, it fits all points.
    fn axes(&self) -> Result<(Axis, Axis), InputError> {
        let over = |scale, field, range: &Option<_>| {
            range.as_ref().map(|range| Axis::over(scale, field, range)).transpose()
        };
        let x_axis = over(self.x_scale, "x_range", &self.x_range)?;
        let y_axis = over(self.y_scale, "y_range", &self.y_range)?;
        let points =
            || self.series.iter().flat_map(|series| series.points.iter().chain(&series.upper_edge));
        let shows = |&&(x, y): &&Point| {
            x_axis.is_none_or(|axis| axis.contains(x)) && y_axis.is_none_or(|axis| axis.contains(y))
        };
        let none_shows = !points().any(|point| shows(&point));
        let fitted = || points().filter(|point| none_shows || shows(point));
        Ok((
            x_axis.unwrap_or_else(|| Axis::around(self.x_scale, fitted().map(|point| point.0))),
            y_axis.unwrap_or_else(|| Axis::around(self.y_scale, fitted().map(|point| point.1))),
        ))
    }

    /// Draws both axes and the label of the y axis, and returns the area for the data.
    fn draw_axes(&self, page: &mut Page, (x_axis, y_axis): (Axis, Axis), height: f64) -> Area {
        let y_ticks = y_axis.ticks(height, |_| LINE_HEIGHT + page.spacing(LINE_HEIGHT));
        let widest = y_ticks.iter().map(|tick| tick.label.width()).fold(0.0, f64::max);
        let y_label = Label::wrapped(&self.y_label, height + LINE_HEIGHT, FONT_SIZE);
        let label_room = match y_label.len() {
            0 => 0.0,
            lines => lines as f64 * LINE_HEIGHT + page.spacing(GAP),
        };
        let plot = page.take_plot(page.margin() + label_room + widest + GAP, height);
        page.y_axis(plot, &y_ticks);
        page.x_axis(plot, x_axis);
        for (index, line) in y_label.iter().enumerate() {
            let x = page.margin() + (index as f64 + 0.5) * LINE_HEIGHT;
            let y = plot.top + plot.height / 2.0;
            page.add(line.at(x, y, "middle").set("transform", format!("rotate(-90 {x} {y})")));
        }
        plot
    }

    fn check(&self) -> Result<(), InputError> {
        if self.series.len() > MAX_SERIES {
            let (count, remedy) = (self.series.len(), format!("give at most {MAX_SERIES}"));
            return Err(InputError::new("series", format_args!("a list of {count}"), remedy));
        }
        self.series.iter().try_for_each(|series| series.check(self.x_scale, self.y_scale))
    }
}
