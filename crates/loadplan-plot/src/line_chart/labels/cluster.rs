//! Points that share one label, because a reader could not tell theirs apart.

use itertools::Itertools;

use crate::shape::{Area, Point};

/// The markers of points that are closer than this many pixels run into each other.
pub(super) const TOUCHING: f64 = 6.0;

pub(super) struct Cluster {
    /// Each point with its index, in order along the cluster's longer side.
    pub members: Vec<(usize, Point)>,
    /// The least area that holds the points.
    pub area: Area,
}

impl Cluster {
    /// Gathers the points into clusters that do not touch.
    pub fn of_points(points: &[Point]) -> Vec<Self> {
        let single = |(index, &point)| Self {
            members: vec![(index, point)],
            area: Area::around(point, 0.0, 0.0),
        };
        Self::join_touching(points.iter().enumerate().map(single))
    }

    /// Joins each of the clusters at the positions `crowded` to its nearest neighbour.
    pub fn join_to_nearest(mut clusters: Vec<Self>, crowded: &[usize]) -> Vec<Self> {
        let areas = clusters.iter().map(|cluster| cluster.area).collect_vec();
        for &position in crowded {
            let others = areas.iter().enumerate().filter(|(other, _)| *other != position);
            let distance = |area: &Area| area.distance_to(areas[position]);
            if let Some((_, &nearest)) =
                others.min_by(|a, b| distance(a.1).total_cmp(&distance(b.1)))
            {
                clusters[position].area = areas[position].with(nearest);
            }
        }
        Self::join_touching(clusters)
    }

    fn join_touching(clusters: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut apart: Vec<Self> = Vec::new();
        for mut cluster in clusters {
            while let Some(position) =
                apart.iter().position(|other| other.area.distance_to(cluster.area) < TOUCHING)
            {
                let other = apart.remove(position);
                cluster.area = cluster.area.with(other.area);
                cluster.members.extend(other.members);
            }
            let is_wide = cluster.area.width > cluster.area.height;
            let along = |(x, y): Point| if is_wide { x } else { y };
            cluster.members.sort_by(|a, b| along(a.1).total_cmp(&along(b.1)).then(a.0.cmp(&b.0)));
            apart.push(cluster);
        }
        apart.sort_by(|a, b| a.area.left.total_cmp(&b.area.left));
        apart
    }
}
