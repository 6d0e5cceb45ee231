//! Points that share one label, because a reader could not tell separate labels apart.

use itertools::{Itertools, iproduct};

use crate::line_chart::covered;
use crate::shape::{Area, Point, Segment};

/// The markers of points that are closer than this many pixels run into each other.
const TOUCHING: f64 = 6.0;

pub(super) struct Cluster {
    /// Each point with its index, in order along the cluster's longer side.
    pub members: Vec<(usize, Point)>,
    /// The shaded strips that join members which do not touch.
    pub strips: Vec<Segment>,
    /// The least area that holds the points.
    pub area: Area,
}

impl Cluster {
    /// Gathers the points that touch, and those that `joined` pairs by index. The clusters come from
    /// left to right.
    pub fn gather(points: &[Point], joined: &[(usize, usize)]) -> Vec<Self> {
        let touch = |&(a, b): &(usize, usize)| Segment(points[a], points[b]).length() < TOUCHING;
        let touching = (0..points.len()).tuple_combinations().filter(touch);
        // A cluster is known by the index of one of its points.
        let mut cluster_of = Vec::from_iter(0..points.len());
        for (a, b) in touching.chain(joined.iter().copied()) {
            let (kept, replaced) = (cluster_of[a], cluster_of[b]);
            cluster_of.iter_mut().filter(|it| **it == replaced).for_each(|it| *it = kept);
        }
        let cluster = |&own: &usize| {
            let mut members = points.iter().copied().enumerate().collect_vec();
            members.retain(|member| cluster_of[member.0] == own);
            let areas = members.iter().map(|member| Area::at(member.1));
            let area = areas.fold(Area::at(points[own]), Area::with);
            let along = |(x, y): Point| if area.width > area.height { x } else { y };
            members.sort_by(|a, b| along(a.1).total_cmp(&along(b.1)));
            let pairs = joined.iter().filter(|pair| cluster_of[pair.0] == own);
            let strips = pairs.map(|&(a, b)| Segment(points[a], points[b])).collect();
            Self { members, strips, area }
        };
        let clusters = cluster_of.iter().unique().map(cluster);
        clusters.sorted_by(|a, b| a.area.left.total_cmp(&b.area.left)).collect()
    }

    /// The indices of the closest two points of which one is in the cluster and one is not.
    pub fn nearest_outside(&self, points: &[Point]) -> Option<(usize, usize)> {
        let is_outside = |index: &usize| self.members.iter().all(|member| member.0 != *index);
        let outside = (0..points.len()).filter(is_outside).collect_vec();
        let length = |&(a, b): &(usize, usize)| Segment(points[a], points[b]).length();
        iproduct!(self.members.iter().map(|member| member.0), outside)
            .min_by(|a, b| length(a).total_cmp(&length(b)))
    }

    /// The points that labels must keep off: its members, and points along its strips.
    pub fn obstacles(&self) -> impl Iterator<Item = Area> {
        let on_strips = self.strips.iter().flat_map(|strip| covered::along(strip.0, strip.1));
        self.members.iter().map(|member| member.1).chain(on_strips).map(Area::at)
    }
}
