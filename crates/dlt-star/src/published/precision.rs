use loadplan_core::InputError;
use loadplan_core::solver::{Meter, guard};

/// The limit on steps, which take some tens of seconds. The approximation schemes take no budget, since they
/// cannot stop early and keep their guarantee.
const MOST_WORK: u64 = 10_000_000_000;

/// The meter for an approximation scheme over this many items. An ε that is expected to pass the limit on
/// work is refused at once.
pub(super) fn meter_for(epsilon: f64, items: usize) -> Result<Meter, InputError> {
    guard::proper_fraction("epsilon", epsilon)?;
    let expected_lines = (items as f64 / epsilon).cbrt().min(4.0 * items as f64);
    if 4.0 * items as f64 * expected_lines > MOST_WORK as f64 {
        return Err(too_fine(epsilon, items));
    }
    Ok(Meter::limited_to(MOST_WORK))
}

pub(super) fn too_fine(epsilon: f64, items: usize) -> InputError {
    let remedy =
        format!("for a problem of size {items} that takes over 1e10 steps, so give a larger one");
    guard::refuse("epsilon", epsilon, remedy)
}
