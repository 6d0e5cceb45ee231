//! Rows (5.3) to (5.7) of Berlińska 2011: a variable for the amount in each interval from each sender to each receiver.
//!
//! Receivers with the same share form a *class*, and have their variables in common. Receivers with small shares are
//! seldom the limit, so they are merged into one class too, the *lump*. Leaving out the rows of the lump's single
//! receivers relaxes the program, and feeding them all in proportion restricts it. If the relaxed and the restricted
//! program have the same optimum, so has the full program.

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::Meter;
use loadplan_lp::{Optimum, Variable};

use super::common_rows::{CommonRows, value};
use crate::limits::{ENGINE_TOLERANCE, MAX_AMOUNTS};
use crate::shuffle::matching::time_amounts;
use crate::shuffle::{Pattern, Shuffle};
use crate::stage::Stage;

pub(crate) struct Amounts {
    /// The receivers of each class, with their shares, from the smallest up.
    classes: Vec<Vec<(usize, f64)>>,
    /// `sent[interval][sender][class]` is the time spent sending. A list is empty where the sender may not send yet.
    pub sent: Vec<Vec<Vec<Variable>>>,
    /// The first class is a lump that has no rows for its single receivers.
    is_relaxed: bool,
}

impl Amounts {
    pub fn new(
        common: &mut CommonRows,
        stage: &Stage,
        receivers: &[f64],
        kept_apart: usize,
        may_send: impl Fn(usize, usize) -> bool,
    ) -> Result<Self, InputError> {
        let (mut classes, count) = (classes(receivers), stage.count);
        // The program has an amount for each interval, sender and class, and its result one for each pair.
        let size = (count * (count + 1) / 2 * classes.len()).max(count * receivers.len());
        if size > MAX_AMOUNTS {
            let remedy = format!(
                "with {} receivers and {} distinct shares among them that makes {size} amounts, and the limit is {MAX_AMOUNTS}; call `min_makespan`",
                receivers.len(),
                classes.len()
            );
            return Err(InputError::new("count", count, remedy));
        }
        let lumped = classes.len().saturating_sub(kept_apart);
        let is_relaxed = lumped > 1;
        if is_relaxed {
            let lump = classes.drain(..lumped).concat();
            classes.insert(0, lump);
        }
        let CommonRows { program, shares, times, sending, .. } = common;
        let mut row_of = |interval, sender| {
            let open = classes.iter().filter(|_| may_send(interval, sender));
            open.map(|_| program.variable(0.0, 0.0..)).collect_vec()
        };
        let sent = (0..count).map(|i| (0..count).map(|j| row_of(i, j)).collect_vec()).collect_vec();

        for (interval, senders) in sent.iter().enumerate() {
            // Adds the row: sum of `amounts` ≤ `at_once` × the interval's length.
            let mut fits = |amounts: Vec<&Variable>, at_once: usize| {
                let length =
                    [(times[interval], at_once as f64), (times[interval + 1], -(at_once as f64))];
                program
                    .at_most(amounts.into_iter().map(|&amount| (amount, 1.0)).chain(length), 0.0);
            };
            for (class, members) in
                classes.iter().enumerate().filter(|(_, members)| members.len() < stage.channels)
            {
                fits(
                    senders.iter().filter_map(|by_class| by_class.get(class)).collect(),
                    members.len(),
                );
            }
            senders
                .iter()
                .filter(|by_class| !by_class.is_empty())
                .for_each(|by_class| fits(by_class.iter().collect(), 1));
            fits(senders.iter().flatten().collect(), stage.channels);
        }
        for (sender, (class, members)) in itertools::iproduct!(0..count, classes.iter().enumerate())
        {
            let share: f64 = members.iter().map(|member| member.1).sum();
            let amounts =
                sent.iter().filter_map(|senders| Some((*senders[sender].get(class)?, 1.0)));
            program.equal(amounts.chain([(shares[sender], -share * *sending)]), 0.0);
        }
        Ok(Self { classes, sent, is_relaxed })
    }

    /// Adds the rows that keep the lump's largest receiver to one transfer at a time, if `optimum`
    /// breaks any. Says whether it did.
    pub fn restrict(&mut self, common: &mut CommonRows, optimum: &Optimum) -> bool {
        if !std::mem::take(&mut self.is_relaxed) {
            return false;
        }
        let shares = self.classes[0].iter().map(|member| member.1);
        let at_once = shares.clone().sum::<f64>() / shares.fold(0.0, f64::max);
        let rows = (self.sent.iter().zip(common.times.windows(2))).map(|(senders, times)| {
            let amounts = senders.iter().filter_map(|by_class| Some((*by_class.first()?, 1.0)));
            amounts.chain([(times[0], at_once), (times[1], -at_once)])
        });
        let excess = |row| value(optimum, row).max(0.0);
        let is_broken = rows.clone().map(excess).sum::<f64>() > ENGINE_TOLERANCE;
        if is_broken {
            rows.for_each(|row| common.program.at_most(row, 0.0));
        }
        is_broken
    }

    /// Takes from `optimum` only how each pair's data is spread over the intervals, and times the transfers afresh, so
    /// that the engine's rounding breaks no rule. `order` has the senders' indices in their order of sending. Returns
    /// `None` if `clock` stops the timing.
    pub fn timed(
        &self,
        optimum: &Optimum,
        stage: &Stage,
        shuffle: &Shuffle,
        order: &[usize],
        clock: &mut Meter,
    ) -> Option<Pattern> {
        let sender_at =
            |index: usize| shuffle.senders.iter().find(|sender| sender.index == order[index]);
        let mut intervals = vec![Vec::new(); order.len()];
        for (index, sender) in (0..order.len()).filter_map(|index| Some((index, sender_at(index)?)))
        {
            for (class, members) in self.classes.iter().enumerate() {
                let value = |senders: &Vec<Vec<Variable>>| {
                    senders[index].get(class).map_or(0.0, |&v| optimum.value(v))
                };
                for (interval, part) in spread(self.sent.iter().map(value).collect()) {
                    let amount = |&(receiver, share)| {
                        ((sender.index, receiver), part * share * sender.output)
                    };
                    intervals[interval].extend(members.iter().map(amount));
                }
            }
        }
        let (mut transfers, mut now) = (Vec::new(), 0.0_f64);
        for (index, amounts) in intervals.iter().enumerate() {
            now = now.max(sender_at(index).map_or(0.0, |sender| sender.ready));
            let (timed, length) = time_amounts(amounts, stage.channels, stage.transfer_rate, clock);
            clock.running().then_some(())?;
            transfers
                .extend(timed.iter().map(|t| t.from_layer(stage.layer).starting_at(now + t.start)));
            now += length;
        }
        Some(Pattern::Listed(transfers))
    }
}

fn classes(receivers: &[f64]) -> Vec<Vec<(usize, f64)>> {
    let wanting = receivers.iter().copied().enumerate().filter(|receiver| receiver.1 > 0.0);
    let mut classes: Vec<Vec<(usize, f64)>> = Vec::new();
    for receiver in wanting.sorted_by(|a, b| a.1.total_cmp(&b.1)) {
        match classes.last_mut() {
            Some(class) if receiver.1 - class[0].1 <= ENGINE_TOLERANCE * receiver.1.max(0.1) => {
                class.push(receiver);
            }
            _ => classes.push(vec![receiver]),
        }
    }
    classes
}

/// The intervals whose amount is above the engine's noise, each with its part of the total. If there is none, the last gets all.
fn spread(amounts: Vec<f64>) -> Vec<(usize, f64)> {
    let (last, noise) = (amounts.len() - 1, 0.1 * ENGINE_TOLERANCE * amounts.iter().sum::<f64>());
    let kept = amounts.into_iter().enumerate().filter(|&(_, amount)| amount > noise).collect_vec();
    let total: f64 = kept.iter().map(|entry| entry.1).sum();
    match kept.is_empty() {
        true => vec![(last, 1.0)],
        false => kept.into_iter().map(|(interval, amount)| (interval, amount / total)).collect(),
    }
}
