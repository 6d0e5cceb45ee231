use std::fmt::{self, Display};
use std::ops::RangeInclusive;

use itertools::Itertools;
use loadplan_core::InputError;
use loadplan_core::solver::{Figure, guard};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use super::case::{Case, Contest, Number};
use super::climber::{below, climb};
use super::ranges::{self, Range, Ranges};
use super::simplify::{cut_down, with_round_numbers, without_needless_parts};
use super::tuning::{DEFAULT_MOST_NUMBERS, DEFAULT_STEPS, PRICE_OF_SIMPLICITY, STARTS};
use crate::problem::named_numbers;
use crate::{Error, Family, Problem, Scheduler};

/// A seeded search for a small instance on which one scheduler loses most to another.
///
/// It starts from a family's instances and cuts the large ones down. It changes their numbers within ranges, and adds
/// and removes edges. At the end it drops the parts, and rounds the numbers, that hardly matter to the loss.
///
/// Numbers of one [name](Problem::with_named_numbers) share a range. By default that is about the span that they have in
/// the family, but at least a factor of 10 and at most about 100. Numbers of a name that is always 0 stay 0. A number
/// without a name stays within a factor of 10 of its start.
///
/// It looks for poor plans, so it passes over an instance on which either scheduler fails.
#[derive(Clone, Debug)]
#[must_use]
pub struct WeakSpotSearch<P> {
    family: Family<P>,
    steps: usize,
    seed: u64,
    ranges: Ranges,
    most_numbers: usize,
    has_fixed_structure: bool,
}

/// The worst instance that a [`WeakSpotSearch`] found.
#[derive(Clone, Debug, PartialEq)]
pub struct WeakSpot<P> {
    instance: P,
    ratio: f64,
    /// The (name, objective) of the scheduler and of the rival.
    results: [(String, f64); 2],
    ranges: Ranges,
}

impl<P: Problem> WeakSpotSearch<P> {
    /// With 20,000 steps and seed 1.
    pub fn new(family: Family<P>) -> Self {
        Self {
            family,
            steps: DEFAULT_STEPS,
            seed: 1,
            ranges: Ranges::new(),
            most_numbers: DEFAULT_MOST_NUMBERS,
            has_fixed_structure: false,
        }
    }

    /// Sets the steps. Each runs both schedulers once. Cutting and rounding take some runs more.
    pub fn with_steps(self, steps: usize) -> Self {
        Self { steps, ..self }
    }

    /// Sets the seed.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Keeps all numbers of this name, such as "speed", within `range`.
    pub fn with_range(mut self, name: impl Into<String>, range: RangeInclusive<f64>) -> Self {
        let (low, high) = range.into_inner();
        self.ranges.insert(name.into(), Some(Range { low, high }));
        self
    }

    /// Leaves all numbers of this name as the family has them.
    pub fn with_fixed(mut self, name: impl Into<String>) -> Self {
        self.ranges.insert(name.into(), None);
        self
    }

    /// Keeps the family's workers, tasks and edges, so that only numbers change and a tree stays a tree.
    pub fn with_fixed_structure(self) -> Self {
        Self { has_fixed_structure: true, ..self }
    }

    /// Sets the size to which large instances are cut before the search, in numbers that may change. The default is 30.
    /// An instance stays larger if every cut would end the scheduler's loss on it.
    pub fn with_most_numbers(self, most_numbers: usize) -> Self {
        Self { most_numbers, ..self }
    }

    /// Finds where `scheduler` does worst beside `rival`.
    ///
    /// # Errors
    /// If the family cannot make an instance, its instances have no [numbers](Problem::with_numbers), or the two solve none
    /// of its first ones within the ranges. If a range is empty or negative, or its name is unknown; the error lists the
    /// names.
    pub fn run(
        &self,
        scheduler: &Scheduler<P>,
        rival: &Scheduler<P>,
    ) -> Result<WeakSpot<P>, Error> {
        guard::count("steps", self.steps, 0..=1_000_000_000)?;
        guard::count("most_numbers", self.most_numbers, 1..=usize::MAX)?;
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let indices = 0..self.family.size(Some(STARTS), STARTS)?;
        let instances: Vec<P> =
            indices.map(|index| self.family.instance(self.seed, index)).try_collect()?;
        let ranges = self.ranges_for(&instances, &mut rng)?;
        let contest = Contest { schedulers: [scheduler, rival], ranges: &ranges };

        let starts = instances
            .into_iter()
            .filter_map(|instance| self.start_from(instance, &contest, &mut rng))
            .collect_vec();
        // A short family gives each of its instances several climbs.
        let mut cases = starts.iter().cycle().take(STARTS.max(starts.len())).cloned().collect_vec();
        // Each round shares the same work among the cases, and then drops the worse half of them.
        let rounds = cases.len().next_power_of_two().ilog2() as usize + 1;
        for _ in 0..rounds {
            let steps = self.steps / rounds / cases.len().max(1);
            for case in &mut cases {
                climb(&contest, case, steps, !self.has_fixed_structure, &mut rng);
            }
            cases.sort_by(|a, b| b.ratio.total_cmp(&a.ratio));
            cases.truncate(cases.len().div_ceil(2));
        }
        let remedy = "give one that both schedulers solve, with its numbers within the ranges";
        let best = cases.pop().ok_or_else(|| self.family.refuse(remedy))?;
        let Case { instance, ratio, objectives, .. } = self.simplified(best, &contest);
        let results =
            [0, 1].map(|side| (contest.schedulers[side].name().to_owned(), objectives[side]));
        Ok(WeakSpot { instance, ratio, results, ranges })
    }

    /// The range for each name of a number. Rewired instances are sampled too, since a new edge can bring a number that the family lacks.
    fn ranges_for(
        &self,
        instances: &[P],
        rng: &mut Xoshiro256PlusPlus,
    ) -> Result<Ranges, InputError> {
        let rewired = instances.iter().filter(|_| !self.has_fixed_structure);
        let rewired = rewired
            .filter_map(|instance| instance.rewired(&mut |count| below(count, rng)))
            .collect_vec();
        let samples = instances.iter().chain(&rewired).flat_map(named_numbers).collect_vec();
        if samples.is_empty() && !instances.is_empty() {
            let remedy =
                "its instances have no numbers to vary, so implement `Problem::with_numbers`";
            return Err(self.family.refuse(remedy));
        }
        ranges::with_defaults(&self.ranges, &samples)
    }

    /// The instance with its numbers moved into their ranges. If a scheduler fails on that, the numbers are drawn anew.
    fn start_from(
        &self,
        instance: P,
        contest: &Contest<P>,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Option<Case<P>> {
        let mut case = contest.judge(instance, &[])?;
        if !self.has_fixed_structure {
            case = cut_down(contest, case, self.most_numbers);
        }
        let fitted = contest.judge_changed(&case.instance, &case.numbers, |number| {
            number.range.nearest(number.value)
        });
        let redrawn = std::iter::once_with(|| {
            contest.judge_changed(&case.instance, &case.numbers, |Number { range, .. }| {
                range.nearest(range.low + (range.high - range.low) * rng.random::<f64>())
            })
        });
        let starts = [fitted, Some(case.clone())].into_iter().chain(redrawn);
        starts.flatten().find(|start| contest.is_in_range(start))
    }

    fn simplified(&self, mut case: Case<P>, contest: &Contest<P>) -> Case<P> {
        let least_ratio = case.ratio.min(1.0 + (1.0 - PRICE_OF_SIMPLICITY) * (case.ratio - 1.0));
        if !self.has_fixed_structure && case.ratio > 1.0 {
            case = without_needless_parts(contest, case, least_ratio);
        }
        with_round_numbers(contest, case, least_ratio)
    }
}

impl<P> WeakSpot<P> {
    /// The instance.
    pub fn instance(&self) -> &P {
        &self.instance
    }

    /// By what factor the rival is better there. At or below 1, no weak spot was found.
    pub fn ratio(&self) -> f64 {
        self.ratio
    }

    /// The range that was searched for each name of a number. A ratio means little without them.
    pub fn ranges(&self) -> impl Iterator<Item = (&str, RangeInclusive<f64>)> {
        self.ranges
            .iter()
            .filter_map(|(name, range)| range.map(|range| (name.as_str(), range.low..=range.high)))
    }
}

impl<P: Problem> Display for WeakSpot<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [(scheduler, objective), (rival, other)] = &self.results;
        if self.ratio > 1.0 {
            let (ratio, objective, other) =
                (Figure(self.ratio), Figure(*objective), Figure(*other));
            writeln!(
                f,
                "{scheduler:?} loses to {rival:?} by a factor of {ratio:.4}, with {objective:.4} against {other:.4}, on"
            )?;
            write!(f, "{}", self.instance.to_rust())?;
        } else {
            write!(f, "no instance was found on which {scheduler:?} loses to {rival:?}")?;
        }
        let ranges = self.ranges().map(|(name, range)| {
            format!("{name} {} to {}", Figure(*range.start()), Figure(*range.end()))
        });
        match ranges.collect_vec().join(", ") {
            list if list.is_empty() => Ok(()),
            list => write!(f, "\nThe ranges were: {list}."),
        }
    }
}
