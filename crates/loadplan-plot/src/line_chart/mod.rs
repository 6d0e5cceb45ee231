mod labels;
mod marks;
mod series;
mod style;
mod thin;

use std::path::Path;

use loadplan_core::InputError;

use crate::axis::{Axis, Scale};
use crate::page::{self, GAP, MARGIN, Page};
use crate::text::{LINE_HEIGHT, Label};
use crate::{Error, legend};
use marks::Marks;
pub use series::Series;

const PLOT_HEIGHT: f64 = 440.0;
/// Each series takes some bytes however much it is thinned.
const MOST_SERIES: usize = 10_000;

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
    /// its `low`; or if there are more than 10,000 series. Points are counted from 0.
    pub fn to_svg(&self) -> Result<String, Error> {
        self.check()?;
        let points =
            || self.series.iter().flat_map(|series| series.points.iter().chain(&series.upper_edge));
        let x_axis = Axis::around(self.x_scale, points().map(|point| point.0));
        let y_axis = Axis::around(self.y_scale, points().map(|point| point.1));
        let marks = Marks::new(&self.series);

        let mut page = Page::new(&self.title);
        legend::draw(&mut page, marks.legend());
        let y_ticks = y_axis.ticks(PLOT_HEIGHT, |_| 2.0 * LINE_HEIGHT);
        let widest = y_ticks.iter().map(|tick| tick.label.width()).fold(0.0, f64::max);
        let label_room = if self.y_label.is_empty() { 0.0 } else { LINE_HEIGHT + GAP };
        let plot = page.take_plot(MARGIN + label_room + widest + GAP, PLOT_HEIGHT);
        page.y_axis(plot, &y_ticks);
        page.x_axis(plot, x_axis);
        page.caption(plot, &self.x_label);
        self.notes.iter().for_each(|note| page.caption(plot, note));
        if !self.y_label.is_empty() {
            let (x, y) = (MARGIN + LINE_HEIGHT / 2.0, plot.top + plot.height / 2.0);
            let label = Label::new(&self.y_label, plot.height).at(x, y, "middle");
            page.add(label.set("transform", format!("rotate(-90 {x} {y})")));
        }
        let place = |(x, y)| {
            (
                plot.left + x_axis.share(x) * plot.width,
                plot.bottom() - y_axis.share(y) * plot.height,
            )
        };
        let labelled =
            self.series.iter().flat_map(|series| series.labels.iter().zip(&series.points));
        let labelled: Vec<_> = labelled
            .take(labels::MOST_LABELS)
            .map(|(text, &point)| (text.as_str(), place(point)))
            .collect();
        if !labelled.is_empty() {
            page.add(labels::draw(&labelled, plot));
        }
        page.add(marks.draw(place));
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
        if self.series.len() > MOST_SERIES {
            let (count, remedy) = (self.series.len(), format!("give at most {MOST_SERIES}"));
            return Err(InputError::new("series", format_args!("a list of {count}"), remedy));
        }
        self.series.iter().try_for_each(|series| series.check(self.x_scale, self.y_scale))
    }
}
