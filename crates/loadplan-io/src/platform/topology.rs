//! Clusters that are wired as a torus, a fat tree or a dragonfly.
//!
//! No link in them is narrower than a host's own, so a route needs only their number.

use super::element::Element;
use crate::error::Error;

pub(super) enum Topology {
    /// The hosts along each dimension.
    Torus(Vec<usize>),
    /// The children of a switch on each level, from the hosts upwards.
    FatTree(Vec<usize>),
    /// The hosts of a blade, the blades of a chassis, the chassis of a group, and the groups.
    Dragonfly(Vec<usize>),
}

impl Topology {
    /// `None` for a flat cluster.
    pub fn read(cluster: Element<'_>, hosts: usize) -> Result<Option<Self>, Error> {
        let kind = cluster.one_of("topology", &["FLAT", "TORUS", "FAT_TREE", "DRAGONFLY"])?;
        if kind == "FLAT" {
            return Ok(None);
        }
        let numbers = |list: &str| list.split(',').map(|n| n.trim().parse().ok()).collect();
        let lists: Option<Vec<Vec<usize>>> =
            cluster.required("topo_parameters")?.split(';').map(numbers).collect();
        let topology = match (kind, lists.as_deref()) {
            ("TORUS", Some([sizes])) => Some(Self::Torus(sizes.clone())),
            ("FAT_TREE", Some([_levels, children, _, _])) => Some(Self::FatTree(children.clone())),
            ("DRAGONFLY", Some(levels @ [_, _, _, _])) => {
                Some(Self::Dragonfly(levels.iter().rev().map(|level| level[0]).collect()))
            }
            _ => None,
        };
        let fits = |topology: &Self| {
            let product = topology.sizes().iter().try_fold(1, |all, size| size.checked_mul(all));
            product == Some(hosts) && topology.sizes().len() <= usize::BITS as usize
        };
        let remedy = format!("give those of a {kind} with the {hosts} hosts of `radical`");
        topology.filter(fits).map(Some).ok_or_else(|| cluster.refuse("topo_parameters", remedy))
    }

    fn sizes(&self) -> &[usize] {
        let (Self::Torus(sizes) | Self::FatTree(sizes) | Self::Dragonfly(sizes)) = self;
        sizes
    }

    /// The number of links that SimGrid's route crosses between two hosts, counted from 0.
    pub fn hops(&self, from: usize, to: usize) -> usize {
        let [from, to] = [from, to].map(|mut host| {
            let digit = |size: &usize| {
                let digit = host % size;
                host /= size;
                digit
            };
            Vec::from_iter(self.sizes().iter().map(digit))
        });
        match self {
            Self::Torus(sizes) => {
                let gaps = from.iter().zip(&to).map(|(from, to)| from.abs_diff(*to));
                gaps.zip(sizes).map(|(gap, size)| gap.min(size - gap)).sum()
            }
            Self::FatTree(_) => {
                let highest_difference = from.iter().zip(&to).rposition(|(from, to)| from != to);
                highest_difference.map_or(0, |level| 2 * (level + 1))
            }
            Self::Dragonfly(_) => 2 + hops_between_blades(&from, &to),
        }
    }
}

/// A dragonfly's link to group g starts at blade g of a group's first chassis.
fn hops_between_blades(from: &[usize], to: &[usize]) -> usize {
    let ([mut blade, mut chassis, group], mut hops) = ([from[1], from[2], from[3]], 0);
    if group != to[3] {
        hops += usize::from(blade != to[3]) + usize::from(chassis != 0) + 1;
        (blade, chassis) = (group, 0);
    }
    if blade != to[1] {
        // SimGrid goes on from the first chassis after this hop, wherever it was before.
        (hops, chassis) = (hops + 1, 0);
    }
    hops + usize::from(chassis != to[2])
}
