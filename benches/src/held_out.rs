//! The planners beside their strongest peers, on seeds that no method was tuned on. The README quotes these figures.

use loadplan::dvfs::generate::{Generator, Shape};
use loadplan::memory::generate::short_thesis_job;
use loadplan::memory::published::Genetic;
use loadplan::pipeline::{Baseline, Cluster, Gpu, Order, Stage, Step};
use loadplan::{Budget, Solution, dvfs, memory, pipeline};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::timing::{mean, seconds};
use crate::{Outcome, peer};

/// Never tune on these seeds. If it has happened, move on to others.
const FIRST_SEED: u64 = 730_000;

/// Our results on a set of jobs, beside the peer's.
#[derive(Default)]
struct Comparison {
    ratios: Vec<f64>,
    gaps: Vec<f64>,
    times: Vec<f64>,
}

impl Comparison {
    fn add<Plan>(&mut self, job: &str, ours: &Solution<Plan>, time: f64, peer_makespan: f64) {
        let ratio = ours.objective() / peer_makespan;
        eprintln!("  {job}: {ratio:.4} of the peer, gap {:.4}, {time:.2} s", ours.gap());
        self.ratios.push(ratio);
        self.gaps.push(ours.gap());
        self.times.push(time);
    }

    fn print(&self) {
        let largest = |values: &[f64]| values.iter().copied().fold(0.0, f64::max);
        let Self { ratios, gaps, times } = self;
        println!("{} jobs, {:.2} s each", times.len(), mean(times));
        println!("over the peer: {:.4}, and {:.4} at worst", mean(ratios), largest(ratios));
        println!("proven gap: {:.4}, and {:.4} at worst", mean(gaps), largest(gaps));
    }
}

/// The peer is the best of the thesis's five strongest heuristics and its genetic algorithm.
pub(crate) fn many_rounds() -> Outcome<()> {
    let mut comparison = Comparison::default();
    // A job that is too long is drawn again from the next seed, so the seeds lie far apart.
    for seed in (FIRST_SEED..).step_by(100).take(50) {
        let (workers, load) = short_thesis_job(None, seed)?;
        let (best, time) = seconds(|| memory::min_makespan(&workers, load, &Budget::default()));
        let best = best?;
        crate::ensure_close(memory::check(&workers, load, best.plan())?, best.objective())?;
        let evolved = Genetic::default().run(&workers, load, &Budget::default())?;
        let evolved = memory::check(&workers, load, evolved.plan())?;
        let peer = crate::memory::best_heuristic(&workers, load)?.min(evolved);
        comparison.add(&format!("seed {seed}"), &best, time, peer);
    }
    comparison.print();
    Ok(())
}

/// The peer is the better of the best list scheduler and CP-SAT.
pub(crate) fn task_graphs() -> Outcome<()> {
    let mut comparison = Comparison::default();
    for ((shape, ccr), seed) in Shape::all().zip([0.3, 3.0].into_iter().cycle()).zip(FIRST_SEED..) {
        let generator = Generator::new(shape, 100).with_processors(6).with_ccr(ccr);
        let costs = generator.with_heterogeneity(1.0).with_link_ratio(2.0).generate(seed)?;
        let (graph, processors) = (costs.graph(), costs.processors());
        let (best, time) = seconds(|| dvfs::min_makespan(graph, processors, &Budget::default()));
        let best = best?;
        let replayed = dvfs::check_makespan(graph, processors, best.plan().schedule(), 0.0)?;
        crate::ensure_close(replayed, best.objective())?;
        let mut peer = crate::graphs::by_cpsat(graph, processors)?.0;
        for scheduler in dvfs::Scheduler::all() {
            peer = peer.min(scheduler.map(graph, processors)?.makespan());
        }
        comparison.add(&format!("{shape}, CCR {ccr}"), &best, time, peer);
    }
    comparison.print();
    Ok(())
}

/// The peer is CP-SAT. The stages are unequal, and each GPU has the memory that 1F1B needs.
pub(crate) fn training_steps() -> Outcome<()> {
    let (mut comparison, mut over_1f1b) = (Comparison::default(), Vec::new());
    for (gpus, seed) in [4, 4, 4, 8, 8, 8].into_iter().zip(FIRST_SEED..) {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut near = |micros: u32| rng.random_range(micros * 4 / 5..=micros * 6 / 5);
        let times = Vec::from_iter((0..gpus).map(|_| [30_000, 33_000, 22_000].map(&mut near)));
        let (link, microbatches, memory) = (near(2_000), 3 * gpus, 2 * gpus);

        let in_seconds = |micros: u32| f64::from(micros) / 1e6;
        let stages = times.iter().map(|&[forward, input, weight]| {
            Stage::of_forward(in_seconds(forward))
                .with_input_gradient(in_seconds(input))
                .with_weight_gradient(in_seconds(weight))
                .with_memory_after_forward(2.0)
                .with_memory_after_input_gradient(1.0)
        });
        let gpu = Gpu::default().with_memory_limit(memory as f64);
        let cluster =
            Cluster::one_stage_each(vec![gpu; gpus])?.with_link_seconds(in_seconds(link))?;
        let step = Step::new(stages, &cluster, microbatches)?;
        let (best, time) = seconds(|| pipeline::min_makespan(&step, &Budget::default()));
        let best = best?;
        crate::ensure_close(pipeline::check(&step, best.plan())?.makespan(), best.objective())?;

        let problem = serde_json::json!({
            "times": times, "link": link, "microbatches": microbatches, "memory": memory,
        });
        let script = include_str!("../peers/cpsat_pipeline.py");
        let answer = peer::run("ortools", script, "20", &problem.to_string())?;
        let by_gpu = serde_json::from_str::<Vec<Vec<&str>>>(&answer)?
            .into_iter()
            .map(|passes| passes.into_iter().map(str::parse).collect())
            .collect::<Result<Vec<Vec<_>>, _>>()?;
        let peer = pipeline::check(&step, Order::new(by_gpu))?.makespan();
        comparison.add(&format!("{gpus} GPUs, seed {seed}"), &best, time, peer);
        over_1f1b.push(best.objective() / Baseline::OneForwardOneBackward.plan(&step)?.makespan());
    }
    comparison.print();
    println!("over 1F1B: {:.4}", mean(&over_1f1b));
    Ok(())
}
