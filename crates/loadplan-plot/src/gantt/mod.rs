//! The Gantt chart: its settings, and the order in which its parts are drawn.

mod bars;
mod blend;
mod deadline;
mod lanes;
mod layout;
mod levels;
mod notes;
mod palette;
mod shades;

use std::ops::Range;
use std::path::Path;

use loadplan_core::solver::guard;
use loadplan_core::{InputError, Level, Row, Span, Timeline};

use crate::axis::{Axis, Scale};
use crate::error::Error;
use crate::format::Format;
use crate::legend;
use crate::page::{self, GAP, Page};
use crate::shape::Area;
use crate::text::{BOLD_WIDTH, Label};
use bars::Bars;
use layout::{Layout, Section};
use levels::Levels;
use notes::Notes;
use palette::Palette;

/// A Gantt chart of a [`Timeline`], with a legend of its kinds of span.
///
/// Spans that overlap within a row get a lane each. Where rows or spans are thinner than a pixel,
/// their colours are blended by the time they take. A span shows its name where that fits, and has
/// a tooltip with its times.
///
/// ```
/// use loadplan_core::{Row, Span, Timeline};
/// use loadplan_plot::Gantt;
///
/// let spans = [Span::new("receive", 0.0..1.0)?, Span::new("compute", 1.0..4.0)?];
/// let timeline = Timeline::new([Row::new("node-1").with_spans(spans)]);
/// let svg = Gantt::new(&timeline).with_title("One worker").with_time_label("time (s)").to_svg()?;
/// assert!(svg.contains("node-1"));
/// # Ok::<(), loadplan_plot::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Gantt<'a> {
    sections: Vec<Section<'a>>,
    title: String,
    time_label: String,
    kinds: Vec<String>,
    scale: Vec<String>,
    deadline: Option<f64>,
    time_range: Option<Range<f64>>,
    format: Format,
}

impl<'a> Gantt<'a> {
    /// A chart with no title, whose axis is labelled "time".
    pub fn new(timeline: &'a Timeline) -> Self {
        Self::stacked([("", timeline)])
    }

    /// A chart of several timelines, such as a plan and its run, each below its heading. They share
    /// the time axis and the colours.
    pub fn stacked(timelines: impl IntoIterator<Item = (impl Into<String>, &'a Timeline)>) -> Self {
        let sections = (timelines.into_iter())
            .map(|(heading, timeline)| Section { heading: heading.into(), rows: timeline.rows() });
        Self {
            sections: sections.collect(),
            title: String::new(),
            time_label: "time".to_owned(),
            kinds: Vec::new(),
            scale: Vec::new(),
            deadline: None,
            time_range: None,
            format: Format::default(),
        }
    }

    /// Sets the heading.
    #[must_use]
    pub fn with_title(mut self, title: impl Into<String>) -> Self {
        self.title = title.into();
        self
    }

    /// Sets the text below the time axis, such as "time (s)".
    #[must_use]
    pub fn with_time_label(mut self, label: impl Into<String>) -> Self {
        self.time_label = label.into();
        self
    }

    /// Gives these kinds the first colours, so that several charts agree.
    ///
    /// Other kinds follow as they appear. The legend leaves out a kind that no span has.
    #[must_use]
    pub fn with_kinds(mut self, kinds: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.kinds = kinds.into_iter().map(Into::into).collect();
        self
    }

    /// Colours these kinds from light to dark, as suits frequencies from low to high.
    ///
    /// Other kinds get colours that are not on the scale.
    #[must_use]
    pub fn with_colour_scale(mut self, kinds: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scale = kinds.into_iter().map(Into::into).collect();
        self
    }

    /// Draws a line at this time, and extends the axis to it.
    #[must_use]
    pub fn with_deadline(mut self, deadline: f64) -> Self {
        self.deadline = Some(deadline);
        self
    }

    /// Sets the ends of the time axis. What lies beyond them is cut off.
    #[must_use]
    pub fn with_time_range(mut self, range: Range<f64>) -> Self {
        self.time_range = Some(range);
        self
    }

    /// Sets the size of the whole chart in pixels, or in multiples of [`CM`](crate::CM).
    #[must_use]
    pub fn with_size(mut self, width: f64, height: f64) -> Self {
        (self.format.width, self.format.height) = (width, Some(height));
        self
    }

    /// Sets the size of the text in pixels, or in multiples of [`POINT`](crate::POINT). It is 12
    /// pixels by default. Lines and markers keep their proportion to it.
    #[must_use]
    pub fn with_font_size(mut self, size: f64) -> Self {
        self.format.font_size = size;
        self
    }

    /// The chart as an SVG document.
    ///
    /// # Errors
    /// If the deadline is negative or not finite, the range is empty, or the size does not suit the
    /// font. Every timeline can be drawn.
    pub fn to_svg(&self) -> Result<String, Error> {
        let time = self.time_axis()?;
        let deadline = self.deadline.filter(|&deadline| time.contains(deadline));
        let palette = Palette::new(self.rows().flat_map(Row::spans), &self.kinds, &self.scale);
        let levels = Levels::new(self.rows(), time);
        let (mut page, layout) = self.lay_out(&palette, levels.as_ref(), deadline.is_some())?;

        let plot = self.label_rows(&mut page, &layout);
        let bands = layout.bands(&self.sections);
        let (span_panel, level_panel) = layout.panels(plot);
        let deadline = deadline.map(|deadline| time.share(deadline) * span_panel.width);
        page.x_axis(span_panel, time);
        let mut bars = Bars::new(&palette, time, Notes::new(&palette, deadline));
        for &(band, top) in &bands {
            bars.add(band, layout.span_strip(span_panel, top));
        }
        page.add(bars.into_group());
        if let Some(levels) = levels {
            if layout.levels_beside {
                page.x_axis(level_panel, time);
            }
            let strips =
                bands.iter().map(|&(band, top)| (band, layout.level_strip(level_panel, top)));
            page.add(levels.draw(strips, layout.levels_beside));
        }
        if let Some(offset) = deadline {
            page.add(deadline::line(span_panel, offset));
        }
        Ok(page.finish())
    }

    /// Writes the chart to an SVG file, replacing any that is there.
    ///
    /// # Errors
    /// As for [`to_svg`](Self::to_svg), or if the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        page::save(path.as_ref(), self.to_svg()?)
    }

    fn rows(&self) -> impl Iterator<Item = &'a Row> + Clone {
        self.sections.iter().flat_map(|section| section.rows)
    }

    /// Writes the headings and the labels of the rows, and returns the area for the data.
    fn label_rows(&self, page: &mut Page, layout: &Layout) -> Area {
        let labels: Vec<_> =
            self.sections.iter().map(|section| layout.labels(section.rows, page.room())).collect();
        let widest = labels.iter().flatten().map(|(_, label)| label.width()).fold(0.0, f64::max);
        let plot = page.take_plot(page.margin() + widest + GAP, layout.height);
        for ((section, labels), top) in
            self.sections.iter().zip(labels).zip(layout.tops(&self.sections))
        {
            let top = plot.top + top;
            if !section.heading.is_empty() {
                let heading = Label::new(&section.heading, page.room() / BOLD_WIDTH);
                let text = heading.at(page.margin(), top - section.heading_height() / 2.0, "start");
                page.add(text.set("font-weight", "bold").set("class", "heading"));
            }
            for (offset, label) in labels {
                page.add(label.at(plot.left - GAP, top + offset, "end").set("class", "row"));
            }
        }
        plot
    }

    /// The page with its title, legend and captions, and the rows in the room that they leave.
    ///
    /// The legend and captions describe the layout of the rows, and also take room from the rows. So
    /// both are worked out again until the room stops shrinking.
    fn lay_out(
        &self,
        palette: &Palette,
        levels: Option<&Levels>,
        has_deadline: bool,
    ) -> Result<(Page, Layout), InputError> {
        let rows = self.rows().count();
        let mut height = Page::new(self.format, &self.title)?.plot_height().unwrap_or(Some(0.0));
        loop {
            let layout = Layout::new(&self.sections, levels.is_some(), height);
            let mut page = Page::new(self.format, &self.title)?;
            let of_levels = levels.iter().flat_map(|levels| levels.legend(layout.levels_beside));
            let entries =
                palette.legend().chain(of_levels).chain(has_deadline.then(deadline::legend));
            legend::draw(&mut page, entries.collect());
            page.caption(&self.time_label);
            if layout.rows_per_band > 1 {
                page.caption(&format!("{rows} rows, blended {} to a line", layout.rows_per_band));
            }
            match page.plot_height()? {
                left if left < height => height = left,
                Some(left) if layout.height > left => {
                    let (count, given) = (self.sections.len(), self.format.height.unwrap_or(left));
                    let remedy = format!("{count} timelines do not fit; give a greater height");
                    return Err(guard::refuse("height", given, remedy));
                }
                _ => return Ok((page, layout)),
            }
        }
    }

    fn time_axis(&self) -> Result<Axis, InputError> {
        let deadline = guard::non_negative("deadline", self.deadline.unwrap_or(0.0), "time")?;
        if let Some(range) = &self.time_range {
            return Axis::over(Scale::Linear, "time_range", range);
        }
        let spans = self.rows().flat_map(Row::spans);
        let steps = self.rows().filter_map(Row::level).flat_map(Level::steps).map(|step| step.0);
        let end = spans.clone().map(Span::end).chain(steps.clone()).fold(0.0, f64::max);
        let starts = spans.map(Span::start).chain(steps);
        let start = starts.chain(self.deadline).fold(end, f64::min);
        // The axis starts at 0, unless that would leave the chart nearly blank, as clock times do.
        let start = if start > 0.9 * end { start } else { 0.0 };
        Ok(Axis::new(Scale::Linear, start, end.max(deadline)))
    }
}
