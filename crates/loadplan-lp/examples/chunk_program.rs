//! Times each engine on programs that size the chunks of a many-round schedule.
//!
//! With a directory as its argument, it also writes the programs there for other solvers.

use loadplan_lp::{Engine, Options, Program};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

const WORKERS: usize = 8;
const SEEDS: u64 = 5;

/// Messages go to random workers, whose buffers hold two chunks at a time.
fn chunk_program(messages: usize, seed: u64) -> Program {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let workers: [[f64; 4]; WORKERS] = std::array::from_fn(|_| {
        [5.0, 1.0, 0.2, 2.0].map(|scale| scale * rng.random_range(0.1..1.0))
    });
    let mut program = Program::minimize();
    let mut variables = || (0..messages).map(|_| program.variable(0.0, 0.0..)).collect::<Vec<_>>();
    let (size, start, finish) = (variables(), variables(), variables());
    let end = program.variable(1.0, 0.0..);
    let mut received: [Vec<usize>; WORKERS] = Default::default();
    let mut load = 0.0;
    for k in 0..messages {
        let receiver = rng.random_range(0..WORKERS);
        let [compute, transfer, startup, memory] = workers[receiver];
        let mut earlier = received[receiver].iter().rev().copied();
        if k + 1 < messages {
            program.at_most([(start[k], 1.0), (size[k], transfer), (start[k + 1], -1.0)], -startup);
        }
        let arrives_and_runs = [(start[k], 1.0), (size[k], transfer + compute), (finish[k], -1.0)];
        program.at_most(arrives_and_runs, -startup);
        if let Some(last) = earlier.next() {
            program.at_most([(finish[last], 1.0), (size[k], compute), (finish[k], -1.0)], 0.0);
            program.at_most([(size[last], 1.0), (size[k], 1.0)], memory);
        } else {
            program.at_most([(size[k], 1.0)], memory);
        }
        if let Some(released) = earlier.next() {
            program.at_most([(finish[released], 1.0), (start[k], -1.0)], 0.0);
        }
        received[receiver].push(k);
        load += 0.4 * memory;
    }
    for &last in received.iter().filter_map(|own| own.last()) {
        program.at_most([(finish[last], 1.0), (end, -1.0)], 0.0);
    }
    program.equal(size.iter().map(|&chunk| (chunk, 1.0)), load);
    program
}

fn main() -> Result<(), Box<dyn Error>> {
    let directory = std::env::args_os().nth(1).map(PathBuf::from);
    println!("messages  engine       ms  distance from the first engine's objective");
    for messages in [3, 5, 7, 10, 20, 50, 200, 1000] {
        let programs: Vec<_> = (0..SEEDS).map(|seed| chunk_program(messages, seed)).collect();
        if let Some(directory) = &directory {
            for (seed, program) in programs.iter().enumerate() {
                let path = directory.join(format!("chunks-{messages}-{seed}.mps"));
                std::fs::write(path, program.to_mps()?)?;
            }
        }
        let mut references = Vec::new();
        for engine in [Engine::Microlp, Engine::Minilp, Engine::Clarabel] {
            // The simplex engines take many seconds there.
            if messages > 200 && engine != Engine::Clarabel {
                continue;
            }
            let options = Options::default().with_engine(engine);
            let (mut seconds, mut distance) = (0.0, 0.0_f64);
            for (seed, program) in programs.iter().enumerate() {
                let mut fastest = f64::INFINITY;
                for _ in 0..1000 / messages {
                    let started = Instant::now();
                    let objective = program.solve_with(&options)?.objective();
                    fastest = fastest.min(started.elapsed().as_secs_f64());
                    if references.len() == seed {
                        references.push(objective);
                    }
                    distance = distance.max((objective / references[seed] - 1.0).abs());
                }
                seconds += fastest / SEEDS as f64;
            }
            println!("{messages:8}  {engine:8} {:8.3}  {distance:.0e}", seconds * 1e3);
        }
    }
    Ok(())
}
