use crate::engine::{Answer, Halt, Limits, Pace};
use crate::scale::{Scaled, Scaling, has_like_columns, has_narrow_ranges};
use crate::{Engine, Error, Optimum, Options, Program, check, verdict};

/// What each engine tries, until an answer passes the checks.
fn attempts(program: &Program, engine: Engine) -> &'static [(Scaling, Pace)] {
    use Pace::{Careful, Quick};
    use Scaling::{ByCapacity, ByDemand, Uniform};
    // minilp panics less on a balanced program, and nothing would catch it stopping early.
    if engine == Engine::Minilp || !has_like_columns(program) {
        &[(ByDemand, Careful), (ByCapacity, Careful)]
    } else if has_narrow_ranges(program) {
        &[(Uniform, Quick), (Uniform, Careful), (ByDemand, Careful), (ByCapacity, Careful)]
    } else {
        &[(ByDemand, Careful), (Uniform, Careful), (ByCapacity, Careful)]
    }
}

impl Program {
    /// Solves the program with the default [`Options`].
    ///
    /// # Errors
    ///
    /// As [`solve_with`](Self::solve_with).
    pub fn solve(&self) -> Result<Optimum, Error> {
        self.solve_with(&Options::default())
    }

    /// Solves the program. Without a time limit, the same program always gives the same result.
    ///
    /// # Returns
    ///
    /// Values that meet their bounds exactly, and the rows to a relative 1e-7. If a limit stops an
    /// integer program, they are the best so far and [`Optimum::is_proven`] is false.
    ///
    /// # Errors
    ///
    /// [`Error::Input`] for the first unusable input, [`Error::Infeasible`] or [`Error::Unbounded`]
    /// if there is no optimum, and the other kinds of [`Error`] if none was found.
    pub fn solve_with(&self, options: &Options) -> Result<Optimum, Error> {
        self.validate()?;
        if self.has_integers() && matches!(options.engine, Engine::Minilp | Engine::Clarabel) {
            return Err(Error::IntegersUnsupported { engine: options.engine });
        }
        if self.rows.iter().any(|row| row.span().is_empty() && row.excess(0.0) > 0.0) {
            return Err(Error::Infeasible);
        }
        let engines = options.engine.candidates(self);
        if self.columns.is_empty() {
            let engine = engines[0];
            return Ok(Optimum { values: vec![], objective: 0.0, open_bound: None, engine });
        }

        let limits = Limits::starting_now(options);
        let mut first_cause = None;
        for &engine in engines {
            for &(scaling, pace) in attempts(self, engine) {
                match self.attempt(engine, scaling, pace, &limits) {
                    Ok(optimum) => return Ok(optimum),
                    Err(Halt::Infeasible) => return Err(Error::Infeasible),
                    Err(Halt::Unbounded) => return Err(Error::Unbounded),
                    Err(Halt::TimeLimit) => return Err(Error::TimeLimit),
                    Err(Halt::Cancelled) => return Err(Error::Cancelled),
                    Err(Halt::NodeLimit) => return Err(Error::NodeLimit),
                    Err(Halt::Failed(cause)) => first_cause.get_or_insert(cause),
                };
            }
        }
        Err(Error::Numerical { engine: engines[0], cause: first_cause.unwrap_or_default() })
    }

    fn attempt(
        &self,
        engine: Engine,
        scaling: Scaling,
        pace: Pace,
        limits: &Limits,
    ) -> Result<Optimum, Halt> {
        let out_of_range = || Halt::Failed("the numbers leave the range of f64".into());
        let scaled = Scaled::new(self, scaling).ok_or_else(out_of_range)?;
        let program = &scaled.program;
        let mut answer = (engine.run(program, pace, limits))
            .map_err(|claim| verdict::confirm(claim, program, limits))?;
        check::answer(program, &mut answer).map_err(Halt::Failed)?;

        let Answer { mut values, open_bound, .. } = answer;
        // Mild coefficients can multiply up along a chain of rows, which one unit cannot follow.
        if scaling == Scaling::Uniform && check::objective_is_faint(program, &values) {
            return Err(Halt::Failed("the objective is lost in the tolerances".into()));
        }
        let open_bound = open_bound
            .map(|bound| bound.min(program.objective_at(&values)) * scaled.objective_unit);
        scaled.restore(&mut values);
        // A value that overflowed makes this infinite or NaN, even at a cost of 0.
        let objective = self.objective_at(&values);
        if !objective.is_finite() {
            return Err(out_of_range());
        }
        if check::ignores_a_demand(self, &values) {
            return Err(Halt::Failed("a limit is lost in the tolerances".into()));
        }
        Ok(Optimum { values, objective, open_bound, engine })
    }
}
