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

    pub fn overlaps(self, other: Self) -> bool {
        self.left < other.right()
            && other.left < self.right()
            && self.top < other.bottom()
            && other.top < self.bottom()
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
