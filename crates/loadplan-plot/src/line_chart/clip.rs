//! Cuts lines and bands at the edges of the plot, for axes that leave some of the data out.

use crate::shape::{Area, Point};

/// The part of a line, in order of x, that lies between the plot's left and right edges.
pub(super) fn between_sides(points: &[Point], plot: Area) -> Vec<Point> {
    let mut points = with_crossing(&with_crossing(points, plot.left), plot.right());
    points.retain(|point| (plot.left..=plot.right()).contains(&point.0));
    points
}

/// The pieces of a line that lie between the plot's top and bottom.
pub(super) fn pieces(points: &[Point], plot: Area) -> Vec<Vec<Point>> {
    let points = with_top_and_bottom_crossings(points, plot);
    let inside = points.split(|&point| !plot.contains(point));
    inside.filter(|piece| !piece.is_empty()).map(<[Point]>::to_vec).collect()
}

/// The edge of a band, which runs along the plot's top or bottom where it would pass them.
pub(super) fn flattened(points: &[Point], plot: Area) -> Vec<Point> {
    let points = with_top_and_bottom_crossings(points, plot).into_iter();
    points.map(|(x, y)| (x, y.clamp(plot.top, plot.bottom()))).collect()
}

fn with_top_and_bottom_crossings(points: &[Point], plot: Area) -> Vec<Point> {
    let swapped = |points: &[Point]| Vec::from_iter(points.iter().map(|&(x, y)| (y, x)));
    swapped(&with_crossing(&with_crossing(&swapped(points), plot.top), plot.bottom()))
}

/// Adds a corner to the line wherever its first coordinate passes `edge`.
fn with_crossing(points: &[Point], edge: f64) -> Vec<Point> {
    let mut corners = Vec::from_iter(points.first().copied());
    for (&from, &to) in points.iter().zip(points.iter().skip(1)) {
        if from.0.min(to.0) < edge && edge < from.0.max(to.0) {
            corners.push((edge, from.1 + (to.1 - from.1) * (edge - from.0) / (to.0 - from.0)));
        }
        corners.push(to);
    }
    corners
}
