//! Where the lines and markers of a chart lie, so that labels can keep off them.

use std::ops::RangeInclusive;

use itertools::iproduct;

use crate::shape::{Area, Point};

/// The side of a cell, in pixels.
const CELL: f64 = 2.0;

pub(super) struct Covered {
    plot: Area,
    columns: usize,
    cells: Vec<bool>,
}

impl Covered {
    pub fn new(plot: Area) -> Self {
        let [columns, lines] = [plot.width, plot.height].map(|side| (side / CELL) as usize + 1);
        Self { plot, columns, cells: vec![false; columns * lines] }
    }

    pub fn add(&mut self, area: Area) {
        for cell in self.cells_of(area) {
            self.cells[cell] = true;
        }
    }

    pub fn add_line(&mut self, corners: &[Point]) {
        for point in corners.windows(2).flat_map(|pair| along(pair[0], pair[1])) {
            self.add(Area::at(point));
        }
    }

    /// How many cells of `area` are covered.
    pub fn count(&self, area: Area) -> usize {
        self.cells_of(area).filter(|&cell| self.cells[cell]).count()
    }

    fn cells_of(&self, area: Area) -> impl Iterator<Item = usize> + use<> {
        let stretch = |start: f64, length: f64, side: f64| -> RangeInclusive<usize> {
            let cell = |offset: f64| (offset.clamp(0.0, side) / CELL) as usize;
            cell(start)..=cell(start + length)
        };
        let (plot, columns) = (self.plot, self.columns);
        iproduct!(
            stretch(area.top - plot.top, area.height, plot.height),
            stretch(area.left - plot.left, area.width, plot.width)
        )
        .map(move |(line, column)| line * columns + column)
    }
}

/// Points of a straight line, at most a cell apart.
pub(super) fn along(from: Point, to: Point) -> impl Iterator<Item = Point> {
    let (right, down) = (to.0 - from.0, to.1 - from.1);
    let steps = (right.abs().max(down.abs()) / CELL).ceil().max(1.0);
    (0..=steps as u32).map(move |step| {
        let share = f64::from(step) / steps;
        (from.0 + right * share, from.1 + down * share)
    })
}
