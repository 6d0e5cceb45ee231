//! The copy of an integer program that microlp works on. No result from the copy is trusted, so the copy can leave out
//! loose limits without checking whether they bind.

use crate::engine::microlp::{self, Basis, Proposal};
use crate::engine::{Answer, Pace};
use crate::limits::{Halt, Limits};
use crate::loose::LooseLimits;
use crate::scale::{Scaled, Scaling, balanced_exponents};
use crate::{Engine, Program, linear};

pub(super) struct Proposer {
    scaled: Scaled,
}

impl Proposer {
    pub fn of(program: &Program, limits: &Limits) -> Result<Self, Halt> {
        Engine::Microlp.admit(program, limits)?;
        let real = program.without_integers();
        let exponents = linear::unlike_exponents(&real, limits)?;
        let mut loose = LooseLimits::of(&real, exponents.as_deref());
        loose.restore_for_integers(program);
        let mut relaxed = loose.relaxed().into_owned();
        for (column, original) in relaxed.columns.iter_mut().zip(&program.columns) {
            column.integer = original.integer;
        }
        let scaled =
            Scaled::new(&relaxed, Scaling::ByDemand, &balanced_exponents(&relaxed, limits)?);
        Ok(Self { scaled: scaled.ok_or_else(Halt::out_of_range)? })
    }

    /// microlp's values and bound, in the program's units.
    pub fn propose(&self, limits: &Limits) -> Result<Proposal, Halt> {
        let mut proposal = microlp::propose(&self.scaled.program, limits)?;
        self.scaled.restore(&mut proposal.values);
        proposal.open_bound = proposal.open_bound.map(|bound| bound * self.scaled.objective_unit);
        Ok(proposal)
    }

    pub fn root(&self, limits: &Limits) -> Result<Basis, Halt> {
        Basis::solve(&self.scaled.program, Pace::Quick, limits)
    }

    /// The values and prices of a basis, in the program's units.
    pub fn answer(&self, basis: &Basis) -> Answer {
        let mut answer = basis.answer();
        self.scaled.restore(&mut answer.values);
        self.scaled.restore_prices(&mut answer.prices);
        answer
    }
}
