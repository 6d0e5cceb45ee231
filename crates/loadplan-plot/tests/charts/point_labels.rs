//! Reads labelled points back as a reader would, and checks that each name leads to its own point.
//!
//! Distances are measured here by sampling, which shares nothing with the chart's own geometry.

use std::collections::BTreeMap;

use loadplan_plot::{CM, LineChart, POINT, Series};
use rand::rngs::Xoshiro256PlusPlus as Random;
use rand::{RngExt, SeedableRng};

use crate::picture::{Picture, content, coordinates, number};

type Point = (f64, f64);

/// The left, top, right and bottom.
type Bounds = [f64; 4];

fn between(a: Point, b: Point) -> f64 {
    (a.0 - b.0).hypot(a.1 - b.1)
}

fn from_bounds([left, top, right, bottom]: Bounds, point: Point) -> f64 {
    between(point, (point.0.clamp(left, right), point.1.clamp(top, bottom)))
}

fn along([from, to]: [Point; 2]) -> Vec<Point> {
    let steps = between(from, to).ceil();
    let at = |share: f64| (from.0 + share * (to.0 - from.0), from.1 + share * (to.1 - from.1));
    (0..=steps as u32).map(|step| at(f64::from(step) / steps)).collect()
}

/// The names in a label, which may hold numbers of the key.
fn names_in(text: &str, key: &[String]) -> Vec<String> {
    if key.is_empty() {
        return text.split(", ").map(String::from).collect();
    }
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    key[first.parse::<usize>().unwrap() - 1..last.parse().unwrap()].to_vec()
}

/// Checks the chart of these named points, and says whether it has a key.
fn check(named: &BTreeMap<String, Point>, sized: impl Fn(LineChart) -> LineChart) -> bool {
    let points = named.iter().map(|(name, &(x, y))| (name, x, y));
    let chart =
        LineChart::new().with_title("Quality against time").with_x_label("x").with_y_label("y");
    let svg = sized(chart.with_series(Series::labelled_points("", points))).to_svg().unwrap();
    let picture = Picture::new(&svg);

    // Markers are drawn by rising x.
    let mut by_x = Vec::from_iter(named);
    by_x.sort_by(|a, b| a.1.0.total_cmp(&b.1.0));
    let markers = coordinates(picture.paths("series")[0]);
    let mut unnamed: BTreeMap<_, _> = by_x
        .iter()
        .zip(markers.chunks(2))
        .map(|((name, _), at)| ((*name).clone(), (at[0], at[1])))
        .collect();
    let markers = unnamed.clone();

    // A name that the key cuts short is whole in its tooltip.
    let whole = |name: roxmltree::Node| content(name.first_element_child().unwrap_or(name));
    let key = Vec::from_iter(picture.of_class("key").map(whole));
    let leaders = Vec::from_iter(picture.segments("leaders").into_iter().map(along));
    let mut others: Vec<Bounds> = Vec::new();
    for ground in picture.of_class("label-ground") {
        let [left, top, width, height] =
            ["x", "y", "width", "height"].map(|name| number(ground, name));
        let bounds = [left, top, left + width, top + height];
        let lines = Vec::from_iter(
            ground.next_siblings().filter(|it| it.has_tag_name("text")).map(content),
        );
        let names = names_in(&lines.join(" "), &key);
        let own = Vec::from_iter(names.iter().map(|name| unnamed.remove(name).expect(name)));
        let foreign =
            || markers.iter().filter(|(name, _)| !names.contains(name)).map(|pair| *pair.1);

        assert!(foreign().all(|point| from_bounds(bounds, point) > 12.7), "{names:?} in {svg}");
        assert!(own.iter().all(|&point| from_bounds(bounds, point) > 4.0));
        let is_apart = |other: &Bounds| {
            (0..2).any(|axis| {
                other[axis] > bounds[axis + 2] + 2.5 || bounds[axis] > other[axis + 2] + 2.5
            })
        };
        assert!(others.iter().all(is_apart), "{names:?} in {svg}");
        others.push(bounds);

        let touches = |leader: &&Vec<Point>| leader.iter().any(|&at| from_bounds(bounds, at) < 2.5);
        match Vec::from_iter(leaders.iter().filter(touches))[..] {
            [] => assert!(
                own.iter().any(|&point| from_bounds(bounds, point) < 6.8),
                "{names:?} in {svg}"
            ),
            [leader] => {
                assert!(
                    own.iter().any(|&point| between(point, leader[0]) < 0.2),
                    "{names:?} in {svg}"
                );
                assert!(foreign().all(|point| leader.iter().all(|&at| between(at, point) > 5.6)));
            }
            _ => panic!("several leaders touch {names:?} in {svg}"),
        }
    }
    assert!(unnamed.is_empty(), "{unnamed:?}");
    for (index, leader) in leaders.iter().enumerate() {
        let earlier = leaders[..index].concat();
        assert!(
            leader.iter().all(|&at| earlier.iter().all(|&other| between(at, other) > 2.5)),
            "{svg}"
        );
    }
    !key.is_empty()
}

/// Points that are spread out, crowded by one outlier, on a line, on a coarse grid, or all equal.
fn cloud(kind: usize, count: usize, prefix: &str, random: &mut Random) -> BTreeMap<String, Point> {
    let point = |index: usize| {
        let (x, y): Point = random.random();
        let point = match kind {
            0 => (x, y),
            1 if index == 0 => (6.0, 6.0),
            1 => (x, y),
            2 => (x, if index == 0 { 1.0 } else { 0.0 }),
            3 => ((3.0 * x).floor(), (2.0 * y).floor()),
            _ => (1.0, 1.0),
        };
        (format!("{prefix}{index}"), point)
    };
    (0..count).map(point).collect()
}

fn in_a_column(chart: LineChart) -> LineChart {
    chart.with_font_size(8.0 * POINT).with_size(8.0 * CM, 6.0 * CM)
}

#[test]
fn at_8_cm_every_label_is_plainly_its_own_however_the_points_lie() {
    let random = &mut Random::seed_from_u64(1);
    for kind in 0..5 {
        for prefix in ["HEFT ", "lookahead with duplication "] {
            check(&cloud(kind, 15, prefix, random), in_a_column);
            check(&cloud(kind, 15, prefix, random), |chart| {
                in_a_column(chart).with_width(8.0 * CM)
            });
        }
    }
}

#[test]
fn short_names_that_are_spread_out_need_no_key() {
    let random = &mut Random::seed_from_u64(2);
    assert!((0..8).all(|_| !check(&cloud(0, 15, "rule ", random), in_a_column)));
}

#[test]
fn a_name_that_would_be_cut_goes_into_the_key() {
    let names =
        cloud(0, 3, "a_long_name_that_has_no_space_to_break_at_", &mut Random::seed_from_u64(3));
    assert!(check(&names, in_a_column));
}

#[test]
fn a_chart_of_the_usual_size_takes_200_labels() {
    check(&cloud(0, 200, "p", &mut Random::seed_from_u64(4)), |chart| chart);
}
