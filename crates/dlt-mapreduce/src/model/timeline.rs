use std::ops::Range;

use loadplan_core::{RELATIVE_TOLERANCE, Row, Span, Timeline};

use crate::Plan;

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
}

impl Plan {
    /// A row for each machine that works, with spans of the kinds "start", "receive", "compute"
    /// and "send". It goes through every transfer.
    pub fn timeline(&self) -> Timeline {
        let job = self.job();
        let counts = job.reducers().iter().map(|layer| layer.count());
        let mut layers: Vec<_> = (std::iter::once(job.mappers().count()).chain(counts))
            .map(|count| vec![Activity::default(); count])
            .collect();
        for (layer, (shuffle, &start)) in self.shuffles.iter().zip(&self.starts).enumerate() {
            for (rank, sender) in shuffle.senders.iter().enumerate() {
                let (waits, startup) = match layer {
                    0 => (rank as f64, job.mappers().startup()),
                    _ => (0.0, job.reducers()[layer - 1].startup()),
                };
                let started = start + (waits + 1.0) * startup;
                let activity = &mut layers[layer][sender.index];
                activity.add("start", start + waits * startup..started);
                activity.add("compute", started..start + sender.ready);
            }
            for transfer in shuffle.transfers(start) {
                let time = transfer.start..transfer.start + transfer.bytes * shuffle.transfer_rate;
                layers[layer][transfer.sender].add("send", time.clone());
                if let Some(next) = layers.get_mut(layer + 1) {
                    next[transfer.receiver].add("receive", time);
                }
            }
        }
        let is_chain = job.reducers().len() > 1;
        Timeline::new(layers.into_iter().enumerate().flat_map(|(layer, machines)| {
            let working = machines.into_iter().enumerate().filter(|(_, own)| !own.0.is_empty());
            working.map(move |(index, activity)| {
                let label = match layer {
                    0 => format!("mapper {index}"),
                    _ if is_chain => format!("layer {layer} reducer {index}"),
                    _ => format!("reducer {index}"),
                };
                // The times of a valid plan are finite and in order, so no span is refused.
                Row::new(label).with_spans(
                    activity.0.into_iter().flat_map(|(kind, time)| Span::new(kind, time)),
                )
            })
        }))
    }
}
