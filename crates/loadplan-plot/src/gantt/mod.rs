mod bars;
mod blend;
mod inks;
mod lanes;
mod layout;
mod levels;

use std::path::Path;

use loadplan_core::{Level, Row, Span, Timeline};

use crate::axis::{Axis, Scale};
use crate::page::{self, GAP, MARGIN, Page};
use crate::shape::Area;
use crate::{Error, legend};
use bars::Bars;
use inks::Inks;
use layout::Layout;
use levels::Levels;

/// A Gantt chart of a [`Timeline`], with a legend of its kinds of span.
///
/// Spans that overlap within a row get a lane each. Where rows or spans are thinner than a pixel,
/// their colours are blended by the time they take.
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
    timeline: &'a Timeline,
    title: String,
    time_label: String,
    kinds: Vec<String>,
    scale: Vec<String>,
}

impl<'a> Gantt<'a> {
    /// A chart with no title, whose axis is labelled "time".
    pub fn new(timeline: &'a Timeline) -> Self {
        Self {
            timeline,
            title: String::new(),
            time_label: "time".to_owned(),
            kinds: Vec::new(),
            scale: Vec::new(),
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

    /// The chart as an SVG document.
    ///
    /// # Errors
    /// None at present: every timeline can be drawn.
    pub fn to_svg(&self) -> Result<String, Error> {
        let rows = self.timeline.rows();
        let time = time_axis(self.timeline);
        let inks = Inks::new(rows, &self.kinds, &self.scale);
        let levels = Levels::new(rows, time);
        let layout = Layout::new(rows.len(), levels.is_some());
        let labels = layout.labels(rows);

        let mut page = Page::new(&self.title);
        let level_entries = levels.iter().flat_map(|levels| levels.legend(layout.levels_beside));
        legend::draw(&mut page, inks.legend().chain(level_entries).collect());
        let widest = labels.iter().map(|(_, label)| label.width()).fold(0.0, f64::max);
        let plot = page.take_plot(MARGIN + widest + GAP, layout.height());
        for (offset, label) in labels {
            page.add(label.at(plot.left - GAP, plot.top + offset, "end").set("class", "row"));
        }

        let (span_panel, level_panel) = layout.panels(plot);
        page.x_axis(span_panel, time);
        let mut bars = Bars::new(&inks, time);
        for (index, band) in rows.chunks(layout.rows_per_band).enumerate() {
            bars.add(band, layout.span_strip(span_panel, index));
        }
        page.add(bars.into_group());
        if let Some(levels) = levels {
            if layout.levels_beside {
                page.x_axis(level_panel, time);
            }
            let bands = rows.chunks(layout.rows_per_band).enumerate();
            let strips = bands.map(|(index, band)| (band, layout.level_strip(level_panel, index)));
            page.add(levels.draw(strips, layout.levels_beside));
        }

        page.caption(plot, &self.time_label);
        if layout.rows_per_band > 1 {
            page.caption(
                plot,
                &format!("{} rows, blended {} to a line", rows.len(), layout.rows_per_band),
            );
        }
        Ok(page.finish())
    }

    /// Writes the chart to an SVG file, replacing any that is there.
    ///
    /// # Errors
    /// If the file cannot be written.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        page::save(path.as_ref(), self.to_svg()?)
    }
}

fn time_axis(timeline: &Timeline) -> Axis {
    let rows = timeline.rows();
    let steps = || rows.iter().filter_map(Row::level).flat_map(Level::steps).map(|step| step.0);
    let end = steps().fold(timeline.end(), f64::max);
    let start =
        rows.iter().flat_map(Row::spans).map(Span::start).chain(steps()).fold(end, f64::min);
    // From 0, unless that would leave the chart nearly blank, as clock times do.
    Axis::new(Scale::Linear, if start > 0.9 * end { start } else { 0.0 }, end)
}

/// How many pixels from the left edge of `strip` a moment lies.
fn offset(time: Axis, strip: Area, moment: f64) -> f64 {
    time.share(moment) * strip.width
}
