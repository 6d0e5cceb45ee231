//! Names beside points, kept clear of each other and of the data.

use itertools::iproduct;
use svg::node::element::path::Data;
use svg::node::element::{Group, Path};

use super::covered::{self, Covered};
use super::style::marker_area;
use crate::colour::{OTHER, WHITE};
use crate::shape::{Area, Point, polyline};
use crate::text::{FONT_SIZE, Label};

/// More labels would not fit on a chart.
pub(super) const MAX_LABELS: usize = 200;

const WIDEST: f64 = 180.0;
/// Where a label may lie, seen from its point. Diagonals come first, since horizontal lines often
/// run through the points.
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

/// How many distances from its point are tried for a label.
const RINGS: u32 = 12;

/// A place for a label.
struct Place {
    area: Area,
    /// Where a line from the point ends, if the label is not next to it.
    leader: Option<Point>,
}

/// Each label takes the nearest free place. A label has a white background, so that neither the
/// grid nor a line strikes through it.
pub(super) fn draw(labelled: &[(&str, Point)], plot: Area, mut covered: Covered) -> Group {
    let markers = labelled.iter().map(|&(_, point)| marker_area(point));
    let markers: Vec<_> = markers.collect();
    let mut taken: Vec<Area> = Vec::new();
    let (mut leaders, mut texts) = (Group::new().set("class", "leaders"), Group::new());
    for &(text, point) in labelled {
        let label = Label::new(text, WIDEST.min(plot.width / 2.0));
        let clashes = |place: &Place| {
            let overlapped =
                markers.iter().chain(&taken).filter(|other| other.overlaps(place.area));
            let crosses_a_label = place.leader.is_some_and(|end| {
                covered::along(point, end).any(|at| taken.iter().any(|other| other.contains(at)))
            });
            (overlapped.count(), covered.count(place.area), crosses_a_label)
        };
        let Some(Place { area, leader }) = places(point, &label, plot).min_by_key(clashes) else {
            continue;
        };
        taken.push(area);
        if let Some(end) = leader {
            covered.add_line(&[point, end]);
            let line = polyline(Data::new(), [point, end]);
            leaders = leaders.add(Path::new().set("d", line).set("stroke", OTHER));
        }
        let centre = (area.left + area.width / 2.0, area.top + area.height / 2.0);
        texts = texts
            .add(area.rectangle().set("fill", WHITE).set("class", "label-ground"))
            .add(label.at(centre.0, centre.1, "middle"));
    }
    Group::new().add(leaders).add(texts)
}

/// The places within `plot` for the label of the point (x, y), from near to far.
fn places((x, y): Point, label: &Label, plot: Area) -> impl Iterator<Item = Place> {
    let place = move |(ring, (right, down)): (u32, Point)| {
        let reach = 9.0 + 12.0 * f64::from(ring);
        let edge = (x + right * reach, y + down * reach);
        let centre =
            (edge.0 + right.round() * label.width() / 2.0, edge.1 + down.round() * FONT_SIZE / 2.0);
        Place {
            area: Area::around(centre, label.width(), FONT_SIZE),
            leader: (ring > 0).then_some(edge),
        }
    };
    iproduct!(0..RINGS, DIRECTIONS).map(place).filter(move |Place { area, .. }| {
        plot.contains((area.left, area.top)) && plot.contains((area.right(), area.bottom()))
    })
}
