//! Names beside points, placed so that it is plain which point each name belongs to.

mod cluster;
mod key;
mod placement;

use itertools::Itertools;
use svg::node::element::path::Data;
use svg::node::element::{Group, Path};

use super::covered::Covered;
use crate::colour::{AXIS, WHITE};
use crate::shape::{Area, Point, Segment, polyline};
use crate::text::{Label, SMALL_FONT_SIZE};
use cluster::Cluster;
pub(super) use key::Key;
use placement::{Place, place_all};

/// More labels would not fit on a chart.
pub(super) const MAX_LABELS: usize = 200;

/// A label that is wider than this many pixels, or than this share of the plot, takes several lines.
const WIDEST: f64 = 220.0;
const WIDEST_SHARE: f64 = 0.55;

/// The pixels across a strip that joins two points, which is a little more than across a marker.
const STRIP_WIDTH: f64 = 10.0;

/// Writes each name by its point, in letters of this `size`. Points that touch share one label, which
/// lists their names. `None` if a name does not fit whole, or has no clear place.
pub(super) fn draw_names(
    names: &[&str],
    points: &[Point],
    size: f64,
    plot: Area,
    covered: &Covered,
) -> Option<Group> {
    let (clusters, room) = (Cluster::gather(points, &[]), WIDEST.min(WIDEST_SHARE * plot.width));
    let lines_of = |cluster: &Cluster| {
        let names = cluster.members.iter().map(|member| names[member.0]);
        lines_listing(&names.collect_vec(), room, size)
    };
    let labels = clusters.iter().map(lines_of).collect_vec();
    if labels.iter().flatten().any(Label::is_cut) {
        return None;
    }
    let places = place_all(&clusters, &sizes(&labels), plot, covered).ok()?;
    Some(draw(&clusters, &labels, &places))
}

/// Writes a number by each point, and the names in the `key`. A point that is hemmed in is joined to its
/// nearest neighbour, and the two share a range of numbers. `None` if not even one label for all has a place.
pub(super) fn draw_numbers(
    names: &[&str],
    points: &[Point],
    key: &Key,
    plot: Area,
    covered: &Covered,
) -> Option<Group> {
    let mut joined = Vec::new();
    loop {
        let clusters = Cluster::gather(points, &joined);
        let ranges = clusters.iter().scan(0, |last, cluster| {
            let first = *last + 1;
            *last += cluster.members.len();
            Some(if first == *last { first.to_string() } else { format!("{first}-{last}") })
        });
        let label = |range: String| vec![Label::sized(&range, f64::INFINITY, SMALL_FONT_SIZE)];
        let labels = ranges.map(label).collect_vec();
        match place_all(&clusters, &sizes(&labels), plot, covered) {
            Ok(places) => {
                let members = clusters.iter().flat_map(|cluster| &cluster.members);
                let key = key.draw(members.map(|member| names[member.0]));
                return Some(draw(&clusters, &labels, &places).add(key));
            }
            Err(_) if clusters.len() == 1 => return None,
            Err(crowded) => joined.extend(
                crowded
                    .into_iter()
                    .filter_map(|position| clusters[position].nearest_outside(points)),
            ),
        }
    }
}

/// The names with commas between them. A line breaks within a name only if the name is too long for it.
fn lines_listing(names: &[&str], room: f64, size: f64) -> Vec<Label> {
    let mut lines: Vec<String> = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let item = if index + 1 < names.len() { format!("{name},") } else { (*name).into() };
        match lines.last_mut() {
            Some(line) if !Label::sized(&format!("{line} {item}"), room, size).is_cut() => {
                *line += &format!(" {item}");
            }
            _ => lines.push(item),
        }
    }
    lines.iter().flat_map(|line| Label::wrapped(line, room, size)).collect()
}

/// The width and the height of each label, given its lines.
fn sizes(labels: &[Vec<Label>]) -> Vec<(f64, f64)> {
    let size = |lines: &Vec<Label>| {
        (lines.iter().map(Label::width).fold(0.0, f64::max), lines.iter().map(Label::size).sum())
    };
    labels.iter().map(size).collect()
}

/// A label has a white background, so that neither the grid nor a line strikes through it.
fn draw(clusters: &[Cluster], labels: &[Vec<Label>], places: &[Place]) -> Group {
    let paths = |class| Group::new().set("class", class).set("fill", "none").set("stroke", AXIS);
    let mut leaders = paths("leaders").set("stroke-width", 0.7);
    let mut strips = (paths("strips").set("stroke-width", STRIP_WIDTH))
        .set("stroke-linecap", "round")
        .set("opacity", 0.25);
    let mut texts = Group::new();
    let path = |line: Segment| Path::new().set("d", polyline(Data::new(), [line.0, line.1]));
    for (cluster, lines, place) in itertools::izip!(clusters, labels, places) {
        strips = cluster.strips.iter().copied().map(path).fold(strips, Group::add);
        if place.is_far {
            leaders = leaders.add(path(place.leader));
        }
        // The viewer's font may be narrower than estimated, so the text keeps to the leader's side.
        let (area, x) = (place.area, place.leader.1.0);
        let anchor = match x - area.centre().0 {
            ..-0.5 => "start",
            0.5.. => "end",
            _ => "middle",
        };
        let ground = area.rectangle().set("fill", WHITE).set("class", "label-ground");
        let label =
            lines.iter().enumerate().fold(Group::new().add(ground), |label, (row, line)| {
                label.add(line.at(x, area.top + (row as f64 + 0.5) * line.size(), anchor))
            });
        texts = texts.add(label);
    }
    Group::new().add(strips).add(leaders).add(texts)
}
