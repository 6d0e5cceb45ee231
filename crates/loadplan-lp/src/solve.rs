use crate::limits::{Halt, Limits};
use crate::{Engine, Error, Optimum, Options, Program, effort, integer, linear};
use loadplan_core::StopReason;
use loadplan_core::solver::Meter;

impl Program {
    /// Solves the program with the default [`Options`].
    ///
    /// # Errors
    /// As [`solve_with`](Self::solve_with).
    pub fn solve(&self) -> Result<Optimum, Error> {
        self.solve_with(&Options::default())
    }

    /// Solves the program. Without a time limit, the same program always gives the same result.
    ///
    /// # Returns
    /// Values that meet their bounds exactly, and the rows to a relative 1e-7. If a limit stops an
    /// integer program, they are the best so far and [`Optimum::is_proven`] is false.
    ///
    /// # Errors
    /// [`Error::Input`] for the first unusable input, [`Error::Infeasible`] or [`Error::Unbounded`]
    /// if there is no optimum, and the other kinds of [`Error`] if none was found.
    pub fn solve_with(&self, options: &Options) -> Result<Optimum, Error> {
        self.validate()?;
        if self.has_integers() && matches!(options.engine, Engine::Minilp | Engine::Clarabel) {
            return Err(Error::IntegersUnsupported { engine: options.engine });
        }
        let limits = Limits::starting_now(options);
        let result = effort::admit_program(self, &limits).and_then(|()| {
            if self.has_integers() {
                integer::solve(self, &limits)
            } else {
                linear::solve(self, options.engine, &limits)
            }
        });
        let mut optimum = result.map_err(|halt| match halt {
            Halt::Infeasible => Error::Infeasible,
            Halt::Unbounded(_) => Error::Unbounded,
            Halt::TimeLimit => Error::TimeLimit,
            Halt::Cancelled => Error::Cancelled,
            Halt::NodeLimit => Error::NodeLimit,
            Halt::TooLarge { needed, limit, unit } => Error::TooLarge { needed, limit, unit },
            Halt::Failed(cause) => {
                Error::Numerical { engine: options.engine.first_candidate(self), cause }
            }
        })?;
        optimum.replaced_engine = Some(options.engine)
            .filter(|&chosen| chosen != Engine::Automatic && chosen != optimum.engine);
        Ok(optimum)
    }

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
