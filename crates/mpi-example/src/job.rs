//! The job: how many steps of the Collatz map take each of many numbers down to 1.

/// Scattered numbers of 32 bits, so that every long range costs about the same.
pub fn records(count: u64) -> Vec<u64> {
    (0..count).map(|index| (index.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) | 1).collect()
}

pub fn total_steps(records: &[u64]) -> u64 {
    let steps = |&start: &u64| {
        // On the way, such a number can pass 64 bits.
        let next = |&number: &u128| {
            (number > 1).then(|| if number % 2 == 0 { number / 2 } else { 3 * number + 1 })
        };
        std::iter::successors(Some(u128::from(start)), next).count() as u64 - 1
    };
    records.iter().map(steps).sum()
}
