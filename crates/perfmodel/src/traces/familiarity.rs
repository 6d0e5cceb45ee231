//! How near a job must come to count as known.
//!
//! Each trace of the database is tried as a query. Its distance to the nearest trace of the same application shows what a known
//! job would get, and its distance to the nearest trace of another application shows what an unknown job would get. The
//! threshold lies between the two.

use std::sync::{Arc, Mutex, PoisonError};

use itertools::Itertools;

use crate::{Distance, Trace};

/// The most traces that are compared with each other, and the most pairs of points in all.
const MOST_TRACES: usize = 100;
const MOST_CELLS: usize = 100_000_000;

/// At least this many traces are compared, however long they are.
const FEWEST_TRACES: usize = 4;

/// The threshold lets at least this many tenths of the known jobs pass.
const KNOWN_TENTHS: usize = 7;

/// The threshold that was last learned, with the kind of distance that it is for.
#[derive(Clone, Debug, Default)]
pub(super) struct ThresholdCache(Arc<Mutex<Option<(Distance, f64)>>>);

/// The cache is derived from the traces, so it is ignored when databases are compared.
impl PartialEq for ThresholdCache {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl ThresholdCache {
    /// The distance above which a job is unknown. It is 0 if the database has a single trace, which says nothing of how
    /// far traces stray.
    pub fn threshold<'a>(
        &self,
        traces: impl Iterator<Item = (&'a str, &'a Trace)>,
        distance: Distance,
    ) -> f64 {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = last.filter(|last| last.0 == distance);
        last.insert(known.unwrap_or_else(|| (distance, learn(&traces.collect_vec(), distance)))).1
    }
}

fn learn(all: &[(&str, &Trace)], distance: Distance) -> f64 {
    // The sample takes neighbouring pairs, so that most traces keep another of their application.
    let sample = all.chunks(2).step_by(all.len().div_ceil(MOST_TRACES).max(1)).flatten();
    let (mut count, mut points) = (0, 0);
    let traces = sample
        .map(|(application, trace)| (application, distance.prepared_job(trace.series())))
        .take_while(|(_, series)| {
            (count, points) = (count + 1, points + series.means().len());
            count <= FEWEST_TRACES || points <= (2 * MOST_CELLS).isqrt()
        })
        .collect_vec();
    // For each trace: the distance to the nearest trace of another application, and of the same one.
    let mut nearest = vec![[f64::INFINITY; 2]; traces.len()];
    for (second, first) in (0..traces.len()).tuple_combinations() {
        let apart =
            distance.between_prepared(&traces[first].1, &traces[second].1).unwrap_or(f64::INFINITY);
        for trace in [first, second] {
            let least = &mut nearest[trace][usize::from(traces[first].0 == traces[second].0)];
            *least = least.min(apart);
        }
    }
    let [strangers, known] = [0, 1].map(|side| {
        nearest
            .iter()
            .map(|distances| distances[side])
            .filter(|apart| apart.is_finite())
            .collect_vec()
    });
    let above = |tenths: usize, all: &[f64]| {
        all.iter().copied().sorted_by(f64::total_cmp).nth(all.len() * tenths / 10)
    };
    match (above(KNOWN_TENTHS, &known), above(5, &strangers)) {
        (Some(known), Some(stranger)) => known.max(known.midpoint(stranger)),
        (Some(known), None) => 2.0 * known,
        (None, stranger) => stranger.unwrap_or(0.0) / 2.0,
    }
}
