//! Where runs crash.
//!
//! A crash is either chance, or the mark of a *zone*: all configurations with less of something than a
//! threshold, such as memory in all, or with more, or those of one category. Each possible zone is weighted
//! by how well it explains which runs crashed and which completed.

use itertools::Itertools;
use statrs::function::beta::ln_beta;

use crate::{Runs, Scaling, TrialResult};

/// The share of the runs in a zone that complete nevertheless.
const SURVIVING_IN_ZONE: f64 = 0.02;

/// Outside a zone, crashes are expected as if these many runs had crashed and completed before.
const CRASHED_BY_CHANCE: f64 = 1.0;
const COMPLETED_BY_CHANCE: f64 = 9.0;

/// Too little of something is this many times as likely a cause as too much.
const SHORTAGE_ODDS: f64 = 3.0;

/// A number of a configuration, below some threshold of which runs may crash.
enum Scale {
    /// The log of a product of parameters, each given with its power.
    Product(Vec<(usize, f64)>),
    /// A parameter that is not always above 0, with a sign.
    Plain(usize, f64),
    /// It is 0 for this category of this parameter, and 1 for the others.
    Category { parameter: usize, category: f64 },
}

impl Scale {
    fn value(&self, point: &[f64]) -> f64 {
        match *self {
            Self::Product(ref factors) => factors
                .iter()
                .map(|&(index, power)| power * point[index].max(f64::MIN_POSITIVE).ln())
                .sum(),
            Self::Plain(index, sign) => sign * point[index],
            Self::Category { parameter, category } => f64::from(point[parameter] != category),
        }
    }
}

/// The thresholds on one scale.
struct Zones {
    scale: Scale,
    /// Rising values, each with the weight of all thresholds above it. Between two, thresholds are spread evenly.
    weights_above: Vec<(f64, f64)>,
}

pub(crate) struct Crashes {
    zones: Vec<Zones>,
    /// Of all zones, and of there being none.
    total_weight: f64,
}

/// Numbers of runs.
#[derive(Clone, Copy, Default)]
struct Tally {
    crashed: f64,
    completed: f64,
}

impl Tally {
    fn add(&mut self, has_crashed: bool) {
        *(if has_crashed { &mut self.crashed } else { &mut self.completed }) += 1.0;
    }

    /// The log of the likelihood of all these runs, if those `inside` are in a zone.
    fn log_likelihood(self, inside: Self) -> f64 {
        let in_zone = inside.crashed * (1.0 - SURVIVING_IN_ZONE).ln()
            + inside.completed * SURVIVING_IN_ZONE.ln();
        let (crashed, completed) =
            (self.crashed - inside.crashed, self.completed - inside.completed);
        in_zone + ln_beta(CRASHED_BY_CHANCE + crashed, COMPLETED_BY_CHANCE + completed)
    }
}

impl Crashes {
    /// `space` holds all configurations that matter, and `results` are points of it. Stopped runs count for nothing.
    pub fn new<'a>(
        space: &Runs,
        scaling: Option<&Scaling>,
        results: impl Iterator<Item = (&'a [f64], TrialResult)>,
    ) -> Self {
        let mut this = Self { zones: Vec::new(), total_weight: 1.0 };
        let ended = results.filter(|(_, result)| !matches!(result, TrialResult::Stopped(_)));
        let runs =
            ended.map(|(point, result)| (point, result == TrialResult::Failed)).collect_vec();
        let mut all = Tally::default();
        runs.iter().for_each(|run| all.add(run.1));
        if all.crashed == 0.0 {
            return this;
        }

        let scales = scales(space, scaling, &runs);
        let prior_sum: f64 = scales.iter().map(|scale| scale.1).sum();
        // For each scale: its steps, as (lower end, upper end, the log of their weight).
        let steps_of = |(scale, prior): &(Scale, f64)| {
            let value = |point: &[f64]| scale.value(point);
            let extent = space.groups.iter().map(|group| value(&group.point)).minmax();
            let (least, greatest) = extent.into_option().unwrap_or_default();
            let marks =
                runs.iter().map(|run| (value(run.0), Some(run.1))).chain([(greatest, None)]);
            let (mut steps, mut inside, mut lower) = (Vec::new(), Tally::default(), least);
            for (upper, has_crashed) in marks.sorted_by(|a, b| a.0.total_cmp(&b.0)) {
                if upper > lower {
                    let prior = prior / prior_sum * (upper - lower) / (greatest - least);
                    steps.push((lower, upper, prior.ln() + all.log_likelihood(inside)));
                }
                has_crashed.into_iter().for_each(|has_crashed| inside.add(has_crashed));
                lower = upper;
            }
            steps
        };
        let steps = scales.iter().map(steps_of).collect_vec();
        // Before any run, no zone at all is as likely as all zones together.
        let no_zone = all.log_likelihood(Tally::default());
        let highest = steps.iter().flatten().map(|step| step.2).fold(no_zone, f64::max);
        this.total_weight = (no_zone - highest).exp();
        for ((scale, _), steps) in scales.into_iter().zip(steps) {
            let mut above = 0.0;
            let mut weights_above = Vec::from_iter(steps.last().map(|step| (step.1, 0.0)));
            for (lower, _, log_weight) in steps.into_iter().rev() {
                above += (log_weight - highest).exp();
                weights_above.push((lower, above));
            }
            weights_above.reverse();
            this.total_weight += above;
            this.zones.push(Zones { scale, weights_above });
        }
        this
    }

    /// The probability that a configuration lies in a zone.
    pub fn chance(&self, point: &[f64]) -> f64 {
        let weight = |Zones { scale, weights_above }: &Zones| {
            let value = scale.value(point);
            let next = weights_above.partition_point(|mark| mark.0 <= value);
            match (next.checked_sub(1).map(|before| weights_above[before]), weights_above.get(next))
            {
                (Some(low), Some(high)) => {
                    low.1 + (high.1 - low.1) * (value - low.0) / (high.0 - low.0)
                }
                (None, Some(lowest)) => lowest.1,
                (_, None) => 0.0,
            }
        };
        (self.zones.iter().map(weight).sum::<f64>() / self.total_weight).min(1.0)
    }
}

/// The scales on which a zone may lie, each with its prior weight.
fn scales(space: &Runs, scaling: Option<&Scaling>, runs: &[(&[f64], bool)]) -> Vec<(Scale, f64)> {
    let roles = scaling.and_then(|scaling| scaling.roles(&space.parameters).ok());
    let resources = roles.iter().flat_map(|roles| roles.resources());
    let mut scales =
        Vec::from_iter(resources.map(|factors| (Scale::Product(factors), SHORTAGE_ODDS)));
    for (index, parameter) in
        space.parameters.iter().enumerate().filter(|(_, parameter)| parameter.varies())
    {
        if parameter.is_numeric() {
            let scale = |sign| match parameter.lowest > 0.0 {
                true => Scale::Product(vec![(index, sign)]),
                false => Scale::Plain(index, sign),
            };
            scales.extend([(scale(1.0), SHORTAGE_ODDS), (scale(-1.0), 1.0)]);
        } else {
            let crashed = runs.iter().filter(|run| run.1).map(|run| run.0[index] as usize).unique();
            let scale =
                |category: usize| Scale::Category { parameter: index, category: category as f64 };
            let prior = SHORTAGE_ODDS / parameter.categories.len() as f64;
            scales.extend(crashed.map(|category| (scale(category), prior)));
        }
    }
    scales
}
