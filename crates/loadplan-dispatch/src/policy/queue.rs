//! The rules of work queues, as baselines.

use std::num::NonZero;

use super::request::Request;
use super::rule::Policy;
use crate::fit::SHORTEST_TIME;

/// A published rule. Those whose chunks shrink stop at 1/256 of an equal share.
#[derive(Clone, Debug)]
#[must_use]
pub struct Queue {
    rule: Rule,
    in_hand: usize,
}

#[derive(Clone, Debug)]
enum Rule {
    Fixed(NonZero<u64>),
    Guided,
    Factoring { left_in_batch: usize, size: u64 },
    Weighted { histories: Vec<History>, speeds: f64, known: usize },
}

/// One worker's chunks, each weighted by its number.
#[derive(Clone, Copy, Debug, Default)]
struct History {
    chunks: f64,
    records: f64,
    seconds: f64,
}

impl History {
    fn speed(self) -> Option<f64> {
        (self.chunks > 0.0).then(|| self.records / self.seconds)
    }
}

impl Queue {
    /// Equal chunks, this many for each worker. At 1 it is an equal split, and 0 counts as that too.
    pub fn fixed(chunks_per_worker: u64) -> Self {
        Self {
            rule: Rule::Fixed(NonZero::new(chunks_per_worker).unwrap_or(NonZero::<u64>::MIN)),
            in_hand: 1,
        }
    }

    /// An equal share of what is left (Polychronopoulos and Kuck 1987).
    pub fn guided() -> Self {
        Self { rule: Rule::Guided, in_hand: 1 }
    }

    /// Batches of equal chunks that each take half of what is left (Hummel, Schonberg and Flynn 1992).
    pub fn factoring() -> Self {
        Self { rule: Rule::Factoring { left_in_batch: 0, size: 0 }, in_hand: 1 }
    }

    /// Half of what is left, shared by measured speed (Cariño and Banicescu 2008). A worker's first chunk
    /// is 1/32 of an equal share.
    pub fn adaptive_weighted_factoring() -> Self {
        Self { rule: Rule::Weighted { histories: Vec::new(), speeds: 0.0, known: 0 }, in_hand: 1 }
    }

    /// Keeps two chunks at each worker.
    pub fn with_prefetch(self) -> Self {
        Self { in_hand: 2, ..self }
    }
}

impl Policy for Queue {
    fn chunk_size(&mut self, request: &Request) -> u64 {
        let (left, workers) = (request.records_left(), request.workers() as u64);
        let size = match &mut self.rule {
            Rule::Fixed(each) => {
                return request.records().div_ceil(each.get().saturating_mul(workers));
            }
            Rule::Guided => left.div_ceil(workers),
            Rule::Factoring { left_in_batch, size } => {
                if *left_in_batch == 0 {
                    (*left_in_batch, *size) = (request.workers(), left.div_ceil(2 * workers));
                }
                *left_in_batch -= 1;
                *size
            }
            Rule::Weighted { histories, speeds, known } => {
                match histories.get(request.worker()).and_then(|history| history.speed()) {
                    Some(speed) => (left as f64 / (2 * workers) as f64 * speed * *known as f64
                        / speeds.max(speed))
                    .ceil() as u64,
                    None => request.records().div_ceil(32 * workers),
                }
            }
        };
        size.max(request.records() / (256 * workers))
    }

    fn chunks_in_hand(&self) -> usize {
        self.in_hand
    }

    fn observe(&mut self, worker: usize, records: u64, compute_seconds: f64) {
        let Rule::Weighted { histories, speeds, known } = &mut self.rule else { return };
        histories.resize(histories.len().max(worker + 1), History::default());
        let history = &mut histories[worker];
        let before = history.speed();
        history.chunks += 1.0;
        history.records += history.chunks * records as f64;
        history.seconds += history.chunks * compute_seconds.max(SHORTEST_TIME);
        *speeds += history.speed().unwrap_or(0.0) - before.unwrap_or(0.0);
        *known += usize::from(before.is_none());
    }
}
