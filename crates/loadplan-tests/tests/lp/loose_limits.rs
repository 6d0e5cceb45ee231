//! Limits that do not bind, and switches with large coefficients, never change an answer.

use crate::planted::{Dense, ENGINES, dot, sparse_row, whole, with_known_optimum};
use loadplan_lp::{Engine, Error, Optimum, Options, Program};
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use std::cmp::Ordering::{Equal, Greater, Less};

const SEEDS: u64 = 150;
const LOOSE: [f64; 8] = [1e6, 1e8, 1e9, 1e10, 1e12, 1e15, 1e20, 1e30];

/// `size` is what the objective's error is relative to.
#[track_caller]
fn assert_proven(found: Result<Optimum, Error>, best: f64, size: f64, case: &str) -> Optimum {
    let optimum = found.unwrap_or_else(|error| panic!("{case}: {error}"));
    assert!(optimum.is_proven() && optimum.bound() == optimum.objective(), "{case}");
    assert!((optimum.objective() - best).abs() <= 1e-7 * size, "{case}: not {best}: {optimum:?}");
    let gap = (optimum.certified_bound() - best).abs();
    let share = if optimum.engine() == Engine::Clarabel { 1e-7 } else { 1e-10 };
    assert!(gap <= share * size, "{case}: a loose bound on {best}: {optimum:?}");
    optimum
}

fn solve(program: &Program, engine: Engine) -> Result<Optimum, Error> {
    program.solve_with(&Options::default().with_engine(engine))
}

#[test]
fn product_mixes_with_loose_bounds() {
    for (most, engine) in LOOSE.into_iter().flat_map(|most| ENGINES.map(|engine| (most, engine))) {
        let case = format!("{engine}, {most:e}");
        let mut program = Program::maximize();
        let [x, y] = [1.0, 4.0].map(|gain| program.variable(gain, 0.0..=most));
        program.at_most([(x, 2.0), (y, 5.0)], 14.0);
        let optimum = assert_proven(solve(&program, engine), 11.2, 11.2, &case);
        assert!(optimum.certified_bound() >= 11.2 && optimum.replaced_engine().is_none());

        let mut program = Program::maximize();
        let [x, y, z] = [3.0, 6.0, 3.0].map(|gain| program.variable(gain, 0.0..=most));
        program.at_most([(x, 2.0), (y, 5.0), (z, 4.0)], 5.0);
        program.at_most([(x, 4.0), (y, 3.0), (z, 2.0)], 2.0);
        let optimum = assert_proven(solve(&program, engine), 4.0, 4.0, &case);
        assert!(optimum.certified_bound() >= 4.0 && optimum.replaced_engine().is_none());
    }
}

/// `loosen` adds limits of about the given size, which the planted optimum is far from.
fn loose_limits_change_nothing(loosen: impl Fn(&mut Dense, &mut Rng, f64)) {
    for seed in 0..SEEDS {
        for limit in LOOSE {
            let rng = &mut Rng::seed_from_u64(seed);
            let (mut dense, best) = with_known_optimum(rng);
            loosen(&mut dense, rng, limit);
            let program = dense.in_units(rng, if seed % 3 == 0 { 4 } else { 0 });
            for engine in ENGINES {
                let case = format!("{engine}, seed {seed}, {limit:e}");
                let optimum = assert_proven(solve(&program, engine), best, dense.size(), &case);
                assert!(optimum.certified_bound() <= best, "{case}: not {best}: {optimum:?}");
            }
        }
    }
}

fn close_bounds(dense: &mut Dense, mut limit: impl FnMut() -> f64) {
    for (lower, upper) in &mut dense.bounds {
        (*lower, *upper) = (lower.max(-limit()), upper.min(limit()));
    }
}

fn add_rows(dense: &mut Dense, rng: &mut Rng, limit: f64) {
    for _ in 0..rng.random_range(1..=dense.rows.len() + 3) {
        let (relation, sign) = if rng.random() { (Less, 1.0) } else { (Greater, -1.0) };
        let row = sparse_row(rng, dense.costs.len());
        dense.rows.push((row, relation, sign * limit * whole(rng, 1, 9)));
    }
}

#[test]
fn loose_bounds() {
    loose_limits_change_nothing(|dense, _, limit| close_bounds(dense, || limit));
}

#[test]
fn loose_rows() {
    loose_limits_change_nothing(add_rows);
}

#[test]
fn loose_limits_of_many_sizes() {
    loose_limits_change_nothing(|dense, rng, limit| {
        add_rows(dense, rng, limit);
        close_bounds(dense, || LOOSE[rng.random_range(0..LOOSE.len())]);
    });
}

#[test]
fn loose_rows_with_a_slack_variable() {
    loose_limits_change_nothing(|dense, rng, limit| {
        let mut row = sparse_row(rng, dense.costs.len());
        row.push(1.0);
        dense.costs.push(0.0);
        dense.bounds.push((0.0, f64::INFINITY));
        dense.rows.push((row, Equal, limit));
    });
}

#[test]
fn a_distant_limit_that_binds_is_kept() {
    for (most, engine) in LOOSE.into_iter().flat_map(|most| ENGINES.map(|engine| (most, engine))) {
        let mut program = Program::maximize();
        let (x, y) = (program.variable(1.0, 0.0..=most), program.variable(1.0, 0.0..=3.0));
        program.at_least([(x, 1.0), (y, -1.0)], 1.0);
        assert_proven(solve(&program, engine), most + 3.0, most, &format!("{engine}, {most:e}"));
    }
}

#[test]
fn loose_limits_do_not_hide_a_contradiction() {
    for seed in 0..SEEDS {
        let rng = &mut Rng::seed_from_u64(seed);
        let limit = LOOSE[seed as usize % LOOSE.len()];
        let (mut dense, best) = with_known_optimum(rng);
        dense.rows.push((dense.costs.clone(), Less, best - 1.0));
        add_rows(&mut dense, rng, limit);
        close_bounds(&mut dense, || limit);
        let program = dense.in_units(rng, 0);
        for engine in ENGINES {
            assert_eq!(solve(&program, engine), Err(Error::Infeasible), "{engine}, seed {seed}");
        }
    }
}

#[test]
fn three_products_behind_large_switches() {
    for large in LOOSE {
        let mut program = Program::maximize();
        let amounts = [6.0, 6.0, 7.0].map(|gain| program.variable(gain, 0.0..));
        let switches = [-4.0, -19.0, -4.0].map(|gain| program.integer(gain, 0.0..=1.0));
        program.at_most(amounts.into_iter().zip([1.0, 1.0, 5.0]), 10.0);
        for (amount, switch) in amounts.into_iter().zip(switches) {
            program.at_most([(amount, 1.0), (switch, -large)], 0.0);
        }
        let optimum = assert_proven(program.solve(), 56.0, 56.0, &format!("{large:e}"));
        assert_eq!(optimum.values(), [10.0, 0.0, 0.0, 1.0, 0.0, 0.0]);
    }
}

#[test]
fn the_cheapest_sites_behind_large_switches() {
    for (seed, large) in (0..SEEDS).flat_map(|seed| LOOSE.map(|large| (seed, large))) {
        let rng = &mut Rng::seed_from_u64(seed);
        let (sites, clients) = (rng.random_range(2..=5), rng.random_range(1..=5));
        let mut draw = |count, most| (0..count).map(|_| whole(rng, 1, most)).collect::<Vec<_>>();
        let (rents, demands) = (draw(sites, 40), draw(clients, 9));
        let fares: Vec<_> = (0..clients).map(|_| draw(sites, 9)).collect();
        let cost_of = |set: u32| {
            let open = || (0..sites).filter(move |site| set >> site & 1 == 1);
            let least = |fares: &Vec<f64>| open().map(|site| fares[site]).fold(9.0, f64::min);
            let fares: Vec<_> = fares.iter().map(least).collect();
            dot(&fares, &demands) + open().map(|site| rents[site]).sum::<f64>()
        };
        let best = (1..1 << sites).map(cost_of).fold(f64::INFINITY, f64::min);

        let mut program = Program::minimize();
        let mut served = vec![vec![]; sites];
        for (fares, &demand) in fares.iter().zip(&demands) {
            let flows: Vec<_> = fares.iter().map(|&f| (program.variable(f, 0.0..), 1.0)).collect();
            served.iter_mut().zip(&flows).for_each(|(served, &flow)| served.push(flow));
            program.at_least(flows, demand);
        }
        for (flows, &rent) in served.into_iter().zip(&rents) {
            let open = program.integer(rent, 0.0..=1.0);
            program.at_most(flows.into_iter().chain([(open, -large)]), 0.0);
        }
        let case = format!("seed {seed}, {large:e}");
        assert!(assert_proven(program.solve(), best, best, &case).certified_bound() <= best);
    }
}

#[test]
fn an_order_of_jobs_chosen_by_large_switches() {
    // From 1e15 on, a limit such as `large - length` no longer holds the length exactly.
    for (seed, large) in (0..SEEDS / 3).flat_map(|seed| [1e6, 1e9, 1e12].map(|l| (seed, l))) {
        let rng = &mut Rng::seed_from_u64(seed);
        let mut lengths: Vec<_> = (0..rng.random_range(2..=4)).map(|_| whole(rng, 1, 9)).collect();
        let mut program = Program::minimize();
        let ends: Vec<_> = lengths.iter().map(|&length| program.variable(1.0, length..)).collect();
        for (a, b) in (0..ends.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
            let a_first = program.integer(0.0, 0.0..=1.0);
            program.at_least([(ends[a], 1.0), (ends[b], -1.0), (a_first, large)], lengths[a]);
            let terms = [(ends[b], 1.0), (ends[a], -1.0), (a_first, -large)];
            program.at_least(terms, lengths[b] - large);
        }
        // The shortest job goes first.
        lengths.sort_by(|a, b| b.total_cmp(a));
        let best = lengths.iter().zip(1..).map(|(length, jobs)| length * f64::from(jobs)).sum();
        let case = format!("seed {seed}, {large:e}");
        assert!(assert_proven(program.solve(), best, best, &case).certified_bound() <= best);
    }
}

#[test]
fn integers_with_loose_limits() {
    for (seed, most) in (0..SEEDS).flat_map(|seed| LOOSE.map(|most| (seed, most))) {
        let rng = &mut Rng::seed_from_u64(seed);
        let items: Vec<_> = (0..4).map(|_| (whole(rng, 1, 20), whole(rng, 2, 9))).collect();
        let room = rng.random_range(5..40);
        let mut best = vec![0.0_f64; room + 1];
        for &(gain, weight) in &items {
            for used in weight as usize..=room {
                best[used] = best[used].max(best[used - weight as usize] + gain);
            }
        }
        let mut program = Program::maximize();
        let counts: Vec<_> = items.iter().map(|item| program.integer(item.0, 0.0..=most)).collect();
        program.at_most(counts.iter().zip(&items).map(|(&x, item)| (x, item.1)), room as f64);
        program.at_most(counts.iter().map(|&count| (count, whole(rng, -9, 9))), most);
        let (best, case) = (best[room], format!("seed {seed}, {most:e}"));
        assert!(assert_proven(program.solve(), best, best, &case).certified_bound() >= best);
    }
}
