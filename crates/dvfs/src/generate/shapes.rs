//! The shapes of graph, and the edges of those that need no random draw. Parents always come before their children.

use std::collections::HashMap;
use std::fmt::{self, Display};

use super::layers::even_parts;

/// The shape of the graphs that a [`Generator`](super::Generator) makes.
///
/// The first four have exactly the number of tasks that is asked for. The others exist only in certain sizes, and take
/// the largest size that is not above that number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Shape {
    /// Random layers. Each task below the first layer has at least one parent in the layer above it.
    Layered,
    /// A balanced tree whose edges lead to the root, as in a reduction.
    InTree,
    /// A balanced tree whose edges lead away from the root.
    OutTree,
    /// Stages of parallel tasks, with a single task before, between and after them. It needs at least 3 tasks.
    ForkJoin,
    /// A fast Fourier transform of m points: a tree of 2m − 1 recursive calls, and then m·log₂ m butterflies. The tasks of
    /// one level have equal work, and the edges into one level equal data.
    Fft,
    /// Cholesky factorization of t × t tiles, with t(t + 1)(t + 2)/6 tasks. The tasks have the types POTRF, TRSM, SYRK
    /// and GEMM, whose work is as 1 : 3 : 3 : 6, and every edge carries one tile.
    Cholesky,
    /// The edges of [`lu_graph`](super::lu_graph), which is also known as Gaussian elimination.
    Lu,
    /// The edges of [`gauss_jordan_graph`](super::gauss_jordan_graph).
    GaussJordan,
}

impl Shape {
    /// Every shape.
    pub fn all() -> impl Iterator<Item = Self> {
        use Shape::*;
        [Layered, InTree, OutTree, ForkJoin, Fft, Cholesky, Lu, GaussJordan].into_iter()
    }
}

impl Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Layered => "layered",
            Self::InTree => "in-tree",
            Self::OutTree => "out-tree",
            Self::ForkJoin => "fork-join",
            Self::Fft => "FFT",
            Self::Cholesky => "Cholesky",
            Self::Lu => "LU",
            Self::GaussJordan => "Gauss-Jordan",
        })
    }
}

/// Each (parent, child).
pub(super) type Pairs = Vec<(usize, usize)>;

/// The largest size from 1 up whose number of tasks is at most `most_tasks`.
pub(super) fn largest_size(most_tasks: usize, tasks_of: impl Fn(usize) -> usize) -> usize {
    (1..).take_while(|&size| tasks_of(size) <= most_tasks).count()
}

pub(super) fn out_tree(tasks: usize, degree: usize) -> Pairs {
    (1..tasks).map(|child| ((child - 1) / degree, child)).collect()
}

pub(super) fn in_tree(tasks: usize, degree: usize) -> Pairs {
    let mirrored = |(parent, child)| (tasks - 1 - child, tasks - 1 - parent);
    out_tree(tasks, degree).into_iter().rev().map(mirrored).collect()
}

/// There must be at least 3 tasks.
pub(super) fn fork_join(tasks: usize, width: f64) -> Pairs {
    let stages = (((tasks - 1) as f64 / (width + 1.0)).round() as usize).clamp(1, (tasks - 1) / 2);
    let (mut pairs, mut fork) = (Vec::new(), 0);
    for size in even_parts(tasks - 1, stages) {
        let join = fork + size;
        pairs.extend((fork + 1..join).flat_map(|task| [(fork, task), (task, join)]));
        fork = join;
    }
    pairs
}

/// The level of each task, and the edges.
pub(super) fn fft(most_tasks: usize) -> (Vec<usize>, Pairs) {
    let depth = largest_size(most_tasks, |levels| ((levels + 1) << (levels - 1)) - 1) - 1;
    let points = 1_usize << depth;
    let calls = 2 * points - 1;
    let mut levels = Vec::from_iter((1..=calls).map(|number| number.ilog2() as usize));
    let mut pairs = out_tree(calls, 2);
    for stage in 0..depth {
        let above = levels.len() - points;
        for point in 0..points {
            pairs.extend([point, point ^ (1 << stage)].map(|input| (above + input, levels.len())));
            levels.push(depth + 1 + stage);
        }
    }
    (levels, pairs)
}

/// A routine's name, and its floating-point operations on tiles of side b, in units of b³/3.
pub(super) type Kernel = (&'static str, f64);

/// The kernel of each task, and the edges. A task waits for the last writer of each tile that it uses.
pub(super) fn cholesky(most_tasks: usize) -> (Vec<Kernel>, Pairs) {
    let tiles = largest_size(most_tasks, |tiles| tiles * (tiles + 1) * (tiles + 2) / 6);
    let (mut kernels, mut pairs, mut last_writers) = (Vec::new(), Vec::new(), HashMap::new());
    let mut add = |kernel: Kernel, written: (usize, usize), read: &[(usize, usize)]| {
        let task = kernels.len();
        let writers = read.iter().chain([&written]).filter_map(|tile| last_writers.get(tile));
        pairs.extend(writers.map(|&writer| (writer, task)));
        last_writers.insert(written, task);
        kernels.push(kernel);
    };
    for step in 0..tiles {
        add(("POTRF", 1.0), (step, step), &[]);
        for row in step + 1..tiles {
            add(("TRSM", 3.0), (row, step), &[(step, step)]);
        }
        for row in step + 1..tiles {
            add(("SYRK", 3.0), (row, row), &[(row, step)]);
            for column in step + 1..row {
                add(("GEMM", 6.0), (row, column), &[(row, step), (column, step)]);
            }
        }
    }
    (kernels, pairs)
}

pub(super) fn triangle_tasks(columns: usize) -> usize {
    columns * (columns + 1) / 2
}

pub(super) fn lu(columns: usize) -> Pairs {
    triangle(columns, |step, column| {
        let pivot = (column > step).then_some((step, step));
        [pivot, step.checked_sub(1).map(|before| (before, column))]
    })
}

pub(super) fn gauss_jordan(columns: usize) -> Pairs {
    triangle(columns, |step, column| match step.checked_sub(1) {
        Some(before) => [Some((before, before)), Some((before, column))],
        None => [None; 2],
    })
}

/// A task for each (step, column) with the column at or after the step.
fn triangle(
    columns: usize,
    parents: impl Fn(usize, usize) -> [Option<(usize, usize)>; 2],
) -> Pairs {
    let index = |(step, column): (usize, usize)| step * (2 * columns - step - 1) / 2 + column;
    let cells = (0..columns).flat_map(|step| (step..columns).map(move |column| (step, column)));
    let pairs = cells.flat_map(|cell| {
        parents(cell.0, cell.1).into_iter().flatten().map(move |from| (index(from), index(cell)))
    });
    pairs.collect()
}
