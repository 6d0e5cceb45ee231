//! Turns series into paths, and their names into a legend.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use svg::Node;
use svg::node::element::{Group, Path};

use super::series::{Form, Series};
use super::style::{DISTINCT, Style};
use super::thin::{self, Occupied};
use crate::legend::{Entry, SYMBOL};
use crate::shape::Point;

/// The most corners in all lines of a distinct style, and again in all grey ones.
const CORNERS: usize = 120_000;
const MOST_MARKED_ON_LINE: usize = 20;
/// With more markers than this, all are small dots, and those that would be hidden are dropped.
const MOST_FULL_MARKERS: usize = 1_000;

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
            marked.map(|(series, _)| series.points.len()).sum::<usize>() > MOST_FULL_MARKERS;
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
                    symbol.append(style.line(vec![(0.0, 0.0), (right, 0.0)]));
                }
                Form::Points => {}
            }
            if marked {
                symbol.append(style.markers(&[(right / 2.0, 0.0)], self.crowded));
            }
        }
        symbol
    }

    /// `place` maps a point to pixels.
    pub fn draw(&self, place: impl Fn(Point) -> Point) -> Group {
        let pixels = |points: &[Point]| {
            let mut points = points.to_vec();
            // Adding 0 makes -0 equal to 0.
            points.sort_by(|a, b| (a.0 + 0.0).total_cmp(&(b.0 + 0.0)));
            points.into_iter().map(&place).collect::<Vec<_>>()
        };
        let distinct = self.styled.iter().filter(|(_, style)| style.is_distinct()).count();
        let mut occupied = Occupied::default();
        let mut paths = Vec::new();
        for &(series, style) in self.styled.iter().filter(|(series, _)| !series.points.is_empty()) {
            let points = pixels(&series.points);
            if has_markers(series, style) {
                let shown =
                    points.iter().copied().filter(|&point| !self.crowded || occupied.claim(point));
                let shown: Vec<_> = shown.collect();
                paths.extend((!shown.is_empty()).then(|| style.markers(&shown, self.crowded)));
            }
            let sharing = if style.is_distinct() { distinct } else { self.styled.len() - distinct };
            let most = (CORNERS / sharing).max(16);
            paths.extend(outline(series.form, style, &points, &pixels(&series.upper_edge), most));
        }
        paths.into_iter().rev().fold(Group::new().set("class", "series"), Group::add)
    }
}

fn has_markers(series: &Series, style: Style) -> bool {
    match series.form {
        Form::Points => true,
        Form::Band => false,
        Form::Line if style.is_distinct() && series.points.len() <= MOST_MARKED_ON_LINE => true,
        // A line of no length would not show.
        Form::Line | Form::Steps => series.points.windows(2).all(|pair| pair[0] == pair[1]),
    }
}

fn outline(
    form: Form,
    style: Style,
    points: &[Point],
    upper_edge: &[Point],
    most: usize,
) -> Option<Path> {
    match form {
        Form::Points => None,
        Form::Line => Some(style.line(thin::line(points, most))),
        Form::Steps => {
            let corners = points.windows(2).flat_map(|pair| [pair[0], (pair[1].0, pair[0].1)]);
            let corners: Vec<_> = corners.chain(points.last().copied()).collect();
            Some(style.line(thin::line(&corners, most)))
        }
        Form::Band => {
            // y grows downwards, so the lower edge keeps its largest.
            let mut outline = thin::edge(points, most / 2, f64::max);
            outline.extend(thin::edge(upper_edge, most / 2, f64::min).into_iter().rev());
            Some(style.band(outline))
        }
    }
}
