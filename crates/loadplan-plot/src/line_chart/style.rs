//! How a series looks. Markers and dashes differ as well as colours.

use svg::node::element::Path;
use svg::node::element::path::Data;

use crate::colour::{BLACK, BLUE, Colour, GREEN, ORANGE, OTHER, PINK, SKY, VERMILION};
use crate::shape::{Area, Point, polyline};

// No yellow: as a thin line it fades into the background.
const COLOURS: [Colour; 7] = [BLUE, VERMILION, GREEN, ORANGE, PINK, SKY, BLACK];
const DASHES: [&str; 3] = ["none", "7 4", "2 3"];
/// Outlines around the origin. A single point is drawn as a disc.
const MARKERS: [&[Point]; 4] = [
    &[(0.0, 0.0)],
    &[(-2.7, -2.7), (2.7, -2.7), (2.7, 2.7), (-2.7, 2.7)],
    &[(0.0, -4.0), (3.7, 2.7), (-3.7, 2.7)],
    &[(0.0, -4.0), (3.6, 0.0), (0.0, 4.0), (-3.6, 0.0)],
];

/// The area that the largest marker takes at `point`.
pub(super) fn marker_area(point: Point) -> Area {
    Area::around(point, 8.0, 8.0)
}

/// How many names get a look of their own.
pub(super) const DISTINCT: usize = COLOURS.len() * DASHES.len();

/// The look of the n-th name in a chart. From [`DISTINCT`] on, all series are thin and grey.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Style(usize);

impl Style {
    pub fn new(rank: usize) -> Self {
        Self(rank.min(DISTINCT))
    }

    pub fn is_distinct(self) -> bool {
        self.0 < DISTINCT
    }

    fn colour(self) -> Colour {
        if self.is_distinct() { COLOURS[self.0 % COLOURS.len()] } else { OTHER }
    }

    fn stroked(self, data: Data, width: f64) -> Path {
        Path::new()
            .set("d", data)
            .set("stroke", self.colour())
            .set("stroke-width", width)
            .set("stroke-linejoin", "round")
    }

    pub fn line(self, pieces: Vec<Vec<Point>>) -> Path {
        let width = if self.is_distinct() { 2.0 } else { 0.6 };
        let path =
            self.stroked(pieces.into_iter().fold(Data::new(), polyline), width).set("fill", "none");
        path.set("stroke-dasharray", DASHES[self.0 / COLOURS.len() % DASHES.len()])
    }

    /// The outline keeps a band of no width or no height visible.
    pub fn band(self, outline: Vec<Point>) -> Path {
        let path = self.stroked(polyline(Data::new(), outline).close(), 1.0);
        path.set("fill", self.colour()).set("fill-opacity", 0.18).set("stroke-opacity", 0.4)
    }

    pub fn markers(self, points: &[Point], crowded: bool) -> Path {
        let small = crowded || !self.is_distinct();
        let outline = MARKERS[if small { 0 } else { self.0 % MARKERS.len() }];
        let data = points.iter().fold(Data::new(), |data, (x, y)| {
            polyline(data, outline.iter().map(|(right, down)| (x + right, y + down))).close()
        });
        let width = match outline {
            _ if small => 3.5,
            [_] => 7.0,
            _ => 1.0,
        };
        self.stroked(data, width).set("fill", self.colour()).set("stroke-linecap", "round")
    }
}
