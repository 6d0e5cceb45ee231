//! Whether an order lists all of a step's work once, and what each listed pass takes.

use itertools::{Itertools, iproduct};
use loadplan_core::RELATIVE_TOLERANCE;

use crate::PassKind::{Backward, Forward, InputGradient, WeightGradient};
use crate::{Cost, Order, Pass, PassKind, Step, Violation};

/// An error lists no more violations than this.
pub(super) const MOST_VIOLATIONS: usize = 100;

/// The place of a pass in an order: its GPU, and its turn there.
pub(super) type Place = (usize, usize);

/// An order that lists all work once.
pub(super) struct Listing {
    /// Every pass with a profile has its frequency.
    pub order: Order,
    /// By GPU and turn: the time for which the pass computes.
    pub seconds: Vec<Vec<f64>>,
    /// The joules of all passes, if they are known.
    pub joules: Option<f64>,
    /// By stage and microbatch.
    pub places: Vec<Vec<Places>>,
}

/// Where one stage does its work on one microbatch. A whole backward pass gives both gradients the same place.
#[derive(Clone, Copy, Default)]
pub(super) struct Places {
    pub forward: Option<Place>,
    pub input_gradient: Option<Place>,
    pub weight_gradient: Option<Place>,
}

impl Places {
    /// Notes a pass, and says whether its work was still to be done.
    fn claim(&mut self, kind: PassKind, place: Place) -> bool {
        let claim = |part: &mut Option<Place>| part.replace(place).is_none();
        match kind {
            Forward => claim(&mut self.forward),
            Backward => claim(&mut self.input_gradient) & claim(&mut self.weight_gradient),
            InputGradient => claim(&mut self.input_gradient),
            WeightGradient => claim(&mut self.weight_gradient),
        }
    }

    fn missing(self) -> impl Iterator<Item = PassKind> {
        let backward = match (self.input_gradient, self.weight_gradient) {
            (None, None) => Some(Backward),
            (None, _) => Some(InputGradient),
            (_, None) => Some(WeightGradient),
            _ => None,
        };
        self.forward.is_none().then_some(Forward).into_iter().chain(backward)
    }
}

pub(super) fn list(step: &Step, order: &Order) -> Result<Listing, Vec<Violation>> {
    let (rows, gpus) = (order.by_gpu.len(), step.cluster.gpus.len());
    if rows != gpus {
        return Err(vec![Violation::WrongRowCount { rows, gpus }]);
    }
    let mut lister = Lister {
        step,
        costs: step.stages.iter().map(|stage| PassKind::ALL.map(|kind| stage.cost(kind))).collect(),
        latest_forward: vec![0; step.stages.len()],
        listing: Listing {
            order: Order { by_gpu: vec![Vec::new(); gpus] },
            seconds: vec![Vec::new(); gpus],
            joules: Some(0.0),
            places: vec![vec![Places::default(); step.microbatches]; step.stages.len()],
        },
    };
    let listed = order.by_gpu.iter().enumerate();
    let listed = listed.flat_map(|(gpu, passes)| passes.iter().map(move |&pass| (gpu, pass)));
    let faults = listed.filter_map(|(gpu, pass)| lister.add(gpu, pass).err());
    let mut violations = faults.take(MOST_VIOLATIONS).collect_vec();
    // A misplaced pass would be reported again as missing.
    if violations.is_empty() {
        let work = iproduct!(0..step.stages.len(), 0..step.microbatches);
        let missing = work.flat_map(|(stage, microbatch)| {
            let kinds = lister.listing.places[stage][microbatch].missing();
            kinds.map(move |kind| Violation::Missing { pass: Pass::new(stage, kind, microbatch) })
        });
        violations.extend(missing.take(MOST_VIOLATIONS));
    }
    if violations.is_empty() { Ok(lister.listing) } else { Err(violations) }
}

struct Lister<'a> {
    step: &'a Step,
    /// By stage and kind of pass.
    costs: Vec<[Option<Cost>; 4]>,
    /// By stage: the highest microbatch whose forward pass has been listed.
    latest_forward: Vec<usize>,
    listing: Listing,
}

impl Lister<'_> {
    fn add(&mut self, gpu: usize, pass: Pass) -> Result<(), Violation> {
        let (Pass { stage, kind, microbatch, .. }, listing) = (pass, &mut self.listing);
        if stage >= self.step.stages.len() || microbatch >= self.step.microbatches {
            return Err(Violation::Unknown { pass });
        }
        let host = self.step.cluster.gpu_of_stage[stage];
        if host != gpu {
            return Err(Violation::WrongGpu { pass, gpu, host });
        }
        let cost = self.costs[stage][kind as usize].as_ref().ok_or(Violation::NotSplit { pass })?;
        let (hertz, seconds, joules) =
            cost_at(cost, pass.hertz).ok_or(Violation::UnknownFrequency { pass })?;
        if !listing.places[stage][microbatch].claim(kind, (gpu, listing.seconds[gpu].len())) {
            return Err(Violation::Repeated { pass });
        }
        if kind == Forward {
            if microbatch < self.latest_forward[stage] {
                return Err(Violation::ForwardOutOfOrder { pass });
            }
            self.latest_forward[stage] = microbatch;
        }
        let slowdown = self.step.cluster.gpus[gpu].slowdown;
        listing.order.by_gpu[gpu].push(Pass { hertz, ..pass });
        listing.seconds[gpu].push(slowdown * seconds);
        listing.joules = listing.joules.zip(joules).map(|(sum, joules)| sum + slowdown * joules);
        Ok(())
    }
}

/// The (hertz, seconds, joules) of a pass at the `wanted` frequency or else at full speed. `None` if it has no such frequency.
fn cost_at(cost: &Cost, wanted: Option<f64>) -> Option<(Option<f64>, f64, Option<f64>)> {
    let (hertz, seconds, joules) = match (cost, wanted) {
        (&Cost::Seconds(seconds), None) => {
            return Some((None, seconds, (seconds == 0.0).then_some(0.0)));
        }
        (Cost::Seconds(_), Some(_)) => return None,
        (Cost::Profile(profile), None) => profile.quickest(),
        (Cost::Profile(profile), Some(wanted)) => {
            // The frequency may have been rounded on its way through a file, so the options on both sides count.
            let options = profile.options();
            let above = options.partition_point(|option| option.0 < wanted);
            let around =
                [above, above.saturating_sub(1)].into_iter().filter_map(|index| options.get(index));
            let nearest =
                around.min_by(|a, b| (a.0 - wanted).abs().total_cmp(&(b.0 - wanted).abs()));
            *nearest.filter(|option| (option.0 - wanted).abs() <= RELATIVE_TOLERANCE * option.0)?
        }
    };
    Some((Some(hertz), seconds, Some(joules)))
}
