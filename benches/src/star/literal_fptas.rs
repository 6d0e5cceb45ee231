//! Algorithms 2.1 and 2.2 of Berlińska 2011 as printed, with the errata applied.

use loadplan::star::Worker;

/// A vector of the thesis's set X, with its running sums Q and g.
#[derive(Clone)]
struct Partial {
    chosen: Vec<bool>,
    burden: f64,
    value: f64,
}

/// The load that Algorithm 2.2 finds.
pub fn max_load(workers: &[Worker], deadline: f64, epsilon: f64) -> f64 {
    let mut workers: Vec<_> = workers.iter().filter(|w| w.startup() <= deadline).collect();
    let overhead = |w: &Worker| w.startup() * w.compute_rate();
    workers.sort_by(|a, b| overhead(a).total_cmp(&overhead(b)));
    let p: Vec<_> = workers.iter().map(|w| (deadline - w.startup()) / w.compute_rate()).collect();
    let q: Vec<_> = workers.iter().map(|w| w.startup()).collect();
    let r: Vec<_> = workers.iter().map(|w| 1.0 / w.compute_rate()).collect();
    let (mut clock, mut load) = (0.0, 0.0);
    for (worker, chosen) in workers.iter().zip(minimize_half_product(&p, &q, &r, epsilon)) {
        if chosen {
            clock += worker.startup();
            load += (deadline - clock) / worker.compute_rate();
        }
    }
    load
}

/// To be fair to it, each candidate finds its bucket by a logarithm rather than by a search of the
/// whole list for each bucket, and only the winners are copied.
fn minimize_half_product(p: &[f64], q: &[f64], r: &[f64], epsilon: f64) -> Vec<bool> {
    let log_growth = epsilon.ln_1p() / p.len() as f64;
    let unit = q.iter().copied().filter(|&q| q > 0.0).fold(f64::INFINITY, f64::min);
    let bucket = |burden: f64| {
        if burden < unit { 0 } else { 1 + ((burden / unit).ln() / log_growth) as usize }
    };
    let mut kept = vec![Partial { chosen: Vec::new(), burden: 0.0, value: 0.0 }];
    let mut winners: Vec<Option<(f64, u32, bool)>> = vec![None; bucket(q.iter().sum()) + 2];
    for k in 0..p.len() {
        for (index, partial) in kept.iter().enumerate() {
            let with = (partial.burden + q[k], partial.value - p[k] + partial.burden * r[k], true);
            for (burden, value, chosen) in [(partial.burden, partial.value, false), with] {
                let winner = &mut winners[bucket(burden)];
                if winner.is_none_or(|(best, ..)| value < best) {
                    *winner = Some((value, index as u32, chosen));
                }
            }
        }
        let extend = |(value, index, chosen): (f64, u32, bool)| {
            let parent = &kept[index as usize];
            let burden = parent.burden + if chosen { q[k] } else { 0.0 };
            Partial { chosen: [&parent.chosen[..], &[chosen]].concat(), burden, value }
        };
        kept = winners.iter_mut().filter_map(Option::take).map(extend).collect();
    }
    kept.into_iter()
        .min_by(|a, b| a.value.total_cmp(&b.value))
        .map(|best| best.chosen)
        .unwrap_or_default()
}
