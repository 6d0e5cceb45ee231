//! A step with its tables of energy and its deadline.

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Incumbent, Meter};

use super::table::Table;
use crate::model::limits::DEADLINE_TOLERANCE;
use crate::time::operations::{Operation, Operations};
use crate::{Cost, Error, Order, Pass, PassKind, Plan, Solution, Step, check};

/// Whether a step of this makespan meets the deadline. Half of the tolerance is left for the flow solver's rounding.
pub(super) fn is_in_time(makespan: f64, deadline: f64) -> bool {
    makespan <= latest_end(deadline)
}

pub(super) fn latest_end(deadline: f64) -> f64 {
    deadline * (1.0 + 0.5 * DEADLINE_TOLERANCE)
}

/// The energy of a plan for a step that has [`Tables`].
pub(super) fn joules_of(plan: &Plan) -> f64 {
    plan.joules().unwrap_or(f64::INFINITY)
}

pub(super) fn finish(best: Incumbent<Plan>, meter: &mut Meter) -> Solution<Plan> {
    let joules = best.objective();
    best.finish(meter, |plan| (plan, joules))
}

pub(super) struct Tables<'a> {
    pub step: &'a Step,
    /// By GPU.
    pub idle_watts: Vec<f64>,
    /// By stage and kind of pass. `None` if the stage cannot run that kind, or its energy is unknown.
    by_stage: Vec<Vec<Option<Table>>>,
}

impl<'a> Tables<'a> {
    /// Refuses a step whose energy is not known.
    pub fn new(step: &'a Step) -> Result<Self, Error> {
        for (index, stage) in step.stages.iter().enumerate() {
            if let Some((kind, _)) = stage.given_passes().find(|pass| !pass.1.has_known_energy()) {
                return Err(unknown_energy(index, kind));
            }
        }
        let idle_watts = step.cluster.gpus.iter().enumerate().map(|(index, gpu)| {
            let remedy = "the energy depends on it, so set it with `with_idle_watts`";
            gpu.idle_watts.ok_or_else(|| {
                InputError::new("idle_watts", "missing", remedy).about(format_args!("GPU {index}"))
            })
        });
        let (idle_watts, mut by_stage): (Vec<f64>, _) = (idle_watts.try_collect()?, Vec::new());
        for (stage, &gpu) in step.stages.iter().zip(&step.cluster.gpu_of_stage) {
            let table = |kind| {
                let cost = stage.cost(kind).filter(Cost::has_known_energy)?;
                let loading = if kind == PassKind::Forward { stage.load_seconds } else { 0.0 };
                Some(Table::new(&cost, loading, step.cluster.gpus[gpu].slowdown, idle_watts[gpu]))
            };
            by_stage
                .push(PassKind::ALL.map(table).into_iter().map(Option::transpose).try_collect()?);
        }
        Ok(Self { step, idle_watts, by_stage })
    }

    /// Refuses an order with a whole backward pass on a stage whose two gradients share no frequency.
    pub fn require_all(&self, order: &Order) -> Result<(), Error> {
        let is_unknown = |pass: &&Pass| self.by_stage[pass.stage][pass.kind as usize].is_none();
        let unknown = order.passes().find(is_unknown);
        unknown.map_or(Ok(()), |pass| Err(unknown_energy(pass.stage, pass.kind)))
    }

    /// The table of a pass that the stage was given, or that [`require_all`](Self::require_all) has accepted.
    pub fn of(&self, stage: usize, kind: PassKind) -> &Table {
        let table = self.by_stage[stage][kind as usize].as_ref();
        table.expect("only passes with a known energy are planned")
    }

    /// The joules of all GPUs idling for this long.
    pub fn idle_joules(&self, seconds: f64) -> f64 {
        self.idle_watts.iter().sum::<f64>() * seconds
    }
}

fn unknown_energy(stage: usize, kind: PassKind) -> Error {
    let remedy = "its energy is unknown, so give a profile; passes that run as one need a frequency in common";
    let error = InputError::new(kind.name().replace(' ', "_"), "a time alone", remedy);
    error.about(format_args!("stage {stage}")).into()
}

/// The least energy by one deadline, with the order free.
#[derive(Clone, Copy)]
pub(super) struct Problem<'a> {
    pub tables: &'a Tables<'a>,
    /// Their times are those at full speed.
    pub operations: &'a Operations,
    pub deadline: f64,
}

impl<'a> Problem<'a> {
    pub fn table(self, operation: usize) -> &'a Table {
        let Operation { stage, kind, .. } = self.operations.all[operation];
        self.tables.of(stage, kind)
    }

    /// The deadline with the lateness that a valid plan may have. All floors allow for that lateness.
    pub fn latest_end(self) -> f64 {
        self.deadline * (1.0 + DEADLINE_TOLERANCE)
    }

    pub fn is_in_time_at_full_speed(self, sequence: &[u32]) -> bool {
        is_in_time(self.operations.makespan(sequence), self.deadline)
    }

    pub fn plan(self, order: Order) -> Result<Plan, Error> {
        check(self.tables.step, order)?.with_deadline(self.deadline)
    }
}
