//! Geometry in pixels, with y growing downwards.

use std::collections::BTreeMap;

use svg::node::element::path::Data;
use svg::node::element::{Group, Path, Rectangle};

use crate::colour::Colour;

pub(crate) type Point = (f64, f64);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Area {
    pub left: f64,
    pub top: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn right(self) -> f64 {
        self.left + self.width
    }

    pub fn bottom(self) -> f64 {
        self.top + self.height
    }

    /// The area of this size around `centre`.
    pub fn around(centre: Point, width: f64, height: f64) -> Self {
        Self { left: centre.0 - width / 2.0, top: centre.1 - height / 2.0, width, height }
    }

    pub fn contains(self, (x, y): Point) -> bool {
        (self.left..=self.right()).contains(&x) && (self.top..=self.bottom()).contains(&y)
    }

    /// The area of no size at `point`.
    pub fn at(point: Point) -> Self {
        Self::around(point, 0.0, 0.0)
    }

    pub fn centre(self) -> Point {
        (self.left + self.width / 2.0, self.top + self.height / 2.0)
    }

    pub fn holds(self, other: Self) -> bool {
        self.contains((other.left, other.top)) && self.contains((other.right(), other.bottom()))
    }

    /// The least area that holds both.
    pub fn with(self, other: Self) -> Self {
        let (left, top) = (self.left.min(other.left), self.top.min(other.top));
        let (right, bottom) = (self.right().max(other.right()), self.bottom().max(other.bottom()));
        Self { left, top, width: right - left, height: bottom - top }
    }

    /// The distance between their nearest points, which is 0 if they overlap.
    pub fn distance_to(self, other: Self) -> f64 {
        let across = (self.left - other.right()).max(other.left - self.right()).max(0.0);
        let down = (self.top - other.bottom()).max(other.top - self.bottom()).max(0.0);
        (across * across + down * down).sqrt()
    }

    pub fn rectangle(self) -> Rectangle {
        (Rectangle::new().set("x", rounded(self.left)).set("y", rounded(self.top)))
            .set("width", rounded(self.width))
            .set("height", rounded(self.height))
    }

    /// The part that is `width` wide and starts `offset` from the left edge.
    pub fn columns(self, offset: f64, width: f64) -> Self {
        Self { left: self.left + offset, width, ..self }
    }

    /// The part that is `height` high and starts `offset` from the top edge.
    pub fn lines(self, offset: f64, height: f64) -> Self {
        Self { top: self.top + offset, height, ..self }
    }

    /// Splits the area into parts with one value each, given a value for each column of pixels.
    pub fn runs<T: Copy + PartialEq>(self, columns: &[T]) -> impl Iterator<Item = (Self, T)> {
        columns.chunk_by(|left, right| left == right).scan(0.0, move |offset, run| {
            let part = self.columns(*offset, run.len() as f64);
            *offset += part.width;
            Some((part, run[0]))
        })
    }
}

/// A straight line between two points.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Segment(pub Point, pub Point);

impl Segment {
    pub fn length(self) -> f64 {
        (self.1.0 - self.0.0).hypot(self.1.1 - self.0.1)
    }

    /// The least area that holds it.
    pub fn bounds(self) -> Area {
        Area::at(self.0).with(Area::at(self.1))
    }

    /// The distance between their nearest points, which is 0 if they cross.
    pub fn distance_to(self, other: Self) -> f64 {
        if self.separates(other) && other.separates(self) {
            return 0.0;
        }
        let from_ends = |a: Self, b: Self| a.distance_to_point(b.0).min(a.distance_to_point(b.1));
        from_ends(self, other).min(from_ends(other, self))
    }

    pub fn distance_to_area(self, area: Area) -> f64 {
        let (left, top, right, bottom) = (area.left, area.top, area.right(), area.bottom());
        let diagonals = [Self((left, top), (right, bottom)), Self((left, bottom), (right, top))];
        // The nearest points are an end of the segment, a corner of the area, or a crossing.
        let from_ends = [self.0, self.1].map(|end| area.distance_to(Area::at(end)));
        let from_diagonals = diagonals.map(|diagonal| self.distance_to(diagonal));
        from_ends.into_iter().chain(from_diagonals).fold(f64::INFINITY, f64::min)
    }

    fn distance_to_point(self, (x, y): Point) -> f64 {
        let Self((start_x, start_y), (end_x, end_y)) = self;
        let (right, down, x, y) = (end_x - start_x, end_y - start_y, x - start_x, y - start_y);
        let squared_length = (right * right + down * down).max(f64::MIN_POSITIVE);
        let share = ((x * right + y * down) / squared_length).clamp(0.0, 1.0);
        (x - share * right).hypot(y - share * down)
    }

    /// Whether the ends of `other` lie on different sides of the line through this segment.
    fn separates(self, other: Self) -> bool {
        let Self((start_x, start_y), (end_x, end_y)) = self;
        let side =
            |(x, y): Point| (end_x - start_x) * (y - start_y) - (end_y - start_y) * (x - start_x);
        side(other.0) * side(other.1) < 0.0
    }
}

/// A tenth of a pixel is finer than the eye, and keeps files short.
pub(crate) fn rounded(pixels: f64) -> f64 {
    (pixels * 10.0).round() / 10.0
}

/// Adds a line through `points` to `data`.
pub(crate) fn polyline(data: Data, points: impl IntoIterator<Item = Point>) -> Data {
    let coordinates: Vec<f32> =
        points.into_iter().flat_map(|(x, y)| [x, y]).map(|value| rounded(value) as f32).collect();
    // SVG draws lines to all points of a move command after the first.
    if coordinates.is_empty() { data } else { data.move_to(coordinates) }
}

/// Rectangles that do not overlap, written as one path per colour.
#[derive(Default)]
pub(crate) struct Tiles(BTreeMap<(Colour, u32), Data>);

impl Tiles {
    /// Adds a rectangle whose height is a whole number of pixels.
    pub fn add(&mut self, area: Area, colour: Colour) {
        if area.height == 0.0 {
            return;
        }
        let (left, right) = (rounded(area.left), rounded(area.right()));
        // The rectangle is written as a thick line, which takes half the bytes of an outline.
        let data = self.0.entry((colour, area.height as u32)).or_default();
        *data = std::mem::take(data)
            .move_to((left, area.top + area.height / 2.0))
            .horizontal_line_by(rounded(right - left));
    }

    pub fn into_group(self) -> Group {
        // Smoothed edges would leave pale seams between neighbours, which show as moiré.
        let group = Group::new().set("fill", "none").set("shape-rendering", "crispEdges");
        self.0.into_iter().fold(group, |group, ((colour, height), data)| {
            group.add(Path::new().set("stroke", colour).set("stroke-width", height).set("d", data))
        })
    }
}
