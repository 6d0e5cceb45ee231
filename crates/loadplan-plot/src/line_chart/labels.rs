//! Names beside points, kept clear of each other.

use itertools::iproduct;
use svg::node::element::path::Data;
use svg::node::element::{Group, Path};

use crate::colour::OTHER;
use crate::shape::{Area, Point, polyline};
use crate::text::{FONT_SIZE, Label};

/// More would not fit on a chart.
pub(super) const MOST_LABELS: usize = 200;

const WIDEST: f64 = 180.0;
/// Aslant first, since level lines often run through the points.
const DIRECTIONS: [Point; 8] = [
    (0.7, -0.7),
    (-0.7, -0.7),
    (0.7, 0.7),
    (-0.7, 0.7),
    (1.0, 0.0),
    (-1.0, 0.0),
    (0.0, -1.0),
    (0.0, 1.0),
];

/// Each label takes the nearest free place, with a line to its point if that is not next to it.
pub(super) fn draw(labelled: &[(&str, Point)], plot: Area) -> Group {
    let around = |(x, y): Point, width: f64, height: f64| Area {
        left: x - width / 2.0,
        top: y - height / 2.0,
        width,
        height,
    };
    let mut taken: Vec<_> = labelled.iter().map(|&(_, point)| around(point, 8.0, 8.0)).collect();
    let mut group = Group::new();
    for &(text, (x, y)) in labelled {
        let label = Label::new(text, WIDEST);
        let places = iproduct!(0..12, DIRECTIONS).map(|(ring, (right, down))| {
            let reach = 7.0 + 12.0 * f64::from(ring);
            let edge = (x + right * reach, y + down * reach);
            let centre = (
                edge.0 + right.round() * label.width() / 2.0,
                edge.1 + down.round() * FONT_SIZE / 2.0,
            );
            (ring, edge, centre, around(centre, label.width(), FONT_SIZE))
        });
        let overlaps = |a: &Area, b: &Area| {
            a.left < b.right() && b.left < a.right() && a.top < b.bottom() && b.top < a.bottom()
        };
        let is_inside = |area: &Area| {
            area.left >= plot.left
                && area.right() <= plot.right()
                && area.top >= plot.top
                && area.bottom() <= plot.bottom()
        };
        let clashes = |area: &Area| taken.iter().filter(|other| overlaps(area, other)).count();
        let Some((ring, edge, centre, area)) =
            places.filter(|place| is_inside(&place.3)).min_by_key(|place| clashes(&place.3))
        else {
            continue;
        };
        taken.push(area);
        if ring > 0 {
            group = group.add(
                Path::new().set("d", polyline(Data::new(), [(x, y), edge])).set("stroke", OTHER),
            );
        }
        group = group.add(label.at(centre.0, centre.1, "middle"));
    }
    group
}
