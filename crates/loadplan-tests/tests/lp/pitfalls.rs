//! Small programs on which engines go wrong, and input that must be refused.

use loadplan_lp::{Engine, Error, Optimum, Options, Program};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const ENGINES: [Engine; 4] = [Engine::Automatic, Engine::Minilp, Engine::Microlp, Engine::Clarabel];

fn solve(program: &Program, engine: Engine) -> Result<Optimum, Error> {
    program.solve_with(&Options::default().with_engine(engine))
}

#[track_caller]
fn assert_optimum(program: &Program, objective: f64, values: &[f64]) {
    for engine in ENGINES {
        let optimum = solve(program, engine).unwrap();
        let near = |found: f64, exact: f64| {
            (found - exact).abs() <= 1e-7 * if exact == 0.0 { 1.0 } else { exact.abs() }
        };
        assert!(near(optimum.objective(), objective), "{optimum:?}");
        assert_eq!(optimum.values().len(), values.len());
        assert!(optimum.values().iter().zip(values).all(|(&a, &b)| near(a, b)), "{optimum:?}");
        assert!(engine == Engine::Automatic || optimum.engine() == engine);
    }
}

#[test]
fn terms_of_one_variable_add_up() {
    let mut program = Program::maximize();
    let (x, y) = (program.variable(1.0, 0.0..), program.variable(0.0, 0.0..));
    program.at_most([(x, 1.0), (y, 1.0), (x, 2.0)], 6.0);
    assert_optimum(&program, 2.0, &[2.0, 0.0]);
}

#[test]
fn a_tiny_row_is_not_swallowed() {
    let mut program = Program::minimize();
    let (x, y) = (program.variable(1.0, 0.0..), program.variable(2.0, 0.0..));
    program.equal([(x, 1e-12), (y, 1e-12)], 3e-12);
    assert_optimum(&program, 3.0, &[3.0, 0.0]);
}

#[test]
fn a_chain_of_factors_is_followed() {
    for (factor, length) in [(500.0, 8), (0.002, 8), (3.0, 60)] {
        for lower in [0.0, f64::NEG_INFINITY] {
            let mut program = Program::minimize();
            let x: Vec<_> =
                (0..=length).map(|i| program.variable(f64::from(i == length), lower..)).collect();
            program.equal([(x[0], 1.0)], 1.0);
            for pair in x.windows(2) {
                program.equal([(pair[1], 1.0), (pair[0], -factor)], 0.0);
            }
            let powers: Vec<_> = (0..=length).map(|i| f64::powi(factor, i)).collect();
            assert_optimum(&program, f64::powi(factor, length), &powers);
        }
    }
}

#[test]
fn a_huge_bound_or_penalty_does_not_hide_the_rest() {
    for (bound, penalty) in [(1e30, 5.0), (10.0, 1e9)] {
        let mut program = Program::minimize();
        let [x, y, z] = [1.0, 2.0, penalty].map(|cost| program.variable(cost, 0.0..=bound));
        program.at_least([(x, 1.0), (y, 1.0), (z, 1.0)], 3.0);
        program.at_most([(x, 1.0)], 1.0);
        assert_optimum(&program, 5.0, &[1.0, 2.0, 0.0]);
    }
}

#[test]
fn a_tiny_demand_does_not_hide_the_capacity() {
    let mut program = Program::maximize();
    let (x, y) = (program.variable(2.0, 0.0..), program.variable(1.0, 1e-15..));
    program.at_most([(x, 1.0), (y, 1.0)], 1.0);
    for engine in ENGINES {
        assert!((solve(&program, engine).unwrap().objective() - 2.0).abs() < 1e-7, "{engine}");
    }
}

#[test]
fn a_huge_switch_does_not_hide_a_small_demand() {
    let mut program = Program::minimize();
    let (rented, bought) = (program.variable(1.0, 0.0..), program.variable(10.0, 0.0..));
    let open = program.integer(1.0, 0.0..=1.0);
    program.at_most([(rented, 1.0), (open, -1e7)], 0.0);
    program.at_least([(rented, 1.0), (bought, 1.0)], 0.25);
    assert_eq!(program.solve().unwrap().values(), [0.25, 0.0, 1.0]);
}

#[test]
fn rounding_far_from_the_origin_is_no_solution() {
    // The rows are parallel but for their last digit, and meet only near 1e16.
    let mut program = Program::minimize();
    let (x, y) = (program.variable(1.0, ..), program.variable(0.0, ..));
    program.equal([(x, 1.0), (y, -1.0)], 1.0);
    program.at_most([(x, 1.0), (y, -1.0 - 2.0 * f64::EPSILON)], 0.0);
    for engine in ENGINES {
        let found = solve(&program, engine);
        assert!(matches!(found, Err(Error::Infeasible | Error::Numerical { .. })), "{found:?}");
    }
}

#[test]
fn a_value_that_one_row_holds_at_0_cannot_meet_another() {
    let mut program = Program::maximize();
    let (x, y) = (program.variable(0.0, 0.0..=1.3e41), program.variable(6e22, 0.0..));
    program.at_most([(x, 8e-40), (y, 1.0)], 0.0);
    program.at_least([(x, 1.4e36), (y, -2e-23)], 1.0);
    for engine in ENGINES {
        assert_eq!(solve(&program, engine), Err(Error::Infeasible));
    }
}

#[test]
fn empty_programs_and_rows() {
    let mut program = Program::minimize();
    program.at_most([], 0.0);
    assert_optimum(&program, 0.0, &[]);
    let x = program.variable(1.0, 0.0..);
    assert_optimum(&program, 0.0, &[0.0]);
    program.at_least([(x, 1.0), (x, -1.0)], 1e-300);
    assert_eq!(program.solve(), Err(Error::Infeasible));
}

#[test]
fn an_optimum_beyond_f64_is_a_numerical_failure() {
    let mut program = Program::minimize();
    let x = program.variable(1.0, 0.0..);
    program.at_least([(x, 1e-200)], 1e200);
    for engine in ENGINES {
        assert!(matches!(solve(&program, engine), Err(Error::Numerical { .. })), "{engine}");
    }
}

#[test]
fn integers_need_microlp_and_can_be_unbounded() {
    let mut program = Program::maximize();
    let (x, y) = (program.integer(1.0, 0.0..), program.integer(0.0, 0.0..));
    program.equal([(x, 2.0), (y, -3.0)], 1.0);
    assert_eq!(program.solve(), Err(Error::Unbounded));
    assert!(matches!(solve(&program, Engine::Minilp), Err(Error::IntegersUnsupported { .. })));
    assert_eq!(
        solve(&program, Engine::Clarabel).unwrap_err().to_string(),
        "Clarabel has no integer variables; choose microlp or the automatic engine"
    );
}

#[test]
fn time_limits_at_both_extremes() {
    let mut program = Program::minimize();
    program.variable(1.0, 1.0..);
    for engine in ENGINES {
        let options = |limit| Options::default().with_engine(engine).with_time_limit(limit);
        assert_eq!(program.solve_with(&options(Duration::ZERO)), Err(Error::TimeLimit));
        assert_eq!(program.solve_with(&options(Duration::MAX)), solve(&program, engine));
    }
}

#[test]
fn the_result_says_when_another_engine_stood_in() {
    let mut program = Program::maximize();
    let amounts: Vec<_> = (0..300).map(|_| program.variable(1.0, 0.0..)).collect();
    for pair in amounts.windows(2) {
        program.at_most([(pair[0], 1.0), (pair[1], 1.0)], 2.0);
    }
    let named = Options::default().with_engine(Engine::Minilp);
    let optimum = program.solve_with(&named).unwrap();
    assert_eq!((optimum.engine(), optimum.replaced_engine()), (Engine::Minilp, None));
    // minilp could not be stopped in time.
    let optimum = program.solve_with(&named.with_time_limit(Duration::from_secs(3_600))).unwrap();
    assert_eq!(optimum.engine(), Engine::Microlp);
    assert_eq!(optimum.replaced_engine(), Some(Engine::Minilp));
    assert!((optimum.objective() - 300.0).abs() < 1e-6);
}

#[test]
fn a_factorization_that_fits_neither_time_nor_memory_is_not_started() {
    // Links between far-apart variables fill the factors.
    const SIZE: usize = 100_000;
    let mut program = Program::maximize();
    let amounts: Vec<_> = (0..SIZE).map(|_| program.variable(1.0, 0.0..=1.0)).collect();
    for row in 0..SIZE {
        let terms =
            [1, 7, 331, 7_919, 30_011].map(|stride| (amounts[(row + 1) * stride % SIZE], 1.0));
        program.at_most(terms, 2.0);
    }
    let options = Options::default().with_engine(Engine::Clarabel);
    let hurried = options.with_time_limit(Duration::from_secs(60));
    assert_eq!(program.solve_with(&hurried), Err(Error::TimeLimit));
}

#[test]
fn a_cancel_flag_stops_every_engine_only_once_it_is_raised() {
    let mut program = Program::minimize();
    program.variable(1.0, 1.0..);
    for engine in ENGINES {
        let flag = |raised| Arc::new(AtomicBool::new(raised));
        let options =
            |raised| Options::default().with_engine(engine).with_cancel_flag(flag(raised));
        assert_eq!(program.solve_with(&options(true)), Err(Error::Cancelled));
        assert_eq!(program.solve_with(&options(false)), solve(&program, engine));
    }
}

#[test]
fn a_cancel_flag_ends_a_search_that_would_never_end() {
    // No choice fills the row, which branching learns only by trying them all.
    let mut program = Program::minimize();
    let picks: Vec<_> = (0..60).map(|_| (program.integer(0.0, 0.0..=1.0), 1.0)).collect();
    let slack = program.variable(1.0, 0.0..);
    program.equal(picks.into_iter().chain([(slack, 1.0)]), 30.5);
    let flag = Arc::new(AtomicBool::new(false));
    let options = Options::default().with_node_limit(u64::MAX).with_cancel_flag(flag.clone());
    let search = std::thread::spawn(move || program.solve_with(&options));
    std::thread::sleep(Duration::from_millis(250));
    flag.store(true, Ordering::Relaxed);
    match search.join().unwrap() {
        Ok(best) => assert!(!best.is_proven() && best.objective() >= 0.5 - 1e-9, "{best:?}"),
        Err(error) => assert_eq!(error, Error::Cancelled),
    }
}

#[test]
fn bad_input_is_named() {
    let mut other = Program::minimize();
    let [x, foreign] = [(); 2].map(|()| other.variable(0.0, ..));
    let refusal = |spoil: &dyn Fn(&mut Program)| {
        let mut program = Program::minimize();
        program.variable(1.0, 0.0..);
        spoil(&mut program);
        let error = program.solve().unwrap_err();
        assert!(matches!(error, Error::Input(_)));
        assert_eq!((program.to_lp(), program.to_mps()), (Err(error.clone()), Err(error.clone())));
        error.to_string()
    };
    assert_eq!(
        refusal(&|p| _ = p.variable(f64::NAN, ..)),
        "variable 1: `cost` is NaN; give a finite number"
    );
    for (lower, upper) in [(2.0, 1.0), (f64::NAN, 1.0), (f64::INFINITY, f64::INFINITY)] {
        assert_eq!(
            refusal(&|p| _ = p.variable(0.0, lower..=upper)),
            format!(
                "variable 1: `bounds` is {lower} to {upper}; give a range that holds a finite number"
            )
        );
    }
    assert_eq!(
        refusal(&|p| _ = p.integer(0.0, 0.2..=0.8)),
        "variable 1: `bounds` is 0.2 to 0.8; give a range that holds a whole number"
    );
    assert_eq!(
        refusal(&|p| p.at_most([(x, f64::INFINITY)], 1.0)),
        "row 0: `coefficient` is inf; give a finite number for variable 0"
    );
    assert_eq!(
        refusal(&|p| p.equal([(x, 1.0)], f64::NAN)),
        "row 0: `limit` is NaN; give a finite number"
    );
    assert_eq!(
        refusal(&|p| p.at_least([(foreign, 0.0)], 1.0)),
        "row 0: `variable` is 1; use a variable of this program"
    );
}

#[test]
fn scaling_does_not_hide_a_demand() {
    for tiny in [1e-12, 1e-30, 1e-45, 1e-57] {
        let mut program = Program::minimize();
        let (x, y) = (program.variable(tiny, 0.0..), program.variable(0.0, 0.0..));
        let [first, second] = [0, 1].map(|_| program.variable(0.25, ..));
        program.equal([(x, 1.0), (y, 1.0)], 2.0);
        program.at_least([(first, 1.0), (x, -1.0)], 0.0);
        program.at_least([(second, 1.0), (y, -1.0)], 0.0);
        program.equal([(x, tiny), (y, -tiny), (first, 0.25)], 5.9e-13);
        let optimum = program.solve().unwrap();
        assert!((optimum.value(x) + optimum.value(y) - 2.0).abs() < 1e-6, "{optimum:?}");
    }
}
