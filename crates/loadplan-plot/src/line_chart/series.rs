//! The data of a line chart, and the checks on its numbers.

use loadplan_core::solver::{Figure, guard};
use loadplan_core::{InputError, RELATIVE_TOLERANCE};

use crate::axis::Scale;
use crate::shape::Point;

/// Named data for a [`LineChart`](crate::LineChart).
///
/// Points may come in any order. They are joined by rising x, and as given where x is equal.
/// Series of one name share a colour and an entry in the legend, as suits a line and its band.
#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    pub(super) name: String,
    pub(super) form: Form,
    /// For a band, these are its lower edge.
    pub(super) points: Vec<Point>,
    /// Empty, except for a band.
    pub(super) upper_edge: Vec<Point>,
    /// One for each point, or none at all.
    pub(super) labels: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Form {
    // In the order of drawing, from back to front.
    Band,
    Steps,
    Line,
    Points,
}

impl Series {
    /// Straight lines through the (x, y) `points`. Up to 20 points are marked as well.
    pub fn line(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name.into(), Form::Line, points.into_iter().collect())
    }

    /// A marker at each (x, y), and no line.
    pub fn points(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name.into(), Form::Points, points.into_iter().collect())
    }

    /// A marker at each (label, x, y), with its label beside it or at the end of a line. Markers that
    /// touch share one label. Where names do not fit, points get numbers and the chart gets a key. A
    /// chart shows the first 200 labels.
    pub fn labelled_points(
        name: impl Into<String>,
        points: impl IntoIterator<Item = (impl Into<String>, f64, f64)>,
    ) -> Self {
        let (labels, points) =
            points.into_iter().map(|(label, x, y)| (label.into(), (x, y))).unzip();
        Self { labels, ..Self::new(name.into(), Form::Points, points) }
    }

    /// A staircase through the (x, y) `points`: each y holds until the next x.
    pub fn steps(name: impl Into<String>, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self::new(name.into(), Form::Steps, points.into_iter().collect())
    }

    /// A shaded range, from `points` that hold (x, low, high).
    pub fn band(
        name: impl Into<String>,
        points: impl IntoIterator<Item = (f64, f64, f64)>,
    ) -> Self {
        let (points, upper_edge) =
            points.into_iter().map(|(x, low, high)| ((x, low), (x, high))).unzip();
        Self { name: name.into(), form: Form::Band, points, upper_edge, labels: Vec::new() }
    }

    fn new(name: String, form: Form, points: Vec<Point>) -> Self {
        Self { name, form, points, upper_edge: Vec::new(), labels: Vec::new() }
    }

    pub(super) fn check(&self, x_scale: Scale, y_scale: Scale) -> Result<(), InputError> {
        (0..self.points.len()).try_for_each(|index| {
            self.check_point(index, x_scale, y_scale)
                .map_err(|error| error.about(format_args!("series {:?}, point {index}", self.name)))
        })
    }

    fn check_point(&self, index: usize, x_scale: Scale, y_scale: Scale) -> Result<(), InputError> {
        let (x, y) = self.points[index];
        check_value("x", x, x_scale)?;
        let Some(&(_, high)) = self.upper_edge.get(index) else {
            return check_value("y", y, y_scale);
        };
        check_value("low", y, y_scale)?;
        check_value("high", high, y_scale)?;
        // A band often runs from a bound to a plan's value, and rounding may swap two equal ones.
        if y - high <= y.abs() * RELATIVE_TOLERANCE {
            return Ok(());
        }
        Err(guard::refuse(
            "high",
            high,
            format!("give at least `low`, which is {}", Figure(y).exact()),
        ))
    }
}

fn check_value(field: &str, value: f64, scale: Scale) -> Result<(), InputError> {
    match scale {
        _ if !value.is_finite() => Err(guard::refuse(field, value, "give a finite number")),
        Scale::Log if value <= 0.0 => {
            Err(guard::refuse(field, value, "give a number above 0, or use a linear axis"))
        }
        _ => Ok(()),
    }
}
