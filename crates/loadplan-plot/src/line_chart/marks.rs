//! Turns series into paths, and their names into a legend.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use svg::Node;
use svg::node::element::Group;

use super::clip;
use super::covered::Covered;
use super::series::{Form, Series};
use super::style::{DISTINCT, Style, marker_area};
use super::thin;
use crate::legend::{Entry, SYMBOL};
use crate::shape::{Area, Point};

/// The lines with distinct styles share this many corners, and the grey lines share as many again.
const MAX_CORNERS: usize = 120_000;
const MAX_MARKED_ON_LINE: usize = 20;
/// With more markers than this, all are small dots, and those that would be hidden are dropped.
const MAX_FULL_MARKERS: usize = 1_000;

pub(super) struct Marks<'a> {
    /// From front to back.
    styled: Vec<(&'a Series, Style)>,
    names: Vec<&'a str>,
    crowded: bool,
}

impl<'a> Marks<'a> {
    pub fn new(series: &'a [Series]) -> Self {
        let (mut names, mut ranks, mut styled) = (Vec::new(), HashMap::new(), Vec::new());
        for series in series {
            let rank = *ranks.entry(&series.name).or_insert_with(|| {
                names.push(series.name.as_str());
                names.len() - 1
            });
            styled.push((series, Style::new(rank)));
        }
        styled.sort_by_key(|&(series, style)| Reverse((style.is_distinct(), series.form, style)));
        let marked = styled.iter().filter(|&&(series, style)| has_markers(series, style));
        let crowded =
            marked.map(|(series, _)| series.points.len()).sum::<usize>() > MAX_FULL_MARKERS;
        Self { styled, names, crowded }
    }

    pub fn legend(&self) -> Vec<Entry> {
        let mut forms: BTreeMap<Style, BTreeMap<Form, bool>> = BTreeMap::new();
        for &(series, style) in &self.styled {
            *forms.entry(style).or_default().entry(series.form).or_default() |=
                has_markers(series, style);
        }
        let entry = |(rank, (style, forms)): (usize, _)| {
            let name = match self.names.len() - rank {
                more if rank == DISTINCT && more > 1 => format!("{more} more series"),
                _ => self.names[rank].to_owned(),
            };
            Entry { symbol: self.symbol(style, forms), name }
        };
        forms.into_iter().enumerate().map(entry).filter(|entry| !entry.name.is_empty()).collect()
    }

    fn symbol(&self, style: Style, forms: BTreeMap<Form, bool>) -> Group {
        let (right, top, bottom) = (SYMBOL.right(), SYMBOL.top, SYMBOL.bottom());
        let mut symbol = Group::new();
        for (form, marked) in forms {
            match form {
                Form::Band => symbol.append(style.band(vec![
                    (0.0, top),
                    (right, top),
                    (right, bottom),
                    (0.0, bottom),
                ])),
                Form::Line | Form::Steps => {
                    symbol.append(style.line(vec![vec![(0.0, 0.0), (right, 0.0)]]));
                }
                Form::Points => {}
            }
            if marked {
                symbol.append(style.markers(&[(right / 2.0, 0.0)], self.crowded));
            }
        }
        symbol
    }

    /// Draws all series, and adds what they cover to `covered`.
    pub fn draw(
        &self,
        plot: Area,
        to_pixels: impl Fn(Point) -> Point,
        mut covered: Option<&mut Covered>,
    ) -> Group {
        let pixels = |points: &[Point]| {
            let mut points = points.to_vec();
            // Adding 0 makes -0 equal to 0.
            points.sort_by(|a, b| (a.0 + 0.0).total_cmp(&(b.0 + 0.0)));
            points.into_iter().map(&to_pixels).collect::<Vec<_>>()
        };
        let distinct = self.styled.iter().filter(|(_, style)| style.is_distinct()).count();
        // In a crowded chart, each cell of two by two pixels shows only its first marker.
        let mut occupied = HashSet::new();
        let mut claim = |(x, y): Point| occupied.insert(((x / 2.0) as u32, (y / 2.0) as u32));
        let mut paths = Vec::new();
        for &(series, style) in self.styled.iter().filter(|(series, _)| !series.points.is_empty()) {
            let points = pixels(&series.points);
            let marked = if has_markers(series, style) { &points[..] } else { &[] };
            let markers: Vec<_> = (marked.iter().copied())
                .filter(|&point| plot.contains(point) && (!self.crowded || claim(point)))
                .collect();
            let sharing = if style.is_distinct() { distinct } else { self.styled.len() - distinct };
            let most = (MAX_CORNERS / sharing).max(16);
            let lines = outline(series.form, &points, &pixels(&series.upper_edge), plot, most);
            if let Some(covered) = &mut covered {
                markers.iter().for_each(|&point| covered.add(marker_area(point)));
                lines.iter().for_each(|line| covered.add_line(line));
            }
            paths.extend((!markers.is_empty()).then(|| style.markers(&markers, self.crowded)));
            paths.extend((!lines.is_empty()).then(|| match series.form {
                Form::Band => style.band(lines.concat()),
                _ => style.line(lines),
            }));
        }
        paths.into_iter().rev().fold(Group::new().set("class", "series"), Group::add)
    }
}

fn has_markers(series: &Series, style: Style) -> bool {
    match series.form {
        Form::Points => true,
        Form::Band => false,
        Form::Line if style.is_distinct() && series.points.len() <= MAX_MARKED_ON_LINE => true,
        // A line whose points all coincide would not show without a marker.
        Form::Line | Form::Steps => series.points.windows(2).all(|pair| pair[0] == pair[1]),
    }
}

/// The pieces of a line that show, or the edges of a band, in at most about `most` corners.
fn outline(
    form: Form,
    points: &[Point],
    upper_edge: &[Point],
    plot: Area,
    most: usize,
) -> Vec<Vec<Point>> {
    let line = |points| clip::pieces(&thin::line(&clip::between_sides(points, plot), most), plot);
    let edge = |points, outer| {
        clip::flattened(&thin::edge(&clip::between_sides(points, plot), most / 2, outer), plot)
    };
    match form {
        Form::Points => Vec::new(),
        Form::Line => line(points),
        Form::Steps => {
            let corners = points.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1)]);
            line(&Vec::from_iter(corners.chain(points.last().copied())))
        }
        Form::Band => {
            // Since y grows downwards, the lower edge keeps the largest y of each column.
            let mut edges = vec![edge(points, f64::max), edge(upper_edge, f64::min)];
            edges[1].reverse();
            edges.retain(|edge| !edge.is_empty());
            edges
        }
    }
}
