//! Seeded programs whose outcome is known by construction, or by brute force.

use crate::planted::{Dense, ENGINES, dot, sparse_row, whole, with_known_optimum};
use loadplan_lp::{Engine, Error, Options, Program};
use rand::rngs::Xoshiro256PlusPlus as Rng;
use rand::{RngExt, SeedableRng};
use std::cmp::Ordering::Less;

const INFINITY: f64 = f64::INFINITY;
const SEEDS: u64 = 400;

/// No engine may be wrong. A named engine may give up on 1% of the programs, the automatic on none.
fn every_engine_finds(generate: impl Fn(&mut Rng) -> (Dense, Result<f64, Error>)) {
    for digits in [0, 2, 4, 12] {
        for engine in ENGINES {
            let mut failures = Vec::new();
            // The later seeds give programs that look well scaled column by column, and are not.
            for seed in (0..SEEDS).chain([1404, 2102, 2959, 3079]) {
                let mut rng = Rng::seed_from_u64(seed);
                let (dense, expected) = generate(&mut rng);
                let program = dense.in_units(&mut rng, digits);
                let found = program.solve_with(&Options::default().with_engine(engine));
                let case = format!("{engine}, seed {seed}, {digits} digits");
                match (found.map(|optimum| optimum.objective()), expected) {
                    (Err(error @ Error::Numerical { .. }), _) => {
                        failures.push(format!("{case}: {error}"));
                    }
                    (Ok(found), Ok(expected)) => {
                        let near = (found - expected).abs() <= 1e-6 * dense.size();
                        assert!(near, "{case}: {found}, not {expected}");
                    }
                    (found, expected) => assert_eq!(found, expected, "{case}"),
                }
            }
            let allowed = if engine == Engine::Automatic { 0 } else { SEEDS as usize / 100 };
            assert!(failures.len() <= allowed, "{failures:#?}");
        }
    }
}

#[test]
fn optima_in_any_units() {
    every_engine_finds(|rng| {
        let (dense, optimum) = with_known_optimum(rng);
        (dense, Ok(optimum))
    });
}

#[test]
fn infeasible_programs_in_any_units() {
    every_engine_finds(|rng| {
        let (mut dense, optimum) = with_known_optimum(rng);
        dense.rows.push((dense.costs.clone(), Less, optimum - 1.0));
        if rng.random_bool(0.3) {
            // A direction of endless descent must not pass for unboundedness.
            dense.costs.push(-1.0);
            dense.bounds.push((0.0, INFINITY));
        }
        (dense, Err(Error::Infeasible))
    });
}

#[test]
fn unbounded_programs_in_any_units() {
    every_engine_finds(|rng| {
        let (mut dense, _) = with_known_optimum(rng);
        // Two new variables that cancel in every row, and gain when both grow.
        for (row, ..) in &mut dense.rows {
            let entry = whole(rng, -2, 2);
            row.extend([entry, -entry]);
        }
        dense.costs.extend([2.0, -3.0]);
        dense.bounds.extend([(0.0, INFINITY); 2]);
        (dense, Err(Error::Unbounded))
    });
}

#[test]
fn integers_match_brute_force() {
    let mut feasible = 0;
    for seed in 0..SEEDS {
        let rng = &mut Rng::seed_from_u64(seed);
        let width = rng.random_range(1..=5);
        let costs = sparse_row(rng, width);
        let rows: Vec<_> = (0..3).map(|_| (sparse_row(rng, width), whole(rng, -9, 9))).collect();
        let meets_rows = |point: &[f64]| rows.iter().all(|(row, limit)| dot(row, point) <= *limit);
        let points = (0..4_u32.pow(width as u32)).map(|code| {
            (0..width).map(|place| f64::from(code >> (2 * place) & 3) - 1.0).collect::<Vec<_>>()
        });
        let objectives = points.filter(|point| meets_rows(point)).map(|point| dot(&costs, &point));
        let best = objectives.reduce(f64::max);

        // The objective passes through a real variable, in a unit of its own.
        let unit = 2_f64.powi(rng.random_range(-40..40));
        let mut program = Program::maximize();
        let variables: Vec<_> = costs.iter().map(|_| program.integer(0.0, -1.5..3.0)).collect();
        let gain = program.variable(unit, ..);
        program.equal(variables.iter().copied().zip(costs.clone()).chain([(gain, -unit)]), 0.0);
        for (row, limit) in &rows {
            program.at_most(variables.iter().zip(row).map(|(&x, a)| (x, a * unit)), limit * unit);
        }
        let Some(best) = best else {
            assert_eq!(program.solve(), Err(Error::Infeasible), "seed {seed}");
            continue;
        };
        feasible += 1;
        let optimum = program.solve().unwrap();
        let point = &optimum.values()[..width];
        assert!(point.iter().all(|value| value.fract() == 0.0) && meets_rows(point), "seed {seed}");
        assert_eq!(dot(&costs, point), best, "seed {seed}");
        assert!((optimum.objective() - best).abs() < 1e-6 && optimum.is_proven(), "seed {seed}");
    }
    assert!((SEEDS / 4..SEEDS).contains(&feasible));
}

#[test]
fn a_node_limit_returns_the_best_so_far_and_a_bound() {
    let rng = &mut Rng::seed_from_u64(1);
    let weights: Vec<_> = (0..16).map(|_| whole(rng, 1000, 2000)).collect();
    let mut program = Program::maximize();
    let taken: Vec<_> = weights.iter().map(|w| program.integer(w + 100.0, 0.0..=1.0)).collect();
    program.at_most(taken.into_iter().zip(weights.clone()), 11_111.0);
    let subsets = (0..1_u32 << 16).filter_map(|set| {
        let weight: f64 = (0..16).filter(|item| set >> item & 1 == 1).map(|i| weights[i]).sum();
        (weight <= 11_111.0).then(|| weight + 100.0 * f64::from(set.count_ones()))
    });
    let best = subsets.fold(0.0, f64::max);

    let within = |nodes| program.solve_with(&Options::default().with_node_limit(nodes));
    let early = within(40).unwrap();
    assert!(!early.is_proven());
    assert!(early.objective() <= best && (best..1.1 * best).contains(&early.bound()), "{early:?}");
    assert_eq!(within(40), Ok(early));
    assert_eq!(within(0), Err(Error::NodeLimit));
    let full = program.solve().unwrap();
    assert_eq!((full.objective(), full.bound(), full.is_proven()), (best, best, true));
}
