use std::ops::Range;

use loadplan_core::{RELATIVE_TOLERANCE, Row, Span, Timeline};

use crate::Plan;
use crate::shuffle::busy::{Detail, Role};

/// The most transfers, in all shuffles together, that a timeline draws one by one.
const MOST_TRANSFERS: usize = 4_000_000;

/// The most slices of time in a shuffle: two for each pixel of a chart.
const MOST_SLICES: usize = 2_000;

/// The limit on machines × slices. A chart of very many machines blends its rows, so coarser slices do not show.
const MOST_SLICES_IN_ALL: usize = 2_000_000;

#[derive(Clone, Default)]
struct Activity(Vec<(&'static str, Range<f64>)>);

impl Activity {
    /// Transfers that follow each other become one span.
    fn add(&mut self, kind: &'static str, time: Range<f64>) {
        match self.0.last_mut() {
            Some((last_kind, last))
                if *last_kind == kind && time.start <= last.end * (1.0 + RELATIVE_TOLERANCE) =>
            {
                last.end = last.end.max(time.end);
            }
            _ if time.is_empty() => {}
            _ => self.0.push((kind, time)),
        }
    }

    fn to_row(&self, label: String) -> Row {
        let mut spans = Vec::with_capacity(self.0.len());
        // The times of a valid plan are finite and in order, so no span is refused.
        spans.extend(self.0.iter().flat_map(|(kind, time)| Span::new(*kind, time.clone())));
        Row::new(label).with_spans(spans)
    }
}

impl Plan {
    /// A row for each machine that works, with spans of the kinds "start", "receive", "compute"
    /// and "send".
    ///
    /// Up to about four million transfers, shared equally among the shuffles, the spans are those
    /// of [`transfers`](Self::transfers). A larger shuffle is cut into slices of time, and a
    /// machine's transfers within a slice are gathered into one stretch of their total length. So
    /// each machine is busy for as long as in the plan, but the moments are approximate: use
    /// `transfers` to run or check a plan. There are up to about 2,000 slices, and fewer beyond
    /// 1,000 machines.
    ///
    /// # Complexity
    /// A few million spans, and a few more for each machine.
    pub fn timeline(&self) -> Timeline {
        let counts = Vec::from_iter(self.job().counts());
        let detail = self.detail();
        let mut rows = Vec::with_capacity(counts.iter().sum());
        let mut machines = vec![Activity::default(); counts[0]];
        for (layer, shuffle) in self.shuffles.iter().enumerate() {
            self.add_computing(layer, &mut machines);
            // The storage after the last layer has no rows.
            let mut next = vec![Activity::default(); counts.get(layer + 1).copied().unwrap_or(0)];
            shuffle.busy_times(self.starts[layer], detail, |role, time| match role {
                Role::Sender(index) => machines[index].add("send", time),
                Role::Receiver(index) if index < next.len() => next[index].add("receive", time),
                Role::Receiver(_) => {}
            });
            let done = std::mem::replace(&mut machines, next).into_iter().enumerate();
            let working = done.filter(|(_, activity)| !activity.0.is_empty());
            rows.extend(working.map(|(index, activity)| activity.to_row(self.label(layer, index))));
        }
        Timeline::new(rows)
    }

    fn detail(&self) -> Detail {
        let shuffles = || self.shuffles.iter().filter(|shuffle| !shuffle.is_silent());
        let sliced: usize = shuffles().map(|shuffle| shuffle.sliced_machines()).sum();
        Detail {
            transfers: MOST_TRANSFERS / shuffles().count().max(1),
            slices: (MOST_SLICES_IN_ALL / sliced.max(1)).clamp(1, MOST_SLICES),
        }
    }

    fn add_computing(&self, layer: usize, machines: &mut [Activity]) {
        let (job, start) = (self.job(), self.starts[layer]);
        for (rank, sender) in self.shuffles[layer].senders.iter().enumerate() {
            let (common, in_turn) = match layer {
                0 => (job.mappers().common_startup(), job.mappers().startup()),
                _ => (job.reducers()[layer - 1].startup(), 0.0),
            };
            let started = start + common + (rank + 1) as f64 * in_turn;
            let activity = &mut machines[sender.index];
            activity.add("start", start..start + common);
            activity.add("start", start + common + rank as f64 * in_turn..started);
            activity.add("compute", started..start + sender.ready);
        }
    }

    fn label(&self, layer: usize, index: usize) -> String {
        match layer {
            0 => format!("mapper {index}"),
            _ if self.job().reducers().len() > 1 => format!("layer {layer} reducer {index}"),
            _ => format!("reducer {index}"),
        }
    }
}
