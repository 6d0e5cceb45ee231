//! Random graphs in layers.

use std::ops::Range;

use itertools::Itertools;
use loadplan_core::InputError;

use super::draws::Draws;
use crate::MAX_EDGES;

/// The knobs of [`Shape::Layered`](super::Shape::Layered), once they are checked.
pub(super) struct Layers {
    pub width: f64,
    pub regularity: f64,
    pub jump: usize,
    pub parents: Parents,
}

/// How many parents the tasks have.
pub(super) enum Parents {
    Density(f64),
    Degree(f64),
}

impl Layers {
    /// The (parent, child) of each edge. Every task below the first layer has one parent in the layer just above it. The
    /// further edges are drawn from all the pairs that remain.
    pub fn edges(
        &self,
        tasks: usize,
        draws: &mut Draws,
    ) -> Result<Vec<(usize, usize)>, InputError> {
        let layers = self.layers(tasks, draws);
        // Each (child, its first parent, the tasks that may be its parents).
        let mut children = Vec::new();
        for (depth, layer) in layers.iter().enumerate().skip(1) {
            let (above, highest) = (&layers[depth - 1], &layers[depth.saturating_sub(self.jump)]);
            for child in layer.clone() {
                let first = above.start + draws.below(above.len() as u64) as usize;
                children.push((child, first, highest.start..above.end));
            }
        }
        let possible: u64 = children.iter().map(|(.., allowed)| allowed.len() as u64 - 1).sum();
        let (knob, value, wanted) = match self.parents {
            Parents::Density(density) => ("density", density, density * possible as f64),
            Parents::Degree(degree) => ("degree", degree, (degree - 1.0) * children.len() as f64),
        };
        let further = possible.min(wanted.round() as u64);
        let count = further + children.len() as u64;
        if count > MAX_EDGES as u64 {
            let remedy = format!("that makes {count} edges, and a graph has at most {MAX_EDGES}");
            return Err(InputError::new(knob, value, remedy));
        }

        let mut chosen = draws.distinct(further, possible).into_iter().peekable();
        let (mut edges, mut passed) = (Vec::with_capacity(count as usize), 0);
        for (child, first, allowed) in children {
            edges.push((first, child));
            let end = passed + allowed.len() as u64 - 1;
            for pair in chosen.peeking_take_while(|&pair| pair < end) {
                let parent = allowed.start + (pair - passed) as usize;
                edges.push((if parent < first { parent } else { parent + 1 }, child));
            }
            passed = end;
        }
        Ok(edges)
    }

    /// The layers start out equal. Random pairs of them then trade tasks, which keeps the mean width.
    fn layers(&self, tasks: usize, draws: &mut Draws) -> Vec<Range<usize>> {
        let count = (tasks as f64 / self.width).round() as usize;
        let mut sizes = even_parts(tasks, count).collect_vec();
        draws.shuffle(&mut sizes);
        let most_traded = ((1.0 - self.regularity) * self.width).round() as usize;
        for pair in sizes.chunks_exact_mut(2) {
            let traded = draws.below(most_traded.min(pair[0] - 1) as u64 + 1) as usize;
            (pair[0], pair[1]) = (pair[0] - traded, pair[1] + traded);
        }
        draws.shuffle(&mut sizes);
        let ends =
            sizes.into_iter().scan(0, |end, size| Some(*end + size).inspect(|&next| *end = next));
        std::iter::once(0).chain(ends).tuple_windows().map(|(start, end)| start..end).collect()
    }
}

/// `count` numbers that add up to `total` and differ by at most 1.
pub(super) fn even_parts(total: usize, count: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |part| total / count + usize::from(part < total % count))
}
