//! Estimates the time and memory of the steps that an engine cannot interrupt, so that no step is
//! started that would break a limit. The estimates follow from the number of entries in the
//! factors, which a fill-reducing ordering gives without computing them.

use crate::Program;
use crate::limits::{Halt, Limits};
use std::time::{Duration, Instant};

const MOST_BYTES: u64 = 2_000_000_000;
/// A cancel flag is not read during a factorization, so under a flag one factorization may take about a second.
const MOST_OPERATIONS_UNDER_A_FLAG: u64 = 1_000_000_000;
/// Up to this many terms, an ordering takes a small part of a second.
const QUICKLY_ORDERED_TERMS: usize = 100_000;

/// The size of the factors of the matrix that joins a program's rows and variables.
#[derive(Clone, Copy)]
struct Factors {
    entries: f64,
    operations: f64,
}

impl Factors {
    /// An upper estimate: all variables or all rows are eliminated first, and what is left is taken
    /// as dense.
    fn at_most(program: &Program) -> Self {
        let side = program.rows.len().min(program.columns.len()) as f64;
        let terms = program.terms.len() as f64;
        let operations = side * side * side / 6.0 + terms * side / 2.0;
        Self { entries: terms + side * side / 2.0, operations }
    }

    /// The factors for the first `rows` rows of the program, in the ordering that Clarabel uses.
    fn ordered(program: &Program, rows: usize) -> Self {
        let width = program.columns.len();
        let (mut starts, mut indices): (Vec<_>, Vec<_>) =
            ((0..=width).collect(), (0..width).collect());
        for (index, row) in program.rows[..rows].iter().enumerate() {
            indices.extend(program.terms_of(row).iter().map(|term| term.column));
            indices.push(width + index);
            starts.push(indices.len());
        }
        // Clarabel's ordering treats a row or column with over 15·√n entries as dense. Its n includes a row for each
        // bound, and `size` does not, so the threshold is corrected.
        let size = width + rows;
        let dense = 15.0 * ((size + bound_count(program)) as f64 / size as f64).sqrt();
        match amd::order(size, &starts, &indices, &amd::Control { dense, aggressive: true }) {
            Ok((.., info)) => {
                Self { entries: info.lnz as f64, operations: info.n_mult_subs_ldl as f64 }
            }
            Err(_) => Self::at_most(program),
        }
    }
}

fn bound_count(program: &Program) -> usize {
    let ends = program.columns.iter().flat_map(|column| [column.lower, column.upper]);
    ends.filter(|end| end.is_finite()).count()
}

/// Asks `accept` about the size of the program's factors, with cheap estimates first. If `accept` refuses a size, it
/// must refuse every larger size too.
fn judge(
    program: &Program,
    limits: &Limits,
    accept: impl Fn(Factors) -> Result<(), Halt>,
) -> Result<(), Halt> {
    if accept(Factors::at_most(program)).is_ok() {
        return Ok(());
    }
    accept(Factors { entries: program.terms.len() as f64, operations: 0.0 })?;
    // An ordering cannot be interrupted either, so ever longer parts of the program are ordered. The time for each part
    // shows how long the next would take, and a part whose factors are too large ends the check.
    let mut terms = QUICKLY_ORDERED_TERMS;
    loop {
        let rows = program.rows.partition_point(|row| row.span().end <= terms);
        let started = Instant::now();
        accept(Factors::ordered(program, rows))?;
        if rows == program.rows.len() {
            // The engine orders the program again.
            return limits.check_room_for(2 * started.elapsed());
        }
        limits.check_room_for(6 * started.elapsed())?;
        terms *= 2;
    }
}

fn at_most(needed: f64, limit: u64, unit: &'static str) -> Result<(), Halt> {
    let needed = needed as u64;
    if needed <= limit { Ok(()) } else { Err(Halt::TooLarge { needed, limit, unit }) }
}

fn cancellable(operations: f64, limit: u64, limits: &Limits) -> Result<(), Halt> {
    let unit = "multiply-adds in a step that the cancel flag cannot stop";
    if limits.can_be_cancelled() { at_most(operations, limit, unit) } else { Ok(()) }
}

fn nanoseconds(count: f64) -> Duration {
    Duration::from_nanos(count as u64)
}

/// Refuses a program above the caller's limit on a factorization, whichever engine is to solve it.
pub(crate) fn admit_program(program: &Program, limits: &Limits) -> Result<(), Halt> {
    judge(program, limits, |factors| {
        at_most(factors.operations, limits.operations, "multiply-adds for one factorization")
    })
}

/// Refuses an interior-point run whose factors do not fit, or that cannot end in time.
pub(crate) fn admit_factorization(program: &Program, limits: &Limits) -> Result<(), Halt> {
    let terms = program.terms.len() as f64;
    let lines = (program.rows.len() + program.columns.len() + bound_count(program)) as f64;
    judge(program, limits, |Factors { entries, operations }| {
        // This time is less than a fast machine needs for the setup and about ten iterations. It is
        // also enough for a slow machine to end the first iteration.
        let least = 8.0 * operations + 100.0 * entries + 400.0 * terms + 2_000.0 * lines;
        limits.check_room_for(nanoseconds(least))?;
        at_most(16.0 * entries + 200.0 * terms + 500.0 * lines, MOST_BYTES, "bytes of memory")?;
        cancellable(operations, MOST_OPERATIONS_UNDER_A_FLAG, limits)
    })
}

/// microlp reads the clock once in 1,000 pivots, so that many pivots must take only a small part of the time left.
pub(crate) fn admit_simplex(program: &Program, limits: &Limits) -> Result<(), Halt> {
    let lines = (program.rows.len() + program.columns.len()) as f64;
    let terms = program.terms.len() as f64;
    at_most(200.0 * terms + 500.0 * lines, MOST_BYTES, "bytes of memory")?;
    if !limits.can_interrupt() {
        return Ok(());
    }
    let pivots = (4 * program.rows.len()).min(1_000) as f64;
    judge(program, limits, |Factors { entries, operations }| {
        let step = pivots * (2.0 * terms + 10.0 * lines + entries) + 2.0 * operations;
        limits.check_room_for(nanoseconds(4.0 * step))?;
        cancellable(step, MOST_OPERATIONS_UNDER_A_FLAG / 2, limits)
    })
}

/// minilp cannot be stopped at all, so under a limit it gets only programs that it solves at once.
pub(crate) fn admit_minilp(program: &Program, limits: &Limits) -> Result<(), Halt> {
    let is_small =
        program.rows.len() <= 200 && program.terms.len() + program.columns.len() <= 10_000;
    if limits.can_interrupt() && !is_small {
        return Err(Halt::TimeLimit);
    }
    admit_simplex(program, limits)
}
