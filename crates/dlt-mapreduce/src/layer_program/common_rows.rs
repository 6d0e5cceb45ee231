use loadplan_lp::{Optimum, Program, Variable};

use crate::stage::{Machines, Stage};

/// The variables that every form of the program has, and the row that makes the shares add up.
pub(crate) struct CommonRows {
    pub program: Program,
    pub shares: Vec<Variable>,
    /// When each machine may begin to send. One more entry follows, for the end of the shuffle.
    pub times: Vec<Variable>,
    /// The length of the program's unit of time.
    pub unit: f64,
    /// The time to send an equal share.
    pub sending: f64,
}

impl CommonRows {
    pub fn new(stage: &Stage, unit: f64, cap: f64) -> Self {
        let count = stage.count as f64;
        let mut program = Program::minimize();
        let most = if cap < 1.0 { (cap * count).max(1.0) } else { f64::INFINITY };
        let shares: Vec<_> = (0..stage.count).map(|_| program.variable(0.0, 0.0..=most)).collect();
        let times = (0..=stage.count)
            .map(|i| program.variable(f64::from(i == stage.count), 0.0..))
            .collect();
        program.equal(shares.iter().map(|&share| (share, 1.0)), count);
        Self { program, shares, times, unit, sending: stage.work() / count / unit }
    }

    /// When a mapper is ready at a share of 0, and how much later for each equal share that it takes.
    pub fn mapper_line(&self, stage: &Stage, rank: usize) -> (f64, f64) {
        let Machines::Mappers(ranked) = &stage.machines else { return (0.0, 0.0) };
        (stage.ready(rank, 0.0) / self.unit, ranked[rank].1 / stage.count as f64 / self.unit)
    }
}

/// The value of a sum of terms at an optimum.
pub(super) fn value(optimum: &Optimum, terms: impl IntoIterator<Item = (Variable, f64)>) -> f64 {
    terms.into_iter().map(|(variable, factor)| factor * optimum.value(variable)).sum()
}
