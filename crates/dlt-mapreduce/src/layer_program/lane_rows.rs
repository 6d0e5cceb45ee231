//! The rows of a shuffle in which only lanes count, and not the single receivers.
//!
//! For each sender, its output and that of all later senders must fit on the lanes, and a lane is idle until one of those
//! senders is ready. If the senders also finish in their order, these rows are enough.

use std::collections::HashSet;

use itertools::Itertools;
use loadplan_lp::{Optimum, Variable};

use super::common_rows::{CommonRows, value};
use crate::limits::ENGINE_TOLERANCE;

pub(super) struct LaneRows {
    lanes: usize,
    /// For each sender, the sum of its share and all later ones. Empty if the first rows are enough.
    later_shares: Vec<Variable>,
    added: HashSet<Vec<usize>>,
}

impl LaneRows {
    /// `is_symmetric` says that some optimum has the senders finish in their order.
    pub fn new(common: &mut CommonRows, lanes: usize, is_symmetric: bool) -> Self {
        let CommonRows { program, shares, times, sending, .. } = common;
        let (count, sending) = (shares.len(), *sending);
        let finish =
            |sender: usize, sign: f64| [(times[sender], sign), (shares[sender], sign * sending)];
        // A variable carries each row's spare time into the row before it, which keeps the program sparse.
        let mut spare_after: Option<Variable> = None;
        for sender in (0..count).rev() {
            let spare = program.variable(0.0, 0.0..);
            let gained = [(times[count.min(sender + lanes)], -1.0), (spare, 1.0)];
            let terms = finish(sender, 1.0).into_iter().chain(gained);
            program
                .at_most(terms.chain(spare_after.replace(spare).map(|after| (after, -1.0))), 0.0);
            program.at_most([(times[sender], 1.0), (times[sender + 1], -1.0)], 0.0);
            if is_symmetric && sender + 1 < count {
                program
                    .at_most(finish(sender, 1.0).into_iter().chain(finish(sender + 1, -1.0)), 0.0);
            } else {
                program.at_most(finish(sender, 1.0).into_iter().chain([(times[count], -1.0)]), 0.0);
            }
        }
        let later_shares = shares
            .iter()
            .filter(|_| !is_symmetric)
            .map(|_| program.variable(0.0, 0.0..))
            .collect_vec();
        for (sender, &later) in later_shares.iter().enumerate() {
            let after = later_shares.get(sender + 1).map(|&after| (after, -1.0));
            program.equal([(later, 1.0), (shares[sender], -1.0)].into_iter().chain(after), 0.0);
        }
        Self { lanes, later_shares, added: HashSet::new() }
    }

    /// Adds the violated rows of this kind: the sending that remains when a sender is ready must fit on the lanes
    /// between then and the end. Says whether any row was added.
    pub fn add_violated(&mut self, common: &mut CommonRows, optimum: &Optimum) -> bool {
        let CommonRows { program, shares, times, sending, .. } = common;
        let (lanes, before) = (self.lanes as f64, self.added.len());
        for (sender, &later) in self.later_shares.iter().enumerate() {
            // For how long an earlier sender must still send after `sender` is ready.
            let overhang = |earlier: usize| {
                [(times[earlier], 1.0), (shares[earlier], *sending), (times[sender], -1.0)]
            };
            let mut involved = (0..sender)
                .filter(|&earlier| value(optimum, overhang(earlier)) > 0.0)
                .collect_vec();
            let mut terms = involved.iter().flat_map(|&earlier| overhang(earlier)).collect_vec();
            terms.extend([
                (later, *sending),
                (times[sender], lanes),
                (times[shares.len()], -lanes),
            ]);
            involved.push(sender);
            if value(optimum, terms.iter().copied()) > ENGINE_TOLERANCE * lanes
                && self.added.insert(involved)
            {
                program.at_most(terms, 0.0);
            }
        }
        self.added.len() > before
    }
}
