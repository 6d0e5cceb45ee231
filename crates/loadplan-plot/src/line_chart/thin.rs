//! Drops points that would not show.

use itertools::Itertools;

use crate::shape::Point;

/// At most `most` (8 or more) of `points`, which are in order of x.
///
/// Keeps the first, lowest, highest and last point of each column, so that no spike is lost.
/// Columns are a pixel wide, or as much wider as `most` demands.
pub(super) fn line(points: &[Point], most: usize) -> Vec<Point> {
    by_columns(points, most, extremes)
}

/// As [`line()`], for the edge of a band: each column keeps the y that `outer` picks.
pub(super) fn edge(points: &[Point], most: usize, outer: fn(f64, f64) -> f64) -> Vec<Point> {
    by_columns(points, most, |column| match column {
        [first, _, .., last] => {
            let y = column.iter().map(|point| point.1).fold(first.1, outer);
            vec![(first.0, y), (last.0, y)]
        }
        _ => column.to_vec(),
    })
}

fn by_columns(points: &[Point], most: usize, keep: impl Fn(&[Point]) -> Vec<Point>) -> Vec<Point> {
    let mut column_width = 1.0;
    loop {
        let column = |point: &Point| (point.0 / column_width) as u64;
        let kept: Vec<_> = points.chunk_by(|a, b| column(a) == column(b)).flat_map(&keep).collect();
        if kept.len() <= most {
            return kept;
        }
        column_width *= 2.0;
    }
}

fn extremes(column: &[Point]) -> Vec<Point> {
    let by_y = |a: &usize, b: &usize| column[*a].1.total_cmp(&column[*b].1);
    let all = || 0..column.len();
    let picks = [all().next(), all().min_by(by_y), all().max_by(by_y), all().next_back()];
    picks.into_iter().flatten().sorted().dedup().map(|index| column[index]).collect()
}
