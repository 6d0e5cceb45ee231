//! Solving on behalf of a search.

use loadplan_core::StopReason;
use loadplan_core::solver::Meter;

use crate::{Error, Optimum, Options, Program};

impl Program {
    /// Solves within the meter's time and cancel flag, and stops the meter if they end the solve.
    /// Once the search is cut short, nothing is started.
    #[doc(hidden)]
    pub fn solve_metered(&self, options: Options, meter: &mut Meter) -> Result<Optimum, Error> {
        if meter.is_cut_short() {
            return Err(Error::Cancelled);
        }
        let (time_limit, cancel_flag) = (meter.clock.time_left(), meter.clock.cancel_flag());
        let result = self.solve_with(&Options { time_limit, cancel_flag, ..options });
        match result {
            Err(Error::TimeLimit) => meter.clock.stop(StopReason::TimeLimit),
            Err(Error::Cancelled) => meter.clock.stop(StopReason::Cancelled),
            _ => {}
        }
        result
    }
}
