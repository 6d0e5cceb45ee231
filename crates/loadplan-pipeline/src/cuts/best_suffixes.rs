//! A dynamic programme over the stages, in which each stage counts as if it had its GPU to itself.

use super::totals::Totals;

/// By stage and first layer: the least cost of the stages from there on, and the size of that stage in a cut with that cost.
pub(super) struct BestSuffixes(Vec<Vec<(f64, usize)>>);

impl BestSuffixes {
    /// Takes, for each stage, all layers as that stage's GPU runs them. `cost` gets a stage, its totals, and the least cost of the
    /// later stages.
    pub fn new(layers_by_stage: &[&[Totals]], cost: impl Fn(usize, &Totals, f64) -> f64) -> Self {
        let (stages, layer_count) = (layers_by_stage.len(), layers_by_stage[0].len());
        let mut best = vec![vec![(f64::INFINITY, 1); layer_count + 1]; stages + 1];
        best[stages][layer_count].0 = 0.0;
        for (stage, layers) in layers_by_stage.iter().enumerate().rev() {
            let last_end = layer_count - (stages - 1 - stage);
            for first in stage..last_end {
                let mut totals = Totals::default();
                for end in first + 1..=last_end {
                    totals = totals + layers[end - 1];
                    let cost = cost(stage, &totals, best[stage + 1][end].0);
                    if cost < best[stage][first].0 {
                        best[stage][first] = (cost, end - first);
                    }
                }
            }
        }
        Self(best)
    }

    /// The least cost of the stages that follow a prefix.
    pub fn cost_after(&self, prefix: &[usize]) -> f64 {
        self.0[prefix.len()][prefix.iter().sum::<usize>()].0
    }

    /// The cut with the least cost, unless that cost is infinite.
    pub fn best_cut(&self) -> Option<Vec<usize>> {
        let next_size = |first: &mut usize, of_stage: &Vec<(f64, usize)>| {
            let size = of_stage[*first].1;
            *first += size;
            Some(size)
        };
        let stages = &self.0[..self.0.len() - 1];
        self.cost_after(&[]).is_finite().then(|| stages.iter().scan(0, next_size).collect())
    }
}
