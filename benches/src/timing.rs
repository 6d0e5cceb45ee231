use std::hint::black_box;
use std::time::Instant;

/// The result of `run` and its median time in seconds: over at least three runs, and as many more
/// as fit in half a second.
pub fn median_seconds<T>(mut run: impl FnMut() -> T) -> (T, f64) {
    let mut times = Vec::new();
    let mut total = 0.0;
    loop {
        let (result, time) = seconds(&mut run);
        times.push(time);
        total += time;
        if times.len() >= 3 && total >= 0.5 {
            return (result, median(times));
        }
    }
}

/// The result of one run, and its time in seconds.
pub fn seconds<T>(run: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    let result = black_box(run());
    (result, start.elapsed().as_secs_f64())
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    0.5 * (values[(values.len() - 1) / 2] + values[values.len() / 2])
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
