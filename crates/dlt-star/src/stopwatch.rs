use std::hint::black_box;
use std::time::Instant;

/// Times `work` three times at each size, as (size, seconds) for [`Timings`](crate::Timings).
///
/// One untimed call at the first size warms the caches. The sizes then take turns, so that a busy
/// moment does not spoil every sample of one.
///
/// # Example
/// ```
/// use dlt_star::{Timings, time_at_sizes};
///
/// let samples = time_at_sizes([1_000, 10_000, 100_000], |size| Vec::from_iter((0..size).map(u64::isqrt)));
/// assert_eq!((samples.len(), samples[1].0), (9, 10_000.0));
/// let timings = Timings::default().with_computations(samples);
/// ```
pub fn time_at_sizes<T>(
    sizes: impl IntoIterator<Item = u64>,
    mut work: impl FnMut(u64) -> T,
) -> Vec<(f64, f64)> {
    let sizes: Vec<_> = sizes.into_iter().collect();
    let mut time = |&size: &u64| {
        let start = Instant::now();
        // Without `black_box`, the compiler could drop work whose result is not used.
        let _result = black_box(work(black_box(size)));
        // A coarse clock can read 0, which no calibration accepts.
        (size as f64, start.elapsed().as_secs_f64().max(1e-9))
    };
    sizes.first().map(&mut time);
    sizes.repeat(3).iter().map(time).collect()
}
