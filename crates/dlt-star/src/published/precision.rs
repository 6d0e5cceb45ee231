use loadplan_core::InputError;
use loadplan_core::solver::{Meter, guard};

/// The limit on steps, which take some tens of seconds. The approximation schemes take no budget, since they
/// cannot stop early and keep their guarantee.
const MOST_WORK: u64 = 10_000_000_000;

/// A checked ε for an approximation scheme over some number of items.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    pub epsilon: f64,
    items: usize,
}

impl Precision {
    /// Refuses at once what is expected to pass the limit on work.
    pub fn new(epsilon: f64, items: usize) -> Result<Self, InputError> {
        let precision = Self { epsilon: guard::proper_fraction("epsilon", epsilon)?, items };
        let items = items as f64;
        let expected_lines = (items / epsilon).cbrt().min(4.0 * items);
        if 4.0 * items * expected_lines > MOST_WORK as f64 {
            return Err(precision.too_fine());
        }
        Ok(precision)
    }

    pub fn meter(self) -> Meter {
        Meter::limited_to(MOST_WORK)
    }

    pub fn too_fine(self) -> InputError {
        let remedy = format!(
            "for a problem of size {} that takes over 1e10 steps, so give a larger one",
            self.items
        );
        guard::refuse("epsilon", self.epsilon, remedy)
    }
}
