//! Nobody says whether the estimates are exact, noisy, biased or mere guesses. So one filter runs for each such prior,
//! and is weighted by how well it has predicted the times so far.

use std::f64::consts::{SQRT_2, TAU};

use super::filter::{Filter, PROCESSOR, Surprises, Terms};
use crate::estimates::Estimates;
use crate::tuning::*;

#[derive(Clone, Debug)]
pub(crate) struct Learner {
    types: Vec<usize>,
    kinds: Vec<usize>,
    /// Term 0 is the whole job's. The kinds, the processors and the types follow, and then the pairs as they are seen.
    first_processor: usize,
    first_type: usize,
    /// By type: each kind on which it has run, with the term of that pair.
    pairs: Vec<Vec<(usize, usize)>>,
    /// A term that is never observed, and stands for all the pairs that have not been seen.
    unseen_pair: usize,
    filters: Vec<Filter>,
    /// By filter. They add up to 1.
    weights: Vec<f64>,
    /// By term: its factor, from the weighted mean of all filters.
    factors: Vec<f64>,
    /// The factor for a type on a kind on which it has not run, although it has run elsewhere. The less the estimates
    /// are worth, the lower it is, so that a kind which suits the type far better gets tried.
    optimism: f64,
    observations: usize,
    /// The time of the latest event, and by processor that of its latest observation.
    pub now: f64,
    last_observed: Vec<f64>,
    /// The mean of the estimates, or 1 s if all are 0.
    mean_estimate: f64,
    /// By type: the number and the mean time of its tasks that have run with an estimate of 0, which no factor corrects.
    zero_estimates: Vec<(f64, f64)>,
}

/// What follows from the time that a task has run so far.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Inference {
    /// The expected time of this attempt, over its usual time.
    pub factor: f64,
    /// The expected factor on the processor's later tasks.
    pub slowdown: f64,
    /// The expected factor on this task if it starts anew elsewhere.
    pub task_factor: f64,
}

impl Learner {
    pub fn new(estimates: &Estimates) -> Self {
        let Estimates { types, kinds, flat, graph, .. } = estimates;
        let count = |numbers: &[usize]| numbers.iter().max().map_or(0, |most| most + 1);
        let first_processor = 1 + count(kinds);
        let first_type = first_processor + kinds.len();
        let unseen_pair = first_type + count(types);
        let filter = |prior: Prior| {
            let spread_of = |term: usize| match term {
                0 => prior.job_bias,
                _ if term < first_processor => prior.type_bias * KIND_BIAS_SHARE,
                _ if term < first_type => prior.type_bias * PROCESSOR_BIAS_SHARE,
                _ if term < unseen_pair => prior.type_bias,
                _ => prior.pair_bias,
            };
            let variances = (0..=unseen_pair).map(|term| spread_of(term).powi(2));
            Filter::new(prior, variances.collect())
        };
        let some_estimate = |task| {
            let mut times = (0..kinds.len()).map(|processor| flat.seconds(task, processor));
            times.find(|seconds| seconds.is_finite()).unwrap_or(0.0)
        };
        let total_estimate: f64 = (0..types.len()).map(some_estimate).sum();
        let has_estimates = graph.tasks().iter().all(|task| task.has_time());
        let mut learner = Self {
            types: types.clone(),
            kinds: kinds.clone(),
            first_processor,
            first_type,
            pairs: vec![Vec::new(); count(types)],
            unseen_pair,
            filters: priors(has_estimates).map(filter).collect(),
            weights: Vec::new(),
            factors: vec![1.0; unseen_pair + 1],
            optimism: 1.0,
            observations: 0,
            zero_estimates: vec![(0.0, 0.0); count(types)],
            now: 0.0,
            last_observed: vec![0.0; kinds.len()],
            mean_estimate: if total_estimate > 0.0 {
                total_estimate / types.len() as f64
            } else {
                1.0
            },
        };
        learner.weigh_filters();
        learner
    }

    /// The task's expected time on the processor.
    #[inline]
    pub fn corrected(&self, task: usize, processor: usize, estimate: f64) -> f64 {
        match estimate {
            0.0 => self.zero_estimates[self.types[task]].1,
            _ => estimate * self.factor(task, processor),
        }
    }

    #[inline]
    fn factor(&self, task: usize, processor: usize) -> f64 {
        let terms = self.terms(task, processor);
        let is_untried =
            terms.contains(&self.unseen_pair) && !self.pairs[self.types[task]].is_empty();
        let factor: f64 = terms.iter().map(|&term| self.factors[term]).product();
        if is_untried { factor * self.optimism } else { factor }
    }

    /// The part of the factor on the task's estimate that is the same on every processor.
    pub fn type_factor(&self, task: usize) -> f64 {
        self.factors[0] * self.factors[self.first_type + self.types[task]]
    }

    /// The standard deviation of the logarithm of a task's time, apart from all that can be learned.
    pub fn noise(&self) -> f64 {
        self.blend(|filter| filter.prior.noise)
    }

    /// The time below which a measurement is mostly overhead.
    pub fn negligible_seconds(&self) -> f64 {
        (NEGLIGIBLE_SHARE * self.mean_estimate * self.factors[0]).max(f64::MIN_POSITIVE)
    }

    pub fn observe(&mut self, task: usize, processor: usize, estimate: f64, seconds: f64) {
        self.observations += 1;
        if estimate == 0.0 {
            let (count, mean) = &mut self.zero_estimates[self.types[task]];
            *count += 1.0;
            *mean += (seconds - *mean) / *count;
            return;
        }
        let expected = estimate * self.factor(task, processor);
        let overhead_variance = (self.negligible_seconds() / expected).powi(2).min(LARGEST_ERROR);
        let surprise = (seconds / expected).clamp(1.0 / LARGEST_SURPRISE, LARGEST_SURPRISE);
        let error = libm::log(surprise * expected / estimate).clamp(-LARGEST_ERROR, LARGEST_ERROR);
        self.add_pair(task, processor);
        let (terms, surprises) = (self.terms(task, processor), self.surprises(processor));
        for filter in &mut self.filters {
            filter.observe(&terms, error, overhead_variance, surprises);
        }
        self.last_observed[processor] = self.now;
        self.weigh_filters();
        self.optimism = libm::exp(-self.blend(|filter| filter.prior.pair_bias.powi(2)));
        for &term in self.filters[0].correlated_terms.iter().chain(&terms) {
            self.factors[term] = libm::exp(self.blend(|filter| filter.means[term]));
        }
    }

    /// Reasons about a task that has run for `progress` times its usual time, and has not ended. It was restarted
    /// `restarts` times before, and `late_others` other running tasks are late too.
    pub fn infer(
        &self,
        (task, processor): (usize, usize),
        progress: f64,
        restarts: usize,
        late_others: usize,
    ) -> Inference {
        let excess = libm::log(progress).clamp(-LARGEST_ERROR, LARGEST_ERROR);
        let terms = self.terms(task, processor);
        // The quickest tasks end first. So while many others are late, the observed times are too low and too alike.
        let late_share = late_others as f64 / (late_others + self.observations).max(1) as f64;

        // Without a surprise, the logarithm of the time is normal, and is known to exceed `excess`.
        let (mut usual_chance, mut usual_sum) = (f64::MIN_POSITIVE, 0.0);
        for (filter, weight) in self.likely_filters() {
            let variance = filter.forecast(&terms).1 + late_share * late_share;
            let spread = variance.sqrt().min(WIDEST_SPREAD);
            let score = excess / spread;
            usual_chance += weight * 0.5 * libm::erfc(score / SQRT_2);
            usual_sum += weight * spread * libm::exp(-0.5 * score * score) / TAU.sqrt();
        }
        let usual_factor = libm::exp((usual_sum / usual_chance).max(excess));
        if excess <= 0.0 {
            return Inference { factor: usual_factor, slowdown: 1.0, task_factor: usual_factor };
        }

        // With a surprise, the logarithm has an exponential tail, so the task is expected to go on for a fixed share
        // of the time that it has taken.
        let Surprises { jump, outlier } = self.surprises(processor);
        let surprise_chance = (jump + outlier) * 0.5 * libm::exp(-excess / SURPRISE_SCALE);
        let surprise_factor = libm::exp(excess + SURPRISE_SCALE);
        let surprise = surprise_chance / (surprise_chance + usual_chance);
        let cured = surprise * CURABLE_SHARE * CURABLE_DECAY.powi(restarts as i32);
        let usual_part = (1.0 - surprise) * usual_factor;
        Inference {
            factor: usual_part + surprise * surprise_factor,
            slowdown: 1.0 + surprise * jump / (jump + outlier) * (surprise_factor - 1.0),
            task_factor: usual_part + cured + (surprise - cured) * surprise_factor,
        }
    }

    fn terms(&self, task: usize, processor: usize) -> Terms {
        let (task_type, kind) = (self.types[task], self.kinds[processor]);
        let pairs = &self.pairs[task_type];
        let pair = pairs.binary_search_by_key(&kind, |&(kind, _)| kind);
        let pair_term = pair.map_or(self.unseen_pair, |index| pairs[index].1);
        let mut terms = [0, 1 + kind, 0, self.first_type + task_type, pair_term];
        terms[PROCESSOR] = self.first_processor + processor;
        terms
    }

    fn add_pair(&mut self, task: usize, processor: usize) {
        let (pairs, kind) = (&mut self.pairs[self.types[task]], self.kinds[processor]);
        let Err(index) = pairs.binary_search_by_key(&kind, |&(kind, _)| kind) else { return };
        pairs.insert(index, (kind, self.factors.len()));
        self.factors.push(1.0);
        for filter in &mut self.filters {
            filter.add_term(filter.prior.pair_bias.powi(2));
        }
    }

    /// The chance of a jump grows with the share of the job's time that has passed since the processor was last observed.
    /// The job's time is extrapolated from the share of its tasks that have ended.
    fn surprises(&self, processor: usize) -> Surprises {
        let share_done = (self.observations as f64 / self.types.len() as f64).min(1.0);
        let unobserved =
            (self.now - self.last_observed[processor]) / self.now.max(f64::MIN_POSITIVE);
        let jumps_per_job = JUMPS_PER_JOB.min(MOST_JUMPS_PER_JOB / self.kinds.len() as f64);
        let jump = JUMP_CHANCE + jumps_per_job * unobserved * share_done;
        Surprises { jump, outlier: OUTLIER_CHANCE }
    }

    fn weigh_filters(&mut self) {
        let best = self.filters.iter().map(|filter| filter.log_weight).fold(f64::MIN, f64::max);
        for filter in &mut self.filters {
            filter.log_weight = (filter.log_weight - best).max(LEAST_LOG_WEIGHT);
        }
        self.weights = self.filters.iter().map(|filter| libm::exp(filter.log_weight)).collect();
        let total: f64 = self.weights.iter().sum();
        self.weights.iter_mut().for_each(|weight| *weight /= total);
    }

    fn likely_filters(&self) -> impl Iterator<Item = (&Filter, f64)> {
        self.filters.iter().zip(self.weights.iter().copied()).filter(|&(_, weight)| weight > 1e-6)
    }

    fn blend(&self, value: impl Fn(&Filter) -> f64) -> f64 {
        self.likely_filters().map(|(filter, weight)| weight * value(filter)).sum()
    }
}
