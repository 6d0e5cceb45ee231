//! What each pass takes at each frequency on its own GPU, with the GPU's slowdown and the loading.

use dvfs::Profile;
use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::guard::SMALLEST;

use crate::{Cost, Error, Order, Pass, PassKind, Step};

/// One way to run a pass.
#[derive(Clone, Copy)]
pub(super) struct Choice {
    /// `None` for a pass without a profile.
    pub hertz: Option<f64>,
    pub seconds: f64,
    /// The joules above those of idling for as long.
    pub joules: f64,
}

impl Choice {
    /// The price of a second at which this choice and a slower one cost the same.
    pub fn price_of_slowing_to(self, slower: Self) -> f64 {
        (self.joules - slower.joules) / (slower.seconds - self.seconds)
    }
}

/// One kind of pass on one stage.
pub(super) struct Table {
    pub profile: Profile,
    /// From the quickest on, each cheaper than the one before.
    choices: Vec<Choice>,
}

impl Table {
    fn new(
        step: &Step,
        stage: usize,
        kind: PassKind,
        cost: &Cost,
        idle_watts: f64,
    ) -> Result<Self, Error> {
        let loading = if kind == PassKind::Forward { step.stages[stage].load_seconds } else { 0.0 };
        let slowdown = step.cluster.host(stage).slowdown;
        let instant = [(1.0, 0.0, 0.0)];
        let options = cost.profile().map_or(&instant[..], Profile::options).iter();
        let options = options.map(|&(hertz, seconds, joules)| {
            (hertz, loading + slowdown * seconds, idle_watts * loading + slowdown * joules)
        });
        let is_profiled = cost.profile().is_some();
        let choice = |(hertz, seconds, joules): (f64, f64, f64)| Choice {
            hertz: is_profiled.then_some(hertz),
            seconds,
            joules: joules - idle_watts * seconds,
        };
        let mut choices = options.clone().map(choice).collect_vec();
        choices.sort_by(|a, b| a.seconds.total_cmp(&b.seconds).then(a.joules.total_cmp(&b.joules)));
        choices.dedup_by(|slower, quicker| slower.joules >= quicker.joules);
        // A profile cannot hold 0, so a pass that takes nothing gets the least that it can hold.
        let options = options
            .map(|(hertz, seconds, joules)| (hertz, seconds.max(SMALLEST), joules.max(SMALLEST)));
        Ok(Self { profile: Profile::from_hertz_seconds_and_joules(options)?, choices })
    }

    pub fn choice_count(&self) -> usize {
        self.choices.len()
    }

    /// The cheapest choice that takes at most `seconds`, or else the quickest.
    pub fn within(&self, seconds: f64) -> Choice {
        self.choices
            [self.choices.partition_point(|choice| choice.seconds <= seconds).saturating_sub(1)]
    }

    /// The best choice if each second costs `price` joules.
    pub fn at_price(&self, price: f64) -> Choice {
        let cost = |choice: &Choice| choice.joules + price * choice.seconds;
        self.choices
            .iter()
            .copied()
            .min_by(|a, b| cost(a).total_cmp(&cost(b)))
            .unwrap_or(self.choices[0])
    }

    /// From this price on, the quickest choice is the best.
    pub fn highest_price(&self) -> f64 {
        self.choices[1..]
            .iter()
            .map(|&slower| self.choices[0].price_of_slowing_to(slower))
            .fold(0.0, f64::max)
    }

    /// The choices that are the best at some price, from the quickest on.
    pub fn convex_choices(&self) -> Vec<Choice> {
        let mut hull = Vec::<Choice>::new();
        for &choice in &self.choices {
            while let [.., before, last] = hull[..]
                && before.price_of_slowing_to(last) <= last.price_of_slowing_to(choice)
            {
                hull.pop();
            }
            hull.push(choice);
        }
        hull
    }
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
            if let Some((kind, _)) = stage.given_passes().find(|(_, cost)| !cost.has_known_energy())
            {
                return Err(unknown_energy(index, kind));
            }
        }
        let idle_watts = step.cluster.gpus.iter().enumerate().map(|(index, gpu)| {
            let remedy = "the energy depends on it, so set it with `with_idle_watts`";
            gpu.idle_watts.ok_or_else(|| {
                InputError::new("idle_watts", "missing", remedy).about(format_args!("GPU {index}"))
            })
        });
        let idle_watts: Vec<f64> = idle_watts.try_collect()?;
        let of_stage = |(index, &gpu): (usize, &usize)| {
            let table = |kind| {
                let cost = step.stages[index].cost(kind).filter(Cost::has_known_energy);
                cost.map(|cost| Table::new(step, index, kind, &cost, idle_watts[gpu])).transpose()
            };
            PassKind::ALL.into_iter().map(table).try_collect()
        };
        let by_stage = step
            .cluster
            .gpu_of_stage
            .iter()
            .enumerate()
            .map(of_stage)
            .try_collect::<_, _, Error>()?;
        Ok(Self { step, idle_watts, by_stage })
    }

    /// Refuses an order with a whole backward pass on a stage whose two gradients share no frequency.
    pub fn require_all(&self, order: &Order) -> Result<(), Error> {
        let unknown =
            order.passes().find(|pass| self.by_stage[pass.stage][pass.kind as usize].is_none());
        unknown.map_or(Ok(()), |pass| Err(unknown_energy(pass.stage, pass.kind)))
    }

    /// The table of a pass that the stage was given, or that [`require_all`](Self::require_all) has accepted.
    pub fn of(&self, stage: usize, kind: PassKind) -> &Table {
        self.by_stage[stage][kind as usize]
            .as_ref()
            .expect("only passes with a known energy are planned")
    }

    pub fn of_pass(&self, pass: &Pass) -> &Table {
        self.of(pass.stage, pass.kind)
    }

    /// The joules of all GPUs idling until `deadline`.
    pub fn idle_joules(&self, deadline: f64) -> f64 {
        self.idle_watts.iter().sum::<f64>() * deadline
    }
}

fn unknown_energy(stage: usize, kind: PassKind) -> Error {
    let remedy = "its energy is unknown, so give a profile; passes that run as one need a frequency in common";
    let error = InputError::new(kind.name().replace(' ', "_"), "a time alone", remedy);
    error.about(format_args!("stage {stage}")).into()
}
