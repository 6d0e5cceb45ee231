//! Finds each cluster a place for its label, where the label cannot be mistaken for another cluster's.
//!
//! A label either stands next to its point, or at the end of a line from it, which is called a leader.
//! No label stands near another point. No leader touches another point, label or leader.

use std::f64::consts::TAU;

use itertools::{Itertools, iproduct};

use super::cluster::Cluster;
use crate::line_chart::covered::{self, Covered};
use crate::shape::{Area, Point, Segment};

// All distances are in pixels, and count from the centre of a marker.
/// The distance of a label that needs no leader.
const BESIDE: f64 = 6.5;
/// The least distance from a label to its own point, which leaves the marker whole.
const LABEL_TO_OWN_POINT: f64 = 4.5;
/// The least distance from a label to another cluster's point.
const LABEL_TO_POINT: f64 = 2.0 * BESIDE;
/// The least distance from a leader to another cluster's point, which leaves white beside the marker.
const LEADER_TO_POINT: f64 = 5.9;
/// The least distance from a leader to another cluster's label or leader.
const LEADER_TO_OTHERS: f64 = 3.0;
/// The least distance between labels. It is more than that between the lines of one label.
const LABEL_TO_LABEL: f64 = 4.0;

/// The distances from its point at which a label is tried.
const REACHES: [f64; 12] =
    [BESIDE, 15.0, 21.0, 28.0, 36.0, 45.0, 56.0, 68.0, 82.0, 98.0, 118.0, 142.0];
const DIRECTIONS: u32 = 24;
/// A label may go this much farther, so that it hides no line of the chart.
const DETOUR_FOR_LABEL: f64 = 200.0;
/// A label may go this much farther, so that its leader keeps off those lines and well clear of other points.
const DETOUR_FOR_LEADER: f64 = 30.0;
/// A leader is sampled every two pixels. The first samples lie on its marker, and a few more may cross a line.
/// If more samples than this are covered, the leader runs along a line.
const MOST_COVERED_SAMPLES: usize = 7;
/// The search gives up once it has pushed this many labels out of their places.
const MOST_EVICTIONS: usize = 400;

#[derive(Clone, Copy)]
pub(super) struct Place {
    pub area: Area,
    /// From the point to the label.
    pub leader: Segment,
    /// Whether the label is so far away that the leader is drawn.
    pub is_far: bool,
}

impl Place {
    fn clashes_with(&self, other: &Self) -> bool {
        let [mine, theirs] = [self, other].map(|place| place.area.with(place.leader.bounds()));
        mine.distance_to(theirs) < LABEL_TO_LABEL
            && (self.area.distance_to(other.area) < LABEL_TO_LABEL
                || self.leader.distance_to_area(other.area) < LEADER_TO_OTHERS
                || other.leader.distance_to_area(self.area) < LEADER_TO_OTHERS
                || self.leader.distance_to(other.leader) < LEADER_TO_OTHERS)
    }
}

/// A place for each cluster's label, whose width and height are in `sizes`. If that fails, the error
/// lists the clusters that were left without a place.
pub(super) fn place_all(
    clusters: &[Cluster],
    sizes: &[(f64, f64)],
    plot: Area,
    covered: &Covered,
) -> Result<Vec<Place>, Vec<usize>> {
    let choices = (0..clusters.len())
        .map(|position| places_for(clusters, position, sizes[position], plot, covered))
        .collect_vec();
    let mut placed: Vec<Option<Place>> = vec![None; clusters.len()];
    let mut evictions = vec![0; clusters.len()];
    // The label with the fewest choices goes next. It takes its best free place, or else evicts the
    // labels that have been evicted least, which keeps the search from going round in circles.
    while evictions.iter().sum::<usize>() < MOST_EVICTIONS
        && let Some(next) = (0..clusters.len())
            .filter(|&position| placed[position].is_none() && !choices[position].is_empty())
            .min_by_key(|&position| choices[position].len())
    {
        let in_the_way = |place: Place| {
            placed.iter().positions(move |other| other.is_some_and(|it| it.clashes_with(&place)))
        };
        let places = choices[next].iter().copied();
        let cost =
            |&place: &Place| in_the_way(place).map(|other| 1 + evictions[other]).sum::<usize>();
        let chosen = (places.clone().find(|&place| in_the_way(place).next().is_none()))
            .or_else(|| places.min_by_key(cost));
        for other in chosen.into_iter().flat_map(in_the_way).collect_vec() {
            (placed[other], evictions[other]) = (None, evictions[other] + 1);
        }
        placed[next] = chosen;
    }
    // An evicted label may have gone farther than it needs to now.
    for position in 0..clusters.len() {
        placed[position] = None;
        let is_free =
            |place: &Place| !placed.iter().flatten().any(|other| other.clashes_with(place));
        placed[position] = choices[position].iter().copied().find(is_free);
    }
    let all: Option<Vec<_>> = placed.iter().copied().collect();
    all.ok_or_else(|| placed.iter().positions(Option::is_none).collect())
}

/// The places within the plot that keep clear of the other clusters, from the best to the worst.
fn places_for(
    clusters: &[Cluster],
    position: usize,
    size: (f64, f64),
    plot: Area,
    covered: &Covered,
) -> Vec<Place> {
    let own = &clusters[position];
    let others = clusters[..position].iter().chain(&clusters[position + 1..]);
    let (own_points, others) =
        (own.obstacles().collect_vec(), others.flat_map(Cluster::obstacles).collect_vec());
    let keeps_leader_off = |place: &Place, distance: f64| {
        let bounds = place.leader.bounds();
        let mut near = others.iter().filter(|&&other| bounds.distance_to(other) < distance);
        near.all(|&other| place.leader.distance_to_area(other) >= distance)
    };
    let is_clear = |place: &Place| {
        plot.holds(place.area)
            && own_points.iter().all(|&point| place.area.distance_to(point) >= LABEL_TO_OWN_POINT)
            && others.iter().all(|&other| place.area.distance_to(other) >= LABEL_TO_POINT)
            && keeps_leader_off(place, LEADER_TO_POINT)
    };
    let cost = |place: &Place| {
        let steps = covered::along(place.leader.0, place.leader.1);
        let on_lines = steps.filter(|&at| covered.count(Area::around(at, 2.0, 2.0)) > 0).count();
        let is_plain =
            on_lines <= MOST_COVERED_SAMPLES && keeps_leader_off(place, 2.0 * LEADER_TO_POINT);
        place.leader.length()
            + if covered.count(place.area) > 0 { DETOUR_FOR_LABEL } else { 0.0 }
            + if place.is_far && !is_plain { DETOUR_FOR_LEADER } else { 0.0 }
    };
    iproduct!(REACHES, 0..DIRECTIONS)
        .map(|(reach, step)| {
            place_at(own, size, reach, TAU * f64::from(step) / f64::from(DIRECTIONS))
        })
        .filter(is_clear)
        .sorted_by_cached_key(|place| cost(place).round() as u32)
        .collect()
}

/// The label lies `reach` pixels from the cluster's outermost point in the direction of `angle`. The
/// leader meets the middle of a side if it runs square to that side, and a corner if not.
fn place_at(cluster: &Cluster, (width, height): (f64, f64), reach: f64, angle: f64) -> Place {
    let (right, down) = (angle.cos(), -angle.sin());
    let outward = |(x, y): Point| x * right + y * down;
    let points = cluster.members.iter().map(|member| member.1);
    let from = points.max_by(|&a, &b| outward(a).total_cmp(&outward(b))).unwrap_or_default();
    let to = (from.0 + reach * right, from.1 + reach * down);
    let side = |part: f64, least: f64| if part.abs() < least { 0.0 } else { part.signum() };
    let centre = (to.0 + side(right, 0.2) * width / 2.0, to.1 + side(down, 0.6) * height / 2.0);
    Place {
        area: Area::around(centre, width, height),
        leader: Segment(from, to),
        is_far: reach > BESIDE,
    }
}
