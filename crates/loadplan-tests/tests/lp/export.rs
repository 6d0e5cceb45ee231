//! HiGHS reads both texts and finds the optimum asserted here.

use loadplan_lp::Program;

fn every_feature() -> Program {
    let mut program = Program::maximize();
    let a = program.variable(1.5, 0.0..);
    let b = program.integer(2.0, -1.0..);
    let c = program.variable(-1.0, ..);
    let d = program.variable(1.0, ..=-2.0);
    program.variable(0.0, 1.0..=1e16);
    let e = program.integer(1.0, 0.0..2.0);
    program.at_most([(b, 1.0), (a, 2.0), (b, 1.0)], 7.0);
    program.at_least([(c, 1e-5), (d, -1e-5)], -1e-5);
    program.equal([(e, 1.0)], 1.0);
    program.at_most([], 0.0);
    program
}

#[test]
fn the_program_has_the_optimum_worked_out_by_hand() {
    // a = 0.5, b = 3, c = d - 1 and e = 1.
    assert!((every_feature().solve().unwrap().objective() - 8.75).abs() < 1e-9);
}

#[test]
fn lp_text() {
    assert_eq!(every_feature().to_lp().unwrap(), include_str!("export/every_feature.lp"));
}

#[test]
fn mps_text() {
    assert_eq!(every_feature().to_mps().unwrap(), include_str!("export/every_feature.mps"));
}
