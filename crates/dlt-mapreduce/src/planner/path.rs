//! The cheapest path through levels of choices, by dynamic programming.

/// The cheapest way to pick one of `sizes[level]` choices on each level, and the picks.
///
/// `cost(level, choice, next)` is the cost of a pick together with the pick on the next level. Ties go to the lowest index.
pub(super) fn cheapest(
    sizes: &[usize],
    mut cost: impl FnMut(usize, usize, usize) -> f64,
) -> (f64, Vec<usize>) {
    let least = |costs: &mut dyn Iterator<Item = f64>| {
        costs.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    };
    let mut to_end = vec![0.0; sizes[sizes.len() - 1]];
    let mut successors = Vec::new();
    for level in (0..sizes.len() - 1).rev() {
        let best_from = |choice| {
            let rests = to_end.iter().enumerate();
            least(&mut rests.map(|(next, rest)| cost(level, choice, next) + rest))
        };
        let (best_next, costs): (Vec<_>, _) = (0..sizes[level]).map(best_from).unzip();
        successors.push(best_next);
        to_end = costs;
    }
    let (first, total) = least(&mut to_end.into_iter());
    let mut picks = vec![first];
    for best_next in successors.iter().rev() {
        picks.push(best_next[picks[picks.len() - 1]]);
    }
    (total, picks)
}
