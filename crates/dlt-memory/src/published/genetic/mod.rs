mod population;

use std::collections::HashMap;

use loadplan_core::solver::{Meter, guard};
use loadplan_core::{Budget, InputError, Solution};
use loadplan_lp::Options;
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use self::population::{Population, Rates};
use crate::model::{Job, Message};
use crate::search::Search;
use crate::sizing::{self, MAX_SIZED_MESSAGES};
use crate::tolerance::SOLVER_ERROR;
use crate::{Error, Pattern, Plan, Worker, bound};

const MOST_GENES: usize = 50_000_000;

/// The genetic algorithm of Berlińska 2011, section 3.3.2, with the thesis's settings as defaults.
///
/// A chromosome is a list of (receiver, overlap), and its fitness is 1 over the makespan of its best
/// sizes. Where the thesis is silent: the first chromosomes are feasible, an infeasible one has
/// fitness 0, overlaps stop at 0, and the elite is not mutated.
///
/// ```
/// # use dlt_memory::{Budget, Worker, published::Genetic};
/// let machine = dlt_star::Worker::builder().startup(100.0).compute_rate(1.0).build()?;
/// let evolution = Genetic::default().with_seed(7).run(&[Worker::new(machine, 5.0)?], 10.0, &Budget::default())?;
/// assert_eq!(evolution.plan().makespan(), 210.0);
/// assert!(evolution.history().is_sorted_by(|earlier, later| earlier >= later));
/// # Ok::<(), dlt_memory::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Genetic {
    population: usize,
    rates: Rates,
    generations: usize,
    patience: usize,
    max_messages: usize,
    seed: u64,
}

impl Default for Genetic {
    fn default() -> Self {
        Self {
            population: 20,
            rates: Rates { crossover: 0.8, mutation: 0.1 },
            generations: 100,
            patience: 10,
            max_messages: 1_000,
            seed: 0,
        }
    }
}

/// The result of [`Genetic::run`].
#[derive(Clone, Debug, PartialEq)]
pub struct Evolution {
    solution: Solution<Plan>,
    history: Vec<f64>,
}

impl Evolution {
    /// The best plan met.
    pub fn plan(&self) -> &Plan {
        self.solution.plan()
    }

    /// That plan with a quick bound, and why the search ended.
    pub fn solution(&self) -> &Solution<Plan> {
        &self.solution
    }

    /// The least makespan so far, for the first population and after each generation. These makespans include the
    /// start-ups of empty chunks, which the plan drops, so the plan may end sooner than the last entry.
    pub fn history(&self) -> &[f64] {
        &self.history
    }
}

impl Genetic {
    /// The number of chromosomes, G; 20 by default.
    pub fn with_population(self, population: usize) -> Self {
        Self { population, ..self }
    }

    /// The share of each generation that is offspring, the rest being the elite; 0.8 by default.
    pub fn with_crossover_probability(self, crossover_probability: f64) -> Self {
        Self { rates: Rates { crossover: crossover_probability, ..self.rates }, ..self }
    }

    /// The chance that each gene of an offspring mutates; 0.1 by default.
    pub fn with_mutation_probability(self, mutation_probability: f64) -> Self {
        Self { rates: Rates { mutation: mutation_probability, ..self.rates }, ..self }
    }

    /// The number of generations, it₁; 100 by default.
    pub fn with_generations(self, generations: usize) -> Self {
        Self { generations, ..self }
    }

    /// The generations without progress after which it starts afresh, it₂; 10 by default.
    pub fn with_patience(self, patience: usize) -> Self {
        Self { patience, ..self }
    }

    /// The length above which a chromosome is infeasible; 1,000 by default.
    pub fn with_max_messages(self, max_messages: usize) -> Self {
        Self { max_messages, ..self }
    }

    /// The seed of all random choices; 0 by default.
    pub fn with_seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Plans `load`. The default budget lets every generation run.
    ///
    /// # Errors
    /// [`Error::Infeasible`] if the most messages allowed cannot hold the load. [`Error::Input`] for
    /// no workers, a bad load, a probability outside [0, 1], a population below 2, a patience of 0,
    /// or a population that could pass 50 million genes.
    ///
    /// # Complexity
    /// At most one linear program per offspring. A chromosome that cannot hold the load, or that
    /// has been met before, needs none.
    pub fn run(&self, workers: &[Worker], load: f64, budget: &Budget) -> Result<Evolution, Error> {
        let mut known = HashMap::new();
        self.evolve(workers, load, budget, |job, pattern, meter| {
            if known.len() * pattern.len() > 4_000_000 {
                known.clear();
            }
            if !job.fits_in(Message::fullest(&pattern.messages, &job.nodes).sum()) {
                return None;
            }
            *known.entry(pattern.clone()).or_insert_with(|| {
                let loads =
                    sizing::metered(job, &pattern.messages, Options::default(), meter).ok()?.loads;
                Some(sizing::pattern_makespan(job, &pattern.messages, &loads))
            })
        })
    }

    /// As [`run`](Self::run), but `makespan_of` judges every chromosome of every generation, so that another solver or
    /// model can judge the patterns. A result of `None`, or of a number that is not above 0, marks a chromosome as
    /// infeasible.
    ///
    /// # Errors
    /// As [`run`](Self::run).
    #[doc(hidden)]
    pub fn run_with(
        &self,
        workers: &[Worker],
        load: f64,
        budget: &Budget,
        mut makespan_of: impl FnMut(&Pattern) -> Option<f64>,
    ) -> Result<Evolution, Error> {
        self.evolve(workers, load, budget, |_, pattern, _| makespan_of(pattern))
    }

    fn evolve(
        &self,
        workers: &[Worker],
        load: f64,
        budget: &Budget,
        mut makespan_of: impl FnMut(&Job, &Pattern, &mut Meter) -> Option<f64>,
    ) -> Result<Evolution, Error> {
        self.validate()?;
        let job = crate::capped::capped_job(workers, load, self.max_messages)?;
        let mut search =
            Search::new(&job, Meter::start(budget, u64::MAX)?, usize::MAX, bound::quick(&job));
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(self.seed);
        let fresh = |rng: &mut _, meter: &Meter| {
            Population::random(self.population, self.max_messages, &job, rng, meter)
        };
        let mut population = fresh(&mut rng, &search.meter);
        let first = population.first_pattern();
        let (mut history, mut record) = (Vec::new(), f64::INFINITY);
        let (mut since_restart, mut stalled) = (f64::INFINITY, 0);
        while history.len() <= self.generations && search.meter.running() {
            let makespans = population.judge(self.max_messages, |length, decode| {
                let is_running = search.meter.spend(8 * length + job.nodes.len());
                let pattern = &is_running.then(decode)?;
                let makespan = makespan_of(&job, pattern, &mut search.meter);
                let makespan = makespan.filter(|&makespan| makespan > 0.0)?;
                if makespan < record * (1.0 - SOLVER_ERROR) {
                    record = makespan;
                    search.offer_pattern(&pattern.messages, Options::default());
                }
                Some(makespan)
            });
            history.extend(record.is_finite().then_some(record));
            let least = makespans.iter().copied().fold(f64::INFINITY, f64::min);
            (since_restart, stalled) = if least < since_restart * (1.0 - SOLVER_ERROR) {
                (least, 0)
            } else {
                (since_restart, stalled + 1)
            };
            if record.is_infinite() || search.meter.is_cut_short() {
                break;
            } else if stalled >= self.patience || least.is_infinite() {
                (since_restart, population) = (f64::INFINITY, fresh(&mut rng, &search.meter));
            } else if search.meter.has_time_for(4 * population.genes()) {
                population = population.breed(self.rates, &makespans, job.nodes.len(), &mut rng);
            }
        }
        // If no chromosome was judged in time, the first one gets rough sizes. A larger budget would give the same
        // chromosome its best sizes, so more budget is never worse.
        if search.makespan().is_infinite()
            && let Ok(loads) = sizing::proportional(&job, &first.messages)
        {
            search.offer_on_any_budget(sizing::chunks(&first.messages, &loads));
        }
        Ok(Evolution { solution: search.finish(), history })
    }

    fn validate(&self) -> Result<(), InputError> {
        guard::probability("crossover_probability", self.rates.crossover)?;
        guard::probability("mutation_probability", self.rates.mutation)?;
        guard::count("max_messages", self.max_messages, 1..=MAX_SIZED_MESSAGES)?;
        let largest = (MOST_GENES / self.max_messages).min(100_000);
        guard::count("population", self.population, 2..=largest)?;
        guard::count("patience", self.patience, 1..=usize::MAX)
    }
}
