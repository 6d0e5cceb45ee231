//! A floor on the makespan.
//!
//! The range of each layer's largest share is cut into cells. Given a cell for a layer and one for the next, the layer's time
//! has two floors: one counts only the channels, and the other only the largest receiver. The cheapest choice of a cell for each
//! layer is a floor on the whole job. The cells of that choice are split, which raises the floor, until they are narrow.

mod mappers;
mod reducers;

use std::ops::Range;

use loadplan_core::RELATIVE_TOLERANCE;
use loadplan_core::solver::Meter;

use super::path;
use crate::fill::LaneFilling;
use crate::model::largest;
use crate::shuffle::lanes;
use crate::stage::{Machines, Stage};

const MOST_CELLS: usize = 48;

/// A cell is not split below this relative width.
const NARROWEST_CELL: f64 = 1e-4;

/// A quick floor: each stage takes at least as long as its computing alone, and at least as long as its sending alone.
pub(super) fn plain_floor(stages: &[Stage]) -> f64 {
    let stage_floor = |stage: &Stage| {
        let computing = match &stage.machines {
            Machines::Mappers(ranked) => {
                ranked.iter().map(|mapper| mapper.1.recip()).sum::<f64>().recip()
            }
            Machines::Reducers { .. } => stage.ready(0, 1.0 / stage.count as f64),
        };
        stage.startup + computing.max(stage.work() / stage.channels as f64)
    };
    stages.iter().map(stage_floor).sum()
}

#[derive(Clone, Copy)]
struct Link {
    floor: f64,
    /// False until the floor is computed for this very pair of cells, and not inherited from a cell that was split.
    is_refined: bool,
}

/// The state of the search for the floor.
pub(super) struct Chain<'a> {
    stages: &'a [Stage],
    /// The cells of each layer, followed by the storage's one cell.
    cells: Vec<Vec<Range<f64>>>,
    /// The floor of each layer, by its cell and the next layer's cell.
    links: Vec<Vec<Vec<Link>>>,
    /// The floor of the mappers on all channels, which is the same in every cell.
    mappers_floor: f64,
    /// The least total floor of any choice of a cell for each layer, and that choice.
    /// The least sum of floors along the chain, and the cell that it picks in each layer.
    cheapest: (f64, Vec<usize>),
}

impl<'a> Chain<'a> {
    /// `None` if the search is cut short first.
    pub fn new(stages: &'a [Stage], meter: &mut Meter) -> Option<Self> {
        let whole_range = |stage: &Stage| match stage.fixed_shares().map(largest) {
            Some(fixed) => fixed..fixed,
            None if stage.layer == 0 => 1.0..1.0,
            None => 1.0 / stage.count as f64..1.0,
        };
        let storage = largest(stages[stages.len() - 1].receivers(None));
        let ranges = stages.iter().map(whole_range).chain(std::iter::once(storage..storage));
        let mut chain = Self {
            stages,
            cells: ranges.map(|range| vec![range]).collect(),
            links: vec![vec![vec![Link { floor: 0.0, is_refined: false }]]; stages.len()],
            mappers_floor: mappers::floor(&stages[0], meter)?,
            cheapest: (0.0, vec![0; stages.len() + 1]),
        };
        chain.refine(meter);
        Some(chain)
    }

    pub fn floor(&self) -> f64 {
        self.cheapest.0
    }

    /// Takes one step towards a higher floor, and says whether there was one to take.
    pub fn refine(&mut self, meter: &mut Meter) -> bool {
        let picks = self.cheapest.1.clone();
        let mut has_changed = false;
        for (layer, pair) in picks.windows(2).enumerate() {
            let link = self.links[layer][pair[0]][pair[1]];
            let steps = 2 * LaneFilling::steps(&self.stages[layer]);
            if !link.is_refined && meter.has_time_for(steps) {
                meter.spend(steps);
                let (cell, next) = (&self.cells[layer][pair[0]], &self.cells[layer + 1][pair[1]]);
                let floor = self.stage_floor(layer, cell, next.start);
                self.links[layer][pair[0]][pair[1]] =
                    Link { floor: link.floor.max(floor), is_refined: true };
                has_changed = true;
            }
        }
        if !has_changed && !meter.is_cut_short() {
            for (layer, &cell) in picks.iter().enumerate() {
                has_changed |= self.split(layer, cell);
            }
        }
        let sizes: Vec<_> = self.cells.iter().map(Vec::len).collect();
        meter.spend(sizes.windows(2).map(|pair| 20 + pair[0] * pair[1]).sum());
        self.cheapest =
            path::cheapest(&sizes, |layer, cell, next| self.links[layer][cell][next].floor);
        has_changed
    }

    fn split(&mut self, layer: usize, cell: usize) -> bool {
        let Range { start, end } = self.cells[layer][cell];
        if end <= start * (1.0 + NARROWEST_CELL) || self.cells[layer].len() >= MOST_CELLS {
            return false;
        }
        // While no share exceeds `free_until`, the shuffle into the layer can use every channel, so one cell is enough.
        let free_until = 1.0 / self.stages[layer - 1].channels as f64;
        if end <= free_until {
            return false;
        }
        let middle = if start < free_until { free_until } else { (start * end).sqrt() };
        self.cells[layer][cell].end = middle;
        self.cells[layer].push(middle..end);
        self.links[layer][cell].iter_mut().for_each(|link| link.is_refined = false);
        let outgoing = self.links[layer][cell].clone();
        self.links[layer].push(outgoing);
        for incoming in &mut self.links[layer - 1] {
            incoming.push(Link { is_refined: false, ..incoming[cell] });
        }
        true
    }

    /// The floor of a stage whose largest share is within `largest_share`, and whose largest receiver gets at least
    /// `receiver`.
    fn stage_floor(&self, layer: usize, largest_share: &Range<f64>, receiver: f64) -> f64 {
        let stage = &self.stages[layer];
        let relaxed = |lanes: usize, work: f64| match &stage.machines {
            Machines::Mappers(_) => {
                LaneFilling { work, ..LaneFilling::new(stage, lanes as f64) }.run().time
            }
            Machines::Reducers { fixed: Some(shares), .. } => {
                lanes::end(stage.tasks(shares, work), lanes as f64)
            }
            Machines::Reducers { ranked, fixed: None } => reducers::floor(
                LaneFilling { stage, lanes: lanes as f64, work, cap: largest_share.end },
                ranked,
            ),
        };
        let mut floor = match layer {
            0 => self.mappers_floor,
            _ => relaxed(stage.channels, stage.work())
                .max(stage.ready(0, largest_share.start) + stage.work() * largest_share.start),
        };
        if receiver * stage.channels as f64 > 1.0 + RELATIVE_TOLERANCE {
            floor = floor.max(relaxed(1, receiver * stage.work()));
        }
        stage.startup + floor
    }
}
