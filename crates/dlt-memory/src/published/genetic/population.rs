use loadplan_core::solver::Meter;
use rand::RngExt;
use rand::rngs::Xoshiro256PlusPlus;

use crate::Pattern;
use crate::model::Job;
use crate::tolerance::SOLVER_ERROR;

#[derive(Clone, Copy)]
struct Gene {
    worker: usize,
    overlap: usize,
}

/// The chances of crossover and of mutation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Rates {
    pub crossover: f64,
    pub mutation: f64,
}

pub(super) struct Population(Vec<Vec<Gene>>);

impl Population {
    /// A population of `size` feasible chromosomes. If the time limit or the cancel flag cuts the work short, the
    /// population is smaller, but never empty.
    pub fn random(
        size: usize,
        max_messages: usize,
        job: &Job,
        rng: &mut Xoshiro256PlusPlus,
        meter: &Meter,
    ) -> Self {
        let (mut clock, mut chromosomes) = (meter.clock_only(), Vec::new());
        for _ in 0..size {
            let genes = feasible(job, max_messages, rng);
            let is_in_time = clock.spend(4 * (genes.len() + job.nodes.len()));
            chromosomes.push(genes);
            if !is_in_time {
                break;
            }
        }
        Self(chromosomes)
    }

    pub fn first_pattern(&self) -> Pattern {
        decode(&self.0[0])
    }

    pub fn genes(&self) -> usize {
        self.0.iter().map(Vec::len).sum()
    }

    /// Each chromosome's makespan, which is infinite for an infeasible one. `makespan_of` is given the chromosome's
    /// length and a function that decodes the chromosome.
    pub fn judge(
        &self,
        max_messages: usize,
        mut makespan_of: impl FnMut(usize, &dyn Fn() -> Pattern) -> Option<f64>,
    ) -> Vec<f64> {
        let mut judge = |genes: &Vec<Gene>| {
            let is_allowed = (1..=max_messages).contains(&genes.len());
            is_allowed.then(|| makespan_of(genes.len(), &|| decode(genes)))?
        };
        self.0.iter().map(|genes| judge(genes).unwrap_or(f64::INFINITY)).collect()
    }

    /// The next generation: the elite, and mutated offspring of parents drawn by roulette. At least
    /// one chromosome must be feasible.
    pub fn breed(
        self,
        rates: Rates,
        makespans: &[f64],
        workers: usize,
        rng: &mut Xoshiro256PlusPlus,
    ) -> Self {
        let offspring = (self.0.len() as f64 * rates.crossover).round() as usize;
        let least = makespans.iter().copied().fold(f64::INFINITY, f64::min);
        let mut next: Vec<_> = ranking(makespans)
            .into_iter()
            .take(self.0.len() - offspring)
            .map(|at| self.0[at].clone())
            .collect();
        let wheel = makespans.iter().scan(0.0, |sum, makespan| {
            *sum += least / makespan;
            Some(*sum)
        });
        let wheel: Vec<f64> = wheel.collect();
        while next.len() < self.0.len() {
            let [(mother_head, mother_tail), (father_head, father_tail)] = [(); 2].map(|()| {
                let ball = rng.random::<f64>() * wheel[wheel.len() - 1];
                let parent =
                    &self.0[wheel.partition_point(|&end| end <= ball).min(wheel.len() - 1)];
                parent.split_at(rng.random_range(0..=parent.len()))
            });
            for mut child in
                [[mother_head, father_tail].concat(), [father_head, mother_tail].concat()]
            {
                for gene in &mut child {
                    if rng.random_bool(rates.mutation) {
                        gene.worker = rng.random_range(0..workers);
                        gene.overlap = (gene.overlap + rng.random_range(0..3)).saturating_sub(1);
                    }
                }
                next.push(child);
            }
        }
        next.truncate(self.0.len());
        Self(next)
    }
}

/// Indices sorted by makespan. Makespans within a solver's error are sorted by index, so that
/// rounding cannot steer the search.
fn ranking(makespans: &[f64]) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..makespans.len()).collect();
    positions.sort_by(|&a, &b| makespans[a].total_cmp(&makespans[b]));
    positions
        .chunk_by_mut(|&a, &b| makespans[b] <= makespans[a] * (1.0 + SOLVER_ERROR))
        .for_each(<[_]>::sort_unstable);
    positions
}

fn decode(genes: &[Gene]) -> Pattern {
    let receivers: Vec<usize> = genes.iter().map(|gene| gene.worker).collect();
    Pattern::decode(&receivers, |position, base| base + genes[position].overlap)
}

/// Random genes with overlap 0 or 1, as few as hold the load.
fn feasible(job: &Job, max_messages: usize, rng: &mut Xoshiro256PlusPlus) -> Vec<Gene> {
    let mut genes = Vec::new();
    let mut is_shared = vec![false; job.nodes.len()];
    let mut room = 0.0;
    let with_most_memory = job.with_most_memory();
    let largest = job.nodes[with_most_memory].memory;
    while !job.fits_in(room) && genes.len() < max_messages {
        let mut gene =
            Gene { worker: rng.random_range(0..job.nodes.len()), overlap: rng.random_range(0..2) };
        // Near the limit on length, only full chunks to the largest memory still reach the load.
        let later = (max_messages - genes.len() - 1) as f64;
        if !job.fits_in(room + (later - 2.0).max(0.0) * largest.min(job.load)) {
            gene = Gene { worker: with_most_memory, overlap: 0 };
        }
        let shares = std::mem::take(&mut is_shared[gene.worker]);
        is_shared[gene.worker] = !shares && gene.overlap > 0;
        room += if shares { 0.0 } else { job.nodes[gene.worker].memory };
        genes.push(gene);
    }
    genes
}
