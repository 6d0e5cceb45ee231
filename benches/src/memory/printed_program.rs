//! Program (3.13)–(3.21) of Berlińska 2011 with every row but (3.17), scaled as any solver needs.

use loadplan::lp::{Program, Variable};
use loadplan::memory::{Pattern, Worker};

/// The program, and the unit of time in which its objective is the makespan.
pub fn build(workers: &[Worker], load: f64, pattern: &Pattern) -> (Program, f64) {
    let (receivers, fronts, count) = (pattern.receivers(), pattern.fronts(), pattern.len());
    let load_unit = load / count.max(1) as f64;
    let duration = |&receiver: &usize| {
        let machine = workers[receiver].machine();
        machine.startup() + (machine.transfer_rate() + machine.compute_rate()) * load_unit
    };
    let time_unit = receivers.iter().map(duration).sum::<f64>() / count.max(1) as f64;

    let mut program = Program::minimize();
    let end = program.variable(1.0, 0.0..);
    let [size, sent, done] = [(); 3]
        .map(|()| (0..count).map(|_| program.variable(0.0, 0.0..)).collect::<Vec<Variable>>());
    program.equal(size.iter().map(|&size| (size, 1.0)), count as f64);
    for (index, worker) in workers.iter().enumerate() {
        let machine = worker.machine();
        let startup = machine.startup() / time_unit;
        let [transfer, compute] = [machine.transfer_rate(), machine.compute_rate()]
            .map(|rate| rate * load_unit / time_unit);
        let places: Vec<usize> = (0..count).filter(|&place| receivers[place] == index).collect();
        for (chunk, &at) in places.iter().enumerate() {
            if let Some(&next) = sent.get(at + 1) {
                program.at_most([(sent[at], 1.0), (size[at], transfer), (next, -1.0)], -startup);
            }
            program.at_most(
                [(sent[at], 1.0), (size[at], transfer + compute), (done[at], -1.0)],
                -startup,
            );
            match places.get(chunk + 1) {
                Some(&next) => {
                    program
                        .at_most([(done[at], 1.0), (size[next], compute), (done[next], -1.0)], 0.0);
                }
                None => program.at_most([(done[at], 1.0), (end, -1.0)], 0.0),
            }
            if let Some(&after) = places.get(fronts[at] + 1) {
                program.at_most([(done[at], 1.0), (sent[after], -1.0)], 0.0);
            }
            let held = places[chunk..=fronts[at]].iter().map(|&place| (size[place], 1.0));
            program.at_most(held, worker.memory().unwrap_or(load) / load_unit);
        }
    }
    (program, time_unit)
}
